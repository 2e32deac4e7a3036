package engine

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// A worker that is older than a run leaves it alone for this long.
const putBackFor = time.Second

// reach begins a durable call that the code has named.
func (w *Context) reach(kind, name string) (*entry, error) {
	if err := payload.CheckName("the name of a "+kind, name); err != nil {
		return nil, errors.Join(w.usable(kind, ""), err)
	}
	return w.reachAs(kind, name)
}

// reachAs begins a durable call, and returns its entry. Unless that is done,
// the call goes on to do new work, having passed the checks that come first.
func (w *Context) reachAs(kind, name string) (*entry, error) {
	e, err := w.visit(kind, name)
	if err != nil || e.Done() {
		return e, err
	}
	if panicking() {
		// The run is about to be blocked, and that must compensate nothing.
		w.exiting = true
		return nil, errUnwinding
	}
	if w.guess(e) {
		return e, nil
	}
	if w.slot.resume(w, e); e.Done() {
		return e, nil
	}
	// A branch or child that has begun is picked up again, which is no new work.
	if e.first == 0 || (kind != kindBranch && kind != kindMap && kind != kindChild) {
		w.checkSkipped(e)
		w.admit(e)
	}
	return e, nil
}

// visit moves the pass on to the next entry of a name.
func (w *Context) visit(kind, name string) (*entry, error) {
	if err := w.usable(kind, name); err != nil {
		return nil, err
	}
	which := counted{family(kind), name}
	key := runs.EntryKey{Branch: w.path, Name: name, Occurrence: w.counts[which], Kind: kind}
	w.counts[which]++
	w.lastErr = nil

	a := w.a
	a.mu.Lock()
	e := a.journal.visit(key)
	if a.journal.reached(e) {
		a.publish(topicTwin + string(e.Digest))
	}
	// After a crash, what follows a branch's last entry may never have run.
	if !a.wasParked && !w.pastHere() {
		w.silent.Store(false)
	}
	a.mu.Unlock()
	if e.Kind != kind {
		w.blockRun("the journal has %s where the code now has a %s of that name: "+
			"give the new call another name and guard it with engine.Patched, then retry the run", describe(e), kind)
	}
	return e, nil
}

// pastHere reports whether the run had already gone beyond this point of the branch. The caller holds mu.
func (w *Context) pastHere() bool { return w.log.ahead() || w.log.closed() }

// checkSkipped stops a branch that has gone past something that matters. With a nil entry the branch is at its end.
func (w *Context) checkSkipped(e *entry) {
	a := w.a
	a.mu.Lock()
	guard, patch, cursor := unvisited(&w.log.guards), unvisited(&w.log.patches), w.log.cursor
	closed := w.log.closed()
	a.mu.Unlock()

	isNew := e == nil || e.first == 0
	// A new step may stand before a recorded effect. A new effect may be that one, renamed.
	mayReplace := e == nil || (isNew && (weighty(e.Kind) || e.Kind == kindBranch || e.Kind == kindMap))
	skipped := guard != nil && (mayReplace || guard.Position < cursor)
	if skipped && patch != nil && guard.Position < patch.Position {
		patch = nil // the code has parted from the journal before it came to the patch
	}
	if patch != nil && (e == nil || patch.Position < cursor || (isNew && !w.hasPatch(patch))) {
		a.abort(departure{Exit: runs.Exit{
			Status: runs.Pending, DueAt: a.now().Add(putBackFor),
			Note: "waiting for a worker whose code has " + describe(patch),
		}})
		w.exit()
	}
	if skipped {
		w.blockRun("the journal has %s, which the code no longer reaches. Going on could repeat it or lose track of it: "+
			"restore the call under its old name, or guard the change with engine.Patched, then retry the run", describe(guard))
	}
	if e != nil && mayReplace && closed {
		w.blockRun("the code now has %s, which had already finished without it. If it was moved there, going on would repeat it: "+
			"move it back, or guard the change with engine.Patched, then retry the run", describe(e))
	}
}

// checkInput catches a call whose input is not the recorded one, as in a loop over a Go map.
func (w *Context) checkInput(e *entry, target string, digest []byte) []byte {
	sum := []byte(payload.Hash(target, string(digest)))
	if e.Digest != nil && !bytes.Equal(e.Digest, sum) {
		w.blockRun("%s was recorded with another target or input than the code now gives it. Make the workflow deterministic "+
			"(sort a map's keys, and read clocks and random numbers inside a step), or guard a change with engine.Patched, then retry the run", describe(e))
	}
	if e.first == 0 {
		w.awaitTwins(e, sum)
	}
	return sum
}

const topicTwin = "twin:"

// awaitTwins holds a new call back while the journal has one with the same target
// and input that no branch has reached. Replay soon reaches it, unless this is that
// very call, moved or renamed. Then every branch comes to rest, and the run is blocked.
func (w *Context) awaitTwins(e *entry, digest []byte) {
	a, waiter := w.a, w.watch(topicTwin+string(digest))
	defer w.unwatch(waiter)
	for {
		a.mu.Lock()
		twin := a.journal.twin(digest)
		if delete(a.doubles, e); twin != nil {
			if a.doubles == nil {
				a.doubles = map[*entry]*entry{}
			}
			a.doubles[e] = twin
		}
		a.mu.Unlock()
		if twin == nil {
			return
		}
		w.block(waiter, time.Time{})
	}
}

