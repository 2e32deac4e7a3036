package dispatch

import (
	"context"
	"maps"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

const (
	// River knows nothing of work in place, nor of the slots that are kept, and so can fetch jobs that find none. Such a job
	// waits this long, and then goes back to its place in the queue, where any worker can take it.
	slotPatience = 2 * time.Second
	// A queue that has a backlog is shared out this often: see 34_fairness.sql.
	shareEvery = 200 * time.Millisecond
)

// inSlot has a job wait for one of its queue's slots.
func (c *Client) inSlot(ctx context.Context, job Job, work Handler) error {
	kind := jobs.Kind(job.row.Kind)
	c.mu.Lock()
	s := c.slots[job.Queue]
	if s == nil || (kind != jobs.KindRun && kind != jobs.KindEffect && kind != jobs.KindPlan) {
		c.mu.Unlock()
		return work(ctx, job)
	}
	s.countJob(1)
	s.taken++
	from := s.poolFor(job.source)
	if from == noPool {
		from = c.awaitSlot(ctx, s, job)
	} else {
		s.take(job.source, from)
	}
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		s.countJob(-1)
		if from != noPool {
			s.free(job.source, from)
		}
	}()
	if from == noPool {
		return c.requeue(ctx, job)
	}
	return work(ctx, job)
}

// awaitSlot is called with the lock, and lets go of it while it waits.
func (c *Client) awaitSlot(ctx context.Context, s *slots, job Job) pool {
	w := &slotWaiter{Source: job.source, first: job.row.ScheduledAt.Year() <= 1970, given: make(chan pool, 1)}
	s.wait(w)
	c.mu.Unlock()
	defer c.mu.Lock()
	ctx, cancel := context.WithTimeout(ctx, slotPatience)
	defer cancel()
	select {
	case from := <-w.given:
		return from
	case <-ctx.Done():
	}
	c.mu.Lock()
	s.sendBack(w)
	c.mu.Unlock()
	return <-w.given
}

// A snoozed job would go to the back of its queue. A copy with the same time keeps its place.
const requeueSQL = `
	WITH copy AS MATERIALIZED (
		SELECT towpath.add_job(kind, $2, queue, priority, towpath.job_due(scheduled_at, metadata) + towpath.clock_skip()) AS id
		FROM towpath.river_job WHERE id = $1 AND args ->> 'id' = $2::bigint::text),
	runs AS (UPDATE towpath.run SET job_id = copy.id FROM copy WHERE pk = $2 AND job_id = $1),
	wakes AS (UPDATE towpath.wake SET job_id = copy.id FROM copy WHERE run_pk = $2 AND job_id = $1),
	effects AS (UPDATE towpath.effect SET job_id = copy.id FROM copy WHERE pk = $2 AND job_id = $1),
	plans AS (UPDATE towpath.plan SET job_id = copy.id FROM copy WHERE pk = $2 AND job_id = $1)
	SELECT id FROM copy`

func (c *Client) requeue(ctx context.Context, job Job) error {
	err := pg.Exec(ctx, c.db, requeueSQL, job.ID, job.Row)
	if err == nil {
		c.Announce(job.Queue, 0)
	}
	return err
}

// KeepSharing shares out each queue of this worker's for as long as that has a backlog, until ctx ends.
func (c *Client) KeepSharing(ctx context.Context) {
	c.mu.Lock()
	queues := maps.Clone(c.slots)
	c.mu.Unlock()
	for ticks := time.Tick(shareEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		for queue, s := range queues {
			if err := c.share(ctx, queue, s); err != nil && ctx.Err() == nil {
				c.log.Debug("could not share out a queue, which goes by age meanwhile", zap.String("queue", queue), zap.Error(err))
			}
		}
	}
}

func (c *Client) share(ctx context.Context, queue string, s *slots) error {
	c.mu.Lock()
	backlogged, room, spare := s.backlogged(), max(s.limit, 2*s.taken), s.spare()
	s.taken = 0
	c.mu.Unlock()
	if !backlogged {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var newcomers int
	_, err := pg.One(ctx, c.db, `SELECT towpath.share_queue($1, $2::integer, $3::integer)`, []any{queue, room, spare}, &newcomers)
	c.mu.Lock()
	defer c.mu.Unlock()
	s.makeRoom(newcomers)
	return err
}
