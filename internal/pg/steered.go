package pg

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Steered returns the pool in the guise of a transaction, for a library that takes one. It is none: each
// statement commits by itself, in one round trip. A query that steer picks, and may reword, is planned
// as Towpath's own statements are.
func (db *DB) Steered(steer func(statement string) (reworded string, picked bool)) pgx.Tx {
	return steered{Pool: db.Pool, db: db, config: db.Pool.Config(), steer: steer}
}

type (
	steered struct {
		*pgxpool.Pool
		notATx

		db     *DB
		config *pgxpool.Config
		steer  func(string) (string, bool)
	}
	// Its methods lie deeper than the pool's, so it supplies only those that a pool lacks.
	notATx struct{ pgx.Tx }

	steeredTx struct {
		pgx.Tx

		steer func(string) (string, bool)
	}
)

// Config spares a copy for each statement. The caller only reads it.
func (s steered) Config() *pgxpool.Config { return s.config }

func (s steered) Query(ctx context.Context, statement string, args ...any) (pgx.Rows, error) {
	if reworded, picked := s.steer(statement); picked {
		return queryByIndex(ctx, s.Pool, s.db.sendLimit.Load().column, reworded, args)
	}
	return s.Pool.Query(ctx, statement, args...)
}

// Begin opens a real transaction, which like our own cannot outlast a frozen process's lease.
// Once one of its queries is picked, the rest are planned by index too.
func (s steered) Begin(ctx context.Context) (pgx.Tx, error) {
	tx, err := s.db.Begin(ctx)
	if err != nil {
		return nil, err
	}
	return steeredTx{tx.Raw, s.steer}, nil
}

func (s steeredTx) Query(ctx context.Context, statement string, args ...any) (pgx.Rows, error) {
	if reworded, picked := s.steer(statement); picked {
		return queryByIndex(ctx, s.Tx, "", reworded, args)
	}
	return s.Tx.Query(ctx, statement, args...)
}

func queryByIndex(ctx context.Context, to sender, moreSettings, statement string, args []any) (pgx.Rows, error) {
	var b pgx.Batch
	b.Queue(`SELECT ` + byIndex + moreSettings)
	b.Queue(statement, args...)
	rows := &pipelined{batch: to.SendBatch(ctx, &b)}
	_, err := rows.batch.Exec()
	if err == nil {
		rows.Rows, err = rows.batch.Query()
	}
	if err != nil {
		_ = rows.batch.Close()
		return nil, err
	}
	return rows, nil
}

// pipelined is a result that ends only with its pipeline, and so fails if the commit does.
type pipelined struct {
	pgx.Rows

	batch pgx.BatchResults
	err   error
}

func (r *pipelined) Next() bool {
	if r.batch != nil && r.Rows.Next() {
		return true
	}
	r.Close()
	return false
}

func (r *pipelined) Close() {
	if r.batch == nil {
		return
	}
	r.Rows.Close()
	r.err = r.Rows.Err()
	if err := r.batch.Close(); r.err == nil {
		r.err = err
	}
	r.batch = nil
}

func (r *pipelined) Err() error { return r.err }
