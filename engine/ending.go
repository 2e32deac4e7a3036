package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/runs"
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

// toReopen lists the journal rows that a retry must undo: the failures that the
// run's error was made of, the cancellations that its end brought about, the branches
// around those or that got their outcomes, and the state that was set after them.
func (a *activation) toReopen(err, lastErr error) []int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	seqs := map[int64]struct{}{}
	from := map[*branchLog]int{} // the first position that is reopened
	var reopen func(*entry)
	reopen = func(e *entry) {
		for ; e != nil; e = e.log.owner {
			if _, again := seqs[e.Seq]; again || (!e.Done() && e.Kind != kindChild) {
				continue
			}
			seqs[e.Seq] = struct{}{}
			from[e.log] = min(cmp.Or(from[e.log], e.Position), e.Position)
			for _, reader := range a.readers[e] {
				reopen(reader)
			}
		}
	}
	if a.trace(err, reopen); len(seqs) == 0 {
		// The code made an error of its own, straight after a call had failed.
		a.trace(lastErr, reopen)
	}
	for failure, e := range a.failures {
		if failure.Is(fault.Cancelled) && !failure.Is(errByFailFast) && a.cancelledHere(failure) {
			reopen(e)
		}
	}
	for _, child := range a.adopted {
		if !child.Done() {
			reopen(child)
		}
	}
	// Otherwise the retry's next Set would be taken for this one, and publish nothing.
	for _, e := range a.published {
		if first, found := from[e.log]; found && first < e.Position {
			reopen(e)
		}
	}
	return append([]int64{}, slices.Sorted(maps.Keys(seqs))...)
}

// cancelledHere tells this run's own cancellations from a step's error that merely speaks of one.
func (a *activation) cancelledHere(failure *Error) bool {
	return slices.ContainsFunc([]*Error{errRunCancelled, errRunTimedOut, errReturned},
		func(cause *Error) bool { return cause.Message == failure.Message })
}

// trace finds the entries whose errors are in err.
func (a *activation) trace(err error, found func(*entry)) {
	defer func() { _ = recover() }() // an error that cannot be read leads nowhere

	switch e := err.(type) { //nolint:errorlint // this is the unwrapping
	case *Error:
		if entry := a.failures[e]; entry != nil {
			found(entry)
		}
	case *MapError:
		a.trace(e.stop, found)
		for _, err := range e.Errors {
			a.trace(err, found)
		}
	default:
		for _, inner := range fault.Unwrap(err) {
			a.trace(inner, found)
		}
	}
}

type continuation struct{ input []byte }

func (*continuation) Error() string {
	return "the run continues as new: return this error from the workflow function"
}

// ContinueAsNew returns the error that the workflow function returns to start
// again with a new input and an empty journal.
//
// The run keeps its id, mailboxes and state. Unfinished branches and attached
// children are cancelled, effects under way are awaited, and compensations are dropped.
func (wf *Workflow[In, Out]) ContinueAsNew(w *Context, in In) error {
	e, err := w.visit(kindContinue, wf.name)
	if err != nil {
		return err
	}
	a := w.a
	if wf.name != a.run.Workflow {
		w.blockRun("a run of workflow %q cannot continue as %q: start a Detached child instead, then retry the run", a.run.Workflow, wf.name)
	}
	a.mu.Lock()
	cause := a.cancelled
	a.mu.Unlock()
	if cause != nil && !e.Done() {
		w.fail(e, cause)
	}
	if e.Done() {
		return w.failure(e)
	}
	input, err := payload.Encode(fmt.Sprintf("the next input of run %q", a.run.ID), in, a.core.MaxPayload)
	if err != nil {
		return err
	}
	return &continuation{input}
}
