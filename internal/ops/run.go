package ops

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

func runKey(ctx context.Context, v store.Viewer, q pg.Querier, id string) (runs.Key, error) {
	tenant, err := enter(ctx, v, q, "the run id", id)
	return runs.Key{Tenant: tenant, ID: id}, err
}

// withLockedRun calls fn in a transaction that holds a run's lock.
func withLockedRun(ctx context.Context, v store.Viewer, id string, fn func(*pg.Tx, runs.Locked) error) error {
	key, err := runKey(ctx, v, nil, id)
	if err != nil {
		return err
	}
	return store.Of(v).DB.Transact(ctx, func(tx *pg.Tx) error {
		run, err := runs.Lock(ctx, tx, key)
		if err != nil {
			return err
		}
		return fn(tx, run)
	})
}

// CancelRun asks a run to stop. Tx is the application's transaction, or nil.
func CancelRun(ctx context.Context, v store.Viewer, tx pg.Querier, id string, by Operator) error {
	s := store.Of(v)
	if tx == nil {
		tx = s.DB // the change is one statement
	}
	key, err := runKey(ctx, v, tx, id)
	if err != nil {
		return err
	}
	return s.Runs.Cancel(ctx, tx, key, by)
}

// TerminateRun stops a run at once, and with it the effects and plans that it called.
func TerminateRun(ctx context.Context, v store.Viewer, id string, by Operator) error {
	s := store.Of(v)
	return withLockedRun(ctx, v, id, func(tx *pg.Tx, run runs.Locked) error {
		switch {
		case run.Status == runs.Terminated:
			return nil
		case run.Status.Finished():
			return fault.New(fault.Conflict, "run %q is already %s, so it cannot be terminated", id, run.Status)
		}
		if err := s.Runs.Terminate(ctx, tx, run, by); err != nil {
			return err
		}
		if err := s.Plans.StopAll(ctx, tx, run.PK, "its run was terminated"); err != nil {
			return err
		}
		return s.Effects.GiveUpAll(ctx, tx, run.PK)
	})
}

// RetryRun resumes a blocked or failed run.
func RetryRun(ctx context.Context, v store.Viewer, id string, by Operator) error {
	s := store.Of(v)
	return withLockedRun(ctx, v, id, func(tx *pg.Tx, run runs.Locked) error {
		if run.Status != runs.Blocked && run.Status != runs.Failed {
			return fault.New(fault.Conflict, "run %q is %s, and only a blocked or failed run can be retried", id, run.Status)
		}
		reopened, err := s.Runs.Retry(ctx, tx, run, by)
		if err != nil {
			return err
		}
		// This only checks that the failed calls can be revived, and then rolls back. Each is revived for real when
		// the run reaches it again. Otherwise a charge and its fallback would both be sent, and a Map's items all at once.
		if err := pg.Exec(ctx, tx, `SAVEPOINT rehearsal`); err != nil {
			return err
		}
		if err := ReviveAll(ctx, s, tx, reopened); err != nil {
			return fmt.Errorf("run %q cannot be retried: %w", id, err)
		}
		return pg.Exec(ctx, tx, `ROLLBACK TO rehearsal`)
	})
}

// TryRunNow ends the pause of a run's steps that are backing off.
func TryRunNow(ctx context.Context, v store.Viewer, id string, by Operator) error {
	return withLockedRun(ctx, v, id, func(tx *pg.Tx, run runs.Locked) error { return store.Of(v).Runs.TryNow(ctx, tx, run, by) })
}

// AcknowledgeRun records that a person has undone what a run's failed compensations did not.
func AcknowledgeRun(ctx context.Context, v store.Viewer, id string, by Operator) error {
	return withLockedRun(ctx, v, id, func(tx *pg.Tx, run runs.Locked) error {
		needed, err := audit.AcknowledgeRun(ctx, tx, run.PK, by)
		if err == nil && !needed {
			err = fault.New(fault.Conflict, "run %q is %s, and has not ended with a compensation that failed, so there is nothing to acknowledge", id, run.Status)
		}
		return err
	})
}
