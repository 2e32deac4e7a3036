package engine

import (
	"context"
	"slices"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// definition is what a worker tells the database of something that it handles.
type definition struct {
	kind        jobs.Kind
	name, queue string
	compensates bool
}

// freeze ends registration, and returns all that was registered.
func (r *registry) freeze() []definition {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.frozen = true
	all := slices.Clone(r.plain)
	for name, h := range r.workflows {
		all = append(all, definition{kind: jobs.KindRun, name: name, queue: h.queue})
	}
	for name, h := range r.effects {
		all = append(all, definition{kind: jobs.KindEffect, name: name, queue: h.queue, compensates: h.compensates()})
		all = append(all, h.checkDefinitions(name)...)
	}
	for name, h := range r.plans {
		all = append(all, definition{kind: jobs.KindPlan, name: name, queue: h.queue})
	}
	return all
}

// recordDefinitions lets SQL and the command line route by name.
func (c *core) recordDefinitions(ctx context.Context, definitions []definition) error {
	return c.DB.Transact(ctx, func(tx *pg.Tx) error {
		return pg.Exec(ctx, tx, `
			INSERT INTO towpath.definition (kind, name, queue, compensates)
			SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::boolean[]) ORDER BY 1, 2
			ON CONFLICT (kind, name) DO UPDATE SET queue = excluded.queue, compensates = excluded.compensates`,
			pg.Pluck(definitions, func(d definition) string { return string(d.kind) }),
			pg.Pluck(definitions, func(d definition) string { return d.name }),
			pg.Pluck(definitions, func(d definition) string { return d.queue }),
			pg.Pluck(definitions, func(d definition) bool { return d.compensates }))
	})
}
