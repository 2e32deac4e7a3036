package streams

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Tail returns the last chunks of a stream, oldest first: up to a number, and no more than begin within a size.
func (s *Store) Tail(ctx context.Context, key runs.Key, stream string, chunks, bytes int) (all []Chunk, err error) {
	err = s.db.Query(ctx, `
		SELECT number, value::text, CASE WHEN attempt > 0 THEN step ELSE '' END, attempt FROM (
			SELECT number, value, step, attempt, sum(size) OVER (ORDER BY number DESC ROWS UNBOUNDED PRECEDING) - size AS after FROM towpath.chunk
			WHERE run_pk = (SELECT pk FROM towpath.run WHERE tenant = $1 AND id = $2) AND name = $3 ORDER BY number DESC LIMIT $4) tail
		WHERE after < $5 ORDER BY number`, []any{key.Tenant, key.ID, stream, chunks, bytes}, func(row pg.Row) error {
		var c Chunk
		err := row.Scan(&c.Offset, (*[]byte)(&c.Value), &c.Step, &c.Attempt)
		c.Void = c.Value == nil
		all = append(all, c)
		return err
	})
	return all, err
}
