package scheduler_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/scheduler"
)

func hourlyWith(overlap scheduler.Overlap) scheduler.Spec {
	return scheduler.Spec{Cron: "@hourly", Overlap: overlap}
}

func TestAnEarlierRunCountsAfterAChangeOfPolicyOrADeletion(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	r.set(true, hourlyWith(scheduler.OverlapAllow))
	for n := range 3 {
		r.tick(n)
	}
	r.finish(2)
	r.set(true, hourly)
	r.tick(3)
	require.NoError(t, scheduler.Delete(r.Ctx, r.Client, "s"))
	r.set(true, hourly)
	r.tick(4)
	require.Equal(t, []string{"3 overlap", "4 overlap"}, r.skipped())
	_, err := scheduler.Trigger(r.Ctx, r.Client, "s")
	require.ErrorContains(t, err, `run "`+runAt(0)+`" is unfinished`)

	r.set(true, hourlyWith(scheduler.OverlapCancel))
	r.tick(5)
	r.Run(runAt(5), engine.RunWaiting)
	for n := range 2 {
		require.False(t, r.Run(runAt(n), engine.RunCancelled).FinishedAt.After(r.Run(runAt(5), engine.RunWaiting).CreatedAt))
	}
}

func TestARetriedRunHoldsTicksBackUntilItEndsAgain(t *testing.T) {
	r := newEnv(t)
	withoutLeader(r.Env) // so that only the run's end can start the tick
	var mended atomic.Bool
	r.Worker(func(e *engine.Engine) {
		job.Handle(e, func(w *engine.Context, wait bool) (time.Time, error) {
			if !mended.Load() {
				return time.Time{}, engine.NewError("broken", "broken")
			}
			return awaitRelease(w, wait)
		})
	})
	r.set(true, hourlyWith(scheduler.OverlapKeepOne))
	for n := range 2 {
		r.tick(n)
		r.Run(runAt(n), engine.RunFailed)
	}
	mended.Store(true)
	require.NoError(t, r.Client.RetryRun(r.Ctx, runAt(0)))
	r.tick(2)
	require.Equal(t, []int{0, 1}, r.started())
	r.finish(0)
	r.Run(runAt(2), engine.RunWaiting)
}

func TestScheduledRunsWaitInTheirLineAndCountAsUnfinishedThere(t *testing.T) {
	r := newEnv(t)
	r.Worker(func(e *engine.Engine) {
		engine.NewWorkflow[bool, time.Time]("job", engine.AtOnce(1)).Handle(e, awaitRelease)
	})
	_, err := job.Start(r.Ctx, r.Client, "by hand", true)
	require.NoError(t, err)
	r.Run("by hand", engine.RunWaiting)
	r.set(true, hourly)
	r.tick(0)
	r.tick(1)
	require.Equal(t, []string{"1 overlap"}, r.skipped())

	// One that is cancelled in its line makes way without ever having had a turn.
	r.set(true, hourlyWith(scheduler.OverlapCancel))
	r.tick(2)
	r.Run(runAt(0), engine.RunCancelled)
	r.Run(runAt(2), engine.RunPending)
	r.set(true, hourlyWith(scheduler.OverlapAllow))
	r.tick(3)
	r.Idle()
	for _, n := range []int{2, 3} {
		require.Contains(t, r.Run(runAt(n), engine.RunPending).Note, "waiting for its turn")
	}
	require.NoError(t, release.Send(r.Ctx, r.Client, "by hand", 0))
	r.finish(2)
	r.finish(3)
	require.False(t, r.Run(runAt(3), engine.RunCompleted).StartedAt.Before(r.Run(runAt(2), engine.RunCompleted).FinishedAt))
}

func TestOnlyTheEndOfAScheduledRunCallsTheTrigger(t *testing.T) {
	r := newEnv(t)
	r.set(false, hourly)
	tick, err := scheduler.Trigger(r.Ctx, r.Client, "s")
	require.NoError(t, err)
	_, err = job.Start(r.Ctx, r.Client, "mail@XYZ", false)
	require.NoError(t, err)
	end := func(id string) string {
		return testenv.Value[string](r.Env, `EXPLAIN (ANALYZE, FORMAT JSON) UPDATE towpath.run SET finished_at = now() WHERE id = '`+id+`'`)
	}
	require.NotContains(t, end("mail@XYZ"), "run_wakes_schedule")
	require.Contains(t, end(tick.RunID), "run_wakes_schedule")
}
