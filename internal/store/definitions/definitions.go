// Package definitions owns the table in which workers say what they handle, so that SQL and the command line can route work by name.
package definitions

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// Definition is one thing that a worker handles, and what its work gets unless the starter says otherwise.
type Definition struct {
	Kind        jobs.Kind
	Name, Queue string
	Compensates bool
	Priority    int
	Headers     []byte
	RunTimeout  time.Duration
	Shapes      Shapes
}

// The rows are sorted so that workers which start together lock them in the same order.
const recordSQL = `
	INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload, input_shape, result_shape)
	SELECT kind, name, queue, compensates, greatest(priority, 1), nullif(headers, '')::json,
	       nullif(timeout, 0) * interval '1 microsecond', $8::integer, nullif(input, '')::jsonb, nullif(result, '')::jsonb
	FROM unnest($1::text[], $2::text[], $3::text[], $4::boolean[], $5::smallint[], $6::text[], $7::bigint[], $9::text[], $10::text[])
	     AS d(kind, name, queue, compensates, priority, headers, timeout, input, result)
	ORDER BY 1, 2
	ON CONFLICT (kind, name) DO UPDATE
	SET queue = excluded.queue, compensates = excluded.compensates, priority = excluded.priority, headers = excluded.headers,
	    run_timeout = excluded.run_timeout, max_payload = excluded.max_payload,
	    input_shape = excluded.input_shape, result_shape = excluded.result_shape`

// Record stores a worker's definitions, in place of any others of the same kind and name.
func Record(ctx context.Context, tx pg.Querier, all []Definition, maxPayload int) error {
	return pg.Exec(ctx, tx, recordSQL,
		pg.Pluck(all, func(d Definition) string { return string(d.Kind) }),
		pg.Pluck(all, func(d Definition) string { return d.Name }),
		pg.Pluck(all, func(d Definition) string { return d.Queue }),
		pg.Pluck(all, func(d Definition) bool { return d.Compensates }),
		pg.Pluck(all, func(d Definition) int { return d.Priority }),
		pg.Pluck(all, func(d Definition) string { return string(d.Headers) }),
		pg.Pluck(all, func(d Definition) int64 { return d.RunTimeout.Microseconds() }),
		maxPayload,
		pg.Pluck(all, func(d Definition) string { return string(d.Shapes.Input.JSON()) }),
		pg.Pluck(all, func(d Definition) string { return string(d.Shapes.Result.JSON()) }))
}

// AddIfMissing stores a definition that has only a queue, unless there is one already.
func AddIfMissing(ctx context.Context, q pg.Querier, kind jobs.Kind, name, queue string) error {
	return pg.Exec(ctx, q, `INSERT INTO towpath.definition (kind, name, queue, compensates) VALUES ($1, $2, $3, false) ON CONFLICT DO NOTHING`,
		string(kind), name, queue)
}

// Remove deletes a definition, and reports whether there was one.
func Remove(ctx context.Context, q pg.Querier, kind jobs.Kind, name string) (bool, error) {
	return pg.One(ctx, q, `DELETE FROM towpath.definition WHERE kind = $1 AND name = $2 RETURNING true`, []any{string(kind), name}, nil)
}

// HandledApartFrom returns the names of one kind that are handled by those live workers which handle none of the given names.
func HandledApartFrom(ctx context.Context, q pg.Querier, kind jobs.Kind, names []string) ([]string, error) {
	prefix := string(kind) + ":"
	return pg.Column[string](ctx, q, `
		SELECT DISTINCT substr(handle, length($1::text) + 1) FROM towpath.worker_lease, unnest(handles) AS handle
		WHERE expires_at > clock_timestamp() AND NOT handles && $2::text[] AND starts_with(handle, $1)`,
		prefix, append([]string{}, pg.Pluck(names, func(name string) string { return prefix + name })...))
}
