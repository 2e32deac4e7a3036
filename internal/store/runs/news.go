package runs

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
)

// News only moves from an event to a wake, and from a wake to a mark, so one snapshot misses none.
const newsSQL = `
	SELECT towpath.clock(), woken || ARRAY(SELECT DISTINCT topic FROM towpath.wake WHERE run_pk = $1), names, keys
	FROM towpath.run, LATERAL (
		SELECT array_agg(w.name), array_agg(w.key) FROM towpath.event_waiter w, LATERAL (
			SELECT FROM towpath.event WHERE tenant = w.tenant AND name = w.name AND key = w.key LIMIT 1) emitted
		WHERE w.run_pk = $1 AND NOT w.woken) AS events(names, keys)
	WHERE pk = $1`

// News returns the topics on which a run has news that its owner may not have collected, and the time. It changes nothing.
func (s *Store) News(ctx context.Context, run int64) (topics []string, clock pg.Clock, err error) {
	var now time.Time
	var names, keys []string
	err = pg.Retry(ctx, func() error {
		found, err := pg.One(ctx, s.db, newsSQL, []any{run}, &now, &topics, &names, &keys)
		if found {
			clock = pg.ClockAt(now, time.Now())
		}
		return err
	})
	if err == nil && now.IsZero() {
		err = ErrFenced
	}
	for i, name := range names {
		topics = append(topics, replay.Event{Name: name, Key: keys[i]}.Topic())
	}
	return topics, clock, err
}
