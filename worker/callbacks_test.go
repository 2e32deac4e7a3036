//go:build unix

package worker_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/worker"
)

func TestAWorkerTakesAnswersToCallbacks(t *testing.T) {
	t.Parallel()
	type decision struct{ Approved bool }
	r, tokens := testenv.New(t), make(chan string, 8)
	app, err := worker.New(r.Pool, worker.EngineConfig{Schema: r.Schema, MaxPayload: 1024})
	require.NoError(t, err)
	refund := engine.NewWorkflow[int, decision]("refund")
	refund.Handle(app.Engine, func(w *engine.Context, _ int) (decision, error) {
		ticket, err := engine.NewCallback[decision]("approval").Open(w)
		if err != nil {
			return decision{}, err
		}
		tokens <- ticket.Token()
		return ticket.Wait(w)
	})
	require.NoError(t, app.Start(r.Ctx))
	defer func() { require.NoError(t, app.Stop(r.Ctx)) }()
	run, err := refund.Start(r.Ctx, r.Client.Tenant("acme"), "r", 1)
	require.NoError(t, err)
	token := testenv.Receive(r, tokens)

	const yes, missing = `{"Approved": true}`, "no callback has this token\n"
	for _, c := range []struct {
		method, token, body string
		status              int
		says                string
	}{
		{http.MethodGet, token, "", http.StatusMethodNotAllowed, ""},
		{http.MethodPost, "", yes, http.StatusNotFound, missing},
		{http.MethodPost, token[1:], yes, http.StatusNotFound, missing},
		{http.MethodPost, token + "%00%FF", yes, http.StatusNotFound, missing},
		{http.MethodPost, token, `"` + strings.Repeat("x", 1024) + `"`, http.StatusRequestEntityTooLarge, "1024 bytes"},
		{http.MethodPost, token, "approved=true", http.StatusBadRequest, "not JSON"},
		{http.MethodPost, token, `{"Aproved": true}`, http.StatusBadRequest, `lacks "Approved"`},
		{http.MethodPost, token, "\uFEFF" + yes + "\r\n", http.StatusOK, "counts"},
		{http.MethodPost, token, yes, http.StatusOK, "counts"},
		{http.MethodPost, token, `{"Approved": false}`, http.StatusConflict, "another came first"},
	} {
		answer := httptest.NewRecorder()
		app.Mux.ServeHTTP(answer, httptest.NewRequestWithContext(r.Ctx, c.method, "/callbacks/"+c.token, strings.NewReader(c.body)))
		require.Equal(t, c.status, answer.Code, "%s %.40s: %s", c.method, c.body, answer.Body)
		require.Contains(t, answer.Body.String(), c.says)
		require.NotContains(t, answer.Body.String(), token)
	}
	got, err := run.Wait(r.Ctx)
	require.NoError(t, err)
	require.True(t, got.Approved)
}
