// Package pg is how Towpath talks to Postgres: one way to run a statement,
// whether alone, in Towpath's transaction or in an application's.
package pg

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Row is one row of a result.
type Row interface {
	Scan(dest ...any) error
}

// Querier runs statements that are written against the default schema.
type Querier interface {
	// Query calls each, which may be nil, for every row of the result.
	Query(ctx context.Context, statement string, args []any, each func(Row) error) error
	// After calls fn once what was written has committed. It is for hints: fn may never run.
	After(ctx context.Context, fn func())
}

// Exec runs a statement whose result is of no interest.
func Exec(ctx context.Context, q Querier, statement string, args ...any) error {
	return q.Query(ctx, statement, args, nil)
}

// One scans a result of at most one row, and reports whether there was one.
func One(ctx context.Context, q Querier, statement string, args []any, dest ...any) (found bool, err error) {
	err = q.Query(ctx, statement, args, func(row Row) error {
		found = true
		return row.Scan(dest...)
	})
	return found, err
}

// Column returns a result of one column.
func Column[T any](ctx context.Context, q Querier, statement string, args ...any) (values []T, err error) {
	err = q.Query(ctx, statement, args, func(row Row) error {
		var v T
		err := row.Scan(&v)
		values = append(values, v)
		return err
	})
	return values, err
}

// A plan is cached when its statement is first used, often while the tables are
// empty and a scan looks cheapest, and outlives that. Towpath's working
// statements all go by index, so they leave the planner no other way. For the
// same reason their joins read "pk = ANY (ARRAY[x])", which only a probe can serve.
const byIndex = `set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
	set_config('enable_mergejoin', 'off', true), set_config('jit', 'off', true),
	set_config('plan_cache_mode', 'force_generic_plan', true)`

// A batch must not wait for one row that somebody holds.
const impatient = `set_config('lock_timeout', '25ms', true)`

// DB is a pool pointed at a schema. As a Querier it commits each statement by
// itself, plans it by index, and gives up quickly on a lock.
type DB struct {
	Pool   *pgxpool.Pool
	Schema Schema

	idleLimit  time.Duration
	sendLimit  atomic.Pointer[sendLimit]
	statements sync.Map
	commits    commitWatch
	failures   failureLog
	demotion   demotionWatch
	pooler     atomic.Pointer[Pooler]
}

// New returns a DB whose transactions the server ends after idleLimit without a
// statement, so that a frozen process cannot keep its locks.
func New(pool *pgxpool.Pool, schema Schema, idleLimit time.Duration) *DB {
	db := &DB{Pool: pool, Schema: schema, idleLimit: idleLimit}
	db.sendLimit.Store(&sendLimit{})
	db.commits.db = db
	db.commits.ctx, db.commits.stop = context.WithCancel(context.Background())
	return db
}

// sendLimit is one setting, as a statement and as a column of a SELECT. Both are empty where the server lacks it.
type sendLimit struct{ statement, column string }

// LimitSending extends the idle limit to a process that froze while a result was
// being sent to it. Its session is not idle, so only the socket can time out.
// Servers other than Linux lack that, and would log each try.
func (db *DB) LimitSending(ctx context.Context) error {
	linux, err := One(ctx, db, `SELECT WHERE version() LIKE '%linux%'`, nil)
	if ms := db.idleLimit.Milliseconds(); linux {
		db.sendLimit.Store(&sendLimit{
			statement: fmt.Sprintf("; SET LOCAL tcp_user_timeout = %d", ms),
			column:    fmt.Sprintf(", set_config('tcp_user_timeout', '%d', true)", ms),
		})
	}
	return err
}

// Close ends the background work. It leaves the pool open.
func (db *DB) Close() {
	db.commits.close()
	db.LogFailures(nil)
}

// SQL points a statement at the schema. Statements must come from a fixed set.
func (db *DB) SQL(statement string) string {
	if db.Schema == DefaultSchema {
		return statement
	}
	cached, ok := db.statements.Load(statement)
	if !ok {
		cached, _ = db.statements.LoadOrStore(statement, db.Schema.SQL(statement))
	}
	return cached.(string) //nolint:forcetypeassert // only strings are stored
}

// Query implements Querier.
func (db *DB) Query(ctx context.Context, statement string, args []any, each func(Row) error) error {
	settings := `SELECT ` + byIndex + `, ` + impatient + db.sendLimit.Load().column
	err := pipeline(ctx, db.Pool, settings, db.SQL(statement), args, each)
	if db.ReplaceIfDemoted(err) {
		err = pipeline(ctx, db.Pool, settings, db.SQL(statement), args, each)
	}
	return db.noted(err)
}

// After implements Querier.
func (db *DB) After(_ context.Context, fn func()) { fn() }

// AwaitDurable returns once all that has committed so far is as durable as the server was told to make it: see 44_durability.sql.
// In a transaction, the commit does the waiting.
func AwaitDurable(ctx context.Context, q Querier) error {
	return Exec(ctx, q, `SELECT towpath.await_durable()`)
}

// Reader returns a Querier for look-ups whose best plan depends on their arguments.
func (db *DB) Reader() Querier { return reader{db} }

type reader struct{ *DB }

func (r reader) Query(ctx context.Context, statement string, args []any, each func(Row) error) error {
	return r.noted(pipeline(ctx, r.Pool, `SELECT set_config('plan_cache_mode', 'force_custom_plan', true), set_config('jit', 'off', true)`,
		r.SQL(statement), args, each))
}

type sender interface {
	SendBatch(ctx context.Context, b *pgx.Batch) pgx.BatchResults
}

// pipeline sends settings and a statement in one round trip and one transaction.
func pipeline(ctx context.Context, to sender, settings, statement string, args []any, each func(Row) error) error {
	var b pgx.Batch
	b.Queue(settings)
	b.Queue(statement, args...).Query(func(rows pgx.Rows) error { return drain(rows, each) })
	return to.SendBatch(ctx, &b).Close()
}

func drain(rows pgx.Rows, each func(Row) error) error {
	defer rows.Close()
	for each != nil && rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	rows.Close()
	return rows.Err()
}

// Dial opens a connection outside the pool, where user code cannot starve it.
func (db *DB) Dial(ctx context.Context, purpose string) (*pgx.Conn, error) {
	return dial(ctx, db.Pool, fmt.Sprintf("%s %s", db.Schema, purpose))
}

func dial(ctx context.Context, like *pgxpool.Pool, applicationName string) (*pgx.Conn, error) {
	cfg := like.Config()
	if cfg.BeforeConnect != nil {
		if err := cfg.BeforeConnect(ctx, cfg.ConnConfig); err != nil {
			return nil, err
		}
	}
	cfg.ConnConfig.OnNotification = nil // with a hook, pgx keeps no notification for WaitForNotification
	cfg.ConnConfig.RuntimeParams["application_name"] = applicationName
	conn, err := pgx.ConnectConfig(ctx, cfg.ConnConfig)
	if err == nil && cfg.AfterConnect != nil {
		if err = cfg.AfterConnect(ctx, conn); err != nil {
			HangUp(conn)
		}
	}
	return conn, err
}

// HangUp closes a connection without waiting long for a server that is gone.
func HangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx)
}
