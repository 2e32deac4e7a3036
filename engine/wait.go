package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Case is one thing that [Select] waits for. It comes from [Signal.Case],
// [Event.Case], [Update.Case], [Future.Case], [After] or [At].
type Case struct {
	label string
	err   error

	mailbox *runs.Mailbox
	event   *runs.EventKey // without its tenant
	future  *promise
	after   *time.Duration
	at      *time.Time

	// decode reads a message or an event, and returns what hands it to the code.
	decode func(w *Context, value []byte, ref int64) (deliver func(), err error)
}

const timerLabel = "timer"

// After is the case of d having passed since the Select was first reached.
func After(d time.Duration) Case { return Case{label: timerLabel, after: &d} }

// At is the case of the database's clock reaching t.
func At(t time.Time) Case {
	// To the microsecond, as it is stored. The zero time is in the past too, but would read as no time at all.
	if t = t.Round(0).Add(time.Microsecond - 1).Truncate(time.Microsecond); t.Before(time.Unix(0, 0)) {
		t = time.Unix(0, 0)
	}
	return Case{label: timerLabel, at: &t, err: checkTime("the time to wait for", t)}
}

func into[T any](v *T) func(*Context, []byte, int64) (func(), error) {
	return func(_ *Context, value []byte, _ int64) (func(), error) {
		decoded, err := payload.Decode[T](value)
		return func() {
			if v != nil {
				*v = decoded
			}
		}, err
	}
}

// Sleep waits for d, counted from when it was first reached. A sleeping run
// holds no worker. The only error is [ErrCancelled].
func Sleep(w *Context, name string, d time.Duration) error { return sleep(w, name, After(d)) }

// SleepUntil waits until the database's clock shows t.
func SleepUntil(w *Context, name string, t time.Time) error { return sleep(w, name, At(t)) }

func sleep(w *Context, name string, timer Case) error {
	if timer.err != nil {
		return timer.err
	}
	e, err := w.reach(kindSleep, name)
	if err == nil {
		_, err = w.await(e, []Case{timer}, nil)
	}
	return err
}

// Select waits for one of the cases, and returns its index. Of several that are
// ready it takes the first. Only the winner's signal is consumed, in the commit
// that records the winner.
func Select(w *Context, name string, cases ...Case) (int, error) {
	if len(cases) == 0 {
		return -1, fault.New(fault.Invalid, "select %q has no cases, and would wait for ever", name)
	}
	for i, c := range cases {
		if c.label == "" {
			c.err = fault.New(fault.Invalid, "it is the zero Case")
		}
		if c.err != nil {
			return -1, fmt.Errorf("case %d of select %q: %w", i, name, c.err)
		}
	}
	e, err := w.reach(kindSelect, name)
	if err != nil {
		return -1, err
	}
	return w.await(e, cases, nil)
}

// receive waits for a single message or event.
func (w *Context) receive(kind, name string, c Case, opts []WaitOption) error {
	if c.err != nil {
		return c.err
	}
	e, err := w.reachAs(kind, name)
	if err != nil {
		return err
	}
	cases := []Case{c}
	if o := gather(options{}, opts, WaitOption.forWait); o.timeout != nil {
		cases = append(cases, After(*o.timeout))
	}
	_, err = w.await(e, cases, fault.New(fault.Timeout, "timed out waiting for %s", c.label))
	return err
}

// await settles an entry with the first of its cases, and hands that case its
// value. If timeout is set, it is the outcome when the time is up.
func (w *Context) await(e *entry, cases []Case, timeout *Error) (int, error) {
	if !e.Done() {
		(&wait{w: w, e: e, cases: cases, timeout: timeout}).settle()
	}
	if err := w.failure(e); err != nil {
		return -1, err
	}
	if e.Choice >= len(cases) || string(e.Digest) != cases[e.Choice].label {
		w.blockRun("%s was won by case %d, %s, which is no longer in that place: "+
			"restore the order of the cases, or guard the change with engine.Patched, then retry the run", describe(e), e.Choice, e.Digest)
	}
	if c := cases[e.Choice]; c.decode != nil {
		deliver, err := c.decode(w, e.Output, e.Ref)
		if err != nil {
			w.undecodable("the recorded value of "+c.label, err)
		}
		deliver()
	}
	return e.Choice, nil
}

// wait is an entry that is not done yet, and what it waits for.
type wait struct {
	w       *Context
	e       *entry
	cases   []Case
	timeout *Error

	mailboxes []*topic        // by case
	events    []runs.EventKey // with their tenant, in the order of their cases
}

func (t *wait) settle() {
	w, e := t.w, t.e
	waiter := t.subscribe()
	defer w.unwatch(waiter)

	for look := true; !e.Done(); {
		if cause := w.scope.cause(); cause != nil {
			t.end(runs.Write{Entry: e.failed(cause)})
			return
		}
		// Read before looking, so that whatever came in time is found.
		expired := e.Status == runs.EntryStarted && !e.DueAt.IsZero() && !w.a.now().Before(e.DueAt)
		if look && t.takeFirst() {
			return
		}
		switch look = true; {
		case e.Status != runs.EntryStarted || string(e.Digest) != t.registration():
			t.begin()
			// Mail brings its own wake. An event wakes only those whom it finds registered.
			look = len(t.events) > 0
		case expired && (t.timeout != nil || t.timer() < 0):
			t.end(runs.Write{Entry: e.failed(t.timedOut())})
		case expired:
			t.end(runs.Write{Entry: t.won(t.timer())})
		default:
			w.block(waiter, e.DueAt)
		}
	}
}

