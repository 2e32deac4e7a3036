package replay

import "time"

// slots is a Map's limit.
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

func (s *slots) release(a *Activation) {
	s.taken--
	s.grant(a)
	a.poke(s.coordinator)
}

func (s *slots) grant(a *Activation) {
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
func (s *slots) resume(b *Branch, e *entry) {
	resumed := b.resumed
	b.resumed = false
	if !resumed || b.a.draining || (e.first != 0 && e.Status != Reopened) {
		return
	}
	seq := e.Seq
	s.taken--
	s.await(b, &s.resuming, b.watch(), func() bool { return e.Seq != seq || b.scope.cause() != nil })
}

// leave gives up an item's slot for a step's backoff. Outside a Map, s is nil.
func (s *slots) leave(b *Branch, w *waiter, step *entry) {
	if s == nil {
		return
	}
	s.release(b.a)
	// If another worker ends the step, the item is in flight again before a new one can take its slot.
	w.caughtUp = func() {
		if step.Done() {
			s.taken++
			w.caughtUp = nil
		}
	}
}

// reenter waits for a slot, unless the item is found to have no more work to do in it.
func (s *slots) reenter(b *Branch, w *waiter, over func() bool) {
	if s != nil && w.caughtUp != nil {
		w.caughtUp = nil
		s.await(b, &s.returning, w, over)
	}
}

// await takes a slot, once one is granted or the wait is over.
func (s *slots) await(b *Branch, queue *[]*ticket, w *waiter, over func() bool) {
	t := &ticket{waiter: w}
	*queue = append(*queue, t)
	s.grant(b.a)
	for !t.granted && !over() {
		b.block(w, time.Time{})
	}
	if !t.granted {
		t.granted = true
		s.taken++
	}
}
