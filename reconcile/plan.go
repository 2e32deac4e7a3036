package reconcile

import (
	"context"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/plans"
)

// ResolvePlan applies a person's resolution to the step that made a plan unknown,
// and returns the plan as it then stands. The resolution names its PlanID and Step.
//
// The host's callbacks are shown that step as an effect, whose ID is the plan's
// and whose Effect is the plan's name.
func (r *Reconciler) ResolvePlan(ctx context.Context, res Resolution) (*engine.PlanInfo, error) {
	if res.EffectID != "" {
		return nil, fault.New(fault.Invalid, "the resolution of a plan names its PlanID, and no EffectID")
	}
	plan, err := r.engine.GetPlan(ctx, res.PlanID)
	if err != nil {
		return nil, err
	}
	err = r.ask(ctx, &res, engine.EffectInfo{
		Tenant: plan.Tenant, ID: plan.ID, Effect: plan.Plan, Status: engine.EffectStatus(plan.Status), Error: plan.Error,
		Attempts: plan.Attempt, IdempotencyKey: plan.IdempotencyKey, RunID: plan.RunID, CreatedAt: plan.CreatedAt,
	})
	if err != nil {
		return nil, err
	}
	err = r.parts.Plans.Admit(ctx, plans.Key{Tenant: plan.Tenant, ID: plan.ID}, plan.Revision, plans.Word{
		Finding: checkpoint.Finding{Step: res.Step, Attempt: res.Attempt, Outcome: checkpoint.Outcome(res.Outcome), Result: res.Result},
		Actor:   res.Actor, Source: res.Source, Proof: res.Evidence, Note: res.Note,
	})
	if err != nil {
		return nil, err
	}
	return r.engine.GetPlan(ctx, res.PlanID)
}
