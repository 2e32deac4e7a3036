package engine

import (
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Patched reports whether the run takes the new side of a change to the code.
// It is true unless the run had already gone past this point without the change.
// The answer is recorded, and holds for the rest of the branch and the branches that it starts.
//
// Keep the call until every run that made it has finished: a worker without it
// takes itself for older than such a run, and leaves the run to another.
func Patched(w *Context, change string) bool {
	if err := payload.CheckName("the name of a patch", change); err != nil {
		w.note(nil, err, nil)
	}
	if w.usable(kindPatch, change) != nil {
		return false
	}
	w.a.handler.patches.Store(change, true)
	// A branch that knows the answer goes by it, unless its own entries were made without the change.
	known, isKnown := w.patches[change]
	if w.counts[counted{kindPatch, change}] > 0 {
		return known
	}
	e, err := w.visit(kindPatch, change)
	e = w.note(e, err, func(row *runs.Entry) {
		w.a.mu.Lock()
		defer w.a.mu.Unlock()
		if !w.pastHere() && (known || !isKnown) {
			row.Choice = 1
		}
	})
	if e == nil {
		return false
	}
	if w.patches == nil {
		w.patches = map[string]bool{}
	}
	w.patches[change] = e.Choice == 1
	return e.Choice == 1
}

// A pass that looks ahead for a patch pretends to do at most this much new work.
const maxGuesses = 100

// hasPatch reports whether this worker's code has a patch that is recorded
// further on. If so, the new work before it was added since; if not, that work
// is the old side of the patch, and must not be done.
//
// Nothing but running the code can tell, so a throwaway pass goes ahead offline.
func (w *Context) hasPatch(patch *entry) bool {
	a := w.a
	if _, seen := a.handler.patches.Load(patch.Name); !seen && !a.offline {
		rows, err := a.core.Runs.Journal(a.life, a.pk, a.run.JournalFrom)
		w.check(err)
		_ = a.core.passOffline(a.run, rows, maxGuesses) // only what it reaches matters
	}
	_, seen := a.handler.patches.Load(patch.Name)
	return seen
}

// guess completes new work with a zero result, in a pass that only looks ahead.
func (w *Context) guess(e *entry) bool {
	if !w.a.offline || e.first != 0 || weighty(e.Kind) || e.Kind == kindBranch || e.Kind == kindMap {
		return false
	}
	w.a.mu.Lock()
	w.a.guesses--
	allowed := w.a.guesses >= 0
	w.a.mu.Unlock()
	if allowed {
		row := e.next(runs.EntryCompleted)
		row.Output, row.Digest = []byte("null"), []byte(timerLabel)
		w.record(e, runs.Write{Entry: row})
	}
	return allowed
}

// Now returns the database's time when the call was first reached, in UTC.
func Now(w *Context) time.Time {
	e, err := w.reachAs(kindNow, kindNow)
	e = w.note(e, err, func(row *runs.Entry) {
		row.Output, _ = w.a.now().UTC().Truncate(time.Microsecond).MarshalJSON() // fails only past the year 9999
	})
	if e == nil {
		return w.a.now().UTC()
	}
	now, _ := outcome[time.Time](w, e) // it is never recorded as failed
	return now
}
