package retention_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func TestOnlyTowpathsOwnCompletedAndCancelledJobsGoAfterFiveMinutes(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	// Each group is larger than a batch, so the plain jobs must be walked past.
	r.Exec(`
		INSERT INTO towpath.river_job (kind, args, queue, max_attempts, state, finalized_at)
		SELECT kind, '{}', 'q', 1, state::towpath.river_job_state, now() - minutes * interval '1 minute' - n * interval '1 ms'
		FROM (VALUES ('resize', 'completed', 60), ('resize', 'cancelled', 60), ('towpath_run', 'completed', 6),
		             ('towpath_effect', 'cancelled', 6), ('towpath_effect', 'discarded', 60), ('towpath_plan', 'completed', 1)) j(kind, state, minutes),
		     generate_series(1, 2100) AS n`)
	left := func() []string {
		return testenv.Value[[]string](r.Env, `SELECT ARRAY(
			SELECT concat_ws(' ', kind, state, count(*)) FROM towpath.river_job GROUP BY kind, state ORDER BY 1)`)
	}
	clean := func() {
		cleaned, err := r.Client.CleanUp(r.Ctx)
		require.NoError(t, err)
		require.Equal(t, engine.Cleaned{}, cleaned)
	}
	kept := []string{"resize cancelled 2100", "resize completed 2100", "towpath_effect discarded 2100"}
	clean()
	require.Equal(t, append(kept, "towpath_plan completed 2100"), left())

	r.Exec(`UPDATE towpath.river_job SET finalized_at = now() - interval '301 s' WHERE kind = 'towpath_plan'`)
	clean()
	require.Equal(t, kept, left())
}

func TestTheChartOfTheBacklogOutlivesItsJobs(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.Exec(`
		INSERT INTO towpath.river_job (kind, args, queue, max_attempts, state, scheduled_at, attempted_at, finalized_at)
		SELECT 'towpath_run', '{}', 'q', 1, 'completed', at - n % 11 * interval '7 minutes', at, at
		FROM generate_series(1, 700) AS n, LATERAL (SELECT now() - n * interval '131 s') AS t(at)`)
	now := time.Now()
	charts := func() (all []inspect.Series) {
		for _, period := range []time.Duration{5 * time.Minute, time.Hour, 6 * time.Hour, day} {
			a, err := inspect.RecentActivity(r.Ctx, r.Client, now, period)
			require.NoError(t, err)
			require.NotZero(t, a.Backlog.Counts)
			all = append(all, a.Backlog)
		}
		return all
	}
	before := charts()
	r.Exec(`INSERT INTO towpath.past_backlog VALUES (now() - interval '2 days', 1)`)
	_, err := r.Client.CleanUp(r.Ctx)
	require.NoError(t, err)
	require.LessOrEqual(t, r.count(`towpath.river_job`), 2)
	require.Equal(t, before, charts())
	require.Zero(t, r.count(`towpath.past_backlog WHERE minute < now() - interval '25 hours'`))
}
