package worker_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/worker"
)

func scrape(t *testing.T, app *worker.App) string {
	t.Helper()
	answer := httptest.NewRecorder()
	app.Mux.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, answer.Code)
	return answer.Body.String()
}

func TestMetricsTellOfWorkAndOfWhatIsStuckWithBoundedLabels(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	order, pay := engine.NewWorkflow[int, int]("order"), engine.NewEffect[int, int]("pay")
	app, err := worker.New(r.Pool, worker.EngineConfig{Schema: r.Schema})
	require.NoError(t, err)
	pay.Handle(app.Engine, func(context.Context, int) (int, error) { return 0, engine.Unknown(errors.New("unbounded")) })
	order.Handle(app.Engine, func(w *engine.Context, in int) (int, error) {
		return in, errors.Join(engine.Do(w, "unbounded", func(context.Context) error { return nil }), pay.Send(w, "unbounded", in))
	})
	require.NoError(t, app.Start(r.Ctx))
	defer func() { require.NoError(t, app.Stop(r.Ctx)) }()
	run, err := order.Start(r.Ctx, r.Client.Tenant("unbounded"), "unbounded", 1)
	require.NoError(t, err)
	_, err = run.Wait(r.Ctx)
	require.NoError(t, err)
	r.Idle()
	r.Exec(`UPDATE towpath.effect SET unknown_since = unknown_since - interval '1000 s'`)
	_, err = pay.Enqueue(r.Ctx, r.Client, "", 1, engine.Queue("idle"))
	require.NoError(t, err)

	metrics := scrape(t, app)
	for _, line := range []string{
		`towpath_run_duration_seconds_count{outcome="completed",workflow="order"} 1`,
		`towpath_step_duration_seconds_count{outcome="succeeded",workflow="order"} 1`,
		`towpath_effect_attempt_duration_seconds_count{effect="pay",outcome="unknown"} 1`,
		`towpath_effects_stuck{status="unknown"} 1`, `towpath_effects_stuck{status="flagged"} 0`, `towpath_runs_stuck{status="blocked"} 0`,
		`towpath_backlog_jobs{queue="idle"} 1`, "towpath_workers 1", "towpath_reconciliation_enabled 0", "towpath_database_up 1",
		`towpath_break_unknown{kind="effect"} 0`, "towpath_break_calls_waiting 0", "towpath_break_last_timestamp_seconds 0",
		`towpath_breakers{state="open"} 0`,
	} {
		require.Contains(t, metrics, "\n"+line+"\n")
	}
	require.Regexp(t, `\ntowpath_effects_unknown_oldest_age_seconds 1\d\d\d\.`, metrics)
	require.Contains(t, metrics, "\ngo_goroutines ")
	require.NotContains(t, metrics, "unbounded")
}

func TestMetricsSayWhenTheDatabaseCannotBeRead(t *testing.T) {
	t.Parallel()
	app, err := worker.New(pgtest.Pool(t), worker.EngineConfig{Schema: "never_migrated"})
	require.NoError(t, err)
	metrics := scrape(t, app)
	require.Contains(t, metrics, "\ntowpath_database_up 0\n")
	require.NotContains(t, metrics, "oldest_age", "a made-up 0 would silence an alert")
	require.NoError(t, app.Stop(t.Context()))
}
