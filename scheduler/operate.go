package scheduler

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/store/schedules"
)

// Pause has a schedule skip its ticks, and holds those that are waiting. Runs
// that have started go on, and [Trigger] and [Backfill] still work.
func Pause(ctx context.Context, e *engine.Engine, id string, opts ...engine.OperatorOption) error {
	return setPaused(ctx, e, id, true, opts)
}

// Resume ends a pause. The ticks that fell in it are not caught up: use [Backfill] for those.
func Resume(ctx context.Context, e *engine.Engine, id string, opts ...engine.OperatorOption) error {
	return setPaused(ctx, e, id, false, opts)
}

func setPaused(ctx context.Context, e *engine.Engine, id string, paused bool, opts []engine.OperatorOption) error {
	table, key, err := enter(ctx, e, id)
	if err != nil {
		return err
	}
	return table.SetPaused(ctx, key, paused, operator(opts))
}

// Delete removes a schedule, and skips its waiting ticks. Runs that have started go on.
func Delete(ctx context.Context, e *engine.Engine, id string, opts ...engine.OperatorOption) error {
	table, key, err := enter(ctx, e, id)
	if err != nil {
		return err
	}
	return table.Delete(ctx, key, operator(opts))
}

// Tick is what [Trigger] or [Backfill] made of one time.
type Tick struct {
	At    time.Time `json:"at"`
	RunID string    `json:"run_id"`
	State TickState `json:"state"`
}

// TickState is where a [Tick] stood when the call returned.
type TickState string

// The states of a tick.
const (
	TickStarted TickState = "started"
	TickWaiting TickState = "waiting" // its run does not exist until its turn comes
	TickExists  TickState = "exists"  // it has had its run already
	TickExpired TickState = "expired" // it has had its run, or may have, and retention has deleted that
	TickSkipped TickState = "skipped" // [GetHistory] has the reason
)

func tickOf(t schedules.Tick) Tick { return Tick{t.At, t.RunID, TickState(t.State)} }

// Trigger adds a tick at this instant, which obeys the overlap policy. Where that
// would skip it, the error is [engine.ErrConflict].
func Trigger(ctx context.Context, e *engine.Engine, id string, opts ...engine.OperatorOption) (Tick, error) {
	table, key, err := enter(ctx, e, id)
	if err != nil {
		return Tick{}, err
	}
	tick, err := table.Trigger(ctx, key, operator(opts))
	return tickOf(tick), err
}

// Backfill runs the schedule's past ticks from one time to another, both included.
// They go oldest first and one at a time, or all at once under [OverlapAllow].
//
// A tick that has had a run is left alone, even after retention has deleted that run, so
// the call can be repeated. More than 10,000 waiting ticks give [engine.ErrTooLarge].
func Backfill(ctx context.Context, e *engine.Engine, id string, from, to time.Time, opts ...engine.OperatorOption) ([]Tick, error) {
	return backfill(ctx, e, id, schedules.Backfill{From: from, To: to}, opts)
}

// BackfillIncludingExpired is [Backfill], but also runs the ticks that it would list as [TickExpired].
// Their runs are new, so their effects have new idempotency keys and are sent again.
func BackfillIncludingExpired(ctx context.Context, e *engine.Engine, id string, from, to time.Time, opts ...engine.OperatorOption) ([]Tick, error) {
	return backfill(ctx, e, id, schedules.Backfill{From: from, To: to, Expired: true}, opts)
}

func backfill(ctx context.Context, e *engine.Engine, id string, b schedules.Backfill, opts []engine.OperatorOption) ([]Tick, error) {
	table, key, err := enter(ctx, e, id)
	if err != nil {
		return nil, err
	}
	ticks, err := table.Backfill(ctx, key, b, operator(opts))
	if err != nil {
		return nil, err
	}
	return pg.Pluck(ticks, tickOf), nil
}

func operator(opts []engine.OperatorOption) (by runs.Operator) {
	for _, opt := range opts {
		switch opt := opt.(type) {
		case engine.Actor:
			by.Actor = fault.Text(string(opt))
		case engine.Reason:
			by.Reason = fault.Text(string(opt))
		}
	}
	return by
}
