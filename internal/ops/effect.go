package ops

import (
	"context"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// RetryEffect gives a dead letter, or an effect's failed compensation, a fresh set of attempts.
func RetryEffect(ctx context.Context, v store.Viewer, id string, by Operator) error {
	return changeEffect(ctx, v, nil, id, "retry", by, retryEffect)
}

// TryEffectNow ends the pause of an effect, or of its compensation, that is backing off.
func TryEffectNow(ctx context.Context, v store.Viewer, id string, by Operator) error {
	return changeEffect(ctx, v, nil, id, "try_now", by, tryEffectNow)
}

// CancelEffect withdraws an effect that is known not to have happened. Tx is the application's transaction, or nil.
func CancelEffect(ctx context.Context, v store.Viewer, tx pg.Querier, id string, by Operator) error {
	return changeEffect(ctx, v, tx, id, "cancel", by, cancelEffect)
}

// CompensateEffect has a succeeded effect undone. Tx is the application's transaction, or nil.
func CompensateEffect(ctx context.Context, v store.Viewer, tx pg.Querier, id string, by Operator) error {
	return changeEffect(ctx, v, tx, id, "compensate", by, compensateEffect)
}

// AcknowledgeEffect records that a person has dealt with the evidence that flagged an effect.
func AcknowledgeEffect(ctx context.Context, v store.Viewer, id string, by Operator) error {
	return changeEffect(ctx, v, nil, id, "acknowledge", by, acknowledgeEffect)
}

// effectChange returns the effect that it changed, or 0 if there was nothing left to do.
type effectChange func(ctx context.Context, table *effects.Store, tx pg.Querier, key effects.Key) (pk int64, err error)

// changeEffect makes a change and records it, in tx or, if that is nil, in a transaction of its own.
func changeEffect(ctx context.Context, v store.Viewer, tx pg.Querier, id, action string, by Operator, change effectChange) error {
	tenant, err := enter(ctx, v, tx, "the effect id", id)
	if err != nil {
		return err
	}
	s := store.Of(v)
	changeAndRecord := func(tx pg.Querier) error {
		pk, err := change(ctx, s.Effects, tx, effects.Key{Tenant: tenant, ID: id})
		if err != nil || pk == 0 {
			return err
		}
		return audit.RecordEffectAction(ctx, tx, pk, action, by)
	}
	if tx != nil {
		return changeAndRecord(tx)
	}
	return s.DB.Transact(ctx, func(tx *pg.Tx) error { return changeAndRecord(tx) })
}

func retryEffect(ctx context.Context, table *effects.Store, tx pg.Querier, key effects.Key) (int64, error) {
	// This takes no lock: a compensation must be locked before the effect that it undoes.
	named, failedCompensation, err := effects.ToRetry(ctx, tx, key, effects.CompensationFailed)
	if err != nil {
		return 0, err
	}
	which := effects.Selector{Key: key, PK: failedCompensation}
	e, err := effects.Lock(ctx, tx, which)
	if err != nil {
		return 0, err
	}
	_, err = table.ApplyIn(ctx, tx, e, func(now time.Time, s *effects.State) error {
		if e.Compensates != 0 {
			return s.ReviveCompensation(now)
		}
		return s.Revive(now)
	})
	return named, err
}

func tryEffectNow(ctx context.Context, table *effects.Store, tx pg.Querier, key effects.Key) (int64, error) {
	named, compensation, err := effects.ToRetry(ctx, tx, key, effects.Compensating)
	if err != nil {
		return 0, err
	}
	e, err := effects.Lock(ctx, tx, effects.Selector{Key: key, PK: compensation})
	if err == nil {
		_, err = table.ApplyIn(ctx, tx, e, func(now time.Time, s *effects.State) error { return s.TryNow(now) })
	}
	return named, err
}

func cancelEffect(ctx context.Context, table *effects.Store, tx pg.Querier, key effects.Key) (int64, error) {
	e, err := effects.Lock(ctx, tx, effects.Selector{Key: key})
	if err != nil || e.Status == effects.Cancelled {
		return 0, err
	}
	_, err = table.ApplyIn(ctx, tx, e, func(now time.Time, s *effects.State) error { return s.Cancel(now) })
	return e.PK, err
}

func compensateEffect(ctx context.Context, table *effects.Store, tx pg.Querier, key effects.Key) (int64, error) {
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
	_, err = table.Compensate(ctx, tx, effects.Selector{PK: e.PK})
	return e.PK, err
}

func acknowledgeEffect(ctx context.Context, table *effects.Store, tx pg.Querier, key effects.Key) (int64, error) {
	e, err := effects.Lock(ctx, tx, effects.Selector{Key: key})
	if err != nil || e.Acknowledged {
		return 0, err
	}
	_, err = table.ApplyIn(ctx, tx, e, func(_ time.Time, s *effects.State) error { return s.Acknowledge() })
	return e.PK, err
}

// LiftApproval lets workers with no authorizer send the effects of a name again, for every tenant.
func LiftApproval(ctx context.Context, v store.Viewer, name string, by Operator) error {
	if err := payload.CheckName("the effect's name", name); err != nil {
		return err
	}
	if strings.TrimSpace(by.Reason) == "" {
		return fault.New(fault.Invalid, "lifting approval needs a reason: say why these effects may be sent unasked")
	}
	if err := store.EnterForAll(ctx, v, "the need for approval"); err != nil {
		return err
	}
	return store.Of(v).Effects.LiftApproval(ctx, name, by)
}
