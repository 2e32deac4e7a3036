package inspect_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/breaks"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestTheDoctorAndTheGaugesFollowABreak(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	says := func(e *engine.Engine, level inspect.Level, text string) {
		t.Helper()
		found := troubles(r, e, inspect.Thresholds{})["breaks"]
		require.Len(t, found, 1)
		require.Equal(t, level, found[0].Level)
		require.Contains(t, found[0].Summary, text)
	}
	gauges := func(effects, waiting, last float64) {
		t.Helper()
		all, err := inspect.ReadGauges(r.Ctx, r.Client)
		require.NoError(t, err)
		require.Subset(t, all, []inspect.Reading{
			{Gauge: "towpath.break.unknown", Label: "kind", Of: "effect", Value: effects}, {Gauge: "towpath.break.unknown", Label: "kind", Of: "plan"},
			{Gauge: "towpath.break.calls_waiting", Value: waiting}, {Gauge: "towpath.break.last_timestamp", Value: last},
		})
	}
	gauges(0, 0, 0)

	pay := engine.NewEffect[string, string]("pay")
	r.Enqueue(pay, "e")
	since, by := time.Date(2020, 1, 31, 9, 0, 0, 0, time.UTC), ops.Operator{Actor: "dana", Reason: "a snapshot"}
	require.ErrorIs(t, ops.DeclareBreak(r.Ctx, r.Client, since, ops.Operator{Actor: "dana"}), engine.ErrInvalid)
	require.ErrorIs(t, ops.DeclareBreak(r.Ctx, r.Client.Tenant("acme"), since, by), engine.ErrInvalid)
	require.NoError(t, ops.DeclareBreak(r.Ctx, r.Client, since, by))
	says(r.Client, inspect.Problem, "calls wait for an inquiry into a break that an operator declared, which may have lost the commits from 2020-01-31T09:00:00Z")
	gauges(0, 1, 0)

	r.Worker(func(e *engine.Engine) {
		pay.Handle(e, func(_ context.Context, in string) (string, error) { return in, nil })
	})
	r.Effect("e", engine.EffectUnknown)
	says(r.Client, inspect.Problem, "1 effect and 0 plans are unknown")
	says(r.Client.Tenant("acme"), inspect.Warning, "nothing is unknown")
	at := testenv.Value[float64](r, `SELECT floor(extract(epoch FROM lost_until))::float8 FROM towpath.break`)
	gauges(1, 0, at)

	r.Resolve("e", reconcile.Succeeded, `"paid"`)
	says(r.Client, inspect.Warning, "from 2020-01-31T09:00:00Z")
	gauges(0, 0, at)
	r.Exec(`UPDATE towpath.break SET lost_until = lost_until - interval '25 h'`)
	require.Empty(t, troubles(r, r.Client, inspect.Thresholds{})["breaks"])
}

// The rows are edited to be as each change of server leaves them.
func TestAChangeOfServerIsReadAsAWorkerWillFindIt(t *testing.T) {
	t.Parallel()
	const (
		restart = `UPDATE towpath.server_start SET started_at = started_at - interval '1 h';`
		crash   = `DELETE FROM towpath.server_start;`
		old     = `UPDATE towpath.server SET alive_at = pg_postmaster_start_time() - interval '6 min';`
	)
	for name, c := range map[string]struct {
		edit, cause string
		routine     bool
	}{
		"a restart":                  {restart, "restart", true},
		"a restart after a long gap": {restart + old, "restart", true},
		"the same, with no id":       {restart + old + `UPDATE towpath.server SET system_id = NULL`, "restart", false},
		"a crash":                    {crash, "crash", true},
		"an old snapshot":            {crash + old, "crash", false},
		"a promotion":                {crash + `UPDATE towpath.server SET timeline = 'other'`, "promotion", false},
		"a synchronous one":          {crash + `UPDATE towpath.server SET timeline = 'other', synchronous = true`, "promotion", false},
		"another cluster":            {restart + `UPDATE towpath.server SET system_id = 1`, "restore", false},
		"a dump in place":            {`UPDATE towpath.server SET table_oid = 1; UPDATE towpath.server_start SET table_oid = 1`, "restore", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := testenv.New(t)
			r.Exec(c.edit)
			var lostFrom []time.Time
			for _, state := range []inspect.BreakState{inspect.BreakUnseen, inspect.BreakOpen} {
				got, err := inspect.ReadRecovery(r.Ctx, r.Client, 0)
				require.NoError(t, err)
				require.True(t, got.CallsWait)
				require.Len(t, got.Breaks, 1)
				b := got.Breaks[0]
				require.Equal(t, []any{state, c.cause, c.routine}, []any{b.State, b.Cause, b.Routine})
				require.NotEmpty(t, b.CauseText())
				lostFrom = append(lostFrom, b.LostFrom)

				found := troubles(r, r.Client, inspect.Thresholds{})["breaks"]
				if c.routine {
					require.Empty(t, found)
				} else {
					require.Len(t, found, 1)
					require.Equal(t, inspect.Problem, found[0].Level)
				}
				require.NoError(t, breaks.Notice(r.Ctx, store.Of(r.Client).DB))
			}
			require.Equal(t, lostFrom[0], lostFrom[1])
		})
	}
}

type countingQuerier struct {
	pg.Querier

	queries int
}

func (c *countingQuerier) Query(ctx context.Context, statement string, args []any, each func(pg.Row) error) error {
	c.queries++
	return c.Querier.Query(ctx, statement, args, each)
}

func TestWithNoBreakTheStatusIsOneQuery(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	q := &countingQuerier{Querier: store.Of(r.Client).DB.Reader()}
	status, err := breaks.ReadStatus(r.Ctx, q)
	require.NoError(t, err)
	require.Empty(t, status.Breaks)
	require.Equal(t, 1, q.queries)
}
