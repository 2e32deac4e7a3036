package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// mailbox is what signals and updates share.
type mailbox struct {
	replay.Mailbox

	shape *payload.Shape // of a signal
	err   error          // what is wrong with its name or key
}

func newMailbox(kind, name string) mailbox {
	return mailbox{Mailbox: replay.Mailbox{Kind: kind, Name: name}, err: payload.CheckName("the name of a "+kind, name)}
}

func (m mailbox) forKey(key string) mailbox {
	m.Key, m.err = key, errors.Join(m.err, payload.CheckName(fmt.Sprintf("the key of %s %.255q", m.Kind, m.Name), key))
	return m
}

func (m mailbox) asCase(decode replay.Decoder) Case { return Case{m.Case(decode, m.shape), m.err} }

// message checks and encodes a value for a mailbox.
func message[T any](m mailbox, runID string, v T, opts []SendOption, inherited Headers, maxPayload int) (replay.Send, error) {
	msg := replay.Send{RunID: runID, Mailbox: m.Mailbox}
	err := errors.Join(m.err, payload.CheckName("the run id", runID))
	o := gather(options{}, opts, SendOption.forSend)
	if o.OrStart != nil && err == nil {
		msg.OrStart = new(replay.StartChild)
		*msg.OrStart, err = o.OrStart(runID, inherited, maxPayload)
	}
	if o.DuplicateKey != nil {
		msg.Dedupe, err = *o.DuplicateKey, errors.Join(err, payload.CheckName("the DuplicateKey", *o.DuplicateKey))
	}
	if err == nil {
		msg.Payload, err = payload.Encode("the value of "+m.Describe(), v, maxPayload)
	}
	return msg, err
}

func send[T any](ctx context.Context, e *Engine, q pg.Querier, m mailbox, runID string, v T, opts []SendOption) (runs.Message, int64, error) {
	msg, err := message(m, runID, v, opts, nil, e.stores().MaxPayload)
	if err != nil {
		return runs.Message{}, 0, err
	}
	to, err := e.runKey(ctx, q, runID)
	if err != nil {
		return runs.Message{}, 0, err
	}
	sent := runs.Message{Send: msg, Tenant: to.Tenant}
	pk, err := e.stores().Runs.Send(ctx, q, sent)
	return sent, pk, err
}

// Signal is a mailbox that every run has. Signals may arrive before the run
// waits for them, keep each sender's order, and are each received exactly once.
type Signal[T any] struct{ box mailbox }

// NewSignal declares a signal.
func NewSignal[T any](name string) *Signal[T] {
	box := newMailbox(replay.KindSignal, name)
	if box.shape = payload.ShapeOf[T](); box.err == nil {
		runner.DeclareSignal(name, box.shape)
	}
	return &Signal[T]{box}
}

// For returns a mailbox of its own for a key, such as one approval for each tool call.
func (s *Signal[T]) For(key string) *Signal[T] { return &Signal[T]{s.box.forKey(key)} }

// Send queues a value for a run. A run that is missing gives [ErrNotFound], and one that has finished
// [ErrConflict]. So does one that has found this mailbox empty with a [Timeout] of 0, and returned.
// With [Workflow.OrStart], a new run gets the value instead.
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
	return w.branch().Act(replay.KindSend, s.box.Label(), func() (replay.Command, error) {
		return message(s.box, runID, v, opts, w.branch().Headers(), w.branch().MaxPayload())
	})
}

// Receive waits for the next value in the run's mailbox. With a [Timeout] it may give [ErrTimeout].
func (s *Signal[T]) Receive(w *Context, opts ...WaitOption) (T, error) {
	var v T
	err := w.receive(s.Case(&v), opts)
	return v, err
}

// Case is the case of a value arriving, for [Select]. If it wins, the value is stored in *v, unless v is nil.
func (s *Signal[T]) Case(v *T) Case { return s.box.asCase(into(v)) }
