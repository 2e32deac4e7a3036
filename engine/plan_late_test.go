package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

// deaf is a step that ignores its context. Its first attempt at "slow" waits for release.
func (f *flow) deaf(release <-chan struct{}) func(context.Context, string) (string, error) {
	return func(ctx context.Context, item string) (string, error) {
		attempt := engine.Info(ctx).Attempt
		if f.note(item); item == "slow" && attempt == 1 {
			select {
			case <-release:
			case <-f.Ctx.Done():
			}
		}
		return fmt.Sprint(item, attempt), nil
	}
}

func (f *flow) resolvePlan(step int, outcome reconcile.Outcome, result string) *engine.PlanInfo {
	f.t.Helper()
	res := testenv.Resolution("", outcome, result)
	res.PlanID, res.Step = "p", step
	info, err := testenv.Trusting(f.Client).ResolvePlan(f.Ctx, res)
	require.NoError(f.t, err)
	return info
}

func TestAnAbandonedStepHoldsItsRetryBackAndItsLateSuccessCounts(t *testing.T) {
	f := newFlow(t)
	release := make(chan struct{})
	register := func(e *engine.Engine) { shoutPlan.Handle(e, f.deaf(release)) }
	first := f.Worker(register)
	ref, err := shoutPlan.Start(f.Ctx, f.Client, "p", []string{"slow", "b"})
	require.NoError(t, err)
	f.untilNoted("slow")
	require.NoError(t, testenv.Interrupt(first))
	f.plan("p", checkpoint.Unknown)
	info := f.resolvePlan(0, reconcile.NotApplied, "")
	require.Greater(t, info.NotBefore.Sub(info.CreatedAt), 4*time.Minute, "the step may send until its deadline")

	f.Worker(register)
	close(release)
	results, err := ref.Wait(f.Ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"slow1", "b1"}, results)
	require.Equal(t, []string{"slow", "b"}, f.notes())
}

func TestAStepsSuccessThatContradictsAResolutionIsOnRecord(t *testing.T) {
	for name, lose := range map[string]func(*flow, *engine.Engine){
		"abandoned": func(f *flow, e *engine.Engine) { require.NoError(f.t, testenv.Interrupt(e)) },
		"reaped":    func(f *flow, _ *engine.Engine) { f.Exec(`UPDATE towpath.plan SET owner = 'a worker with no lease'`) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			release := make(chan struct{})
			worker := f.Worker(func(e *engine.Engine) { shoutPlan.Handle(e, f.deaf(release)) })
			_, err := shoutPlan.Start(f.Ctx, f.Client, "p", []string{"a", "slow"})
			require.NoError(t, err)
			f.untilNoted("slow")
			lose(f, worker)
			f.plan("p", checkpoint.Unknown)
			failed := f.resolvePlan(1, reconcile.DeadLetter, "")
			require.ErrorIs(t, failed.Error, engine.ErrUnknown)
			close(release)

			var records []reconcile.Record
			f.Until("the success is on record", func() bool {
				records, err = testenv.Trusting(f.Client).PlanRecords(f.Ctx, "p")
				require.NoError(t, err)
				return len(records) == 2
			})
			for i, want := range []string{"1 1 dead_letter false", "1 1 succeeded true"} {
				require.Equal(t, want, fmt.Sprintf("%d %d %s %t", records[i].Step, records[i].Attempt, records[i].Outcome, records[i].Flagged))
			}
			require.Equal(t, failed, f.plan("p", checkpoint.Failed))
			_, err = testenv.Trusting(f.Client.Tenant("other")).PlanRecords(f.Ctx, "p")
			require.ErrorIs(t, err, engine.ErrNotFound)
		})
	}
}

func TestAPlanThatEndedAtAStepWhichThenSucceededMatchesErrUnknown(t *testing.T) {
	f := newFlow(t)
	release := make(chan struct{})
	worker := f.Worker(func(e *engine.Engine) { shoutPlan.Handle(e, f.deaf(release)) })
	ref, err := shoutPlan.Start(f.Ctx, f.Client, "p", []string{"slow"})
	require.NoError(t, err)
	f.untilNoted("slow")
	require.NoError(t, testenv.Interrupt(worker))
	f.plan("p", checkpoint.Unknown)
	require.NoError(t, ref.Stop(f.Ctx, "enough"))
	f.resolvePlan(0, reconcile.NotApplied, "")
	f.Worker(func(e *engine.Engine) { shoutPlan.Handle(e, f.deaf(release)) })
	_, err = ref.Wait(f.Ctx)
	require.ErrorIs(t, err, engine.ErrStopped)
	require.NotErrorIs(t, err, engine.ErrUnknown)

	close(release)
	f.Until("the plan's error is in doubt", func() bool {
		_, err = ref.Wait(f.Ctx)
		return errors.Is(err, engine.ErrUnknown)
	})
	require.ErrorIs(t, err, engine.ErrStopped)
}

