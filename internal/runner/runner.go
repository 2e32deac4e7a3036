// Package runner is a worker: River's jobs come in, and it claims their rows and runs users' code for them.
//
// A run goes to package replay, with Postgres as its host (run_*.go). An effect or a plan's step goes to
// package attempt, between the commits that record its beginning and its end (effect_*.go, plan_*.go).
// Work that a worker makes for itself can skip its job (in_place.go).
// The registry holds what the process handles. Nothing here knows users' types: package engine wraps them.
package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/queue/notify"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/retention"
	"github.com/towpath-dev/towpath/internal/telemetry"
	"github.com/towpath-dev/towpath/jobs"
)

// Config is engine.Config, checked and with its defaults filled in.
type Config struct {
	Schema         string
	Logger         *zap.Logger
	Queues         map[string]int
	Lease          time.Duration
	PollOnly       bool
	MaxPayload     int
	MaxJournal     int
	Retention      time.Duration
	AuditRetention time.Duration
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// Runner works the jobs of one engine. Until it is started, it only holds the stores and the registry.
type Runner struct {
	*store.Stores

	// JobsOnly, set before Start, has the worker do nothing in place.
	JobsOnly bool

	cfg        Config
	registry   registry
	authorizer atomic.Pointer[Authorizer]
	telemetry  *telemetry.Telemetry

	finishedJobs retention.FinishedJobs

	witness       witness
	doubted       chan struct{} // a break has made something unknown
	stopAttending func()
	stopSharing   func()

	inPlace  atomic.Pointer[termContext]
	wrapHost HostWrapper
	warm     warmRuns
	suspect  sync.Mutex    // held for the one suspect that may run
	txSlots  chan struct{} // one for each TxStep that holds a connection
	budget   byteBudget
	streaks  streaks
	cleaning sync.Mutex // held by the periodic clean-up

	lifecycle sync.Mutex
	stopped   bool
	keeper    *lease.Keeper
	started   atomic.Bool   // keeper is set, and may be read without the lock
	draining  chan struct{} // closed when Stop is called

	untilStop context.Context // of work in place; it ends when Stop runs out of time
	cutShort  context.CancelFunc
}

// New returns a runner on the application's pool. It does not touch the database.
func New(pool *pgxpool.Pool, schema pg.Schema, cfg Config) (*Runner, error) {
	db := pg.New(pool, schema, cfg.Lease)
	db.LogFailures(cfg.Logger)
	bus := notify.New(db, cfg.Logger, cfg.PollOnly)
	client, err := dispatch.New(db, bus, cfg.Logger, workerID(), cfg.PollOnly, cfg.Queues[jobs.QueueMaintenance])
	if err != nil {
		return nil, err
	}
	r := &Runner{
		Stores: store.New(db, bus, client, cfg.Logger, cfg.MaxPayload), JobsOnly: JobsOnly, cfg: cfg, draining: make(chan struct{}),
		registry: registry{
			log: cfg.Logger, workflows: map[string]*workflowHandler{}, effects: map[string]*effectHandler{}, plans: map[string]*planHandler{},
		},
		witness: witness{changed: make(chan struct{}, 1)}, doubted: make(chan struct{}, 1),
		cutShort: func() {}, wrapHost: func(h replay.Host, _ func()) replay.Host { return h },
		// One connection is always left for the engine's own writes.
		txSlots: make(chan struct{}, max(pool.Config().MaxConns-1, 1)),
		budget:  newByteBudget(cfg.MaxPayload),
	}
	r.Runs.WakeInPlace = r.wakeInPlace
	if r.telemetry, err = telemetry.New(cfg.TracerProvider, cfg.MeterProvider); err != nil {
		return nil, err
	}
	client.Handle(jobs.KindRun, r.underLease(r.workRun))
	client.Handle(jobs.KindEffect, r.underLease(r.workEffect))
	client.Handle(jobs.KindPlan, r.underLease(r.workPlan))
	client.Handle(jobs.KindReconcile, r.underLease(r.workPass))
	client.Handle(jobs.KindCleanup, r.workCleanup)
	return r, nil
}

// workerID is unique to one engine, and tells an operator where to find it. It ends in the version of the
// schema that this build needs, by which a migration can refuse older workers: see 05_old_workers.sql.
func workerID() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%.60s-%d-%s.2", cmp.Or(host, "worker"), os.Getpid(), strings.ToLower(rand.Text()[:8]))
}

// leasedJob is a job that is being worked under the worker's lease.
type leasedJob struct {
	dispatch.Job

	term *lease.Term
	// untilStop ends only with a shutdown. It is for recording what a call did, even once the lease is lost.
	untilStop context.Context
}

// underLease has a job wait until the worker holds its lease, and gives it a context that ends if that is lost.
func (r *Runner) underLease(work func(context.Context, leasedJob) error) dispatch.Handler {
	return func(untilStop context.Context, job dispatch.Job) error {
		term, err := r.keeper.Term(untilStop)
		if err != nil {
			return err
		}
		ctx, cancel := term.Bind(untilStop)
		defer cancel()
		return work(ctx, leasedJob{job, term, untilStop})
	}
}

// Handle is embedded in an engine, for the few packages that register with its runner or ask after its
// health. It has no exported member, so it adds nothing to the engine's API.
type Handle struct{ runner *Runner }

func (h Handle) handle() Handle { return h }

// Handle returns the runner's handle.
func (r *Runner) Handle() Handle { return Handle{r} }

// Of returns an engine's runner.
func Of(engine interface{ handle() Handle }) *Runner { return engine.handle().runner }
