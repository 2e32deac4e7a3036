package scheduler_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/scheduler"
)

func TestTicksNeedNoLeaderAndARunKnowsItsTick(t *testing.T) {
	r := newEnv(t)
	withoutLeader(r.Env)
	r.Worker(handleJob)
	r.Worker(func(*engine.Engine) {})
	from := hour(0).Add(-time.Minute)
	r.set(false, scheduler.Spec{Every: time.Hour, From: from, Until: hour(1)})

	for _, tick := range []time.Time{from, from.Add(time.Hour)} {
		r.jump(tick.Add(-200 * time.Millisecond))
		id := "s@" + tick.Format(time.RFC3339)
		require.False(t, r.Run(id, engine.RunCompleted).CreatedAt.Before(tick))
		seen, err := job.Attach(r.Client, id).Wait(r.Ctx)
		require.NoError(t, err)
		require.Equal(t, tick, seen)
	}
	require.Zero(t, r.info().NextAt, "it is past its end")
	r.Idle()
	require.Zero(t, testenv.Value[int](r.Env, `SELECT count(*) FROM towpath.river_job WHERE finalized_at IS NULL`))
}

func TestOverlapPolicies(t *testing.T) {
	r := newEnv(t)
	cases := []struct {
		env

		policy        scheduler.Overlap
		during, after []int
		skips         []string
	}{
		{r, "", []int{0}, []int{0}, []string{"1 overlap", "2 overlap"}},
		{r.of("one"), scheduler.OverlapKeepOne, []int{0}, []int{0, 1}, []string{"2 overlap"}},
		{r.of("all"), scheduler.OverlapKeepAll, []int{0}, []int{0, 1, 2}, nil},
		{r.of("allow"), scheduler.OverlapAllow, []int{0, 1, 2}, []int{0, 1, 2}, nil},
	}
	r.Worker(handleJob)
	for _, c := range cases {
		c.set(true, hourlyWith(c.policy))
	}
	for n := range 3 {
		r.jump(hour(n))
		for _, c := range cases {
			c.awaitTick(hour(n))
			c.Run(runAt(0), engine.RunWaiting)
		}
	}
	for _, c := range cases {
		require.Equal(t, c.during, c.started(), c.policy)
		require.Equal(t, len(c.after)-len(c.during), c.info().Waiting, c.policy)
		for _, n := range c.after {
			c.finish(n)
		}
	}
	r.jump(hour(3))
	for _, c := range cases {
		c.awaitTick(hour(3))
		require.Equal(t, append(c.after, 3), c.started(), c.policy)
		require.Equal(t, c.skips, c.skipped(), c.policy)
		if c.policy != scheduler.OverlapAllow {
			c.requireNoOverlap()
		}
	}
}

func TestCancelStartsTheNewestTickOnceTheOldRunHasEnded(t *testing.T) {
	r := newEnv(t)
	r.Worker(func(e *engine.Engine) {
		job.Handle(e, func(w *engine.Context, _ bool) (time.Time, error) {
			engine.OnFailure(w, "undo", func(w *engine.Context) error { return engine.Sleep(w, "slowly", 90*time.Minute) })
			_, err := release.Receive(w)
			return time.Time{}, err
		})
	})
	r.set(true, scheduler.Spec{Cron: "@hourly", Overlap: scheduler.OverlapCancel})
	for n := range 3 {
		r.tick(n)
		r.Idle()
	}
	require.Equal(t, []int{0}, r.started())
	r.jump(hour(2).Add(45 * time.Minute))
	r.Run(runAt(0), engine.RunCancelled)
	r.Run(runAt(2), engine.RunWaiting)
	require.Equal(t, []string{"1 replaced"}, r.skipped())
	require.Equal(t, []string{"schedule s"}, column[string](r.Env, `SELECT actor FROM towpath.action`))
	r.requireNoOverlap()
}

func TestABlockedRunCountsAsUnfinishedAndADeletedOneDoesNot(t *testing.T) {
	r := newEnv(t)
	r.Worker(func(e *engine.Engine) { job.Handle(e, func(*engine.Context, bool) (time.Time, error) { panic("bug") }) })
	r.set(false, scheduler.Spec{Cron: "@hourly", Overlap: scheduler.OverlapKeepOne})
	r.tick(0)
	r.Run(runAt(0), engine.RunBlocked)
	r.tick(1)
	require.Equal(t, []int{0}, r.started())
	require.NoError(t, r.Client.TerminateRun(r.Ctx, runAt(0)))
	r.Run(runAt(1), engine.RunBlocked)

	require.NoError(t, r.Client.TerminateRun(r.Ctx, runAt(1)))
	r.Exec(`DELETE FROM towpath.run`)
	require.Equal(t, runAt(1), r.info().LastRunID)
	require.Empty(t, r.info().LastRunStatus)
	r.tick(2)
	require.Equal(t, []int{2}, r.started())
}

