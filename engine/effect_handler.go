package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/wiring"
)

const defaultEffectTimeout = 5 * time.Minute

// EffectHandler is an effect's registration, to which more can be added before [Engine.Start].
type EffectHandler[In, Out any] struct {
	core *core
	name string
	h    *effectHandler
}

// Handle makes e run the effect's attempts with execute. Call it before [Engine.Start].
//
// Execute should pass [IdempotencyKey] to the provider, stop when its context
// ends, and mark its errors with [NotApplied], [RetryAfter], [Permanent] or [Unknown].
// One that is not marked quarantines the effect, unless that is [Lenient].
func (ef *Effect[In, Out]) Handle(e *Engine, execute func(context.Context, In) (Out, error)) *EffectHandler[In, Out] {
	return ef.handle(e.core, &effectHandler{execute: bindInput(e.core, execute)}, execute == nil)
}

func (ef *Effect[In, Out]) handle(c *core, h *effectHandler, noFunc bool) *EffectHandler[In, Out] {
	o := ef.opts
	h.lenient, h.lag = o.lenient, o.checkAfter
	_, h.policy.NoResult = any(new(Out)).(*struct{})
	var err error
	h.policy.Policy, h.timeout, err = o.attempts(defaultEffectTimeout)
	if o.repeatSafe != nil {
		h.policy.RepeatSafe, h.policy.Window = true, *o.repeatSafe
	}
	if h.policy.Window < 0 || o.checkAfter < 0 {
		err = errors.Join(err, errors.New("RepeatSafe and CheckAfter cannot be negative"))
	}
	var routeErr error
	h.route, routeErr = o.recorded(c.MaxPayload)
	var termsErr error
	h.terms, termsErr = o.terms()
	c.registry.change("effect", ef.name, func() error {
		return register(c.registry.effects, ef.name, h, errors.Join(payload.CheckName("its name", ef.name), err, routeErr, termsErr), noFunc)
	})
	return &EffectHandler[In, Out]{c, ef.name, h}
}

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

// Compensate registers how a call that succeeded is undone. A compensation is
// an effect in its own right, with its own idempotency key, attempts and quarantine.
func (eh *EffectHandler[In, Out]) Compensate(fn func(context.Context, In, Out) error) *EffectHandler[In, Out] {
	return eh.set(&eh.h.compensate, "Compensate", fn == nil, bindOriginal(fn))
}

// Check registers how a reconciliation pass asks the provider what became of a
// call whose outcome is unknown. Its context has the call's [IdempotencyKey] and [Info].
//
// A result means that the call went through. An error marked [NotApplied] means
// that it did not, and counts once [CheckAfter] has passed. Any other error,
// a failure to connect included, means "ask later".
func (eh *EffectHandler[In, Out]) Check(fn func(context.Context, In) (Out, error)) *EffectHandler[In, Out] {
	return eh.set(&eh.h.check, "Check", fn == nil, bindInput(eh.core, fn))
}

// CheckCompensation is [EffectHandler.Check] for the effect's compensation.
// Nil means that the compensation went through.
func (eh *EffectHandler[In, Out]) CheckCompensation(fn func(context.Context, In, Out) error) *EffectHandler[In, Out] {
	return eh.set(&eh.h.checkCompensation, "CheckCompensation", fn == nil, bindOriginal(fn))
}

func (eh *EffectHandler[In, Out]) set(field *binder, method string, noFunc bool, b binder) *EffectHandler[In, Out] {
	eh.core.registry.change("effect", eh.name, func() error {
		if noFunc || *field != nil {
			return fmt.Errorf("%s takes a function that is not nil, and only once", method)
		}
		*field = b
		return nil
	})
	return eh
}

func bindInput[In, Out any](c *core, fn func(context.Context, In) (Out, error)) binder {
	return func(e effects.Effect) (wiring.Call, error) {
		in, err := payload.Decode[In](e.Input)
		if err != nil {
			return nil, fmt.Errorf("the input of effect %q: %w", e.ID, err)
		}
		return encoded(c, fn, in), nil
	}
}

// encoded returns the call of fn on in, with its result as JSON.
func encoded[In, Out any](c *core, fn func(context.Context, In) (Out, error), in In) wiring.Call {
	return func(ctx context.Context) ([]byte, error) {
		out, err := fn(ctx, in)
		if err != nil {
			return nil, err
		}
		output, err := payload.Encode("its result", out, c.MaxPayload)
		if err != nil {
			return nil, Unknown(fmt.Errorf("the call succeeded, but %w", err))
		}
		return output, nil
	}
}

func bindOriginal[In, Out any](fn func(context.Context, In, Out) error) binder {
	return func(e effects.Effect) (wiring.Call, error) {
		in, err := payload.Decode[In](e.Input)
		if err != nil {
			return nil, fmt.Errorf("the input of effect %q: %w", e.OriginalID, err)
		}
		out, err := payload.DecodeResult[Out](e.OriginalOutput)
		if err != nil {
			return nil, fmt.Errorf("the result of effect %q: %w; %w", e.OriginalID, err, errCorrectable)
		}
		return func(ctx context.Context) ([]byte, error) { return []byte("{}"), fn(ctx, in, out) }, nil
	}
}
