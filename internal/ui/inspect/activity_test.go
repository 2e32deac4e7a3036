package inspect_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/seedtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func TestActivityAndTenantsAgreeWithPlainQueries(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	seedtest.Fill(r, 1500)
	r.Exec(`
		INSERT INTO towpath.river_job (kind, args, queue, max_attempts, state, scheduled_at, attempted_at, finalized_at)
		SELECT 'towpath_run', '{}', 'workflows', 1, 'completed', at - n % 7 * interval '1 day', at, at
		FROM generate_series(1, 200) AS n, LATERAL (SELECT now() - n * interval '3 h') AS t(at)`)
	const period = 20 * 24 * time.Hour
	a, err := inspect.RecentActivity(r.Ctx, r.Client, time.Now(), period)
	require.NoError(t, err)
	each := func(rows string) []int {
		return testenv.Value[[]int](r, `
			SELECT array_agg((SELECT count(*) FROM `+rows+`) ORDER BY n) FROM generate_series(0, 59) AS n,
			LATERAL (SELECT $1::timestamptz + n * $2::interval, $1 + (n + 1) * $2) AS bucket(begins, ends)`, a.From, a.Step)
	}
	const inBucket = `finished_at >= begins AND finished_at < ends`
	require.Equal(t, each(`towpath.run WHERE `+inBucket), a.Runs.Counts[:])
	require.Equal(t, each(`towpath.run WHERE status <> 'completed' AND `+inBucket), a.Runs.Failed[:])
	require.Equal(t, each(`towpath.effect WHERE status IN ('succeeded', 'compensated') AND `+inBucket), a.Effects.Counts[:])
	require.Equal(t, each(`towpath.river_job WHERE scheduled_at < least(ends, now()) AND (attempted_at < ends) IS NOT TRUE`), a.Backlog.Counts[:])
	require.Positive(t, min(a.Runs.Counts[9], a.Effects.Counts[9], a.Backlog.Counts[9]))
	require.Zero(t, a.Runs.Partial+a.Effects.Partial+a.Backlog.Partial)

	// Past the limit, the newer buckets are still exact.
	r.Exec(`
		INSERT INTO towpath.run (tenant, id, workflow, status, queue, priority, input, digest, created_at, scheduled_at, finished_at)
		SELECT 'default', 'burst-' || n, 'burst', 'completed', 'workflows', 1, '1', '', $1, $1, $1 FROM generate_series(1, $2::integer) AS n`,
		a.From.Add(40*a.Step), inspect.SeriesLimit)
	burst, err := inspect.RecentActivity(r.Ctx, r.Client, a.From.Add(period-1), period)
	require.NoError(t, err)
	require.Equal(t, 41, burst.Runs.Partial)
	require.Equal(t, a.Runs.Counts[41:], burst.Runs.Counts[41:])

	tenants, err := inspect.Tenants(r.Ctx, r.Client, "default", 30)
	require.NoError(t, err)
	require.Equal(t, testenv.Value[[]string](r, `SELECT ARRAY(SELECT DISTINCT tenant FROM towpath.run WHERE tenant > 'default' ORDER BY 1 LIMIT 30)`), tenants)
}
