package replay

import (
	"bytes"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
)

// A worker that is older than a run leaves it alone for this long.
const putBackFor = time.Second

// reach begins a durable call that the code has named.
func (b *Branch) reach(kind, name string) (*entry, error) {
	if err := payload.CheckName("the name of a "+kind, name); err != nil {
		return nil, errors.Join(b.usable(kind, ""), err)
	}
	return b.reachAs(kind, name)
}

// reachAs begins a durable call, and returns its entry. Unless that is done,
// the call goes on to do new work, having passed the checks that come first.
func (b *Branch) reachAs(kind, name string) (*entry, error) {
	e, err := b.visit(kind, name)
	if err != nil || e.Done() {
		return e, err
	}
	if panicking() {
		// The run is about to be blocked, and that must compensate nothing.
		b.exiting = true
		return nil, errUnwinding
	}
	b.slot.resume(b, e)
	// A branch or child that has begun is picked up again, which is no new work.
	if !e.Done() && (e.first == 0 || (kind != KindBranch && kind != KindMap && kind != KindChild)) {
		b.checkSkipped(e)
		b.checkPassed(e)
		if !b.a.dry.goesOn(b, e) {
			b.admit(e)
		}
	}
	if kinds[kind].takesTime && kind != KindChild {
		b.lost = 0
	}
	return e, nil
}

// visit moves the branch on to the next entry of a name.
func (b *Branch) visit(kind, name string) (*entry, error) {
	if err := b.usable(kind, name); err != nil {
		return nil, err
	}
	a, which := b.a, counted{family(kind), name}
	e := a.journal.visit(Key{Branch: b.path, Name: name, Occurrence: b.counts[which], Kind: kind})
	b.counts[which]++
	b.lastErr, b.polls = nil, nil
	if kinds[kind].hasSideEffect || kind == KindStep {
		b.lastWork = e
	}
	if a.journal.reached(e) {
		a.publish(topicTwin + string(e.Digest))
	}
	if e.guard && a.journal.guards == 0 {
		a.publish(topicReplayed)
	}
	// After a crash, what follows a branch's last entry may never have run.
	if !a.Parked && !b.pastHere() {
		b.silent.Store(false)
	}
	if e.Kind != kind {
		b.blockRun("the journal has %s where the code now has a %s of that name: "+
			"give the new call another name and guard it with engine.Patched, then retry the run", e.describe(), kind)
	}
	return e, nil
}

// pastHere reports whether the run had already gone beyond this point of the branch.
func (b *Branch) pastHere() bool {
	return b.log.ahead() || b.log.closed() || b.log.beyond() != nil
}

// checkSkipped stops a branch that has gone past something that matters. With a nil entry the branch is at its end.
func (b *Branch) checkSkipped(e *entry) {
	guard, patch, cursor := unvisited(&b.log.guards), unvisited(&b.log.patches), b.log.cursor
	isNew := e == nil || e.first == 0
	// A new step may stand before a recorded effect. A new effect may be that one, renamed.
	mayReplace := e == nil || (isNew && (kinds[e.Kind].hasSideEffect || e.Kind == KindBranch || e.Kind == KindMap))
	skipped := guard != nil && (mayReplace || guard.Position < cursor)
	if skipped && patch != nil && guard.Position < patch.Position {
		patch = nil // the code has parted from the journal before it came to the patch
	}
	if patch != nil && (e == nil || patch.Position < cursor || (isNew && !b.mayPrecede(e, patch))) {
		b.putBack(patch)
	}
	if skipped && e != nil && isNew {
		b.blockRun("the code now has %s before the recorded %s, which it no longer reaches first. If you added the new call, guard it with "+
			"engine.Patched. If it is the recorded one, going on would repeat that: restore its old name. Then retry the run", e.describe(), guard.describe())
	}
	if skipped {
		b.blockRun("the journal has %s, which the code no longer reaches. Going on could repeat it or lose track of it: "+
			"restore the call under its old name, or guard the change with engine.Patched, then retry the run", guard.describe())
	}
}

func (b *Branch) putBack(patch *entry) {
	b.a.end(Exit{Ending: RunReleased, DueAt: b.a.Host.Now().Add(putBackFor), Note: "waiting for a worker whose code has " + patch.describe()})
	b.exit()
}

// checkOthers stops a new call while another branch waits for an unfinished future short of a side effect that it has recorded.
// That branch cannot tell yet that the side effect is gone from it, and the new call may be the same one.
func (b *Branch) checkOthers(e *entry) {
	if b.a.journal.guards == 0 {
		return
	}
	for _, log := range b.a.journal.logs {
		guard := unvisited(&log.guards)
		if e.first != 0 || guard == nil || log.getting == nil || log.getting.Done() {
			continue
		}
		if patch := unvisited(&log.patches); patch != nil {
			b.putBack(patch)
		}
		b.blockRun("the code now has %s before it reaches the recorded %s. If that was moved there, going on would repeat it: "+
			"move it back, or guard the change with engine.Patched, then retry the run", e.describe(), guard.describe())
	}
}

