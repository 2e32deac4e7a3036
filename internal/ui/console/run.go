package console

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// How many of a run's latest entries are drawn: at first, and when more are asked for.
const fewSpans, manySpans = 100, 500

const maxWaits = 8

type runView struct {
	inspect.RunDetail

	Drawing  timeline
	CanWiden bool
	// It ended with a compensation that failed, and nobody has acknowledged that.
	Uncompensated bool
	// The first mailbox that the run waits on, to fill in the form.
	Signal, SignalKey string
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
	view := runView{RunDetail: d, Drawing: drawTimeline(d), CanWiden: spans == fewSpans}
	view.Uncompensated = d.Note != "" && !d.FinishedAt.IsZero() &&
		!slices.ContainsFunc(d.Actions, func(a inspect.Action) bool { return a.Action == "acknowledge" && !a.At.Before(d.FinishedAt) })
	if i := slices.IndexFunc(d.WaitingFor, func(w inspect.Wait) bool { return w.Kind == "signal" }); i >= 0 {
		view.Signal = d.WaitingFor[i].Name
		if box, keyed := strings.CutSuffix(view.Signal, "]"); keyed && strings.Contains(box, "[") {
			view.Signal, view.SignalKey, _ = strings.Cut(box, "[")
		}
	}
	if more := len(d.WaitingFor) - maxWaits; more > 0 {
		view.WaitingFor, view.MoreWaits = d.WaitingFor[:maxWaits], d.MoreWaits+more
	}
	return view, nil
}

var runActions = map[string]action{
	"signal": {Label: "Send signal", Help: "The run receives it once, when it waits for it.", do: signal},
	"try-now": {
		Label: "Try now", Help: "Each step that is backing off makes its next attempt without waiting out the pause.",
		do: onID("The next attempt is due.", (*engine.Engine).TryRunNow),
	},
	"retry": {
		Label: "Retry", Tone: "primary", Help: "What failed is tried afresh. All that had finished is replayed, and not done again.",
		do: onID("The run is being retried.", (*engine.Engine).RetryRun),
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
		do: acknowledging(func(v *visit, by operator) (string, error) {
			return "The run was acknowledged.", v.engine.AcknowledgeRun(v.ctx, v.ID, engine.Actor(by.actor), engine.Reason(by.reason))
		}),
	},
}

func signal(v *visit, by operator) (string, error) {
	// Each form has its own duplicate key, so sending one twice sends one signal.
	m := ops.Message{RunID: v.ID, Signal: v.field("signal"), Key: v.field("key"), DuplicateKey: v.field("once"), Actor: by.actor, Reason: by.reason}
	var err error
	if m.Value, err = v.jsonField("value"); m.Value == nil && err == nil {
		err = fault.New(fault.Invalid, "give the signal's value as JSON, such as {}")
	}
	if err := errors.Join(payload.CheckName("the signal's name", m.Signal), payload.CheckName("the key", cmp.Or(m.Key, "none")),
		payload.CheckName("the form's own key", m.DuplicateKey), payload.CheckName("the run id", m.RunID), err); err != nil {
		return "", err
	}
	sent, err := ops.Signal(v.ctx, v.engine, m)
	if !sent {
		return "This form had been sent already, so its signal was not sent again.", err
	}
	return "The signal was sent.", err
}
