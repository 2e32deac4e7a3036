package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// TxStep is a [Step] whose SQL commits in the transaction that records its
// result, and so exactly once, though fn itself may run again.
//
// Fn must use only tx for the database, and leave its end to the engine. The
// server ends a transaction that sits idle for longer than [Config].Lease.
func TxStep[T any](w *Context, name string, fn func(context.Context, pgx.Tx) (T, error), opts ...StepOption) (T, error) {
	return step[T](w, name, opts, func(s *stepAttempt) error {
		return s.runInTx(func(ctx context.Context, tx pgx.Tx) ([]byte, error) {
			v, err := fn(ctx, tx)
			return encodeResult(s, v, err)
		})
	})
}

// TxDo is a [TxStep] with no result.
func TxDo(w *Context, name string, fn func(context.Context, pgx.Tx) error, opts ...StepOption) error {
	_, err := TxStep(w, name, func(ctx context.Context, tx pgx.Tx) (struct{}, error) { return struct{}{}, fn(ctx, tx) }, opts...)
	return err
}

// lentTx is a step's transaction, which the step may not end.
type lentTx struct{ pgx.Tx }

var errLentTx = Permanent(errors.New("a TxStep must not end its transaction: return a result to commit it, or an error to roll it back"))

func (lentTx) Commit(context.Context) error   { return errLentTx }
func (lentTx) Rollback(context.Context) error { return errLentTx }

// A deferred constraint can wait for another transaction. At the commit it would do so with no
// timeout and with the run locked, for ever if the other is a branch of the same run.
const checkDeferredSQL = `SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED`

func (s *stepAttempt) runInTx(fn func(context.Context, pgx.Tx) ([]byte, error)) error {
	w, c := s.w, s.w.a.core
	tx, err := c.beginStep(w.scope.ctx)
	if err != nil {
		return err
	}
	conn := tx.Raw.Conn().PgConn()
	socket := conn.Conn()
	end := func() {
		tx.Rollback()
		<-c.txSlots
	}

	began := time.Now()
	output, late, err := s.invoke(func(ctx context.Context) ([]byte, error) {
		output, err := fn(ctx, lentTx{tx.Raw})
		if err == nil && !conn.IsClosed() && !conn.IsBusy() && conn.TxStatus() == 'T' {
			_, err = tx.Raw.Exec(ctx, checkDeferredSQL)
		}
		return output, err
	})
	if late != nil {
		// Fn may still be using the connection. Closing its socket is safe, and frees its locks.
		_ = socket.Close()
		go func() {
			<-late
			end()
		}()
		return err
	}
	defer end()

	// pgx closes the connection under a statement whose context ends, and fn may have made one of its own.
	cutShort := w.scope.ctx.Err() != nil || time.Since(began) >= s.timeout ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
	switch {
	case conn.IsClosed() && !cutShort, pg.Unwell(err) && conn.TxStatus() == 'E':
		s.lostTransaction(err)
	case err != nil:
		return err
	case conn.IsClosed():
		return fmt.Errorf("step %q ran out of time, and its transaction was lost: %w", s.row.Name, ErrTimeout)
	case conn.IsBusy():
		return fmt.Errorf("step %q left a query's rows open: close them, or use Exec", s.row.Name)
	case conn.TxStatus() == 'E':
		return fmt.Errorf("step %q went on after an SQL error, which had aborted its transaction: return that error, or use a savepoint", s.row.Name)
	case conn.TxStatus() != 'T':
		return errLentTx
	}

	s.row.Output = output
	recorded := false
	err = w.tryCommit(s.e, &runs.Write{Entry: s.row}, func(ctx context.Context, write *runs.Write) (pg.Clock, error) {
		clock, err := c.Runs.AppendIn(ctx, tx, write)
		if recorded = err == nil; recorded {
			err = tx.Commit(ctx)
		}
		return clock, err
	})
	switch {
	case errors.Is(err, runs.ErrFenced):
		w.check(err)
	case pg.ReadOnly(err) && tx.SessionWritable(w.a.io):
		return fmt.Errorf("step %q made its transaction read-only, so its result cannot be recorded: use a Step", s.row.Name)
	case pg.Contended(err):
	case err != nil && (!recorded || !pg.Refused(err) || pg.Unwell(err)):
		s.lostTransaction(err)
	}
	return err // such as a serialization failure
}

// lostTransaction ends the pass, and spends no attempt. The commit may have landed, or may
// yet. Giving the run up waits for its lock, so the next pass finds out from the journal.
func (s *stepAttempt) lostTransaction(err error) {
	err = cmp.Or(err, errors.New("its connection is closed"))
	s.w.a.abort(departure{crash: fmt.Sprintf("%s lost its transaction: %v", describe(s.e), err)})
	s.w.exit()
}

// beginStep waits for a connection, through any outage, until ctx ends.
func (c *core) beginStep(ctx context.Context) (*pg.Tx, error) {
	select {
	case c.txSlots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for retry := 3; ; retry++ {
		tx, err := c.DB.Begin(ctx)
		if err == nil {
			return tx, nil
		}
		if err := pg.Pause(ctx, retry, time.Second); err != nil {
			<-c.txSlots
			return nil, err
		}
	}
}
