package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

func operator(opts []OperatorOption) runs.Operator {
	o := gather(options{}, opts, OperatorOption.forOperator)
	return runs.Operator{Actor: o.actor, Reason: o.reason}
}

// CancelRun asks a run to stop, and returns without waiting for that.
//
// The run's waits and backoffs end, its running steps' contexts are cancelled,
// and its new durable calls return [ErrCancelled]. Its compensations then run
// as usual. A blocked run is tried at once, and says so if its code cannot get that far.
// A run that has ended in another way gives [ErrConflict].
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
		reopened, err := e.core.Runs.Retry(ctx, tx, run, operator(opts))
		if err != nil {
			return err
		}
		// Each is revived only when the run reaches it again. Otherwise a charge and
		// its fallback would both be sent, and a Map's items all at once.
		if err := pg.Exec(ctx, tx, `SAVEPOINT rehearsal`); err != nil {
			return err
		}
		if err := e.core.reviveAll(ctx, tx, reopened); err != nil {
			return fmt.Errorf("run %q cannot be retried: %w", id, err)
		}
		return pg.Exec(ctx, tx, `ROLLBACK TO rehearsal`)
	})
}

func (c *core) reviveAll(ctx context.Context, tx *pg.Tx, reopened []replay.Entry) error {
	for _, entry := range reopened {
		deeper, err := c.revive(ctx, tx, entry)
		if err == nil {
			err = c.reviveAll(ctx, tx, deeper)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// revive gives what a reopened entry waits for another try. For a child, it returns the entries reopened in that.
func (c *core) revive(ctx context.Context, tx *pg.Tx, entry replay.Entry) ([]replay.Entry, error) {
	switch {
	case entry.Ref == 0:
	case entry.Kind == replay.KindEffect:
		return nil, c.reviveEffect(ctx, tx, entry.Ref)
	case entry.Kind == replay.KindPlan:
		return nil, revivePlan(ctx, tx, entry.Ref)
	case entry.Kind == replay.KindChild:
		return c.reviveChild(ctx, tx, entry.Ref)
	}
	return nil, nil
}

// revivePlan lets a run go on only if its plan can: one that has ended early stays so.
func revivePlan(ctx context.Context, tx *pg.Tx, pk int64) error {
	p, err := plans.Get(ctx, tx, plans.Selector{PK: pk})
	if err == nil && p.Info.Status != checkpoint.Completed {
		err = fault.New(fault.Conflict, "its plan %q is %s, which is final: start a new run for the items that are left", p.ID, p.Info.Status)
	}
	return err
}

func (c *core) reviveEffect(ctx context.Context, tx *pg.Tx, pk int64) error {
	e, err := effects.Lock(ctx, tx, effects.Selector{PK: pk})
	if err == nil {
		_, err = c.Effects.ApplyIn(ctx, tx, e, func(now time.Time, s *effects.State) error { return s.Reopen(now) })
	}
	return err
}

// reviveChild resumes the same child. A new one would repeat the effects of the old.
func (c *core) reviveChild(ctx context.Context, tx *pg.Tx, pk int64) ([]replay.Entry, error) {
	child, found, err := runs.LockChild(ctx, tx, pk)
	switch {
	case err != nil || child.Status == runs.Completed:
		return nil, err
	case !found:
		return nil, fault.New(fault.Conflict, "one of its children no longer exists")
	case child.Status == runs.Terminated:
		return nil, fault.New(fault.Conflict, "its child %q was terminated", child.ID)
	case child.Status.Finished():
		return c.Runs.Retry(ctx, tx, child, runs.Operator{Reason: "its parent was retried"})
	}
	stopping, err := runs.Stopping(ctx, tx, child)
	if stopping {
		return nil, fault.New(fault.Conflict, "its child %q is still being cancelled: try again once that has ended", child.ID)
	}
	return nil, err
}
