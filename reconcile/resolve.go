package reconcile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Outcome is what became of an effect.
type Outcome string

// The outcomes.
const (
	// Succeeded means that the call went through. A waiting run gets its result.
	Succeeded = Outcome(effects.OutcomeSucceeded)
	// NotApplied means that it did not. This is the only road from unknown to another attempt, if one is left.
	NotApplied = Outcome(effects.OutcomeNotApplied)
	// DeadLetter gives the effect up, with its outcome still unknown. A waiting run gets an error that matches [engine.ErrUnknown].
	DeadLetter = Outcome(effects.OutcomeDeadLetter)
)

// Resolution is somebody's word on what became of an effect.
type Resolution struct {
	EffectID string
	// PlanID and Step, an index, take the place of EffectID for [Reconciler.ResolvePlan].
	PlanID string
	Step   int

	Outcome Outcome
	// Attempt is the attempt that was looked into, which must be the last.
	// It may be 0 while the effect has had only one.
	Attempt int
	// Result is what the call returned, as JSON. A success needs it, unless the effect's Out is struct{}.
	Result json.RawMessage
	// Reference is the provider's own id for the call, if it is known. It goes into the audit
	// record, and with a success also becomes the effect's own.
	Reference string

	// All four are required, and go into the audit record.
	Actor    string // who
	Source   string // through what, such as "cli"
	Evidence string // where the proof can be found, such as a dashboard link or a ticket
	Note     string
}

const maxNote = 4 << 10

func (r *Resolution) check(maxPayload int) error {
	var errs []error
	if r.Outcome != Succeeded && r.Outcome != NotApplied && r.Outcome != DeadLetter {
		errs = append(errs, fault.New(fault.Invalid, "%.40q is not an outcome: use %s, %s or %s", r.Outcome, Succeeded, NotApplied, DeadLetter))
	}
	for _, field := range [][2]string{{"actor", r.Actor}, {"source", r.Source}, {"evidence", r.Evidence}, {"note", r.Note}} {
		switch name, text := field[0], field[1]; {
		case strings.TrimSpace(text) == "":
			errs = append(errs, fault.New(fault.Invalid, "a resolution needs its %s, for the audit record", name))
		case len(text) > maxNote:
			errs = append(errs, fault.New(fault.TooLarge, "the %s is %d bytes, over the limit of %d", name, len(text), maxNote))
		}
	}
	if r.Attempt < 0 {
		errs = append(errs, fault.New(fault.Invalid, "the attempt is %d, but attempts count from 1", r.Attempt))
	}
	if r.Reference != "" {
		errs = append(errs, payload.CheckName("the reference", r.Reference))
	}
	return errors.Join(append(errs, r.checkResult(maxPayload))...)
}

func (r *Resolution) checkResult(maxPayload int) error {
	if len(r.Result) == 0 {
		return nil
	}
	if r.Outcome != Succeeded {
		return fault.New(fault.Invalid, "only a success has a result")
	}
	if err := payload.Check("the result", r.Result, maxPayload); err != nil {
		return err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, r.Result); err != nil {
		return fault.New(fault.Invalid, "the result is not JSON: %v", err)
	}
	r.Result = compact.Bytes()
	return nil
}

// Resolve applies a person's resolution, and returns the effect as it then stands.
//
// Of several that race, one wins and the others get [engine.ErrConflict]. A success
// that is given afterwards still counts, until the effect is final. A resolution
// that contradicts a final status also gets ErrConflict, and flags the effect.
func (r *Reconciler) Resolve(ctx context.Context, res Resolution) (*engine.EffectInfo, error) {
	info, err := r.admit(ctx, &res)
	if err != nil {
		return nil, err
	}
	verdict, after, err := r.apply(ctx, info, res, nil)
	switch {
	case err != nil:
		return nil, err
	case verdict == effects.Confirmed:
		return nil, fault.New(fault.Conflict, "effect %q is already known to have succeeded, and is %s", info.ID, after.Status)
	case verdict == effects.Contradicts:
		return nil, fault.New(fault.Conflict, "effect %q is %s, and this resolution contradicts what is known of it: "+
			"nothing has changed, but the effect is flagged and the resolution is on record", info.ID, after.Status)
	}
	return r.engine.GetEffect(ctx, res.EffectID)
}

// admit is the first two steps of the path. It stores nothing.
func (r *Reconciler) admit(ctx context.Context, res *Resolution) (*engine.EffectInfo, error) {
	info, err := r.engine.GetEffect(ctx, res.EffectID)
	if err != nil {
		return nil, err
	}
	if res.PlanID != "" {
		return nil, fault.New(fault.Invalid, "the resolution of an effect names no PlanID: use ResolvePlan for a plan")
	}
	return info, r.ask(ctx, res, *info)
}

