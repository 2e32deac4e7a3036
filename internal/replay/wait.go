package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

// wait is an entry that is not done yet, and what it waits for.
type wait struct {
	b       *Branch
	e       *entry
	cases   []Case
	timeout *fault.Error

	waiter    *waiter
	mailboxes []latch // in the order of their topics, so that two waits cannot deadlock
	events    []Event
	tickets   []int64

	unfinished []*Future // the branches among the cases that had not ended at the last look
	caughtUp   time.Time // none of them can have ended by then
	reached    time.Time // stands for the beginning, until that is recorded
}

// settle records the wait's outcome, once it has one.
func (t *wait) settle() {
	b, e := t.b, t.e
	t.subscribe()
	defer b.unwatch(t.waiter)
	if b.a.dry != nil {
		b.a.dry.compareCases(e, t.labels())
	}
	for look := true; !e.Done(); {
		if cause := b.scope.cause(); cause != nil {
			t.end(Write{Row: e.failed(cause)}, Unwatch{Cancelled: true})
			return
		}
		registered := t.begun() && string(e.Digest) == t.registration()
		// Read before looking, so that whatever came in time is found.
		expired := registered && !e.DueAt.IsZero() && !b.a.Host.Now().Before(e.DueAt)
		switch {
		case (look || expired) && t.decide(expired):
			look = true
		case !registered:
			t.begin()
			// Mail brings its own wake. An event wakes only those whom it finds registered.
			look = len(t.events) > 0
		default:
			b.block(t.waiter, e.DueAt)
			look = true
		}
	}
}

func (t *wait) begun() bool { return t.e.Status == Started }

