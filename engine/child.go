package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Child starts a run of the workflow, exactly once, as a child of the calling
// run. It is cancelled when its parent ends or is cancelled, unless it is [Detached].
//
// A child's timeout or cancellation reaches the parent with the code
// "child_timeout" or "child_cancelled", so it does not match the parent's own.
func (wf *Workflow[In, Out]) Child(w *Context, name string, in In, opts ...ChildOption) *Future[Out] {
	e, err := w.reach(kindChild, name)
	if err != nil {
		return refused[Out](w, name, err)
	}
	a := w.a
	o := wf.opts
	o.headers = o.headers.with(a.headers)
	o = gather(o, opts, ChildOption.forChild)
	id := a.deriveID(e.EntryKey)
	if o.childID != nil {
		id = *o.childID
	}
	n, err := wf.prepare(a.core, id, in, o)
	if id == "" {
		err = fault.New(fault.Invalid, "the ChildID of child %q is empty", name)
	}
	var digest []byte
	if err == nil {
		digest = w.checkInput(e, wf.name, n.Digest)
	}
	if w.reviveIfReopened(e); !e.Done() && e.Ref == 0 {
		n.Tenant, n.Parent = a.run.Tenant, a.pk
		w.admit(e)
		row := e.next(runs.EntryStarted)
		row.Digest, row.StartedAt = digest, a.now()
		w.act(e, row, err, func(ctx context.Context, tx *pg.Tx, row *runs.Entry) error {
			started, err := a.core.Runs.Start(ctx, tx, n)
			if err == nil && !started.Created {
				return fault.New(fault.Conflict, "child %q cannot have the id %q, which another run has: choose another ChildID", name, id)
			}
			row.Ref = started.PK
			return err
		})
	}

	p := &promise{a: a, name: name, topic: runs.ChildTopic(e.Ref), entry: e, scope: w.scope, childID: id, done: e.Done()}
	if !p.done {
		p.settle = func(w *Context) { settleChild[Out](w, p) }
		a.adopt(p, o.detached)
	}
	return &Future[Out]{p, func(w *Context) (Out, error) { return outcome[Out](w, e) }}
}

// adopt ties a child to the branch that started it.
func (a *activation) adopt(child *promise, detached bool) {
	if detached {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.children == nil {
		a.children = map[*promise]struct{}{}
	}
	a.children[child] = struct{}{}
	a.adopted = append(a.adopted, child.entry)
	if child.scope.cause() != nil {
		a.cancelChildren()
	}
}

// settleChild copies a finished child's outcome into the journal, where it outlives the child.
func settleChild[Out any](w *Context, p *promise) {
	a, e := p.a, p.entry
	if p.recorded() {
		if !p.done {
			p.resolve(time.Time{})
		}
		return
	}
	if a.offline {
		return
	}
	child, err := a.core.Runs.OutcomeOf(a.life, e.Ref)
	w.check(err)
	switch {
	case child.Status == "":
		w.fail(e, fault.New(fault.NotFound, "child run %q no longer exists", p.childID))
	case child.Status == runs.Completed:
		if _, err := payload.Decode[Out](child.Output); err != nil {
			w.undecodable(fmt.Sprintf("the result of child run %q", p.childID), err)
		}
		row := e.next(runs.EntryCompleted)
		row.Output = child.Output
		w.record(e, runs.Write{Entry: row})
	case child.Status == runs.Cancelled && p.scope.cause() != nil:
		w.fail(e, p.scope.cause())
	case child.Status.Finished():
		w.fail(e, ofAnother(kindChild, fault.Decode(child.Error)))
	default:
		return
	}
	p.resolve(child.FinishedAt)
}
