package replay

import (
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

// Case is one thing that a wait can end with.
type Case struct {
	label string // stored with a wait's winner, so it must not change

	mailbox *Mailbox
	event   *Event
	ticket  *Ticket
	future  *Future
	after   *time.Duration
	at      *time.Time

	decode Decoder
	shape  *payload.Shape // of a mailbox's values, if it is to be published
}

// Decoder reads a message or an event, and returns what hands it to the code.
type Decoder func(value []byte, ref int64) (deliver func(), err error)

const timerLabel = "timer"

// After is the case of d having passed since the wait was first reached.
func After(d time.Duration) Case { return Case{label: timerLabel, after: &d} }

// At is the case of the database's clock reaching t.
func At(t time.Time) Case { return Case{label: timerLabel, at: &t} }

// Case is the case of a message arriving.
func (m Mailbox) Case(decode Decoder, shape *payload.Shape) Case {
	return Case{label: m.Describe(), mailbox: &m, decode: decode, shape: shape}
}

// Case is the case of the event having been emitted.
func (e Event) Case(decode Decoder) Case {
	return Case{label: fmt.Sprintf("event %q", e.Label()), event: &e, decode: decode}
}

// Case is the case of the future having ended.
func (f *Future) Case() Case { return Case{label: fmt.Sprintf("future %q", f.name), future: f} }

// Label names the case for a person. It is empty for the zero Case.
func (c Case) Label() string { return c.label }

// Sleep waits for a timer.
func (b *Branch) Sleep(name string, timer Case) error {
	_, err := b.awaitAny(b.reach, KindSleep, name, []Case{timer}, nil)
	return err
}

// Select waits for one of the cases, and returns its index.
func (b *Branch) Select(name string, cases []Case) (int, error) {
	return b.awaitAny(b.reach, KindSelect, name, cases, nil)
}

// Receive waits for the case of a mailbox, an event or a ticket, for ever if timeout is nil.
func (b *Branch) Receive(c Case, timeout *time.Duration) error {
	cases := []Case{c}
	if timeout != nil {
		cases = append(cases, After(*timeout))
	}
	var kind, name string
	switch {
	case c.event != nil:
		kind, name = KindEvent, c.event.Label()
	case c.ticket != nil:
		kind, name = KindCallback, c.ticket.name
	default:
		kind, name = c.mailbox.Kind, c.mailbox.Label()
	}
	_, err := b.awaitAny(b.reachAs, kind, name, cases, fault.New(fault.Timeout, "timed out waiting for %s", c.label))
	return err
}

// awaitAny settles an entry with one of its cases, and hands that case its
// value. If timeout is set, it is the outcome when the time is up.
func (b *Branch) awaitAny(reach func(kind, name string) (*entry, error), kind, name string, cases []Case, timeout *fault.Error) (int, error) {
	b.lock()
	defer b.unlock()
	polls := b.polls
	e, err := reach(kind, name)
	if err != nil {
		return -1, err
	}
	if !e.Done() {
		(&wait{b: b, e: e, cases: cases, timeout: timeout}).settle()
	}
	if err := b.failure(e); err != nil {
		if fault.From(err).Is(fault.Timeout) {
			b.notePoll(polls, e, cases)
		}
		return -1, err
	}
	if e.Choice >= len(cases) || string(e.Digest) != cases[e.Choice].label {
		b.blockRun("%s was won by case %d, %s, which is no longer in that place: "+
			"restore the order of the cases, or guard the change with engine.Patched, then retry the run", e.describe(), e.Choice, e.Digest)
	}
	switch c := cases[e.Choice]; {
	case c.decode != nil:
		deliver, err := c.decode(e.Output, e.Ref)
		if err != nil {
			b.undecodable("the recorded value of "+c.label, err)
		}
		deliver()
		b.receivedAt = e.ReadyAt
	case c.after != nil:
		b.notePoll(polls, e, cases)
	}
	return e.Choice, nil
}
