package engine

import (
	"fmt"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
)

// Child starts a run of the workflow, exactly once, as a child of the calling
// run. It is cancelled when its parent ends or is cancelled, unless it is [Detached].
//
// A child's timeout or cancellation reaches the parent with the code
// "child_timeout" or "child_cancelled", so it does not match the parent's own.
func (wf *Workflow[In, Out]) Child(w *Context, name string, in In, opts ...ChildOption) *Future[Out] {
	o := gather(w.inherit(runner.OptionsOf(wf)), opts, ChildOption.forChild)
	return &Future[Out]{future: replay.Child[Out](w.branch(), name, func(id string) (replay.StartChild, error) {
		if o.ChildID != nil {
			id = *o.ChildID
		}
		if id == "" {
			return replay.StartChild{}, fault.New(fault.Invalid, "the ChildID of child %q is empty", name)
		}
		return runner.PrepareRun(wf.name, id, in, o, w.branch().MaxPayload())
	})}
}

// ContinueAsNew returns the error that the workflow function returns to start
// again with a new input and an empty journal.
//
// The run keeps its id, mailboxes and state. Unfinished branches and attached
// children are cancelled, effects under way are awaited, and compensations are dropped.
// The sender of an update that was received and not answered gets [ErrConflict].
func (wf *Workflow[In, Out]) ContinueAsNew(w *Context, in In) error {
	return w.branch().ContinueAsNew(wf.name, func() ([]byte, error) {
		return payload.Encode(fmt.Sprintf("the next input of run %q", w.RunID()), in, w.branch().MaxPayload())
	})
}
