package console

import (
	"cmp"
	"fmt"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/jobs"
)

type planView struct {
	inspect.PlanDetail

	Example string          // of a step's result, if it has one
	Resumed *inspect.Action // the last action, if that was a resumption and the plan is paused all the same

	offers map[string]bool
}

func (p planView) subjectOf(string) subject {
	state := fmt.Sprintf("%s at step %d", p.Status, p.Done)
	if p.Status == checkpoint.Unknown {
		state += fmt.Sprintf(" after attempt %d", p.Attempt)
	}
	return subject{"plan", p.ID, state, p.CreatedAt.String(), fmt.Sprint(p.Revision, len(p.Resolutions), len(p.Actions)), p.offers}
}

func readPlan(v *visit) (view planView, err error) {
	if view.PlanDetail, err = inspect.Plan(v.ctx, v.engine, v.ID, false); err != nil {
		return view, err
	}
	view.Resolutions = latest(view.Resolutions)
	paused := view.Status == checkpoint.Paused
	if n := len(view.Actions); n > 0 && paused && view.Actions[n-1].Action == "resume" {
		view.Resumed = &view.Actions[n-1]
	}
	view.offers = map[string]bool{
		"resume": paused, "resolve": view.Status == checkpoint.Unknown, "acknowledge": view.Flagged, "stop": !view.Status.Final() && view.Stopping == nil,
		"try-now": view.Status == checkpoint.Pending && view.Attempt > 0 && view.NotBefore.After(v.now()) && v.can((*engine.Engine).TryPlanNow, v.ID),
	}
	view.Example, err = v.resultExample(jobs.KindPlan, view.Plan)
	return view, err
}

func showPlan(v *visit) (any, error) { return readPlan(v) }

var planActions = map[string]action{
	"resume": {
		Label: "Resume", Tone: "primary", do: resumePlan, exact: true,
		Help: "Deal with the reason for the pause first. The plan's gate is asked again, and finished steps are not repeated.",
	},
	"try-now": {
		Label: "Try now", Help: "Its step makes its next attempt without waiting out the pause.",
		do: onID("The pause was ended.", (*engine.Engine).TryPlanNow),
	},
	"stop": {
		Label: "Stop", Tone: "danger", do: stopPlan,
		Help: "The plan starts no further step, for good. One that is running or unknown is settled first.",
	},
	"resolve": {Label: "Resolve", Tone: "primary", do: resolvePlan, exact: true},
	"acknowledge": {
		Label: "Acknowledge", do: acknowledging(onID("The flag was acknowledged.", (*engine.Engine).AcknowledgePlan)), exact: true,
		Help: "You have put right the step that may have been paid for twice. The plan leaves the quarantine.",
	},
}

func resumePlan(v *visit, by operator) (string, error) {
	p := dataOf[planView](v)
	return "The plan was handed back to its gate.", ops.ResumePlan(v.ctx, v.engine, ops.Plan{ID: v.ID}, p.Revision, p.Reason, ops.Operator{Actor: by.actor, Reason: by.reason})
}

func stopPlan(v *visit, by operator) (string, error) {
	if p := dataOf[planView](v); p.Status.Final() {
		return "", fault.New(fault.Conflict, "plan %q is already %s", p.ID, p.Status)
	}
	return "The plan was asked to stop.", ops.StopPlan(v.ctx, v.engine, ops.Plan{ID: v.ID}, cmp.Or(by.reason, "stopped by "+by.actor), ops.Operator{Actor: by.actor})
}
