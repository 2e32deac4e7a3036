package engine

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
)

// BegunStep is a step whose work its caller does, between [BeginStep] and [BegunStep.Complete].
type BegunStep[T any] struct {
	open  *replay.OpenStep
	ctx   context.Context // nil if it was done already
	name  string
	limit int
	value T
}

// BeginStep begins a [Step] inside a loop that an SDK drives. If the step is [BegunStep.Done], use its value. Otherwise
// do the work, and then complete it or fail it. The error is the step's own if that is what was recorded.
//
// Unlike other durable calls, these may be made from another goroutine, one at a time, while the branch waits inside the SDK.
// They never park or unwind. If the run must stop on this worker they return an error, which the code should return.
//
// The step has one attempt, of up to an hour. It fails if the branch makes its next call, or returns, without ending it.
func BeginStep[T any](w *Context, name string) (*BegunStep[T], error) {
	o := options{}
	Retry{Attempts: 1}.forStep(&o)
	policy, timeout, err := o.Attempts(defaultStepTimeout)
	if err != nil {
		return nil, err
	}
	s := &BegunStep[T]{name: name, limit: w.branch().MaxPayload()}
	if s.open, s.ctx, err = replay.BeginStep(w.branch(), name, replay.Step{Retry: policy, Timeout: timeout}, &s.value); err != nil {
		return nil, err
	}
	return s, nil
}

// Done reports whether the step had its result already, so that its work must not be done again.
func (s *BegunStep[T]) Done() bool { return s.ctx == nil }

// Value returns the recorded result, once the step is done or has been completed.
func (s *BegunStep[T]) Value() T { return s.value }

// Context returns the context for the step's work, as a [Step]'s function gets it. It is nil if the step is done.
func (s *BegunStep[T]) Context() context.Context { return s.ctx }

// Complete records the result. A step that has ended already gives [ErrConflict], or the error that it ended with.
func (s *BegunStep[T]) Complete(v T) error {
	return s.open.End(payload.Encode(fmt.Sprintf("the result of step %q", s.name), v, s.limit))
}

// Fail records an error, and returns it as [BeginStep] will on replay. If the run fails with that, a retry does the step again.
func (s *BegunStep[T]) Fail(err error) error { return s.open.End(nil, Permanent(err)) }
