package runner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/riverqueue/river"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/store/retention"
)

// registry is what this process handles. It is read without its lock once frozen.
type registry struct {
	log *zap.Logger

	mu        sync.Mutex
	frozen    bool
	errs      []error
	workflows map[string]*workflowHandler
	effects   map[string]*effectHandler
	plans     map[string]*planHandler
	plain     []definition
	events    []retention.Rule

	webhooks []Webhook

	hasAuthorizer bool
}

// change applies a registration, or keeps its error for Start.
func (r *registry) change(what, name string, apply func() error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.frozen {
		r.log.Error("registered after Start, and so ignored: register it earlier", zap.String(what, name))
		return
	}
	if err := apply(); err != nil {
		r.errs = append(r.errs, fmt.Errorf("%s %q: %w", what, name, err))
	}
}

// register adds a handler whose definition was checked with the given result.
func register[H any](handlers map[string]*H, name string, h *H, checked error, noFunc bool) error {
	switch {
	case checked != nil:
		return checked
	case noFunc:
		return errors.New("its function is nil")
	case handlers[name] != nil:
		return errors.New("it has two handlers: remove one, or give it another name")
	}
	handlers[name] = h
	return nil
}

func (r *registry) problems() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(r.errs...)
}

// HandlesEffect reports whether this process has an effect's handler.
func (r *Runner) HandlesEffect(name string) bool {
	r.registry.mu.Lock()
	defer r.registry.mu.Unlock()
	return r.registry.effects[name] != nil
}

func (r *registry) workflowNames() []string { return slices.Collect(maps.Keys(r.workflows)) }

// HandleJobs registers a plain River worker.
func HandleJobs[T river.JobArgs](r *Runner, worker river.Worker[T]) {
	var args T
	r.registry.change("job", args.Kind(), func() error {
		if worker == nil {
			return errors.New("its worker is nil")
		}
		var queue string
		if withOpts, ok := river.JobArgs(args).(river.JobArgsWithInsertOpts); ok {
			queue = withOpts.InsertOpts().Queue
		}
		if err := river.AddWorkerSafely(r.Jobs.Workers, worker); err != nil {
			return err
		}
		r.registry.plain = append(r.registry.plain, definition{kind: "river", name: args.Kind(), queue: cmp.Or(queue, river.QueueDefault)})
		return nil
	})
}

// Amend changes a registration that has been made. An error, like one in registering, is kept for Start.
func (r *Runner) Amend(what, name string, apply func() error) { r.registry.change(what, name, apply) }
