package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Config adjusts an engine. The zero value works.
type Config struct {
	// Schema holds Towpath's tables and its River tables. The default is "towpath".
	Schema string

	// Logger receives the engine's logs and River's. The default discards them.
	Logger *zap.Logger

	// Queues says how many of a queue's runs, attempts and jobs this process works at
	// once; the default is 256. A sixteenth of them is kept for names and tenants that
	// hold few. The engine listens on the queues of its definitions, and on any queue
	// named here other than "workflows" and "effects".
	Queues map[string]int

	// Lease is how long a frozen or cut-off worker keeps its work, and how long a
	// transaction of the engine's may sit idle. The default is 30 s. A worker that
	// is killed loses its work in a second or two, whatever this says.
	Lease time.Duration

	// PollOnly does without LISTEN, session locks and session settings. A killed worker's work
	// then waits for its lease. An engine that finds itself behind a pooler that shares
	// sessions, such as PgBouncer in transaction mode, does this without being told.
	PollOnly bool

	// MaxPayload is the most bytes of JSON in one input, result, signal or event.
	// The default is 4 MiB.
	MaxPayload int

	// MaxJournal is the most entries in one run's journal. The default is 200,000.
	MaxJournal int

	// Retention is how long finished runs, effects, plans and events are kept, up to
	// [Forever], unless they have a [Retention] of their own. It is stored when the
	// engine starts, and holds for every worker. Zero leaves the stored one, which is 30 days at first.
	Retention time.Duration

	// AuditRetention lets this engine delete the audit records of resolutions, with their
	// evidence, once they are this old and their effect or plan is deleted. Zero keeps them for ever.
	AuditRetention time.Duration

	// TracerProvider and MeterProvider receive OpenTelemetry's spans and metrics. With
	// none, a caller's trace is still passed on to its steps and handlers.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

const (
	minLease = 100 * time.Millisecond
	maxLease = 24 * time.Hour
	// A statement holds several payloads, and Postgres takes none over 1 GB.
	maxMaxPayload = 256 << 20
)

func (c Config) withDefaults() Config {
	c.Logger = cmp.Or(c.Logger, zap.NewNop())
	c.Queues = maps.Clone(c.Queues)
	c.Lease = cmp.Or(c.Lease, 30*time.Second)
	c.MaxPayload = cmp.Or(c.MaxPayload, payload.DefaultMaxBytes)
	c.MaxJournal = cmp.Or(c.MaxJournal, 200_000)
	return c
}

func (c Config) check() error {
	switch {
	case c.Lease < minLease || c.Lease > maxLease:
		return fmt.Errorf("Config.Lease is %s: use %s to %s", c.Lease, minLease, maxLease)
	case c.MaxPayload < 0 || c.MaxPayload > maxMaxPayload:
		return fmt.Errorf("Config.MaxPayload is %d: use 1 to %d bytes", c.MaxPayload, maxMaxPayload)
	case c.MaxJournal < 0:
		return fmt.Errorf("Config.MaxJournal is %d: use a positive number", c.MaxJournal)
	}
	for queue, atOnce := range c.Queues {
		if err := dispatch.CheckRoute(queue, 1); err != nil {
			return fmt.Errorf("Config.Queues: %w", err)
		}
		if atOnce < 1 || atOnce > river.QueueNumWorkersMax {
			return fmt.Errorf("Config.Queues[%q] is %d: use 1 to %d", queue, atOnce, river.QueueNumWorkersMax)
		}
	}
	return errors.Join(runner.CheckRetention("Config.Retention", c.Retention), runner.CheckRetention("Config.AuditRetention", c.AuditRetention))
}

// The packages beside this one reach an engine's insides through these.
type (
	view     = store.View
	handle   = runner.Handle
	declared = runner.Declared
)

// Engine starts, inspects and works runs and effects. It is safe for concurrent use.
// Until [Engine.Start] it is only a client.
type Engine struct {
	view
	handle
}

func (e *Engine) stores() *store.Stores { return store.Of(e) }

// New returns an engine on the application's pool. It does not touch the database.
func New(pool *pgxpool.Pool, cfg Config) (*Engine, error) {
	if pool == nil {
		return nil, errors.New("engine.New needs a pool")
	}
	cfg = cfg.withDefaults()
	schema, err := pg.ParseSchema(cfg.Schema)
	if err := errors.Join(err, cfg.check()); err != nil {
		return nil, err
	}
	r, err := runner.New(pool, schema, runner.Config(cfg))
	if err != nil {
		return nil, err
	}
	return &Engine{r.View(), r.Handle()}, nil
}

// Start begins working, and returns. The context bounds only the start-up.
// It reports every bad registration, and a schema that needs migrating.
func (e *Engine) Start(ctx context.Context) error { return runner.Of(e).Start(ctx) }

// Stop takes no more work, and lets the steps and effect attempts under way
// finish. Each run is then handed on for another worker to resume.
//
// If ctx ends first, their contexts are cancelled and the work is handed back
// within a few seconds: such a step runs again, and such an attempt is unknown.
// Stop also closes a client's connections for [Run.Wait] and [Engine.River]. It leaves the pool open.
func (e *Engine) Stop(ctx context.Context) error { return runner.Of(e).Stop(ctx) }

// Tenant returns a view of the engine whose reads and writes are fenced to one
// tenant. Without a view the tenant is "default" or, inside a step or handler, that call's.
func (e *Engine) Tenant(id string) *Engine {
	return &Engine{store.ForTenant(e, id), e.handle}
}

// River returns the engine's River client, for inserting the application's
// plain River jobs. The engine starts and stops it. See [HandleJobs].
//
// It has up to two connections of its own, which [Engine.Stop] closes.
func (e *Engine) River() *river.Client[pgx.Tx] { return e.stores().Jobs.Fetcher() }

// HandleJobs registers a plain River worker on the engine's client. The engine
// listens on the queue that T's InsertOpts name, or else River's default one.
//
// Such jobs are River's alone: they are retried and rescued by River's rules.
func HandleJobs[T river.JobArgs](e *Engine, worker river.Worker[T]) {
	runner.HandleJobs(runner.Of(e), worker)
}

// enter begins a call that names a run or an effect, and returns its tenant.
func (e *Engine) enter(ctx context.Context, q pg.Querier, what, id string) (string, error) {
	if err := payload.CheckName(what, id); err != nil {
		return "", err
	}
	return store.Enter(ctx, e, q)
}

func (e *Engine) runKey(ctx context.Context, q pg.Querier, id string) (runs.Key, error) {
	tenant, err := e.enter(ctx, q, "the run id", id)
	return runs.Key{Tenant: tenant, ID: id}, err
}

func (e *Engine) effectKey(ctx context.Context, q pg.Querier, id string) (effects.Key, error) {
	tenant, err := e.enter(ctx, q, "the effect id", id)
	return effects.Key{Tenant: tenant, ID: id}, err
}

// newID returns an id that sorts by time, which keeps inserts to one end of the index.
func newID() string {
	return fmt.Sprintf("%011x-%s", time.Now().UnixMilli(), strings.ToLower(rand.Text()[:20]))
}
