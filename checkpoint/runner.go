package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/retry"
)

// How long the runner keeps trying to save once its context has ended.
const lastWordTime = 2 * time.Second

// Taking a plan up again means reading all of it. So the longer it is, the longer
// a backoff its runner waits out, and reading stays a small part of the whole.
const stayPerItem = 500 * time.Microsecond

// runner is one call of Run.
type runner[Item, Result any] struct {
	Plan[Item, Result]
	*session

	policy  retry.Policy
	holder  int64
	results []Result
}

func (r *runner[Item, Result]) run(ctx context.Context, digest string) error {
	r.holder = 1 + rand.Int64N(1<<53-1) // exact in a store that reads JSON numbers as floats
	found := r.state.Holder
	err := r.change(ctx, func(now time.Time, st *state) ([]byte, error) {
		if st.Digest == "" {
			st.Digest, st.Steps = digest, len(r.Items)
		}
		if st.Digest != digest {
			return nil, errOtherInputs
		}
		// Only the runner that was found there at first is known to be gone.
		if st.Holder == found {
			st.abandon()
		}
		if st.take(now, r.holder); st.Steps == 0 && !st.Status.Final() {
			st.rest()
		}
		return nil, nil
	})
	if err != nil {
		return err
	}

	// What has been paid for is saved even once ctx has ended.
	saveCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWordTime, cancel) })()
	for {
		if err := r.catchUp(saveCtx); err != nil {
			return errors.Join(err, r.postpone(saveCtx, err))
		}
		if !r.state.heldBy(r.holder) {
			return nil
		}
		if err := r.step(ctx, saveCtx); err != nil {
			return err
		}
	}
}

// catchUp reads the results, if they are not all in memory.
func (r *runner[Item, Result]) catchUp(ctx context.Context) error {
	if len(r.results) == r.state.Done {
		return nil
	}
	raw, err := r.store.Results(ctx, r.key)
	if err != nil {
		return err
	}
	if len(raw) < r.state.Done {
		return fmt.Errorf("the store has %d results of plan %q, but had saved %d", len(raw), r.key, r.state.Done)
	}
	r.results, err = payload.DecodeEach[Result](fmt.Sprintf("the results of plan %q", r.key), raw[:r.state.Done])
	return err
}

// whileHeld saves a decision, unless the plan has been taken away or has moved to another step.
func (r *runner[Item, Result]) whileHeld(ctx context.Context, decide func(now time.Time, st *state) []byte) error {
	done := r.state.Done
	return r.change(ctx, func(now time.Time, st *state) (result []byte, _ error) {
		if st.heldBy(r.holder) && st.Done == done {
			result = decide(now, st)
		}
		return result, nil
	})
}

// postpone lets go of the plan for a while, after an error that is no step's.
func (r *runner[Item, Result]) postpone(ctx context.Context, why error) error {
	_, after := retry.Classify(why)
	return r.whileHeld(ctx, func(now time.Time, st *state) []byte {
		st.Error = fault.From(why)
		st.restUntil(now.Add(max(r.policy.Delay(3, rand.Float64()), after)))
		return nil
	})
}

func (r *runner[Item, Result]) leaving(ctx context.Context) bool {
	select {
	case <-r.Drain:
		return true
	default:
		return ctx.Err() != nil
	}
}

func (r *runner[Item, Result]) step(ctx, saveCtx context.Context) error {
	if proposed := r.state.Proposed; proposed != nil {
		return r.whileHeld(saveCtx, func(_ time.Time, st *state) []byte {
			if _, err := payload.DecodeResult[Result](proposed); err != nil {
				st.rejectProposed(err)
				return nil
			}
			st.advance()
			return proposed
		})
	}

	if due := r.state.NotBefore; !due.IsZero() && r.state.Stopping == nil {
		select {
		case <-time.After(time.Until(r.clock.Local(due))):
		case <-r.Drain:
		case <-ctx.Done():
		}
	}
	step := Step[Item]{Index: r.state.Done, Attempt: r.state.Attempt + 1, Item: r.Items[r.state.Done]}
	var decision Decision
	if r.Gate != nil && r.state.Stopping == nil && !r.leaving(ctx) {
		_, err := guarded(func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, r.Timeout)
			defer cancel()
			decision, err = r.Gate(ctx, step, slices.Clip(r.results))
			return err
		})
		if err != nil && !r.leaving(ctx) {
			return r.postpone(saveCtx, fmt.Errorf("the gate: %w", err))
		}
	}
	leaving := r.leaving(ctx)
	err := r.whileHeld(saveCtx, func(now time.Time, st *state) []byte {
		if leaving {
			st.restUntil(st.NotBefore)
		} else {
			st.decide(now, decision, r.Timeout)
		}
		return nil
	})
	if err != nil || !r.state.heldBy(r.holder) || !r.state.Begun {
		return err
	}

	rep, result := r.attempt(ctx, step)
	kept, err := r.report(saveCtx, rep)
	if err == nil && kept {
		r.results = append(r.results, result)
	}
	return err
}

// attempt calls a step whose beginning has been saved, and classes its outcome as an effect's is.
func (r *runner[Item, Result]) attempt(ctx context.Context, step Step[Item]) (rep report, result Result) {
	deadline := r.clock.Local(r.state.Deadline)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	over := func() bool { return ctx.Err() != nil || !time.Now().Before(deadline) }

	// The process may have been frozen since the save, and the attempt written off.
	unsent, panicked := over(), false
	err := retry.Mark(errors.New("the step ran out of time, or its runner stopped, before it was called"), retry.NotApplied, 0)
	if !unsent {
		panicked, err = guarded(func() (err error) {
			result, err = r.Execute(ctx, step)
			return err
		})
	}
	var output []byte
	if err == nil {
		// The gate sees the result as a later runner will.
		output, result, err = r.encode(result)
	}

	class, after := retry.Classify(err)
	rep = report{step: step.Index, attempt: step.Attempt, class: class, output: output, last: step.Attempt >= r.policy.Attempts}
	if err != nil {
		rep.silent = err == retry.ErrStillRunning //nolint:errorlint // the engine returns it bare
		rep.err, rep.delay = fault.From(err), max(r.policy.Delay(step.Attempt, rand.Float64()), after)
		rep.stay = rep.delay <= time.Duration(len(r.Items))*stayPerItem
		switch {
		case unsent:
		case panicked || over():
			rep.class = retry.Doubtful
		case class == retry.Other && (r.Strict || !r.Lenient):
			rep.class, rep.note = retry.Doubtful, retry.UnmarkedNote
		}
	}
	return rep, result
}

func guarded(fn func() error) (panicked bool, err error) {
	defer func() {
		if p := recover(); p != nil {
			panicked, err = true, fault.New(fault.Panic, "panic: %v\n\n%s", p, debug.Stack())
		}
	}()
	return false, fn()
}
