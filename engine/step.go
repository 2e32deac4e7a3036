package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/telemetry"
	"github.com/towpath-dev/towpath/internal/wiring"
)

const defaultStepTimeout = time.Hour

// Step runs fn and records its result, or its last error once it is out of
// attempts. From then on it returns what it recorded.
//
// A step that is interrupted runs again. For a call that must not be repeated, use an [Effect].
func Step[T any](w *Context, name string, fn func(context.Context) (T, error), opts ...StepOption) (T, error) {
	return step[T](w, name, opts, func(s *stepAttempt) error {
		return s.run(func(ctx context.Context) ([]byte, error) {
			v, err := fn(ctx)
			return encodeResult(s, v, err)
		})
	})
}

// Do is a [Step] with no result.
func Do(w *Context, name string, fn func(context.Context) error, opts ...StepOption) error {
	_, err := Step(w, name, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) }, opts...)
	return err
}

// stepAttempt is one try at a step.
type stepAttempt struct {
	w       *Context
	e       *entry
	row     runs.Entry
	timeout time.Duration
}

// step runs attempts until one records a result, or the step has failed for good.
func step[T any](w *Context, name string, opts []StepOption, attempt func(*stepAttempt) error) (T, error) {
	var zero T
	o := gather(options{}, opts, StepOption.forStep)
	policy, timeout, err := o.attempts(defaultStepTimeout)
	if err != nil {
		return zero, fmt.Errorf("step %q: %w", name, err)
	}
	e, err := w.reach(kindStep, name)
	if err != nil {
		return zero, err
	}
	for w.backOff(e); !e.Done() && !w.failIfCancelled(e); w.backOff(e) {
		s := &stepAttempt{w: w, e: e, row: e.next(runs.EntryCompleted), timeout: timeout}
		s.row.Attempt, s.row.StartedAt, s.row.DueAt = e.Attempt+1, w.a.now(), time.Time{}
		var err error
		if kit := w.a.core.Kit; kit != nil && kit.Step(name) != nil {
			err = s.run(kit.Step(name))
		} else {
			err = attempt(s)
		}
		// An error that came with the unwinding is not the step's own.
		w.exitIfUnwinding()
		if err != nil {
			s.failed(err, policy)
		}
	}
	return outcome[T](w, e)
}

func encodeResult[T any](s *stepAttempt, v T, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	what := fmt.Sprintf("the result of step %q", s.row.Name)
	output, err := payload.Encode(what, v, s.w.a.core.MaxPayload)
	if err != nil {
		return nil, Permanent(err)
	}
	return output, nil
}

// run calls fn, and records its result.
func (s *stepAttempt) run(fn wiring.Call) error {
	output, _, err := s.invoke(fn)
	if err == nil {
		s.row.Output = output
		s.w.record(s.e, runs.Write{Entry: s.row})
	}
	return err
}

func (s *stepAttempt) invoke(fn wiring.Call) (output []byte, late <-chan returned, err error) {
	w, a, key := s.w, s.w.a, s.row.EntryKey
	c := &call{
		info: CallInfo{Tenant: a.run.Tenant, RunID: a.run.ID, Attempt: s.row.Attempt, Headers: a.headers},
		key:  func() string { return "tp_" + a.identify(key) },
	}
	w.inStep.Store(true)
	defer w.inStep.Store(false)
	ctx, span := a.core.begin(w.scope.ctx, telemetry.Step, a.run.Workflow, key.Name, c)
	defer func() { span.End(outcomeOf(err), err) }()
	r, late := invoke(ctx, time.Now().Add(s.timeout), a.io.Done(), fn)
	switch {
	case late != nil:
		return nil, late, fault.New(fault.Timeout, "step %q timed out after %s, and ignores its context", key.Name, s.timeout)
	case r.err != nil && r.timedOut:
		return nil, nil, fmt.Errorf("%w: %w", fault.New(fault.Timeout, "step %q timed out after %s", key.Name, s.timeout), r.err)
	}
	return r.output, nil, r.err
}

// failed records an attempt's error, as final or as the start of a backoff.
func (s *stepAttempt) failed(err error, policy retry.Policy) {
	write := runs.Write{Entry: s.row}
	write.Entry.Status, write.Entry.Output = runs.EntryFailed, nil
	class, after := retry.Classify(err)
	if cause := s.w.scope.cause(); cause != nil {
		err = cause
	} else if class != retry.Permanent && s.row.Attempt < policy.Attempts {
		write.Entry.Status, write.DueIn = runs.EntryRetrying, new(max(policy.Delay(s.row.Attempt, rand.Float64()), after))
	}
	write.Entry.Error = fault.Encode(err)
	s.w.record(s.e, write)
}

// backOff waits out the pause after a failed attempt, holding no place in a Map's limit meanwhile.
func (w *Context) backOff(e *entry) {
	if e.Status != runs.EntryRetrying {
		return
	}
	waiter := w.watch()
	over := func() bool { return e.Done() || w.scope.cause() != nil }
	for !over() {
		w.slot.leave(w, waiter, e)
		for !over() && w.a.now().Before(e.DueAt) {
			w.block(waiter, e.DueAt)
		}
		w.slot.reenter(w, waiter, over)
		// Another worker may have made an attempt while this pass was parked.
		if !w.a.now().Before(e.DueAt) {
			break
		}
	}
	if !e.Done() {
		w.admit(e)
	}
}
