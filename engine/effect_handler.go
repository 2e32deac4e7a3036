package engine

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// EffectHandler is an effect's registration, to which more can be added before [Engine.Start].
type EffectHandler[In, Out any] struct {
	runner *runner.Runner
	name   string
	funcs  *runner.EffectFuncs
}

// Handle makes e run the effect's attempts with execute. Call it before [Engine.Start].
//
// Execute should pass [IdempotencyKey] to the provider, stop when its context
// ends, and mark its errors with [NotApplied], [RetryAfter], [Permanent] or [Unknown].
// One that is not marked quarantines the effect, unless that is [Lenient].
func (ef *Effect[In, Out]) Handle(e *Engine, execute func(context.Context, In) (Out, error)) *EffectHandler[In, Out] {
	r := runner.Of(e)
	_, noResult := any(new(Out)).(*struct{})
	var bind runner.Binder
	if execute != nil {
		bind = bindInput(r, execute)
	}
	return &EffectHandler[In, Out]{r, ef.name, r.HandleEffect(ef.name, runner.WithShapes[In, Out](ef), bind, noResult)}
}

// Compensate registers how a call that succeeded is undone. A compensation is
// an effect in its own right, with its own idempotency key, attempts and quarantine.
func (eh *EffectHandler[In, Out]) Compensate(fn func(context.Context, In, Out) error) *EffectHandler[In, Out] {
	return eh.set(&eh.funcs.Compensate, "Compensate", fn == nil, bindOriginal(fn))
}

// Check registers how a reconciliation pass asks the provider what became of a
// call whose outcome is unknown. Its context has the call's [IdempotencyKey] and [Info].
//
// A result means that the call went through. An error marked [NotApplied] means
// that it did not, and counts once [CheckAfter] has passed. Any other error,
// a failure to connect included, means "ask later".
func (eh *EffectHandler[In, Out]) Check(fn func(context.Context, In) (Out, error)) *EffectHandler[In, Out] {
	return eh.set(&eh.funcs.Check, "Check", fn == nil, bindInput(eh.runner, fn))
}

// CheckCompensation is [EffectHandler.Check] for the effect's compensation.
// Nil means that the compensation went through.
func (eh *EffectHandler[In, Out]) CheckCompensation(fn func(context.Context, In, Out) error) *EffectHandler[In, Out] {
	return eh.set(&eh.funcs.CheckCompensation, "CheckCompensation", fn == nil, bindOriginal(fn))
}

func (eh *EffectHandler[In, Out]) set(field *runner.Binder, method string, noFunc bool, b runner.Binder) *EffectHandler[In, Out] {
	eh.runner.Amend("effect", eh.name, func() error {
		if noFunc || *field != nil {
			return fmt.Errorf("%s takes a function that is not nil, and only once", method)
		}
		*field = b
		return nil
	})
	return eh
}

func bindInput[In, Out any](r *runner.Runner, fn func(context.Context, In) (Out, error)) runner.Binder {
	return func(e effects.Effect) (runner.Call, error) {
		in, err := payload.Decode[In](e.Input)
		if err != nil {
			return nil, fmt.Errorf("the input of effect %q: %w", e.ID, err)
		}
		return encoded(r, fn, in), nil
	}
}

// encoded returns the call of fn on in, with its result as JSON.
func encoded[In, Out any](r *runner.Runner, fn func(context.Context, In) (Out, error), in In) runner.Call {
	return func(ctx context.Context) ([]byte, error) {
		out, err := fn(ctx, in)
		if err != nil {
			return nil, err
		}
		output, err := payload.Encode("its result", out, r.MaxPayload)
		if err != nil {
			return nil, Unknown(fmt.Errorf("the call succeeded, but %w", err))
		}
		return output, nil
	}
}

func bindOriginal[In, Out any](fn func(context.Context, In, Out) error) runner.Binder {
	return func(e effects.Effect) (runner.Call, error) {
		in, err := payload.Decode[In](e.Input)
		if err != nil {
			return nil, fmt.Errorf("the input of effect %q: %w", e.OriginalID, err)
		}
		out, err := payload.DecodeResult[Out](e.OriginalOutput)
		if err != nil {
			return nil, fmt.Errorf("the result of effect %q: %w; %w", e.OriginalID, err, replay.ErrCorrectable)
		}
		return func(ctx context.Context) ([]byte, error) { return []byte("{}"), fn(ctx, in, out) }, nil
	}
}