func (t *wait) subscribe() *waiter {
	a, waiter := t.w.a, newWaiter(t.w.scope)
	for _, c := range t.cases {
		if c.future != nil {
			c.future.checkOwner(t.w)
		}
	}
	t.mailboxes = make([]*topic, len(t.cases))
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, c := range t.cases {
		switch {
		case c.mailbox != nil:
			t.mailboxes[i] = a.subscribe(waiter, c.mailbox.Topic(), true)
		case c.event != nil:
			a.subscribe(waiter, c.event.Topic(), false)
			t.events = append(t.events, t.eventKey(c))
		case c.future != nil:
			a.subscribe(waiter, c.future.topic, false)
		}
	}
	return waiter
}

func (t *wait) eventKey(c Case) runs.EventKey {
	return runs.EventKey{Tenant: t.w.a.run.Tenant, Name: c.event.Name, Key: c.event.Key}
}

// registration stands for what must be set up for the wait to be woken. If newer code changes that, the wait begins again.
func (t *wait) registration() (all string) {
	if t.timer() >= 0 {
		all = timerLabel
	}
	if len(t.events) > 0 {
		all += payload.Hash(pg.Pluck(t.events, runs.EventKey.Topic)...)
	}
	return all
}

// begin records the wait and its deadline, which replay then never moves.
func (t *wait) begin() {
	write := runs.Write{Entry: t.e.next(runs.EntryStarted)}
	if write.Entry.Digest = []byte(t.registration()); t.e.Status != runs.EntryStarted {
		write.Entry.StartedAt, write.Entry.DueAt = t.w.a.now(), time.Time{}
	}
	if write.Entry.DueAt.IsZero() {
		if i := t.earliestAfter(); i >= 0 {
			write.DueIn = t.cases[i].after
		}
		if i := t.earliestAt(); i >= 0 {
			write.Entry.DueAt = *t.cases[i].at
		}
	}
	if len(t.events) == 0 {
		t.w.record(t.e, write)
		return
	}
	pk, events := t.w.a.pk, t.events
	t.w.transact(t.e, write, func(ctx context.Context, tx *pg.Tx, row *runs.Entry) error {
		return runs.Watch(ctx, tx, pk, row.Seq, events)
	})
}

func (t *wait) end(write runs.Write) {
	if len(t.events) == 0 || t.e.Status != runs.EntryStarted {
		t.w.record(t.e, write)
		return
	}
	pk, began := t.w.a.pk, t.e.Seq
	t.w.transact(t.e, write, func(ctx context.Context, tx *pg.Tx, _ *runs.Entry) error {
		return runs.Unwatch(ctx, tx, pk, began)
	})
}

func (t *wait) won(i int) runs.Entry {
	row := t.e.next(runs.EntryCompleted)
	row.Choice, row.Digest = i, []byte(t.cases[i].label)
	return row
}

// inTime reports whether something that happened at a moment counts for this wait.
// So the outcome is the same whether or not a worker was up at the deadline.
func (t *wait) inTime(at time.Time) bool {
	return t.e.Status != runs.EntryStarted || t.e.DueAt.IsZero() || !at.After(t.e.DueAt)
}

func (t *wait) takeFirst() bool {
	for i := range t.cases {
		if t.take(i) {
			return true
		}
	}
	return false
}

// take ends the wait with a case, if that is ready.
func (t *wait) take(i int) bool {
	w, a, c := t.w, t.w.a, t.cases[i]
	var found runs.Found
	var err error
	switch {
	case c.future != nil:
		// A branch that has ended is ready, however far its replay has got.
		ended := c.future.recorded()
		if at, done := c.future.poll(w); (!done && !ended) || !t.inTime(at) {
			return false
		}
		t.end(runs.Write{Entry: t.won(i)})
		return true
	case c.mailbox != nil:
		t.mailboxes[i].taking.Lock()
		defer t.mailboxes[i].taking.Unlock()
		found, err = a.core.Runs.Head(a.life, a.pk, *c.mailbox)
	case c.event != nil:
		found, err = a.core.Runs.Event(a.life, t.eventKey(c))
	}
	if w.check(err); found.Ref == 0 || !t.inTime(found.At) {
		return false
	}
	if _, err := c.decode(w, found.Value, found.Ref); err != nil && c.mailbox != nil {
		_ = a.blockWith(runs.BlockedByMessage(found.Ref, c.label, err))
		w.exit()
	} else if err != nil {
		w.undecodable(c.label, err)
	}
	write := runs.Write{Entry: t.won(i)}
	write.Entry.Output, write.Entry.Ref = found.Value, found.Ref
	if c.mailbox != nil {
		write.Consume = found.Ref
	}
	t.end(write)
	return true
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
	return errors.Join(ErrTimeout, fmt.Errorf("%s reached the deadline that it was first given", describe(t.e)))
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
