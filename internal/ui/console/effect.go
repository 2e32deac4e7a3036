package console

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/jobs"
	"github.com/towpath-dev/towpath/reconcile"
)

// Of any list of records, a page shows the latest this many.
const maxRecords = 100

func latest[T any](all []T) []T { return all[max(len(all)-maxRecords, 0):] }

type effectView struct {
	inspect.EffectDetail

	InDoubt bool   // it is unknown, or was given up while it was
	Example string // of its result, if it has one
	NoRetry error  // why a dead letter cannot be retried

	own subject
}

func (e effectView) subjectOf(string) subject { return e.own }

func readEffect(v *visit) (view effectView, err error) {
	if view.EffectDetail, err = inspect.Effect(v.ctx, v.engine, v.ID); err != nil {
		return view, err
	}
	view.InDoubt = view.Status == engine.EffectUnknown
	if n := len(view.Resolutions); n > 0 && view.Status == engine.EffectDeadLetter {
		view.InDoubt = view.Resolutions[n-1].Outcome == reconcile.DeadLetter
	}
	view.own = subject{
		Noun: "effect", ID: view.ID, State: fmt.Sprintf("%s after attempt %d", view.Status, view.Attempts), born: view.CreatedAt.String(),
		version: fmt.Sprint(view.Status, view.Attempts, view.Flagged, len(view.Evidence), len(view.Resolutions), len(view.Actions)),
		offers: map[string]bool{
			"resolve": view.InDoubt, "correct": view.Unreadable,
			"acknowledge": view.Flagged && !view.Acknowledged && v.can((*engine.Engine).AcknowledgeEffect, v.ID),
		},
	}
	if view.Attempts == 0 {
		view.own.State = string(view.Status)
	}
	view.AttemptHistory, view.Evidence, view.Resolutions = latest(view.AttemptHistory), latest(view.Evidence), latest(view.Resolutions)
	if view.Compensates == "" {
		view.Example, err = v.resultExample(jobs.KindEffect, view.Effect)
	}
	return view, err
}

func (v *visit) resultExample(kind jobs.Kind, name string) (string, error) {
	shapes, err := definitions.ShapesOf(v.ctx, store.Of(v.all).DB, kind, name)
	return shapes.ResultExample(), err
}

// The statuses only spare a rehearsal that would change nothing, or that would stand in the way of a running attempt.
func showEffect(v *visit) (any, error) {
	view, err := readEffect(v)
	if err != nil {
		return nil, err
	}
	status, offers := effects.Status(view.Status), view.own.offers
	if status == effects.DeadLetter || status == effects.CompensationFailed || (status == effects.Cancelled && view.Compensates != "") {
		view.NoRetry = v.refusal(func(ctx context.Context) error { return v.engine.RetryEffect(ctx, v.ID) })
		offers["retry"] = view.NoRetry == nil
	}
	offers["try-now"] = (status == effects.Retrying || status == effects.Compensating) && v.can((*engine.Engine).TryEffectNow, v.ID)
	offers["cancel"] = (status.Queued() || status == effects.DeadLetter) && v.can((*engine.Engine).CancelEffect, v.ID)
	offers["compensate"] = status == effects.Succeeded && v.can((*engine.Engine).CompensateEffect, v.ID)
	return view, nil
}

var effectActions = map[string]action{
	"resolve": {Label: "Resolve", Tone: "primary", do: resolveEffect, exact: true},
	"correct": {
		Label: "Correct result", Tone: "primary", do: resolveEffect, exact: true,
		Help: "The call went through, but the code cannot read the result that is stored. Give the right one, and then retry the run.",
	},
	"try-now": {
		Label: "Try now", Help: "Its next attempt begins without waiting out the pause.",
		do: onID("The pause was ended.", (*engine.Engine).TryEffectNow),
	},
	"retry": {
		Label: "Retry", Tone: "primary", Help: "It gets a fresh set of attempts, under the same idempotency key.",
		do: onID("A retry was asked for.", (*engine.Engine).RetryEffect), exact: true,
	},
	"cancel": {
		Label: "Cancel effect", Help: "It is withdrawn, and is not sent. This is refused if it may have happened.",
		do: onID("The effect was cancelled.", (*engine.Engine).CancelEffect),
	},
	"compensate": {
		Label: "Compensate", Tone: "danger", Help: "Its handler undoes it, as with a refund. That cannot be taken back.",
		do: onID("A compensation was asked for.", (*engine.Engine).CompensateEffect), exact: true,
	},
	"acknowledge": {
		Label: "Acknowledge", do: acknowledging(onID("The flag was acknowledged.", (*engine.Engine).AcknowledgeEffect)), exact: true,
		Help: "You have put right all that the evidence shows. It leaves the quarantine until there is more, and is still never sent again.",
	},
}
