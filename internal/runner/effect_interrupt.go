package runner

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

var errInterrupted = fault.New(fault.Cancelled, "the call was interrupted, since its branch or its run was cancelled")

// interruptible has a handler's context cancelled once its effect is given up. The attempt's own
// context goes on, so the handler has until its timeout to return, and its answer counts as any does.
func (r *Runner) interruptible(e *effects.Effect, fn Call) Call {
	which := e.Again()
	return func(ctx context.Context) ([]byte, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		go func() {
			err := r.Bus.Await(ctx, which.GivenUpHint(), func() (bool, error) {
				now, err := r.Effects.Load(ctx, which)
				return now.GivenUp, err
			})
			if err == nil {
				cancel(errInterrupted)
			}
		}()
		return fn(ctx)
	}
}
