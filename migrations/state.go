package migrations

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/internal/pg"
)

// A state is what one schema records of its migrations.
type state struct {
	applied  map[line][]int
	breaking int // the newest Towpath version that is not marked compatible
}

// querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

const (
	// to_regclass would answer from the session's cache, which waiting for an
	// advisory lock does not refresh.
	selectVersionTables = `
		SELECT c.relname::text
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = $1 AND c.relname IN ('river_migration', 'towpath_migration')`

	// River's table has no line column before its version 5.
	selectRiverVersions = `
		SELECT version FROM towpath.river_migration m WHERE coalesce(to_jsonb(m) ->> 'line', 'main') = 'main'`

	selectTowpathVersions = `SELECT version, compatible FROM towpath.towpath_migration`
)

// readState prepares no statement, so it works through any pooler however the
// pool is configured.
func readState(ctx context.Context, db querier, schema pg.Schema) (state, error) {
	s := state{applied: map[line][]int{}}
	rows, _ := db.Query(ctx, selectVersionTables, pgx.QueryExecModeExec, string(schema))
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])

	if err == nil && slices.Contains(tables, "river_migration") {
		rows, _ = db.Query(ctx, schema.SQL(selectRiverVersions), pgx.QueryExecModeExec)
		s.applied[riverLine], err = pgx.CollectRows(rows, pgx.RowTo[int])
	}
	if err == nil && slices.Contains(tables, "towpath_migration") {
		var version int
		var compatible bool
		rows, _ = db.Query(ctx, schema.SQL(selectTowpathVersions), pgx.QueryExecModeExec)
		_, err = pgx.ForEachRow(rows, []any{&version, &compatible}, func() error {
			s.applied[towpathLine] = append(s.applied[towpathLine], version)
			if !compatible {
				s.breaking = max(s.breaking, version)
			}
			return nil
		})
	}
	if err != nil {
		return state{}, fmt.Errorf("read the version of schema %q: %w", schema, err)
	}
	return s, nil
}

func (s state) has(m migration) bool { return slices.Contains(s.applied[m.line], m.version) }

func (s state) versions() Versions {
	return Versions{Towpath: s.version(towpathLine), River: s.version(riverLine)}
}

// version counts up to the first gap, which a script applied by hand can leave.
func (s state) version(l line) int {
	version := 0
	for slices.Contains(s.applied[l], version+1) {
		version++
	}
	return version
}
