package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/store/streams"
)

// stepTx is the transaction of one attempt of a TxStep.
type stepTx struct {
	*pg.Tx

	runner *Runner
	step   string
}

// Release implements replay.StepTx.
func (tx *stepTx) Release() {
	tx.Rollback()
	<-tx.runner.txSlots
}

// lentTx is a step's transaction as the step sees it. It may not end it.
type lentTx struct{ pgx.Tx }

var errLentTx = retry.Mark(errors.New("a TxStep must not end its transaction: return a result to commit it, or an error to roll it back"), retry.Permanent, 0)

func (lentTx) Commit(context.Context) error   { return errLentTx }
func (lentTx) Rollback(context.Context) error { return errLentTx }

type stepTxKey struct{}

// StepTx returns the transaction of the step that was given ctx.
func StepTx(ctx context.Context) pgx.Tx {
	tx, _ := ctx.Value(stepTxKey{}).(pgx.Tx)
	return tx
}

// lostTxError ends the activation, and spends no attempt. The commit may have landed, or may yet.
// Giving the run up waits for its lock, so the next activation finds out from the journal.
type lostTxError struct {
	step string
	err  error
}

func (e *lostTxError) Error() string {
	return fmt.Sprintf("step %q lost its transaction: %v", e.step, cmp.Or(e.err, errors.New("its connection is closed")))
}

// A deferred constraint can wait for another transaction. At the commit it would do so with no
// timeout and with the run locked, for ever if the other is a branch of the same run.
const checkDeferredSQL = `SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED; `

// runInTx runs a step's function in a transaction. After a success that is still open, and part of the result.
func (h *runHost) runInTx(ctx context.Context, s replay.StepAttempt, writer *streams.Writer) (result replay.StepResult, _ error) {
	name := s.Key.Name
	tx, restoreRole, err := h.runner.beginStep(ctx, name)
	if err != nil {
		return stepFailed(err)
	}
	conn := tx.Raw.Conn().PgConn()
	socket, began, fn := conn.Conn(), time.Now(), s.Run
	s.Run = func(ctx context.Context) ([]byte, error) {
		output, err := fn(context.WithValue(ctx, stepTxKey{}, lentTx{tx.Raw}))
		if err == nil && !conn.IsClosed() && !conn.IsBusy() && conn.TxStatus() == 'T' {
			_, err = tx.Raw.Exec(ctx, checkDeferredSQL+restoreRole())
		}
		return output, err
	}
	output, late, err := h.invokeStep(ctx, s, writer)
	if late != nil {
		// The function may still be using the connection. Closing its socket is safe, and frees its locks.
		_ = socket.Close()
		go func() {
			<-late
			tx.Release()
		}()
		return stepFailed(err)
	}

	// pgx closes the connection under a statement whose context ends, and the function may have made one of its own.
	cutShort := ctx.Err() != nil || time.Since(began) >= s.Timeout || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
	switch {
	case conn.IsClosed() && !cutShort, pg.Unwell(err) && conn.TxStatus() == 'E':
		tx.Release()
		return result, &lostTxError{name, err}
	case err != nil:
	case conn.IsClosed():
		err = fmt.Errorf("step %q ran out of time, and its transaction was lost: %w", name, fault.Timeout)
	case conn.IsBusy():
		err = fmt.Errorf("step %q left a query's rows open: close them, or use Exec", name)
	case conn.TxStatus() == 'E':
		err = fmt.Errorf("step %q went on after an SQL error, which had aborted its transaction: return that error, or use a savepoint", name)
	case conn.TxStatus() != 'T':
		err = errLentTx
	default:
		return replay.StepResult{Output: output, Tx: tx}, nil
	}
	tx.Release()
	return stepFailed(err)
}

// stepFailed is the outcome of an error that is the step's own, and no trouble of the host's.
func stepFailed(err error) (replay.StepResult, error) { return replay.StepResult{Err: err}, nil }

// commit adds the step's row to its transaction, and commits that.
func (tx *stepTx) commit(ctx context.Context, write *runs.Write) (pg.Clock, error) {
	clock, err := tx.runner.Runs.AppendIn(ctx, tx.Tx, write)
	recorded := err == nil
	if recorded {
		err = tx.Commit(ctx)
	}
	switch {
	case err == nil, errors.Is(err, runs.ErrFenced):
		return clock, err
	case pg.ReadOnly(err) && tx.SessionWritable(ctx):
		err = fmt.Errorf("step %q made its transaction read-only, so its result cannot be recorded: use a Step", tx.step)
	case pg.Contended(err): // such as a serialization failure
	case !recorded || !pg.Refused(err) || pg.Unwell(err):
		return clock, &lostTxError{tx.step, err}
	}
	return clock, &replay.StepCommitError{Err: err}
}

// beginStep waits for a connection, through any outage, until ctx ends.
// It also returns what gives the SQL that undoes a change of role, since the step's row is written as the worker.
func (r *Runner) beginStep(ctx context.Context, step string) (_ *stepTx, restoreRole func() string, _ error) {
	select {
	case r.txSlots <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	for retry := 3; ; retry++ {
		tx, err := r.DB.Begin(ctx)
		if err == nil {
			if restoreRole, err = roleRestorer(ctx, tx.Raw); err == nil {
				return &stepTx{tx, r, step}, restoreRole, nil
			}
			tx.Rollback()
		}
		if err := pg.Pause(ctx, retry, time.Second); err != nil {
			<-r.txSlots
			return nil, nil, err
		}
	}
}

// roleRestorer notes who a connection is. RESET would not do, since the pool may have set a role of its own.
// The statements are not LOCAL, so that a step's plain SET ROLE does not stay on the pool's connection either.
func roleRestorer(ctx context.Context, tx pgx.Tx) (func() string, error) {
	const key = "towpath.role"
	conn := tx.Conn().PgConn()
	role, known := conn.CustomData()[key].(string)
	if !known {
		// SHOW takes no snapshot, so the step can still choose its isolation level.
		if err := tx.QueryRow(ctx, `SHOW role`, pgx.QueryExecModeExec).Scan(&role); err != nil {
			return nil, err
		}
		conn.CustomData()[key] = role
	}
	user := conn.ParameterStatus("session_authorization")
	return func() string {
		restore := `SET ROLE ` + pgx.Identifier{role}.Sanitize()
		if conn.ParameterStatus("session_authorization") != user {
			restore = `SET SESSION AUTHORIZATION ` + pgx.Identifier{user}.Sanitize() + `; ` + restore
		}
		return restore
	}, nil
}
