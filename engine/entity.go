package engine

import (
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
)

// This file is for an id that stands for a thing, such as a customer or a document, and has one run after another.

// Reuse starts a new run if the last run with that id has finished, and otherwise returns the live one, whatever its input.
// The new run's effects get new keys. The finished one gets the id "ID~NUMBER", under which it can be read
// until its [Retention] ends, and can no longer be retried.
const Reuse = reuseOption(true)

type reuseOption bool

func (r reuseOption) forStart(o *options) { o.Reuse = bool(r) }

// OrStart has a signal or an update go to the live run under its id, whatever that run's input, or else start one as [Reuse] does.
//
// Each such value is received once, by some run. If a run completes or fails with some unread, the next begins with them,
// and with the input that came with the first. A [DuplicateKey] holds across those runs.
func (wf *Workflow[In, Out]) OrStart(in In, opts ...StartOption) SendOption {
	return orStartOption(func(id string, inherited map[string]string, maxPayload int) (replay.StartChild, error) {
		o := runner.OptionsOf(wf)
		o.Headers = Headers(inherited).over(o.Headers)
		return runner.PrepareRun(wf.name, id, in, gather(o, opts, StartOption.forStart), maxPayload)
	})
}

type orStartOption func(id string, inherited map[string]string, maxPayload int) (replay.StartChild, error)

func (start orStartOption) forSend(o *options) { o.OrStart = start }

// Batch says when [Signal.Collect] stops: at the first of its bounds that is reached.
// A zero field sets no bound, and at least one field must be set.
type Batch struct {
	Quiet  time.Duration // no value was sent for this long
	Within time.Duration // this long has passed since the first was sent
	Max    int           // there are this many
}

// Collect waits for one value, and then takes more until the batch is over. That is debouncing and batching. It goes by
// when the values were sent, by the database's clock. If the run is cancelled, the values so far come with [ErrCancelled].
func (s *Signal[T]) Collect(w *Context, batch Batch) ([]T, error) {
	if batch == (Batch{}) || batch.Quiet < 0 || batch.Within < 0 || batch.Max < 0 {
		return nil, fault.New(fault.Invalid, "the batch of %s is %+v: set Quiet, Within or Max, and none below 0", s.box.Describe(), batch)
	}
	var all []T
	c := s.box.asCase(func(value []byte, _ int64) (func(), error) {
		v, err := payload.Decode[T](value)
		return func() { all = append(all, v) }, err
	})
	if c.err != nil {
		return nil, c.err
	}
	// To the microsecond, as a deadline is stored.
	span := func(d time.Duration) time.Duration {
		return (min(d, runner.LongestTimeout) + time.Microsecond - 1).Truncate(time.Microsecond)
	}
	err := w.branch().Collect(c.inner, replay.Batch{Quiet: span(batch.Quiet), Within: span(batch.Within), Max: batch.Max})
	return slices.Clip(all), err
}
