package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/effects"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/runs"
)

func operator(opts []OperatorOption) runs.Operator {
	o := gather(options{}, opts, OperatorOption.forOperator)
	return runs.Operator{Actor: o.actor, Reason: o.reason}
}

// CancelRun asks a run to stop, and returns without waiting for that.
//
// The run's waits and backoffs end, its running steps' contexts are cancelled,
// and its new durable calls return [ErrCancelled]. Its compensations then run
// as usual. A run that has ended in another way gives [ErrConflict].
func (e *Engine) CancelRun(ctx context.Context, id string, opts ...OperatorOption) error {
	return e.cancelRun(ctx, e.core.DB, id, opts)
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
	return e.core.Runs.Cancel(ctx, q, key, operator(opts))
}

// withRun runs fn while it holds a run's lock.
func (e *Engine) withRun(ctx context.Context, id string, fn func(*pg.Tx, runs.Locked) error) error {
	key, err := e.runKey(ctx, nil, id)
	if err != nil {
		return err
	}
	return e.core.DB.Transact(ctx, func(tx *pg.Tx) error {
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
		if err := e.core.Runs.Terminate(ctx, tx, run, operator(opts)); err != nil {
			return err
		}
		if err := e.core.Plans.StopAll(ctx, tx, run.PK, "its run was terminated"); err != nil {
			return err
		}
		return e.core.Effects.GiveUpAll(ctx, tx, run.PK)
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
		return e.core.retry(ctx, tx, run, operator(opts))
	})
}

func (c *core) retry(ctx context.Context, tx *pg.Tx, run runs.Locked, by runs.Operator) error {
	reopened, err := c.Runs.Retry(ctx, tx, run, by)
	if err != nil {
		return err
	}
	for _, entry := range reopened {
		switch {
		case entry.Ref == 0:
		case entry.Kind == kindEffect:
			err = c.reopenEffect(ctx, tx, entry.Ref)
		case entry.Kind == kindPlan:
			err = reopenPlan(ctx, tx, entry.Ref)
		case entry.Kind == kindChild:
			err = c.reopenChild(ctx, tx, entry.Ref, by)
		}
		if err != nil {
			return fmt.Errorf("run %q cannot be retried: %w", run.ID, err)
		}
	}
	return nil
}

func (c *core) reopenEffect(ctx context.Context, tx *pg.Tx, pk int64) error {
	e, err := effects.Lock(ctx, tx, effects.Selector{PK: pk})
	if err == nil {
		_, err = c.Effects.ApplyIn(ctx, tx, e, func(now time.Time, s *effects.State) error { return s.Reopen(now) })
	}
	return err
}

// reopenChild resumes the same child. A new one would repeat the effects of the old.
func (c *core) reopenChild(ctx context.Context, tx *pg.Tx, pk int64, by runs.Operator) error {
	child, found, err := runs.LockChild(ctx, tx, pk)
	switch {
	case err != nil || child.Status == runs.Completed:
		return err
	case !found:
		return fault.New(fault.Conflict, "one of its children no longer exists")
	case child.Status == runs.Terminated:
		return fault.New(fault.Conflict, "its child %q was terminated", child.ID)
	case child.Status.Finished():
		return c.retry(ctx, tx, child, by)
	}
	stopping, err := runs.Stopping(ctx, tx, child)
	if stopping {
		return fault.New(fault.Conflict, "its child %q is still being cancelled: try again once that has ended", child.ID)
	}
	return err
}
