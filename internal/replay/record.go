package replay

import (
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

// next returns a row that moves an entry to a status.
func (e *entry) next(status Status) Entry {
	row := e.Entry
	row.Status, row.Output, row.Error, row.ReadyAt = status, nil, nil, time.Time{}
	if e.Status == Reopened {
		row.StartedAt = time.Time{}
	}
	return row
}

func (e *entry) failed(err error) Entry {
	row := e.next(Failed)
	row.Error = fault.Encode(err)
	return row
}

// tryCommit commits a row of an entry, and applies it to the journal.
func (b *Branch) tryCommit(e *entry, w *Write) (err error) {
	a := b.a
	a.journal.place(e, &w.Row)
	b.outside(func() { err = a.Host.Commit(a.writes, w) })
	if err == nil && !w.Outdated {
		a.journal.store(e, &w.Row)
		b.silent.Store(false)
		if e.Kind != KindPatch {
			b.lost = 0
		}
	}
	return err
}

// commit is tryCommit that returns only if that worked, and the activation goes on.
func (b *Branch) commit(e *entry, w Write) {
	b.check(b.tryCommit(e, &w))
	b.exitIfUnwinding()
}

// record commits a row and nothing else.
func (b *Branch) record(e *entry, row Entry) { b.commit(e, Write{Row: row}) }

// fail records an entry's final error.
func (b *Branch) fail(e *entry, err error) { b.record(e, e.failed(err)) }

// do commits a command with no row.
func (b *Branch) do(c Command) {
	w := Write{Command: c}
	var err error
	b.outside(func() { err = b.a.Host.Commit(b.a.writes, &w) })
	b.check(err)
	b.exitIfUnwinding()
}

// act records a command that takes effect at once. An error in preparing it becomes the call's recorded error.
func (b *Branch) act(e *entry, row Entry, c Command, unprepared error) Attempt {
	switch {
	case b.failIfCancelled(e):
	case unprepared != nil:
		b.fail(e, unprepared)
	default:
		_, sends := c.(StartEffect)
		w := Write{Row: row, Command: c, UnlessCancelled: sends && b.a.cancelled == nil}
		b.check(b.tryCommit(e, &w))
		b.exitIfUnwinding()
		if !w.Outdated || !w.UnlessCancelled {
			return w.Begun
		}
		b.a.deliver([]string{TopicCancel})
		return b.act(e, row, c, nil) // a shielded branch goes on
	}
	return nil
}

// failIfCancelled records a cancellation as the outcome of an entry, and reports whether there was one.
func (b *Branch) failIfCancelled(e *entry) bool {
	cause := b.scope.cause()
	if cause != nil {
		b.fail(e, cause)
	}
	return cause != nil
}

// note records an entry that has no outcome, and that cancellation does not affect. Err is
// that of reaching the entry. It returns nil if the call is to do nothing.
func (b *Branch) note(e *entry, err error, fill func(*Entry)) *entry {
	if err != nil {
		if !errors.Is(err, errUnwinding) && !errors.Is(err, fault.Blocked) {
			b.blockRun("%v. Fix that, then retry the run", err)
		}
		return nil
	}
	if !e.Done() {
		row := e.next(Completed)
		if fill != nil {
			fill(&row)
		}
		b.record(e, row)
	}
	return e
}

// look asks the host about a subject.
func (b *Branch) look(at Subject) (found Found) {
	var err error
	b.outside(func() { found, err = b.a.Host.Look(b.a.life, at) })
	b.check(err)
	b.exitIfUnwinding()
	return found
}

// failure hands the code the outcome of a done entry. It returns the entry's error, if any, always as
// read back from its stored form.
func (b *Branch) failure(e *entry) error {
	if kinds[e.Kind].takesTime {
		b.advance(e.ReadyAt)
	}
	if e.Status != Failed {
		return nil
	}
	err := fault.Decode(e.Error)
	if b.a.failures == nil {
		b.a.failures = map[*fault.Error]*entry{}
	}
	b.a.failures[err], b.lastErr = e, err
	return err
}

// outcome returns the value or the error that a done entry holds.
func outcome[T any](b *Branch, e *entry) (T, error) {
	if err := b.failure(e); err != nil {
		var zero T
		return zero, err
	}
	v, err := payload.DecodeResult[T](e.Output)
	if err != nil {
		b.undecodable("the recorded result of "+e.describe(), err)
	}
	return v, nil
}
