package engine

import (
	"context"
	"errors"
	"maps"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/wiring"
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

type call struct {
	info      CallInfo
	key       func() string
	reference atomic.Pointer[string]
}

type callKey struct{}

func (c *call) context(ctx context.Context) context.Context {
	return context.WithValue(wiring.WithTenant(ctx, c.info.Tenant), callKey{}, c)
}

// Info describes the step or handler that ctx was given to. Elsewhere it returns the zero value.
func Info(ctx context.Context) CallInfo {
	c, ok := ctx.Value(callKey{}).(*call)
	if !ok {
		return CallInfo{}
	}
	info := c.info
	info.Headers = maps.Clone(info.Headers)
	return info
}

// IdempotencyKey returns a key for the provider that is the same on every
// attempt of this step or effect, and on no other. Outside one it is empty.
func IdempotencyKey(ctx context.Context) string {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		return c.key()
	}
	return ""
}

// SetReference notes the provider's own id for an effect's call. It is stored
// with the attempt's outcome, whatever that is, and shown to whoever must resolve the effect.
func SetReference(ctx context.Context, reference string) {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		c.reference.Store(&reference)
	}
}

// returned is how a call of users' code ended.
type returned struct {
	output   []byte
	err      error
	panicked bool
	cut      bool // its context had ended by then
	timedOut bool
}

// invoke runs users' code until a deadline. It gives up on code that has not
// returned a grace after the deadline, or by the time that abandon is closed.
// In that case only late is set, and delivers the result if there ever is one.
func invoke(ctx context.Context, deadline time.Time, abandon <-chan struct{}, fn wiring.Call) (r returned, late <-chan returned) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	done := make(chan returned, 1)
	go func() {
		r := returned{panicked: true}
		defer func() {
			if p := recover(); p != nil {
				r.err = fault.New(fault.Panic, "panic: %v\n\n%s", p, debug.Stack())
			} else if r.panicked {
				r.err = fault.New(fault.Panic, "the function called runtime.Goexit")
			}
			// A timeout that the code set from this deadline can fire before the context's own.
			r.timedOut = errors.Is(ctx.Err(), context.DeadlineExceeded) || !time.Now().Before(deadline)
			r.cut = r.timedOut || ctx.Err() != nil
			done <- r
		}()
		r.output, r.err = fn(ctx)
		r.panicked = false
	}()

	select {
	case r := <-done:
		return r, nil
	case <-ctx.Done():
	}
	overdue := time.NewTimer(time.Until(deadline) + grace)
	defer overdue.Stop()
	select {
	case r := <-done:
		return r, nil
	case <-overdue.C:
	case <-abandon:
	}
	return returned{}, done
}
