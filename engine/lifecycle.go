package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
	"github.com/towpath-dev/towpath/migrations"
)

const (
	// How long users' code gets to return once its context has ended.
	grace = time.Second
	// How long the engine then keeps trying to record what happened.
	lastWordTime = 2 * time.Second
)

// Start begins working, and returns. The context bounds only the start-up.
// It reports every bad registration, and a schema that needs migrating.
func (e *Engine) Start(ctx context.Context) error {
	c := e.core
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	if c.keeper != nil || c.stopped {
		return errors.New("an engine can be started only once: make a new one")
	}
	if err := c.registry.problems(); err != nil {
		return err
	}
	if err := migrations.Check(ctx, c.DB.Pool, migrations.Config{Schema: string(c.DB.Schema)}); err != nil {
		return err
	}
	pollOnly, err := c.adaptToPooler(ctx)
	if err != nil {
		return err
	}
	if err := c.DB.LimitSending(ctx); err != nil {
		return err
	}
	definitions := c.registry.freeze()
	if err := c.recordDefinitions(ctx, definitions); err != nil {
		return err
	}
	if err := c.recordTerms(ctx); err != nil {
		return err
	}
	keeper, err := lease.Start(ctx, lease.Config{
		DB: c.DB, Jobs: c.Jobs, Log: c.Log, Duration: c.cfg.Lease, NoLock: pollOnly,
		Handles: pg.Pluck(definitions, func(d definition) string { return string(d.kind) + ":" + d.name }),
		Tables:  c.Tables,
	})
	if err != nil {
		return err
	}
	c.keeper = keeper
	c.Runs.Handle(c.registry.workflowNames())
	// Held until Stop, so that the listener does not come and go with the work.
	c.Bus.Subscribe("worker")

	for queue := range c.queues(definitions) {
		err = errors.Join(err, c.Jobs.Listen(queue, cmp.Or(c.cfg.Queues[queue], defaultAtOnce)))
	}
	if err == nil {
		err = c.Jobs.Start(ctx)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("start River: %w", err), c.stop(ctx))
	}
	c.started.Store(true)
	return nil
}

// adaptToPooler reports whether the worker must do without LISTEN and its lock, and tells River if so.
// The bus finds that out for itself, since a client that only waits is never started.
func (c *core) adaptToPooler(ctx context.Context) (pollOnly bool, err error) {
	pooler, err := c.DB.Pooler(ctx)
	if err != nil {
		return false, err
	}
	if pooler.Breaks(c.DB.Pool.Config()) {
		return false, fault.New(fault.Invalid, "the pool prepares statements, which the pooler in front of Postgres would lose: "+
			"add default_query_exec_mode=exec to the database URL, or set PgBouncer's max_prepared_statements")
	}
	if pooler.SharesSessions && !c.cfg.PollOnly {
		c.Log.Info("a pooler shares this worker's sessions, so it polls for work, and a killed worker's work waits for its lease")
		c.Jobs.PollOnly()
	}
	return pooler.SharesSessions || c.cfg.PollOnly, nil
}

func (c *core) queues(definitions []definition) map[string]bool {
	queues := map[string]bool{}
	for queue := range c.cfg.Queues {
		if queue != jobs.QueueWorkflows && queue != jobs.QueueEffects {
			queues[queue] = true
		}
	}
	for _, d := range definitions {
		queues[d.queue] = true
	}
	delete(queues, jobs.QueueMaintenance) // every client is built with it
	return queues
}

// Stop takes no more work, and lets the steps and effect attempts under way
// finish. Each run is then handed on for another worker to resume.
//
// If ctx ends first, their contexts are cancelled and the work is handed back
// within a few seconds: such a step runs again, and such an attempt is unknown.
// Stop also closes a client's connections for [Run.Wait] and [Engine.River]. It leaves the pool open.
func (e *Engine) Stop(ctx context.Context) error {
	e.core.lifecycle.Lock()
	defer e.core.lifecycle.Unlock()
	return e.core.stop(ctx)
}

func (c *core) stop(ctx context.Context) (err error) {
	if c.stopped {
		return nil
	}
	c.stopped = true
	close(c.draining)
	if c.keeper != nil {
		fetcher := c.Jobs.Fetcher()
		if fetcher.Stop(ctx) != nil {
			hard, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace+lastWordTime)
			if err := fetcher.StopAndCancel(hard); err != nil {
				c.Log.Warn("stopping with jobs that ignore their context", zap.Error(err))
			}
			cancel()
		}
		c.warm.close()
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordTime)
		defer cancel()
		if err = c.keeper.Stop(last); err != nil {
			err = fmt.Errorf("hand work back (other workers will take it over): %w", err)
		}
	}
	c.Jobs.Close()
	c.DB.Close()
	c.Bus.Close()
	return err
}

func (c *core) healthy() error {
	select {
	case <-c.draining:
		return errors.New("the worker is stopping")
	default:
	}
	if !c.started.Load() {
		return errors.New("the worker has not started")
	}
	if !c.keeper.Held() {
		return lease.ErrLost
	}
	return nil
}

// outlast returns a context that ends a little after ctx, for recording what happened under it.
func outlast(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}
