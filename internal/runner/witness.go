package runner

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/store/breaks"
)

// A worker remembers its latest attempts, so that it can write them back if the database loses them.
const (
	memoryBudget    = 16 << 20
	memoryOverhead  = 320 // bytes for each attempt, beside its texts
	longestRemember = 1 << 20
	// A worker that has not looked for longer than this may have missed another that came and went.
	longestGap = 10 * time.Second
)

// witness is what a worker knows that its database may forget. Its times are by the clock of the server that it had then.
type witness struct {
	changed chan struct{} // the token has

	mu       sync.Mutex
	attempts []*memory // oldest first
	bytes    int
	forgotAt time.Time // when the latest attempt that has been forgotten was last saved

	token      int64   // of the server as it is now
	left       []int64 // the last few before it
	renewedAt  time.Time
	leftAt     time.Time // the last renewal on an earlier server
	surveyedAt time.Time
	neighbours map[string]sighting
}

// sighting is when a worker was first and last seen with a lease.
type sighting struct{ first, last time.Time }

// memory is one attempt.
type memory struct {
	breaks.Attempt

	savedAt time.Time // of its outcome; zero until the database has acknowledged that
	size    int       // as counted in witness.bytes; 0 once it is forgotten
}

// Renewed implements lease.Witness.
func (w *witness) Renewed(token int64, at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.see(token)
	w.renewedAt = at
}

// Surveyed implements lease.Witness.
func (w *witness) Surveyed(token int64, at time.Time, workers []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if token == w.token && !w.surveyedAt.IsZero() && at.Sub(w.surveyedAt) > longestGap {
		w.forget(at)
	}
	w.see(token)
	w.surveyedAt = at
	if w.neighbours == nil {
		w.neighbours = map[string]sighting{}
	}
	for _, id := range workers {
		w.neighbours[id] = sighting{cmp.Or(w.neighbours[id].first, at), at}
	}
	// A restore can be from long ago, so the departed are kept until there are very many.
	for len(w.neighbours) > 10_000 {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(w.neighbours)), func(a, b string) int { return w.neighbours[a].last.Compare(w.neighbours[b].last) })
		w.forget(w.neighbours[oldest].last)
		delete(w.neighbours, oldest)
	}
}

func (w *witness) see(token int64) {
	if token == w.token || token == 0 {
		return
	}
	w.left = slices.DeleteFunc(w.left, func(left int64) bool { return left == token })
	if w.token != 0 {
		w.left = append(w.left[max(len(w.left)-15, 0):], w.token)
	}
	w.token, w.leftAt = token, w.renewedAt
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *witness) forget(savedAt time.Time) {
	if savedAt.After(w.forgotAt) {
		w.forgotAt = savedAt
	}
}

// begin remembers an attempt whose start was saved under a token, just before its call. It returns nil if the worker has
// since moved on to another server, and may have testified without this attempt. The call must then not be made.
func (w *witness) begin(a breaks.Attempt, token int64) *memory {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.Contains(w.left, token) {
		return nil
	}
	m := &memory{Attempt: a}
	w.attempts = append(w.attempts, m)
	w.weigh(m)
	return m
}

// end remembers how an attempt ended, and returns all that is known of it.
func (w *witness) end(m *memory, outcome, output, failure, reference string) breaks.Attempt {
	w.mu.Lock()
	defer w.mu.Unlock()
	m.Outcome, m.Output, m.Error, m.Reference = outcome, output, failure, reference
	whole := m.Attempt
	if len(output) > longestRemember {
		m.Output = ""
	}
	if m.size > 0 {
		w.weigh(m)
	}
	return whole
}

// saved notes that the database has acknowledged an attempt's outcome.
func (w *witness) saved(m *memory, at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	m.savedAt = at
	if m.size == 0 {
		w.forget(at)
	}
}

func (w *witness) weigh(m *memory) {
	size := memoryOverhead + len(m.Tenant) + len(m.ID) + len(m.Output) + len(m.Error) + len(m.Reference)
	w.bytes += size - m.size
	m.size = size
	for w.bytes > memoryBudget {
		oldest := w.attempts[0]
		w.attempts[0], w.attempts = nil, w.attempts[1:]
		w.bytes -= oldest.size
		oldest.size = 0
		w.forget(oldest.StartedAt)
		w.forget(oldest.savedAt)
	}
}

// noteMissing has the worker say from now on that it misses commits that were made after a time.
func (w *witness) noteMissing(after time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leftAt = after.Add(time.Microsecond)
}

func (w *witness) currentToken() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.token
}

// Commits reach the log in another order than that of their times, and a worker only estimates the server's clock.
const clockSlack = 5 * time.Second

// recall returns what the worker knows of the time that an inquiry is about.
func (w *witness) recall(worker string, b breaks.Break) (t breaks.Testimony, attempts []memory) {
	w.mu.Lock()
	defer w.mu.Unlock()
	since := b.LostFrom.Add(-clockSlack)
	t = breaks.Testimony{Worker: worker, Misses: w.leftAt.After(b.AliveAt), Forgets: w.forgotAt.After(since), Saw: []string{}}
	for id, seen := range w.neighbours {
		if seen.last.After(b.LostFrom) && seen.first.Before(b.LostUntil) {
			t.Saw = append(t.Saw, id)
		}
	}
	// A worker that had no lease may have missed earlier inquiries too.
	all := !slices.Contains(b.Live, worker)
	for _, m := range w.attempts {
		if all || m.savedAt.IsZero() || m.savedAt.After(since) {
			attempts = append(attempts, *m)
		}
	}
	return t, attempts
}
