package scheduler_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/scheduler"
)

// expire has retention delete some runs, after a time that is longer than they are kept.
func (r env) expire(at time.Time, runs int) {
	r.T.Helper()
	r.Idle()
	r.jump(at)
	r.Idle()
	cleaned, err := r.Client.CleanUp(r.Ctx)
	require.NoError(r.T, err)
	require.Equal(r.T, runs, cleaned.Runs)
}

func TestBackfillSkipsAndListsTheTicksWhoseRunsRetentionDeleted(t *testing.T) {
	r := newEnv(t)
	r.Worker(handleJob)
	spec := scheduler.Spec{Cron: "@hourly", Until: hour(0), Overlap: scheduler.OverlapAllow}
	r.set(false, spec)
	r.backfill(-2, -2)
	r.tick(0)
	r.expire(hour(24*31), 2)

	require.Equal(t, []scheduler.TickState{"expired", "started", "expired"}, r.backfill(-2, 0))
	require.Equal(t, []int{-1}, r.started())

	// The schedule's id remembers them, long after its own records have gone. Another tenant's does not.
	require.NoError(t, scheduler.Delete(r.Ctx, r.Client, "s"))
	r.expire(hour(24*100), 1)
	r.Exec(`SELECT towpath.add_job('towpath_schedule', 0, 'maintenance', 1::smallint, towpath.clock())`)
	r.Idle()
	r.set(false, spec)
	require.Equal(t, []scheduler.TickState{"expired", "expired", "expired"}, r.backfill(-2, 0))
	require.Empty(t, r.started())
	r.of("acme").set(false, spec)
	require.Equal(t, []scheduler.TickState{"started"}, r.of("acme").backfill(0, 0))

	again, err := scheduler.BackfillIncludingExpired(r.Ctx, r.Client, "s", hour(0), hour(0))
	require.NoError(t, err)
	require.Equal(t, []scheduler.Tick{{At: hour(0), RunID: runAt(0), State: scheduler.TickStarted}}, again)
	require.Equal(t, []int{0}, r.started())
	actions := r.history().Actions
	require.Contains(t, actions[len(actions)-1].Detail, "expired ticks included")
	r.expire(hour(24*200), 2)
	require.Equal(t, []scheduler.TickState{"expired"}, r.backfill(0, 0))
}

func TestTicksThatMayHaveRunBeforeTheUpgradeCountAsExpired(t *testing.T) {
	r := newEnv(t)
	r.Exec(`DROP TABLE towpath.expired_tick, towpath.expired_period; DROP FUNCTION towpath.note_expired_tick CASCADE`)
	r.Worker(handleJob)
	r.set(false, scheduler.Spec{Cron: "@hourly", Until: hour(3), Overlap: scheduler.OverlapAllow})
	// As the first release left a backfill of these two ticks, once their runs were deleted.
	r.Exec(`INSERT INTO towpath.schedule_action (tenant, schedule_id, action, detail, actor, reason) VALUES ('default', 's', 'backfill', $1, '', '')`,
		hour(-3).Format(time.RFC3339)+" to "+hour(-2).Format(time.RFC3339))
	r.tick(0)
	require.NoError(t, scheduler.Pause(r.Ctx, r.Client, "s"))
	r.tick(1)
	require.NoError(t, scheduler.Resume(r.Ctx, r.Client, "s"))
	r.tick(2)
	r.tick(3)
	r.expire(hour(24*31), 3)

	upgrade, err := os.ReadFile("../migrations/sql/002_second_release/60_expired_ticks.sql")
	require.NoError(t, err)
	r.Exec(string(upgrade))
	require.Equal(t, []scheduler.TickState{"started", "expired", "expired", "started", "expired", "started", "expired", "expired"}, r.backfill(-4, 3))
	require.Equal(t, []int{-4, -1, 1}, r.started())
}

func TestNoCatchUpOrNewSpecRunsAnExpiredTickAgain(t *testing.T) {
	r := newEnv(t)
	r.WorkerWith(engine.Config{Retention: time.Minute}, handleJob)
	spec := scheduler.Spec{Cron: "@hourly", Overlap: scheduler.OverlapAllow, CatchUp: scheduler.CatchUpAll, CatchUpWindow: 24 * time.Hour}
	r.set(false, spec)
	r.tick(0)
	r.expire(hour(0).Add(10*time.Minute), 1)

	spec.Cron, spec.From = "", hour(-5)
	spec.Every = time.Hour
	r.set(false, spec)
	require.NoError(t, scheduler.Delete(r.Ctx, r.Client, "s"))
	r.set(false, spec)
	r.tick(1)
	require.Equal(t, []int{1}, r.started())
}
