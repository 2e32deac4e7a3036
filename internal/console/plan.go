package console

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/inspect"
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
	"resolve": {Label: "Resolve", Tone: "primary", do: resolvePlan},
}

func resumePlan(v *visit, _ operator) (string, error) {
	revision, err := v.seen("revision", 0)
	if err != nil {
		return "", err
	}
	plan, err := v.engine.GetPlan(v.ctx, v.ID)
	if err != nil {
		return "", err
	}
	// If the revision is the one that was seen, so is the reason.
	ref := engine.NewPlan[json.RawMessage, json.RawMessage](plan.Plan).Attach(v.engine, v.ID)
	return "The plan was resumed.", ref.Resume(v.ctx, int64(revision), plan.Reason)
}

func resolvePlan(v *visit, by operator) (string, error) {
	res, err := v.resolution(by)
	step, badStep := v.seen("step", 0)
	if err := errors.Join(err, badStep); err != nil {
		return "", err
	}
	res.PlanID, res.Step = v.ID, step
	plan, err := v.reconciler().ResolvePlan(v.ctx, res)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Resolved. The plan is now %s.", plan.Status), nil
}
