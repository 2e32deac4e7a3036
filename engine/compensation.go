package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// compensations belong to the run, whichever branch registered them. They are
// ordered by their journal rows, never by the order in which replay meets them.
type compensations struct {
	list    []compensation
	cleared int64 // those recorded before this row are dropped
}

type compensation struct {
	entry *entry
	seq   int64
	run   func(*Context) error

	// always marks the refund of a call that went through although the code was told that it was cancelled.
	always bool
}

func (a *activation) register(c compensation) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c.seq = c.entry.Seq
	a.undo.list = append(a.undo.list, c)
}

// note records an entry that has no outcome, and that cancellation does not affect. It returns nil if the call is to do nothing.
func (w *Context) note(e *entry, err error, fill func(*runs.Entry)) *entry {
	if err != nil {
		if !errors.Is(err, errUnwinding) && !errors.Is(err, fault.Blocked) {
			w.blockRun("%v. Fix that, then retry the run", err)
		}
		return nil
	}
	if !e.Done() {
		row := e.next(runs.EntryCompleted)
		if fill != nil {
			fill(&row)
		}
		w.record(e, runs.Write{Entry: row})
	}
	return e
}

// OnFailure registers fn to run if the run fails or is cancelled. Compensations
// start once every branch has stopped, and run durably, last first, each with a
// [*Context] of its own that is not cancelled. One that fails is shown on the
// run, and the others still run.
func OnFailure(w *Context, name string, fn func(*Context) error) {
	e, err := w.reach(kindCompensation, name)
	if e = w.note(e, err, nil); e != nil {
		w.a.register(compensation{entry: e, run: fn})
	}
}

// ClearCompensations drops the compensations that have been registered so far, in any branch.
func ClearCompensations(w *Context) {
	e, err := w.reachAs(kindClear, kindClear)
	if e = w.note(e, err, nil); e == nil {
		return
	}
	w.a.mu.Lock()
	defer w.a.mu.Unlock()
	undo := &w.a.undo
	undo.cleared = max(undo.cleared, e.Seq)
	undo.list = slices.DeleteFunc(undo.list, undo.dropped)
}

func (u *compensations) dropped(c compensation) bool { return c.seq < u.cleared && !c.always }

// compensate runs the compensations that are due: all of them if the run is
// failing, which is when it has a marker. It returns what went wrong in them.
func (w *Context) compensate(failing *entry) (ran bool, problems []string) {
	a := w.a
	a.mu.Lock()
	due := slices.DeleteFunc(slices.Clone(a.undo.list), func(c compensation) bool {
		return a.undo.dropped(c) || (failing == nil && !c.always)
	})
	a.mu.Unlock()
	if len(due) == 0 {
		return failing != nil && failing.Done(), nil
	}
	if failing != nil {
		w.note(failing, nil, nil)
	}
	slices.SortFunc(due, func(a, b compensation) int { return cmp.Compare(b.seq, a.seq) })

	for _, c := range due {
		s := newScope(a.life)
		a.mu.Lock()
		own := a.newContext(w, branchPath(c.entry.EntryKey), c.entry, s)
		a.mu.Unlock()
		own.goroutine.Store(w.goroutine.Swap(0))
		err := c.run(own)
		own.leaveBranch()
		own.endBranches(s)
		w.goroutine.Store(own.goroutine.Swap(0))
		w.silent.Store(own.silent.Load())
		if err != nil {
			problems = append(problems, fmt.Sprintf("compensation %q failed: %s", c.entry.Name, fault.From(err).Message))
		}
	}
	return true, problems
}
