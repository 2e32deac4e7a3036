package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// mailbox is what signals and updates share.
type mailbox struct {
	runs.Mailbox

	err error // what is wrong with its name or key
}

func newMailbox(kind, name string) mailbox {
	return mailbox{runs.Mailbox{Kind: kind, Name: name}, payload.CheckName("the name of a "+kind, name)}
}

func (m mailbox) forKey(key string) mailbox {
	m.Key, m.err = key, errors.Join(m.err, payload.CheckName(fmt.Sprintf("the key of %s %.255q", m.Kind, m.Name), key))
	return m
}

// describe is stored, as the name of a wait's winner, so it must not change.
func (m mailbox) describe() string { return fmt.Sprintf("%s %q", m.Kind, m.Label()) }

func (m mailbox) asCase(decode func(*Context, []byte, int64) (func(), error)) Case {
	return Case{label: m.describe(), err: m.err, mailbox: &m.Mailbox, decode: decode}
}

// message checks and encodes a value for a mailbox, all but its tenant.
func message[T any](c *core, m mailbox, runID string, v T, opts []SendOption) (runs.Message, error) {
	msg := runs.Message{To: runs.Key{ID: runID}, Mailbox: m.Mailbox}
	err := errors.Join(m.err, payload.CheckName("the run id", runID))
	if o := gather(options{}, opts, SendOption.forSend); o.duplicateKey != nil {
		msg.Dedupe, err = *o.duplicateKey, errors.Join(err, payload.CheckName("the DuplicateKey", *o.duplicateKey))
	}
	if err == nil {
		msg.Payload, err = payload.Encode("the value of "+m.describe(), v, c.MaxPayload)
	}
	return msg, err
}

func send[T any](ctx context.Context, e *Engine, q pg.Querier, m mailbox, runID string, v T, opts []SendOption) (runs.Key, int64, error) {
	msg, err := message(e.core, m, runID, v, opts)
	if err != nil {
		return msg.To, 0, err
	}
	if msg.To, err = e.runKey(ctx, q, runID); err != nil {
		return msg.To, 0, err
	}
	pk, err := e.core.Runs.Send(ctx, q, msg)
	return msg.To, pk, err
}

// Signal is a mailbox that every run has. Signals may arrive before the run
// waits for them, keep each sender's order, and are each received exactly once.
type Signal[T any] struct{ box mailbox }

// NewSignal declares a signal.
func NewSignal[T any](name string) *Signal[T] { return &Signal[T]{newMailbox(kindSignal, name)} }

// For returns a mailbox of its own for a key, such as one approval for each tool call.
func (s *Signal[T]) For(key string) *Signal[T] { return &Signal[T]{s.box.forKey(key)} }

// Send queues a value for a run. A run that is missing gives [ErrNotFound], and one that has finished [ErrConflict].
func (s *Signal[T]) Send(ctx context.Context, e *Engine, runID string, v T, opts ...SendOption) error {
	_, _, err := send(ctx, e, nil, s.box, runID, v, opts)
	return err
}

// SendTx is [Signal.Send] inside the application's transaction.
func (s *Signal[T]) SendTx(ctx context.Context, e *Engine, tx Tx, runID string, v T, opts ...SendOption) error {
	q, err := e.borrow(tx)
	if err == nil {
		_, _, err = send(ctx, e, q, s.box, runID, v, opts)
	}
	return err
}

// SendFrom is [Signal.Send] from a workflow, to a run of the same tenant. It sends exactly once.
func (s *Signal[T]) SendFrom(w *Context, runID string, v T, opts ...SendOption) error {
	if s.box.err != nil {
		return s.box.err
	}
	e, err := w.reachAs(kindSend, s.box.Label())
	if err != nil {
		return err
	}
	if c := w.a.core; !e.Done() {
		msg, err := message(c, s.box, runID, v, opts)
		msg.To.Tenant = w.a.run.Tenant
		w.act(e, e.next(runs.EntryCompleted), err, func(ctx context.Context, tx *pg.Tx, row *runs.Entry) (err error) {
			row.Ref, err = c.Runs.Send(ctx, tx, msg)
			return err
		})
	}
	return w.failure(e)
}

// Receive waits for the next value in the run's mailbox. With a [Timeout] it may give [ErrTimeout].
func (s *Signal[T]) Receive(w *Context, opts ...WaitOption) (T, error) {
	var v T
	err := w.receive(kindSignal, s.box.Label(), s.Case(&v), opts)
	return v, err
}

// Case is the case of a value arriving, for [Select]. If it wins, the value is stored in *v, unless v is nil.
func (s *Signal[T]) Case(v *T) Case { return s.box.asCase(into(v)) }
