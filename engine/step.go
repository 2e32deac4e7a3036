package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
)

const defaultStepTimeout = time.Hour

// Step runs fn and records its result, or its last error once it is out of
// attempts. From then on it returns what it recorded.
//
// A step that is interrupted runs again. For a call that must not be repeated, use an [Effect].
func Step[T any](w *Context, name string, fn func(context.Context) (T, error), opts ...StepOption) (T, error) {
	return step(w, name, false, fn, opts)
}

// Do is a [Step] with no result.
func Do(w *Context, name string, fn func(context.Context) error, opts ...StepOption) error {
	_, err := Step(w, name, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) }, opts...)
	return err
}

// TxStep is a [Step] whose SQL commits in the transaction that records its
// result, and so exactly once, though fn itself may run again.
//
// Fn must use only tx for the database, and leave its end to the engine. It may
// change its role. The server ends a transaction that sits idle for longer than [Config].Lease.
func TxStep[T any](w *Context, name string, fn func(context.Context, pgx.Tx) (T, error), opts ...StepOption) (T, error) {
	return step(w, name, true, func(ctx context.Context) (T, error) { return fn(ctx, runner.StepTx(ctx)) }, opts)
}

// TxDo is a [TxStep] with no result.
func TxDo(w *Context, name string, fn func(context.Context, pgx.Tx) error, opts ...StepOption) error {
	_, err := TxStep(w, name, func(ctx context.Context, tx pgx.Tx) (struct{}, error) { return struct{}{}, fn(ctx, tx) }, opts...)
	return err
}

func step[T any](w *Context, name string, inTx bool, fn func(context.Context) (T, error), opts []StepOption) (T, error) {
	o := gather(options{}, opts, StepOption.forStep)
	policy, timeout, err := o.Attempts(defaultStepTimeout)
	if err != nil {
		var zero T
		return zero, fmt.Errorf("step %q: %w", name, err)
	}
	_, noResult := any(new(T)).(*struct{})
	return replay.RunStep[T](w.branch(), name, replay.Step{InTx: inTx, NoResult: noResult, Retry: policy, Timeout: timeout, Run: func(ctx context.Context) ([]byte, error) {
		v, err := fn(ctx)
		if err != nil {
			return nil, err
		}
		output, err := payload.Encode(fmt.Sprintf("the result of step %q", name), v, w.branch().MaxPayload())
		if err != nil {
			return nil, Permanent(err)
		}
		return output, nil
	}})
}