// checkPassed stops a call that newer code has put at a place which the run has passed. In a loop it would be made for every past
// round, and a wait would take what was meant for the present one. A step may stand there, since it is safe to run at any time.
func (b *Branch) checkPassed(e *entry) {
	is := kinds[e.Kind]
	if e.first != 0 || (!is.outward && !is.awaitsOthers && e.Kind != KindBranch && e.Kind != KindMap) {
		return
	}
	if b.log.closed() {
		b.blockRun("the code now has %s, which had already finished without it. If it was moved there, going on would repeat it: "+
			"move it back, or guard the change with engine.Patched, then retry the run", e.describe())
	}
	later := b.log.beyond()
	if later != nil && is.awaitsOthers {
		later = b.log.wentOnTo()
	}
	if later != nil {
		b.blockRun("the code now has %s at a place that the run has passed: it had gone on to %s. "+
			"Guard the new call with engine.Patched or, if the recorded one was removed or renamed, guard that change; then retry the run",
			e.describe(), later.describe())
	}
}

// checkInput catches a call whose input is not the recorded one, as in a loop over a Go map. It returns the digest to record.
func (b *Branch) checkInput(e *entry, w Work) []byte {
	sum := w.sum(w.Digest)
	if e.Digest != nil && !bytes.Equal(e.Digest, sum) && !b.meansTheSame(&e.Entry, w) {
		b.blockRun("%s was recorded with another target or input than the code now gives it. Make the workflow deterministic "+
			"(sort a map's keys, and read clocks and random numbers inside a step), or guard a change with engine.Patched, "+
			"or declare an effect with engine.InputMayChange; then retry the run", e.describe())
	}
	if e.first != 0 {
		return sum
	}
	if b.a.journal.guards > 0 {
		b.awaitReplay()
		b.checkOthers(e)
	}
	if e.first == 0 && b.a.journal.twin(sum) != nil {
		b.awaitTwins(e, sum)
	}
	if e.first != 0 { // another worker has recorded it meanwhile
		b.checkInput(e, w)
	}
	return sum
}

// sum is what a journal keeps of a call's target and input.
func (w *Work) sum(digest []byte) []byte {
	if w.Shared {
		return []byte(payload.Hash(w.Name, string(digest), w.ID))
	}
	return []byte(payload.Hash(w.Name, string(digest)))
}

// meansTheSame reports whether a recorded call is the one that the code asks for, though their inputs are spelled differently.
func (b *Branch) meansTheSame(e *Entry, w Work) bool {
	if unshared := (Work{Name: w.Name}); w.Shared && bytes.Equal(e.Digest, unshared.sum(w.Digest)) {
		return true // the code has gained an id for a call that was made without one
	}
	if !w.InputMayChange && w.Meaning.HadForm(w.Input, func(digest []byte) bool { return bytes.Equal(e.Digest, w.sum(digest)) }) {
		return true
	}
	was := b.look(Subject{Kind: e.Kind, Ref: e.Ref, Input: true})
	if w.InputMayChange {
		return was.ID == "" || was.ID == w.Name
	}
	// A child that has continued as new has another input by now.
	return was.Value != nil && bytes.Equal(e.Digest, w.sum(payload.Digest(was.Value))) && w.Meaning.Same(w.Input, was.Value)
}

// awaitReplay holds a new call back until the other branches have replayed as far as they can. If the call was moved
// from one of them, that one blocks the run first, whatever has become of the call's name and input.
func (b *Branch) awaitReplay() {
	w := b.watchShielded(topicReplayed)
	defer b.a.releaseDecider()
	defer b.unwatch(w)
	b.block(w, time.Time{})
}

// awaitTwins holds a new call back while the journal has one with the same target
// and input that no branch has reached. Replay soon reaches it, unless this is that
// very call, moved or renamed. Then every branch comes to rest, and the run is blocked.
func (b *Branch) awaitTwins(e *entry, digest []byte) {
	a, w := b.a, b.watch(topicTwin+string(digest))
	defer b.unwatch(w)
	if a.doubles == nil {
		a.doubles = map[*entry]*entry{}
	}
	defer delete(a.doubles, e)
	for twin := a.journal.twin(digest); twin != nil; twin = a.journal.twin(digest) {
		a.doubles[e] = twin
		b.block(w, time.Time{})
	}
}

// blockForDouble blocks a run that has come to rest with a call held back.
func (a *Activation) blockForDouble() {
	for call, twin := range a.doubles {
		_ = a.block("the code now has %s, with the same target and input as the recorded %s, which it no longer reaches. "+
			"Going on would repeat that: restore the call's old name and place, or give the new one another input, then retry the run",
			call.describe(), twin.describe())
	}
}

// admit lets new work begin. While the activation is draining, the branch halts here instead.
func (b *Branch) admit(e *entry) {
	a := b.a
	if e.first == 0 && a.journal.count >= a.MaxJournal {
		b.blockRun("the run has reached the limit of %d journal entries at %s: "+
			"use ContinueAsNew to begin an empty journal, or raise Config.MaxJournal, then retry the run", a.MaxJournal, e.describe())
	}
	if a.draining && (a.halted == "" || e.first == 0) {
		a.halted = e.describe()
		a.dry.noteHalt(b, e)
	}
	for a.draining {
		b.block(b.watchShielded(), time.Time{})
	}
	b.silent.Store(false)
}
