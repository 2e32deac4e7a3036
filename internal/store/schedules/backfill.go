package schedules

import (
	"cmp"
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Backfill is the range of an operator's backfill, with both ends included.
type Backfill struct {
	From, To time.Time
	Expired  bool // also run the ticks whose runs were deleted
}

func (b Backfill) String() string {
	return b.From.UTC().Format(time.RFC3339) + " to " + b.To.UTC().Format(time.RFC3339)
}

// Backfill adds the past ticks of a range that have had no run.
func (s Store) Backfill(ctx context.Context, key Key, b Backfill, by runs.Operator) (all []Tick, err error) {
	if b.From.IsZero() || b.To.Before(b.From) {
		return nil, invalid("a backfill needs a start, and an end that is not before it")
	}
	if err := cmp.Or(checkTime("the backfill's start", b.From), checkTime("the backfill's end", b.To)); err != nil {
		return nil, err
	}
	err = s.with(ctx, key, func(l *locked) (err error) {
		all, err = l.backfill(ctx, b, by)
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func (l *locked) backfill(ctx context.Context, b Backfill, by runs.Operator) ([]Tick, error) {
	// A tick that is due is left to its policies first, so that it is not dealt with twice.
	if err := l.advanceFully(ctx); err != nil {
		return nil, err
	}
	past := l.now
	if !l.nextTick.IsZero() && !l.nextTick.After(past) {
		past = l.nextTick.Add(-time.Nanosecond)
	}
	ticks := between(l.next.Within(b.From, past), b.From, b.To, MaxTicks+1)
	if len(ticks) == 0 {
		return nil, invalid("schedule %q has no past tick from %s", l.ID, b)
	}
	all, err := l.describe(ctx, ticks, "exists")
	if err != nil {
		return nil, err
	}
	a := admission{backlog: true}
	for _, tick := range all {
		if tick.State == "skipped" || (tick.State == "expired" && b.Expired) {
			a.wait = append(a.wait, tick.At)
		}
	}
	var waiting int
	if _, err := pg.One(ctx, l.tx, `SELECT count(*) FROM towpath.schedule_waiting WHERE schedule_pk = $1`, []any{l.pk}, &waiting); err != nil {
		return nil, err
	}
	if len(ticks) > MaxTicks || waiting+len(a.wait) > MaxTicks {
		return nil, fault.New(fault.TooLarge, "a backfill from %s, with the %d ticks that wait already, is over the limit of %d ticks: do it in parts",
			b, waiting, MaxTicks)
	}
	detail := b.String()
	if b.Expired {
		detail += ", expired ticks included"
	}
	added, err := l.add(ctx, a, "backfill", detail, by)
	for i := range all {
		if len(added) > 0 && all[i].At.Equal(added[0].At) {
			all[i], added = added[0], added[1:]
		}
	}
	return all, err
}
