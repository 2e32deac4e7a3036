package engine

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/streams"
)

// Stream is a list of values that a run writes as it goes, such as a model's tokens, and that anybody can follow. It is
// read from the database, and outlasts the run's end, until retention deletes the run.
//
// A chunk is at most 256 KiB of JSON, and a run's stream at most a million chunks or 256 MiB.
type Stream[T any] struct{ name string }

// NewStream declares a stream.
func NewStream[T any](name string) *Stream[T] { return &Stream[T]{name} }

// Chunk is one value of a stream.
type Chunk[T any] struct {
	Offset int64 `json:"offset"` // from 1, with no gap
	Value  T     `json:"value"`
	// Step and Attempt say who wrote it, and are empty for [Stream.WriteFrom]. Step is the name of the step or the call.
	// To make it unique in the run, its branch comes first, and a name that has been used before gets a number: "answer#3/ask".
	Step    string `json:"step,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Void marks a chunk with no Value that withdraws all that this Step and Attempt wrote: the attempt failed, or its worker died.
	Void bool `json:"void,omitempty"`
}

func (s *Stream[T]) checkName() error { return payload.CheckName("the name of a stream", s.name) }

func (s *Stream[T]) encode(v T) ([]byte, error) {
	return payload.Encode(fmt.Sprintf("a chunk of stream %q", s.name), v, streams.MaxChunkBytes)
}

// Write adds a chunk, from a step or from the handler of an effect or a plan that a run called. It does not wait for a
// commit, but all that an attempt has written is stored before its result is.
//
// So an error may be about an earlier chunk: [ErrTooLarge] if the stream is full, and [ErrConflict] if the attempt is over.
func (s *Stream[T]) Write(ctx context.Context, v T) error {
	call := attempt.From(ctx)
	if call == nil || call.Streams == nil {
		return fault.New(fault.Invalid, "stream %q was written outside a run: use the context of a step, or of a handler that a run called. "+
			"In the workflow function itself, use WriteFrom", s.name)
	}
	value, err := s.encode(v)
	if err := cmp.Or(s.checkName(), err); err != nil {
		return err
	}
	return call.Streams.Write(ctx, s.name, value)
}

// WriteFrom adds a chunk from the workflow function, once however often that is replayed.
func (s *Stream[T]) WriteFrom(w *Context, v T) error {
	if err := s.checkName(); err != nil {
		return err
	}
	return w.branch().Act(replay.KindWrite, s.name, func() (replay.Command, error) {
		value, err := s.encode(v)
		return replay.AddChunk{Value: value}, err
	})
}

// Read yields a run's chunks after an offset, which is 0 or the last that was seen, and waits for more.
// It ends with no error only once the run has ended and all are read. It outlasts lost connections.
func (s *Stream[T]) Read(ctx context.Context, e *Engine, runID string, after int64) iter.Seq2[Chunk[T], error] {
	return func(yield func(Chunk[T], error) bool) {
		reader, err := s.open(ctx, e, runID, after)
		if err != nil {
			yield(Chunk[T]{}, err)
			return
		}
		for page, err := range reader.Pages(ctx) {
			if err != nil {
				yield(Chunk[T]{}, err)
			}
			for _, stored := range page {
				if chunk, err := s.decode(stored); !yield(chunk, err) || err != nil {
					return
				}
			}
		}
	}
}

func (s *Stream[T]) open(ctx context.Context, e *Engine, runID string, after int64) (*streams.Reader, error) {
	key, err := e.runKey(ctx, nil, runID)
	if err := cmp.Or(s.checkName(), err); err != nil {
		return nil, err
	}
	return e.stores().Streams.Open(ctx, key, s.name, after)
}

func (s *Stream[T]) decode(stored streams.Chunk) (c Chunk[T], err error) {
	c = Chunk[T]{Offset: stored.Offset, Step: stored.Step, Attempt: stored.Attempt, Void: stored.Void}
	if c.Void {
		return c, nil
	}
	if c.Value, err = payload.DecodeResult[T](stored.Value); err != nil {
		err = fmt.Errorf("chunk %d of stream %q: %w", c.Offset, s.name, err)
	}
	return c, err
}
