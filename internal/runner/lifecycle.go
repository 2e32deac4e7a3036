package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
	"github.com/towpath-dev/towpath/migrations"
)

const defaultAtOnce = 256

// Start takes a lease, and begins working.
func (r *Runner) Start(ctx context.Context) error {
	r.lifecycle.Lock()
	defer r.lifecycle.Unlock()
	if r.keeper != nil || r.stopped {
		return errors.New("an engine can be started only once: make a new one")
	}
	if err := r.registry.problems(); err != nil {
		return err
	}
	if err := migrations.Check(ctx, r.DB.Pool, migrations.Config{Schema: string(r.DB.Schema)}); err != nil {
		return err
	}
	pollOnly, err := r.adaptToPooler(ctx)
	if err != nil {
		return err
	}
	if err := r.DB.LimitSending(ctx); err != nil {
		return err
	}
	definitions := r.registry.freeze()
	if err := r.recordDefinitions(ctx, definitions); err != nil {
		return err
	}
	if err := r.recordTerms(ctx); err != nil {
		return err
	}
	keeper, err := lease.Start(ctx, lease.Config{
		DB: r.DB, Jobs: r.Jobs, Log: r.Log, Duration: r.cfg.Lease, NoLock: pollOnly,
		Handles: pg.Pluck(definitions, func(d definition) string { return string(d.kind) + ":" + d.name }),
		Tables:  r.Tables, Witness: &r.witness,
	})
	if err != nil {
		return err
	}
	r.keeper = keeper
	r.untilStop, r.cutShort = context.WithCancel(context.WithoutCancel(ctx)) // with the values that jobs get
	r.stopAttending = inBackground(ctx, r.attendInquiries)
	r.Runs.Handle(r.registry.workflowNames())
	// Held until Stop, so that the listener does not come and go with the work.
	r.Bus.Subscribe("worker")

	for queue := range r.queues(definitions) {
		err = errors.Join(err, r.Jobs.Listen(queue, cmp.Or(r.cfg.Queues[queue], defaultAtOnce)))
		// Plain River jobs take slots that only River counts.
		if !r.JobsOnly && !slices.ContainsFunc(r.registry.plain, func(d definition) bool { return d.queue == queue }) {
			r.Jobs.AllowInPlace(queue)
		}
	}
	r.stopSharing = inBackground(ctx, r.Jobs.KeepSharing)
	if err == nil {
		err = r.Jobs.Start(ctx)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("start River: %w", err), r.stop(ctx))
	}
	r.started.Store(true)
	return nil
}

// adaptToPooler reports whether the worker must do without LISTEN and its lock, and tells River if so.
// The bus finds that out for itself, since a client that only waits is never started.
func (r *Runner) adaptToPooler(ctx context.Context) (pollOnly bool, err error) {
	pooler, err := r.DB.Pooler(ctx)
	if err != nil {
		return false, err
	}
	if pooler.Breaks(r.DB.Pool.Config()) {
		return false, fault.New(fault.Invalid, "the pool prepares statements, which the pooler in front of Postgres would lose: "+
			"add default_query_exec_mode=exec to the database URL, or set PgBouncer's max_prepared_statements")
	}
	if pooler.SharesSessions && !r.cfg.PollOnly {
		r.Log.Info("a pooler shares this worker's sessions, so it polls for work, and a killed worker's work waits for its lease")
		r.Jobs.PollOnly()
	}
	return pooler.SharesSessions || r.cfg.PollOnly, nil
}

func (r *Runner) queues(definitions []definition) map[string]bool {
	queues := map[string]bool{}
	for queue := range r.cfg.Queues {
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

// Stop drains until ctx ends, and then hands back what is left.
func (r *Runner) Stop(ctx context.Context) error {
	r.lifecycle.Lock()
	defer r.lifecycle.Unlock()
	return r.stop(ctx)
}

func (r *Runner) stop(ctx context.Context) (err error) {
	if r.stopped {
		return nil
	}
	r.stopped = true
	close(r.draining)
	if r.keeper != nil {
		r.stopSharing()
		r.stopWork(ctx)
		r.warm.close()
		r.stopAttending()
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), attempt.SaveTime)
		defer cancel()
		if err = r.keeper.Stop(last); err != nil {
			err = fmt.Errorf("hand work back (other workers will take it over): %w", err)
		}
	}
	r.cutShort()
	r.Jobs.Close()
	r.DB.Close()
	r.Bus.Close()
	return err
}

// stopWork waits for jobs and for work in place until ctx ends, and then cancels what is left.
func (r *Runner) stopWork(ctx context.Context) {
	fetcher, inPlace := r.Jobs.Fetcher(), r.Jobs.StopInPlace()
	await := func(ctx context.Context, stopJobs func(context.Context) error) error {
		if err := stopJobs(ctx); err != nil {
			return err
		}
		select {
		case <-inPlace:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if await(ctx, fetcher.Stop) == nil {
		return
	}
	r.cutShort()
	hard, cancel := context.WithTimeout(context.WithoutCancel(ctx), attempt.Grace+attempt.SaveTime)
	defer cancel()
	if err := await(hard, fetcher.StopAndCancel); err != nil {
		r.Log.Warn("stopping with jobs that ignore their context", zap.Error(err))
	}
}

// Healthy says why the runner cannot work just now, if it cannot.
func (r *Runner) Healthy() error {
	select {
	case <-r.draining:
		return errors.New("the worker is stopping")
	default:
	}
	if !r.started.Load() {
		return errors.New("the worker has not started")
	}
	if !r.keeper.Held() {
		return lease.ErrLost
	}
	return nil
}

// inBackground runs fn until stop is called, which waits for it.
func inBackground(ctx context.Context, fn func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	wg.Go(func() { fn(ctx) })
	return func() {
		cancel()
		wg.Wait()
	}
}
