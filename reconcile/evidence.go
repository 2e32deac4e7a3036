package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Evidence is a provider's word on an effect, such as a webhook's, in a few
// normalized fields. Put no raw body and no credential in it.
type Evidence struct {
	Provider   string  `json:"provider"`
	DeliveryID string  `json:"delivery_id"` // the same each time that the provider delivers it
	EventType  string  `json:"event_type"`
	Outcome    Outcome `json:"outcome"` // [Succeeded] or [NotApplied]
	// Attempt is the attempt that the provider echoed, or 0.
	Attempt int `json:"attempt,omitempty"`
	// Proof says where the delivery can be found, as a [Resolution]'s Evidence does.
	Proof string `json:"proof"`
	// ResourceID is the provider's own id for the call, if it gave one.
	ResourceID string `json:"resource_id,omitempty"`
	// Verifier names what found the delivery to be genuine.
	Verifier string `json:"verifier"`
	// Result is as in a [Resolution]. It is not in the inventory.
	Result json.RawMessage `json:"result,omitempty"`

	// Failure goes with [NotApplied], if the call that ResourceID names has failed and can never succeed. The
	// effect is then a dead letter with this error, and a later delivery of that call's success is [Stale].
	Failure *engine.Error `json:"failure,omitempty"`
	// Disputed goes with [NotApplied], if the call has been contested, as by a chargeback. It only flags the effect.
	Disputed bool `json:"disputed,omitempty"`

	OccurredAt time.Time `json:"occurred_at,omitzero"` // optional
	ReceivedAt time.Time `json:"received_at"`          // set by Towpath
}

// Verdict is what came of evidence that was accepted.
type Verdict string

// The verdicts.
const (
	Applied     = Verdict(effects.Applied)     // it settled the effect
	Kept        = Verdict(effects.Kept)        // it is used when the running attempt ends
	Confirmed   = Verdict(effects.Confirmed)   // it was known already
	Contradicts = Verdict(effects.Contradicts) // the effect is flagged, and otherwise unchanged
	Stale       = Verdict(effects.Stale)       // it is about an earlier attempt, or a success that has since failed
	Unplaced    = Verdict(effects.Unplaced)    // its "not applied" does not name the attempts in doubt, so it only prompts a query
	Duplicate   = Verdict(effects.Duplicate)   // this delivery has been dealt with before
)

func (v Evidence) check() error {
	errs := []error{
		payload.CheckName("the provider", v.Provider), payload.CheckName("the delivery id", v.DeliveryID),
		payload.CheckName("the event type", v.EventType), payload.CheckName("the verifier", v.Verifier),
	}
	if v.Provider == effects.OwnProvider {
		errs = append(errs, fault.New(fault.Invalid, "the provider %q is kept for Towpath's own evidence: use another name", v.Provider))
	}
	if v.Outcome != Succeeded && v.Outcome != NotApplied {
		errs = append(errs, fault.New(fault.Invalid, "evidence cannot say %.40q: use %s or %s", v.Outcome, Succeeded, NotApplied))
	}
	if (v.Failure != nil || v.Disputed) && v.Outcome != NotApplied {
		errs = append(errs, fault.New(fault.Invalid, "only evidence that says %s can have a Failure or be Disputed", NotApplied))
	}
	if year := v.OccurredAt.UTC().Year(); year < 1 || year > 9999 {
		errs = append(errs, fault.New(fault.Invalid, "the evidence is dated in the year %d: use a time in the years 1 to 9999", year))
	}
	return errors.Join(errs...)
}

// Ingest keeps a provider's word on an effect and acts on it, in one transaction.
// With no error, the delivery can be acknowledged. With one, it can safely come again.
//
// The host's callbacks see it as a [Resolution] whose Actor is the verifier, Source
// the provider and Note the event type. Nothing is stored unless they agree. A delivery
// id that comes back with another effect or outcome gives [engine.ErrConflict].
func (r *Reconciler) Ingest(ctx context.Context, effectID string, v Evidence) (Verdict, error) {
	if err := v.check(); err != nil {
		return "", err
	}
	res := Resolution{
		EffectID: effectID, Outcome: v.Outcome, Attempt: v.Attempt, Result: v.Result, Reference: v.ResourceID,
		Actor: v.Verifier, Source: v.Provider, Evidence: v.Proof, Note: v.EventType,
	}
	info, err := r.admit(ctx, &res)
	if err != nil {
		return "", err
	}
	stored := effects.Evidence{
		Provider: v.Provider, DeliveryID: v.DeliveryID, EventType: v.EventType, Outcome: effects.Outcome(v.Outcome), Attempt: v.Attempt,
		Proof: v.Proof, ResourceID: v.ResourceID, Verifier: v.Verifier, Result: res.Result, OccurredAt: v.OccurredAt, Disputed: v.Disputed,
	}
	if v.Failure != nil {
		stored.Failure = string(fault.Encode(v.Failure))
	}
	verdict, _, err := r.apply(ctx, info, res, &stored)
	if err != nil {
		return "", err
	}
	return Verdict(verdict), nil
}

func evidence(v effects.Evidence) Evidence {
	var failure *engine.Error
	if v.Failure != "" {
		failure = fault.Decode([]byte(v.Failure))
	}
	return Evidence{
		Provider: v.Provider, DeliveryID: v.DeliveryID, EventType: v.EventType, Outcome: Outcome(v.Outcome), Attempt: v.Attempt,
		Proof: v.Proof, ResourceID: v.ResourceID, Verifier: v.Verifier, Result: v.Result,
		OccurredAt: v.OccurredAt, ReceivedAt: v.ReceivedAt, Failure: failure, Disputed: v.Disputed,
	}
}

// Evidence returns what is kept about an effect, oldest first: providers'
// deliveries, the answers of checks, and successes that were reported too late.
func (r *Reconciler) Evidence(ctx context.Context, effectID string) ([]Evidence, error) {
	e, err := r.find(ctx, effectID)
	if err != nil {
		return nil, err
	}
	all, err := r.stores.Effects.Evidence(ctx, true, e.PK)
	return pg.Pluck(all[e.PK], evidence), err
}
