package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/jobs"
)

// ErrStopped means that a plan was ended early, by its gate or by [PlanRef.Stop]. The results so far come with it.
var ErrStopped error = plans.ErrStopped

// PlanOption is a [Queue], [Priority], [Headers], [Strict], [Lenient], [Retention],
// or the [Timeout], [Retry], [CheckAfter], [AtOnce] or [Rate] of its steps.
type PlanOption interface{ forPlan(*options) }

func (q Queue) forPlan(o *options)        { q.forEffect(o) }
func (p Priority) forPlan(o *options)     { p.forEffect(o) }
func (h Headers) forPlan(o *options)      { h.forEffect(o) }
func (d Timeout) forPlan(o *options)      { d.forEffect(o) }
func (r Retry) forPlan(o *options)        { r.forEffect(o) }
func (s strictOption) forPlan(o *options) { s.forEffect(o) }
func (d CheckAfter) forPlan(o *options)   { d.forEffect(o) }

// Plan is a kind of batch: a fixed list of items, each of which is paid for
// once, in order. A step that was interrupted makes the plan unknown, as an effect would be.
type Plan[Item, Result any] struct {
	declared

	name string
}

// NewPlan declares a plan. Its jobs go to the queue "effects", unless a [Queue] names another.
func NewPlan[Item, Result any](name string, opts ...PlanOption) *Plan[Item, Result] {
	defaults := options{Queue: jobs.QueueEffects, Priority: 1, CheckAfter: time.Minute}
	return &Plan[Item, Result]{runner.Declare(gather(defaults, opts, PlanOption.forPlan)), name}
}

// Name returns the name that the plan was declared with.
func (p *Plan[Item, Result]) Name() string { return p.name }

// Start starts a plan, with a generated id if id is empty. The items together are one payload.
//
// Starting an id again with the same plan and items returns the same plan. Any other gives [ErrConflict].
func (p *Plan[Item, Result]) Start(ctx context.Context, e *Engine, id string, items []Item, opts ...EnqueueOption) (*PlanRef[Result], error) {
	return p.start(ctx, e, nil, id, items, opts)
}

// StartTx is [Plan.Start] inside the application's transaction.
func (p *Plan[Item, Result]) StartTx(ctx context.Context, e *Engine, tx Tx, id string, items []Item, opts ...EnqueueOption) (*PlanRef[Result], error) {
	q, err := e.borrow(tx)
	if err != nil {
		return nil, err
	}
	return p.start(ctx, e, q, id, items, opts)
}

func (p *Plan[Item, Result]) start(ctx context.Context, e *Engine, q pg.Querier, id string, items []Item, opts []EnqueueOption) (_ *PlanRef[Result], err error) {
	if id == "" {
		id = newID()
	}
	o, done := runner.Of(e).Submit(ctx, "start", p.name, gather(runner.OptionsOf(p), opts, EnqueueOption.forEnqueue))
	defer func() { done(err) }()
	n, err := runner.NewPlan(p.name, id, items, o, e.stores().MaxPayload)
	if err != nil {
		return nil, err
	}
	if n.Tenant, err = store.Enter(ctx, e, q); err != nil {
		return nil, err
	}
	ref := p.Attach(e.Tenant(n.Tenant), id)
	start := func(q pg.Querier) error {
		plan, err := e.stores().Plans.Start(ctx, q, n)
		ref.created = plan.Created
		return err
	}
	if q != nil {
		err = start(q)
	} else {
		err = e.stores().DB.Transact(ctx, func(tx *pg.Tx) error { return start(tx) })
	}
	if err != nil {
		return nil, err
	}
	return ref, nil
}

// Attach returns a handle on a plan that was started elsewhere. It does not check that the plan exists.
func (p *Plan[Item, Result]) Attach(e *Engine, id string) *PlanRef[Result] {
	return &PlanRef[Result]{engine: e, name: p.name, id: id}
}

// PlanRef is a handle on one plan.
type PlanRef[Result any] struct {
	engine  *Engine
	name    string
	id      string
	created bool
}

// ID returns the plan's id.
func (r *PlanRef[Result]) ID() string { return r.id }

// Created reports whether the call that returned this handle made the plan, rather than found it.
func (r *PlanRef[Result]) Created() bool { return r.created }

func (r *PlanRef[Result]) which() ops.Plan { return ops.Plan{ID: r.id, Name: r.name} }

// Info returns the plan as it stands now.
func (r *PlanRef[Result]) Info(ctx context.Context) (*PlanInfo, error) {
	return r.engine.GetPlan(ctx, r.id)
}

// Wait returns the plan's results, in order, once it has ended. It keeps waiting
// while the plan is paused or unknown. With [ErrStopped], or the error of a step
// that failed for good, it returns the results so far.
func (r *PlanRef[Result]) Wait(ctx context.Context) ([]Result, error) {
	p, err := r.which().Load(ctx, r.engine, false)
	if err == nil {
		err = r.engine.stores().Bus.Await(ctx, p.Hint(), func() (bool, error) {
			p, err = r.which().Load(ctx, r.engine, false)
			return p.Info.Status.Final(), err
		})
	}
	if err != nil {
		return nil, err
	}
	results, err := r.results(ctx, p)
	if err != nil || p.Info.Status == checkpoint.Completed {
		return results, err
	}
	failure, err := r.engine.stores().Plans.Failure(ctx, p)
	if err != nil {
		return nil, err
	}
	return results, failure
}

// Results returns the results so far, without waiting.
func (r *PlanRef[Result]) Results(ctx context.Context) ([]Result, error) {
	p, err := r.which().Load(ctx, r.engine, false)
	if err != nil {
		return nil, err
	}
	return r.results(ctx, p)
}

func (r *PlanRef[Result]) results(ctx context.Context, p plans.Plan) ([]Result, error) {
	raw, err := r.engine.stores().Plans.Checkpoints(nil, p).Results(ctx, p.ID)
	if err != nil {
		return nil, err
	}
	if len(raw) < p.Info.Done {
		return nil, fault.New(errResultDeleted, "plan %q was erased", p.ID)
	}
	return payload.DecodeEach[Result](fmt.Sprintf("the results of plan %q", p.ID), raw)
}

// Resume lets a paused plan go on, and its gate is asked again. The caller names
// the revision that it saw in [Engine.GetPlan], and the reason that it has dealt
// with. If either is not the plan's, nothing changes and the error is [ErrConflict].
func (r *PlanRef[Result]) Resume(ctx context.Context, revision int64, reason string, opts ...OperatorOption) error {
	return ops.ResumePlan(ctx, r.engine, r.which(), revision, reason, operator(opts))
}

// Stop has the plan start no further step. A step that is running or unknown is settled first.
func (r *PlanRef[Result]) Stop(ctx context.Context, reason string, opts ...OperatorOption) error {
	return ops.StopPlan(ctx, r.engine, r.which(), reason, operator(opts))
}

// AcknowledgePlan says that a person has dealt with a step that succeeded after it had been resolved
// otherwise. The plan then no longer counts as needing one, until another step does the same.
//
// It gives [ErrConflict] if no step of the plan has done so.
func (e *Engine) AcknowledgePlan(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.AcknowledgePlan(ctx, e, id, operator(opts))
}

// TryPlanNow ends the pause of a pending plan whose step is backing off. Any other plan gives [ErrConflict].
func (e *Engine) TryPlanNow(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.TryPlanNow(ctx, e, id, operator(opts))
}
