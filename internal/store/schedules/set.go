package schedules

import (
	"bytes"
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Set adds a schedule or changes it. Each tick's run is a copy of the template,
// in which an empty queue means the one that the workflow's workers recorded.
func (s Store) Set(ctx context.Context, key Key, template runs.New, spec Spec, by runs.Operator) error {
	spec, next, err := spec.Check()
	if err != nil {
		return err
	}
	return s.DB.Transact(ctx, func(tx *pg.Tx) error {
		// The update locks a row that is there, so that no Delete can come in between.
		err := pg.Exec(ctx, tx, `
			INSERT INTO towpath.schedule AS s (tenant, id) VALUES ($1, $2)
			ON CONFLICT (tenant, id) DO UPDATE SET paused = s.paused`, key.Tenant, key.ID)
		if err != nil {
			return err
		}
		l, _, err := s.lock(ctx, tx, `tenant = $1 AND id = $2`, key.Tenant, key.ID)
		if err != nil {
			return err
		}
		stored, err := l.template(ctx)
		if err != nil || (l.Spec == spec && sameRuns(stored, template)) {
			return err
		}
		if err := l.retime(ctx, calendar{key, spec, next}); err != nil {
			return err
		}
		if err := l.define(ctx, template); err != nil {
			return err
		}
		if err := l.recordAction(ctx, "set", "", by); err != nil {
			return err
		}
		return l.save(ctx, 0)
	})
}

// retime gives the schedule new rules. Ticks that came due under its old timing are dealt with first.
func (l *locked) retime(ctx context.Context, c calendar) error {
	if c.CatchUp == catchUpAll && len(between(c.next, l.now, l.now.Add(c.CatchUpWindow), MaxTicks+1)) > MaxTicks {
		return fault.New(fault.TooLarge, "CatchUpWindow is %s, which holds more than the limit of %d ticks: shorten it", c.CatchUpWindow, MaxTicks)
	}
	if l.timing() != c.timing() {
		next := c.next(l.now)
		if l.open() == nil { // a new row has no ticks, and nor has one that this build cannot read
			if err := l.advanceFully(ctx); err != nil {
				return err
			}
			switch tick := l.nextTick; {
			case tick.IsZero() || tick.After(l.now):
			case c.next(tick.Add(-time.Nanosecond)).Equal(tick): // it goes on waiting out its jitter
				next = tick
			default: // the new timing has no such tick, so its jitter is cut short
				if err := l.dealWith(ctx, nil, []time.Time{tick}); err != nil {
					return err
				}
			}
		}
		l.nextTick = next
	}
	l.calendar = c
	return nil
}

func (l *locked) define(ctx context.Context, t runs.New) error {
	return pg.Exec(ctx, l.tx, `
		UPDATE towpath.schedule
		SET (`+specColumns+`) = ($2, $3, $4, $5, $6, $7, $8, $9, $10),
		    workflow = $11, input = $12::text::json, digest = $13, run_queue = nullif($14, ''), run_priority = $15,
		    run_headers = nullif($16, '')::json, run_timeout = $17
		WHERE pk = $1`,
		l.pk, l.Cron, l.Every, l.Zone, pg.NullTime(l.From), pg.NullTime(l.Until), l.Jitter, l.Overlap, l.CatchUp, l.CatchUpWindow,
		t.Workflow, string(t.Input), t.Digest, t.Queue, t.Priority, string(t.Headers), t.Timeout)
}

func (l *locked) template(ctx context.Context) (t runs.New, err error) {
	_, err = pg.One(ctx, l.tx, `
		SELECT workflow, input::text, digest, coalesce(run_queue, ''), run_priority, run_headers::text, run_timeout
		FROM towpath.schedule WHERE pk = $1`, []any{l.pk}, &t.Workflow, &t.Input, &t.Digest, &t.Queue, &t.Priority, &t.Headers, &t.Timeout)
	return t, err
}

func sameRuns(a, b runs.New) bool {
	return a.Workflow == b.Workflow && bytes.Equal(a.Digest, b.Digest) && a.Queue == b.Queue && a.Priority == b.Priority &&
		bytes.Equal(a.Headers, b.Headers) && a.Timeout.Microseconds() == b.Timeout.Microseconds()
}
