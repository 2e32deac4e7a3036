package engine

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

func operator(opts []OperatorOption) runs.Operator {
	o := gather(options{}, opts, OperatorOption.forOperator)
	return runs.Operator{Actor: o.Actor, Reason: o.Reason}
}

// CancelRun asks a run to stop, and returns without waiting for that.
//
// The run's waits and backoffs end, its running steps' contexts are cancelled,
// and its new durable calls return [ErrCancelled]. Its compensations then run
// as usual. A blocked run is tried at once, and says so if its code cannot get that far.
// A run that has ended in another way gives [ErrConflict].
func (e *Engine) CancelRun(ctx context.Context, id string, opts ...OperatorOption) error {
	return e.cancelRun(ctx, e.stores().DB, id, opts)
}

// CancelRunTx is [Engine.CancelRun] inside the application's transaction.
func (e *Engine) CancelRunTx(ctx context.Context, tx Tx, id string, opts ...OperatorOption) error {
	q, err := e.borrow(tx)
	if err != nil {
		return err
	}
	return e.cancelRun(ctx, q, id, opts)
}

func (e *Engine) cancelRun(ctx context.Context, q pg.Querier, id string, opts []OperatorOption) error {
	key, err := e.runKey(ctx, q, id)
	if err != nil {
		return err
	}
	return e.stores().Runs.Cancel(ctx, q, key, operator(opts))
}

// withRun runs fn while it holds a run's lock.
func (e *Engine) withRun(ctx context.Context, id string, fn func(*pg.Tx, runs.Locked) error) error {
	key, err := e.runKey(ctx, nil, id)
	if err != nil {
		return err
	}
	return e.stores().DB.Transact(ctx, func(tx *pg.Tx) error {
		run, err := runs.Lock(ctx, tx, key)
		if err != nil {
			return err
		}
		return fn(tx, run)
	})
}

// TerminateRun stops a run at once. It starts no compensation, and no further
// attempt of the effects and plans that the run called. Attached children are cancelled.
func (e *Engine) TerminateRun(ctx context.Context, id string, opts ...OperatorOption) error {
	return e.withRun(ctx, id, func(tx *pg.Tx, run runs.Locked) error {
		switch {
		case run.Status == runs.Terminated:
			return nil
		case run.Status.Finished():
			return fault.New(fault.Conflict, "run %q is already %s, so it cannot be terminated", id, run.Status)
		}
		if err := e.stores().Runs.Terminate(ctx, tx, run, operator(opts)); err != nil {
			return err
		}
		if err := e.stores().Plans.StopAll(ctx, tx, run.PK, "its run was terminated"); err != nil {
			return err
		}
		return e.stores().Effects.GiveUpAll(ctx, tx, run.PK)
	})
}

// RetryRun resumes a blocked run, once its code is repaired, or a failed one.
//
// The steps, effects and children whose failure ended the run are tried afresh,
// and all else is replayed. It gives [ErrConflict], and changes nothing, if the
// run has compensated, or if one of those is an effect whose outcome was never established.
func (e *Engine) RetryRun(ctx context.Context, id string, opts ...OperatorOption) error {
	return e.withRun(ctx, id, func(tx *pg.Tx, run runs.Locked) error {
		if run.Status != runs.Blocked && run.Status != runs.Failed {
			return fault.New(fault.Conflict, "run %q is %s, and only a blocked or failed run can be retried", id, run.Status)
		}
		reopened, err := e.stores().Runs.Retry(ctx, tx, run, operator(opts))
		if err != nil {
			return err
		}
		// Each is revived only when the run reaches it again. Otherwise a charge and
		// its fallback would both be sent, and a Map's items all at once.
		if err := pg.Exec(ctx, tx, `SAVEPOINT rehearsal`); err != nil {
			return err
		}
		if err := ops.ReviveAll(ctx, e.stores(), tx, reopened); err != nil {
			return fmt.Errorf("run %q cannot be retried: %w", id, err)
		}
		return pg.Exec(ctx, tx, `ROLLBACK TO rehearsal`)
	})
}
