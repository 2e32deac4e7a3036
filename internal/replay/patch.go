package replay

import "github.com/towpath-dev/towpath/internal/payload"

// Patched reports whether the run takes the new side of a change to the code.
func (b *Branch) Patched(change string) bool {
	b.lock()
	defer b.unlock()
	if err := payload.CheckName("the name of a patch", change); err != nil {
		b.note(nil, err, nil)
	}
	if b.usable(KindPatch, change) != nil {
		return false
	}
	b.a.Workflow.patches.Store(change, true)
	// A branch that knows the answer goes by it, unless its own entries were made without the change.
	known, isKnown := b.patches[change]
	if b.counts[counted{KindPatch, change}] > 0 {
		return known
	}
	e, err := b.visit(KindPatch, change)
	e = b.note(e, err, func(row *Entry) {
		if !b.pastHere() && (known || !isKnown) {
			row.Choice = 1
		}
	})
	if e == nil {
		return false
	}
	if b.patches == nil {
		b.patches = map[string]bool{}
	}
	b.patches[change] = e.Choice == 1
	return e.Choice == 1
}

// A look ahead for a patch pretends to do at most this much new work.
const maxGuesses = 100

// hasPatch reports whether this worker's code has a patch that is recorded
// further on. If so, the new work before it was added since; if not, that work
// is the old side of the patch, and must not be done.
//
// Nothing but running the code can tell, so a throwaway activation looks ahead.
func (b *Branch) hasPatch(patch *entry) bool {
	a := b.a
	seen := func() bool {
		_, seen := a.Workflow.patches.Load(patch.Name)
		return seen
	}
	if !seen() {
		cfg := a.Config
		var err error
		b.outside(func() {
			var rows []Entry
			if rows, err = a.Host.Journal(a.life); len(rows) > 0 {
				_ = dryRun(cfg, rows, maxGuesses) // only what it reaches matters
			}
		})
		b.check(err)
	}
	return seen()
}

// guess completes new work with a zero result, in an activation that only looks ahead.
func (b *Branch) guess(e *entry) bool {
	if b.a.guesses == 0 || e.first != 0 || kinds[e.Kind].hasSideEffect || e.Kind == KindBranch || e.Kind == KindMap {
		return false
	}
	b.a.guesses--
	row := e.next(Completed)
	row.Output, row.Digest = []byte("null"), []byte(timerLabel)
	b.record(e, row)
	return true
}
