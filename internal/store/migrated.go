package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/towpath-dev/towpath/internal/pg"
)

// newestRelation came with the last migration that a client needs.
const newestRelation = "held_run"

// checkMigrated asks the catalog, since a statement on a missing table would
// abort the caller's transaction. It asks through that transaction, since the
// caller may hold the pool's last connection.
func (s *Stores) checkMigrated(ctx context.Context, q pg.Querier) error {
	if s.migrated.Load() {
		return nil
	}
	if q == nil {
		q = s.DB
	}
	tables, err := pg.Column[string](ctx, q, `
		SELECT c.relname::text FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = $1 AND c.relname IN ('run', $2)`, string(s.DB.Schema), newestRelation)
	switch {
	case err != nil:
		return fmt.Errorf("reach the database: %w", err)
	case !slices.Contains(tables, "run"):
		return s.DB.Schema.NeedsMigrating("is not migrated")
	case !slices.Contains(tables, newestRelation):
		return s.DB.Schema.NeedsMigrating("is older than this build")
	}
	s.migrated.Store(true)
	return nil
}
