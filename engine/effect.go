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
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/jobs"
)

// Effect is a kind of call to the outside world that must not be repeated blindly.
//
// Towpath starts no new attempt unless the handler, or evidence, says that the
// last one did not happen. An attempt whose outcome nobody knows leaves the
// effect unknown, until it is resolved.
type Effect[In, Out any] struct {
	declared

	name string
}

// NewEffect declares an effect. For one with no result, make Out struct{}.
func NewEffect[In, Out any](name string, opts ...EffectOption) *Effect[In, Out] {
	defaults := options{Queue: jobs.QueueEffects, Priority: 1, CheckAfter: time.Minute}
	return &Effect[In, Out]{runner.Declare(gather(defaults, opts, EffectOption.forEffect)), name}
}

// Name returns the name that the effect was declared with.
func (ef *Effect[In, Out]) Name() string { return ef.name }

// Enqueue stores the promise to make one call, with a generated id if id is empty.
//
// Enqueueing an id again with the same effect and input returns the same
// effect, and sends nothing more, even after its [Retention]. Another effect
// or input gives [ErrConflict].
func (ef *Effect[In, Out]) Enqueue(ctx context.Context, e *Engine, id string, in In, opts ...EnqueueOption) (*EffectRef[Out], error) {
	return ef.enqueue(ctx, e, nil, id, in, opts)
}

// EnqueueTx is [Effect.Enqueue] inside the application's transaction. The call is made only if that commits.
func (ef *Effect[In, Out]) EnqueueTx(ctx context.Context, e *Engine, tx Tx, id string, in In, opts ...EnqueueOption) (*EffectRef[Out], error) {
	q, err := e.borrow(tx)
	if err != nil {
		return nil, err
	}
	return ef.enqueue(ctx, e, q, id, in, opts)
}

func (ef *Effect[In, Out]) enqueue(ctx context.Context, e *Engine, q pg.Querier, id string, in In, opts []EnqueueOption) (_ *EffectRef[Out], err error) {
	if id == "" {
		id = newID()
	}
	o, done := runner.Of(e).Submit(ctx, "enqueue", ef.name, gather(runner.OptionsOf(ef), opts, EnqueueOption.forEnqueue))
	defer func() { done(err) }()
	n, err := runner.NewEffect(ef.name, id, in, o, e.stores().MaxPayload)
	if err != nil {
		return nil, err
	}
	if n.Tenant, err = store.Enter(ctx, e, q); err != nil {
		return nil, err
	}
	if err := runner.Of(e).AuthorizeNew(ctx, q, &n); err != nil {
		return nil, err
	}
	enqueued, err := e.stores().Effects.Enqueue(ctx, q, n)
	if err != nil {
		return nil, err
	}
	return &EffectRef[Out]{engine: e.Tenant(n.Tenant), name: ef.name, id: id, created: enqueued.Created}, nil
}

// Attach returns a handle on an effect that was enqueued elsewhere. It does not check that the effect exists.
func (ef *Effect[In, Out]) Attach(e *Engine, id string) *EffectRef[Out] {
	return &EffectRef[Out]{engine: e, name: ef.name, id: id}
}

// EffectRef is a handle on one effect.
type EffectRef[Out any] struct {
	engine  *Engine
	name    string
	id      string
	created bool
}

// ID returns the effect's id.
func (r *EffectRef[Out]) ID() string { return r.id }

// Created reports whether the call that returned this handle made the effect, rather than found it.
func (r *EffectRef[Out]) Created() bool { return r.created }

// Info returns the effect as it stands now.
func (r *EffectRef[Out]) Info(ctx context.Context) (*EffectInfo, error) {
	return r.engine.GetEffect(ctx, r.id)
}

// Wait returns the effect's result, or the [*Error] of a dead letter or a
// cancellation, which matches [ErrUnknown] if the call may have happened all the same.
// It keeps waiting while the effect is unknown, until ctx ends.
func (r *EffectRef[Out]) Wait(ctx context.Context) (Out, error) {
	return r.read(ctx, func(key effects.Key) (effects.Effect, error) {
		return r.engine.stores().Effects.Await(ctx, key, r.checkName)
	})
}

// Result is [EffectRef.Wait] without the waiting. Until there is an outcome it
// gives [ErrPending], which for a quarantined effect also matches [ErrUnknown].
func (r *EffectRef[Out]) Result(ctx context.Context) (Out, error) {
	return r.read(ctx, func(key effects.Key) (effects.Effect, error) {
		e, err := r.engine.stores().Effects.Get(ctx, key)
		if err == nil {
			err = r.checkName(e)
		}
		return e, err
	})
}

func (r *EffectRef[Out]) checkName(e effects.Effect) error {
	if e.Name != r.name {
		return fault.New(fault.Conflict, "effect %q is a %q, not a %q", r.id, e.Name, r.name)
	}
	return nil
}

func (r *EffectRef[Out]) read(ctx context.Context, get func(effects.Key) (effects.Effect, error)) (Out, error) {
	var zero Out
	key, err := r.engine.effectKey(ctx, nil, r.id)
	if err != nil {
		return zero, err
	}
	e, err := get(key)
	switch {
	case err != nil:
		return zero, err
	case e.Status == effects.Unknown:
		return zero, fmt.Errorf("effect %q is %w: %w", r.id, ErrPending, ErrUnknown)
	case !e.Status.Final():
		return zero, fault.New(fault.Pending, "effect %q is %s", r.id, e.Status)
	case !e.Status.Applied():
		return zero, e.Failure(fault.Decode([]byte(e.Error)))
	case e.Marker && e.Output == "":
		return zero, fault.New(errResultDeleted, "effect %q is %s, but its result has been deleted", r.id, e.Status)
	}
	return readOutput[Out](ctx, r.engine.stores().Effects, e)
}

// readOutput decodes an effect's result. One that does not decode is marked, which lets an operator correct it.
func readOutput[Out any](ctx context.Context, from *effects.Store, e effects.Effect) (Out, error) {
	out, err := payload.DecodeResult[Out]([]byte(e.Output))
	if err == nil {
		return out, nil
	}
	return out, errors.Join(fmt.Errorf("the result of effect %q: %w; %w", e.ID, err, replay.ErrCorrectable), from.MarkUnreadable(ctx, e, e.Output))
}
