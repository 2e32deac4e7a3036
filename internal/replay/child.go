package replay

import (
	"cmp"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// Child starts a child run, once. Prepare is given the id that the child has unless it chooses another.
func Child[Out any](b *Branch, name string, prepare func(id string) (StartChild, error)) *Future {
	b.lock()
	defer b.unlock()
	e, err := b.reach(KindChild, name)
	if err != nil {
		return b.refused(name, err)
	}
	start, err := prepare(b.a.Run.deriveID(e.Key))
	b.start(e, Started, start, start.Work, err)

	f := &Future{a: b.a, name: name, topic: Topic(KindChild, e.Ref), entry: e, done: e.Done(), childID: start.ID, decodes: decodesAs[Out], taking: newLatch()}
	b.a.enlist(f, b.scope.ctx)
	switch {
	case e.borrowed() && e.Ref != 0:
		f.childID = cmp.Or(b.look(Subject{Kind: KindChild, Ref: e.Ref}).ID, f.childID)
	case !f.done && !start.Detached:
		b.a.adopt(f)
	}
	return f
}

// start stores the effect, plan or child of an entry, in the commit that gives the entry a status.
// If the entry has one already, it checks that the code still asks for the same.
func (b *Branch) start(e *entry, status Status, c Command, w Work, unprepared error) Attempt {
	var digest []byte
	if unprepared == nil && e.Origin != Inherited { // what a fork has inherited is past, whatever its own id does to an input
		digest = b.checkInput(e, w)
	}
	switch {
	case e.Status == Reopened && e.Ref != 0:
		// Only now, and not when the run was retried. Otherwise a charge and its fallback would both be sent.
		var revive Command = Revive{}
		if e.borrowed() {
			revive = nil
		}
		b.admit(e)
		b.act(e, e.next(Started), revive, nil)
	case !e.Done() && e.Ref == 0:
		b.admit(e)
		row := e.next(status)
		row.Digest, row.Fingerprint, row.StartedAt, row.Origin = digest, w.Fingerprint, b.a.Host.Now(), ""
		if unprepared != nil || !b.reuseWork(e, row, w) {
			return b.act(e, row, c, unprepared)
		}
	}
	if e.borrowed() && !e.Done() {
		b.do(Follow{e.Kind, e.Ref})
	}
	return nil
}

// adopt ties a child to the branch that started it.
func (a *Activation) adopt(child *Future) {
	if a.children == nil {
		a.children = map[*Future]struct{}{}
	}
	a.children[child] = struct{}{}
	a.adopted = append(a.adopted, child.entry)
	if child.scope.cause() != nil {
		a.cancelChildren()
	}
}

// settleChild copies a finished child's outcome into the journal, where it outlives the child.
func (b *Branch) settleChild(f *Future) {
	f.taking.take(b)
	defer f.taking.release()
	e := f.entry
	if e.Done() {
		if !f.done {
			f.resolve(false)
		}
		return
	}
	child := b.look(Subject{Kind: KindChild, Ref: e.Ref})
	row := e.next(Completed)
	switch {
	case !child.ended() && e.borrowed() && f.scope.cause() != nil:
		row = e.failed(f.scope.cause()) // it goes on, for the source
	case !child.ended():
		f.starved = ""
		if child.Starved != "" {
			b.a.starved = true
			f.starved = fmt.Sprintf("the run waits for %s, which can never begin: %s", e.describe(), child.Starved)
		}
		return
	case child.Progress == Missing && b.copyOutcome(e):
		f.resolve(true)
		return
	case child.Progress == Missing:
		row = e.failed(fault.New(fault.NotFound, "child run %q no longer exists", f.childID))
	case child.Progress == Succeeded:
		if err := f.decodes(child.Value); err != nil {
			b.undecodable(fmt.Sprintf("the result of child run %q", f.childID), err)
		}
		row.Output = child.Value
	case child.Progress == Withdrawn && f.scope.cause() != nil:
		row = e.failed(f.scope.cause())
	default:
		row = e.failed(ofAnother(KindChild, child.Failure))
	}
	row.ReadyAt = child.At
	b.record(e, row)
	f.resolve(true)
}

// awaitChildren waits until the attached children, which have been cancelled, have ended.
// It records nothing, so a retry of the run still finds them unfinished, and revives them.
func (b *Branch) awaitChildren() {
	for _, e := range b.a.adopted {
		func() {
			w := b.watchShielded(Topic(KindChild, e.Ref))
			defer b.unwatch(w)
			for !e.Done() && !b.look(Subject{Kind: KindChild, Ref: e.Ref}).ended() {
				b.block(w, time.Time{})
			}
		}()
	}
}
