package audit

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Acknowledging a run or a plan changes nothing on its row. The audit record is the whole of it.

// RunDealtWith is a condition on a row of towpath.run that ended with compensations that failed: they have all succeeded since, or a person has acknowledged them.
const RunDealtWith = `(` + runAcknowledged + ` OR ` + runMended + `)`

const runAcknowledged = `EXISTS (
	SELECT FROM towpath.action a WHERE a.run_pk = run.pk AND a.action = 'acknowledge' AND a.taken_at >= run.finished_at OFFSET 0)`

// FailedUndos selects the compensations of effects that a row of towpath.run has recorded as failed, and whether each has succeeded since.
const FailedUndos = `
	SELECT j.name, j.error, (SELECT coalesce(status, 'succeeded') = 'succeeded' FROM towpath.effect WHERE pk = j.ref) IS TRUE AS mended
	FROM towpath.journal j WHERE j.run_pk = run.pk AND j.seq > run.journal_from AND j.kind = 'undo' AND j.status = 'failed'`

// The note names each compensation that failed, also those that were functions, and so cannot be retried.
const runMended = `(
	SELECT bool_and(mended) AND count(*) FILTER (WHERE strpos(run.note, 'compensation ' || towpath.quoted(name) || ' failed: ') > 0)
	                            >= (SELECT greatest(count(*), 1) FROM regexp_matches(run.note, 'compensation "', 'g'))
	FROM (` + FailedUndos + `) undos) IS TRUE`

// A finished run has a note only if a compensation failed.
const acknowledgeRunSQL = `
	WITH target AS (
		SELECT pk, ` + runAcknowledged + ` AS done FROM towpath.run WHERE pk = $1 AND note IS NOT NULL AND finished_at IS NOT NULL),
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
