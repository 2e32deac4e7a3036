package engine

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/runs"
)

// MapError is what [Map] returns when any item has no result.
type MapError struct {
	// Errors holds the error of each such item, by its index. An item that was
	// cancelled, or never started, has [ErrCancelled].
	Errors map[int]error

	name  string
	total int
	stop  error
}

func (e *MapError) Error() string {
	var text strings.Builder
	causes := e.causes()
	fmt.Fprintf(&text, "map %q: %d of %d items failed", e.name, len(e.Errors), e.total)
	for _, i := range causes[:min(len(causes), 3)] {
		fmt.Fprintf(&text, "; item %d: %v", i, e.Errors[i])
	}
	if len(causes) > 3 {
		text.WriteString("; ...")
	}
	return text.String()
}

// Unwrap returns the items' errors in order, but for those that [FailFast] itself caused.
func (e *MapError) Unwrap() []error {
	var errs []error
	for _, i := range e.causes() {
		errs = append(errs, e.Errors[i])
	}
	return errs
}

func (e *MapError) causes() []int {
	all := slices.Sorted(maps.Keys(e.Errors))
	own := slices.DeleteFunc(slices.Clone(all), func(i int) bool { return errors.Is(e.Errors[i], errByFailFast) })
	if len(own) == 0 {
		return all
	}
	return own
}

// Map runs fn for every item, each as a branch, with at most limit in flight.
// An item does not count while a step of its own is in a retry backoff.
//
// The results line up with the items, and are not stored as one payload. If any
// item fails, the others still run, unless [FailFast] is given, and the error is a [*MapError].
func Map[In, Out any](w *Context, name string, items []In, limit int, fn func(*Context, In) (Out, error), opts ...MapOption) ([]Out, error) {
	if limit < 1 {
		return nil, fault.New(fault.Invalid, "the limit of map %q is %d: use at least 1, or len(items) for no limit", name, limit)
	}
	e, err := w.reach(kindMap, name)
	if err != nil {
		return nil, err
	}
	if e.first == 0 {
		w.open(e, len(items))
	}
	if e.Choice != len(items) {
		w.blockRun("%s was recorded with %d items, and now has %d. Take the items from the input or from a step, then retry the run",
			describe(e), e.Choice, len(items))
	}
	stop, err := w.visit(kindStop, name)
	if err != nil {
		return nil, err
	}

	results := make([]Out, len(items))
	m := &mapping{
		w: w, e: e, stop: stop, total: len(items), scope: w.scope, errs: map[int]error{},
		slots:    slots{limit: limit, catchingUp: true, coordinator: w.watch()},
		failFast: gather(options{}, opts, MapOption.forMap).failFast,
		item: func(w *Context, i int) (err error) {
			results[i], err = fn(w, items[i])
			return err
		},
	}
	if m.failFast {
		m.scope = newScope(w.scope.ctx)
	}
	m.coordinator.caughtUp = func() { m.catchingUp = m.started < e.items }
	err = m.run()
	if !e.Done() {
		w.close(e, err)
	}
	w.lastErr = err
	return results, err
}

// mapping is one Map under way.
type mapping struct {
	w        *Context
	e, stop  *entry
	total    int
	scope    *scope
	failFast bool
	item     func(w *Context, i int) error

	// Guarded by the activation's lock.
	slots
	started, ended int
	errs           map[int]error
}

func (m *mapping) run() error {
	w, a := m.w, m.w.a
	for stopped := false; ; {
		// Which items ran must not depend on the order in which replay happens to finish them, so stopping is recorded.
		if cause := m.reasonToStop(); cause != nil && !m.stop.Done() && !m.e.Done() {
			row := m.stop.failed(cause)
			a.mu.Lock()
			row.Choice = max(m.started, m.e.items)
			a.mu.Unlock()
			w.record(m.stop, runs.Write{Entry: row})
		}
		upTo := m.total
		if m.stop.Done() {
			upTo = m.stop.Choice
		}

		a.mu.Lock()
		if m.stop.Done() && !stopped && m.failFast {
			stopped = true
			a.cancelScope(m.scope, errFailedFast)
		}
		launched, finished := m.launch(upTo), m.ended == upTo
		a.mu.Unlock()
		switch {
		case finished:
			return m.result(upTo)
		case launched:
			// Replayed items end quickly, and then need not all be in memory at once.
			runtime.Gosched()
			w.exitIfUnwinding()
		default:
			w.block(m.coordinator, time.Time{})
		}
	}
}

