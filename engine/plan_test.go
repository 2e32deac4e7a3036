package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

var shoutPlan = engine.NewPlan[string, string]("shout", engine.Retry{Initial: time.Millisecond})

// shout pays for an item. The item "slow" waits for release first, and "flaky" is refused once.
func (f *flow) shout(release <-chan struct{}) func(context.Context, string) (string, error) {
	return func(ctx context.Context, item string) (string, error) {
		if item == "flaky" && engine.Info(ctx).Attempt == 1 {
			return "", engine.NotApplied(errFlow)
		}
		if f.note(item); item == "slow" {
			select {
			case <-release:
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}
		return strings.ToUpper(item), nil
	}
}

func (f *flow) plan(id string, status checkpoint.Status) (info *engine.PlanInfo) {
	f.t.Helper()
	f.Until("plan "+id+" is "+string(status), func() bool {
		info, _ = f.Client.GetPlan(f.Ctx, id)
		return info != nil && info.Status == status
	})
	return info
}

func TestAPlanStartsWithItsTransactionAndRunsAsAJob(t *testing.T) {
	f := newFlow(t)
	items := []string{"a", "flaky", "c"}
	for id, commit := range map[string]bool{"rolled back": false, "p": true} {
		tx, err := f.Pool.Begin(f.Ctx)
		require.NoError(t, err)
		_, err = shoutPlan.StartTx(f.Ctx, f.Client, tx, id, items)
		require.NoError(t, err)
		_, err = shoutPlan.StartTx(f.Ctx, f.Client, tx, id, items[:1])
		require.ErrorIs(t, err, engine.ErrConflict)
		if commit {
			require.NoError(t, tx.Commit(f.Ctx))
		}
		_ = tx.Rollback(f.Ctx)
	}
	f.Exec(`DELETE FROM towpath.river_job`) // the sweep gives it another
	var keys sync.Map
	f.Worker(func(e *engine.Engine) {
		shoutPlan.Handle(e, func(ctx context.Context, item string) (string, error) {
			keys.Store(fmt.Sprint(engine.Info(ctx).PlanID, engine.Info(ctx).Step, engine.IdempotencyKey(ctx)), nil)
			return f.shout(nil)(ctx, item)
		})
	})

	again, err := shoutPlan.Start(f.Ctx, f.Client, "p", items)
	require.NoError(t, err)
	require.False(t, again.Created())
	results, err := again.Wait(f.Ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"A", "FLAKY", "C"}, results)
	require.Equal(t, items, f.notes())
	distinct := 0
	keys.Range(func(any, any) bool { distinct++; return true })
	require.Equal(t, 3, distinct, "each step has one key, on every attempt")

	_, err = f.Client.GetPlan(f.Ctx, "rolled back")
	require.ErrorIs(t, err, engine.ErrNotFound)
	_, err = f.Client.Tenant("other").GetPlan(f.Ctx, "p")
	require.ErrorIs(t, err, engine.ErrNotFound)
	_, err = shoutPlan.Start(f.Ctx, f.Client, "big", make([]string, checkpoint.MaxSteps+1))
	require.ErrorIs(t, err, engine.ErrTooLarge)
}

func TestAWorkflowWaitsForItsPlanThroughAFundingPause(t *testing.T) {
	f := newFlow(t)
	var credit atomic.Int32
	credit.Store(1)
	f.Worker(func(e *engine.Engine) {
		shoutPlan.Handle(e, f.shout(nil)).Gate(func(_ context.Context, next string, results []string) (checkpoint.Decision, error) {
			switch {
			case next == "dear":
				return checkpoint.Stop("ceiling"), nil
			case len(results) >= int(credit.Load()):
				return checkpoint.Pause("funding"), nil
			}
			return checkpoint.Go(), nil
		})
		flowWorkflow.Handle(e, func(w *engine.Context, _ string) (string, error) {
			results, err := shoutPlan.Call(w, "batch", "p", []string{"a", "b", "dear"})
			_, _ = flowSignal.Receive(w)
			return fmt.Sprint(results, errors.Is(err, engine.ErrStopped)), nil
		})
	})
	f.start("r")
	paused, ref := f.plan("p", checkpoint.Paused), shoutPlan.Attach(f.Client, "p")
	require.Equal(t, "r", paused.RunID)
	require.ErrorIs(t, ref.Resume(f.Ctx, paused.Revision+1, "funding"), engine.ErrConflict)
	require.ErrorIs(t, ref.Resume(f.Ctx, paused.Revision, "review"), engine.ErrConflict)
	require.ErrorIs(t, engine.NewPlan[string, string]("other").Attach(f.Client, "p").Resume(f.Ctx, paused.Revision, "funding"), engine.ErrConflict)
	require.Equal(t, paused, f.plan("p", checkpoint.Paused))
	soFar, err := ref.Results(f.Ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"A"}, soFar)

	credit.Store(9)
	require.NoError(t, ref.Resume(f.Ctx, paused.Revision, "funding"))
	f.plan("p", checkpoint.Stopped)
	f.rest("r")
	f.send("r", "")
	f.requireResult("r", "[A B] true")
	require.Equal(t, []string{"a", "b"}, f.notes())
}

