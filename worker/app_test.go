//go:build unix

package worker_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/worker"
)

func TestAnEmbeddedAppWorksAndStopsInOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	app, err := worker.New(w.Pool, worker.EngineConfig{Schema: w.Schema})
	require.NoError(t, err)
	health := func() int {
		recorder := httptest.NewRecorder()
		app.Mux.ServeHTTP(recorder, httptest.NewRequestWithContext(w.Ctx, http.MethodGet, "/readyz", nil))
		return recorder.Code
	}
	var hooks []string
	errClose := errors.New("cannot close")
	for _, name := range []string{"first", "second"} {
		app.OnStop(func(ctx context.Context) error {
			require.NoError(t, ctx.Err())
			require.Error(t, app.Context.Err())
			hooks = append(hooks, name)
			return errClose
		})
	}
	waiter.Handle(app.Engine, func(*engine.Context, struct{}) (string, error) { return "done", app.Context.Err() })

	require.Equal(t, http.StatusServiceUnavailable, health())
	require.NoError(t, app.Start(w.Ctx))
	require.Equal(t, http.StatusOK, health())
	requireResult(w, start(w, waiter, "", struct{}{}), "done")

	expired, cancel := context.WithCancel(w.Ctx)
	cancel()
	require.ErrorIs(t, app.Stop(expired), errClose)
	require.NoError(t, app.Stop(w.Ctx))
	require.Equal(t, []string{"second", "first"}, hooks)
	require.Equal(t, http.StatusServiceUnavailable, health())
	require.NoError(t, w.Pool.Ping(w.Ctx))
}
