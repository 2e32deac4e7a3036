package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/retry"
)

// Taking a plan up again means reading all of it. So the longer it is, the longer
// its runner waits for a backoff or a turn, and reading stays a small part of the whole.
const stayPerItem = 500 * time.Microsecond

// runner is one call of Run.
type runner[Item, Result any] struct {
	Plan[Item, Result]
	*session

	supervisor attempt.Supervisor // nil outside the engine
	policy     retry.Policy
	holder     int64
	results    []Result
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
		st.take(now, r.holder)
		if st.Steps == 0 && !st.Status.Final() {
			st.rest()
		}
		return nil, nil
	})
	if err != nil {
		return err
	}

	// What has been paid for is saved even once ctx has ended.
	saveCtx, cancel := attempt.Outlast(ctx, attempt.SaveTime)
	defer cancel()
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
	decision, hasTurn, err := r.askToBegin(ctx, step)
	if err != nil && !r.leaving(ctx) {
		return r.postpone(saveCtx, err)
	}
	leaving := !hasTurn || r.leaving(ctx)
	err = r.whileHeld(saveCtx, func(now time.Time, st *state) []byte {
		if leaving {
			st.restUntil(st.NotBefore)
		} else {
			st.decide(now, decision, r.Timeout, r.policy)
		}
		return nil
	})
	if err != nil || !r.state.heldBy(r.holder) || !r.state.Begun {
		return err
	}
	if r.state.Done != step.Index || r.state.Attempt != step.Attempt {
		return fmt.Errorf("the store of plan %q has gone back to an attempt that was made already", r.key)
	}

	rep, result := r.attempt(ctx, step)
	kept, err := r.report(saveCtx, rep)
	if err == nil && kept {
		r.results = append(r.results, result)
	}
	return err
}

// patience is the longest that the runner waits for anything without letting go of the plan.
func (r *runner[Item, Result]) patience() time.Duration {
	return time.Duration(len(r.Items)) * stayPerItem
}

// askToBegin waits for the plan's turn, and then asks the gate. In that order, the gate's answer is fresh when the step begins.
func (r *runner[Item, Result]) askToBegin(ctx context.Context, step Step[Item]) (_ Decision, hasTurn bool, _ error) {
	if r.state.Stopping != nil || r.leaving(ctx) {
		return Go(), false, nil
	}
	if r.supervisor != nil {
		hasTurn, err := r.supervisor.AwaitTurn(ctx, r.patience())
		if err != nil || !hasTurn {
			return Go(), false, err
		}
	}
	if r.Gate == nil {
		return Go(), true, nil
	}
	gate := attempt.Inline(ctx, time.Now().Add(r.Timeout), func(ctx context.Context) (Decision, error) {
		return r.Gate(ctx, step, slices.Clip(r.results))
	})
	if gate.Err != nil {
		return Go(), false, fmt.Errorf("the gate: %w", gate.Err)
	}
	return gate.Value, true, nil
}

// stored is a step's result as it is saved, and as it reads back. The gate sees the latter, as it will under a later runner.
type stored[Result any] struct {
	output []byte
	result Result
}

// attempt calls a step whose beginning has been saved.
func (r *runner[Item, Result]) attempt(ctx context.Context, step Step[Item]) (report, Result) {
	// Only a supervisor can save an answer that comes after Run has returned. With none, the step is waited for.
	rules := attempt.Rules{Deadline: r.clock.Local(r.state.Deadline), Lenient: r.Lenient && !r.Strict, Inline: r.supervisor == nil}
	end := func(error) {}
	if r.supervisor != nil {
		rules.Alive = r.supervisor.Alive
		ctx, end = r.supervisor.Begin(ctx, step.Index, step.Attempt)
	}
	o, late := attempt.Make(ctx, rules, func(ctx context.Context) (s stored[Result], _ error) {
		result, err := r.Execute(ctx, step)
		if err == nil {
			s.output, s.result, err = r.encode(result)
		}
		return s, err
	})
	end(o.Err)

	rep := report{step: step.Index, attempt: step.Attempt, class: o.Class, output: o.Value.output}
	if o.Err != nil {
		delay, again := r.policy.Next(step.Attempt, r.clock.Now().Sub(r.state.Since), o.After, rand.Float64())
		rep.delay, rep.last = delay, !again && !errors.Is(o.Err, attempt.ErrHeldBack)
		rep.err, rep.note, rep.silent = fault.From(o.Err), o.Note, late != nil
		_, rep.lost = errors.AsType[attempt.LostError](o.Err)
		rep.stay = rep.delay <= r.patience()
	}
	return rep, o.Value.result
}
