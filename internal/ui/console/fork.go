package console

import (
	"slices"
	"strconv"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

type forkView struct {
	inspect.ForkPreview

	Source *engine.RunInfo
	At     int64
	NewID  string
	Calls  []string // that may be made again
}

func (f forkView) subjectOf(string) subject {
	return subject{Noun: "run", ID: f.Source.ID, State: "from row " + strconv.FormatInt(f.At, 10), born: f.Source.CreatedAt.String(), offers: map[string]bool{"fork": true}}
}

func showFork(v *visit) (any, error) {
	var view forkView
	var err error
	if view.At, err = strconv.ParseInt(v.query.Get("at"), 10, 64); err != nil {
		return nil, fault.New(fault.Invalid, "choose where to fork from: open a row of the run's timeline")
	}
	if view.Source, err = v.engine.GetRun(v.ctx, v.ID); err != nil {
		return nil, err
	}
	view.NewID = payload.Derive(v.ID, "-fork-"+payload.Hash(newOnce())[:4])
	view.ForkPreview, err = inspect.PreviewFork(v.ctx, v.engine, v.ID, view.At, nil)
	for _, entries := range slices.Concat(view.Reused, view.Blocking) {
		view.Calls = append(view.Calls, entries.Call)
	}
	view.Calls = slices.Compact(slices.Sorted(slices.Values(view.Calls)))
	return view, err
}

var forkActions = map[string]action{"fork": {Label: "Fork", Tone: "primary", do: func(v *visit, by operator) (string, error) {
	id := v.field("new-id")
	v.next = v.Link("run", "id", id)
	return "The run was forked.", ops.ForkRun(v.ctx, v.engine, v.ID, id, dataOf[forkView](v).At, v.r.PostForm["call-again"], ops.Operator{Actor: by.actor, Reason: by.reason})
}}}
