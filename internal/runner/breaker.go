package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// Each worker counts its own failures in a row, so a call that is answered costs no write. The breaker that they open is for all workers.
const (
	tripAfter    = 5 // different effects or plans: one that fails again and again says nothing of the others
	mostCircuits = 100_000

	// An outcome is not kept waiting longer than this for its breaker.
	breakerPatience = 2 * time.Second
)

// streaks holds, for each circuit, the rows whose calls have failed since one was last answered.
type streaks struct {
	mu     sync.Mutex
	failed map[limits.Circuit][]int64
}

// add reports whether the streak is long enough to open the breaker.
func (s *streaks) add(c limits.Circuit, pk int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed == nil || len(s.failed) >= mostCircuits {
		s.failed = map[limits.Circuit][]int64{}
	}
	if failed := s.failed[c]; len(failed) < tripAfter && !slices.Contains(failed, pk) {
		s.failed[c] = append(failed, pk)
	}
	return len(s.failed[c]) == tripAfter
}

func (s *streaks) end(c limits.Circuit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.failed, c)
}

// circuitCall is an attempt, as its breaker sees it.
type circuitCall struct {
	limits.Circuit

	pk       int64
	priority int
	began    time.Time
	behind   bool // a breaker was holding calls of its name when it began
	named    bool // the provider has given its own id for it
}

// tellBreaker is told how an attempt under ctx has ended. Call it for a failure before saving that, which would let the next call begin.
func (r *Runner) tellBreaker(ctx context.Context, call circuitCall, err error) {
	_, lost := errors.AsType[attempt.LostError](err)
	if ctx.Err() != nil || lost || errors.Is(err, attempt.ErrHeldBack) {
		return // none of these is the provider's doing
	}
	class, after := retry.Classify(err)
	// A provider that has taken a call, and will tell its outcome later, is up.
	answered := class <= retry.Permanent || (class == retry.Unknown && call.named)
	trips := !answered && r.streaks.add(call.Circuit, call.pk)
	if answered || trips {
		// After the write, so that the calls which fail meanwhile wait for it too.
		defer r.streaks.end(call.Circuit)
	}
	if !trips && !call.behind {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, breakerPatience)
	defer cancel()
	log := r.Log.WithLazy(zap.String("tenant", call.Tenant), zap.String("name", call.Name))
	if answered {
		err = r.Limits.NoteAnswer(ctx, call.Circuit, call.began)
	} else {
		if trips && !call.behind {
			log.Warn("calls keep failing, so their circuit breaker holds the rest", zap.Error(err))
		}
		err = r.Limits.NoteFailure(ctx, call.Circuit, limits.Failure{
			Began: call.began, Trips: trips, RetryAfter: after, Why: fault.From(err).Message, Priority: call.priority, PK: call.pk,
		})
	}
	if err != nil {
		log.Warn("could not tell a circuit breaker of a call", zap.Error(err))
	}
}
