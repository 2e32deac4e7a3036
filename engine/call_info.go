package engine

import (
	"context"
	"maps"

	"github.com/towpath-dev/towpath/internal/attempt"
)

// CallInfo describes the step or effect attempt that a context belongs to.
type CallInfo struct {
	Tenant   string
	RunID    string // empty for an effect that no run made
	EffectID string // empty in a step
	PlanID   string // in a plan's step or gate
	Step     int    // the index of that step
	Attempt  int    // from 1
	Headers  Headers

	ActionID    string // from the authorizer, if there is one
	InputDigest string // of an effect: SHA-256 in hex
}

// Info describes the step or handler that ctx was given to. Elsewhere it returns the zero value.
func Info(ctx context.Context) CallInfo {
	c := attempt.From(ctx)
	if c == nil {
		return CallInfo{}
	}
	return CallInfo{
		Tenant: c.Tenant, RunID: c.RunID, EffectID: c.EffectID, PlanID: c.PlanID, Step: c.Step, Attempt: c.Attempt,
		Headers: maps.Clone(c.Headers), ActionID: c.ActionID, InputDigest: c.InputDigest,
	}
}

// IdempotencyKey returns a key for the provider that is the same on every
// attempt of this step or effect, and on no other. Outside one it is empty.
func IdempotencyKey(ctx context.Context) string {
	if c := attempt.From(ctx); c != nil {
		return c.Key()
	}
	return ""
}

// SetReference notes the provider's own id for an effect's call. It is stored
// with the attempt's outcome, whatever that is, and shown to whoever must resolve the effect.
func SetReference(ctx context.Context, reference string) {
	if c := attempt.From(ctx); c != nil {
		c.SetReference(reference)
	}
}
