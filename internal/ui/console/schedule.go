package console

import (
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

	Coming []time.Time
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
	view.Coming, err = scheduler.Preview(view.Spec, v.now(), 5)
	return view, err
}

var scheduleActions = map[string]action{
	"pause": {
		Label: "Pause", Help: "Ticks that fall in the pause are skipped. Runs that have started go on.",
		do: func(v *visit, by operator) (string, error) {
			return "The schedule is paused.", scheduler.Pause(v.ctx, v.engine, v.ID, by.options()...)
		},
	},
	"resume": {
		Label: "Resume", Tone: "primary", Help: "It ticks again from now. The ticks that fell in the pause are not run.",
		do: func(v *visit, by operator) (string, error) {
			return "The schedule was resumed.", scheduler.Resume(v.ctx, v.engine, v.ID, by.options()...)
		},
	},
	"trigger": {
		Label: "Trigger now", Help: "This adds a tick now, even in a pause. The overlap policy applies to it.",
		do: func(v *visit, by operator) (string, error) {
			tick, err := scheduler.Trigger(v.ctx, v.engine, v.ID, by.options()...)
			return "A tick was added, as run " + tick.RunID + ": " + string(tick.State) + ".", err
		},
	},
}
