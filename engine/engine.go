package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/queue/notify"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/telemetry"
	"github.com/towpath-dev/towpath/internal/wiring"
	"github.com/towpath-dev/towpath/jobs"
)

// Config adjusts an engine. The zero value works.
type Config struct {
	// Schema holds Towpath's tables and its River tables. The default is "towpath".
	Schema string

	// Logger receives the engine's logs and River's. The default discards them.
	Logger *zap.Logger

	// Queues says how many jobs of a queue this process works at once; the
	// default is 256. The engine listens on the queues of its definitions, and
	// on any queue named here other than "workflows" and "effects".
	Queues map[string]int

	// Lease is how long a frozen or cut-off worker keeps its work, and how long a
	// transaction of the engine's may sit idle. The default is 30 s. A worker that
	// is killed loses its work in about 2 s, whatever this says.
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
	defaultAtOnce = 256
	minLease      = 100 * time.Millisecond
	maxLease      = 24 * time.Hour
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
	return errors.Join(checkRetention("Config.Retention", c.Retention), checkRetention("Config.AuditRetention", c.AuditRetention))
}

type handle = wiring.Handle

// Engine starts, inspects and works runs and effects. It is safe for concurrent use.
// Until [Engine.Start] it is only a client.
type Engine struct {
	handle

	core *core
}

// core is what an engine shares with its tenant views.
type core struct {
	*wiring.Parts

	cfg      Config
	registry registry
	warm     warmRuns
	suspect  sync.Mutex    // held for the one suspect that may run
	txSlots  chan struct{} // one for each TxStep that holds a connection

	telemetry  *telemetry.Telemetry
	authorizer authorizerSlot
	limits     *limits.Store
	cleaning   sync.Mutex // held by the periodic clean-up

	lifecycle sync.Mutex
	stopped   bool
	keeper    *lease.Keeper
	started   atomic.Bool   // keeper is set, and may be read without the lock
	draining  chan struct{} // closed when Stop is called
}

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

	p := &wiring.Parts{DB: pg.New(pool, schema, cfg.Lease), Log: cfg.Logger, MaxPayload: cfg.MaxPayload}
	p.DB.LogFailures(p.Log)
	p.Bus = notify.New(p.DB, p.Log, cfg.PollOnly)
	if p.Jobs, err = dispatch.New(p.DB, p.Bus, p.Log, workerID(), cfg.PollOnly, cfg.Queues[jobs.QueueMaintenance]); err != nil {
		return nil, err
	}
	p.Runs = runs.NewStore(p.DB, p.Bus, p.Jobs)
	p.Effects = effects.NewStore(p.DB, p.Bus, p.Jobs)
	p.Plans = plans.NewStore(p.DB, p.Bus, p.Jobs)
	p.Tables = append(p.Runs.Tables(), p.Effects.Table(), p.Effects.PassTable(), p.Plans.Table())

	c := &core{
		Parts: p, cfg: cfg, draining: make(chan struct{}), limits: limits.NewStore(p.DB, p.Jobs),
		// One connection is always left for the engine's own writes.
		txSlots: make(chan struct{}, max(pool.Config().MaxConns-1, 1)),
	}
	if c.telemetry, err = telemetry.New(cfg.TracerProvider, cfg.MeterProvider); err != nil {
		return nil, err
	}
	c.registry.log = p.Log
	p.Healthy, p.Replay, p.HandleAt = c.healthy, c.replay, c.handleAt
	p.Handles = func(effect string) bool { return c.registry.effects[effect] != nil }
	p.Jobs.Handle(jobs.KindRun, c.workRun)
	p.Jobs.Handle(jobs.KindEffect, c.workEffect)
	p.Jobs.Handle(jobs.KindPlan, c.workPlan)
	p.Jobs.Handle(jobs.KindReconcile, c.workPass)
	p.Jobs.Handle(jobs.KindCleanup, c.workCleanup)
	c.wireSchedules()
	return &Engine{handle: wiring.New(p), core: c}, nil
}

// workerID is unique to one engine, and tells an operator where to find it.
func workerID() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%.60s-%d-%s", cmp.Or(host, "worker"), os.Getpid(), strings.ToLower(rand.Text()[:8]))
}

// Tenant returns a view of the engine whose reads and writes are fenced to one
// tenant. Without a view the tenant is "default" or, inside a step or handler, that call's.
func (e *Engine) Tenant(id string) *Engine {
	return &Engine{handle: wiring.ForTenant(e, id), core: e.core}
}

// River returns the engine's River client, for inserting the application's
// plain River jobs. The engine starts and stops it. See [HandleJobs].
//
// It has up to three connections of its own, which [Engine.Stop] closes.
func (e *Engine) River() *river.Client[pgx.Tx] { return e.core.Jobs.Fetcher() }

// enter begins a call that names a run or an effect, and returns its tenant.
func (e *Engine) enter(ctx context.Context, q pg.Querier, what, id string) (string, error) {
	if err := payload.CheckName(what, id); err != nil {
		return "", err
	}
	return wiring.Enter(ctx, e, q)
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
