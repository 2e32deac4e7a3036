package dispatch

import (
	"slices"
	"time"
)

// A queue's slots are shared by River's jobs and by work that a worker begins in place, with no job.
//
// Most slots are for anybody. A few are kept for names that hold little, and as many for tenants that
// hold little. So neither a provider that hangs nor one tenant's flood can take them all.
type pool int

const (
	forAnybody pool = iota
	forOtherNames
	forOtherTenants
	noPool
)

// River refills its slots within milliseconds. So if it has had few jobs for this long, none is waiting in the database.
const backlogMemory = 250 * time.Millisecond

// Source is whose some work is: its tenant, and its workflow, effect or plan.
type Source struct {
	Tenant string `json:"tenant,omitempty"`
	Name   string `json:"name,omitempty"`
}

// slots are one queue's, in this process. The client's lock guards them.
type slots struct {
	limit   int
	inPlace bool // work may begin in place

	used             [noPool]int
	byTenant, byName map[string]int
	waiting          []*slotWaiter

	jobs, unqueued int       // River's jobs, waiting or not; and work in place
	taken          int       // by jobs, since the queue was last shared out
	backlogAt      time.Time // when there were last so many jobs that more may be queued behind them

	beganSum time.Duration   // of all work in place
	starters []chan struct{} // starts that wait for a slot in place
	promised int             // slots that such starts have been told of, and have yet to take
}

// slotWaiter is a job that River has fetched, and that has no slot.
type slotWaiter struct {
	Source

	first bool      // it was moved to the front of its queue, and so goes before the others here too
	given chan pool // noPool sends it back to the database
}

func newSlots(limit int) *slots {
	return &slots{limit: limit, byTenant: map[string]int{}, byName: map[string]int{}}
}

// kept is the size of each pool that is kept for others. A queue of under 16 slots has none to spare.
func (s *slots) kept() int { return min(s.limit/16, max(s.limit/32, 1)) }

func (s *slots) manyJobs() bool { return 2*s.jobs >= s.limit || len(s.waiting) > 0 }

// backlogged reports whether jobs may be waiting in the database.
func (s *slots) backlogged() bool { return s.manyJobs() || time.Since(s.backlogAt) < backlogMemory }

func (s *slots) countJob(change int) {
	if s.manyJobs() {
		s.backlogAt = time.Now()
	}
	s.jobs += change
}

// poolFor returns where some work can have a slot just now.
func (s *slots) poolFor(src Source) pool {
	switch little := s.limit / 4; {
	case s.used[forAnybody] < s.limit-2*s.kept():
		return forAnybody
	case s.used[forOtherNames] < s.kept() && s.byName[src.Name] < little:
		return forOtherNames
	case s.used[forOtherTenants] < s.kept() && s.byTenant[src.Tenant] < little:
		return forOtherTenants
	}
	return noPool
}

func (s *slots) take(src Source, from pool) {
	s.used[from]++
	s.byTenant[src.Tenant]++
	s.byName[src.Name]++
}

// free gives a slot back, and passes it on to the first job that may have it.
func (s *slots) free(src Source, to pool) {
	s.used[to]--
	release(s.byTenant, src.Tenant)
	release(s.byName, src.Name)
	s.waiting = slices.DeleteFunc(s.waiting, func(w *slotWaiter) bool {
		from := s.poolFor(w.Source)
		if from != noPool {
			s.take(w.Source, from)
			w.given <- from
		}
		return from != noPool
	})
}

func (s *slots) wait(w *slotWaiter) {
	at := slices.IndexFunc(s.waiting, func(other *slotWaiter) bool { return !other.first })
	if at < 0 || !w.first {
		at = len(s.waiting)
	}
	s.waiting = slices.Insert(s.waiting, at, w)
}

// sendBack ends a job's wait, unless that is over.
func (s *slots) sendBack(w *slotWaiter) {
	if at := slices.Index(s.waiting, w); at >= 0 {
		s.waiting = slices.Delete(s.waiting, at, at+1)
		w.given <- noPool
	}
}

// spare returns how many of the kept slots could be had by making room.
func (s *slots) spare() int {
	return min(2*s.kept()-s.used[forOtherNames]-s.used[forOtherTenants], len(s.waiting))
}

// makeRoom sends back the last of the waiting jobs, so that River fetches up to n others for the slots that are kept.
func (s *slots) makeRoom(n int) {
	for n = min(n, s.spare()); n > 0; n-- {
		s.sendBack(s.waiting[len(s.waiting)-1])
	}
}
