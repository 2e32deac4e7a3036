package replay

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// main is the workflow function, and all that follows its return.
func (b *Branch) main() {
	a := b.a
	var output []byte
	var unstorable, err error
	if cause := a.body.cause(); cause != nil && a.Untouched {
		err = cause
	} else {
		b.outside(func() { output, unstorable, err = a.Workflow.Body(b, a.Run.Input) })
	}
	b.abandonOpenStep()
	next, continuing := errors.AsType[*continuation](err)
	failing := err != nil && !continuing
	lastErr, polls := b.lastErr, b.polls
	var marker *entry
	if failing && !b.exiting {
		marker, _ = b.visit(KindFailing, KindFailing)
	}
	b.leave()
	var seal *entry
	if !continuing && (marker == nil || !marker.Done()) {
		seal = b.sealOrPollAgain(polls)
	}
	a.returned = true
	b.endBranches(a.body)
	ran, problems := b.compensate(marker)

	exit := Exit{Ending: RunCompleted, Output: output, Note: strings.Join(problems, "; ")}
	switch {
	case continuing:
		exit.Ending, exit.NextInput, exit.LastSeq = RunContinued, next.input, a.journal.seq
	case failing || unstorable != nil:
		// A result that cannot be stored fails the run, but the work stands and is not undone.
		err = cmp.Or(err, unstorable)
		if !ran {
			exit.Reopen = a.toReopen(err, lastErr)
			if seal != nil {
				exit.Reopen = append(exit.Reopen, seal.Seq)
			}
		}
		exit.Ending, err = a.verdict(err)
		failure := fault.From(err)
		if exit.Note != "" {
			failure.Message += " (" + exit.Note + ")"
		}
		exit.Error = fault.Encode(failure)
	}
	a.end(exit)
}

// verdict tells a run that was cancelled from one that failed.
func (a *Activation) verdict(err error) (Ending, error) {
	flat := fault.From(err)
	switch {
	case a.cancelled == nil || !flat.Is(fault.Cancelled):
		return RunFailed, flat
	case a.cancelled == errRunTimedOut:
		return RunCancelled, fmt.Errorf("%w: %w", fault.Timeout, flat)
	}
	return RunCancelled, flat
}

// endBranches cancels the branches of a scope, and waits for all of them to end.
func (b *Branch) endBranches(s *scope) {
	a := b.a
	a.cancelScope(s, errReturned)
	b.awaitAlone()
	// Children of shielded branches end with the run too.
	for child := range a.children {
		child.scope.cancel(errReturned)
	}
	a.cancelChildren()
	b.awaitAlone()
}

func (b *Branch) awaitAlone() {
	if b.a.live == 1 {
		return
	}
	w := b.watchShielded(topicAlone)
	defer b.unwatch(w)
	for b.a.live > 1 {
		b.block(w, time.Time{})
	}
}

type continuation struct{ input []byte }

func (*continuation) Error() string {
	return "the run continues as new: return this error from the workflow function"
}

// ContinueAsNew returns the error with which the workflow function asks to start again, with a new input and an empty journal.
func (b *Branch) ContinueAsNew(workflow string, encode func() ([]byte, error)) error {
	b.lock()
	defer b.unlock()
	e, err := b.visit(KindContinue, workflow)
	if err != nil {
		return err
	}
	a := b.a
	if workflow != a.Run.Workflow {
		b.blockRun("a run of workflow %q cannot continue as %q: start a Detached child instead, then retry the run", a.Run.Workflow, workflow)
	}
	if a.cancelled != nil && !e.Done() {
		b.fail(e, a.cancelled)
	}
	if e.Status == Failed {
		return b.failure(e)
	}
	input, err := encode()
	if err != nil {
		return err
	}
	if !e.Done() && a.live > 1 {
		// The run may have to wait for those branches. A cancellation that comes meanwhile must not change this answer.
		b.record(e, e.next(Completed))
	}
	return &continuation{input}
}
