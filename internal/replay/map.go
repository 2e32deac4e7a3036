package replay

import (
	"encoding/binary"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// Map is a branch for each of some items, with a limit on those in flight.
type Map struct {
	Items, Limit int
	FailFast     bool
	Item         func(b *Branch, index int) error
	// Failed makes the Map's error, if any item has one.
	Failed func(MapFailure) error
}

// MapFailure is what went wrong in a Map. The Map's error embeds it, so that a retry of the run finds every cause.
type MapFailure struct {
	errs map[int]error
	stop error
}

// ItemErrors returns the error of each item that has no result, by its index.
func ItemErrors(f MapFailure) map[int]error { return f.errs }

func (f MapFailure) allErrors() []error { return append(slices.Collect(maps.Values(f.errs)), f.stop) }

// Map runs the items. It reports whether it got as far as that.
func (b *Branch) Map(name string, spec Map) (ran bool, err error) {
	b.lock()
	defer b.unlock()
	e, err := b.reach(KindMap, name)
	if err != nil {
		return false, err
	}
	if e.first == 0 {
		b.open(e, spec.Items)
	}
	if e.Choice != spec.Items {
		b.blockRun("%s was recorded with %d items, and now has %d. Take the items from the input or from a step, then retry the run",
			e.describe(), e.Choice, spec.Items)
	}
	stop, err := b.visit(KindStop, name)
	if err != nil {
		return false, err
	}
	m := &mapping{
		Map: spec, b: b, e: e, stop: stop, scope: b.scope, errs: map[int]error{}, inFlight: map[*Branch]struct{}{},
		slots: slots{limit: spec.Limit, catchingUp: true, coordinator: b.watch()},
	}
	if m.FailFast {
		m.scope = newScope(b.scope.ctx)
	}
	m.coordinator.caughtUp = func() { m.catchingUp = m.started < e.items }
	m.coordinator.starvation = m.starvation
	err = m.run()
	if !e.Done() {
		b.advance(m.endedAt)
		b.close(e, err)
	}
	b.advance(e.ReadyAt)
	b.lastErr = err
	return true, err
}

// mapping is one Map under way.
type mapping struct {
	Map
	slots

	b       *Branch
	e, stop *entry
	scope   *scope

	started, ended int
	fresh          int // items that had no entry
	inFlight       map[*Branch]struct{}
	endedAt        time.Time // the latest time of an item that has ended
	errs           map[int]error
	unrecorded     []int // items that have ended, and of which the journal does not say so
}

func (m *mapping) run() error {
	b := m.b
	for stopped := false; ; {
		// Which items ran must not depend on the order in which replay happens to finish them, so stopping is recorded.
		if cause := m.reasonToStop(); cause != nil && !m.stop.Done() && !m.e.Done() {
			row := m.stop.failed(cause)
			row.Choice = max(m.started, m.e.items)
			b.record(m.stop, row)
		}
		upTo := m.Items
		if m.stop.Done() {
			upTo = m.stop.Choice
		}
		if m.stop.Done() && !stopped && m.FailFast {
			stopped = true
			b.a.cancelScope(m.scope, errFailedFast)
		}
		launched := m.launch(upTo)
		switch {
		case m.ended == upTo:
			return m.result(upTo)
		case launched:
			// Replayed items end quickly, and then need not all be in memory at once.
			b.outside(runtime.Gosched)
			b.exitIfUnwinding()
		case len(m.unrecorded) > 0 && !m.e.Done():
			m.recordEnded()
		default:
			b.block(m.coordinator, time.Time{})
		}
	}
}

// recordEnded notes which items have ended, so that newer code cannot add a call to their ends. Nothing else would show
// that they have. It waits until the Map has nothing else to do, and one row serves all that have ended by then.
func (m *mapping) recordEnded() {
	row := m.e.next(Started)
	row.Digest = nil
	for _, i := range m.unrecorded {
		if !m.e.ended[i] { // another worker may have been first
			row.Digest = binary.AppendUvarint(row.Digest, uint64(i))
		}
	}
	if m.unrecorded = nil; row.Digest != nil {
		m.b.record(m.e, row)
	}
}

// noteEnded reads a row of a Map. A retry may take any item further.
func (e *entry) noteEnded(row *Entry) {
	if row.Status == Reopened || e.ended == nil {
		e.ended = map[int]bool{}
	}
	for list := row.Digest; row.Status == Started && len(list) > 0; {
		i, size := binary.Uvarint(list)
		if size <= 0 {
			return
		}
		e.ended[int(i)], list = true, list[size:]
	}
}

func (m *mapping) reasonToStop() *fault.Error {
	if cause := m.b.scope.cause(); cause != nil {
		return cause
	}
	if m.FailFast && len(m.errs) > 0 {
		return errFailedFast
	}
	return nil
}

// launch starts the next item if it may. One that an earlier activation started needs
// no free slot to replay, or to go on waiting.
func (m *mapping) launch(upTo int) bool {
	a := m.b.a
	m.catchingUp = m.started < m.e.items
	m.grant(a)
	if m.started >= upTo || (!m.catchingUp && m.taken >= m.limit) {
		return false
	}
	i := m.started
	m.started++
	m.taken++
	item := a.newBranch(m.b, itemPath(branchPath(m.e.Key), i), m.e, m.scope)
	item.slot, item.resumed = &m.slots, m.catchingUp
	if !m.catchingUp {
		// Those that were in their first steps at a crash have no entry either, and are the first that look new.
		m.fresh++
		if m.fresh > m.limit {
			item.lost = 0
		}
	}
	if !m.catchingUp && !m.e.Done() {
		item.silent.Store(false)
	}
	m.inFlight[item] = struct{}{}
	a.spawn(item, m.b.thread.at, func(b *Branch) {
		var err error
		b.outside(func() { err = m.Item(b, i) })
		b.leave()
		if err != nil {
			m.errs[i] = err
		}
		delete(m.inFlight, b)
		if !b.log.closed() {
			m.unrecorded = append(m.unrecorded, i)
		}
		m.ended++
		m.endedAt = later(m.endedAt, b.thread.at)
		m.release(a)
	})
	return true
}

func (m *mapping) result(upTo int) error {
	var stop error
	if m.stop.Done() {
		stop = m.b.failure(m.stop)
	}
	m.b.a.journal.forget(m.stop)
	for i := upTo; i < m.Items; i++ {
		m.errs[i] = stop
	}
	if len(m.errs) == 0 {
		return nil
	}
	return m.Failed(MapFailure{m.errs, stop})
}
