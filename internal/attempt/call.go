package attempt

import (
	"context"
	"sync/atomic"
)

// Info describes an attempt to the code that makes it. Users see it as engine.CallInfo.
type Info struct {
	Tenant   string
	RunID    string
	EffectID string
	PlanID   string
	Step     int
	Attempt  int
	Headers  map[string]string

	ActionID    string
	InputDigest string
}

// Call is what users' code can learn of its attempt, and add to it, through its context.
type Call struct {
	Info

	// Key returns the idempotency key. It is a function because many steps never ask for it.
	Key func() string

	// Streams takes what the attempt writes to its run's streams. It is nil if it has no run that waits for it.
	Streams interface {
		Write(ctx context.Context, stream string, value []byte) error
	}

	reference atomic.Pointer[string]
}

type (
	callKey   struct{}
	tenantKey struct{}
)

// Context returns a context that carries the call and its tenant.
func (c *Call) Context(ctx context.Context) context.Context {
	return context.WithValue(WithTenant(ctx, c.Tenant), callKey{}, c)
}

// From returns the call that a context carries, or nil.
func From(ctx context.Context) *Call {
	c, _ := ctx.Value(callKey{}).(*Call)
	return c
}

// SetReference notes the provider's own id for the call.
func (c *Call) SetReference(reference string) { c.reference.Store(&reference) }

// Reference returns what SetReference last noted, or "".
func (c *Call) Reference() string {
	if reference := c.reference.Load(); reference != nil {
		return *reference
	}
	return ""
}

// WithTenant returns a context in which an engine with no tenant view acts for the given tenant.
func WithTenant(ctx context.Context, tenant string) context.Context {
	return context.WithValue(ctx, tenantKey{}, tenant)
}

// Tenant returns the tenant that a context carries, or "".
func Tenant(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}
