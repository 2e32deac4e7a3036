package engine

import (
	"context"

	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/jobs"
)

// EraseRun removes now every payload, header, label and error text of a finished run, of the earlier runs that had its id,
// and of all the children, effects and plans that they started. Their ids stay taken, so no effect is ever sent again, and
// the records of who did what stay too. A dead letter among them is cancelled, and none of the runs can be retried.
//
// It gives [ErrConflict], and changes nothing, while any of that is unfinished, unknown or flagged, or has a
// compensation that failed; and while the run's own parent may still need it.
func (e *Engine) EraseRun(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.Erase(ctx, e, jobs.KindRun, id, operator(opts))
}

// EraseEffect is [Engine.EraseRun] for an effect and its compensation.
func (e *Engine) EraseEffect(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.Erase(ctx, e, jobs.KindEffect, id, operator(opts))
}

// ErasePlan is [Engine.EraseRun] for a plan.
func (e *Engine) ErasePlan(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.Erase(ctx, e, jobs.KindPlan, id, operator(opts))
}
