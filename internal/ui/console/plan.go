package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func showPlan(v *visit) (any, error) {
	d, err := inspect.Plan(v.ctx, v.engine, v.ID, false)
	d.Resolutions = latest(d.Resolutions)
	return d, err
}

var planActions = map[string]action{
	"resume": {
		Label: "Resume", Tone: "primary", do: resumePlan,
		Help: "Deal with the reason for the pause first. The plan's gate is asked again, and finished steps are not repeated.",
	},
	"try-now": {
		Label: "Try now", Help: "Its step makes its next attempt without waiting out the pause.",
		do: onID("The next attempt is due.", (*engine.Engine).TryPlanNow),
	},
	"stop": {
		Label: "Stop", Tone: "danger", do: stopPlan,
		Help: "The plan starts no further step, for good. One that is running or unknown is settled first.",
	},
	"resolve": {Label: "Resolve", Tone: "primary", do: resolvePlan},
}

func (v *visit) attachPlan(p *engine.PlanInfo) *engine.PlanRef[json.RawMessage] {
	return engine.NewPlan[json.RawMessage, json.RawMessage](p.Plan).Attach(v.engine, p.ID)
}

func resumePlan(v *visit, by operator) (string, error) {
	revision, err := v.seen("revision", 0)
	if err != nil {
		return "", err
	}
	plan, err := v.engine.GetPlan(v.ctx, v.ID)
	if err != nil {
		return "", err
	}
	// If the revision is the one that was seen, so is the reason.
	return "The plan was resumed.", v.attachPlan(plan).Resume(v.ctx, int64(revision), plan.Reason, engine.Actor(by.actor))
}

func stopPlan(v *visit, by operator) (string, error) {
	plan, err := v.engine.GetPlan(v.ctx, v.ID)
	if err != nil {
		return "", err
	}
	if plan.Status.Final() {
		return "", fault.New(fault.Conflict, "plan %q is already %s", plan.ID, plan.Status)
	}
	return "The plan was asked to stop.", v.attachPlan(plan).Stop(v.ctx, cmp.Or(by.reason, "stopped by "+by.actor), engine.Actor(by.actor))
}

func resolvePlan(v *visit, by operator) (string, error) {
	res, err := v.resolution(by)
	step, badStep := v.seen("step", 0)
	if err := errors.Join(err, badStep); err != nil {
		return "", err
	}
	res.PlanID, res.Step = v.ID, step
	if err := ops.CheckStepResult(v.ctx, v.engine, v.ID, res.Result); err != nil {
		return "", err
	}
	plan, err := v.reconciler().ResolvePlan(v.ctx, res)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Resolved. The plan is now %s.", plan.Status), nil
}
