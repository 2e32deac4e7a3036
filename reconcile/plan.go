package reconcile

import (
	"context"
	"errors"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/plans"
)

// ResolvePlan applies a person's resolution to the step that made a plan unknown,
// and returns the plan as it then stands. The resolution names its PlanID and Step.
// A success is also taken while that step waits for another attempt.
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
	err = r.stores.Plans.Admit(ctx, plans.Key{Tenant: plan.Tenant, ID: plan.ID}, plan.Revision, plans.Evidence{
		Finding: checkpoint.Finding{Step: res.Step, Attempt: res.Attempt, Outcome: checkpoint.Outcome(res.Outcome), Result: res.Result},
		Actor:   res.Actor, Source: res.Source, Proof: res.Evidence, Note: res.Note, Reference: res.Reference,
	})
	if err != nil {
		return nil, err
	}
	return r.engine.GetPlan(ctx, res.PlanID)
}

// PlanRecords returns the audit records of a plan, oldest first. Their From and To are statuses of the plan.
func (r *Reconciler) PlanRecords(ctx context.Context, planID string) ([]Record, error) {
	tenant, err := store.Enter(ctx, r.engine, nil)
	if err := errors.Join(err, payload.CheckName("the plan id", planID)); err != nil {
		return nil, err
	}
	p, err := r.stores.Plans.Load(ctx, plans.Selector{Key: plans.Key{Tenant: tenant, ID: planID}})
	if err != nil {
		return nil, err
	}
	all, err := r.stores.Effects.PlanResolutions(ctx, p.PK)
	return pg.Pluck(all, record), err
}
