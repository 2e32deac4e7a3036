package engine

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/jobs"
)

// A Check gets the effect's Timeout, but no more than this.
const longestCheck = time.Minute

// workPass is the job of a reconciliation pass.
func (c *core) workPass(ctx context.Context, job dispatch.Job) error {
	term, err := c.keeper.Term(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := term.Bind(ctx)
	defer cancel()
	return c.Effects.WorkPass(ctx, job, c.draining, c.checker)
}

func (h *effectHandler) checkOf(subject effects.Subject) binder {
	if subject.Compensations {
		return h.checkCompensation
	}
	return h.check
}

// checkDefinitions lets a pass find the workers that have the handler's checks, and
// tells whoever resolves one of its effects whether a success must be settled.
func (h *effectHandler) checkDefinitions(name string) (all []definition) {
	for _, subject := range []effects.Subject{{Name: name}, {Name: name, Compensations: true}} {
		if h.checkOf(subject) != nil || (h.boundary != nil && h.boundary.Checkers[subject] != nil) {
			all = append(all, definition{kind: jobs.KindReconcile, name: subject.String(), queue: jobs.QueueMaintenance})
		}
	}
	if h.policy.Settles {
		all = append(all, definition{kind: effects.KindSettles, name: name, queue: h.queue})
	}
	return all
}

func (c *core) checker(subject effects.Subject) *effects.Checker {
	h := c.registry.effects[subject.Name]
	if h != nil && h.boundary != nil {
		return boundaryChecker(h.boundary.Checkers[subject])
	}
	if h == nil || h.checkOf(subject) == nil {
		return nil
	}
	timeout := min(h.timeout, longestCheck)
	return &effects.Checker{Source: "check", Timeout: timeout, Lag: h.lag, Ask: func(ctx context.Context, e effects.Effect) effects.Answer {
		answer, err := runCheck(ctx, h.checkOf(subject), e, timeout)
		if err != nil {
			c.Log.Info("a check could not say what became of an effect", zap.String("tenant", e.Tenant), zap.String("effect", e.ID), zap.Error(err))
		}
		return answer
	}}
}

func runCheck(ctx context.Context, check binder, e effects.Effect, timeout time.Duration) (effects.Answer, error) {
	fn, err := check(e)
	if err != nil {
		return effects.Answer{}, err
	}
	call := newCall(e)
	abandon, stop := outlast(ctx, grace)
	defer stop()
	r, late := invoke(call.context(ctx), time.Now().Add(timeout), abandon.Done(), fn)
	switch {
	case late != nil:
		return effects.Answer{}, errors.New("it did not return after its context had ended")
	case r.err == nil:
		answer := effects.Answer{Outcome: effects.OutcomeSucceeded, Output: string(r.output)}
		if reference := call.reference.Load(); reference != nil {
			answer.Reference = *reference
		}
		return answer, nil
	case retry.Denies(r.err) && !r.cut: // a search that was cut short has found nothing either
		return effects.Answer{Outcome: effects.OutcomeNotApplied}, nil
	}
	return effects.Answer{}, r.err
}
