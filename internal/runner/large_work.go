package runner

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/semaphore"

	"github.com/towpath-dev/towpath/internal/store/runs"
)

// A queue's slots bound a worker's memory only while values are small. Work with a large input or large results
// also waits for its share of a budget, before any of its values is read. A value is held several times over
// while it is decoded, encoded and sent, so the memory that this allows is a few times the budget.
const (
	leastBudget    = 48 << 20
	budgetPayloads = 12 // it holds at least this many values of MaxPayload

	// After this long a job goes to the back of its queue, so that small work gets past it, and other workers can take it.
	budgetPatience = 5 * time.Second
)

func isLarge(bytes int) bool { return bytes >= runs.LargeFrom }

type byteBudget struct {
	size int64
	free *semaphore.Weighted
}

func newByteBudget(maxPayload int) byteBudget {
	size := max(leastBudget, budgetPayloads*int64(maxPayload))
	return byteBudget{size, semaphore.NewWeighted(size)}
}

// admitLarge waits for room for some work. A result that is not known yet is taken to be as large as the input.
// The error is for the job to return.
func (r *Runner) admitLarge(ctx context.Context, input, result int) (release func(), _ error) {
	share := min(int64(input)+int64(max(input, result)), r.budget.size)
	ctx, cancel := context.WithTimeout(ctx, budgetPatience)
	defer cancel()
	go func() {
		select {
		case <-r.draining:
			cancel()
		case <-ctx.Done():
		}
	}()
	if r.budget.free.Acquire(ctx, share) != nil {
		return nil, river.JobSnooze(0)
	}
	return func() { r.budget.free.Release(share) }, nil
}

// resultSizes remembers how large a definition's results have been lately, which is the best guess at its next.
type resultSizes struct{ bytes atomic.Int64 }

func (s *resultSizes) recent() int { return int(s.bytes.Load()) }

// raise is told of each result as it comes.
func (s *resultSizes) raise(bytes int) {
	if bytes > s.recent() {
		s.bytes.Store(int64(bytes))
	}
}

// settle is told of the largest result of a piece of work that is over. One large result is forgotten after a few dozen small ones.
func (s *resultSizes) settle(largest int) {
	s.bytes.Store(int64(max(largest, s.recent()*7/8)))
}

// largeWorkflows returns those whose recent results have been large.
func (r *registry) largeWorkflows() (names []string) {
	for name, h := range r.workflows {
		if isLarge(h.results.recent()) {
			names = append(names, name)
		}
	}
	return names
}
