//go:build unix

package worker_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/fakehttp"
	"github.com/towpath-dev/towpath/internal/dev/standin"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestTheStockBinariesDeliverFromSQLAlone(t *testing.T) {
	t.Parallel()
	psql, url := pgtest.Program(t, "psql"), pgtest.Database(t)
	receiver, err := fakehttp.Start()
	require.NoError(t, err)
	defer receiver.Close()
	w := newWorld(t)
	env := []string{"DATABASE_URL=" + url, "TOWPATH_SCHEMA=", "TOWPATH_SECRET_CRM=" + receiver.Secret, "TOWPATH_SECRET_RECEIPTS=" + receiver.ReceiptSecret}
	var exported transcript
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&exported, r.Body) }))
	defer collector.Close()
	env = append(env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(w.Ctx, program, args...)
		cmd.Env = append(w.env(), env...)
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return strings.TrimSpace(string(output))
	}
	sql := func(statement string) string { return run(psql, "-XqtAc", statement, url) }
	const traceID = "a trace from SQL"
	enqueue := func(id, end string) {
		sql(fmt.Sprintf(`BEGIN; SELECT towpath.enqueue_effect('http.crm', '%s', '{"payload": {"body": {"n": 9007199254740993}}}',
			headers => '{"traceparent": "00-%x-0102030405060708-01"}'); %s`, id, traceID, end))
	}
	await := func(id, status string) {
		w.Until(id+" is "+status, func() bool { return sql(`SELECT status FROM towpath.effects WHERE id = '`+id+`'`) == status })
	}
	config := filepath.Join(t.TempDir(), "towpath.toml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
		reconcile_every = "1h"
		[http.crm]
		url = %q
		receipt_secret = "receipts"
		[schedules.nightly]
		workflow = "report"
		cron = "@daily"`, receiver.URL), 0o600))
	start := func(env []string) *process {
		return w.spawnProgram(build(t, "worker"), env, "--config", config, "--listen", "127.0.0.1:0")
	}

	run(build(t, "migrate"))
	lacking := start(env[:2])
	require.Equal(t, 1, lacking.status())
	require.Contains(t, lacking.stderr.String(), "set TOWPATH_SECRET_CRM")
	first := start(env).ready()
	// Webhooks reach a loopback address through a tunnel, which must not find the console there.
	require.Contains(t, first.logged("the console is off").Msg, "also takes webhooks")
	require.Contains(t, first.get("/console/"), "404 Not Found")
	enqueue("rolled-back", "ROLLBACK")
	enqueue("committed", "COMMIT")
	await("committed", "succeeded")
	require.Len(t, receiver.Calls(), 1)
	for _, call := range receiver.Calls() {
		require.Contains(t, string(call.Body), "9007199254740993")
	}
	require.Contains(t, run(build(t, "towpath"), "schedules", "list"), "nightly")
	require.Contains(t, run(build(t, "towpath"), "reconcile", "status"), "1h")

	// A restart does not undo an operator's choice.
	run(build(t, "towpath"), "installations", "disable", "http.crm")
	first.stop()
	second := start(env).ready()
	enqueue("lost", "COMMIT")
	await("lost", "held")
	receiver.Script(standin.Any, adaptertest.LoseReply)
	run(build(t, "towpath"), "installations", "enable", "http.crm")
	await("lost", "unknown")
	for key := range receiver.Calls() {
		header, body, _ := receiver.Webhook(key, time.Now())
		req, err := http.NewRequestWithContext(w.Ctx, http.MethodPost, "http://"+second.started.Listen+"/webhooks/http.crm/default", bytes.NewReader(body))
		require.NoError(t, err)
		req.Header, req.Close = header, true
		_, err = engine.DoHTTP(nil, req)
		require.NoError(t, err)
	}
	await("lost", "succeeded")
	second.stop()
	require.Regexp(t, "(?s)"+traceID+".*effect http.crm", exported.String())
	received, _ := receiver.Count(standin.Any)
	require.Equal(t, 2, received)
	require.NotContains(t, first.stderr.String()+second.stderr.String(), receiver.Secret[6:])
}

func TestAScheduleInTheStockWorkersConfigTicks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	type input struct{ N int64 }
	type tick struct {
		tenant string
		in     input
		at     time.Time
	}
	ticks := make(chan tick, 100)
	handle := func(e *engine.Engine) {
		engine.NewWorkflow[input, bool]("report").Handle(e, func(c *engine.Context, in input) (bool, error) {
			ticks <- tick{c.Tenant(), in, c.ScheduledAt()}
			return true, nil
		})
	}
	require.NoError(t, w.Worker(handle).Stop(w.Ctx)) // ticks are skipped until some worker has recorded the workflow
	config := filepath.Join(t.TempDir(), "towpath.toml")
	require.NoError(t, os.WriteFile(config, []byte(`
		[schedules.often]
		workflow = "report"
		tenant = "acme"
		input = { N = 9007199254740993 }
		every = "1s"`), 0o600))
	stock := w.spawnProgram(build(t, "worker"), nil, "--config", config, "--listen", "127.0.0.1:0").ready()
	w.Until("the stock worker alone has started a run", func() bool { return testenv.Value[bool](w.Env, `SELECT EXISTS (SELECT FROM towpath.runs)`) })

	w.Worker(handle)
	first, second := testenv.Receive(w.Env, ticks), testenv.Receive(w.Env, ticks)
	require.Equal(t, tick{"acme", input{9007199254740993}, first.at}, first)
	require.True(t, second.at.After(first.at))
	stock.stop()
}

func TestEngineAndWorkerImportNoProviderSDK(t *testing.T) {
	t.Parallel()
	deps := func(pkg string) string {
		output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()
		require.NoError(t, err)
		return string(output)
	}
	const providers = `stripe|go-mail|go-smtp|standard-webhooks`
	require.Regexp(t, providers, deps("../cmd/worker"))
	require.NotRegexp(t, providers, deps("."))
	require.NotRegexp(t, providers+`|spf13|exporters|prometheus|internal/ui/console`, deps("../engine"))
}
