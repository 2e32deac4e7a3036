package runner

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/breaks"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
)

// This file is what a break changes about an attempt.

// errServerChanged stops a call whose start was saved on a server that is gone, or that has not been looked at yet.
var errServerChanged = heldBack(plans.ErrServerChanged, 0)

func heldBack(why error, wait time.Duration) error {
	return retry.Mark(fmt.Errorf("%w: %w", attempt.ErrHeldBack, why), retry.NotApplied, wait)
}

// providerKnows asks a check whether new work is really lost work that has been started again. That is only a
// precaution, so work is not held up for a check that cannot say.
func providerKnows(ctx context.Context, call *attempt.Call, timeout time.Duration, check Call) bool {
	for try := range 3 {
		answer, err := attempt.Check(ctx, call, min(timeout, attempt.LongestCheck), check)
		if err == nil {
			return answer.Applied
		}
		if pg.Pause(ctx, 7+try, time.Second) != nil {
			break
		}
	}
	return false
}

// wasStartedAgain is providerKnows for an effect's first attempt. An adapter is not asked: its query needs an attempt to ask about.
func (r *Runner) wasStartedAgain(ctx context.Context, h *effectHandler, e effects.Effect) bool {
	bind := h.checkOf(effects.Subject{Compensations: e.Compensates != 0})
	if _, found := e.Loss.Verdict(); found || !e.Loss.Ask || e.Attempt > 0 || bind == nil || h.policy.RepeatSafe {
		return false
	}
	check, err := bind(e)
	e.Attempt = 1
	return err == nil && providerKnows(ctx, effectCall(&e), h.timeout, check)
}

func rememberedEffect(e *effects.Effect) breaks.Attempt {
	return breaks.Attempt{
		Tenant: e.Tenant, ID: e.ID, Step: breaks.NoStep, Number: e.Attempt, Token: e.Token, CreatedAt: e.CreatedAt, Digest: e.Digest,
		StartedAt: e.Now(), Deadline: e.Deadline,
	}
}

// beginStep is called when a plan's step has been saved as begun. It returns the step's memory if the call is to be
// made. Otherwise the result or the error stands in for the call.
func (w *planWork) beginStep(ctx context.Context, item []byte) (m *memory, result []byte, err error) {
	r, call, saved := w.runner, attempt.From(ctx), w.Last()
	if saved.CallToken == 0 {
		return nil, nil, errServerChanged
	}
	if saved.HadBreak {
		if result, err = w.standIn(ctx, call, item); result != nil || err != nil {
			return nil, result, err
		}
	}
	m = r.witness.begin(breaks.Attempt{
		Tenant: w.p.Tenant, ID: w.p.ID, Step: call.Step, Number: call.Attempt, Token: rand.Int64(), CreatedAt: w.p.CreatedAt, Digest: w.p.Digest,
		StartedAt: saved.Clock.Now(), Deadline: saved.Clock.Now().Add(w.h.timeout),
	}, saved.CallToken)
	if m == nil {
		return nil, nil, errServerChanged
	}
	return m, nil, nil
}

// standIn returns the outcome of a step that the database may have lost, or nothing if the step is to be made.
func (w *planWork) standIn(ctx context.Context, call *attempt.Call, item []byte) (result []byte, _ error) {
	store, token := w.runner.Plans, w.Last().CallToken
	loss, wait, err := store.Loss(ctx, w.p, call.Step, token)
	if err != nil {
		return nil, heldBack(err, 0)
	}
	if wait > 0 {
		return nil, heldBack(errors.New("an attempt that the database has lost could still land"), wait)
	}
	class, found := loss.Verdict()
	if !found && loss.Ask && call.Attempt == 1 && w.h.Check != nil {
		found = providerKnows(ctx, call, w.h.timeout, func(ctx context.Context) ([]byte, error) { return w.h.Check(ctx, item) })
		if found {
			class, loss = retry.Doubtful, loss.Suspect(w.Last().Clock.Now())
		} else if err := store.NoteSent(ctx, w.p, loss.Break, token); err != nil {
			return nil, heldBack(err, 0)
		}
	}
	switch {
	case !found:
		return nil, nil
	case class == retry.Succeeded:
		return []byte(loss.Recalled.Output), nil
	case class == retry.Permanent:
		return nil, retry.Mark(fault.Decode([]byte(loss.Recalled.Error)), retry.Permanent, 0)
	}
	// After an error the note may be there all the same, and the step's next attempt would take it for evidence. So it is unknown either way.
	_ = store.NoteDoubt(ctx, w.p, call.Step, loss.Break, loss.LandsBy(w.h.timeout), token)
	w.runner.noteDoubt()
	return nil, retry.Mark(attempt.LostError(loss.Why()), retry.Unknown, 0)
}

// recalledResult decodes what stands in for a step's call.
func recalledResult[Result any](recalled []byte, err error) (result Result, _ error) {
	if err != nil {
		return result, err
	}
	if result, err = payload.DecodeResult[Result](recalled); err != nil {
		err = retry.Mark(fmt.Errorf("the step went through before the database lost commits, but its result: %w", err), retry.Unknown, 0)
	}
	return result, err
}

// endStep remembers how a step's call ended.
func endStep[Result any](ctx context.Context, w *planWork, m *memory, result Result, err error) breaks.Attempt {
	class, _ := retry.Classify(err)
	if err != nil && (ctx.Err() != nil || (class == retry.Other && !w.h.lenient)) {
		class = retry.Doubtful
	}
	var output []byte
	if err == nil {
		output, _ = payload.Encode("its result", result, w.runner.MaxPayload) // without it, the step is recalled as unknown
	}
	witness := &w.runner.witness
	defer witness.saved(m, w.Last().Clock.Now()) // its runner saves it next, or else saveLate does
	return witness.end(m, effects.Report{Class: class}.Outcome(), string(output), string(fault.Encode(err)), attempt.From(ctx).Reference())
}

// saveLate saves a step's success that its runner may not have, even if the database has lost the step's start.
func (w *planWork) saveLate(ctx context.Context, a breaks.Attempt, report func() error) error {
	if err := unlessGone(report()); err != nil {
		return err
	}
	if lost, err := w.runner.recallStep(ctx, a); err != nil || !lost {
		return err
	}
	return w.runner.writeBackOne(ctx, a)
}
