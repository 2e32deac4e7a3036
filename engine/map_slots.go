package engine

import (
	"time"

	"github.com/towpath-dev/towpath/internal/store/runs"
)

// slots is a Map's limit. The activation's lock guards it.
type slots struct {
	limit, taken int
	catchingUp   bool      // replay has yet to find every item that holds a slot
	resuming     []*ticket // items that have replayed, and have new work
	returning    []*ticket // items that are back from a backoff
	coordinator  *waiter
}

// ticket is an item that waits for a slot again. Such items go before new ones.
type ticket struct {
	waiter  *waiter
	granted bool
}

func (s *slots) release(a *activation) {
	s.taken--
	s.grant(a)
	a.poke(s.coordinator)
}

func (s *slots) grant(a *activation) {
	for _, queue := range []*[]*ticket{&s.resuming, &s.returning} {
		for ; !s.catchingUp && s.taken < s.limit && len(*queue) > 0; *queue = (*queue)[1:] {
			if t := (*queue)[0]; !t.granted {
				t.granted = true
				s.taken++
				a.poke(t.waiter)
			}
		}
	}
}

// resume makes a replayed item queue for its slot before it does new work. It
// may have ended long ago, and have work only through RetryRun or newer code.
func (s *slots) resume(w *Context, e *entry) {
	resumed := w.resumed
	if w.resumed = false; !resumed || w.a.offline || (e.first != 0 && e.Status != runs.EntryReopened) {
		return
	}
	waiter, seq := w.watch(), e.Seq
	w.a.mu.Lock()
	s.taken--
	s.await(w, &s.resuming, waiter, func() bool { return e.Seq != seq || w.scope.cause() != nil })
	w.a.mu.Unlock()
}

// leave gives up an item's slot for a step's backoff. Outside a Map, s is nil.
func (s *slots) leave(w *Context, waiter *waiter, step *entry) {
	if s == nil {
		return
	}
	w.a.mu.Lock()
	defer w.a.mu.Unlock()
	s.release(w.a)
	// If another worker ends the step, the item is in flight again before a new one can take its slot.
	waiter.caughtUp = func() {
		if step.Done() {
			s.taken++
			waiter.caughtUp = nil
		}
	}
}

// reenter waits for a slot, unless the item is found to have no more work to do in it.
func (s *slots) reenter(w *Context, waiter *waiter, over func() bool) {
	if s == nil {
		return
	}
	w.a.mu.Lock()
	if waiter.caughtUp != nil {
		waiter.caughtUp = nil
		s.await(w, &s.returning, waiter, over)
	}
	w.a.mu.Unlock()
}

// await takes a slot, once one is granted or the wait is over. The caller holds mu.
func (s *slots) await(w *Context, queue *[]*ticket, waiter *waiter, over func() bool) {
	a, t := w.a, &ticket{waiter: waiter}
	*queue = append(*queue, t)
	s.grant(a)
	for !t.granted && !over() {
		a.mu.Unlock()
		w.block(waiter, time.Time{})
		a.mu.Lock()
	}
	if !t.granted {
		t.granted = true
		s.taken++
	}
}
