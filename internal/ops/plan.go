package ops

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/plans"
)

// Plan names one plan.
type Plan struct {
	ID   string
	Name string // if not empty, the plan must have been declared with it
}

// Load reads the plan, perhaps with its items.
func (which Plan) Load(ctx context.Context, v store.Viewer, withItems bool) (plans.Plan, error) {
	tenant, err := enter(ctx, v, nil, "the plan id", which.ID)
	if err != nil {
		return plans.Plan{}, err
	}
	p, err := store.Of(v).Plans.Load(ctx, plans.Selector{Key: plans.Key{Tenant: tenant, ID: which.ID}, Items: withItems})
	if err == nil && which.Name != "" && p.Name != which.Name {
		err = fault.New(fault.Conflict, "plan %q is a %q, not a %q", which.ID, p.Name, which.Name)
	}
	return p, err
}

// ResumePlan lets a paused plan go on, if it is still at that revision and paused for that reason.
func ResumePlan(ctx context.Context, v store.Viewer, which Plan, revision int64, reason string, by Operator) error {
	p, err := which.Load(ctx, v, true)
	if err != nil {
		return err
	}
	plan, err := plans.Stored[json.RawMessage](p)
	if err != nil {
		return err
	}
	by.Reason = cmp.Or(by.Reason, reason)
	return store.Of(v).Plans.Operate(ctx, p.Key, "resume", by, func(checkpoints checkpoint.Store) (checkpoint.Info, error) {
		return plan.Resume(ctx, checkpoints, revision, reason)
	})
}

// StopPlan has a plan start no further step. The reason stays on the plan.
func StopPlan(ctx context.Context, v store.Viewer, which Plan, reason string, by Operator) error {
	p, err := which.Load(ctx, v, false)
	if err != nil {
		return err
	}
	by.Reason = cmp.Or(by.Reason, reason)
	return store.Of(v).Plans.Operate(ctx, p.Key, "stop", by, func(checkpoints checkpoint.Store) (checkpoint.Info, error) {
		return checkpoint.AskToStop(ctx, checkpoints, p.ID, reason)
	})
}

// TryPlanNow ends the pause of a plan whose step is backing off.
func TryPlanNow(ctx context.Context, v store.Viewer, id string, by Operator) error {
	p, err := Plan{ID: id}.Load(ctx, v, false)
	if err != nil {
		return err
	}
	if p.Turn != "" {
		return fault.New(fault.Conflict, "plan %q waits for a limit or a circuit breaker, and not for its own retry: see `towpath breakers list`", id)
	}
	return store.Of(v).Plans.Operate(ctx, p.Key, "try_now", by, func(checkpoints checkpoint.Store) (checkpoint.Info, error) {
		return checkpoint.TryNow(ctx, checkpoints, p.ID)
	})
}

// AcknowledgePlan records that a person has dealt with a step that may have been paid for twice.
func AcknowledgePlan(ctx context.Context, v store.Viewer, id string, by Operator) error {
	p, err := Plan{ID: id}.Load(ctx, v, false)
	if err != nil {
		return err
	}
	flagged, err := audit.AcknowledgePlan(ctx, store.Of(v).DB.Reader(), p.PK, by)
	if err == nil && !flagged {
		err = fault.New(fault.Conflict, "plan %q is not flagged, so there is nothing to acknowledge", id)
	}
	return err
}
