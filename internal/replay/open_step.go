package replay

import (
	"context"
	"errors"

	"github.com/petermattis/goid"

	"github.com/towpath-dev/towpath/internal/fault"
)

// An open step is one whose work is done between two calls, as in the callbacks of an SDK. Their goroutine must never be
// unwound. So the branch is lent to a goroutine of the step's own, which makes an ordinary step whose function waits for the second call.

// OpenStep is a step that has begun.
type OpenStep struct {
	owner   int64 // the branch's own goroutine
	running chan context.Context
	result  chan StepResult
	over    chan struct{} // closed once the branch is its owner's again
	err     error         // set by then
}

// ErrStopping is what an open step gives where any other call would have unwound the run.
var ErrStopping = &fault.Error{Code: "stopping", Message: "the run is stopping on this worker, so nothing more is recorded: return this error"}

var errAbandoned = errors.New("the step was begun, and the code went on without completing it")

// BeginStep begins a step. If that has its outcome already, the context is nil. Otherwise the caller goes on to call End.
// Either way, value holds the result once the step is over.
func BeginStep[T any](b *Branch, name string, s Step, value *T) (*OpenStep, context.Context, error) {
	step := &OpenStep{running: make(chan context.Context, 1), result: make(chan StepResult, 1), over: make(chan struct{}), err: ErrStopping}
	if err := b.lend(step, name); err != nil {
		return nil, nil, err
	}
	s.Run = func(ctx context.Context) ([]byte, error) {
		step.running <- ctx
		select {
		case r := <-step.result:
			return r.Output, r.Err
		case <-b.a.writes.Done():
			return nil, ErrStopping
		case <-step.over:
			return nil, ErrStopping
		}
	}
	go func() {
		defer close(step.over)
		b.lock()
		defer b.unlock()
		defer func() { b.goroutine, b.begun, b.exiting = step.owner, nil, false }()
		b.goroutine = goid.Get()
		*value, step.err = runStep[T](b, name, s)
	}()
	select {
	case ctx := <-step.running:
		return step, ctx, nil
	case <-step.over:
		return step, nil, step.err
	}
}

// lend hands the branch over to a step, from whichever goroutine.
func (b *Branch) lend(step *OpenStep, name string) error {
	b.lock()
	defer b.unlock()
	b.abandonOpenStep()
	switch {
	case b.a.exit != nil, b.exiting, panicking():
		return ErrStopping
	case b.goroutine == 0 || b.begun != nil || b.thread.place == 0:
		return b.a.block("step %q was begun while its branch was in another durable call, or had ended: "+
			"call BeginStep one at a time, while the branch waits inside the SDK; then retry the run", name)
	}
	step.owner, b.begun = b.goroutine, step
	return nil
}

// End records how the step went, and returns its error as replay will. Only the first call counts, and any other gives a conflict.
func (s *OpenStep) End(output []byte, err error) error {
	first := s.offer(StepResult{Output: output, Err: err})
	<-s.over
	if !first && s.err == nil {
		return fault.New(fault.Conflict, "the step has its result already")
	}
	return s.err
}

func (s *OpenStep) offer(r StepResult) bool {
	select {
	case <-s.over:
		return false
	default:
	}
	select {
	case s.result <- r:
		return true
	default:
		return false
	}
}

// abandonOpenStep fails a step that the code has left open. Were it left out of the
// journal, replay would give its call the result of the next one with that name.
func (b *Branch) abandonOpenStep() {
	if step := b.begun; step != nil {
		step.offer(StepResult{Err: errAbandoned})
		b.outside(func() { <-step.over })
	}
}
