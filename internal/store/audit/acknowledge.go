package audit

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Acknowledging a run or a plan changes nothing on its row. The audit record is the whole of it.

// RunAcknowledged is a condition on a row of towpath.run: a person has dealt with the way that it last ended.
const RunAcknowledged = `EXISTS (
	SELECT FROM towpath.action a WHERE a.run_pk = run.pk AND a.action = 'acknowledge' AND a.taken_at >= run.finished_at OFFSET 0)`

// A finished run has a note only if a compensation failed.
const acknowledgeRunSQL = `
	WITH target AS (
		SELECT pk, ` + RunAcknowledged + ` AS done FROM towpath.run WHERE pk = $1 AND note IS NOT NULL AND finished_at IS NOT NULL),
	noted AS (` + InsertRunAction + ` SELECT pk, 'acknowledge', $2, $3 FROM target WHERE NOT done)
	SELECT FROM target`

// AcknowledgeRun reports whether a run ended with a compensation that failed. If so, it records the acknowledgement, once.
func AcknowledgeRun(ctx context.Context, q pg.Querier, pk int64, by Operator) (bool, error) {
	return pg.One(ctx, q, acknowledgeRunSQL, []any{pk, fault.Text(by.Actor), fault.Text(by.Reason)})
}

// PlanFlagged is a condition on a row of towpath.plan: a step succeeded after it had been resolved
// otherwise, and nobody has dealt with that since.
const PlanFlagged = `pk = ANY (ARRAY(
	SELECT plan_pk FROM towpath.resolution s WHERE plan_pk IS NOT NULL AND flagged AND NOT EXISTS (
		SELECT FROM towpath.action a WHERE a.plan_pk = s.plan_pk AND a.action = 'acknowledge' AND a.taken_at >= s.resolved_at OFFSET 0)))`

const acknowledgePlanSQL = `
	WITH noted AS (` + insertPlanAction + ` SELECT pk, 'acknowledge', $2, $3 FROM towpath.plan WHERE pk = $1 AND ` + PlanFlagged + `)
	SELECT FROM towpath.resolution WHERE plan_pk = $1 AND flagged LIMIT 1`

// AcknowledgePlan reports whether a plan has ever been flagged. If a flag is still open, it records the acknowledgement.
func AcknowledgePlan(ctx context.Context, q pg.Querier, pk int64, by Operator) (bool, error) {
	return pg.One(ctx, q, acknowledgePlanSQL, []any{pk, fault.Text(by.Actor), fault.Text(by.Reason)})
}
