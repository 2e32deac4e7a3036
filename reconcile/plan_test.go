package reconcile_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

// unknownPlan is a plan whose second step is unknown, on a worker whose steps and checks the test answers.
type unknownPlan struct {
	*testenv.Env

	ref           *engine.PlanRef[string]
	steps, checks *testenv.Provider
	unknown       testenv.ProviderCall
	worker        *engine.Engine
}

func newUnknownPlan(t *testing.T, lag time.Duration) (p unknownPlan) {
	t.Helper()
	t.Parallel()
	p.Env = testenv.New(t)
	p.steps, p.checks = p.Provider(), p.Provider()
	batch := engine.NewPlan[string, string]("batch", engine.CheckAfter(lag))
	p.worker = p.Worker(func(e *engine.Engine) { batch.Handle(e, p.steps.Execute).Check(p.checks.Execute) })
	var err error
	p.ref, err = batch.Start(p.Ctx, p.Client, "p", []string{"a", "b"})
	require.NoError(t, err)
	p.steps.Next().Succeed("A")
	p.unknown = p.steps.Next()
	return p
}

func (p unknownPlan) untilUnknown() {
	p.T.Helper()
	p.Until("the plan is unknown", func() bool {
		info, err := p.ref.Info(p.Ctx)
		return err == nil && info.Status == checkpoint.Unknown
	})
}

func (p unknownPlan) quarantine() unknownPlan {
	p.unknown.Fail(testenv.ErrNoAnswer)
	p.untilUnknown()
	return p
}

// pass runs a pass, whose one check is answered by answer.
func (p unknownPlan) pass(answer func(testenv.ProviderCall)) reconcile.Counts {
	p.T.Helper()
	done := make(chan reconcile.Counts, 1)
	go func() {
		counts, _ := testenv.Trusting(p.Client).Run(p.Ctx) // after an error the counts are wrong too
		done <- counts
	}()
	answer(p.checks.Next())
	return testenv.Receive(p.Env, done)
}

func deny(query testenv.ProviderCall) { query.Fail(errNoSuchCharge) }

func TestAPlansCheckFindsItsStepAndIsAudited(t *testing.T) {
	p := newUnknownPlan(t, time.Hour).quarantine()
	counts, err := testenv.Trusting(p.Client.Tenant("other")).Run(p.Ctx)
	require.NoError(t, err)
	require.Zero(t, counts)
	require.Equal(t, reconcile.Counts{Undecided: 1}, p.pass(func(query testenv.ProviderCall) { query.Fail(errAskLater) }))
	require.Equal(t, reconcile.Counts{Succeeded: 1}, p.pass(func(query testenv.ProviderCall) {
		require.Equal(t, p.unknown.CallInfo, query.CallInfo)
		require.Equal(t, []string{p.unknown.Key, "b"}, []string{query.Key, query.Input})
		engine.SetReference(query.Ctx, "job_7")
		query.Succeed("found")
	}))
	results, err := p.ref.Wait(p.Ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"A", "found"}, results)
	p.steps.NoMore()

	records, err := testenv.Trusting(p.Client).PlanRecords(p.Ctx, "p")
	require.NoError(t, err)
	require.Len(t, records, 1)
	r := records[0]
	require.Equal(t, "1 1 succeeded check job_7", fmt.Sprintf("%d %d %s %s %s", r.Step, r.Attempt, r.Outcome, r.Source, r.Reference))
}

func TestAPlansNotAppliedCountsOnlyAfterCheckAfter(t *testing.T) {
	p := newUnknownPlan(t, time.Hour).quarantine()
	require.Equal(t, reconcile.Counts{Undecided: 1}, p.pass(deny))
	p.steps.NoMore()

	p.Exec(`UPDATE towpath.plan SET unknown_at = unknown_at - interval '1 hour'`)
	require.Equal(t, reconcile.Counts{NotApplied: 1}, p.pass(deny))
	again := p.steps.Next()
	require.Equal(t, p.unknown.Key, again.Key)
	require.Equal(t, 2, again.Attempt)
	again.Succeed("B")
}

func TestAPlansNotAppliedDoesNotCountWhileItsStepMayStillSend(t *testing.T) {
	p := newUnknownPlan(t, 0)
	p.Exec(`UPDATE towpath.plan SET owner = 'a worker with no lease'`)
	p.untilUnknown()
	require.Equal(t, reconcile.Counts{Undecided: 1}, p.pass(deny))
	p.unknown.Succeed("late")
	results, err := p.ref.Wait(p.Ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"A", "late"}, results)
}

func TestAPlansCheckDoesNotOverruleAPerson(t *testing.T) {
	p := newUnknownPlan(t, 0).quarantine()
	require.Equal(t, reconcile.Counts{Undecided: 1}, p.pass(func(query testenv.ProviderCall) {
		res := testenv.Resolution("", reconcile.Succeeded, `{"not": "a string"}`)
		res.PlanID, res.Step = "p", 1
		_, err := testenv.Trusting(p.Client).ResolvePlan(p.Ctx, res)
		require.NoError(t, err)
		p.untilUnknown() // the result does not decode
		query.Succeed("about the plan as it was")
	}))
	require.Equal(t, reconcile.Counts{Undecided: 1}, p.pass(deny))
	p.steps.NoMore()
}

func TestAnUnknownPlanIsUnservedWithNoWorkerToCheckIt(t *testing.T) {
	p := newUnknownPlan(t, 0).quarantine()
	require.NoError(t, p.worker.Stop(p.Ctx))
	counts, err := testenv.Trusting(p.Client).Run(p.Ctx)
	require.NoError(t, err)
	require.Equal(t, reconcile.Counts{Unserved: 1}, counts)
}
