//go:build unix

package worker_test

import (
	"context"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// readersURL connects as a role that may only read the schema.
func (w *world) readersURL() string {
	role := w.Schema + "_reader"
	w.Exec(`CREATE ROLE ` + role + `; GRANT USAGE ON SCHEMA ` + w.Schema + ` TO ` + role + `; GRANT SELECT ON ALL TABLES IN SCHEMA ` + w.Schema + ` TO ` + role)
	w.T.Cleanup(func() {
		_, err := w.Pool.Exec(context.WithoutCancel(w.Ctx), `DROP OWNED BY `+role+`; DROP ROLE `+role)
		require.NoError(w.T, err)
	})
	address, err := url.Parse(pgtest.URL())
	require.NoError(w.T, err)
	query := address.Query()
	query.Set("role", role)
	address.RawQuery = query.Encode()
	return address.String()
}

func TestCheckRunsNeedsOnlyAReaderAndExitsWithOneIfARunWouldStop(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	old := w.Worker(func(e *engine.Engine) {
		waiter.Handle(e, func(w *engine.Context, _ struct{}) (string, error) {
			if w.RunID() == "stranded" {
				return engine.NewSignal[string]("reply").Receive(w)
			}
			return answer.Receive(w)
		})
		payer.Handle(e, func(w *engine.Context, _ bool) (int64, error) { return charge.Call(w, "charge", struct{}{}) })
	})
	w.Run(start(w, waiter, "fine", struct{}{}).ID(), engine.RunWaiting)
	w.Run(start(w, payer, "paying", false).ID(), engine.RunWaiting)
	start(w, threeSteps, "new", struct{}{})
	args := []string{"--check-runs", "--database-url", w.readersURL()}

	check := w.spawn(nil, args...)
	require.Zero(t, check.status())
	require.Equal(t, "Checked 3 unfinished runs, of which 3 would go on.\n", check.stdout.String())
	require.Contains(t, check.stderr.String(), "checking: 1 of 3 runs")

	w.Run(start(w, waiter, "stranded", struct{}{}).ID(), engine.RunWaiting)
	require.NoError(t, old.Stop(w.Ctx))
	check = w.spawn(nil, args...)
	require.Equal(t, 1, check.status())
	require.Contains(t, check.stdout.String(), `1 run of "waiter" would wait for ever:`+"\n"+`  the run waits for signal "reply"`)
	require.Contains(t, check.stdout.String(), "For example: stranded\n")
	w.requireVisitors("a")
	require.Zero(t, testenv.Value[int](w.Env, `SELECT count(*) FROM towpath.worker_lease`))
}

func TestSetupChangesNothingUnderCheckRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	check := w.spawn([]string{quirkVariable + "=starts work"}, "--check-runs")
	require.Zero(t, check.status())
	check = w.spawn([]string{quirkVariable + "=enqueues"}, "--check-runs")
	require.Equal(t, 1, check.status())
	require.Contains(t, check.stderr.String(), "skip this one if App.CheckOnly is set")
	require.Zero(t, testenv.Value[int](w.Env, `
		SELECT (SELECT count(*) FROM towpath.run) + (SELECT count(*) FROM towpath.effect) + (SELECT count(*) FROM towpath.schedule)`))
}
