package wiring

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/pg"
)

// checkMigrated asks the catalog, since a statement on a missing table would
// abort the caller's transaction. It asks through that transaction, since the
// caller may hold the pool's last connection.
func (p *Parts) checkMigrated(ctx context.Context, q pg.Querier) error {
	if p.migrated.Load() {
		return nil
	}
	if q == nil {
		q = p.DB
	}
	found, err := pg.One(ctx, q, `
		SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = $1 AND c.relname = 'run'`, []any{string(p.DB.Schema)})
	switch {
	case err != nil:
		return fmt.Errorf("reach the database: %w", err)
	case !found:
		return p.DB.Schema.NeedsMigrating("is not migrated")
	}
	p.migrated.Store(true)
	return nil
}
