package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Event is a fact under a name and a key. Any number of a tenant's runs may
// await it, before or after it is emitted, and all get the same value.
type Event[T any] struct{ name string }

// NewEvent declares an event.
func NewEvent[T any](name string) *Event[T] { return &Event[T]{name} }

func (ev *Event[T]) key(key string) (replay.Event, error) {
	return replay.Event{Name: ev.name, Key: key}, errors.Join(
		payload.CheckName("the name of an event", ev.name), payload.CheckName(fmt.Sprintf("the key of event %.255q", ev.name), key))
}

func (ev *Event[T]) prepare(key string, v T, maxPayload int) (event replay.Emit, err error) {
	if event.Event, err = ev.key(key); err != nil {
		return event, err
	}
	if event.Payload, err = payload.Encode(fmt.Sprintf("the value of event %q", event.Event.Label()), v, maxPayload); err != nil {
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
	event, err := ev.prepare(key, v, e.stores().MaxPayload)
	if err != nil {
		return err
	}
	tenant, err := store.Enter(ctx, e, q)
	if err != nil {
		return err
	}
	return e.stores().Runs.Emit(ctx, q, runs.NewEvent(tenant, event))
}

// EmitFrom is [Event.Emit] from a workflow, in its tenant.
func (ev *Event[T]) EmitFrom(w *Context, key string, v T) error {
	k, err := ev.key(key)
	if err != nil {
		return err
	}
	return w.branch().Act(replay.KindEmit, k.Label(), func() (replay.Command, error) { return ev.prepare(key, v, w.branch().MaxPayload()) })
}

// Await waits until the key has been emitted. With a [Timeout] it may give [ErrTimeout].
func (ev *Event[T]) Await(w *Context, key string, opts ...WaitOption) (T, error) {
	var v T
	err := w.receive(ev.Case(key, &v), opts)
	return v, err
}

// Case is the case of the key having been emitted, for [Select]. If it wins, the value is stored in *v, unless v is nil.
func (ev *Event[T]) Case(key string, v *T) Case {
	k, err := ev.key(key)
	return Case{k.Case(into(v)), err}
}
