package scheduler_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/scheduler"
)

func (r env) backfill(from, to int) (states []scheduler.TickState) {
	r.T.Helper()
	ticks, err := scheduler.Backfill(r.Ctx, r.Client, "s", hour(from), hour(to))
	require.NoError(r.T, err)
	for i, tick := range ticks {
		require.Equal(r.T, scheduler.Tick{At: hour(from + i), RunID: runAt(from + i), State: tick.State}, tick)
		states = append(states, tick.State)
	}
	return states
}

func TestAPauseRecordsItsTicksAndResumingCatchesNoneUp(t *testing.T) {
	r := newEnv(t)
	worker := r.Worker(handleJob)
	r.set(false, hourly)
	require.NoError(t, scheduler.Pause(r.Ctx, r.Client, "s", engine.Actor("ops"), engine.Reason("ticket 7")))
	r.tick(0)
	require.NoError(t, worker.Stop(r.Ctx))
	r.jump(hour(2))
	require.NoError(t, scheduler.Resume(r.Ctx, r.Client, "s"))
	r.Worker(handleJob)
	r.tick(3)
	require.Equal(t, []int{3}, r.started())
	require.Equal(t, []string{"0 paused", "1 paused", "2 paused"}, r.skipped())
	actions := r.history().Actions
	require.Len(t, actions, 3)
	require.Equal(t, scheduler.Action{Action: "pause", Actor: "ops", Reason: "ticket 7", At: actions[1].At}, actions[1])
}

func TestTriggerWorksWhilePausedAndObeysTheOverlapPolicy(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	r.set(true, hourly)
	require.NoError(t, scheduler.Pause(r.Ctx, r.Client, "s"))
	first, err := scheduler.Trigger(r.Ctx, r.Client, "s")
	require.NoError(t, err)
	require.Equal(t, scheduler.TickStarted, first.State)
	require.Equal(t, first.At, r.Run(first.RunID, engine.RunWaiting).ScheduledAt)
	_, err = scheduler.Trigger(r.Ctx, r.Client, "s")
	require.ErrorIs(t, err, engine.ErrConflict)
	require.ErrorContains(t, err, first.RunID)

	r.set(true, scheduler.Spec{Cron: "@hourly", Overlap: scheduler.OverlapKeepOne})
	second, err := scheduler.Trigger(r.Ctx, r.Client, "s")
	require.NoError(t, err)
	require.Equal(t, scheduler.TickWaiting, second.State)
	require.NoError(t, r.Client.CancelRun(r.Ctx, first.RunID))
	r.Run(second.RunID, engine.RunWaiting)
	require.Equal(t, hour(0), r.info().NextAt)
}

func TestBackfillRunsEachPastTickOnceAndInTurnAndAPauseHoldsIt(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	r.set(true, hourly)
	require.Equal(t, []scheduler.TickState{"started", "waiting", "waiting"}, r.backfill(-3, 5))
	require.Equal(t, []scheduler.TickState{"exists", "waiting", "waiting"}, r.backfill(-3, -1))

	require.NoError(t, scheduler.Pause(r.Ctx, r.Client, "s"))
	r.finish(-3)
	r.Idle()
	require.Equal(t, []int{-3}, r.started())
	require.NoError(t, scheduler.Resume(r.Ctx, r.Client, "s"))
	r.finish(-2)
	r.finish(-1)
	require.Equal(t, []scheduler.TickState{"started", "exists", "exists", "exists"}, r.backfill(-4, -1))
	require.Equal(t, []int{-3, -2, -1, -4}, r.started())
	r.requireNoOverlap()
}

func TestBackfillStartsAllWhereRunsMayOverlapAndRefusesBadRanges(t *testing.T) {
	r := newEnv(t)
	r.Worker(func(*engine.Engine) {})
	r.set(true, scheduler.Spec{Cron: "@hourly", Overlap: scheduler.OverlapAllow})
	for want, span := range map[string][2]time.Time{
		"not before it": {hour(-1), hour(-2)}, "needs a start": {{}, hour(-1)}, "no past tick": {hour(0), hour(9)},
		"limit of 10000": {hour(-500_000), hour(-1)},
	} {
		_, err := scheduler.Backfill(r.Ctx, r.Client, "s", span[0], span[1])
		require.ErrorContains(t, err, want)
	}
	require.Empty(t, r.started())
	require.Len(t, r.backfill(-250, -1), 250)
	r.Until("all have started", func() bool { return len(r.started()) == 250 })
	require.IsIncreasing(t, r.started())
}

func TestDeleteLeavesRunsAloneAndItsRecordsForThirtyDays(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	r.set(true, hourly)
	r.backfill(-2, -1)
	require.NoError(t, scheduler.Delete(r.Ctx, r.Client, "s", engine.Actor("ops")))
	_, err := scheduler.Get(r.Ctx, r.Client, "s")
	require.ErrorIs(t, err, engine.ErrNotFound)
	r.finish(-2)

	periodic := func(day int) {
		r.jump(hour(24 * day))
		r.Exec(`SELECT towpath.add_job('towpath_schedule', 0, 'maintenance', 1::smallint, towpath.clock())`)
		r.Idle()
	}
	periodic(29)
	require.Equal(t, []int{-2}, r.started())
	require.Equal(t, []string{"-1 deleted"}, r.skipped())
	require.Equal(t, "ops", r.history().Actions[2].Actor)
	periodic(31)
	require.Zero(t, testenv.Value[int](r.Env, `SELECT (SELECT count(*) FROM towpath.schedule_skip) +
		(SELECT count(*) FROM towpath.schedule_action) + (SELECT count(*) FROM towpath.schedule_waiting)`))
}
