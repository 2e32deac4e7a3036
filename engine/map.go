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
	"github.com/towpath-dev/towpath/internal/store/runs"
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
