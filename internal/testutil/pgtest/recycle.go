package pgtest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/internal/pg"
)

// Migrating a schema costs more than most tests do. So one that a passing test has
// finished with is emptied and used again, if it is still as the migrations left it.
type spare struct {
	name, shape string
	freedAt     time.Time
}

var spares struct {
	sync.Mutex

	waiting []spare
}

// By now the last user's pool has closed, and the statements of its killed workers have ended.
const coolOff = time.Second

// The shape changes with any DDL but moving the clock, and with the rows that say which version the schema is.
// A schema that has grown is not used again either, since its statistics would change plans.
const shapeSQL = `
	WITH n AS MATERIALIZED (
		SELECT oid, xmin, ARRAY(SELECT oid FROM pg_class WHERE relnamespace = s.oid AND relkind = 'r') AS tables
		FROM pg_namespace s WHERE nspname = '%[1]s')
	SELECT md5(concat(
		(SELECT string_agg(concat(oid, ' ', xmin, ' ', relpages > 8), ',' ORDER BY oid) FROM pg_class WHERE relnamespace = n.oid),
		(SELECT string_agg(concat(oid, ' ', xmin), ',' ORDER BY oid) FROM pg_proc WHERE pronamespace = n.oid AND proname <> 'clock_skip'),
		(SELECT count(*) FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (tables)),
		(SELECT sum(xmin::text::bigint) FROM pg_trigger WHERE tgrelid = ANY (tables)),
		(SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = ANY (tables)),
		(SELECT max(pg_relation_size(t)) > 65536 FROM unnest(tables) t), n.xmin,
		(SELECT sum(xmin::text::bigint) FROM %[1]s.towpath_migration), ' ', (SELECT sum(xmin::text::bigint) FROM %[1]s.river_migration)))
	FROM n`

// The lock fails if anybody is still at work there. The role keeps triggers from refusing, and needs a superuser.
const emptySQL = `
	DO $$
	DECLARE r record;
	BEGIN
		SET LOCAL session_replication_role = replica;
		SET LOCAL synchronous_commit = off;
		FOR r IN SELECT oid::regclass AS name, relkind FROM pg_class
		         WHERE relnamespace = '%[1]s'::regnamespace AND relkind IN ('r', 'S') AND relname NOT LIKE '%%\_migration' AND relname NOT LIKE 'server%%' LOOP
			IF r.relkind = 'S' THEN
				PERFORM setval(r.name, 1, false);
			ELSE
				EXECUTE format('LOCK %%s IN EXCLUSIVE MODE NOWAIT; DELETE FROM %%1$s', r.name);
			END IF;
		END LOOP;
		CREATE OR REPLACE FUNCTION %[1]s.clock_skip() RETURNS interval LANGUAGE sql STABLE AS 'SELECT interval ''0''';
		UPDATE %[1]s.server SET last_break = NULL;
		UPDATE %[1]s.server_start SET calls_go = true;
	END $$`

// housekeeping is the pool that looks after the spares. A new connection for each would cost more than the work.
var housekeeping *pgxpool.Pool

func withConn(ctx context.Context, use func(*pgx.Conn) error) error {
	return housekeeping.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return use(conn.Conn()) })
}

func shapeOf(ctx context.Context, conn *pgx.Conn, name string) (shape string, err error) {
	err = conn.QueryRow(ctx, fmt.Sprintf(shapeSQL, name), pgx.QueryExecModeSimpleProtocol).Scan(&shape)
	return shape, err
}

func (s spare) free() {
	spares.Lock()
	defer spares.Unlock()
	s.freedAt = time.Now()
	spares.waiting = append(spares.waiting, s)
}

// takeSpare returns an emptied schema, or one with no name if there is none to be had.
func takeSpare(ctx context.Context) (spare, error) {
	spares.Lock()
	if len(spares.waiting) == 0 || time.Since(spares.waiting[0].freedAt) < coolOff {
		spares.Unlock()
		return spare{}, nil
	}
	s := spares.waiting[0]
	spares.waiting = spares.waiting[1:]
	spares.Unlock()

	var emptied bool
	err := withConn(ctx, func(conn *pgx.Conn) error {
		if shape, err := shapeOf(ctx, conn, s.name); err == nil && shape == s.shape {
			_, err := conn.Exec(ctx, fmt.Sprintf(emptySQL, s.name))
			emptied = err == nil
		}
		return nil
	})
	if err != nil || emptied {
		return s, err
	}
	return spare{}, pg.DropSchema(ctx, housekeeping, s.name)
}

func dropSpares(ctx context.Context) (err error) {
	for _, s := range spares.waiting {
		err = errors.Join(err, pg.DropSchema(ctx, housekeeping, s.name))
	}
	return err
}
