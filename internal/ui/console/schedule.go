package console

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/scheduler"
)

func showSchedules(v *visit) (any, error) {
	all, err := scheduler.List(v.ctx, v.engine)
	prefix := tidy(v.query.Get("prefix"))
	all = slices.DeleteFunc(all, func(s scheduler.Info) bool { return !strings.HasPrefix(s.ID, prefix) || s.ID <= v.query.Get("cursor") })
	slices.SortFunc(all, func(a, b scheduler.Info) int { return strings.Compare(a.ID, b.ID) }) // as the cursor compares
	r := results[scheduler.Info]{Rows: all, Filtered: v.Self() != v.Link(v.Name)}
	if len(all) > pageSize {
		r.Rows, r.Next = all[:pageSize], all[pageSize-1].ID
	}
	return r, err
}

type scheduleView struct {
	*scheduler.Info
	*scheduler.History

	Coming    []time.Time
	NoTrigger error // why a tick cannot be added now
}

func (s scheduleView) subjectOf(string) subject {
	own := subject{Noun: "schedule", ID: s.ID, State: "active", offers: map[string]bool{"resume": s.Paused, "pause": !s.Paused, "trigger": s.NoTrigger == nil}}
	if s.Paused {
		own.State = "paused"
	}
	// Of its actions, only a pause or a resumption makes a form stale.
	for _, a := range s.Actions {
		if a.Action == "pause" || a.Action == "resume" {
			own.version = a.At.String()
		}
	}
	return own
}

func showSchedule(v *visit) (any, error) {
	var view scheduleView
	var err error
	if view.Info, err = scheduler.Get(v.ctx, v.engine, v.ID); err != nil {
		return nil, err
	}
	if view.History, err = scheduler.GetHistory(v.ctx, v.engine, v.ID); err != nil {
		return nil, err
	}
	view.Skips, view.Actions = latest(view.Skips), latest(view.Actions)
	slices.Reverse(view.Skips)
	view.NoTrigger = v.refusal(func(ctx context.Context) error {
		_, err := scheduler.Trigger(ctx, v.engine, v.ID)
		return err
	})
	view.Coming, err = scheduler.Preview(view.Spec, v.now(), 5)
	return view, err
}

var scheduleActions = map[string]action{
	"pause": {
		Label: "Pause", Help: "Ticks that fall in the pause are skipped. Runs that have started go on.",
		do: func(v *visit, by operator) (string, error) {
			return "The schedule was paused.", scheduler.Pause(v.ctx, v.engine, v.ID, by.options()...)
		},
	},
	"resume": {
		Label: "Resume", Tone: "primary", Help: "It ticks again from now. The ticks that fell in the pause are not run.", exact: true,
		do: func(v *visit, by operator) (string, error) {
			return "The schedule was resumed.", scheduler.Resume(v.ctx, v.engine, v.ID, by.options()...)
		},
	},
	"trigger": {
		Label: "Trigger now", Help: "This adds a tick now, even in a pause. The overlap policy applies to it.",
		do: func(v *visit, by operator) (string, error) {
			tick, err := scheduler.Trigger(v.ctx, v.engine, v.ID, by.options()...)
			return "A tick was added, for run " + tick.RunID + ".", err
		},
	},
}
