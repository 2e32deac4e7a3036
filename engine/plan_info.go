package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/listing"
	"github.com/towpath-dev/towpath/internal/store/plans"
)

// PlanInfo is a plan as it stood at one moment.
type PlanInfo struct {
	checkpoint.Info

	Tenant string `json:"tenant"`
	ID     string `json:"id"`
	Plan   string `json:"plan"`
	RunID  string `json:"run_id,omitempty"`
	// Note says what needs attention, such as that no worker handles the plan. It includes the Note of [checkpoint.Info].
	Note string `json:"note,omitempty"`
	// IdempotencyKey is that of the next step, which is the one to ask the provider about while the plan is unknown.
	IdempotencyKey string `json:"idempotency_key"`

	CreatedAt  time.Time `json:"created_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
}

// GetPlan returns a plan, or [ErrNotFound].
func (e *Engine) GetPlan(ctx context.Context, id string) (*PlanInfo, error) {
	p, err := ops.Plan{ID: id}.Load(ctx, e, false)
	if err != nil {
		return nil, err
	}
	return new(planInfo(p)), nil
}

// PlanFilter selects plans. A zero field selects all.
type PlanFilter struct {
	Plan          string
	Statuses      []checkpoint.Status // any of these
	IDPrefix      string
	Labels        Labels    // all of these
	CreatedAfter  time.Time // at or after
	CreatedBefore time.Time

	Limit  int    // 100 by default, and at most 1,000
	Cursor string // from the page before
}

// ListPlans returns a page of the tenant's plans, newest first, and the cursor of the next page if there is one.
func (e *Engine) ListPlans(ctx context.Context, f PlanFilter) (page []PlanInfo, next string, err error) {
	p, err := listing.NewPager(f.Limit, f.Cursor, f.Plan, f.IDPrefix)
	if err != nil {
		return nil, "", err
	}
	filter := listing.Filter{
		Name: f.Plan, IDPrefix: f.IDPrefix, CreatedAfter: f.CreatedAfter, CreatedBefore: f.CreatedBefore,
		Before: p.Before, BeforeAt: p.BeforeAt, Limit: p.Limit + 1,
	}
	if filter.Labels, err = payload.EncodeLabels(f.Labels); err != nil {
		return nil, "", err
	}
	if filter.Statuses, err = listing.CheckStatuses(f.Statuses, plans.Statuses); err != nil {
		return nil, "", err
	}
	if filter.Tenant, err = store.Enter(ctx, e, nil); err != nil {
		return nil, "", err
	}
	all, err := e.stores().Plans.List(ctx, filter)
	if err != nil {
		return nil, "", fmt.Errorf("list plans: %w", err)
	}
	all, next = listing.Cut(p, all, func(p plans.Plan) (int64, time.Time) { return p.PK, p.CreatedAt })
	return pg.Pluck(all, planInfo), next, nil
}

func planInfo(p plans.Plan) PlanInfo {
	return PlanInfo{
		Info: p.Info, Tenant: p.Tenant, ID: p.ID, Plan: p.Name, RunID: p.RunID, Note: p.Note,
		IdempotencyKey: p.IdempotencyKey(p.Info.Done), CreatedAt: p.CreatedAt, FinishedAt: p.FinishedAt,
	}
}
