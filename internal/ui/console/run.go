package console

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// How many of a run's latest entries are drawn: at first, and when more are asked for.
const fewSpans, manySpans = 100, 500

const maxWaits = 8

type runView struct {
	inspect.RunDetail

	Drawing  timeline
	CanWiden bool
	LastCut  int64 // the latest row from which it can be forked
	NoRetry  error // why a failed run cannot be retried
	Signals  []signalChoice
	Streams  []streamView

	offers map[string]bool
}

func (r runView) subjectOf(string) subject {
	return subject{"run", r.ID, string(r.Status), r.CreatedAt.String(), fmt.Sprint(r.Status, len(r.Actions)), r.offers}
}

func showRun(v *visit) (any, error) {
	spans := fewSpans
	if v.query.Get("more") != "" {
		spans = manySpans
	}
	d, err := inspect.Run(v.ctx, v.engine, v.ID, spans)
	if err != nil {
		return nil, err
	}
	view, key := runView{RunDetail: d, Drawing: drawTimeline(d), CanWiden: spans == fewSpans}, runs.Key{Tenant: v.Tenant, ID: v.ID}
	live, stuck := d.FinishedAt.IsZero(), d.Status == engine.RunBlocked || d.Status == engine.RunFailed
	if stuck {
		view.NoRetry = v.refusal(func(ctx context.Context) error { return v.engine.RetryRun(ctx, v.ID) })
	}
	view.offers = map[string]bool{
		"retry": stuck && view.NoRetry == nil, "try-now": d.BackingOff() && v.can((*engine.Engine).TryRunNow, v.ID),
		"discard": d.BlockedByMail() && v.can(discard, v.ID), "acknowledge": d.Uncompensated,
		"signal": live, "cancel": live && !d.Cancelling, "terminate": live,
	}
	if view.Signals, err = v.signalChoices(d); err != nil {
		return nil, err
	}
	if view.Streams, err = v.readStreams(key); err != nil {
		return nil, err
	}
	v.Hurry = live && view.Streams != nil
	if more := len(d.WaitingFor) - maxWaits; more > 0 {
		view.WaitingFor, view.MoreWaits = d.WaitingFor[:maxWaits], d.MoreWaits+more
	}
	if !v.ReadOnly {
		view.LastCut, err = runs.LastCut(v.ctx, store.Of(v.all).DB, key)
	}
	return view, err
}

func discard(e *engine.Engine, ctx context.Context, id string, opts ...engine.OperatorOption) error {
	_, err := e.DiscardSignal(ctx, id, opts...)
	return err
}

var runActions = map[string]action{
	"signal": {Label: "Send signal", Help: "The run receives it once, when it waits for it.", do: signal},
	"try-now": {
		Label: "Try now", Help: "Each step that is backing off makes its next attempt without waiting out the pause.",
		do: onID("The pause was ended.", (*engine.Engine).TryRunNow),
	},
	"retry": {
		Label: "Retry", Tone: "primary", Help: "What failed is tried afresh. All that had finished is replayed, and not done again.",
		do: onID("A retry was asked for.", (*engine.Engine).RetryRun), exact: true,
	},
	"discard": {
		Label: "Discard signal", Tone: "danger", do: onID("The signal was discarded.", discard), exact: true,
		Help: "The signal or update that the run cannot read is dropped, and its value goes on record. Then retry the run.",
	},
	"cancel": {
		Label: "Cancel run", Help: "The run is asked to stop, and then runs its compensations.",
		do: onID("The run was asked to stop.", (*engine.Engine).CancelRun),
	},
	"terminate": {
		Label: "Terminate", Tone: "danger", Help: "The run stops at once and for good. Nothing is compensated, so what it has charged stays charged.",
		do: onID("The run was terminated.", (*engine.Engine).TerminateRun),
	},
	"acknowledge": {
		Label: "Acknowledge", Help: "You have undone what its failed compensations did not. The overview stops asking for that.",
		do: acknowledging(onID("The run was acknowledged.", (*engine.Engine).AcknowledgeRun)), exact: true,
	},
}
