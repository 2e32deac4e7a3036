// Package attempt runs users' code: one attempt of an effect, of a plan's step or of a workflow's step.
//
// [Invoke] calls it under a deadline, catches its panic, and gives up on it if it hangs. [Make] adds what a call
// to the outside world needs: a last look before it is sent, and the verdict on whether it may have happened.
// [Check] asks a provider about such a call afterwards. Nothing here stores anything. The caller
// records that an attempt has begun before it calls Make, and records the [Outcome] after.
package attempt

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/towpath-dev/towpath/internal/retry"
)

// Rules say how one outside call is made.
type Rules struct {
	// Deadline is on this process's clock, and must come no later than the one that was stored.
	Deadline time.Time
	// Lenient has an unmarked error count as "did not happen".
	Lenient bool
	// Alive, if set, reports whether the worker still holds its lease.
	Alive func() bool
	// Inline never gives up on the call: see [Inline].
	Inline bool
}

// Outcome is what is known of an outside call.
type Outcome[T any] struct {
	Value T
	Err   error
	Class retry.Class
	After time.Duration // the least wait before another attempt
	Note  string        // for whoever finds the call in quarantine
}

// ErrHeldBack is in the error of an attempt that the worker itself kept from making its call. That is no reason to give the call up.
var ErrHeldBack = errors.New("the call was not made")

// LostError stands in for a call that a failover or a restore has put in doubt. Its text becomes the note.
type LostError string

func (e LostError) Error() string { return string(e) }

const unmarkedNote = "the handler's error does not say whether the call happened, so it is not made again. " +
	"Where the handler knows that it did not, wrap the error in engine.NotApplied to have it retried, or in engine.Permanent; " +
	"engine.DoHTTP marks HTTP's errors. If a second call does no harm, use the option engine.Lenient"

var (
	errNotSent      = errors.New("the attempt ran out of time, or its worker stopped, before the handler was called")
	errStillRunning = retry.Mark(errors.New("the function did not return after its context had ended"), retry.Unknown, 0)
)

// Make makes one outside call. If that has not returned a Grace after its context ended, the
// outcome is unknown and the call may yet send. Late is then set, and waits for the real outcome.
func Make[T any](ctx context.Context, rules Rules, fn func(context.Context) (T, error)) (_ Outcome[T], late func() Outcome[T]) {
	sent := false
	var connected atomic.Bool
	send := func(ctx context.Context) (none T, _ error) {
		// The process may have been frozen since the attempt was recorded, and the attempt written off.
		sent = ctx.Err() == nil && (rules.Alive == nil || rules.Alive()) && time.Now().Before(rules.Deadline)
		if !sent {
			return none, errNotSent
		}
		return fn(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}))
	}
	judge := func(r Result[T]) Outcome[T] { return classify(r, sent, connected.Load(), rules.Lenient) }
	if rules.Inline {
		return judge(Inline(ctx, rules.Deadline, send)), nil
	}

	r, pending := invoke(ctx, rules.Deadline, nil, send, func() time.Duration { return Grace })
	if pending != nil {
		return Outcome[T]{Err: errStillRunning, Class: retry.Unknown}, func() Outcome[T] { return judge(<-pending) }
	}
	return judge(r), nil
}

// classify is the outcome table of docs/effects.md. Connected says that an HTTP request of the attempt got a connection.
func classify[T any](r Result[T], sent, connected, lenient bool) Outcome[T] {
	o := Outcome[T]{Value: r.Value, Err: r.Err}
	o.Class, o.After = retry.Classify(r.Err)
	if o.Class == retry.NotApplied && connected && !retry.IsMarked(r.Err) {
		// The connection that failed was not the first: Go's client followed a redirect, or sent the request again.
		o.Class = retry.Other
	}
	switch {
	case r.Err == nil:
		return o
	case !sent:
		o.Class = retry.NotApplied
		return o
	case o.Class == retry.Unknown:
		if lost, ok := errors.AsType[LostError](r.Err); ok {
			o.Note = string(lost)
		}
	case r.Panicked, r.Cut:
		o.Class = retry.Doubtful
	case o.Class == retry.Other && !lenient:
		o.Class, o.Note = retry.Doubtful, unmarkedNote
	}
	if r.TimedOut {
		o.Err = fmt.Errorf("the attempt timed out: %w", r.Err)
	}
	return o
}

// Supervisor is the worker around a plan's runner. The engine's checkpoint.Store is one, which
// is how the engine reaches into package checkpoint without adding to its public API.
type Supervisor interface {
	// Alive is [Rules.Alive].
	Alive() bool
	// AwaitTurn reports whether the plan's limits let its next attempt begin. It waits for that no longer than patience.
	AwaitTurn(ctx context.Context, patience time.Duration) (bool, error)
	// Begin returns the context of an attempt of a step, and what to call with that attempt's error.
	Begin(ctx context.Context, step, attempt int) (_ context.Context, end func(error))
}
