package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
)

// toReopen lists the journal rows that a retry must undo: the failures that the
// run's error was made of, the cancellations that its end brought about, the branches
// around those or that got their outcomes, and the state that was set and the futures that were cancelled after them.
func (a *Activation) toReopen(err, lastErr error) []int64 {
	seqs := map[int64]struct{}{}
	from := map[*branchLog]int{} // the first position that is reopened
	var reopen func(*entry)
	reopen = func(e *entry) {
		for ; e != nil; e = e.log.owner {
			if _, again := seqs[e.Seq]; again || (!e.Done() && e.Kind != KindChild) {
				continue
			}
			seqs[e.Seq] = struct{}{}
			from[e.log] = min(cmp.Or(from[e.log], e.Position), e.Position)
			for _, reader := range a.readers[e] {
				reopen(reader)
			}
		}
	}
	a.trace(err, reopen)
	if len(seqs) == 0 {
		// The code made an error of its own, straight after a call had failed.
		a.trace(lastErr, reopen)
	}
	for failure, e := range a.failures {
		if failure.Is(fault.Cancelled) && !failure.Is(ErrFailFast) && a.cancelledHere(failure) {
			reopen(e)
		}
	}
	for _, child := range a.adopted {
		if !child.Done() {
			reopen(child)
		}
	}
	// Otherwise the retry's next Set would be taken for this one, and publish nothing; and a future would stay cancelled.
	for _, e := range a.afterFailure {
		if first, found := from[e.log]; !found || first >= e.Position {
			continue
		}
		reopen(e)
		if e.Kind == KindCancel {
			a.traceCancellation(string(e.Digest), reopen)
		}
	}
	return append([]int64{}, slices.Sorted(maps.Keys(seqs))...)
}

// cancelledHere tells this run's own cancellations from a step's error that merely speaks of one.
func (a *Activation) cancelledHere(failure *fault.Error) bool {
	return slices.ContainsFunc([]*fault.Error{errRunCancelled, errRunTimedOut, errReturned},
		func(cause *fault.Error) bool { return cause.Message == failure.Message })
}

// traceCancellation finds the entries that failed because the future at a path was cancelled.
func (a *Activation) traceCancellation(path string, found func(*entry)) {
	for failure, e := range a.failures {
		if failure.Message == errCancelled.Message && strings.HasPrefix(branchPath(e.Key)+"/", path+"/") {
			found(e)
		}
	}
	for _, child := range a.adopted { // its outcome may be recorded, though the code never asked for it
		if child.Status == Failed && strings.HasPrefix(branchPath(child.Key)+"/", path+"/") {
			found(child)
		}
	}
}

// trace finds the entries whose errors are in err.
func (a *Activation) trace(err error, found func(*entry)) {
	defer func() { _ = recover() }() // an error that cannot be read leads nowhere

	switch e := err.(type) { //nolint:errorlint // this is the unwrapping
	case *fault.Error:
		if entry := a.failures[e]; entry != nil {
			found(entry)
		}
	case interface{ allErrors() []error }:
		for _, err := range e.allErrors() {
			a.trace(err, found)
		}
	default:
		for _, inner := range fault.Unwrap(err) {
			a.trace(inner, found)
		}
	}
}
