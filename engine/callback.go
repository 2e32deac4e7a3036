package engine

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Callback is a question that a run puts to someone outside, who answers with nothing but a token, as from a link in a mail.
type Callback[T any] struct{ name string }

// NewCallback declares a callback.
func NewCallback[T any](name string) *Callback[T] { return &Callback[T]{name} }

// Open stores a new ticket. It takes an answer from then on, even before the run waits for one.
func (c *Callback[T]) Open(w *Context) (*Ticket[T], error) {
	ticket, err := w.branch().OpenTicket(c.name, payload.ShapeOf[T](), rand.Text)
	if err != nil {
		return nil, err
	}
	return &Ticket[T]{ticket}, nil
}

// Answer gives a ticket its answer. The first wins, and the same one again does nothing.
//
// Another answer gives [ErrConflict], and so does one that comes after the wait has timed out, or the run has ended or continued as
// new. A token that is not one of this callback's gives [ErrNotFound]. The token names its tenant, so only a tenant's view is fenced.
func (c *Callback[T]) Answer(ctx context.Context, e *Engine, token string, v T) error {
	return c.answer(ctx, e, nil, token, v)
}

// AnswerTx is [Callback.Answer] inside the application's transaction. The ticket's timeout waits for the end of that.
func (c *Callback[T]) AnswerTx(ctx context.Context, e *Engine, tx Tx, token string, v T) error {
	q, err := e.borrow(tx)
	if err != nil {
		return err
	}
	return c.answer(ctx, e, q, token, v)
}

func (c *Callback[T]) answer(ctx context.Context, e *Engine, q pg.Querier, token string, v T) error {
	tenant, err := e.enter(ctx, q, "the name of a callback", c.name)
	if err != nil {
		return err
	}
	a := runs.Answer{Token: token, Callback: c.name}
	if store.OneTenant(e) {
		a.Tenant = tenant
	}
	if a.Value, err = payload.Encode(fmt.Sprintf("the answer to callback %q", c.name), v, e.stores().MaxPayload); err != nil {
		return err
	}
	return e.stores().Runs.Answer(ctx, q, a)
}

// Ticket is a callback that a run has opened. It belongs to that run.
type Ticket[T any] struct{ ticket *replay.Ticket }

// Token returns the secret that lets its holder answer. It has 130 random bits, and is safe in a URL.
func (t *Ticket[T]) Token() string { return t.ticket.Token() }

// Wait waits for the answer. With a [Timeout] it may give [ErrTimeout], and the ticket then refuses answers until it is waited for again.
func (t *Ticket[T]) Wait(w *Context, opts ...WaitOption) (T, error) {
	var v T
	err := w.receive(t.Case(&v), opts)
	return v, err
}

// Case is the case of the ticket having its answer, for [Select]. If it wins, the answer is stored in *v, unless v is nil.
// A timer among the cases is the ticket's timeout.
func (t *Ticket[T]) Case(v *T) Case { return Case{inner: t.ticket.Case(into(v))} }
