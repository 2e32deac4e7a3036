package engine

import (
	"context"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/telemetry"
)

// submit makes the caller's trace part of the options of a start or an enqueue.
func (c *core) submit(ctx context.Context, verb, name string, o options) (_ options, done func(error)) {
	o.headers, done = c.telemetry.Submit(ctx, verb, name, o.headers)
	return o, done
}

// beginCall returns the context of a call of users' code, and its span.
func (c *core) beginCall(ctx context.Context, kind telemetry.Kind, definition, step string, call *attempt.Call) (context.Context, telemetry.Span) {
	info := call.Info
	return c.telemetry.Begin(call.Context(ctx), telemetry.Work{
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