func TestADrainHandsAPlanOnBetweenSteps(t *testing.T) {
	f := newFlow(t)
	release := make(chan struct{})
	register := func(e *engine.Engine) { shoutPlan.Handle(e, f.shout(release)) }
	first := f.Worker(register)
	ref, err := shoutPlan.Start(f.Ctx, f.Client, "p", []string{"slow", "b"})
	require.NoError(t, err)
	f.untilNoted("slow")
	stopped := make(chan error)
	go func() { stopped <- first.Stop(f.Ctx) }()
	f.Until("it is draining", func() bool { return testenv.Draining(first) })
	close(release)
	require.NoError(t, testenv.Receive(f.Env, stopped))
	require.Equal(t, 1, f.plan("p", checkpoint.Pending).Done)

	f.Worker(register)
	results, err := ref.Wait(f.Ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"SLOW", "B"}, results)
}

func TestOfEightResolutionsOfAnInterruptedPlanOneWinsAndIsOnRecord(t *testing.T) {
	f := newFlow(t)
	register := func(e *engine.Engine) { shoutPlan.Handle(e, f.shout(nil)) }
	first := f.Worker(register)
	ref, err := shoutPlan.Start(f.Ctx, f.Client, "p", []string{"a", "slow", "c"})
	require.NoError(t, err)
	f.untilNoted("slow")
	require.NoError(t, testenv.Interrupt(first))
	f.Worker(register)
	require.Equal(t, 1, f.plan("p", checkpoint.Unknown).Done)

	allow := func(context.Context, reconcile.Resolution, engine.EffectInfo) error { return nil }
	trusting := reconcile.Config{Authorize: allow, Verify: allow}
	res := reconcile.Resolution{
		PlanID: "p", Step: 1, Outcome: reconcile.Succeeded, Result: []byte(`"FOUND"`), Actor: "on-call", Source: "test", Evidence: "invoice", Note: "billed",
	}
	noEvidence := res
	noEvidence.Evidence = ""
	_, err = reconcile.New(f.Client, trusting).ResolvePlan(f.Ctx, noEvidence)
	require.ErrorContains(t, err, "needs its evidence")
	_, err = reconcile.New(f.Client, reconcile.Config{}).ResolvePlan(f.Ctx, res)
	require.ErrorIs(t, err, reconcile.ErrRefused)
	_, err = reconcile.New(f.Client.Tenant("other"), trusting).ResolvePlan(f.Ctx, res)
	require.ErrorIs(t, err, engine.ErrNotFound)

	var wins atomic.Int32
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if _, err := reconcile.New(f.Client, trusting).ResolvePlan(f.Ctx, res); err == nil {
				wins.Add(1)
			}
		})
	}
	wg.Wait()
	require.EqualValues(t, 1, wins.Load())
	results, err := ref.Wait(f.Ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"A", "FOUND", "C"}, results)
	require.Equal(t, []string{"a", "slow", "c"}, f.notes())
	require.Equal(t, "1 on-call", testenv.Value[string](f.Env, `SELECT string_agg(step || ' ' || actor, ',') FROM towpath.resolution`))
}

func TestAReapedPlanIsUnknownUntilItsRunnersLateAnswerComes(t *testing.T) {
	f := newFlow(t)
	release := make(chan struct{})
	f.Worker(func(e *engine.Engine) { shoutPlan.Handle(e, f.shout(release)) })
	ref, err := shoutPlan.Start(f.Ctx, f.Client, "p", []string{"slow", "b"})
	require.NoError(t, err)
	f.untilNoted("slow")
	f.Exec(`UPDATE towpath.plan SET owner = 'a worker with no lease'`)
	f.plan("p", checkpoint.Unknown)
	close(release)
	results, err := ref.Wait(f.Ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"SLOW", "B"}, results)
	require.Equal(t, []string{"slow", "b"}, f.notes())
}

func TestEndingARunStopsItsPlanOnceTheStepUnderWayIsSettled(t *testing.T) {
	for status, end := range map[engine.RunStatus]func(*engine.Engine, context.Context, string, ...engine.OperatorOption) error{
		engine.RunCancelled: (*engine.Engine).CancelRun, engine.RunTerminated: (*engine.Engine).TerminateRun,
	} {
		t.Run(string(status), func(t *testing.T) {
			f := newFlow(t)
			release := make(chan struct{})
			f.Worker(func(e *engine.Engine) {
				shoutPlan.Handle(e, f.shout(release))
				flowWorkflow.Handle(e, func(w *engine.Context, _ string) (string, error) {
					_, err := shoutPlan.Call(w, "batch", "p", []string{"slow", "b"})
					return "", err
				})
			})
			f.start("r")
			f.untilNoted("slow")
			before := f.plan("p", checkpoint.Running).Revision
			require.NoError(t, end(f.Client, f.Ctx, "r"))
			f.Until("the plan is told", func() bool { return f.plan("p", checkpoint.Running).Revision > before })
			close(release)
			f.Run("r", status)
			results, err := shoutPlan.Attach(f.Client, "p").Wait(f.Ctx)
			require.ErrorIs(t, err, engine.ErrStopped)
			require.Equal(t, []string{"SLOW"}, results)
		})
	}
}

func TestRetryRunRefusesARunWhosePlanHasFailed(t *testing.T) {
	f := newFlow(t)
	f.Worker(func(e *engine.Engine) {
		shoutPlan.Handle(e, func(context.Context, string) (string, error) { return "", engine.Permanent(errFlow) })
		flowWorkflow.Handle(e, func(w *engine.Context, _ string) (string, error) {
			_, err := shoutPlan.Call(w, "batch", "", []string{"a"})
			return "", err
		})
	})
	f.start("r")
	require.ErrorIs(t, f.Run("r", engine.RunFailed).Error, errFlow)
	require.ErrorContains(t, f.Client.RetryRun(f.Ctx, "r"), "is failed, which is final")
}
