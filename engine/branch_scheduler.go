package engine

import (
	"container/heap"
	"container/list"
	"sync"
	"time"
)

// scheduler keeps track of which branches of a pass are blocked, and on what.
// Only a poke unblocks one, and only the supervisor or a busy branch pokes. So
// once none is busy, none can move until the supervisor says so.
//
// The activation's lock guards it.
type scheduler struct {
	live    int // goroutines
	busy    int // those of them that are not blocked
	topics  map[string]*topic
	blocked map[*waiter]struct{}
	timers  timerHeap
}

type topic struct {
	waiters list.List

	// A message goes to one branch, so in a mailbox only the first waiter is
	// poked, and it pokes the next as it leaves.
	mailbox bool
	// taking is held from looking at a mailbox until its message is consumed.
	taking sync.Mutex
}

// waiter is one wait of one branch.
type waiter struct {
	scope  *scope
	places map[string]*list.Element
	resume chan struct{}
	poked  bool
	behind bool // other workers have moved the run on, so the branch replays what they did
	due    time.Time
	index  int // in the heap, if due is set

	// caughtUp runs under the lock once other workers' rows are loaded, before any branch moves.
	caughtUp func()
}

func newWaiter(s *scope) *waiter {
	return &waiter{scope: s, places: map[string]*list.Element{}, resume: make(chan struct{}, 1)}
}

// subscribe comes before a waiter's first look, so that no poke falls between looking and blocking.
func (s *scheduler) subscribe(w *waiter, name string, mailbox bool) *topic {
	if s.topics == nil {
		s.topics = map[string]*topic{}
	}
	t := s.topics[name]
	if t == nil {
		t = &topic{mailbox: mailbox}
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
		} else if t.mailbox {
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
		if s.poke(place.Value.(*waiter)); t.mailbox { //nolint:forcetypeassert // the list holds nothing else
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
	w.resume <- struct{}{}
}

func (s *scheduler) pokeAll() {
	for w := range s.blocked {
		s.poke(w)
	}
}

// suspend marks a waiter as blocked until it is poked or due, unless it has been poked already.
func (s *scheduler) suspend(w *waiter, due time.Time) (blocked bool) {
	if w.poked {
		w.poked = false
		return false
	}
	if s.blocked == nil {
		s.blocked = map[*waiter]struct{}{}
	}
	s.blocked[w] = struct{}{}
	if w.due = due; !due.IsZero() {
		heap.Push(&s.timers, w)
	}
	s.busy--
	return true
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

// watch begins a wait on some topics. The caller defers unwatch.
func (w *Context) watch(topics ...string) *waiter {
	waiter := newWaiter(w.scope)
	w.a.mu.Lock()
	defer w.a.mu.Unlock()
	for _, name := range topics {
		w.a.subscribe(waiter, name, false)
	}
	return waiter
}

func (w *Context) unwatch(waiter *waiter) {
	w.a.mu.Lock()
	defer w.a.mu.Unlock()
	w.a.unsubscribe(waiter)
}

// block returns when there may be news, or due has come. If the run is parked instead, it never returns.
func (w *Context) block(waiter *waiter, due time.Time) {
	a := w.a
	a.mu.Lock()
	// The branch may have looked for a cancellation just before it came.
	if w.scope.ctx.Err() != nil && waiter.scope != nil {
		waiter.scope, waiter.poked = nil, true
	}
	blocked := a.suspend(waiter, due)
	tell := blocked && (a.busy == 0 || (!due.IsZero() && waiter.index == 0))
	a.mu.Unlock()
	if tell {
		a.nudge()
	}
	if blocked {
		select {
		case <-waiter.resume:
			if waiter.behind {
				waiter.behind = false
				w.silent.Store(true)
			}
		case <-a.life.Done():
		}
	}
	w.exitIfUnwinding()
}
