package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// A start waits no longer than this for a slot in place.
const startPatience = 100 * time.Millisecond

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
	return c.takeSlot(c.slots[queue], definition, row)
}

// AwaitSlot is TakeSlot that waits a moment if work in place has all its slots, but gives them up quickly.
// A job would cost the database more than the work itself, and the jobs behind it would keep later work from its place too.
func (c *Client) AwaitSlot(ctx context.Context, queue, definition string, row Name) (free func(), ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slots[queue]
	if free, ok = c.takeSlot(s, definition, row); ok || s == nil || !s.worthWaiting() {
		return free, ok
	}
	freed := make(chan struct{})
	s.starters = append(s.starters, freed)
	c.mu.Unlock()
	patience := time.NewTimer(startPatience)
	defer patience.Stop()
	select {
	case <-freed:
	case <-patience.C:
	case <-ctx.Done():
	}
	c.mu.Lock()
	if at := slices.Index(s.starters, freed); at >= 0 {
		s.starters = slices.Delete(s.starters, at, at+1)
		return nil, false
	}
	s.promised--
	return c.takeSlot(s, definition, row)
}

func (c *Client) takeSlot(s *slots, definition string, row Name) (free func(), ok bool) {
	src := Source{row.Tenant, definition}
	if s == nil || !s.inPlace || c.stopping || s.fullInPlace() || s.backlogged() || s.poolFor(src) != forAnybody {
		return nil, false
	}
	began := sinceLaunch()
	s.take(src, forAnybody)
	s.unqueued, s.beganSum = s.unqueued+1, s.beganSum+began
	c.byName[row]++
	c.inPlace.Add(1)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		s.unqueued, s.beganSum = s.unqueued-1, s.beganSum-began
		s.free(src, forAnybody)
		if len(s.starters) > 0 {
			close(s.starters[0])
			s.starters, s.promised = s.starters[1:], s.promised+1
		}
		release(c.byName, row)
		c.inPlace.Done()
	}, true
}

// An eighth of the slots is left to jobs, so that they never wait only for work that went before them in place.
// Jobs that have more than that take it from work in place.
func (s *slots) fullInPlace() bool {
	return s.unqueued+s.promised >= min(s.limit*7/8, s.limit-2*s.kept()-s.jobs)
}

// worthWaiting reports whether few wait for a slot in place, and those come free at some 500 a second or more.
// They do if the mean age of their work is under a millisecond for each slot.
func (s *slots) worthWaiting() bool {
	if !s.fullInPlace() || s.backlogged() || len(s.starters) >= s.unqueued/4 {
		return false
	}
	meanAge := (time.Duration(s.unqueued)*sinceLaunch() - s.beganSum) / time.Duration(s.unqueued)
	return meanAge < time.Duration(s.unqueued)*time.Millisecond
}

var launch = time.Now()

// sinceLaunch gives times that can be added up. A sum may overflow, and a difference of sums is still right.
func sinceLaunch() time.Duration { return time.Since(launch) }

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
