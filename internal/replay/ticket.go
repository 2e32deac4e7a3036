package replay

import (
	"fmt"

	"github.com/towpath-dev/towpath/internal/payload"
)

// Ticket is a callback that a run has opened.
type Ticket struct {
	a     *Activation
	name  string
	seq   int64
	token string
	shape *payload.Shape

	inherited bool // its token is the source's
}

// Token returns what an answer must name.
func (t *Ticket) Token() string { return t.token }

// OpenTicket opens a callback, once. NewToken is called only if that is still to do.
func (b *Branch) OpenTicket(name string, shape *payload.Shape, newToken func() string) (*Ticket, error) {
	b.lock()
	defer b.unlock()
	e, err := b.reach(KindTicket, name)
	if err != nil {
		return nil, err
	}
	if !e.Done() {
		row := e.next(Completed)
		row.Digest = []byte(newToken()) // not its output, which histories show
		b.act(e, row, OpenTicket{shape}, nil)
	}
	if err := b.failure(e); err != nil {
		return nil, err
	}
	return &Ticket{b.a, name, e.Ref, string(e.Digest), shape, e.borrowed()}, nil
}

// Case is the case of the ticket having been answered.
func (t *Ticket) Case(decode Decoder) Case {
	return Case{label: fmt.Sprintf("callback %q", t.name), ticket: t, decode: decode}
}

// answerTo looks at a ticket. If its type has not changed, an answer that does not decode is its sender's slip, and makes way for another.
func (t *wait) answerTo(c Case) Found {
	for {
		found := t.b.look(Subject{Kind: KindCallback, Ref: c.ticket.seq})
		if !found.ended() {
			t.b.a.dry.compareShapes(c, found.Shape)
			return found
		}
		if _, err := c.decode(found.Value, found.Ref); err == nil || found.Shape.Hash() != c.ticket.shape.Hash() || t.b.a.dry != nil {
			return found
		}
		t.b.do(DropAnswer{c.ticket.seq, found.At})
	}
}
