package replay

import (
	"bytes"
	"errors"
	"time"
)

// A fork begins with a copy of its source's journal, up to a cut. Past the cut it runs as any run does, but for one thing:
// before it makes a side effect it asks whether its source has made one at that place, and if so takes that one's outcome.
//
// Either way the work stays the source's. The fork waits for it, but never stops it, revives it or undoes it.

// Origin says where a fork has an entry from. It is empty for a run's own.
type Origin string

// The origins.
const (
	Inherited Origin = "inherited" // from before the cut
	Reused    Origin = "reused"    // from after it
)

// MaybeUndone is the origin that a host gives a precedent whose run has called its OnFailure handlers since. It is never stored.
const MaybeUndone Origin = "maybe undone"

// Unpublished is the choice of an inherited Set whose value the source no longer has. Replay publishes it again.
const Unpublished = 1

func (e *Entry) borrowed() bool { return e.Origin != "" }

// Slot is the key under which an entry is counted. Kinds that count their names together have the same.
func (k Key) Slot() Key {
	k.Kind = family(k.Kind)
	return k
}

// precedent returns the source's row for a call, or nil if the fork is to make that call itself.
func (b *Branch) precedent(e *entry, name string) *Entry {
	if b.a.Run.ForkedFrom == "" || b.undoing || b.scope.cause() != nil {
		return nil
	}
	var was Entry
	var err error
	b.outside(func() { was, err = b.a.Host.Precedent(b.a.life, e.Key, name) })
	b.check(err)
	b.exitIfUnwinding()
	if was.Status == "" {
		return nil
	}
	return &was
}

func (b *Branch) refuseIfUndone(e *entry, name string, was *Entry) {
	if was.Origin == MaybeUndone {
		b.blockFork(e, name, "which its source made, and which the source's OnFailure handlers may have undone since")
	}
}

// refuseIfCutShort keeps a fork that nobody has stopped from taking a partial answer for a whole one.
func (b *Branch) refuseIfCutShort(e *entry, w Work, found Found) {
	if w.Interruptible && found.GivenUp && found.Progress == Succeeded && b.scope.cause() == nil {
		b.blockFork(e, w.Name, "which its source interrupted")
	}
}

// copyOutcome ends a borrowed entry as the source's has ended, for when retention has taken the work itself.
func (b *Branch) copyOutcome(e *entry) bool {
	if !e.borrowed() {
		return false
	}
	was := b.precedent(e, "")
	if was == nil || was.Ref != e.Ref || !was.Done() {
		return false
	}
	row := e.next(was.Status)
	row.Output, row.Error, row.Attempt = was.Output, was.Error, was.Attempt
	b.record(e, row)
	return true
}

// forkWork is the latest rows, before any compensation, that a handler might be meant to undo.
type forkWork struct {
	borrowedCall, borrowedStep, own int64
	failing                         bool
}

func (w *forkWork) note(row *Entry) {
	w.failing = w.failing || row.Kind == KindFailing
	step := row.Kind == KindStep && row.Status == Completed
	call := (kinds[row.Kind].hasSideEffect && row.Ref != 0) || (row.Kind == KindSend && row.Status == Completed) || (step && string(row.Digest) == InTx)
	switch {
	case w.failing, !step && !call:
	case !row.borrowed():
		w.own = max(w.own, row.Seq)
	case call:
		w.borrowedCall = max(w.borrowedCall, row.Seq)
	default:
		w.borrowedStep = max(w.borrowedStep, row.Seq)
	}
}

var errWhoseWork = errors.New("it was not run, since this fork has work of its own and work of its source's, and cannot tell which it would undo: " +
	"undo the fork's own by hand")

// spareTheSource keeps a fork's OnFailure handlers off its source's work. If the fork has
// done nothing itself they are dropped. If it has, they count as failed, so that a person looks.
func (a *Activation) spareTheSource(due []compensation) (kept []compensation) {
	work, cleared := a.journal.work, a.undo.cleared
	for _, c := range due {
		switch risky := work.borrowedCall > cleared || (c.entry.borrowed() && work.borrowedStep > cleared); {
		case !c.handler || !risky:
		case work.own <= cleared:
			continue
		default:
			c.run = func(*Branch) error { return errWhoseWork }
		}
		kept = append(kept, c)
	}
	return kept
}

func (b *Branch) blockFork(e *entry, name, why string) {
	b.blockRun("the fork has come to %s, %s. Nothing was called. To make it anew, fork again under another id with engine.CallAgain(%q), "+
		"or --call-again on the command line", e.describe(), why, name)
}

// reuseWork records the source's effect, plan or child as an entry's own, and reports whether there was one.
func (b *Branch) reuseWork(e *entry, row Entry, w Work) bool {
	was := b.precedent(e, w.Name)
	if was == nil || was.Ref == 0 || !kinds[was.Kind].hasSideEffect {
		return false
	}
	if was.Kind == KindEffect || was.Kind == KindEnqueue {
		switch found := b.look(Subject{Kind: KindEffect, Ref: was.Ref}); {
		case found.Progress == Withdrawn && !found.InDoubt:
			return false // it was never made
		case found.Undone:
			b.blockFork(e, w.Name, "which its source made and has undone since")
		default:
			b.refuseIfCutShort(e, w, found)
		}
	}
	if was.Status != Failed {
		b.refuseIfUndone(e, w.Name, was)
	}
	w.InputMayChange = false
	if was.Kind != e.Kind || (!bytes.Equal(was.Digest, row.Digest) && !b.meansTheSame(was, w)) {
		b.blockFork(e, w.Name, "which its source made with another input")
	}
	row.Ref, row.Origin = was.Ref, Reused
	if was.Status == Completed {
		row.Status, row.Output, row.Attempt = Completed, was.Output, was.Attempt
	}
	b.record(e, row)
	return true
}

// reuseTxStep records the source's result of a step whose SQL has committed, if there is one.
func (b *Branch) reuseTxStep(e *entry) {
	if was := b.precedent(e, e.Name); was != nil && was.Kind == KindStep && was.Status == Completed {
		b.refuseIfUndone(e, e.Name, was)
		row := e.next(Completed)
		row.Output, row.Digest, row.Origin, row.DueAt = was.Output, []byte(InTx), Reused, time.Time{}
		b.record(e, row)
	}
}

// reuseSend reports whether the source has sent the very signal, which is then not sent again.
func (b *Branch) reuseSend(e *entry, row Entry, send Send) bool {
	was := b.precedent(e, send.Mailbox.Name)
	if was == nil || was.Status != Completed {
		return false
	}
	b.refuseIfUndone(e, send.Mailbox.Name, was)
	if !bytes.Equal(was.Digest, row.Digest) {
		b.blockFork(e, send.Mailbox.Name, "which its source sent with another value, or to another run")
	}
	row.Origin = Reused
	b.record(e, row)
	return true
}
