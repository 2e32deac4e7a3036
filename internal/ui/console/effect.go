package console

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/reconcile"
)

// Of any list of records, a page shows the latest this many.
const maxRecords = 100

func latest[T any](all []T) []T { return all[max(len(all)-maxRecords, 0):] }

type effectView struct {
	inspect.EffectDetail

	InDoubt       bool // it is unknown, or was given up while it was
	CanCompensate bool
}

func readEffect(v *visit) (view effectView, err error) {
	if view.EffectDetail, err = inspect.Effect(v.ctx, v.engine, v.ID); err != nil {
		return view, err
	}
	view.InDoubt = view.Status == engine.EffectUnknown
	if n := len(view.Resolutions); n > 0 && view.Status == engine.EffectDeadLetter {
		view.InDoubt = view.Resolutions[n-1].Outcome == reconcile.DeadLetter
	}
	view.AttemptHistory, view.Evidence, view.Resolutions = latest(view.AttemptHistory), latest(view.Evidence), latest(view.Resolutions)
	return view, nil
}

func showEffect(v *visit) (any, error) {
	view, err := readEffect(v)
	if err != nil || view.Status != engine.EffectSucceeded || view.Compensates != "" {
		return view, err
	}
	view.CanCompensate, err = effects.OffersCompensation(v.ctx, store.Of(v.all).DB.Reader(), view.Effect)
	return view, err
}

var effectActions = map[string]action{
	"resolve": {Label: "Resolve", Tone: "primary", do: resolveEffect},
	"try-now": {
		Label: "Try now", Help: "Its next attempt begins without waiting out the pause.",
		do: onID("The effect's next attempt is due.", (*engine.Engine).TryEffectNow),
	},
	"retry": {
		Label: "Retry", Tone: "primary", Help: "It gets a fresh set of attempts, under the same idempotency key.",
		do: onID("The effect is being retried.", (*engine.Engine).RetryEffect),
	},
	"cancel": {
		Label: "Cancel effect", Help: "It is withdrawn, and is not sent. This is refused if it may have happened.",
		do: onID("The effect was cancelled.", (*engine.Engine).CancelEffect),
	},
	"compensate": {
		Label: "Compensate", Tone: "danger", Help: "Its handler undoes it, as with a refund. That cannot be taken back.",
		do: onID("The effect is being compensated.", (*engine.Engine).CompensateEffect),
	},
	"acknowledge": {
		Label: "Acknowledge", do: acknowledging(onID("The flag was acknowledged.", (*engine.Engine).AcknowledgeEffect)),
		Help: "You have put right all that the evidence shows. It leaves the quarantine until there is more, and is still never sent again.",
	},
}

// Whoever the console has let in has the authority, and vouches for the evidence.
func (v *visit) reconciler() *reconcile.Reconciler {
	accept := func(context.Context, reconcile.Resolution, engine.EffectInfo) error { return nil }
	return reconcile.New(v.engine, reconcile.Config{Authorize: accept, Verify: accept})
}

// resolution reads the resolve form. The attempt is the one that the page showed, never the one that is last by now.
func (v *visit) resolution(by operator) (res reconcile.Resolution, err error) {
	res = reconcile.Resolution{Actor: by.actor, Source: "console", Evidence: v.field("evidence"), Note: v.field("note"), Reference: v.field("reference")}
	var badOutcome, badAttempt, badResult error
	res.Attempt, badAttempt = v.seen("attempt", 1)
	res.Result, badResult = v.jsonField("result")
	res.Outcome, badOutcome = cmdline.Choose("", v.field("outcome"), reconcile.Succeeded, reconcile.NotApplied, reconcile.DeadLetter)
	if badOutcome != nil {
		badOutcome = fault.New(fault.Invalid, "choose what became of the call")
	} else if res.Outcome != reconcile.Succeeded && v.field("result")+res.Reference != "" {
		badOutcome = fault.New(fault.Invalid, "a result and a reference go only with a success: clear them, or choose “It went through”")
	}
	return res, errors.Join(badOutcome, badAttempt, badResult)
}

func resolveEffect(v *visit, by operator) (string, error) {
	res, err := v.resolution(by)
	if err != nil {
		return "", err
	}
	res.EffectID = v.ID
	if err := ops.CheckResult(v.ctx, v.engine, v.ID, res.Result); err != nil {
		return "", err
	}
	info, err := v.reconciler().Resolve(v.ctx, res)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Resolved. Effect %s is now %s.", info.ID, info.Status), nil
}
