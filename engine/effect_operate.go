package engine

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// RetryEffect gives a dead letter a fresh set of attempts, under the same
// idempotency key. For an effect whose compensation failed, it retries that.
//
// It gives [ErrConflict] if the last outcome was never established, which takes
// evidence, or if a run has acted on the failure, which takes [Engine.RetryRun].
func (e *Engine) RetryEffect(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.RetryEffect(ctx, e, id, operator(opts))
}

// TryEffectNow ends the pause of an effect that is retrying, or whose compensation is. That is one of
// its attempts, and a limit or a circuit breaker still holds it. Any other effect gives [ErrConflict].
func (e *Engine) TryEffectNow(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.TryEffectNow(ctx, e, id, operator(opts))
}

// CancelEffect withdraws an effect that is known not to have happened: one that
// waits for an attempt, or a dead letter. If it has happened, or may have, the
// answer is [ErrConflict]. Cancelling twice does nothing more.
func (e *Engine) CancelEffect(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.CancelEffect(ctx, e, nil, id, operator(opts))
}

// CancelEffectTx is [Engine.CancelEffect] inside the application's transaction.
// It locks the effect, so no attempt of it starts or is recorded until tx ends.
func (e *Engine) CancelEffectTx(ctx context.Context, tx Tx, id string, opts ...OperatorOption) error {
	q, err := e.borrow(tx)
	if err != nil {
		return err
	}
	return ops.CancelEffect(ctx, e, q, id, operator(opts))
}

// CompensateEffect has a succeeded effect undone, and returns without waiting for
// that. An effect is compensated once, however often this is called.
//
// It gives [ErrConflict] if the effect has not succeeded, if its handler offers
// no compensation, or if that has failed, which takes [Engine.RetryEffect].
func (e *Engine) CompensateEffect(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.CompensateEffect(ctx, e, nil, id, operator(opts))
}

// CompensateEffectTx is [Engine.CompensateEffect] inside the application's
// transaction. It locks the effect until tx ends.
func (e *Engine) CompensateEffectTx(ctx context.Context, tx Tx, id string, opts ...OperatorOption) error {
	q, err := e.borrow(tx)
	if err != nil {
		return err
	}
	return ops.CompensateEffect(ctx, e, q, id, operator(opts))
}

// AcknowledgeEffect says that a person has dealt with the evidence that flagged an effect. It then
// no longer counts as needing one, until more evidence contradicts it. Its status and its flag
// stay, so it is still never sent again.
//
// It gives [ErrConflict] if the effect is not flagged, or has no outcome yet.
func (e *Engine) AcknowledgeEffect(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.AcknowledgeEffect(ctx, e, id, operator(opts))
}

// LiftApproval lets workers with no authorizer send the effects of a name again. Once a worker
// with an authorizer has handled that name, they otherwise never do. It needs a [Reason].
//
// It is for all tenants, so a tenant's view refuses it. It gives [ErrConflict] while a worker with
// an authorizer still handles the name, and [ErrNotFound] if the name does not need approval.
func (e *Engine) LiftApproval(ctx context.Context, effect string, opts ...OperatorOption) error {
	return ops.LiftApproval(ctx, e, effect, operator(opts))
}

// EffectAction is something that an operator did to an effect.
type EffectAction struct {
	Action string    `json:"action"` // "retry", "try_now", "cancel", "compensate", "acknowledge" or "erase"
	Actor  string    `json:"actor"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// EffectActions returns what operators have done to an effect, oldest first.
func (e *Engine) EffectActions(ctx context.Context, id string) ([]EffectAction, error) {
	found, err := e.getEffect(ctx, id)
	if err != nil {
		return nil, err
	}
	all, err := e.stores().Effects.Actions(ctx, found.PK)
	return pg.Pluck(all, func(a effects.Action) EffectAction { return EffectAction(a) }), err
}
