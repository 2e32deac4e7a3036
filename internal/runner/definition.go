package runner

import (
	"context"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/jobs"
)

// definition is what a worker tells the database of something that it handles.
type definition struct {
	kind        jobs.Kind
	name, queue string
	compensates bool
	defaults    defaults
}

// defaults are what a start or an enqueue takes from its definition, besides the queue.
type defaults struct {
	priority   int
	headers    []byte
	runTimeout time.Duration
}

// route is where a definition's work goes when its starter says nothing else.
type route struct {
	queue    string
	defaults defaults
}

func (o *Options) recorded(maxPayload int) (route, error) {
	headers, err := o.route(maxPayload)
	return route{o.Queue, defaults{priority: o.Priority, headers: headers, runTimeout: o.RunTimeout}}, err
}

// freeze ends registration, and returns all that was registered.
func (r *registry) freeze() []definition {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.frozen = true
	all := slices.Clone(r.plain)
	for name, h := range r.workflows {
		all = append(all, definition{kind: jobs.KindRun, name: name, queue: h.queue, defaults: h.defaults})
	}
	for name, h := range r.effects {
		all = append(all, definition{kind: jobs.KindEffect, name: name, queue: h.queue, compensates: h.compensates(), defaults: h.defaults})
		all = append(all, h.checkDefinitions(name)...)
		if r.hasAuthorizer {
			all = append(all, definition{kind: effects.KindAuthorizer, name: name, queue: h.queue})
		}
	}
	for name, h := range r.plans {
		all = append(all, definition{kind: jobs.KindPlan, name: name, queue: h.queue})
		if h.Check != nil {
			all = append(all, definition{kind: jobs.KindReconcile, name: effects.Subject{Name: name, Plans: true}.String(), queue: jobs.QueueMaintenance})
		}
	}
	return all
}

const recordSQL = `
	INSERT INTO towpath.definition (kind, name, queue, compensates, priority, headers, run_timeout, max_payload)
	SELECT kind, name, queue, compensates, greatest(priority, 1), nullif(headers, '')::json,
	       nullif(timeout, 0) * interval '1 microsecond', $8::integer
	FROM unnest($1::text[], $2::text[], $3::text[], $4::boolean[], $5::smallint[], $6::text[], $7::bigint[])
	     AS d(kind, name, queue, compensates, priority, headers, timeout)
	ORDER BY 1, 2
	ON CONFLICT (kind, name) DO UPDATE
	SET queue = excluded.queue, compensates = excluded.compensates, priority = excluded.priority, headers = excluded.headers,
	    run_timeout = excluded.run_timeout, max_payload = excluded.max_payload`

// recordDefinitions lets SQL and the command line route by name.
func (r *Runner) recordDefinitions(ctx context.Context, definitions []definition) error {
	err := r.DB.Transact(ctx, func(tx *pg.Tx) error {
		return pg.Exec(ctx, tx, recordSQL,
			pg.Pluck(definitions, func(d definition) string { return string(d.kind) }),
			pg.Pluck(definitions, func(d definition) string { return d.name }),
			pg.Pluck(definitions, func(d definition) string { return d.queue }),
			pg.Pluck(definitions, func(d definition) bool { return d.compensates }),
			pg.Pluck(definitions, func(d definition) int { return d.defaults.priority }),
			pg.Pluck(definitions, func(d definition) string { return string(d.defaults.headers) }),
			pg.Pluck(definitions, func(d definition) int64 { return d.defaults.runTimeout.Microseconds() }),
			r.MaxPayload)
	})
	if err != nil {
		return err
	}
	go r.keepRerouting(context.WithoutCancel(ctx))
	return r.reroute(ctx)
}
