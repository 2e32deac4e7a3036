package streams

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/replay"
)

const (
	// All writers store what they have at the same instants, and so in one commit.
	storeEvery = 15 * time.Millisecond
	// A writer that is this far ahead of the database waits for it.
	bufferBytes  = 1 << 20
	bufferChunks = 10_000
)

// Attempt is an attempt of a step, of an effect or of a plan's step.
type Attempt struct {
	Run    int64
	Kind   string // of its entry
	Number int

	// Of an effect or a plan.
	Ref  int64
	Item int // the plan's step

	// Of a step. Ref is then a seq that its row will follow.
	Epoch      int64 // of its run's claim
	Generation int
	Key        replay.Key
}

// Writer takes the chunks of one attempt. It is safe for concurrent use.
type Writer struct {
	store   *Store
	ctx     context.Context
	attempt Attempt

	mu      sync.Mutex
	streams map[string]*buffer // nil until the first chunk
	pending int                // bytes
	chunks  int
	storing chan struct{} // closed when its goroutine has ended; nil while there is none
	room    chan struct{} // closed when what is pending has been taken
	hurry   chan struct{} // closed by Close
	closed  bool
	ended   bool // what is left has been taken, and marked as the last
	unread  bool // its run has ended, so its chunks are dropped; only the goroutine that stores has this
	err     error
}

type buffer struct {
	values [][]byte

	// Only the goroutine that stores has these.
	token   int64 // 0 until it is open
	written int64
}

// ErrStale is the error of a write by an attempt that has ended, or that another worker has taken over.
var ErrStale = fault.New(fault.Conflict, "the attempt is over, or its run is, so it can no longer write to a stream")

// Writer returns the writer of an attempt, which keeps trying to store its chunks until ctx ends. It costs nothing until it is used.
func (s *Store) Writer(ctx context.Context, a Attempt) *Writer {
	return &Writer{store: s, ctx: ctx, attempt: a}
}

// Write adds a chunk. An error may be that of an earlier one, and after it no more is stored.
func (w *Writer) Write(ctx context.Context, stream string, value []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.err == nil && !w.closed && (w.pending >= bufferBytes || w.chunks >= bufferChunks) {
		room := w.room
		w.mu.Unlock()
		select {
		case <-room:
		case <-ctx.Done():
		}
		w.mu.Lock()
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	switch {
	case w.err != nil:
		return w.err
	case w.closed:
		return ErrStale
	case w.streams == nil:
		w.streams, w.room, w.hurry = map[string]*buffer{}, make(chan struct{}), make(chan struct{})
	}
	if w.streams[stream] == nil {
		w.streams[stream] = &buffer{}
	}
	w.streams[stream].values = append(w.streams[stream].values, value)
	w.pending, w.chunks = w.pending+len(value), w.chunks+1
	if w.storing == nil {
		w.storing = make(chan struct{})
		go w.keepStoring()
	}
	return nil
}

func (w *Writer) keepStoring() {
	for more := true; more; {
		select {
		case <-time.After(storeEvery - time.Duration(time.Now().UnixNano())%storeEvery):
		case <-w.hurry:
		}
		var err error
		for _, a := range w.take() {
			if err == nil && !w.unread {
				err = w.store.add(w.ctx, &w.attempt, a)
			}
		}
		if errors.Is(err, ErrStale) {
			if w.unread, _ = w.store.goesOnForOthers(w.ctx, &w.attempt); w.unread {
				err = nil
			}
		}
		w.mu.Lock()
		if w.err, more = err, err == nil && (w.chunks > 0 || w.closed != w.ended); !more {
			close(w.storing)
			w.storing = nil
			w.makeRoom()
		}
		w.mu.Unlock()
	}
}

// pending is what one stream has waiting.
type pending struct {
	*buffer

	name   string
	values [][]byte
	last   bool
}

func (w *Writer) take() (all []pending) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = w.closed
	for name, b := range w.streams {
		if len(b.values) > 0 || w.ended {
			all, b.values = append(all, pending{b, name, b.values, w.ended}), nil
		}
	}
	w.makeRoom()
	return all
}

func (w *Writer) makeRoom() {
	close(w.room)
	w.pending, w.chunks, w.room = 0, 0, make(chan struct{})
}

func (s *Store) add(ctx context.Context, by *Attempt, p pending) error {
	if p.token == 0 {
		p.token = 1 + rand.Int64N(1<<62)
		if _, err := s.opens.Retry(ctx, opening{by, p.token, p.name}); err != nil {
			return explain(err, p.name)
		}
	}
	a := appending{token: p.token, run: by.Run, after: p.written, values: p.values, last: p.last}
	for _, value := range p.values {
		a.bytes += len(value)
	}
	_, err := s.appends.Retry(ctx, a)
	p.written += int64(len(p.values))
	return explain(err, p.name)
}

func explain(err error, stream string) error {
	switch {
	case errors.Is(err, errStale):
		return ErrStale
	case errors.Is(err, errFull):
		return tooLong(stream)
	}
	return err
}

// Used reports whether the attempt has written anything.
func (w *Writer) Used() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.streams != nil
}

// Close takes no more chunks, and returns once all that it took is stored, or cannot be. Unless it was, the end of the attempt withdraws it.
func (w *Writer) Close(ctx context.Context) error {
	w.mu.Lock()
	if !w.closed && w.streams != nil {
		close(w.hurry)
		if w.storing == nil && w.err == nil {
			w.storing = make(chan struct{})
			go w.keepStoring()
		}
	}
	w.closed = true
	storing := w.storing
	w.mu.Unlock()
	if storing != nil {
		select {
		case <-storing:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Withdraw voids all that a writer has stored. Call it once Close has returned by itself. If it fails, the end of the attempt does the same.
func (w *Writer) Withdraw(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.storing != nil || w.streams == nil {
		return nil
	}
	var tokens []int64
	for _, b := range w.streams {
		tokens = append(tokens, b.token)
	}
	return w.store.withdraw(ctx, tokens)
}
