package ops

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// RunAcknowledged is a condition on a row of towpath.run: a person has dealt with the way that it last ended.
const RunAcknowledged = `EXISTS (
	SELECT FROM towpath.action a WHERE a.run_pk = run.pk AND a.action = 'acknowledge' AND a.taken_at >= run.finished_at OFFSET 0)`

// A finished run has a note only if a compensation failed.
const acknowledgeSQL = `
	WITH target AS (
		SELECT pk, ` + RunAcknowledged + ` AS done FROM towpath.run
		WHERE tenant = $1 AND id = $2 AND note IS NOT NULL AND finished_at IS NOT NULL),
	noted AS (INSERT INTO towpath.action (run_pk, action, actor, reason) SELECT pk, 'acknowledge', $3, $4 FROM target WHERE NOT done)
	SELECT FROM target`

// AcknowledgeRun records that a person has undone what a run's failed compensations did not.
func AcknowledgeRun(ctx context.Context, e store.Viewer, id, actor, reason string) error {
	tenant, err := enter(ctx, e, "the run id", id)
	if err != nil {
		return err
	}
	run, err := store.Of(e).Runs.Get(ctx, runs.Key{Tenant: tenant, ID: id})
	if err != nil {
		return err
	}
	found, err := call(ctx, e, acknowledgeSQL, []any{id, fault.Text(actor), fault.Text(reason)})
	if err == nil && !found {
		err = fault.New(fault.Conflict, "run %q is %s, and has not ended with a compensation that failed, so there is nothing to acknowledge", id, run.Status)
	}
	return err
}

// PlanFlagged is a condition on a row of towpath.plan: a step succeeded after it had been resolved
// otherwise, and nobody has dealt with that since.
const PlanFlagged = `pk = ANY (ARRAY(
	SELECT plan_pk FROM towpath.resolution s WHERE plan_pk IS NOT NULL AND flagged AND NOT EXISTS (
		SELECT FROM towpath.action a WHERE a.plan_pk = s.plan_pk AND a.action = 'acknowledge' AND a.taken_at >= s.resolved_at OFFSET 0)))`

const acknowledgePlanSQL = `
	WITH noted AS (
		INSERT INTO towpath.action (plan_pk, action, actor, reason)
		SELECT pk, 'acknowledge', $3, $4 FROM towpath.plan WHERE tenant = $1 AND id = $2 AND ` + PlanFlagged + `)
	SELECT FROM towpath.plan p JOIN towpath.resolution s ON s.plan_pk = p.pk AND s.flagged WHERE p.tenant = $1 AND p.id = $2 LIMIT 1`

// AcknowledgePlan records that a person has dealt with a step that may have been paid for twice.
func AcknowledgePlan(ctx context.Context, e store.Viewer, id, actor, reason string) error {
	tenant, err := enter(ctx, e, "the plan id", id)
	if err != nil {
		return err
	}
	if _, err := store.Of(e).Plans.Load(ctx, plans.Selector{Key: plans.Key{Tenant: tenant, ID: id}}); err != nil {
		return err
	}
	found, err := call(ctx, e, acknowledgePlanSQL, []any{id, fault.Text(actor), fault.Text(reason)})
	if err == nil && !found {
		err = fault.New(fault.Conflict, "plan %q is not flagged, so there is nothing to acknowledge", id)
	}
	return err
}

// enter begins an action on something with an id, and returns its tenant.
func enter(ctx context.Context, v store.Viewer, what, id string) (string, error) {
	if err := payload.CheckName(what, id); err != nil {
		return "", err
	}
	return store.Enter(ctx, v, nil)
}
