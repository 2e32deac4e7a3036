package attempt

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/retry"
)

const (
	// Grace is how long users' code gets to return once its context has ended.
	Grace = time.Second
	// SaveTime is how long a worker that is stopping then keeps trying to record what happened.
	SaveTime = 2 * time.Second
	// ReportTime is how long one that has only lost its lease keeps trying, since what
	// its handler said may be the only evidence that the call went through.
	ReportTime = 10 * time.Minute
)

// Result is how a call of users' code ended.
type Result[T any] struct {
	Value    T
	Err      error
	Panicked bool
	Cut      bool // its context had ended by then
	TimedOut bool // and the deadline is why
}

// Invoke runs users' code until a deadline. It gives up on code that has not
// returned a Grace after the deadline, or by the time that abandon is closed.
// In that case only late is set, and delivers the result if there ever is one.
func Invoke[T any](ctx context.Context, deadline time.Time, abandon <-chan struct{}, fn func(context.Context) (T, error)) (_ Result[T], late <-chan Result[T]) {
	return invoke(ctx, deadline, abandon, fn, func() time.Duration { return time.Until(deadline) + Grace })
}

// invoke asks patience how much longer to wait, once the code's context has ended.
func invoke[T any](
	ctx context.Context, deadline time.Time, abandon <-chan struct{}, fn func(context.Context) (T, error), patience func() time.Duration,
) (_ Result[T], late <-chan Result[T]) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	done := make(chan Result[T], 1)
	go run(ctx, deadline, fn, done)

	select {
	case r := <-done:
		return r, nil
	case <-ctx.Done():
	}
	overdue := time.NewTimer(patience())
	defer overdue.Stop()
	select {
	case r := <-done:
		return r, nil
	case <-overdue.C:
	case <-abandon:
	}
	return Result[T]{}, done
}

// Inline is Invoke on the caller's own goroutine, so it waits however long the code takes.
func Inline[T any](ctx context.Context, deadline time.Time, fn func(context.Context) (T, error)) Result[T] {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	done := make(chan Result[T], 1)
	run(ctx, deadline, fn, done)
	return <-done
}

func run[T any](ctx context.Context, deadline time.Time, fn func(context.Context) (T, error), done chan<- Result[T]) {
	r := Result[T]{Panicked: true}
	defer func() {
		if p := recover(); p != nil {
			r.Err = fault.New(fault.Panic, "panic: %v\n\n%s", p, debug.Stack())
		} else if r.Panicked {
			r.Err = fault.New(fault.Panic, "the function called runtime.Goexit")
		}
		// A timeout that the code set from this deadline can fire before the context's own.
		r.TimedOut = errors.Is(ctx.Err(), context.DeadlineExceeded) || !time.Now().Before(deadline)
		r.Cut = r.TimedOut || ctx.Err() != nil
		done <- r
	}()
	r.Value, r.Err = fn(ctx)
	r.Err = readable(r.Err)
	r.Panicked = false
}

// readable stands in for an error that panics when it is looked into, as a nil pointer in an error interface may.
func readable(err error) (safe error) {
	defer func() {
		if recover() != nil {
			safe = retry.Mark(fault.From(err), retry.Doubtful, 0)
		}
	}()
	_ = errors.Is(err, ErrHeldBack)
	return err
}

// Ask is Invoke for a question that can be asked again, such as a gate's or an
// authorizer's. An answer that comes late is dropped, and the result is Cut.
func Ask[T any](ctx context.Context, timeout time.Duration, fn func(context.Context) (T, error)) Result[T] {
	r, late := Invoke(ctx, time.Now().Add(timeout), ctx.Done(), fn)
	if late != nil {
		return Result[T]{Cut: true, Err: cmp.Or(ctx.Err(), context.DeadlineExceeded)}
	}
	return r
}

// Outlast returns a context that ends a little after ctx, for recording what happened under it.
func Outlast(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}
