package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/towpath-dev/towpath/internal/fault"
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
	run   func(*Branch) error
	// always marks the refund of a call that went through although the code was told that it was cancelled.
	always bool
	// handler marks a function of the code's, of which nobody can tell what it undoes.
	handler bool
}

func (a *Activation) register(c compensation) {
	c.seq = c.entry.Seq
	a.undo.list = append(a.undo.list, c)
}

// OnFailure registers fn to run if the run fails or is cancelled.
func (b *Branch) OnFailure(name string, fn func(*Branch) error) {
	b.lock()
	defer b.unlock()
	e, err := b.reach(KindCompensation, name)
	// One that follows work which a fork has from its source counts as the source's too.
	fill := func(row *Entry) {
		if b.lastWork != nil && b.lastWork.borrowed() {
			row.Origin = Reused
		}
	}
	if b.note(e, err, fill) != nil {
		b.a.register(compensation{entry: e, run: fn, handler: true})
	}
}

// ClearCompensations drops the compensations that have been registered so far, in any branch.
func (b *Branch) ClearCompensations() {
	b.lock()
	defer b.unlock()
	e, err := b.reachAs(KindClear, KindClear)
	if b.note(e, err, nil) == nil {
		return
	}
	undo := &b.a.undo
	undo.cleared = max(undo.cleared, e.Seq)
	undo.list = slices.DeleteFunc(undo.list, undo.dropped)
}

func (u *compensations) dropped(c compensation) bool { return c.seq < u.cleared && !c.always }

// due returns the compensations that are to run, last first.
func (u *compensations) due(failing bool) []compensation {
	due := slices.DeleteFunc(slices.Clone(u.list), func(c compensation) bool { return u.dropped(c) || (!failing && !c.always) })
	slices.SortFunc(due, func(a, b compensation) int { return cmp.Compare(b.seq, a.seq) })
	return due
}

// compensate runs the compensations that are due: all of them if the run is
// failing, which is when it has a marker. It returns what went wrong in them.
func (b *Branch) compensate(marker *entry) (ran bool, problems []string) {
	a, failing := b.a, marker != nil
	due, begun := a.spareTheSource(a.undo.due(failing)), failing && marker.Done()
	// Work is undone from the inside out. A child waits even with nothing of its own to undo, since its parent may have.
	if !begun && (len(due) > 0 || (a.Run.Attached && (failing || a.cancelled != nil))) {
		b.awaitChildren()
	}
	if len(due) == 0 {
		return begun, nil
	}
	if failing {
		b.note(marker, nil, nil)
	}
	for _, c := range due {
		if err := b.runCompensation(c); err != nil {
			problems = append(problems, CompensationFailed(c.entry.Name, err))
		}
	}
	return true, problems
}

// CompensationFailed is how a run's note tells of one. Stored notes are searched for this text.
func CompensationFailed(name string, err error) string {
	return fmt.Sprintf("compensation %q failed: %s", name, fault.From(err).Message)
}

// runCompensation lends this goroutine to a branch that is not cancelled.
func (b *Branch) runCompensation(c compensation) (err error) {
	s := newScope(b.a.life)
	own := b.a.newBranch(b, branchPath(c.entry.Key), c.entry, s)
	own.undoing = true
	own.thread, own.goroutine, b.goroutine = b.thread, b.goroutine, 0
	own.outside(func() { err = c.run(own) })
	own.leave()
	own.endBranches(s)
	b.goroutine, own.goroutine = own.goroutine, 0
	b.silent.Store(own.silent.Load())
	return err
}
