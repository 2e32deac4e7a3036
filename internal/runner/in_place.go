package runner

import (
	"context"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store/intake"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/jobs"
)

// A worker that makes new work which it could also do, does it in place: it claims the row in the commit that stores it, and
// adds no job. The claim is like any other. So if the worker dies, or lets go, the row gets a job and goes on from there.

// JobsOnly is what [Runner.JobsOnly] is at first. It lets one suite of tests try both ways.
var JobsOnly bool

// place is a slot for work that has no job, and the context that a job would have given it.
type place struct {
	leasedJob

	ctx   context.Context
	leave func()
}

// takePlace returns nil if the work should wait for a job.
func (r *Runner) takePlace(queue, definition string, row dispatch.Name) *place {
	if !r.started.Load() {
		return nil
	}
	free, ok := r.Jobs.TakeSlot(queue, definition, row)
	return r.placeIn(queue, free, ok)
}

// placeIn makes a place of a slot, if one was given and the lease is alive.
func (r *Runner) placeIn(queue string, free func(), given bool) *place {
	if !given {
		return nil
	}
	term := r.keeper.Current()
	if !term.Alive() {
		free()
		return nil
	}
	return &place{leasedJob{dispatch.Job{Queue: queue}, term, r.untilStop}, r.contextOf(term), free}
}

// termContext ends with its term, or with a shutdown.
type termContext struct {
	term *lease.Term
	ctx  context.Context
}

// contextOf returns the context that all work in place shares during a term.
func (r *Runner) contextOf(term *lease.Term) context.Context {
	if last := r.inPlace.Load(); last != nil && last.term == term {
		return last.ctx
	}
	ctx, _ := term.Bind(r.untilStop) // the term's end releases it
	r.inPlace.Store(&termContext{term, ctx})
	return ctx
}

// work runs fn in a place, and then leaves that. Like a job, it survives a panic, as of a tracer: the reaper then finds the row.
func (r *Runner) work(p *place, fn func()) {
	defer p.leave()
	defer func() {
		if failure := recover(); failure != nil {
			r.Log.Error("work panicked, and is left to a job", zap.Any("panic", failure), zap.Stack("stack"))
		}
	}()
	fn()
}

// StartRun is [runs.Store.Start]. Outside an application's transaction, it may also begin the run in place.
func (r *Runner) StartRun(ctx context.Context, q pg.Querier, n runs.New) (intake.Accepted, error) {
	var p *place
	if q == nil && ctx.Err() == nil && r.started.Load() && n.StartAt.IsZero() && !n.Reuse {
		if h := r.registry.workflows[n.Workflow]; h != nil && !h.limit.Any() && !isLarge(len(n.Input)) && !isLarge(h.results.recent()) {
			free, ok := r.Jobs.AwaitSlot(ctx, n.Queue, n.Workflow, dispatch.Name{Kind: jobs.KindRun, Tenant: n.Tenant, ID: n.ID})
			p = r.placeIn(n.Queue, free, ok)
		}
	}
	if p == nil {
		return r.Runs.Start(ctx, q, n)
	}

	var claimed *runs.Claimed
	var err error
	committed := make(chan struct{})
	// The commit is seen through even if the caller leaves, since the run would otherwise wait for the reaper.
	go r.work(p, func() {
		claimed, err = r.Runs.StartClaimed(p.ctx, n)
		if err != nil || claimed == nil {
			close(committed)
			return
		}
		marks := r.Bus.Subscribe(runs.OwnerHint(claimed.Claim.PK))
		defer marks.Close()
		close(committed)
		r.noteHandedBack(n.ID, r.hostRun(p.ctx, n.Queue, claimed, func() {}, marks.C))
	})
	select {
	case <-committed:
	case <-ctx.Done():
		return intake.Accepted{}, ctx.Err()
	}
	switch {
	case err != nil: // if the run was stored after all, the reaper gives it a job
		return intake.Accepted{}, err
	case claimed == nil:
		return r.Runs.Start(ctx, nil, n)
	}
	return intake.Accepted{PK: claimed.Claim.PK, Created: true}, nil
}

// wakeInPlace claims a run that this process has just sent a message, sooner than River could deliver
// the wake's job. That job stays, and finds nothing to do. It reports false if the job is to be announced.
func (r *Runner) wakeInPlace(run runs.Key, pk int64, queue string) bool {
	p := r.takePlace(queue, "", dispatch.Name{Kind: jobs.KindRun, Tenant: run.Tenant, ID: run.ID})
	if p == nil {
		return false
	}
	go r.work(p, func() {
		marks := r.Bus.Subscribe(runs.OwnerHint(pk))
		defer marks.Close()
		claimed, err := r.Runs.Claim(p.ctx, runs.ClaimRequest{PK: pk, Job: runs.NoJob(), LargeWorkflows: r.registry.largeWorkflows()})
		if err != nil || claimed.Verdict != runs.Owned {
			r.Jobs.Announce(queue, 0)
			return
		}
		r.noteHandedBack(run.ID, r.hostRun(p.ctx, queue, claimed, func() {}, marks.C))
	})
	return true
}

// noteHandedBack logs the error that would have put a job back. The reaper finds a row that is still claimed.
func (r *Runner) noteHandedBack(id string, err error) {
	if err != nil && r.untilStop.Err() == nil {
		r.Log.Warn("work was interrupted, and is left to a job", zap.String("id", id), zap.Error(err))
	}
}
