package runner

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// Replaying a short journal costs less than keeping its activation. Replaying a long
// one at every wake would make a run's cost grow with the square of its waits.
const (
	warmFrom     = 64 // journal entries
	warmBudget   = 64 << 20
	warmFor      = 15 * time.Minute
	warmOverhead = 256 << 10 // for each run, which bounds their number
	branchBytes  = 16 << 10

	warmPatience = 5 * time.Second // for an activation that is being parked, whose answer may never come
)

// warmRuns keeps the most recently parked long runs in memory, with their
// branches blocked. In the database they are parked like any other, so any
// worker may resume them.
type warmRuns struct {
	mu     sync.Mutex
	closed bool
	weight int
	byRun  map[int64]*list.Element
	coming map[int64]chan struct{} // activations that are being parked
	oldest list.List
	wg     sync.WaitGroup
}

type warmRun struct {
	a      *activeRun
	weight int
	expiry *time.Timer
}

// expect has take wait for an activation until arrived is called. Its run can be claimed
// again as soon as it is parked, which is before this process hears of that.
func (c *warmRuns) expect(a *activeRun) (arrived func()) {
	if a.Size().Entries < warmFrom {
		return func() {}
	}
	coming := make(chan struct{})
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.coming == nil {
		c.coming = map[int64]chan struct{}{}
	}
	c.coming[a.pk] = coming
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(coming)
		if c.coming[a.pk] == coming {
			delete(c.coming, a.pk)
		}
	}
}

// keep takes charge of a parked activation, if it is worth keeping.
func (c *warmRuns) keep(a *activeRun) bool {
	size := a.Size()
	if size.Entries < warmFrom || size.Draining {
		return false
	}
	run := &warmRun{a: a, weight: warmOverhead + size.Branches*branchBytes + size.Bytes}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return false
	}
	if c.byRun == nil {
		c.byRun = map[int64]*list.Element{}
	}
	c.evict(c.byRun[a.pk])
	for c.weight+run.weight > warmBudget && c.oldest.Len() > 0 {
		c.evict(c.oldest.Front())
	}
	place := c.oldest.PushBack(run)
	c.byRun[a.pk] = place
	c.weight += run.weight
	run.expiry = time.AfterFunc(warmFor, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.byRun[a.pk] == place {
			c.evict(place)
		}
	})
	return true
}

// take returns a run's parked activation, or nil.
func (c *warmRuns) take(ctx context.Context, pk int64) *activeRun {
	c.mu.Lock()
	defer c.mu.Unlock()
	if coming := c.coming[pk]; coming != nil {
		c.mu.Unlock()
		select {
		case <-coming:
		case <-ctx.Done():
		case <-time.After(warmPatience):
		}
		c.mu.Lock()
	}
	if place := c.byRun[pk]; place != nil {
		return c.remove(place)
	}
	return nil
}

func (c *warmRuns) remove(place *list.Element) *activeRun {
	run := c.oldest.Remove(place).(*warmRun) //nolint:forcetypeassert // the list holds nothing else
	run.expiry.Stop()
	c.weight -= run.weight
	delete(c.byRun, run.a.pk)
	return run.a
}

func (c *warmRuns) evict(place *list.Element) {
	if place != nil {
		c.wg.Go(c.remove(place).dismiss)
	}
}

func (c *warmRuns) close() {
	c.mu.Lock()
	c.closed = true
	for c.oldest.Len() > 0 {
		c.evict(c.oldest.Front())
	}
	c.mu.Unlock()
	c.wg.Wait()
}