func TestAStepResolvedWithAMistypedKeyIsUnknownAgain(t *testing.T) {
	f := newFlow(t)
	type receipt struct{ ID string }
	pay := engine.NewPlan[int, receipt]("pay")
	f.Worker(func(e *engine.Engine) {
		pay.Handle(e, func(context.Context, int) (receipt, error) { return receipt{}, testenv.ErrNoAnswer })
	})
	ref, err := pay.Start(f.Ctx, f.Client, "p", []int{1})
	require.NoError(t, err)
	f.plan("p", checkpoint.Unknown)
	f.resolvePlan(0, reconcile.Succeeded, `{"charge_id": "ch_1"}`)
	require.ErrorContains(t, f.plan("p", checkpoint.Unknown).Error, `unknown key "charge_id"`)
	f.resolvePlan(0, reconcile.Succeeded, `{"id": "ch_1"}`)
	results, err := ref.Wait(f.Ctx)
	require.NoError(t, err)
	require.Equal(t, []receipt{{"ch_1"}}, results)
}

func TestAPlansClockDoesNotFallBehindBetweenItsReadingAndItsRun(t *testing.T) {
	f := newFlow(t)
	_, err := shoutPlan.Start(f.Ctx, f.Client, "p", []string{"a"})
	require.NoError(t, err)
	store := store.Of(f.Client).Plans
	p, err := store.Load(f.Ctx, plans.Selector{Key: plans.Key{Tenant: "default", ID: "p"}})
	require.NoError(t, err)
	since := testenv.Value[time.Time](f.Env, `SELECT towpath.clock() FROM pg_sleep(0.05)`)
	saved, err := store.Checkpoints(nil, p).Load(f.Ctx, "p")
	require.NoError(t, err)
	require.False(t, saved.Now.Before(since), "a step could then send after its stored deadline")
}

func TestAPlanWhoseWorkerIsKilledInMidStepRepeatsNothing(t *testing.T) {
	if schema := os.Getenv("TOWPATH_TEST_PLANNER"); schema != "" {
		e, err := engine.New(pgtest.Pool(t), engine.Config{Schema: schema})
		require.NoError(t, err)
		shoutPlan.Handle(e, new(flow).shout(nil))
		require.NoError(t, e.Start(t.Context()))
		_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed, or its parent is gone
		os.Exit(1)
	}
	f := newFlow(t)
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "DATABASE_URL="+pgtest.URL(), "TOWPATH_TEST_PLANNER="+f.Schema)
	stdin, err := victim.StdinPipe()
	require.NoError(t, err)
	defer stdin.Close()
	require.NoError(t, victim.Start())
	ref, err := shoutPlan.Start(f.Ctx, f.Client, "p", []string{"a", "slow", "c"})
	require.NoError(t, err)
	f.Until("the second step has begun", func() bool {
		info := f.plan("p", checkpoint.Running)
		return info.Done == 1 && info.Attempt == 1
	})
	require.NoError(t, victim.Process.Kill())
	require.ErrorContains(t, victim.Wait(), "killed")

	f.Worker(func(e *engine.Engine) { shoutPlan.Handle(e, f.shout(nil)) })
	require.Equal(t, 1, f.plan("p", checkpoint.Unknown).Done)
	f.resolvePlan(1, reconcile.Succeeded, `"FOUND"`)
	results, err := ref.Wait(f.Ctx)
	require.NoError(t, err)
	require.Equal(t, "A FOUND C", strings.Join(results, " "))
	require.Equal(t, []string{"c"}, f.notes())
}

func TestAPlanPaysOnceWhicheverOfItsWritesIsLost(t *testing.T) {
	const begun, result = `"begun":true`, `"A"`
	for name, test := range map[string]struct {
		marker string
		lose   func(*flow, *pgtest.Trap)
	}{
		"the answer to its beginning": {begun, func(_ *flow, trap *pgtest.Trap) { trap.LoseAnswer() }},
		"its beginning":               {begun, func(_ *flow, trap *pgtest.Trap) { trap.LoseRequest() }},
		"the answer to its result":    {result, func(_ *flow, trap *pgtest.Trap) { trap.LoseAnswer() }},
		"its result":                  {result, func(_ *flow, trap *pgtest.Trap) { trap.LoseRequest() }},
		"its result, and the lease":   {result, func(f *flow, _ *pgtest.Trap) { f.Exec(`DELETE FROM towpath.worker_lease`) }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			proxy := pgtest.NewProxy(t, pgtest.URL())
			trap := proxy.Catch(test.marker)
			e := f.EngineOn(proxy.Pool(t), engine.Config{})
			shoutPlan.Handle(e, f.shout(nil))
			require.NoError(t, e.Start(f.Ctx))
			ref, err := shoutPlan.Start(f.Ctx, f.Client, "p", []string{"a", "b"})
			require.NoError(t, err)
			testenv.Receive(f.Env, trap.Caught())
			test.lose(f, trap)
			f.plan("p", checkpoint.Completed)
			results, err := ref.Results(f.Ctx)
			require.NoError(t, err)
			require.Equal(t, []string{"A", "B"}, results)
			require.Equal(t, []string{"a", "b"}, f.notes())
		})
	}
}
