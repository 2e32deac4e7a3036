package runs

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
)

// SetState publishes a value of a run.
func SetState(ctx context.Context, q pg.Querier, run int64, generation int, c replay.SetState) error {
	return pg.Exec(ctx, q, `
		INSERT INTO towpath.run_state AS s (run_pk, name, value, generation) VALUES ($1, $2, $3::text::json, $5)
		ON CONFLICT (run_pk, name) DO UPDATE
		SET value = excluded.value, generation = excluded.generation, carried = CASE WHEN coalesce(s.generation, 1) = excluded.generation THEN s.carried ELSE s.value END
		WHERE NOT $4::boolean`, run, c.Name, text(c.Value), c.IfUnset, generation)
}

// State reads a value that a run has published.
func (s *Store) State(ctx context.Context, run Key, name string) (value []byte, err error) {
	found, err := pg.One(ctx, s.db, `
		SELECT (SELECT value::text FROM towpath.run_state WHERE run_pk = pk AND name = $3)
		FROM towpath.run WHERE tenant = $1 AND id = $2`, []any{run.Tenant, run.ID, name}, &value)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, run.NotFound()
	case value == nil:
		return nil, fault.New(fault.Pending, "run %q has not published state %q", run.ID, name)
	}
	return value, nil
}
