package replay

import (
	"container/heap"
	"container/list"
	"time"
)

// scheduler keeps track of which branches are blocked, and on what. Only a poke
// unblocks one, and only the supervisor or a busy branch pokes. So once none is
// busy, none can move until the supervisor says so.
type scheduler struct {
	live    int // goroutines
	busy    int // those of them that are not blocked
	topics  map[string]*topic
	blocked map[*waiter]struct{}
	timers  timerHeap

	// See catchup.go.
	active   []*thread
	deciders []*decider
}

type topic struct {
	waiters list.List
	// A message goes to one branch. So in a mailbox only the first waiter is poked, and it pokes the
	// next as it leaves. The latch is held from looking at the mailbox until its message is consumed.
	mailbox latch
}

// latch is a mutex that a branch may hold while it is outside the activation's lock.
type latch chan struct{}

func newLatch() latch { return make(latch, 1) }

func (l latch) take(b *Branch) {
	select {
	case l <- struct{}{}:
	default:
		b.outside(func() { l <- struct{}{} })
	}
}

func (l latch) release() { <-l }

// waiter is one wait of one branch.
type waiter struct {
	thread *thread
	scope  *scope // whose cancellation pokes it, once; may be nil
	places map[string]*list.Element
	resume chan struct{}
	poked  bool
	behind bool // other workers have moved the run on, so the branch replays what they did
	due    time.Time
	index  int // in the heap, if due is set

	// caughtUp is called once other workers' rows are loaded, before any branch moves.
	caughtUp func()
	// starvation says why the wait can never end, if that is so. See starvation.go.
	starvation func() string
}

// subscribe comes before a waiter's first look, so that no poke falls between looking and blocking.
func (s *scheduler) subscribe(w *waiter, name string) *topic {
	if s.topics == nil {
		s.topics = map[string]*topic{}
	}
	t := s.topics[name]
	if t == nil {
		t = &topic{}
		s.topics[name] = t
	}
	if w.places[name] == nil {
		w.places[name] = t.waiters.PushBack(w)
	}
	return t
}

func (s *scheduler) unsubscribe(w *waiter) {
	for name, place := range w.places {
		t := s.topics[name]
		t.waiters.Remove(place)
		if t.waiters.Len() == 0 {
			delete(s.topics, name)
		} else if t.mailbox != nil {
			s.publish(name)
		}
	}
}

func (s *scheduler) publish(name string) {
	t := s.topics[name]
	if t == nil {
		return
	}
	for place := t.waiters.Front(); place != nil; place = place.Next() {
		s.poke(place.Value.(*waiter)) //nolint:forcetypeassert // the list holds nothing else
		if t.mailbox != nil {
			return
		}
	}
}

func (s *scheduler) poke(w *waiter) {
	if _, blocked := s.blocked[w]; !blocked {
		w.poked = true
		return
	}
	delete(s.blocked, w)
	if !w.due.IsZero() {
		heap.Remove(&s.timers, w.index)
	}
	s.busy++
	w.thread.waiter = nil
	s.activate(w.thread)
	w.resume <- struct{}{}
}

func (s *scheduler) pokeAll() {
	for w := range s.blocked {
		s.poke(w)
	}
}

// suspend marks a waiter as blocked until it is poked or due.
func (s *scheduler) suspend(w *waiter, due time.Time) {
	if s.blocked == nil {
		s.blocked = map[*waiter]struct{}{}
	}
	s.blocked[w] = struct{}{}
	w.due = due
	if !due.IsZero() {
		heap.Push(&s.timers, w)
	}
	s.busy--
	w.thread.waiter = w
	s.deactivate(w.thread)
}

type timerHeap []*waiter

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	w := x.(*waiter) //nolint:forcetypeassert // only suspend pushes
	w.index = len(*h)
	*h = append(*h, w)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	w := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return w
}

// watch begins a wait on some topics, which a cancellation of the branch interrupts. With any topics, the caller defers unwatch.
func (b *Branch) watch(topics ...string) *waiter {
	w := &waiter{thread: b.thread, scope: b.scope, places: map[string]*list.Element{}, resume: make(chan struct{}, 1)}
	for _, name := range topics {
		b.a.subscribe(w, name)
	}
	return w
}

// watchShielded is watch for a wait that no cancellation interrupts.
func (b *Branch) watchShielded(topics ...string) *waiter {
	w := b.watch(topics...)
	w.scope = nil
	return w
}

func (b *Branch) unwatch(w *waiter) { b.a.unsubscribe(w) }

// block returns when there may be news, or due has come. If the run is parked instead, it never returns.
func (b *Branch) block(w *waiter, due time.Time) {
	a := b.a
	b.exitIfUnwinding()
	// The branch may have looked for a cancellation just before it came.
	if w.scope != nil && w.scope.ctx.Err() != nil {
		w.scope, w.poked = nil, true
	}
	if w.poked {
		w.poked = false
		return
	}
	a.suspend(w, due)
	if a.busy == 0 || (!due.IsZero() && w.index == 0) {
		a.nudge()
	}
	b.outside(func() {
		select {
		case <-w.resume:
		case <-a.life.Done():
		}
	})
	if b.thread.waiter == w {
		a.poke(w) // it is unwinding, and counts as busy until it has gone
	}
	b.exitIfUnwinding()
	if w.behind {
		w.behind = false
		b.silent.Store(true)
	}
}
