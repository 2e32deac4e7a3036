package engine

import (
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
)

// Case is one thing that [Select] waits for. It comes from [Signal.Case],
// [Event.Case], [Update.Case], [Ticket.Case], [Future.Case], [After] or [At].
type Case struct {
	inner replay.Case
	err   error // why it cannot be waited for
}

// After is the case of d having passed since the Select was first reached.
func After(d time.Duration) Case { return Case{inner: replay.After(d)} }

// At is the case of the database's clock reaching t. Nothing that came after t wins,
// even if the Select is reached later still.
func At(t time.Time) Case {
	// To the microsecond, as it is stored. The zero time is in the past too, but would read as no time at all.
	t = t.Round(0).Add(time.Microsecond - 1).Truncate(time.Microsecond)
	if t.Before(time.Unix(0, 0)) {
		t = time.Unix(0, 0)
	}
	return Case{inner: replay.At(t), err: runner.CheckTime("the time to wait for", t)}
}

func into[T any](v *T) replay.Decoder {
	return func(value []byte, _ int64) (func(), error) {
		decoded, err := payload.Decode[T](value)
		return func() {
			if v != nil {
				*v = decoded
			}
		}, err
	}
}

// Sleep waits for d, counted from when it was first reached. A sleeping run
// holds no worker. The only error is [ErrCancelled].
func Sleep(w *Context, name string, d time.Duration) error { return sleep(w, name, After(d)) }

// SleepUntil waits until the database's clock shows t.
func SleepUntil(w *Context, name string, t time.Time) error { return sleep(w, name, At(t)) }

func sleep(w *Context, name string, timer Case) error {
	if timer.err != nil {
		return timer.err
	}
	return w.branch().Sleep(name, timer.inner)
}

// Select waits for one of the cases, and returns its index. Only the winner's signal is
// consumed, in the commit that records the winner.
//
// The first case to become ready wins, by the database's clock, whether or not a worker was up
// at the time. Of those that were ready before the Select began, the one listed first wins.
// A timer wins if nothing else came by its time.
func Select(w *Context, name string, cases ...Case) (int, error) {
	if len(cases) == 0 {
		return -1, fault.New(fault.Invalid, "select %q has no cases, and would wait for ever", name)
	}
	inner := make([]replay.Case, len(cases))
	for i, c := range cases {
		inner[i] = c.inner
		if c.inner.Label() == "" {
			c.err = fault.New(fault.Invalid, "it is the zero Case")
		}
		if c.err != nil {
			return -1, fmt.Errorf("case %d of select %q: %w", i, name, c.err)
		}
	}
	return w.branch().Select(name, inner)
}

// receive waits for a single message or event.
func (w *Context) receive(c Case, opts []WaitOption) error {
	if c.err != nil {
		return c.err
	}
	return w.branch().Receive(c.inner, gather(options{}, opts, WaitOption.forWait).Timeout)
}
