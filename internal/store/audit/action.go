// Package audit is the only place that adds to the audit tables: who did what to a run, an
// effect, a plan, a queue or a break, and on what evidence. Package retention deletes the old records.
//
// A record commits with the change that it describes. So each function takes the caller's
// transaction, and a change that is a single statement includes one of the SQL fragments.
package audit

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Operator is who acts from outside, and why.
type Operator struct {
	Actor, Reason string
}

// InsertRunAction begins a statement that records actions on runs.
// Follow it with rows of the run's pk, the action, the actor and the reason.
const InsertRunAction = `INSERT INTO towpath.action (run_pk, action, actor, reason)`

const (
	insertEffectAction = `INSERT INTO towpath.action (effect_pk, action, actor, reason)`
	insertPlanAction   = `INSERT INTO towpath.action (plan_pk, action, actor, reason)`
)

// RecordEffectAction records what an operator did to an effect.
func RecordEffectAction(ctx context.Context, tx pg.Querier, pk int64, action string, by Operator) error {
	return pg.Exec(ctx, tx, insertEffectAction+` VALUES ($1, $2, $3, $4)`, pk, action, fault.Text(by.Actor), fault.Text(by.Reason))
}

// RecordPlanAction records what an operator did to a plan.
func RecordPlanAction(ctx context.Context, tx pg.Querier, pk int64, action string, by Operator) error {
	return pg.Exec(ctx, tx, insertPlanAction+` VALUES ($1, $2, $3, $4)`, pk, action, fault.Text(by.Actor), fault.Text(by.Reason))
}

// RecordQueueAction records who paused or resumed a queue. Again marks a pause of one that was paused already.
func RecordQueueAction(ctx context.Context, tx pg.Querier, queue string, paused, again bool, by Operator) error {
	return pg.Exec(ctx, tx, `INSERT INTO towpath.queue_action (queue, paused, again, actor, reason) VALUES ($1, $2, $3, $4, $5)`,
		queue, paused, again, fault.Text(by.Actor), fault.Text(by.Reason))
}

// AdapterAction is a change to an installation or a mandate.
type AdapterAction struct {
	Tenant, Kind, ID, Action string
	Terms                    []byte // JSON, or nil
}

// RecordAdapterAction records who made it.
func RecordAdapterAction(ctx context.Context, tx pg.Querier, a AdapterAction, by Operator) error {
	return pg.Exec(ctx, tx, `
		INSERT INTO towpath.adapter_action (tenant, kind, id, action, terms, actor, reason) VALUES ($1, $2, $3, $4, nullif($5, '')::json, $6, $7)`,
		a.Tenant, a.Kind, a.ID, a.Action, string(a.Terms), fault.Text(by.Actor), fault.Text(by.Reason))
}

// RecordApprovalLift records who let the effects of a name be sent without approval.
func RecordApprovalLift(ctx context.Context, tx pg.Querier, effect string, by Operator) error {
	return pg.Exec(ctx, tx, `INSERT INTO towpath.approval_lift (name, actor, reason) VALUES ($1, $2, $3)`,
		effect, fault.Text(by.Actor), fault.Text(by.Reason))
}
