package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/wiring"
)

// The host's callbacks get this long to admit or settle an effect.
const boundaryTimeout = 30 * time.Second

// handleAt registers an adapter's effect, which is always strict.
func (c *core) handleAt(b *wiring.Boundary, name string, opts []any) {
	typed := pg.Pluck(opts, func(opt any) EffectOption { return opt.(EffectOption) }) //nolint:forcetypeassert // wiring cannot name the type
	ef := NewEffect[json.RawMessage, json.RawMessage](name, typed...)
	if ef.opts.repeatSafe != nil || ef.opts.lenient {
		c.registry.change("effect", name, func() error {
			return errors.New("an adapter's effect cannot be RepeatSafe or Lenient: only evidence lets it be sent again")
		})
	}
	ef.handle(c, &effectHandler{boundary: b, policy: effects.Policy{Settles: b.Settle != nil}}, false)
}

// askHost runs a part of the boundary, which calls the host's code. It reports whether that answered in time.
func askHost(ctx context.Context, e effects.Effect, timeout time.Duration, fn wiring.Call) (r returned, answered bool) {
	r, late := invoke(wiring.WithTenant(ctx, e.Tenant), time.Now().Add(timeout), ctx.Done(), fn)
	if late != nil {
		return returned{err: cmp.Or(ctx.Err(), context.DeadlineExceeded)}, false
	}
	return r, !r.panicked && (r.err == nil || !r.cut)
}

func admit(ctx context.Context, b *wiring.Boundary, e effects.Effect) (wiring.Admission, error) {
	var admission wiring.Admission
	r, answered := askHost(ctx, e, boundaryTimeout, func(ctx context.Context) (_ []byte, err error) {
		admission, err = b.Admit(ctx, e)
		return nil, err
	})
	if !answered {
		return wiring.Admission{}, &wiring.Hold{Reason: fmt.Errorf("the host could not be asked: %w", r.err)}
	}
	return admission, r.err
}

// lookAgain is when to come back to an effect that is stuck: soon at first, and in the end about once a minute.
func lookAgain(now, since time.Time) time.Time {
	d := min(max(now.Sub(since)/4, time.Second), time.Minute)
	return now.Add(d/2 + rand.N(d/2))
}

func (c *core) hold(ctx context.Context, e effects.Effect, why *wiring.Hold) (effects.Effect, error) {
	if ctx.Err() != nil {
		return e, ctx.Err()
	}
	return c.Effects.Apply(ctx, e, func(now time.Time, s *effects.State) error {
		if s.Due(now) {
			s.Hold(now, lookAgain(now, e.CreatedAt), why.Error())
		}
		return nil
	})
}

// settle needs no claim, since a settlement is keyed by its effect and may be repeated.
func (c *core) settle(ctx context.Context, h *effectHandler, e effects.Effect) (effects.Effect, error) {
	r := returned{err: errors.New("the worker that took it up has nothing to settle it with")}
	if h.policy.Settles {
		r, _ = askHost(ctx, e, boundaryTimeout, func(ctx context.Context) ([]byte, error) { return h.boundary.Settle(ctx, e) })
	}
	if r.err != nil && ctx.Err() == nil {
		c.Log.Warn("could not settle an effect", zap.String("tenant", e.Tenant), zap.String("effect", e.ID), zap.Error(r.err))
	}
	return c.Effects.Apply(ctx, e, func(now time.Time, s *effects.State) error {
		if r.err == nil {
			s.Settle(now, string(r.output))
		} else {
			s.PutOffSettlement(lookAgain(now, e.CreatedAt), "the call went through, but settling it failed: "+r.err.Error())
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
		var answer effects.Answer
		if _, answered := askHost(ctx, e, inner.Timeout, func(ctx context.Context) ([]byte, error) {
			answer = inner.Ask(ctx, e)
			return nil, nil
		}); !answered {
			return effects.Answer{}
		}
		return answer
	}
	return &checker
}
