package engine

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// topicAlone is published when a single branch is left.
const topicAlone = "alone"

// main is the workflow function, and all that follows its return.
func (a *activation) main(w *Context) {
	var output []byte
	var unstorable, err error
	if cause := a.body.cause(); cause != nil && a.untouched() {
		err = cause
	} else {
		output, unstorable, err = a.handler.body(w, a.run.Input)
	}
	next, continuing := errors.AsType[*continuation](err)
	failing := err != nil && !continuing
	lastErr := w.lastErr

	var marker *entry
	if failing && !w.exiting {
		marker, _ = w.visit(kindFailing, kindFailing)
	}
	w.leaveBranch()
	w.endBranches(a.body)
	ran, problems := w.compensate(marker)

	exit := runs.Exit{Status: runs.Completed, Output: output, Note: strings.Join(problems, "; ")}
	switch {
	case continuing:
		exit.Status, exit.NextInput, exit.LastSeq = runs.Pending, next.input, a.journal.seq
	case failing || unstorable != nil:
		// A result that cannot be stored fails the run, but the work stands and is not undone.
		err = cmp.Or(err, unstorable)
		if !ran {
			exit.Reopen = a.toReopen(err, lastErr)
		}
		exit.Status, err = a.verdict(err)
		failure := fault.From(err)
		if exit.Note != "" {
			failure.Message += " (" + exit.Note + ")"
		}
		exit.Error = fault.Encode(failure)
	}
	a.abort(departure{Exit: exit})
}

func (a *activation) untouched() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.claim.Epoch == 1 || a.run.OutOfTurn
}

// verdict tells a run that was cancelled from one that failed.
func (a *activation) verdict(err error) (runs.Status, error) {
	a.mu.Lock()
	cause := a.cancelled
	a.mu.Unlock()
	flat := fault.From(err)
	switch {
	case cause == nil || !flat.Is(fault.Cancelled):
		return runs.Failed, flat
	case cause == errRunTimedOut:
		return runs.Cancelled, fmt.Errorf("%w: %w", fault.Timeout, flat)
	}
	return runs.Cancelled, flat
}

// endBranches cancels the branches of a scope, and waits for all of them to end.
func (w *Context) endBranches(s *scope) {
	a := w.a
	a.mu.Lock()
	a.cancelScope(s, errReturned)
	// Children of shielded branches end with the run too.
	for waited := false; a.live > 1 || (!waited && len(a.children) > 0); {
		if a.live == 1 {
			for child := range a.children {
				child.scope.cancel(errReturned)
			}
			a.cancelChildren()
			waited = true
			continue
		}
		waiter := newWaiter(nil)
		a.subscribe(waiter, topicAlone, false)
		a.mu.Unlock()
		w.block(waiter, time.Time{})
		a.mu.Lock()
		a.unsubscribe(waiter)
	}
	a.mu.Unlock()
}
