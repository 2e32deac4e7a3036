package dispatch

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// A worker may begin new work in place, with no job, if nothing stands before it in its queue. Such work and
// River's jobs share the queue's slots. River does not know of it, and so can fetch jobs for slots that are taken.
const (
	// A job waits this long for a slot here, and then goes back to its place in the queue, where any worker can take it.
	slotPatience = 2 * time.Second
	// River refills its slots within milliseconds. So if it has had few jobs for this long, none is waiting in the database.
	backlogMemory = 250 * time.Millisecond
)

// slots are one queue's, in this process. The client's lock guards the counts.
type slots struct {
	limit int
	free  *semaphore.Weighted // first come, first served

	jobs, inPlace int
	backlogAt     time.Time // when there were last so many jobs that more may be queued behind them
}

func (s *slots) manyJobs() bool { return 2*s.jobs >= s.limit }

// Name is what a row is known by before it is stored.
type Name struct {
	Kind       jobs.Kind
	Tenant, ID string
}

// PausedSQL tests whether the queue with the given name is paused. A statement that begins work in place must ask.
func PausedSQL(queue string) string {
	return `(SELECT paused_at FROM towpath.river_queue q WHERE q.name = ` + queue + `) IS NOT NULL`
}

// AllowInPlace lets work begin in place on some of the queues that the client listens on.
func (c *Client) AllowInPlace(queue string, atOnce int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slots[queue] = &slots{limit: atOnce, free: semaphore.NewWeighted(int64(atOnce))}
}

// TakeSlot reserves a slot for work with no job, unless jobs should go first. The row counts as [Client.Working] until free is called.
func (c *Client) TakeSlot(queue string, row Name) (free func(), ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slots[queue]
	// A quarter of the slots is left to jobs, so that they never wait only for work that went before them in place.
	if s == nil || c.stopping || s.inPlace >= s.limit*3/4 || s.manyJobs() || time.Since(s.backlogAt) < backlogMemory || !s.free.TryAcquire(1) {
		return nil, false
	}
	s.inPlace++
	c.byName[row]++
	c.inPlace.Add(1)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		s.inPlace--
		s.free.Release(1)
		release(c.byName, row)
		c.inPlace.Done()
	}, true
}

// Crowded reports whether half of a queue's slots are taken, or whether that cannot be told.
func (c *Client) Crowded(queue string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slots[queue]
	return s == nil || 2*(s.jobs+s.inPlace) >= s.limit
}

// StopInPlace begins no more work in place. The result is closed once that which is under way has ended.
func (c *Client) StopInPlace() <-chan struct{} {
	c.mu.Lock()
	c.stopping = true
	c.mu.Unlock()
	ended := make(chan struct{})
	go func() {
		c.inPlace.Wait()
		close(ended)
	}()
	return ended
}

// inSlot has a job wait for one of its queue's slots.
func (c *Client) inSlot(ctx context.Context, job Job, work Handler) error {
	c.mu.Lock()
	s := c.slots[job.Queue]
	c.mu.Unlock()
	if kind := jobs.Kind(job.row.Kind); s == nil || (kind != jobs.KindRun && kind != jobs.KindEffect && kind != jobs.KindPlan) {
		return work(ctx, job)
	}
	c.countJob(s, 1)
	defer c.countJob(s, -1)
	if !s.free.TryAcquire(1) {
		waiting, cancel := context.WithTimeout(ctx, slotPatience)
		defer cancel()
		if s.free.Acquire(waiting, 1) != nil {
			return c.requeue(ctx, job)
		}
	}
	defer s.free.Release(1)
	return work(ctx, job)
}

func (c *Client) countJob(s *slots, change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.manyJobs() {
		s.backlogAt = time.Now()
	}
	s.jobs += change
}

// A snoozed job would go to the back of its queue. A copy with the same time keeps its place.
const requeueSQL = `
	WITH copy AS MATERIALIZED (SELECT towpath.add_job($3, $2, $4, $5::smallint, $6::timestamptz + towpath.clock_skip()) AS id),
	runs AS (UPDATE towpath.run SET job_id = (SELECT id FROM copy) WHERE pk = $2 AND job_id = $1),
	wakes AS (UPDATE towpath.wake SET job_id = (SELECT id FROM copy) WHERE run_pk = $2 AND job_id = $1),
	effects AS (UPDATE towpath.effect SET job_id = (SELECT id FROM copy) WHERE pk = $2 AND job_id = $1),
	plans AS (UPDATE towpath.plan SET job_id = (SELECT id FROM copy) WHERE pk = $2 AND job_id = $1)
	SELECT id FROM copy`

func (c *Client) requeue(ctx context.Context, job Job) error {
	err := pg.Exec(ctx, c.db, requeueSQL, job.ID, job.Row, job.row.Kind, job.Queue, job.row.Priority, job.row.ScheduledAt)
	if err == nil {
		c.Announce(job.Queue, 0)
	}
	return err
}

// AddDiscarded leaves a discarded job for a row that has failed for good in place, as [Job.Discard] would have.
func (c *Client) AddDiscarded(ctx context.Context, kind jobs.Kind, pk int64, queue string, priority int, reason string) error {
	return pg.Exec(ctx, c.db, `
		INSERT INTO towpath.river_job (kind, args, queue, priority, attempt, max_attempts, attempted_at, attempted_by, state, finalized_at, errors)
		VALUES ($1, jsonb_build_object('id', $2::bigint), $3, $4::smallint, 1, 1, now(), ARRAY[$5::text], 'discarded', now(),
		        ARRAY[jsonb_build_object('at', now(), 'attempt', 1, 'error', $6::text, 'trace', '')])`,
		string(kind), pk, queue, priority, c.id, reason)
}
