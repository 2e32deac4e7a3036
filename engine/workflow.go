package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/jobs"
)

// Workflow is a workflow's name and types. It holds no state, so one package
// variable serves every engine, whether that starts it or handles it.
type Workflow[In, Out any] struct {
	declared

	name string
}

// NewWorkflow declares a workflow. In and Out must survive a round trip through JSON.
func NewWorkflow[In, Out any](name string, opts ...WorkflowOption) *Workflow[In, Out] {
	return &Workflow[In, Out]{runner.Declare(gather(options{Queue: jobs.QueueWorkflows, Priority: 1}, opts, WorkflowOption.forWorkflow)), name}
}

// Name returns the name that the workflow was declared with.
func (wf *Workflow[In, Out]) Name() string { return wf.name }

// Handle makes e run the workflow with fn. Call it before [Engine.Start].
//
// Fn runs from the top each time that the run resumes, so all that it learns of
// the world must come through durable calls such as [Step].
func (wf *Workflow[In, Out]) Handle(e *Engine, fn func(*Context, In) (Out, error)) {
	body := func(b *replay.Branch, input []byte) ([]byte, error, error) {
		out, err := fn(newContext(b), replay.Input[In](b, input))
		if err != nil {
			return nil, nil, err
		}
		output, unstorable := payload.Encode(fmt.Sprintf("the result of workflow %q", wf.name), out, b.MaxPayload())
		return output, unstorable, nil
	}
	if fn == nil {
		body = nil
	}
	runner.Of(e).HandleWorkflow(wf.name, runner.WithShapes[In, Out](wf), body)
}

// Start starts a run, with a generated id if id is empty.
//
// Starting an id again with the same workflow and input returns the same run,
// even after it has finished and until [Retention] deletes it, so a caller who saw
// an error can simply try again. Another workflow or input gives [ErrConflict].
// To use an id for one run after another, give [Reuse].
func (wf *Workflow[In, Out]) Start(ctx context.Context, e *Engine, id string, in In, opts ...StartOption) (*Run[Out], error) {
	return wf.start(ctx, e, nil, id, in, opts)
}

// StartTx is [Workflow.Start] inside the application's transaction. The run exists only if that commits.
func (wf *Workflow[In, Out]) StartTx(ctx context.Context, e *Engine, tx Tx, id string, in In, opts ...StartOption) (*Run[Out], error) {
	q, err := e.borrow(tx)
	if err != nil {
		return nil, err
	}
	return wf.start(ctx, e, q, id, in, opts)
}

func (wf *Workflow[In, Out]) start(ctx context.Context, e *Engine, q pg.Querier, id string, in In, opts []StartOption) (_ *Run[Out], err error) {
	o, done := runner.Of(e).Submit(ctx, "start", wf.name, gather(runner.OptionsOf(wf), opts, StartOption.forStart))
	defer func() { done(err) }()
	n, err := wf.prepare(e, id, in, o)
	if err != nil {
		return nil, err
	}
	if e.stores().CheckOnly { // programs start runs as they start
		return wf.Attach(e, n.ID), nil
	}
	if n.Tenant, err = store.Enter(ctx, e, q); err != nil {
		return nil, err
	}
	started, err := runner.Of(e).StartRun(ctx, q, n)
	if err != nil {
		return nil, err
	}
	return &Run[Out]{engine: e.Tenant(n.Tenant), workflow: wf.name, id: n.ID, created: started.Created, pk: started.PK}, nil
}

// prepare checks and encodes a new run, all but its tenant.
func (wf *Workflow[In, Out]) prepare(e *Engine, id string, in In, o options) (runs.New, error) {
	if id == "" {
		id = newID()
	}
	return runner.NewRun(wf.name, id, in, o, e.stores().MaxPayload)
}

// RunInput is one of the runs that [Workflow.StartMany] starts.
type RunInput[In any] struct {
	ID    string // generated if empty
	Input In
}

// StartMany starts many runs in one commit, and returns them in the same order.
//
// An id or input that is not valid starts none. A run whose id is in conflict is
// nil in the result, and named in the error, while the others are started.
func (wf *Workflow[In, Out]) StartMany(ctx context.Context, e *Engine, all []RunInput[In], opts ...StartOption) ([]*Run[Out], error) {
	if _, err := store.Enter(ctx, e, nil); err != nil {
		return nil, err
	}
	var started []*Run[Out]
	var conflicts error
	start := func(tx *pg.Tx) (err error) {
		if started, err = wf.startMany(ctx, e, tx, all, opts); started != nil {
			conflicts, err = err, nil
		}
		return err
	}
	err := e.stores().DB.Transact(ctx, start)
	// Two callers that start the same ids in different orders deadlock.
	for retry := 0; pg.Contended(err) && pg.Pause(ctx, retry, time.Second) == nil; retry++ {
		err = e.stores().DB.Transact(ctx, start)
	}
	if err != nil {
		return nil, err
	}
	return started, conflicts
}

