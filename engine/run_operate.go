package engine

import (
	"context"
	"encoding/json"

	"github.com/towpath-dev/towpath/internal/ops"
)

func operator(opts []OperatorOption) ops.Operator {
	o := gather(options{}, opts, OperatorOption.forOperator)
	return ops.Operator{Actor: o.Actor, Reason: o.Reason}
}

// CancelRun asks a run to stop, and returns without waiting for that.
//
// The run's waits and backoffs end, its running steps' contexts are cancelled,
// and its new durable calls return [ErrCancelled]. Its compensations then run
// as usual. A blocked run is tried at once, and says so if its code cannot get that far.
// A run that has ended in another way gives [ErrConflict].
func (e *Engine) CancelRun(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.CancelRun(ctx, e, nil, id, operator(opts))
}

// CancelRunTx is [Engine.CancelRun] inside the application's transaction.
func (e *Engine) CancelRunTx(ctx context.Context, tx Tx, id string, opts ...OperatorOption) error {
	q, err := e.borrow(tx)
	if err != nil {
		return err
	}
	return ops.CancelRun(ctx, e, q, id, operator(opts))
}

// TerminateRun stops a run at once. It starts no compensation, and no further
// attempt of the effects and plans that the run called. Attached children are cancelled.
func (e *Engine) TerminateRun(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.TerminateRun(ctx, e, id, operator(opts))
}

// RetryRun resumes a blocked run, once its code is repaired, or a failed one.
//
// The steps, effects and children whose failure ended the run are tried afresh,
// and all else is replayed. It gives [ErrConflict], and changes nothing, if the
// run has compensated, or if one of those is an effect whose outcome was never established.
func (e *Engine) RetryRun(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.RetryRun(ctx, e, id, operator(opts))
}

// TryRunNow ends the pause of each step of a waiting run that is backing off. With none, it gives [ErrConflict].
func (e *Engine) TryRunNow(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.TryRunNow(ctx, e, id, operator(opts))
}

// DiscardedSignal is what [Engine.DiscardSignal] dropped.
type DiscardedSignal struct {
	Mailbox string          `json:"mailbox"` // its name, and then any key in square brackets
	Value   json.RawMessage `json:"value"`
}

// DiscardSignal drops the signal or update that has blocked a run because it does not decode.
// Its duplicate key is freed for a corrected one, and an update's sender gets [ErrInvalid].
// The run stays blocked until [Engine.RetryRun].
//
// It gives [ErrConflict] if no signal or update is blocking the run.
func (e *Engine) DiscardSignal(ctx context.Context, runID string, opts ...OperatorOption) (DiscardedSignal, error) {
	mailbox, value, err := ops.DiscardSignal(ctx, e, runID, operator(opts))
	return DiscardedSignal{mailbox, value}, err
}

// AcknowledgeRun says that a person has undone what a run's failed compensations did not. The run
// then no longer counts as needing one. Its status stays, and acknowledging twice does nothing more.
//
// It gives [ErrConflict] unless the run has ended with a compensation that failed.
func (e *Engine) AcknowledgeRun(ctx context.Context, id string, opts ...OperatorOption) error {
	return ops.AcknowledgeRun(ctx, e, id, operator(opts))
}
