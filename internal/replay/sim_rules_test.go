package replay_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/towpath-dev/towpath/internal/replay"
)

// This file is what must hold in every simulated history.

// sighting is the first time that the code was given the outcome of a place.
type sighting struct {
	run     *simRun
	o       *op
	outcome string
	at      time.Time
	rows    int // in the journal by then
}

// see checks that replay gives the code what it was given before.
func (w *world) see(h *host, place string, o *op, outcome string) {
	if h.dead || w.deployed() {
		return
	}
	r := h.run
	switch first, again := r.seen[place]; {
	case again && first.outcome != outcome:
		w.fail("replay differs: %s gave %q, and now gives %q", place, first.outcome, outcome)
	case !again && h.audit:
		w.fail("a cold replay gets to %s, which the activation in memory did not", place)
	case !again:
		r.seen[place] = sighting{r, o, outcome, w.now, len(r.rows)}
		w.sighted[place] = r.seen[place]
	}
}

func (w *world) checkFirst(what string) {
	if w.made[what] {
		w.fail("%s is made twice", what)
	}
	w.made[what] = true
}

func (w *world) checkRow(r *simRun, row replay.Entry) {
	switch {
	case row.Status == replay.Reopened, row.Kind == replay.KindBranch && row.Status == replay.Started && r.closed(row.Key):
		// Polls are being taken back, so what the code has seen of them no longer counts.
		if w.deployment != nil {
			began := slices.IndexFunc(r.rows, func(earlier replay.Entry) bool { return earlier.Key == row.Key })
			maps.DeleteFunc(w.sighted, func(_ string, s sighting) bool { return s.run == r && s.rows > began })
		}
		r.seen, r.takenBack = map[string]sighting{}, len(r.rows)
	case row.Kind == replay.KindFailing && !w.deployed():
		for _, child := range w.runs {
			if child.parent == r && child.exit == nil && r.started(child) {
				w.fail("%q begins to undo before its child %q has ended", r.ID, child.ID)
			}
		}
	}
}

func (r *simRun) closed(key replay.Key) bool {
	return slices.ContainsFunc(r.rows, func(row replay.Entry) bool { return row.Key == key && row.Done() })
}

// started reports whether a child is one of the run's present generation.
func (r *simRun) started(child *simRun) bool {
	return slices.ContainsFunc(r.rows, func(row replay.Entry) bool { return row.Kind == replay.KindChild && row.Ref == child.ref })
}

// checkRest replays a parked run cold. It must come to rest just where it stands, or else it has missed a wake-up.
func (w *world) checkRest(r *simRun) {
	if w.deployed() {
		return
	}
	due := r.due
	h := w.runAudit(r)
	if state := h.a.State(); state.Exit != nil || !state.Idle || !state.Due.Equal(due) {
		w.fail("a cold replay of %q does not come to rest as the activation in memory did: %+v, not due at %v", r.ID, state, due)
	}
	w.kill(h)
}

func (w *world) runAudit(r *simRun) *host {
	h := w.activate(r, true)
	for {
		synctest.Wait()
		own := slices.DeleteFunc(slices.Clone(w.stopped), func(s stop) bool { return s.host != h })
		if len(own) == 0 {
			return h
		}
		w.moveOne(own)
	}
}

// checkEnd is called when a run has returned its last exit.
func (w *world) checkEnd(r *simRun, exit *replay.Exit) {
	if w.deployed() {
		return
	}
	w.checkUndos(r, exit)
	w.checkDrained(r, exit)
	if len(r.rows) == 0 {
		return
	}
	w.checkReplays(r)
	if !w.rough || (!r.Deadline.IsZero() && !r.Deadline.After(w.now)) || (r.Cancelled && exit.Ending != replay.RunCancelled) {
		return // a cancellation that came as it ended may yet change how the end is named
	}
	h := w.runAudit(r)
	if again := h.a.State().Exit; again == nil || again.Ending != exit.Ending || !bytes.Equal(again.Error, exit.Error) || !bytes.Equal(again.Output, exit.Output) {
		w.fail("replay differs: %q ended with %s, and now with %s", r.ID, describe(exit), describe(again))
	}
	w.kill(h)
}

func describe(exit *replay.Exit) string {
	if exit == nil {
		return "no end"
	}
	return fmt.Sprintf("ending %d %s %s", exit.Ending, exit.Output, exit.Error)
}