func (t *wait) subscribe() {
	for _, c := range t.cases {
		if c.future != nil {
			c.future.checkOwner(t.b)
		}
		if c.ticket != nil && c.ticket.a != t.b.a {
			t.b.blockRun("the ticket of %s belongs to another run, or an earlier pass of this one: keep tickets in local variables, then retry the run", c.label)
		}
		if c.ticket != nil && c.ticket.inherited {
			t.b.blockRun("the fork waits for %s, whose token answers its source: fork from before that was opened, or from after its answer", c.label)
		}
	}
	a := t.b.a
	t.waiter = t.b.watch()
	t.waiter.starvation = t.starvation
	latches := map[string]latch{}
	for _, c := range t.cases {
		switch {
		case c.mailbox != nil:
			topic := a.subscribe(t.waiter, c.mailbox.Topic())
			if topic.mailbox == nil {
				topic.mailbox = newLatch()
			}
			latches[c.mailbox.Topic()] = topic.mailbox
		case c.event != nil:
			a.subscribe(t.waiter, c.event.Topic())
			t.events = append(t.events, *c.event)
		case c.ticket != nil:
			a.subscribe(t.waiter, Topic(KindCallback, c.ticket.seq))
			t.tickets = append(t.tickets, c.ticket.seq)
		case c.future != nil:
			a.subscribe(t.waiter, c.future.topic)
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(latches)) {
		t.mailboxes = append(t.mailboxes, latches[topic])
	}
}

// registration stands for what must be set up for the wait to be woken. If newer code changes that, the wait begins again.
func (t *wait) registration() (all string) {
	if t.timer() >= 0 {
		all = timerLabel
	}
	if len(t.tickets) > 0 {
		all += fmt.Sprint(t.tickets)
	}
	if len(t.events) == 0 {
		return all
	}
	topics := make([]string, len(t.events))
	for i, event := range t.events {
		topics[i] = event.Topic()
	}
	return all + payload.Hash(topics...)
}

// begin records the wait and its deadline, which replay then never moves.
func (t *wait) begin() {
	w := Write{Row: t.e.next(Started)}
	w.Row.Digest = []byte(t.registration())
	if t.e.Kind == KindSelect {
		w.Row.Output, _ = json.Marshal(t.labels()) //nolint:errchkjson // strings always encode
	}
	if !t.begun() {
		w.Row.StartedAt, w.Row.DueAt = t.b.a.Host.Now(), time.Time{}
	}
	if w.Row.DueAt.IsZero() {
		if i := t.earliestAfter(); i >= 0 {
			w.DueIn = t.cases[i].after
		}
		w.Row.DueAt = t.deadline()
	}
	if len(t.events)+len(t.tickets) > 0 {
		w.Command = Watch{t.events, t.tickets, w.DueIn}
	}
	t.b.commit(t.e, w)
}

// A Select's row names at most this many of its cases.
const maxLabels = 50

// labels names the cases, for operators and for the check before a deploy.
func (t *wait) labels() []string {
	labels := make([]string, min(len(t.cases), maxLabels))
	for i := range labels {
		labels[i] = t.cases[i].label
	}
	return labels
}

func (t *wait) end(w Write, how Unwatch) {
	if (len(t.events) > 0 && t.begun()) || len(t.tickets) > 0 {
		how.Seq, how.Tickets = t.e.Seq, t.tickets
		w.Command = how
	}
	t.b.commit(t.e, w)
}

// win ends the wait with a case.
func (t *wait) win(won candidate) {
	w := Write{Row: t.e.next(Completed)}
	how := Unwatch{TimedOut: won.index == len(t.cases)}
	if how.TimedOut {
		won.index = t.timer()
		if t.timeout != nil || won.index < 0 {
			w.Row = t.e.failed(t.timedOut())
			w.Row.ReadyAt = won.At
			t.end(w, how)
			return
		}
	}
	c := t.cases[won.index]
	if c.decode != nil {
		t.checkValue(c, won.Found)
		w.Row.Output, w.Row.Ref = won.Value, won.Ref
	}
	if c.mailbox != nil {
		w.Consume = won.Ref
	}
	w.Row.Choice, w.Row.Digest, w.Row.ReadyAt = won.index, []byte(c.label), won.At
	t.end(w, how)
}

// checkValue blocks the run on a value that does not decode, before that is consumed.
func (t *wait) checkValue(c Case, found Found) {
	_, err := c.decode(found.Value, found.Ref)
	switch {
	case err == nil:
	case c.mailbox == nil:
		t.b.undecodable(c.label, err)
	default:
		blocked := fault.New(fault.Blocked, "%s cannot be read: %v. Nothing is lost: change the type so that it decodes, "+
			"or drop a bad value with `towpath runs discard`, then retry the run", c.label, err)
		blocked.Details = fmt.Appendf(nil, `{"unreadable":%d}`, found.Ref) // which tells a discard what to drop
		_ = t.b.a.blockWith(blocked)
		t.b.exit()
	}
}

// deadline is the wait's recorded deadline. Before it has one, a time that the code names holds already.
func (t *wait) deadline() time.Time {
	if t.begun() && !t.e.DueAt.IsZero() {
		return t.e.DueAt
	}
	if i := t.earliestAt(); i >= 0 {
		return *t.cases[i].at
	}
	return time.Time{}
}

// timer returns the case whose time the recorded deadline is, or -1 if the code has none any more.
func (t *wait) timer() int {
	at, after := t.earliestAt(), t.earliestAfter()
	if after < 0 || (at >= 0 && !t.cases[at].at.After(t.e.DueAt)) {
		return at
	}
	return after
}

func (t *wait) timedOut() error {
	if t.timeout != nil {
		return t.timeout
	}
	return errors.Join(fault.Timeout, fmt.Errorf("%s reached the deadline that it was first given", t.e.describe()))
}

func (t *wait) earliestAfter() int {
	return t.earliest(func(c Case) bool { return c.after != nil }, func(a, b Case) bool { return *a.after < *b.after })
}

func (t *wait) earliestAt() int {
	return t.earliest(func(c Case) bool { return c.at != nil }, func(a, b Case) bool { return a.at.Before(*b.at) })
}

func (t *wait) earliest(has func(Case) bool, before func(a, b Case) bool) int {
	best := slices.IndexFunc(t.cases, has)
	for i, c := range t.cases {
		if has(c) && before(c, t.cases[best]) {
			best = i
		}
	}
	return best
}