func TestCatchUpPolicies(t *testing.T) {
	r := newEnv(t)
	cases := []struct {
		env

		policy scheduler.CatchUp
		window time.Duration
		runs   []int
		skips  []string
	}{
		{r, "", 0, []int{3}, []string{"0 missed", "1 missed", "2 missed"}},
		{r.of("all"), scheduler.CatchUpAll, 3 * time.Hour, []int{1, 2, 3}, []string{"0 missed"}},
		{r.of("none"), scheduler.CatchUpNone, 0, []int{}, []string{"0 missed", "1 missed", "2 missed", "3 missed"}},
	}
	setAll := func() {
		for _, c := range cases {
			c.set(false, scheduler.Spec{Cron: "@hourly", CatchUp: c.policy, CatchUpWindow: c.window})
		}
	}
	setAll()
	r.jump(hour(3).Add(20 * time.Minute))
	setAll() // as the worker comes back
	r.Worker(handleJob)
	for _, c := range cases {
		c.awaitTick(hour(3))
		for _, n := range c.runs {
			c.Run(runAt(n), engine.RunCompleted)
		}
		require.Equal(t, c.runs, c.started(), c.policy)
		require.Equal(t, c.skips, c.skipped(), c.policy)
		c.requireNoOverlap()
	}
}

func TestAWeeklyScheduleRunsTwiceInFifteenDaysOfDailyRestarts(t *testing.T) {
	r := newEnv(t)
	for day := 1; day <= 15; day++ {
		r.jump(hour(24*day + 9))
		r.set(false, scheduler.Spec{Every: 7 * 24 * time.Hour})
		worker := r.Worker(handleJob)
		r.awaitTick(hour(24 * day))
		if day%7 == 0 {
			r.Run(runAt(24*day), engine.RunCompleted)
		}
		require.NoError(t, worker.Stop(r.Ctx))
	}
	require.Equal(t, []int{7 * 24, 14 * 24}, r.started())
	require.Empty(t, r.skipped())
}

func TestJitterDelaysTheRunButNotItsTime(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	r.set(false, scheduler.Spec{Cron: "@hourly", Jitter: 30 * time.Minute})
	due := testenv.Value[time.Time](r.Env, `SELECT due_at FROM towpath.schedule`)
	require.WithinRange(t, due, hour(0).Add(time.Minute), hour(0).Add(30*time.Minute))
	r.jump(hour(0))
	r.Exec(`UPDATE towpath.river_job SET scheduled_at = now()`) // the timer comes early
	r.Idle()
	require.Empty(t, r.started())
	r.jump(due)
	require.Equal(t, hour(0), r.Run(runAt(0), engine.RunCompleted).ScheduledAt)
}

func TestThePeriodicJobMakesUpForLostJobsAndDuplicatesDoNothing(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	r.set(true, scheduler.Spec{Cron: "@hourly", Overlap: scheduler.OverlapKeepAll})
	addJobs := func(row int) {
		r.Exec(`SELECT towpath.add_job('towpath_schedule', $1, 'maintenance', 1::smallint, towpath.clock()) FROM generate_series(1, 5)`, row)
		r.Idle()
	}
	// A timer that is there but never comes is one that the sweep leaves alone.
	r.Exec(`UPDATE towpath.river_job SET queue = 'nowhere', scheduled_at = now() + interval '1 year'`)
	r.jump(hour(0))
	addJobs(0)
	r.tick(1)
	addJobs(1)
	require.Equal(t, []int{0}, r.started())

	r.Exec(`ALTER TABLE towpath.run DISABLE TRIGGER run_wakes_schedule`)
	r.finish(0)
	addJobs(0)
	require.Equal(t, []int{0, 1}, r.started())
	require.Empty(t, r.skipped())
	require.Equal(t, 1, testenv.Value[int](r.Env, `
		SELECT count(*) FROM towpath.river_job WHERE kind = 'towpath_schedule' AND state IN ('available', 'scheduled')`))
}

func TestTheSweepReplacesALostTimer(t *testing.T) {
	r := newEnv(t)
	withoutLeader(r.Env)
	r.set(false, hourly)
	r.Exec(`DELETE FROM towpath.river_job`)
	r.Worker(handleJob)
	r.tick(0)
	require.Equal(t, []int{0}, r.started())
}

func TestATickWhoseRunIDIsTakenIsRecorded(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	r.set(false, hourly)
	_, err := job.Start(r.Ctx, r.Client, runAt(0), true)
	require.NoError(t, err)
	r.tick(0)
	r.tick(1)
	r.Run(runAt(1), engine.RunCompleted)
	require.Equal(t, []string{"0 conflict"}, r.skipped())
}

func TestRecordsAreBoundedAndALongOutageIsSummedUp(t *testing.T) {
	r := newEnv(t)
	r.set(false, hourly)
	r.Exec(`INSERT INTO towpath.schedule_skip (tenant, schedule_id, first_tick, last_tick, ticks, reason)
		SELECT 'default', 's', now(), now(), 1, 'overlap' FROM generate_series(1, 1000)`)
	r.Worker(handleJob)
	r.tick(5000)
	skips := r.history().Skips
	require.Len(t, skips, 1000)
	require.Equal(t, scheduler.Skip{At: hour(0), Through: hour(4899), Count: 4900, Reason: scheduler.SkipMissed, RecordedAt: skips[899].RecordedAt}, skips[899])
	require.Equal(t, hour(4999), skips[999].At)
	require.Equal(t, []int{5000}, r.started())
}