// checkUndos checks that what went through is undone once if the run has failed, and not if the code kept it.
func (w *world) checkUndos(r *simRun, exit *replay.Exit) {
	var cleared int64
	results := map[int64]replay.Entry{}
	for _, row := range r.rows {
		switch {
		case row.Kind == replay.KindClear:
			cleared = max(cleared, row.Seq)
		case row.Kind == replay.KindEffect && row.Done():
			results[row.Ref] = row
		}
	}
	for i, e := range w.effects {
		if e.run != r || e.generation != r.Generation || e.o == nil {
			continue
		}
		row, want := results[int64(i+1)], 0
		if e.Progress < replay.Succeeded {
			w.fail("%q ends while effect %s is under way", r.ID, e.o.id)
		}
		toldItFailed := row.Status != replay.Completed
		if e.Progress == replay.Succeeded && e.o.undone && (toldItFailed || (exit.Ending != replay.RunCompleted && row.Seq > cleared)) {
			want = 1
		}
		if e.undos != want {
			w.fail("effect %s is undone %d times, not %d", e.o.id, e.undos, want)
		}
	}
}

// checkDrained checks that a run whose last call emptied a mailbox, and that then completed at once, has left nothing in it.
func (w *world) checkDrained(r *simRun, exit *replay.Exit) {
	ops := r.generations[r.Generation-1]
	if len(ops) != 1 || ops[0].kind != opDrain || exit.Ending != replay.RunCompleted || r.Cancelled || !r.Deadline.IsZero() {
		return
	}
	if m := w.head(r, mailboxOf(r.within+ops[0].id, ops[0])); m.Ref != 0 {
		w.fail("%s was accepted, and never received", m.Value)
	}
}

// checkReplays replays prefixes of a run's journal with a read-only host. Each must give the code all that it had been given by then.
func (w *world) checkReplays(r *simRun) {
	if !w.rough {
		return
	}
	prefixes := []int{r.takenBack + w.random.IntN(len(r.rows)-r.takenBack+1)}
	for n := r.takenBack; w.thorough && n <= len(r.rows); n++ {
		prefixes = append(prefixes, n)
	}
	for _, n := range prefixes {
		var mu sync.Mutex
		seen := map[string]string{}
		f := replay.Check(context.Background(), w.config(r, func(place string, _ *op, outcome string) {
			mu.Lock()
			defer mu.Unlock()
			seen[place] = outcome
		}), r.journal(int64(n), 0), nil)
		synctest.Wait()
		// With rows of other branches still to come, the check may stop before it has reached them all.
		if f.Outlook != replay.GoesOn && f.Outlook != replay.Unchecked {
			w.fail("the first %d rows of %q do not replay: %v", n, r.ID, f.Why)
		}
		for _, place := range slices.Sorted(maps.Keys(r.seen)) {
			if first := r.seen[place]; first.rows <= n && seen[place] != first.outcome {
				w.fail("replay differs: %s gave %q, and from the first %d rows gives %q", place, first.outcome, n, seen[place])
			}
		}
	}
}

// checkAlike compares a history whose runs stayed in memory with one whose runs were replayed at every wake.
func checkAlike(warm, cold *world) {
	for _, place := range slices.Sorted(maps.Keys(warm.sighted)) {
		a, b := warm.sighted[place], cold.sighted[place]
		if a.o.kind != opUndo && (a.outcome != b.outcome || !a.at.Equal(b.at)) {
			cold.fail("memory matters: %s gives %q at %v in memory, and %q at %v if replayed", place, a.outcome, a.at.Sub(epoch), b.outcome, b.at.Sub(epoch))
		}
	}
	if len(warm.sighted) != len(cold.sighted) || !bytes.Equal(warm.runs[0].exit.Output, cold.runs[0].exit.Output) {
		cold.fail("memory matters: the run ends in another way if it is replayed")
	}
}

// checkAbsence compares a history whose workers stayed with one whose workers went away. It returns how many waits that covered.
func checkAbsence(stayed, left *world) (waits int) {
	for _, place := range left.begunWhenLeft {
		a, b := stayed.sighted[place], left.sighted[place]
		if a.o == nil || !a.o.passive() || !a.at.After(left.leftAt) {
			continue
		}
		waits++
		if a.outcome != b.outcome {
			left.fail("absence matters: %s gives %q with a worker up, and %q without", place, a.outcome, b.outcome)
		}
	}
	return waits
}
