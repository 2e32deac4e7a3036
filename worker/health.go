package worker

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/towpath-dev/towpath/internal/runner"
)

// serveAlive ignores the database. Restarting a worker during an outage would only make its effects unknown.
func serveAlive(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }

// serveReady asks nothing of the pool, which a busy worker may have used up.
// Holding the lease shows that the database was reached.
func (a *App) serveReady(w http.ResponseWriter, r *http.Request) {
	err := errors.New("the worker has not started")
	if a.started.Load() {
		err = runner.Of(a.Engine).Healthy()
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	serveAlive(w, r)
}
