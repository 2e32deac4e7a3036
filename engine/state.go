package engine

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/payload"
)

// State is a value that a run publishes. It is read from the database, so no
// worker need be up, and it outlasts the run's end, until retention deletes the run.
type State[T any] struct{ name string }

// NewState declares a published value.
func NewState[T any](name string) *State[T] { return &State[T]{name} }

// Set publishes a value, in place of the last one.
func (s *State[T]) Set(w *Context, v T) error {
	return w.branch().SetState(s.name, func() ([]byte, error) {
		return payload.Encode(fmt.Sprintf("the value of state %q", s.name), v, w.branch().MaxPayload())
	})
}

// Get returns the value that a run last published, or [ErrPending] if it has published none.
func (s *State[T]) Get(ctx context.Context, e *Engine, runID string) (v T, err error) {
	if err := payload.CheckName("the name of a state", s.name); err != nil {
		return v, err
	}
	key, err := e.runKey(ctx, nil, runID)
	if err != nil {
		return v, err
	}
	value, err := e.stores().Runs.State(ctx, key, s.name)
	if err != nil {
		return v, err
	}
	if v, err = payload.DecodeResult[T](value); err != nil {
		err = fmt.Errorf("state %q of run %q: %w", s.name, runID, err)
	}
	return v, err
}
