package engine

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Update is a [Signal] whose sender gets a reply from the workflow.
type Update[In, Out any] struct{ box mailbox }

// NewUpdate declares an update.
func NewUpdate[In, Out any](name string) *Update[In, Out] {
	return &Update[In, Out]{newMailbox(replay.KindUpdate, name)}
}

// Call sends a value to a run and waits for the reply. If the run ends or continues as new without one, it gives [ErrConflict].
// With a [DuplicateKey], calling again waits for the same reply.
func (u *Update[In, Out]) Call(ctx context.Context, e *Engine, runID string, in In, opts ...SendOption) (Out, error) {
	reply, err := u.send(ctx, e, nil, runID, in, opts)
	if err != nil {
		var zero Out
		return zero, err
	}
	return reply.Wait(ctx)
}

// SendTx sends a value inside the application's transaction. Wait for the reply once that has committed.
func (u *Update[In, Out]) SendTx(ctx context.Context, e *Engine, tx Tx, runID string, in In, opts ...SendOption) (*Reply[Out], error) {
	q, err := e.borrow(tx)
	if err != nil {
		return nil, err
	}
	return u.send(ctx, e, q, runID, in, opts)
}

func (u *Update[In, Out]) send(ctx context.Context, e *Engine, q pg.Querier, runID string, in In, opts []SendOption) (*Reply[Out], error) {
	sent, pk, err := send(ctx, e, q, u.box, runID, in, opts)
	if err != nil {
		return nil, err
	}
	return &Reply[Out]{store: e.stores().Runs, sent: &sent, pk: pk}, nil
}

// Reply is a handle on the answer to an update.
type Reply[Out any] struct {
	store *runs.Store
	sent  *runs.Message
	pk    int64
}

// Wait returns the workflow's reply, or the error that it rejected the update with.
func (r *Reply[Out]) Wait(ctx context.Context) (out Out, err error) {
	value, err := r.store.AwaitReply(ctx, *r.sent, r.pk)
	if err != nil {
		return out, err
	}
	if out, err = payload.DecodeResult[Out](value); err != nil {
		err = fmt.Errorf("the reply of run %q: %w", r.sent.RunID, err)
	}
	return out, err
}

// Receive waits for the next request. With a [Timeout] it may give [ErrTimeout].
func (u *Update[In, Out]) Receive(w *Context, opts ...WaitOption) (Request[In, Out], error) {
	var r Request[In, Out]
	err := w.receive(u.Case(&r), opts)
	return r, err
}

// Case is the case of a request arriving, for [Select]. If it wins, the request is stored in *r.
func (u *Update[In, Out]) Case(r *Request[In, Out]) Case {
	c := u.box.asCase(func(value []byte, ref int64) (func(), error) {
		in, err := payload.Decode[In](value)
		return func() { *r = Request[In, Out]{Value: in, name: u.box.Name, pk: ref} }, err
	})
	if r == nil {
		c.err = fault.New(fault.Invalid, "%s needs somewhere to put its request, or nobody could reply", c.inner.Label())
	}
	return c
}

// Request is an update that a workflow has received. Its sender waits until
// [Request.Reply] or [Request.Reject], or until the run ends or continues as new. The first answer stands.
type Request[In, Out any] struct {
	Value In

	name string
	pk   int64
}

// Reply gives the sender its result.
func (r Request[In, Out]) Reply(w *Context, out Out) error {
	value, err := payload.Encode(fmt.Sprintf("the reply to update %q", r.name), out, w.branch().MaxPayload())
	return r.answer(w, value, nil, err)
}

// Reject gives the sender an error.
func (r Request[In, Out]) Reject(w *Context, err error) error {
	return r.answer(w, nil, fault.Encode(Permanent(err)), nil)
}

func (r Request[In, Out]) answer(w *Context, value, failure []byte, unprepared error) error {
	if r.pk == 0 {
		return fault.New(fault.Invalid, "there is no update to answer: use the Request that Receive or Select gave")
	}
	return w.branch().Act(replay.KindReply, r.name, func() (replay.Command, error) {
		return replay.Reply{Update: r.pk, Value: value, Failure: failure}, unprepared
	})
}
