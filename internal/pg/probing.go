package pg

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The plan is made afresh, since one from when the table was empty may have it as the outer side.
const byProbe = `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_hashjoin', 'off', true),
	set_config('enable_mergejoin', 'off', true), set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_custom_plan', true)`

// Probing is for a library's query that joins a few rows to a large table. Fn gets a connection in the guise
// of a transaction, on which Query has the planner probe an index for each row. It is no transaction: a query
// commits by itself in one round trip, so a frozen process holds no lock.
func (db *DB) Probing(ctx context.Context, fn func(pgx.Tx) error) error {
	conn, err := db.Pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	p := &probing{pooled: conn}
	err = fn(p)
	return cmp.Or(err, p.finish())
}

type (
	pooled = pgxpool.Conn
	// Its methods lie deeper than the connection's, so it supplies only those that a connection lacks.
	notATx struct{ pgx.Tx }

	probing struct {
		*pooled
		notATx

		open pgx.BatchResults
	}
)

func (p *probing) Query(ctx context.Context, statement string, args ...any) (pgx.Rows, error) {
	if err := p.finish(); err != nil {
		return nil, err
	}
	var b pgx.Batch
	b.Queue(byProbe)
	b.Queue(statement, args...)
	p.open = p.SendBatch(ctx, &b)
	if _, err := p.open.Exec(); err != nil {
		return nil, err
	}
	return p.open.Query()
}

// finish waits for the last query's commit.
func (p *probing) finish() (err error) {
	if p.open != nil {
		err, p.open = p.open.Close(), nil
	}
	return err
}