func (m *mapping) reasonToStop() *Error {
	if cause := m.w.scope.cause(); cause != nil {
		return cause
	}
	m.w.a.mu.Lock()
	defer m.w.a.mu.Unlock()
	if m.failFast && len(m.errs) > 0 {
		return errFailedFast
	}
	return nil
}

// launch starts the next item if it may. One that an earlier pass started needs
// no free slot to replay, or to go on waiting. The caller holds mu.
func (m *mapping) launch(upTo int) bool {
	a := m.w.a
	if m.catchingUp = m.started < m.e.items; !m.catchingUp {
		m.grant(a)
	}
	if m.started >= upTo || (!m.catchingUp && m.taken >= m.limit) {
		return false
	}
	i := m.started
	m.started++
	m.taken++
	w := a.newContext(m.w, itemPath(branchPath(m.e.EntryKey), i), m.e, m.scope)
	w.slot, w.resumed = &m.slots, m.catchingUp
	if !m.catchingUp && !m.e.Done() {
		w.silent.Store(false)
	}
	a.spawn(w, func(w *Context) {
		err := m.item(w, i)
		w.leaveBranch()
		a.mu.Lock()
		defer a.mu.Unlock()
		if m.ended++; err != nil {
			m.errs[i] = err
		}
		m.release(a)
	})
	return true
}

func (m *mapping) result(upTo int) error {
	var stop error
	if m.stop.Done() {
		stop = m.w.failure(m.stop)
	}
	m.w.a.mu.Lock()
	m.w.a.journal.forget(m.stop)
	m.w.a.mu.Unlock()
	for i := upTo; i < m.total; i++ {
		m.errs[i] = stop
	}
	if len(m.errs) == 0 {
		return nil
	}
	return &MapError{Errors: m.errs, name: m.e.Name, total: m.total, stop: stop}
}

// slots is a Map's limit. The activation's lock guards it.
type slots struct {
	limit, taken int
	catchingUp   bool      // replay has yet to find every item that holds a slot
	resuming     []*ticket // items that have replayed, and have new work
	returning    []*ticket // items that are back from a backoff
	coordinator  *waiter
}

// ticket is an item that waits for a slot again. Such items go before new ones.
type ticket struct {
	waiter  *waiter
	granted bool
}

func (s *slots) release(a *activation) {
	s.taken--
	s.grant(a)
	a.poke(s.coordinator)
}

func (s *slots) grant(a *activation) {
	for _, queue := range []*[]*ticket{&s.resuming, &s.returning} {
		for ; !s.catchingUp && s.taken < s.limit && len(*queue) > 0; *queue = (*queue)[1:] {
			if t := (*queue)[0]; !t.granted {
				t.granted = true
				s.taken++
				a.poke(t.waiter)
			}
		}
	}
}

// resume makes a replayed item queue for its slot before it does new work. It
// may have ended long ago, and have work only through RetryRun or newer code.
func (s *slots) resume(w *Context, e *entry) {
	resumed := w.resumed
	if w.resumed = false; !resumed || w.a.offline || (e.first != 0 && e.Status != runs.EntryReopened) {
		return
	}
	waiter, seq := w.watch(), e.Seq
	w.a.mu.Lock()
	s.taken--
	s.await(w, &s.resuming, waiter, func() bool { return e.Seq != seq || w.scope.cause() != nil })
	w.a.mu.Unlock()
}

// leave gives up an item's slot for a step's backoff. Outside a Map, s is nil.
func (s *slots) leave(w *Context, waiter *waiter, step *entry) {
	if s == nil {
		return
	}
	w.a.mu.Lock()
	defer w.a.mu.Unlock()
	s.release(w.a)
	// If another worker ends the step, the item is in flight again before a new one can take its slot.
	waiter.caughtUp = func() {
		if step.Done() {
			s.taken++
			waiter.caughtUp = nil
		}
	}
}

// reenter waits for a slot, unless the item is found to have no more work to do in it.
func (s *slots) reenter(w *Context, waiter *waiter, over func() bool) {
	if s == nil {
		return
	}
	w.a.mu.Lock()
	if waiter.caughtUp != nil {
		waiter.caughtUp = nil
		s.await(w, &s.returning, waiter, over)
	}
	w.a.mu.Unlock()
}

// await takes a slot, once one is granted or the wait is over. The caller holds mu.
func (s *slots) await(w *Context, queue *[]*ticket, waiter *waiter, over func() bool) {
	a, t := w.a, &ticket{waiter: waiter}
	*queue = append(*queue, t)
	s.grant(a)
	for !t.granted && !over() {
		a.mu.Unlock()
		w.block(waiter, time.Time{})
		a.mu.Lock()
	}
	if !t.granted {
		t.granted = true
		s.taken++
	}
}
