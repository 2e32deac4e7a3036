package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/runner"
)

// PlanHandler is a plan's registration, to which more can be added before [Engine.Start].
type PlanHandler[Item, Result any] struct {
	runner *runner.Runner
	name   string
	funcs  *runner.PlanFuncs[Item, Result]
}

// Handle makes e work the plan's steps with execute. Call it before [Engine.Start].
//
// Execute is written as an effect's handler is. It must have finished writing
// its usage by the time it returns, since the gate is asked next.
func (p *Plan[Item, Result]) Handle(e *Engine, execute func(context.Context, Item) (Result, error)) *PlanHandler[Item, Result] {
	h := &PlanHandler[Item, Result]{runner.Of(e), p.name, &runner.PlanFuncs[Item, Result]{Execute: execute}}
	runner.HandlePlan(h.runner, p.name, runner.OptionsOf(p), h.funcs)
	return h
}

// Gate registers what is asked ahead of each step. It sees the next item and the
// results so far, and answers [checkpoint.Go], [checkpoint.Stop] or [checkpoint.Pause].
// After an error it is asked again later.
func (h *PlanHandler[Item, Result]) Gate(
	gate func(ctx context.Context, next Item, results []Result) (checkpoint.Decision, error),
) *PlanHandler[Item, Result] {
	h.runner.Amend("plan", h.name, func() error {
		if gate == nil || h.funcs.Gate != nil {
			return errors.New("its Gate takes a function that is not nil, and only once")
		}
		h.funcs.Gate = gate
		return nil
	})
	return h
}

// Check registers how a reconciliation pass asks the provider what became of the step
// that made a plan unknown. Its context has that step's [IdempotencyKey] and [Info].
//
// A result means that the step went through. An error marked [NotApplied] means
// that it did not, and counts once [CheckAfter] has passed. Any other error,
// a failure to connect included, means "ask later".
func (h *PlanHandler[Item, Result]) Check(fn func(context.Context, Item) (Result, error)) *PlanHandler[Item, Result] {
	h.runner.Amend("plan", h.name, func() error {
		if fn == nil || h.funcs.Check != nil {
			return errors.New("its Check takes a function that is not nil, and only once")
		}
		h.funcs.Check = func(ctx context.Context, stored []byte) ([]byte, error) {
			item, err := payload.Decode[Item](stored)
			if err != nil {
				return nil, fmt.Errorf("the step's item: %w", err)
			}
			return encoded(h.runner, fn, item)(ctx)
		}
		return nil
	})
	return h
}