// StartManyTx is [Workflow.StartMany] inside the application's transaction. Like any
// inserts, two transactions that start the same ids in different orders can deadlock.
func (wf *Workflow[In, Out]) StartManyTx(ctx context.Context, e *Engine, tx Tx, all []RunInput[In], opts ...StartOption) ([]*Run[Out], error) {
	q, err := e.borrow(tx)
	if err != nil {
		return nil, err
	}
	return wf.startMany(ctx, e, q, all, opts)
}

func (wf *Workflow[In, Out]) startMany(ctx context.Context, e *Engine, q pg.Querier, all []RunInput[In], opts []StartOption) (_ []*Run[Out], err error) {
	tenant, err := store.Enter(ctx, e, q)
	if err != nil {
		return nil, err
	}
	o, done := runner.Of(e).Submit(ctx, "start", wf.name, gather(runner.OptionsOf(wf), opts, StartOption.forStart))
	defer func() { done(err) }()
	view := e.Tenant(tenant)
	news := make([]runs.New, len(all))
	for i, run := range all {
		if news[i], err = wf.prepare(e, run.ID, run.Input, o); err != nil {
			return nil, fmt.Errorf("run %d of %d: %w", i+1, len(all), err)
		}
		news[i].Tenant = tenant
	}
	results, err := e.stores().Runs.StartMany(ctx, q, news)
	if err != nil {
		return nil, err
	}
	started := make([]*Run[Out], len(all))
	var conflicts []error
	for i, r := range results {
		if r.Err != nil {
			conflicts = append(conflicts, r.Err)
			continue
		}
		started[i] = &Run[Out]{engine: view, workflow: wf.name, id: news[i].ID, created: r.Value.Created, pk: r.Value.PK}
	}
	return started, errors.Join(conflicts...)
}

// Attach returns a handle on a run that was started elsewhere. It does not check that the run exists.
func (wf *Workflow[In, Out]) Attach(e *Engine, id string) *Run[Out] {
	return &Run[Out]{engine: e, workflow: wf.name, id: id}
}

// Run is a handle on one run. One that a start has returned keeps to that run, even once another has its id.
type Run[Out any] struct {
	engine   *Engine
	workflow string
	id       string
	created  bool
	pk       int64 // unless it was attached
}

// ID returns the run's id.
func (r *Run[Out]) ID() string { return r.id }

// Created reports whether the call that returned this handle made the run, rather than found it.
func (r *Run[Out]) Created() bool { return r.created }

// Info returns the run as it stands now.
func (r *Run[Out]) Info(ctx context.Context) (*RunInfo, error) {
	info, err := r.engine.GetRun(ctx, r.id)
	if err != nil || r.pk == 0 {
		return info, err
	}
	// After the read, in case the run was retired just before it.
	retiredAs, err := r.engine.stores().Runs.RetiredAs(ctx, runs.Key{Tenant: info.Tenant, ID: r.id}, r.pk)
	if err != nil || retiredAs == "" {
		return info, err
	}
	return r.engine.GetRun(ctx, retiredAs)
}

// Wait returns the run's result, or the [*Error] that it ended with. It keeps
// waiting while the run is blocked, and through lost connections, until ctx ends.
func (r *Run[Out]) Wait(ctx context.Context) (Out, error) {
	var zero Out
	key, err := r.engine.runKey(ctx, nil, r.id)
	if err != nil {
		return zero, err
	}
	outcome, err := r.engine.stores().Runs.Await(ctx, key, r.pk, func(o runs.Outcome) error {
		if o.Workflow != r.workflow {
			return fault.New(fault.Conflict, "run %q is of workflow %q, not %q", r.id, o.Workflow, r.workflow)
		}
		return nil
	})
	if err != nil {
		return zero, err
	}
	if outcome.Status != runs.Completed {
		return zero, fault.Decode(outcome.Error)
	}
	if outcome.Output == nil {
		return zero, fault.New(errResultDeleted, "run %q has completed, but was erased", r.id)
	}
	out, err := payload.DecodeResult[Out](outcome.Output)
	if err != nil {
		return zero, fmt.Errorf("the result of run %q: %w", r.id, err)
	}
	return out, nil
}
