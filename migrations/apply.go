package migrations

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/zap"
)

// Apply creates the schema, or brings it up to date. It leaves a current schema
// alone, and fails on one that [Check] would call too new.
//
// Any number of processes may call it at once. It uses one connection at a time
// and keeps no session state, so it works through PgBouncer in transaction mode.
// If it is interrupted, the next call carries on from the last whole migration.
func Apply(ctx context.Context, pool *pgxpool.Pool, cfg Config) error {
	c, err := newCatalog(cfg)
	if err != nil {
		return err
	}
	logger := cmp.Or(cfg.Logger, zap.NewNop())

	// River's migrations cannot share a transaction: one adds an enum value that
	// a later one uses.
	for {
		began := time.Now()
		m, applied, err := c.applyNext(ctx, pool)
		if err != nil || !applied {
			return err
		}
		logger.Info("applied "+m.String(), zap.String("schema", string(c.schema)), zap.Duration("took", time.Since(began)))
	}
}

// takeLock waits for other migrators however short the role's timeouts are, then
// restores lock_timeout, which is the operator's guard against DDL that stalls
// live traffic. A frozen migrator loses the lock after a minute.
const takeLock = `
	SET LOCAL statement_timeout = 0;
	SET LOCAL idle_in_transaction_session_timeout = '1min';
	SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) IS NOT NULL; -- from Postgres 17
	SELECT set_config('towpath_migrate.lock_timeout', current_setting('lock_timeout'), true);
	SET LOCAL lock_timeout = 0;
	SELECT pg_advisory_xact_lock(%d);
	SELECT set_config('lock_timeout', current_setting('towpath_migrate.lock_timeout'), true)`

// applyNext applies the first migration that the schema lacks, if there is one.
func (c *catalog) applyNext(ctx context.Context, pool *pgxpool.Pool) (m migration, applied bool, err error) {
	// At a stricter level the snapshot would predate the lock, and hide the work
	// of whoever held it.
	tx, err := pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err != nil {
		return m, false, fmt.Errorf("migrate schema %q: %w", c.schema, err)
	}
	defer tx.Rollback(ctx)

	if _, err := tx.Exec(ctx, fmt.Sprintf(takeLock, c.lockKey())); err != nil {
		return m, false, fmt.Errorf("wait for other processes to migrate schema %q: %w", c.schema, err)
	}
	s, err := readState(ctx, tx, c.schema)
	if err != nil {
		return m, false, err
	}
	if err := c.refuseNewer(s); err != nil {
		return m, false, err
	}
	next := slices.IndexFunc(c.migrations, func(m migration) bool { return !s.has(m) })
	if next < 0 {
		return m, false, nil
	}

	m = c.migrations[next]
	if _, err = tx.Exec(ctx, m.sql); err == nil {
		err = tx.Commit(ctx)
	}
	if err != nil {
		return m, false, fmt.Errorf("apply %s to schema %q: %w", m, c.schema, err)
	}
	return m, true, nil
}

// lockKey must never change: different builds exclude each other by it.
func (c *catalog) lockKey() uint64 {
	hash := fnv.New64a()
	hash.Write([]byte("towpath migrations " + c.schema))
	return hash.Sum64() >> 1 // fits a bigint
}
