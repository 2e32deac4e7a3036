package pg

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Pooler is what a connection pooler in front of the server does. The zero value
// is no pooler, or one that gives each connection a session of its own.
type Pooler struct {
	// SharesSessions means that a connection has a session for one transaction only, as in PgBouncer's
	// transaction mode. LISTEN, a session's lock and SET would then be left behind for other clients.
	SharesSessions bool
	// LosesStatements means that it also does not prepare a connection's statements again in its next session.
	LosesStatements bool
}

// Breaks reports whether a pool's statements would fail behind the pooler.
func (p Pooler) Breaks(cfg *pgxpool.Config) bool {
	mode := cfg.ConnConfig.DefaultQueryExecMode
	return p.LosesStatements && (mode == pgx.QueryExecModeCacheStatement || mode == pgx.QueryExecModeDescribeExec)
}

// Pooler finds out what stands between the pool and the server, and remembers it.
func (db *DB) Pooler(ctx context.Context) (Pooler, error) {
	if known := db.pooler.Load(); known != nil {
		return *known, nil
	}
	conn, err := db.Dial(ctx, "probe")
	if err != nil {
		return Pooler{}, fmt.Errorf("look for a connection pooler: %w", err)
	}
	defer HangUp(conn)
	found, err := findPooler(ctx, db.Pool, conn)
	if err != nil {
		return Pooler{}, fmt.Errorf("look for a connection pooler: %w", err)
	}
	db.pooler.Store(&found)
	return found, nil
}

// A busy pooler may give a connection the same session again by chance, but hardly in every round.
const probeRounds = 8

// findPooler goes by which server process answers. If conn is not direct, it opens a second one like the pool's.
func findPooler(ctx context.Context, pool *pgxpool.Pool, conn *pgx.Conn) (Pooler, error) {
	// A server greets a client with its process id. A pooler makes one up.
	mine, err := serverProcess(ctx, conn)
	if err != nil || mine == conn.PgConn().PID() {
		return Pooler{}, err
	}
	other, err := dial(ctx, pool, "towpath probe")
	if err != nil {
		return Pooler{}, err
	}
	defer HangUp(other)

	// With sessions of their own, conn always gets its process and the other never does. A pooler that reuses
	// the session it freed last gives both the same one. One that takes them in turn moves conn when it asks twice.
	for range probeRounds {
		for _, asking := range []*pgx.Conn{conn, other, conn} {
			process, err := serverProcess(ctx, asking)
			if err != nil {
				return Pooler{}, err
			}
			if (process == mine) != (asking == conn) {
				loses, err := passesStatementsOn(ctx, conn)
				return Pooler{SharesSessions: true, LosesStatements: loses}, err
			}
		}
	}
	return Pooler{}, nil
}

func serverProcess(ctx context.Context, conn *pgx.Conn) (pid uint32, err error) {
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid)
	return pid, err
}

// passesStatementsOn reports whether a prepared statement reaches the server under the client's own
// name for it. A pooler that keeps track of statements gives them names of its own.
func passesStatementsOn(ctx context.Context, conn *pgx.Conn) (passes bool, err error) {
	name := "towpath_probe_" + rand.Text()
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { // which keeps it on one session
		if _, err := tx.Prepare(ctx, name, `SELECT 1`); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_prepared_statements WHERE name = $1)`, pgx.QueryExecModeExec, name).Scan(&passes)
		if err != nil {
			return err
		}
		return conn.Deallocate(ctx, name)
	})
	return passes, err
}
