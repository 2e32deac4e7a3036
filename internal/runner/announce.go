package runner

import (
	"context"
	"slices"

	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/jobs"
)

// Announce adds a definition that has no handler. Other workers see it for as long as this one is up.
func (r *Runner) Announce(kind jobs.Kind, name string) {
	r.registry.change(string(kind), name, func() error {
		if !r.registry.hasPlain(kind, name) {
			r.registry.plain = append(r.registry.plain, definition{kind: kind, name: name, queue: jobs.QueueMaintenance})
		}
		return nil
	})
}

// Announced reports whether this worker, or any other that is up, has announced a definition.
func (r *Runner) Announced(ctx context.Context, kind jobs.Kind, name string) (bool, error) {
	r.registry.mu.Lock()
	here := r.registry.hasPlain(kind, name)
	r.registry.mu.Unlock()
	if here {
		return true, nil
	}
	return definitions.Live(ctx, r.DB, kind, name)
}

func (r *registry) hasPlain(kind jobs.Kind, name string) bool {
	return slices.ContainsFunc(r.plain, func(d definition) bool { return d.kind == kind && d.name == name })
}
