package runner

import (
	"context"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/definitions"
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
	shapes     definitions.Shapes
}

// route is where a definition's work goes when its starter says nothing else.
type route struct {
	queue    string
	defaults defaults
}

func (o *Options) recorded(maxPayload int) (route, error) {
	headers, err := o.route(maxPayload)
	return route{o.Queue, defaults{priority: o.Priority, headers: headers, runTimeout: o.RunTimeout, shapes: o.Shapes}}, err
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
		all = append(all, definition{kind: jobs.KindPlan, name: name, queue: h.queue, defaults: defaults{shapes: h.shapes}})
		if h.Check != nil {
			all = append(all, definition{kind: jobs.KindReconcile, name: effects.Subject{Name: name, Plans: true}.String(), queue: jobs.QueueMaintenance})
		}
	}
	return all
}

func (d definition) stored() definitions.Definition {
	return definitions.Definition{
		Kind: d.kind, Name: d.name, Queue: d.queue, Compensates: d.compensates,
		Priority: d.defaults.priority, Headers: d.defaults.headers, RunTimeout: d.defaults.runTimeout, Shapes: d.defaults.shapes,
	}
}

// recordDefinitions lets SQL and the command line route by name.
func (r *Runner) recordDefinitions(ctx context.Context, all []definition) error {
	err := r.DB.Transact(ctx, func(tx *pg.Tx) error {
		if err := definitions.Record(ctx, tx, pg.Pluck(all, definition.stored), r.MaxPayload); err != nil {
			return err
		}
		return r.forgetStaleSignals(ctx, tx)
	})
	if err != nil {
		return err
	}
	go r.keepRerouting(context.WithoutCancel(ctx))
	return r.reroute(ctx)
}
