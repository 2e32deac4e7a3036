package operate

import (
	"context"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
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
func AcknowledgeRun(ctx context.Context, e *engine.Engine, id, actor, reason string) error {
	run, err := e.GetRun(ctx, id)
	if err != nil {
		return err
	}
	found, err := call(ctx, e, acknowledgeSQL, []any{id, fault.Text(actor), fault.Text(reason)})
	if err == nil && !found {
		err = fault.New(fault.Conflict, "run %q is %s, and has not ended with a compensation that failed, so there is nothing to acknowledge", id, run.Status)
	}
	return err
}
