package engine

import (
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/runs"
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
