package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
)

// How long the stop hooks get, between them.
const hookTime = 5 * time.Second

// App is a worker's parts. Use its fields, and do not replace them.
type App struct {
	Pool   *pgxpool.Pool
	Engine *engine.Engine
	Logger *zap.Logger

	// Adapters keeps installations and mandates. Under [Main], the adapters of the options are registered before setup.
	Adapters *adapters.Registry

	// Context lasts until the worker has drained, so what depends on it stays
	// usable by steps and handlers to the end.
	Context context.Context

	// Mux holds /healthz, /readyz, /metrics, /callbacks/TOKEN, adapters' webhooks, and any routes that the application adds. [Main] serves it.
	Mux *http.ServeMux
	// CheckOnly is set under --check-runs. Setup must then register its handlers as usual. Workflow.Start and scheduler.Set do nothing,
	// and the engine's other calls fail. Leave those out, and whatever you would write through Pool.
	CheckOnly bool

	settings   settings
	toInstall  []Adapter
	cancel     context.CancelFunc
	started    atomic.Bool
	background sync.WaitGroup

	mu    sync.Mutex
	hooks []func(context.Context) error
}

// New returns an App on the application's pool, for a process that does not use
// [Main]. It does not touch the database, listen on a port or catch signals.
// Its logs are discarded unless an [EngineConfig] gives a logger.
func New(pool *pgxpool.Pool, opts ...Option) (*App, error) {
	return newApp(pool, newSettings(opts))
}

func newApp(pool *pgxpool.Pool, s settings) (*App, error) {
	s.engine.Logger = cmp.Or(s.engine.Logger, zap.NewNop())
	metrics, err := newMetrics(&s.engine)
	if err != nil {
		return nil, err
	}
	e, err := engine.New(pool, s.engine)
	if err != nil {
		return nil, err
	}
	a := &App{Pool: pool, Engine: e, Logger: s.engine.Logger, Adapters: adapters.New(e, s.host), Mux: http.NewServeMux(), settings: s}
	a.Context, a.cancel = context.WithCancel(context.Background())
	a.Mux.HandleFunc("GET /healthz", serveAlive)
	a.Mux.HandleFunc("GET /readyz", a.serveReady)
	a.Mux.HandleFunc("POST /callbacks/{token}", a.serveCallback)
	a.Mux.HandleFunc("POST /callbacks/{$}", a.serveCallback)
	return a, a.observe(metrics)
}

// OnStop registers fn to run once the worker has drained, while the pool is
// still open. Hooks run last first, under one context that lasts 5 s.
func (a *App) OnStop(fn func(context.Context) error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.hooks = append(a.hooks, fn)
}

// Start begins working, and returns. The context bounds only the start-up.
// [Main] calls it after setup. After an error, call [App.Stop].
func (a *App) Start(ctx context.Context) error {
	if a.started.Load() {
		return errors.New("a worker can be started only once: make a new one")
	}
	for _, stage := range []func(context.Context) error{a.registerAdapters, a.installAdapters, a.Engine.Start, a.setSchedules} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	a.background.Go(a.keepCertificates)
	a.started.Store(true)
	return nil
}

// Stop drains until ctx ends, as [engine.Engine.Stop] does. It then ends the
// app's Context and runs the stop hooks. It leaves the pool open. [Main] calls it.
func (a *App) Stop(ctx context.Context) error {
	err := a.Engine.Stop(ctx)
	a.cancel()
	a.background.Wait()

	a.mu.Lock()
	hooks := a.hooks
	a.hooks = nil
	a.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hookTime)
	defer cancel()
	for _, hook := range slices.Backward(hooks) {
		if hookErr := hook(ctx); hookErr != nil {
			err = errors.Join(err, fmt.Errorf("a stop hook failed: %w", hookErr))
		}
	}
	return err
}
