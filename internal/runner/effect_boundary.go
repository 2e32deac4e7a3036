package runner

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// The host's callbacks get this long to admit or settle an effect.
const boundaryTimeout = 30 * time.Second

// askHost runs a part of the boundary, which calls the host's code. It reports whether that answered in time.
func askHost[T any](ctx context.Context, e effects.Effect, timeout time.Duration, fn func(context.Context, effects.Effect) (T, error)) (_ attempt.Result[T], answered bool) {
	r := attempt.Ask(attempt.WithTenant(ctx, e.Tenant), timeout, func(ctx context.Context) (T, error) { return fn(ctx, e) })
	return r, !r.Panicked && (r.Err == nil || !r.Cut)
}

func admit(ctx context.Context, b *Boundary, e effects.Effect) (Admission, error) {
	r, answered := askHost(ctx, e, boundaryTimeout, b.Admit)
	if !answered {
		return Admission{}, &Hold{Reason: fmt.Errorf("the host could not be asked: %w", r.Err)}
	}
	return r.Value, r.Err
}

// lookAgain is when to come back to an effect that is stuck: soon at first, and in the end about once a minute.
func lookAgain(now, since time.Time) time.Time {
	d := min(max(now.Sub(since)/4, time.Second), time.Minute)
	return now.Add(d/2 + rand.N(d/2))
}

func (r *Runner) hold(ctx context.Context, e effects.Effect, why *Hold) (effects.Effect, error) {
	if ctx.Err() != nil {
		return e, ctx.Err()
	}
	return r.Effects.Apply(ctx, e, func(now time.Time, s *effects.State) error {
		if s.Due(now) {
			s.Hold(now, lookAgain(now, e.CreatedAt), why.Error())
		}
		return nil
	})
}

// settle needs no claim, since a settlement is keyed by its effect and may be repeated.
func (r *Runner) settle(ctx context.Context, h *effectHandler, e effects.Effect) (effects.Effect, error) {
	result := attempt.Result[[]byte]{Err: errors.New("the worker that took it up has nothing to settle it with")}
	if h.policy.Settles {
		result, _ = askHost(ctx, e, boundaryTimeout, h.boundary.Settle)
	}
	if result.Err != nil && ctx.Err() == nil {
		r.Log.Warn("could not settle an effect", zap.String("tenant", e.Tenant), zap.String("effect", e.ID), zap.Error(result.Err))
	}
	return r.Effects.Apply(ctx, e, func(now time.Time, s *effects.State) error {
		if result.Err == nil {
			s.Settle(now, string(result.Value))
		} else {
			s.PutOffSettlement(lookAgain(now, e.CreatedAt), "the call went through, but settling it failed: "+result.Err.Error())
		}
		return nil
	})
}

// boundaryChecker keeps a query that hangs or panics from harming its pass.
func boundaryChecker(inner *effects.Checker) *effects.Checker {
	if inner == nil {
		return nil
	}
	checker := *inner
	checker.Ask = func(ctx context.Context, e effects.Effect) effects.Answer {
		r, _ := askHost(ctx, e, inner.Timeout, func(ctx context.Context, e effects.Effect) (effects.Answer, error) { return inner.Ask(ctx, e), nil })
		if r.Err != nil {
			return effects.Answer{Err: r.Err}
		}
		return r.Value
	}
	return &checker
}
