package engine

import (
	"fmt"

	"github.com/towpath-dev/towpath/internal/payload"
)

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
