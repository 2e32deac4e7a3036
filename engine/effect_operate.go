package engine

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// RetryEffect gives a dead letter a fresh set of attempts, under the same
// idempotency key. For an effect whose compensation failed, it retries that.
//
// It gives [ErrConflict] if the last outcome was never established, which takes
// evidence, or if a run has acted on the failure, which takes [Engine.RetryRun].
func (e *Engine) RetryEffect(ctx context.Context, id string, opts ...OperatorOption) error {
	return e.operate(ctx, nil, id, "retry", opts, e.retryEffect)
}

// CancelEffect withdraws an effect that is known not to have happened: one that
// waits for an attempt, or a dead letter. If it has happened, or may have, the
// answer is [ErrConflict]. Cancelling twice does nothing more.
func (e *Engine) CancelEffect(ctx context.Context, id string, opts ...OperatorOption) error {
	return e.operate(ctx, nil, id, "cancel", opts, e.cancelEffect)
}

// CancelEffectTx is [Engine.CancelEffect] inside the application's transaction.
// It locks the effect, so no attempt of it starts or is recorded until tx ends.
func (e *Engine) CancelEffectTx(ctx context.Context, tx Tx, id string, opts ...OperatorOption) error {
	q, err := e.borrow(tx)
	if err != nil {
		return err
	}
	return e.operate(ctx, q, id, "cancel", opts, e.cancelEffect)
}

// CompensateEffect has a succeeded effect undone, and returns without waiting for
// that. An effect is compensated once, however often this is called.
//
// It gives [ErrConflict] if the effect has not succeeded, if its handler offers
// no compensation, or if that has failed, which takes [Engine.RetryEffect].
func (e *Engine) CompensateEffect(ctx context.Context, id string, opts ...OperatorOption) error {
	return e.operate(ctx, nil, id, "compensate", opts, e.compensateEffect)
}

// CompensateEffectTx is [Engine.CompensateEffect] inside the application's
// transaction. It locks the effect until tx ends.
func (e *Engine) CompensateEffectTx(ctx context.Context, tx Tx, id string, opts ...OperatorOption) error {
	q, err := e.borrow(tx)
	if err != nil {
		return err
	}
	return e.operate(ctx, q, id, "compensate", opts, e.compensateEffect)
}

// AcknowledgeEffect says that a person has dealt with the evidence that flagged an effect. It then
// no longer counts as needing one, until more evidence contradicts it. Its status and its flag
// stay, so it is still never sent again.
//
// It gives [ErrConflict] if the effect is not flagged, or has no outcome yet.
func (e *Engine) AcknowledgeEffect(ctx context.Context, id string, opts ...OperatorOption) error {
	return e.operate(ctx, nil, id, "acknowledge", opts, e.acknowledgeEffect)
}

// effectOperation returns the effect that it acted on, or 0 if there was nothing left to do.
type effectOperation func(ctx context.Context, tx pg.Querier, key effects.Key) (pk int64, err error)

// operate runs an operation and records it, in q or, if that is nil, in a transaction of its own.
func (e *Engine) operate(ctx context.Context, q pg.Querier, id, action string, opts []OperatorOption, op effectOperation) error {
	key, err := e.effectKey(ctx, q, id)
	if err != nil {
		return err
	}
	run := func(tx pg.Querier) error {
		pk, err := op(ctx, tx, key)
		if err != nil || pk == 0 {
			return err
		}
		by := gather(options{}, opts, OperatorOption.forOperator)
		return effects.NoteAction(ctx, tx, pk, action, by.Actor, by.Reason)
	}
	if q != nil {
		return run(q)
	}
	return e.stores().DB.Transact(ctx, func(tx *pg.Tx) error { return run(tx) })
}

func (en *Engine) retryEffect(ctx context.Context, tx pg.Querier, key effects.Key) (int64, error) {
	// The original is not locked here, since its compensation's lock comes first.
	named, failedCompensation, err := effects.ToRetry(ctx, tx, key)
	if err != nil {
		return 0, err
	}
	which := effects.Selector{Key: key, PK: failedCompensation}
	e, err := effects.Lock(ctx, tx, which)
	if err != nil {
		return 0, err
	}
	_, err = en.stores().Effects.ApplyIn(ctx, tx, e, func(now time.Time, s *effects.State) error {
		if e.Compensates != 0 {
			return s.ReviveCompensation(now)
		}
		return s.Revive(now)
	})
	return named, err
}

func (en *Engine) cancelEffect(ctx context.Context, tx pg.Querier, key effects.Key) (int64, error) {
	e, err := effects.Lock(ctx, tx, effects.Selector{Key: key})
	if err != nil || e.Status == effects.Cancelled {
		return 0, err
	}
	_, err = en.stores().Effects.ApplyIn(ctx, tx, e, func(now time.Time, s *effects.State) error { return s.Cancel(now) })
	return e.PK, err
}

func (en *Engine) compensateEffect(ctx context.Context, tx pg.Querier, key effects.Key) (int64, error) {
	e, err := effects.Lock(ctx, tx, effects.Selector{Key: key})
	switch {
	case err != nil, e.Status == effects.Compensating, e.Status == effects.Compensated:
		return 0, err
	case e.Status == effects.CompensationFailed:
		return 0, fault.New(fault.Conflict, "the compensation of effect %q has failed: retry the effect to try that again", e.ID)
	case e.Compensates != 0:
		return 0, fault.New(fault.Conflict, "effect %q is itself a compensation, so it cannot be compensated", e.ID)
	}
	offered, err := effects.OffersCompensation(ctx, tx, e.Name)
	if err != nil {
		return 0, err
	}
	if e.Status == effects.Succeeded && !offered {
		return 0, effects.NoCompensation(e.Name)
	}
	_, err = en.stores().Effects.Compensate(ctx, tx, effects.Selector{PK: e.PK})
	return e.PK, err
}

func (en *Engine) acknowledgeEffect(ctx context.Context, tx pg.Querier, key effects.Key) (int64, error) {
	e, err := effects.Lock(ctx, tx, effects.Selector{Key: key})
	if err != nil || e.Acknowledged {
		return 0, err
	}
	_, err = en.stores().Effects.ApplyIn(ctx, tx, e, func(_ time.Time, s *effects.State) error { return s.Acknowledge() })
	return e.PK, err
}

// EffectAction is something that an operator did to an effect.
type EffectAction struct {
	Action string    `json:"action"` // "retry", "cancel", "compensate" or "acknowledge"
	Actor  string    `json:"actor"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// EffectActions returns who retried, cancelled, compensated or acknowledged an effect, oldest first.
func (e *Engine) EffectActions(ctx context.Context, id string) ([]EffectAction, error) {
	found, err := e.getEffect(ctx, id)
	if err != nil {
		return nil, err
	}
	all, err := e.stores().Effects.Actions(ctx, found.PK)
	return pg.Pluck(all, func(a effects.Action) EffectAction { return EffectAction(a) }), err
}
