package replay

import (
	"cmp"
	"slices"
	"time"
)

// A Select goes to the case that became ready first, whether or not a worker was up to see it. For a
// message or a child the database knows when that was. For a branch it does not: after an outage, a branch
// whose timer was due an hour ago has yet to run, and would lose to a signal that came a minute ago.
//
// So each branch has a time of its own, at which it would have got to where it is had a worker always been
// up. Before a Select gives up on an unfinished branch, it lets every branch catch up to the moment in question.

// thread is the goroutine of a branch, and of the compensations that the workflow function goes on to run.
type thread struct {
	at     time.Time // the latest moment of all that it has waited for
	waiter *waiter   // while it is blocked
	place  int       // in scheduler.active, counted from 1, or 0

	asked bool // by starvation, just now
}

// decider is a Select that waits for branches to catch up.
type decider struct {
	waiter *waiter
	path   string
	until  time.Time // a branch that ends by then may win
	endsAt time.Time // its own branch's time if none does
	ready  bool
}

// activate notes that a thread may move on without time passing. One that is blocked, or in a step, cannot.
func (s *scheduler) activate(t *thread) {
	s.active = append(s.active, t)
	t.place = len(s.active)
}

func (s *scheduler) deactivate(t *thread) {
	last := len(s.active) - 1
	s.active[t.place-1], s.active[last].place = s.active[last], t.place
	s.active, t.place = s.active[:last], 0
	if last == 0 {
		s.publish(topicReplayed)
	}
	s.releaseDecider()
}

// takeTime calls fn without the lock. Time passes in it, so no Select waits for the branch to catch up.
func (b *Branch) takeTime(fn func()) {
	b.a.deactivate(b.thread)
	defer b.a.activate(b.thread)
	b.outside(fn)
}

// advance moves a branch's time on.
func (b *Branch) advance(to time.Time) {
	if to.After(b.thread.at) {
		b.thread.at = to
		b.a.releaseDecider()
	}
}

// releaseDecider lets the earliest Select go on, once no branch is behind it. The earliest goes first
// because its branch may be a case of the others. For the same reason an inner one goes before an outer one.
func (s *scheduler) releaseDecider() {
	if len(s.deciders) == 0 || s.topics[topicReplayed] != nil { // a branch that is held back may be behind
		return
	}
	d := slices.MinFunc(s.deciders, func(a, b *decider) int {
		return cmp.Or(a.endsAt.Compare(b.endsAt), cmp.Compare(len(b.path), len(a.path)), cmp.Compare(a.path, b.path))
	})
	if !d.ready && !slices.ContainsFunc(s.active, func(t *thread) bool { return !t.at.After(d.until) }) {
		d.ready = true
		s.poke(d.waiter)
	}
}

// letCatchUp waits until no other branch can end by the given time. It reports false if one of the
// rivals, which are the Select's own unfinished branches, has ended meanwhile, or a cancellation has come.
func (b *Branch) letCatchUp(e *entry, rivals []*Future, until, readyAt time.Time) bool {
	a := b.a
	// Not on the Select's other topics, or two Selects would wake each other for ever with the same news.
	w := b.watch()
	defer b.unwatch(w)
	for _, rival := range rivals {
		if rival.entry.Done() {
			return false
		}
		a.subscribe(w, rival.topic)
	}

	// A branch may be blocked on something that has happened, and whose wake is still on its way.
	var news []string
	var err error
	b.outside(func() { news, err = a.Host.News(a.life) })
	b.check(err)
	for _, topic := range news {
		a.publish(topic) // a cancellation is left to the supervisor, which also stores it
	}
	a.passTime()

	d := &decider{waiter: w, path: b.path, until: until, endsAt: later(b.thread.at, readyAt)}
	a.deciders = append(a.deciders, d)
	defer func() { a.deciders = slices.DeleteFunc(a.deciders, func(other *decider) bool { return other == d }) }()
	b.block(w, time.Time{})
	if a.halted != "" {
		b.admit(e) // a branch has been stopped short of catching up, so the next worker decides
	}
	return d.ready
}
