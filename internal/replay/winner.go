package replay

import (
	"slices"
	"time"
)

// These rules pick a wait's winner. They go by when things happened, and never by when a worker looked:
//
//  1. Nothing that came after the deadline wins.
//  2. Of the cases that were ready before the wait began, the one listed first wins.
//  3. Otherwise the first to become ready does.
//  4. The timer wins only if nothing else came in time.

// candidate is a case that is ready. The timer's index is one past the last case.
type candidate struct {
	Found

	index int
}

// decide ends the wait, if it has a winner. It reports false if there is none yet, and true if the caller is to start over.
func (t *wait) decide(expired bool) bool {
	best, behind := t.tryToWin(expired)
	if !behind.IsZero() && t.b.letCatchUp(t.e, t.unfinished, behind, best.At) {
		t.caughtUp = behind
	}
	return best.index >= 0
}

// tryToWin ends the wait with its best candidate, unless branches must first catch up to the time that it returns.
func (t *wait) tryToWin(expired bool) (best candidate, behind time.Time) {
	for _, mailbox := range t.mailboxes {
		mailbox.take(t.b)
		defer mailbox.release()
	}
	best, missed := t.bestCandidate()
	// The cases are looked at one by one, so an earlier one may have become ready behind our back.
	if best.index >= 0 && missed && !t.beforeBegin(best.At) {
		best, _ = t.bestCandidate()
	}
	if best.index < 0 && expired {
		best = candidate{Found{At: t.e.DueAt}, len(t.cases)}
	}
	if best.index < 0 {
		return best, behind
	}
	if until := t.couldLoseUntil(best); until.After(t.caughtUp) {
		return best, until
	}
	t.win(best)
	return best, behind
}

// bestCandidate looks at the cases. It also reports whether it found any of them not ready before it came to the best.
func (t *wait) bestCandidate() (best candidate, missed bool) {
	best.index, t.unfinished = -1, t.unfinished[:0]
	deadline, anyMissed := t.deadline(), false
	for i, c := range t.cases {
		if c.after != nil || c.at != nil {
			continue
		}
		found := t.lookAt(c)
		switch {
		case !found.ended() || (!deadline.IsZero() && found.At.After(deadline)):
			anyMissed = true
		case t.beforeBegin(found.At):
			return candidate{found, i}, anyMissed
		case best.index < 0 || found.At.Before(best.At):
			best, missed = candidate{found, i}, anyMissed
		}
	}
	return best, missed
}

func (t *wait) lookAt(c Case) Found {
	switch {
	case c.mailbox != nil:
		return t.nextMessage(c)
	case c.ticket != nil:
		found := t.answerTo(c)
		// Whoever gave an answer was told that it counts, so no timer beats it.
		if deadline := t.deadline(); !deadline.IsZero() && found.At.After(deadline) {
			found.At = deadline
		}
		return found
	case c.event != nil:
		return t.b.look(Subject{Kind: KindEvent, Event: *c.event})
	}
	if at, ready := c.future.ready(t.b); ready {
		return Found{Progress: Succeeded, At: at}
	}
	if c.future.thread != nil {
		t.unfinished = append(t.unfinished, c.future)
	}
	return Found{}
}

// nextMessage looks at a mailbox. A value from SQL that does not decode is its sender's slip, and is set aside so that it holds
// up no other. One from Go, or one that was sent for another shape, shows that the type has changed, and is left to block the run.
func (t *wait) nextMessage(c Case) Found {
	for {
		found := t.b.look(Subject{Kind: c.mailbox.Kind, Mailbox: *c.mailbox, Shape: c.shape})
		if !found.Untyped {
			return found
		}
		_, err := c.decode(found.Value, found.Ref)
		if err == nil || (found.ShapeHash != "" && found.ShapeHash != c.shape.Hash()) {
			return found
		}
		t.b.a.dry.noteStranded("a queued %s would be set aside, since %v", c.label, err)
		t.b.do(SetAside{found.Ref, err.Error()})
	}
}

func (t *wait) beforeBegin(at time.Time) bool { return !t.begun() || !at.After(t.e.StartedAt) }

// couldLoseUntil returns the time by which a branch among the cases would have to have ended to beat a
// candidate. It is zero if there is no such branch.
func (t *wait) couldLoseUntil(best candidate) time.Time {
	rivals := t.cases
	if best.index < len(t.cases) && t.beforeBegin(best.At) {
		rivals = rivals[:best.index]
	}
	if !slices.ContainsFunc(rivals, func(c Case) bool { return slices.Contains(t.unfinished, c.future) }) {
		return time.Time{}
	}
	began := t.e.StartedAt
	if !t.begun() {
		if t.reached.IsZero() {
			t.reached = t.b.a.Host.Now()
		}
		began = t.reached
	}
	return later(best.At, began)
}
