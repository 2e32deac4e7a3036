//go:build unix

package worker_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// world is a schema, and the outside world as worker processes see it. It keeps
// its own record of their calls, so no test has to take the engine's word.
type world struct {
	*testenv.Env

	url string

	mu     sync.Mutex
	visits map[string][]int // the callers' process ids, by place
	gates  map[string]*gate
}

// gate keeps one call waiting.
type gate struct {
	reached chan int // the caller's process id
	open    chan struct{}
}

func newWorld(t testing.TB) *world {
	t.Helper()
	w := &world{Env: testenv.New(t), visits: map[string][]int{}, gates: map[string]*gate{}}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func (w *world) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	place := r.URL.Path[1:]
	pid, _ := strconv.Atoi(r.FormValue("pid"))
	w.mu.Lock()
	w.visits[place] = append(w.visits[place], pid)
	g := w.gates[place]
	delete(w.gates, place)
	w.mu.Unlock()
	if g != nil {
		g.reached <- pid
		select {
		case <-g.open:
		case <-r.Context().Done():
		}
	}
}

// gate holds the next call to a place, and only that one.
func (w *world) gate(place string) *gate {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gates[place] = &gate{reached: make(chan int, 1), open: make(chan struct{})}
	return w.gates[place]
}

func (w *world) visitors(place string) []int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.visits[place])
}

func (w *world) requireVisitors(place string, want ...*process) {
	w.T.Helper()
	var pids []int
	for _, p := range want {
		pids = append(pids, p.pid)
	}
	require.Equal(w.T, pids, w.visitors(place), "the processes that called %q", place)
}

func start[In, Out any](w *world, wf *engine.Workflow[In, Out], id string, in In) *engine.Run[Out] {
	w.T.Helper()
	run, err := wf.Start(w.Ctx, w.Client, id, in)
	require.NoError(w.T, err)
	return run
}

// startUntil starts a run, and returns once a worker is held in its call to a place.
func startUntil[In, Out any](w *world, wf *engine.Workflow[In, Out], in In, place string) (*engine.Run[Out], *gate) {
	w.T.Helper()
	g := w.gate(place)
	run := start(w, wf, "", in)
	testenv.Receive(w.Env, g.reached)
	return run, g
}

func requireResult[Out any](w *world, run *engine.Run[Out], want Out) {
	w.T.Helper()
	got, err := run.Wait(w.Ctx)
	require.NoError(w.T, err)
	require.Equal(w.T, want, got)
}
