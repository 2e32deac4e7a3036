// Package batch commits concurrent writes together.
//
// A request that finds the batcher idle goes at once, and those that arrive while
// it is in flight form the next batch. After a large batch, the next one waits briefly to fill up.
package batch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
)

// ErrBusy is the result for a request whose row somebody else has locked. The
// request is tried again in a later batch.
var ErrBusy = errors.New("the row is locked")

// Final is a request's result that no repeat can change.
type Final string //nolint:errname // it reads as batch.Final("why")

func (f Final) Error() string { return string(f) }

const (
	maxItems = 512
	maxBytes = 8 << 20

	// A connection that has gone silent holds up its batcher no longer than this.
	timeout = 30 * time.Second

	longestPause = 100 * time.Millisecond

	// Writers that shared a commit tend to come back together, but not at the same instant. For a
	// while after there were this many, a batch waits a moment until there are as many again.
	crowd       = 4
	crowdMemory = 50 * time.Millisecond
	gatherFor   = time.Millisecond
)

// Result is the outcome of one request.
type Result[Out any] struct {
	Value Out
	Err   error
}

// Func runs requests in one transaction and fills in their results.
type Func[In, Out any] func(ctx context.Context, requests []In, results []Result[Out]) error

// Batcher gathers requests for one Func. It holds no goroutine while idle.
type Batcher[In, Out any] struct {
	run  Func[In, Out]
	size func(In) int

	mu      sync.Mutex
	queue   []*call[In, Out]
	running bool

	expected int // requests that were under way when the last batch ended
	ended    time.Time
	gathered chan struct{} // closed once as many are queued; nil unless that is awaited
}

type call[In, Out any] struct {
	ctx    context.Context
	in     In
	result Result[Out]
	done   chan struct{}
}

// New returns a Batcher. Size gives a request's bytes, and may be nil if all are small.
func New[In, Out any](run Func[In, Out], size func(In) int) *Batcher[In, Out] {
	if size == nil {
		size = func(In) int { return 0 }
	}
	return &Batcher[In, Out]{run: run, size: size}
}

// Do returns once the request has committed or failed. It waits for a locked
// row without holding a connection. If ctx ends first, the request may still commit.
func (b *Batcher[In, Out]) Do(ctx context.Context, in In) (Out, error) {
	alone := false
	for retry := 0; ; retry++ {
		var r Result[Out]
		if alone {
			r = b.alone(ctx, in)
		} else {
			r = b.together(ctx, in)
		}
		switch {
		case !alone && pg.Refused(r.Err):
			// Any request may have spoiled the batch, so each now answers for itself.
			alone = true
		case errors.Is(r.Err, ErrBusy) || pg.Contended(r.Err):
			if r.Err = pg.Pause(ctx, retry, longestPause); r.Err != nil {
				return r.Value, r.Err
			}
		default:
			return r.Value, r.Err
		}
	}
}

// Retry is Do for a request that is safe to repeat. It keeps trying through
// lost connections until ctx ends.
func (b *Batcher[In, Out]) Retry(ctx context.Context, in In) (Out, error) {
	for retry := 3; ; retry++ {
		out, err := b.Do(ctx, in)
		if _, final := errors.AsType[Final](err); err == nil || final || pg.Permanent(err) || pg.Pause(ctx, retry, time.Second) != nil {
			return out, err
		}
	}
}

func (b *Batcher[In, Out]) alone(ctx context.Context, in In) Result[Out] {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	results := make([]Result[Out], 1)
	if err := b.run(ctx, []In{in}, results); err != nil {
		return Result[Out]{Err: err}
	}
	return results[0]
}

func (b *Batcher[In, Out]) together(ctx context.Context, in In) Result[Out] {
	c := &call[In, Out]{ctx: ctx, in: in, done: make(chan struct{})}
	b.mu.Lock()
	b.queue = append(b.queue, c)
	if !b.running {
		b.running = true
		go b.work()
	}
	if b.gathered != nil && len(b.queue) >= b.expected {
		close(b.gathered)
		b.gathered = nil
	}
	b.mu.Unlock()
	select {
	case <-c.done:
		return c.result
	case <-ctx.Done():
		return Result[Out]{Err: ctx.Err()}
	}
}

func (b *Batcher[In, Out]) work() {
	for calls := b.next(); len(calls) > 0; calls = b.next() {
		requests := pg.Pluck(calls, func(c *call[In, Out]) In { return c.in })
		results := make([]Result[Out], len(calls))
		// Not a caller's context: one of them giving up must not fail the others.
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		err := b.run(ctx, requests, results)
		cancel()
		b.mu.Lock()
		b.expected, b.ended = min(len(calls)+len(b.queue), maxItems), time.Now()
		b.mu.Unlock()
		for i, c := range calls {
			if c.result = results[i]; err != nil {
				c.result = Result[Out]{Err: err}
			}
			close(c.done)
		}
	}
}

// next takes a batch off the queue. With none left, it marks the batcher idle.
func (b *Batcher[In, Out]) next() (calls []*call[In, Out]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.gather()
	taken, bytes := 0, 0
	for ; taken < len(b.queue) && len(calls) < maxItems && bytes < maxBytes; taken++ {
		if c := b.queue[taken]; c.ctx.Err() == nil {
			calls = append(calls, c)
			bytes += b.size(c.in)
		}
	}
	clear(b.queue[:taken])
	b.queue = b.queue[taken:]
	b.running = len(calls) > 0
	return calls
}

// gather is called with mu held, and lets go of it while it waits.
func (b *Batcher[In, Out]) gather() {
	if len(b.queue) == 0 || len(b.queue) >= b.expected || b.expected < crowd || time.Since(b.ended) > crowdMemory {
		return
	}
	gathered := make(chan struct{})
	b.gathered = gathered
	b.mu.Unlock()
	select {
	case <-gathered:
	case <-time.After(gatherFor):
	}
	b.mu.Lock()
	b.gathered = nil
}

// Chunks runs a Func over any number of requests, a batch's worth at a time.
// It is for a caller that has a transaction of its own.
func Chunks[In, Out any](ctx context.Context, requests []In, size func(In) int, run Func[In, Out]) ([]Result[Out], error) {
	results := make([]Result[Out], len(requests))
	for from := 0; from < len(requests); {
		to := from
		for bytes := 0; to < len(requests) && to-from < maxItems && bytes < maxBytes; to++ {
			bytes += size(requests[to])
		}
		if err := run(ctx, requests[from:to], results[from:to]); err != nil {
			return nil, err
		}
		from = to
	}
	return results, nil
}

// Single runs a Func for one request.
func Single[In, Out any](ctx context.Context, in In, run Func[In, Out]) (Out, error) {
	results := make([]Result[Out], 1)
	if err := run(ctx, []In{in}, results); err != nil {
		var zero Out
		return zero, err
	}
	return results[0].Value, results[0].Err
}

// Distinct returns the first request for each row, and where each stands among
// all. The others are marked busy, since one statement cannot update a row twice.
func Distinct[In, Out any, Row comparable](all []In, results []Result[Out], row func(In) Row) (firsts []In, from []int) {
	seen := make(map[Row]bool, len(all))
	firsts, from = make([]In, 0, len(all)), make([]int, 0, len(all))
	for i, request := range all {
		if seen[row(request)] {
			results[i].Err = ErrBusy
			continue
		}
		seen[row(request)], firsts, from = true, append(firsts, request), append(from, i)
	}
	return firsts, from
}
