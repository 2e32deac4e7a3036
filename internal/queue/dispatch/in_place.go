package dispatch

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// Name is what a row is known by before it is stored.
type Name struct {
	Kind       jobs.Kind
	Tenant, ID string
}

// PausedSQL tests whether the queue with the given name is paused. A statement that begins work in place must ask.
func PausedSQL(queue string) string {
	return `(SELECT paused_at FROM towpath.river_queue q WHERE q.name = ` + queue + `) IS NOT NULL`
}

// AllowInPlace lets work begin in place on a queue that the client listens on.
func (c *Client) AllowInPlace(queue string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.slots[queue]; s != nil {
		s.inPlace = true
	}
}

// TakeSlot reserves a slot for work of a definition that has no job, unless jobs should go first.
// The row counts as [Client.Working] until free is called.
func (c *Client) TakeSlot(queue, definition string, row Name) (free func(), ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, src := c.slots[queue], Source{row.Tenant, definition}
	// A quarter of the slots is left to jobs, so that they never wait only for work that went before them in place.
	if s == nil || !s.inPlace || c.stopping || s.unqueued >= s.limit*3/4 || s.backlogged() || s.poolFor(src) != forAnybody {
		return nil, false
	}
	s.take(src, forAnybody)
	s.unqueued++
	c.byName[row]++
	c.inPlace.Add(1)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		s.unqueued--
		s.free(src, forAnybody)
		release(c.byName, row)
		c.inPlace.Done()
	}, true
}

// Crowded reports whether half of a queue's slots are taken, or whether that cannot be told.
func (c *Client) Crowded(queue string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slots[queue]
	return s == nil || 2*(s.jobs+s.unqueued) >= s.limit
}

// Backlogged reports whether jobs may be waiting for a queue's slots.
func (c *Client) Backlogged(queue string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slots[queue]
	return s != nil && s.backlogged()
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

// AddDiscarded leaves a discarded job for a row that has failed for good in place, as [Job.Discard] would have.
func (c *Client) AddDiscarded(ctx context.Context, kind jobs.Kind, pk int64, queue string, priority int, reason string) error {
	return pg.Exec(ctx, c.db, `
		INSERT INTO towpath.river_job (kind, args, queue, priority, attempt, max_attempts, attempted_at, attempted_by, state, finalized_at, errors)
		VALUES ($1, jsonb_build_object('id', $2::bigint), $3, $4::smallint, 1, 1, now(), ARRAY[$5::text], 'discarded', now(),
		        ARRAY[jsonb_build_object('at', now(), 'attempt', 1, 'error', $6::text, 'trace', '')])`,
		string(kind), pk, queue, priority, c.id, reason)
}
