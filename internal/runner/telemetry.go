package runner

import (
	"context"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/telemetry"
)

// Submit makes the caller's trace part of the options of a start or an enqueue.
func (r *Runner) Submit(ctx context.Context, verb, name string, o Options) (_ Options, done func(error)) {
	o.Headers, done = r.telemetry.Submit(ctx, verb, name, o.Headers)
	return o, done
}

// beginCall returns the context of a call of users' code, and its span.
func (r *Runner) beginCall(ctx context.Context, kind telemetry.Kind, definition, step string, call *attempt.Call) (context.Context, telemetry.Span) {
	info := call.Info
	return r.telemetry.Begin(call.Context(ctx), telemetry.Work{
		Kind: kind, Definition: definition, Step: step,
		Tenant: info.Tenant, RunID: info.RunID, ID: info.EffectID + info.PlanID, Attempt: info.Attempt, Headers: info.Headers,
	})
}

func outcomeOf(err error) string {
	if err != nil {
		return "failed"
	}
	return "succeeded"
}
