package scheduler

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/schedules"
)

// Set adds a schedule, or changes the one with this id. Its first tick is the next after now.
//
// It is safe to call at every start-up, from any number of processes: it keeps
// the ticks that were missed meanwhile, and does not undo a pause. After an
// error the stored schedule is as it was.
func Set[In, Out any](ctx context.Context, e *engine.Engine, id string, wf *engine.Workflow[In, Out], in In, spec Spec) error {
	return set(ctx, e, id, wf, in, spec, false, nil)
}

// SetByName is [Set] for a caller that has a workflow's name but not its Go
// definition. No input means null. Each run takes the queue and options that the
// workflow's workers have recorded; until one has, ticks are skipped as [SkipUnhandled].
func SetByName(ctx context.Context, e *engine.Engine, id, workflow string, input json.RawMessage, spec Spec, opts ...engine.OperatorOption) error {
	if len(input) == 0 {
		input = nil
	}
	return set(ctx, e, id, engine.NewWorkflow[json.RawMessage, json.RawMessage](workflow), input, spec, true, opts)
}

func set[In, Out any](ctx context.Context, e *engine.Engine, id string, wf *engine.Workflow[In, Out], in In, spec Spec,
	byName bool, opts []engine.OperatorOption,
) error {
	if store.Of(e).CheckOnly { // programs call this as they start
		return nil
	}
	table, key, err := enter(ctx, e, id)
	if err != nil {
		return err
	}
	template, err := runner.NewRun(wf.Name(), id, in, runner.OptionsOf(wf), store.Of(e).MaxPayload)
	if byName {
		template.Queue = ""
	}
	if err == nil {
		err = table.Set(ctx, key, template, spec.stored(), operator(opts))
	}
	if err != nil {
		return fmt.Errorf("set schedule %q: %w", id, err)
	}
	return nil
}

// enter begins a call that names a schedule.
func enter(ctx context.Context, e *engine.Engine, id string) (table schedules.Store, key schedules.Key, err error) {
	if err := payload.CheckName("the schedule id", id); err != nil {
		return table, key, err
	}
	tenant, err := store.Enter(ctx, e, nil)
	return store.Of(e).Schedules, schedules.Key{Tenant: tenant, ID: id}, err
}
