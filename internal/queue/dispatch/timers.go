package dispatch

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
)

// A job that is due within the horizon is available, and has an alarm in some
// process. A later one is scheduled. The SQL function add_jobs draws the same line.
const horizon = 10 * time.Second

var processStart = time.Now()

type alarm struct {
	queue string
	at    time.Duration // since processStart, rounded up so that neighbours share an alarm
}

// Announce has the workers on a queue fetch after the given wait, counted from
// a reading of the database's clock. Call it once the job has committed.
func (c *Client) Announce(queue string, wait time.Duration) {
	if wait <= 0 {
		c.bus.Fetch(queue)
		return
	}
	if wait > horizon+time.Second {
		return
	}
	now := time.Since(processStart)
	a := alarm{queue, (now + wait).Truncate(time.Millisecond) + time.Millisecond}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, set := c.alarms[a]; set {
		return
	}
	c.alarms[a] = struct{}{}
	time.AfterFunc(a.at-now, func() {
		c.mu.Lock()
		delete(c.alarms, a)
		c.mu.Unlock()
		c.bus.Fetch(queue)
	})
}

// AnnounceAfter is Announce for jobs that were added through q, once q has committed.
func (c *Client) AnnounceAfter(ctx context.Context, q pg.Querier, queue string, wait time.Duration) {
	if queue == "" {
		return
	}
	added := time.Now()
	q.After(ctx, func() { c.Announce(queue, wait-time.Since(added)) })
}

const promoteAtOnce = 2000

const promoteSQL = `
	UPDATE towpath.river_job SET state = 'available'
	WHERE id = ANY (ARRAY(
		SELECT job.id FROM unnest($1::text[]) AS listened(queue), generate_series(1, 4) AS level(priority), LATERAL (
			SELECT id FROM towpath.river_job
			WHERE state = 'scheduled' AND queue = listened.queue AND priority = level.priority
			  AND scheduled_at <= now() + $2::bigint * interval '1 microsecond' AND kind = ANY ($3::text[])
			ORDER BY scheduled_at LIMIT $4 FOR UPDATE SKIP LOCKED) job))
	RETURNING queue, (extract(epoch FROM scheduled_at - clock_timestamp()) * 1e9)::bigint`

// Promote makes timers available as they come within the horizon. Every worker
// does it, so that no timer waits for River's leader.
func (c *Client) Promote(ctx context.Context) error {
	c.mu.Lock()
	queues := c.queues
	c.mu.Unlock()
	for {
		n, err := c.announceRows(ctx, promoteSQL, queues, horizon.Microseconds(), c.kinds, promoteAtOnce)
		if err != nil || n < promoteAtOnce {
			return err
		}
	}
}

// announceRows runs a statement that returns a queue and a wait for each job it made ready.
func (c *Client) announceRows(ctx context.Context, statement string, args ...any) (int, error) {
	var alarms []alarm
	err := c.db.Query(ctx, statement, args, func(row pg.Row) error {
		var a alarm
		err := row.Scan(&a.queue, (*int64)(&a.at))
		alarms = append(alarms, a)
		return err
	})
	if err != nil {
		return 0, err
	}
	for _, a := range alarms {
		c.Announce(a.queue, a.at)
	}
	return len(alarms), nil
}
