package replay

import (
	"runtime"

	"github.com/towpath-dev/towpath/internal/payload"
)

// patchAnswer is what a branch has said of a patch.
type patchAnswer struct {
	isNew bool
	// askAgain is the place in the code at which the answer was no only because the run had passed it. If the branch
	// comes by there again it is in a loop, and the next round may be a new one. Every other place follows that one.
	askAgain *callStack
}

// The choices of a patch's entry.
const (
	patchOld    = 0
	patchNew    = 1
	patchNotYet = 2 // the old side, because the run had passed the place
)

type callStack [32]uintptr

func here() *callStack {
	var stack callStack
	runtime.Callers(2, stack[:])
	return &stack
}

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

	known, isKnown := b.patches[change]
	again, place := b.counts[counted{KindPatch, change}] > 0, here()
	if again && (known.askAgain == nil || *known.askAgain != *place) {
		return known.isNew
	}
	// A branch goes by what the one that started it had said, unless its own entries were made without the change.
	mayBeNew := again || !isKnown || known.isNew
	e, err := b.visit(KindPatch, change)
	passed := b.log.closed() || b.log.beyond() != nil
	if err == nil && again && !e.Done() && passed {
		b.a.journal.forget(e) // a past round needs no entry
		return false
	}
	e = b.note(e, err, func(row *Entry) {
		switch {
		case !mayBeNew:
			row.Choice = patchOld
		case passed:
			row.Choice = patchNotYet
		default:
			row.Choice = patchNew
		}
	})
	if e == nil {
		return false
	}
	answer := patchAnswer{isNew: e.Choice == patchNew}
	if e.Choice == patchNotYet {
		answer.askAgain = place
	}
	if b.patches == nil {
		b.patches = map[string]patchAnswer{}
	}
	b.patches[change] = answer
	return answer.isNew
}

// mayPrecede reports whether new work may be done before a patch that is recorded further on. If this worker's code
// has that patch, the work was added since. If not, it is the old side of the patch, and the run is for another worker.
//
// Nothing but running the code can tell. So a throwaway activation looks ahead, past the work that returns nothing. It stops at
// a step with a result, which it cannot make up. Such a step is safe to run, and does once no worker is known to have the patch.
func (b *Branch) mayPrecede(e, patch *entry) bool {
	a := b.a
	seen := func() bool {
		_, seen := a.Workflow.patches.Load(patch.Name)
		return seen
	}
	switch {
	case seen():
		return true
	case !b.returnsNothing(e) && !b.onlyReads(e):
		return false
	case a.dry != nil:
		return true
	case b.returnsNothing(e):
		if stopped := b.lookAhead(); seen() || !stopped || (b.step != nil && b.step.InTx) {
			return seen()
		}
	}
	return !b.look(Subject{Kind: KindPatch, Ref: patch.first}).ended()
}

// lookAhead reports whether it was stopped by new work that only reads.
func (b *Branch) lookAhead() (stopped bool) {
	a, cfg := b.a, b.a.Config
	var err error
	b.outside(func() {
		var rows []Entry
		if rows, err = a.Host.Journal(a.life); len(rows) > 0 {
			stopped = Check(a.life, cfg, rows, nil).needsResult
		}
	})
	b.check(err)
	return stopped
}

// returnsNothing reports whether the call that is being reached gives the code no value.
func (b *Branch) returnsNothing(e *entry) bool {
	switch e.Kind {
	case KindSleep, KindState, KindLabels, KindCompensation, KindClear, KindReply:
		return true
	}
	return e.Kind == KindStep && b.step.NoResult
}

// onlyReads reports whether the call that is being reached is safe to make at any time.
func (b *Branch) onlyReads(e *entry) bool {
	return e.Kind == KindNow || (e.Kind == KindStep && b.step != nil && !b.step.InTx)
}