// blockIfDoubled blocks a run that is at rest with a call held back, and reports whether it did.
func (a *activation) blockIfDoubled() bool {
	var call, twin string
	a.mu.Lock()
	for e, recorded := range a.doubles {
		call, twin = describe(e), describe(recorded)
	}
	doubled := call != "" && a.busy == 0
	a.mu.Unlock()
	if doubled {
		_ = a.block("the code now has %s, with the same target and input as the recorded %s, which it no longer reaches. "+
			"Going on would repeat that: restore the call's old name and place, or give the new one another input, then retry the run", call, twin)
	}
	return doubled
}

// admit lets new work begin. While the run is being handed on, the branch halts here instead.
func (w *Context) admit(e *entry) {
	a := w.a
	a.mu.Lock()
	halt, full := a.draining, e.first == 0 && a.journal.count >= a.core.cfg.MaxJournal
	if halt && (a.halted == "" || e.first == 0) {
		a.halted = describe(e)
	}
	a.mu.Unlock()
	if full {
		w.blockRun("the run has reached the limit of %d journal entries at %s: "+
			"use ContinueAsNew to begin an empty journal, or raise Config.MaxJournal, then retry the run", a.core.cfg.MaxJournal, describe(e))
	}
	for halt {
		w.block(newWaiter(nil), time.Time{})
	}
	w.silent.Store(false)
}

// next returns a row that moves an entry to a status.
func (e *entry) next(status runs.EntryStatus) runs.Entry {
	row := e.Entry
	row.Status, row.Output, row.Error = status, nil, nil
	if e.Status == runs.EntryReopened {
		row.StartedAt = time.Time{}
	}
	return row
}

func (e *entry) failed(err error) runs.Entry {
	row := e.next(runs.EntryFailed)
	row.Error = fault.Encode(err)
	return row
}

// record commits a row of an entry. It returns only if that worked.
func (w *Context) record(e *entry, write runs.Write) {
	w.commit(e, &write, w.a.core.Runs.Append)
}

// transact commits a row of an entry together with a deed.
func (w *Context) transact(e *entry, write runs.Write, deed runs.Deed) {
	w.commit(e, &write, func(ctx context.Context, write *runs.Write) (pg.Clock, error) {
		return w.a.core.Runs.Transact(ctx, write, deed)
	})
}

// do commits a deed under the run's fence, and records nothing.
func (w *Context) do(deed runs.Deed) { w.transact(&entry{first: -1}, runs.Write{}, deed) }

func (w *Context) commit(e *entry, write *runs.Write, how func(context.Context, *runs.Write) (pg.Clock, error)) {
	w.check(w.tryCommit(e, write, how))
	w.exitIfUnwinding()
}

func (w *Context) tryCommit(e *entry, write *runs.Write, how func(context.Context, *runs.Write) (pg.Clock, error)) error {
	a := w.a
	a.mu.Lock()
	write.Claim = a.claim
	a.journal.place(e, &write.Entry)
	clock := a.clock
	a.mu.Unlock()

	if !a.offline {
		var err error
		if clock, err = how(a.io, write); err != nil || write.Entry.Status == "" {
			return err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clock = clock
	a.journal.store(e, &write.Entry)
	if kit := a.core.Kit; kit != nil && kit.ReplayAlways && e.Done() {
		a.draining = true
	}
	w.silent.Store(false)
	return nil
}

// fail records an entry's final error.
func (w *Context) fail(e *entry, err error) { w.record(e, runs.Write{Entry: e.failed(err)}) }

// failIfCancelled records a cancellation as the outcome of an entry, and reports whether there was one.
func (w *Context) failIfCancelled(e *entry) bool {
	cause := w.scope.cause()
	if cause != nil {
		w.fail(e, cause)
	}
	return cause != nil
}

// failure returns the error that a done entry holds, if any: always as read back from its stored form.
func (w *Context) failure(e *entry) error {
	if e.Status != runs.EntryFailed {
		return nil
	}
	err := fault.Decode(e.Error)
	w.a.mu.Lock()
	defer w.a.mu.Unlock()
	if w.a.failures == nil {
		w.a.failures = map[*Error]*entry{}
	}
	w.a.failures[err], w.lastErr = e, err
	return err
}

// outcome returns the value or the error that a done entry holds.
func outcome[T any](w *Context, e *entry) (T, error) {
	if err := w.failure(e); err != nil {
		var zero T
		return zero, err
	}
	v, err := payload.Decode[T](e.Output)
	if err != nil {
		w.undecodable("the recorded result of "+describe(e), err)
	}
	return v, nil
}

// act makes a durable call out of a deed that takes effect at once. The deed's
// refusals, like an error in preparing it, become the call's recorded error.
func (w *Context) act(e *entry, row runs.Entry, unprepared error, deed runs.Deed) {
	switch {
	case w.failIfCancelled(e):
	case unprepared != nil:
		w.fail(e, unprepared)
	default:
		w.transact(e, runs.Write{Entry: row}, func(ctx context.Context, tx *pg.Tx, row *runs.Entry) error {
			err := deed(ctx, tx, row)
			if _, refused := errors.AsType[*Error](err); refused {
				row.Status, row.Error, err = runs.EntryFailed, fault.Encode(err), nil
			}
			return err
		})
	}
}