// ask checks a resolution, and puts it to the host.
func (r *Reconciler) ask(ctx context.Context, res *Resolution, info engine.EffectInfo) error {
	if err := res.check(r.stores.MaxPayload); err != nil {
		return err
	}
	for _, callback := range []struct {
		name string
		ask  func(context.Context, Resolution, engine.EffectInfo) error
	}{{"Authorize", r.cfg.Authorize}, {"Verify", r.cfg.Verify}} {
		if callback.ask == nil {
			return fmt.Errorf("%w: reconcile.Config.%s is not set", ErrRefused, callback.name)
		}
		if err := callback.ask(ctx, *res, info); err != nil {
			return fmt.Errorf("%w: %s: %w", ErrRefused, callback.name, err)
		}
	}
	return nil
}

// apply is the last step: one transaction, under the effect's lock. Evidence is nil for a person's word.
func (r *Reconciler) apply(
	ctx context.Context, seen *engine.EffectInfo, res Resolution, evidence *effects.Evidence,
) (verdict effects.Verdict, after effects.Effect, err error) {
	resolution := effects.NewResolution{Actor: res.Actor, Source: res.Source, Proof: res.Evidence, Evidence: evidence, Finding: effects.Finding{
		Outcome: effects.Outcome(res.Outcome), Attempt: res.Attempt, Output: string(res.Result),
		Reference: res.Reference, Note: res.Note, ByPerson: evidence == nil,
	}}
	if evidence != nil {
		resolution.Failure, resolution.Disputed = evidence.Failure, evidence.Disputed
	}
	store := r.stores.Effects
	err = r.stores.DB.Transact(ctx, func(tx *pg.Tx) error {
		e, err := effects.Lock(ctx, tx, effects.Selector{Key: effects.Key{Tenant: seen.Tenant, ID: seen.ID}})
		if err != nil {
			return err
		}
		// The host agreed to a decision about the effect as it then stood.
		if resolution.ByPerson && (engine.EffectStatus(e.Status) != seen.Status || e.Attempt != seen.Attempts) {
			return fault.New(fault.Conflict, "effect %q changed while it was being resolved, and is now %s: look at it again", e.ID, e.Status)
		}
		verdict, after, err = store.Admit(ctx, tx, e, resolution)
		if err == nil && verdict == effects.Unplaced {
			_, err = store.RequestPass(ctx, tx, effects.Scope{Tenant: e.Tenant, PK: e.PK})
		}
		return err
	})
	return verdict, after, err
}

// Record is the audit record of one resolution.
type Record struct {
	Step      int                 `json:"step,omitempty"` // of a plan: its index
	Attempt   int                 `json:"attempt"`
	Outcome   Outcome             `json:"outcome"`
	Actor     string              `json:"actor"`
	Source    string              `json:"source"`
	Evidence  string              `json:"evidence"`
	Note      string              `json:"note"`
	Reference string              `json:"reference,omitempty"`
	From      engine.EffectStatus `json:"from"`
	To        engine.EffectStatus `json:"to"`
	Flagged   bool                `json:"flagged,omitempty"` // it contradicted what was known
	At        time.Time           `json:"at"`
}

func record(r effects.Resolution) Record {
	return Record{
		Step: r.Step, Attempt: r.Attempt, Outcome: Outcome(r.Outcome), Actor: r.Actor, Source: r.Source, Evidence: r.Evidence, Note: r.Note,
		Reference: r.Reference, From: engine.EffectStatus(r.From), To: engine.EffectStatus(r.To), Flagged: r.Flagged, At: r.At,
	}
}

// Records returns the audit records of an effect, oldest first.
func (r *Reconciler) Records(ctx context.Context, effectID string) ([]Record, error) {
	e, err := r.find(ctx, effectID)
	if err != nil {
		return nil, err
	}
	all, err := r.stores.Effects.Resolutions(ctx, e.PK)
	return pg.Pluck(all[e.PK], record), err
}

func (r *Reconciler) find(ctx context.Context, effectID string) (effects.Effect, error) {
	tenant, err := store.Enter(ctx, r.engine, nil)
	if err := errors.Join(err, payload.CheckName("the effect id", effectID)); err != nil {
		return effects.Effect{}, err
	}
	return r.stores.Effects.Get(ctx, effects.Key{Tenant: tenant, ID: effectID})
}
