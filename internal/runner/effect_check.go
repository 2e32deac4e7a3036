package runner

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/jobs"
)

// workPass is the job of a reconciliation pass.
func (r *Runner) workPass(ctx context.Context, job leasedJob) error {
	return r.Effects.WorkPass(ctx, job.Job, r.draining, r.findCheck)
}

func (h *effectHandler) checkOf(subject effects.Subject) Binder {
	if subject.Compensations {
		return h.CheckCompensation
	}
	return h.Check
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

// findCheck returns how this worker checks a subject, or nil if it cannot.
func (r *Runner) findCheck(subject effects.Subject) effects.CheckNext {
	if subject.Plans {
		return r.planCheck(subject.Name)
	}
	checker := r.effectChecker(subject)
	if checker == nil {
		return nil
	}
	return r.Effects.CheckWith(checker)
}

func (r *Runner) effectChecker(subject effects.Subject) *effects.Checker {
	h := r.registry.effects[subject.Name]
	if h != nil && h.boundary != nil {
		return boundaryChecker(h.boundary.Checkers[subject])
	}
	if h == nil || h.checkOf(subject) == nil {
		return nil
	}
	timeout := min(h.timeout, attempt.LongestCheck)
	return &effects.Checker{Source: "check", Timeout: timeout, Lag: h.lag, Ask: func(ctx context.Context, e effects.Effect) effects.Answer {
		answer, err := runCheck(ctx, effectCall(&e), timeout, func(ctx context.Context) ([]byte, error) {
			check, err := h.checkOf(subject)(e)
			if err != nil {
				return nil, err
			}
			return check(ctx)
		})
		if err != nil {
			r.Log.Info("a check could not say what became of an effect", zap.String("tenant", e.Tenant), zap.String("effect", e.ID), zap.Error(err))
		}
		return answer
	}}
}

func (r *Runner) planCheck(name string) effects.CheckNext {
	h := r.registry.plans[name]
	if h == nil || h.Check == nil {
		return nil
	}
	timeout := min(h.timeout, attempt.LongestCheck)
	return r.Plans.CheckWith(plans.Checker{Timeout: timeout, Lag: h.lag, Ask: func(ctx context.Context, p plans.Plan, item []byte) effects.Answer {
		call := planCall(p.Key, planCallInfo(p), p.Info.Done, p.Info.Attempt)
		answer, err := runCheck(ctx, call, timeout, func(ctx context.Context) ([]byte, error) { return h.Check(ctx, item) })
		if err != nil {
			r.Log.Info("a check could not say what became of a plan's step", zap.String("tenant", p.Tenant), zap.String("plan", p.ID), zap.Error(err))
		}
		return answer
	}})
}

func runCheck(ctx context.Context, call *attempt.Call, timeout time.Duration, check Call) (effects.Answer, error) {
	answer, err := attempt.Check(ctx, call, timeout, check)
	switch {
	case err != nil:
		return effects.Answer{Err: err}, err
	case answer.Applied:
		return effects.Answer{Outcome: effects.OutcomeSucceeded, Output: string(answer.Output), Reference: answer.Reference}, nil
	}
	return effects.Answer{Outcome: effects.OutcomeNotApplied}, nil
}
