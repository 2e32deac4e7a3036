package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/wiring"
)

// Event is a fact under a name and a key. Any number of a tenant's runs may
// await it, before or after it is emitted, and all get the same value.
type Event[T any] struct{ name string }

// NewEvent declares an event.
func NewEvent[T any](name string) *Event[T] { return &Event[T]{name} }

func (ev *Event[T]) key(key string) (runs.EventKey, error) {
	return runs.EventKey{Name: ev.name, Key: key}, errors.Join(
		payload.CheckName("the name of an event", ev.name), payload.CheckName(fmt.Sprintf("the key of event %.255q", ev.name), key))
}

func (ev *Event[T]) prepare(c *core, key string, v T) (event runs.Event, err error) {
	if event.EventKey, err = ev.key(key); err != nil {
		return event, err
	}
	if event.Payload, err = payload.Encode(fmt.Sprintf("the value of event %q", event.Label()), v, c.MaxPayload); err != nil {
		return event, err
	}
	event.Digest = payload.Digest(event.Payload)
	return event, nil
}

// Emit states the fact. The first emit of a key wins: another with the same
// value does nothing, and one with another value gives [ErrConflict].
func (ev *Event[T]) Emit(ctx context.Context, e *Engine, key string, v T) error {
	return ev.emit(ctx, e, nil, key, v)
}

// EmitTx is [Event.Emit] inside the application's transaction.
func (ev *Event[T]) EmitTx(ctx context.Context, e *Engine, tx Tx, key string, v T) error {
	q, err := e.borrow(tx)
	if err != nil {
		return err
	}
	return ev.emit(ctx, e, q, key, v)
}

func (ev *Event[T]) emit(ctx context.Context, e *Engine, q pg.Querier, key string, v T) error {
	event, err := ev.prepare(e.core, key, v)
	if err != nil {
		return err
	}
	if event.Tenant, err = wiring.Enter(ctx, e, q); err != nil {
		return err
	}
	return e.core.Runs.Emit(ctx, q, event)
}

// EmitFrom is [Event.Emit] from a workflow, in its tenant.
func (ev *Event[T]) EmitFrom(w *Context, key string, v T) error {
	k, err := ev.key(key)
	if err != nil {
		return err
	}
	e, err := w.reachAs(kindEmit, k.Label())
	if err != nil {
		return err
	}
	if c := w.a.core; !e.Done() {
		event, err := ev.prepare(c, key, v)
		event.Tenant = w.a.run.Tenant
		w.act(e, e.next(runs.EntryCompleted), err, func(ctx context.Context, tx *pg.Tx, _ *runs.Entry) error {
			return c.Runs.Emit(ctx, tx, event)
		})
	}
	return w.failure(e)
}

// Await waits until the key has been emitted. With a [Timeout] it may give [ErrTimeout].
func (ev *Event[T]) Await(w *Context, key string, opts ...WaitOption) (T, error) {
	var v T
	c := ev.Case(key, &v)
	err := w.receive(kindEvent, c.event.Label(), c, opts)
	return v, err
}

// Case is the case of the key having been emitted, for [Select]. If it wins, the value is stored in *v, unless v is nil.
func (ev *Event[T]) Case(key string, v *T) Case {
	k, err := ev.key(key)
	return Case{label: fmt.Sprintf("event %q", k.Label()), err: err, event: &k, decode: into(v)}
}
