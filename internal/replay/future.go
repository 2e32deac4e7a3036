package replay

import (
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
)

// Future is a branch or a child, which others can wait for.
type Future struct {
	a     *Activation
	name  string
	topic string
	entry *entry // nil if the call was refused outright
	scope *scope

	done  bool  // its outcome can be handed out
	fresh bool  // and was recorded in this activation
	err   error // of a refusal, or as a branch returned it
	gets  int

	// Of a branch.
	thread *thread
	polls  []lastPoll

	// Of a child.
	childID string
	decodes func(output []byte) error
	taking  latch // held from looking at the child until its outcome is recorded
	starved string
}

// Name returns the name of the call that made the future.
func (f *Future) Name() string { return f.name }

// ChildID returns a child's run id. For a branch it is empty.
func (f *Future) ChildID() string { return f.childID }

func (b *Branch) refused(name string, err error) *Future {
	return &Future{a: b.a, name: name, done: true, err: err}
}

// Go runs fn as a branch. A shielded one is cancelled only by [Branch.Cancel].
func (b *Branch) Go(name string, shielded bool, fn func(*Branch) error) *Future {
	b.lock()
	defer b.unlock()
	e, err := b.reach(KindBranch, name)
	if err != nil {
		return b.refused(name, err)
	}
	if e.first == 0 {
		b.open(e, 0)
	}
	a, path, within := b.a, branchPath(e.Key), b.scope.ctx
	if shielded {
		within = a.life
	}
	f := &Future{a: a, name: name, topic: "branch:" + path, entry: e}
	a.enlist(f, within)
	f.thread = a.spawn(a.newBranch(b, path, e, f.scope), b.thread.at, func(b *Branch) {
		var err error
		b.outside(func() { err = fn(b) })
		b.leave()
		fresh := !e.Done()
		if fresh {
			b.close(e, err)
		}
		f.err, f.polls = err, b.polls
		f.resolve(fresh)
	})
	return f
}

// open records the start of an entry that has branches beneath it.
func (b *Branch) open(e *entry, choice int) {
	row := e.next(Started)
	row.Choice, row.StartedAt = choice, b.a.Host.Now()
	b.record(e, row)
}

// close records its end. The value is not stored, since replay runs the branches again.
func (b *Branch) close(e *entry, err error) {
	row := e.next(Completed)
	if err != nil {
		row = e.failed(err)
	}
	row.ReadyAt = b.thread.at
	b.record(e, row)
}

// leave checks a branch whose function has returned.
func (b *Branch) leave() {
	if b.exiting {
		b.blockRun("the workflow recovered from a panic, and made a durable call in the deferred function that did so. " +
			"Fix the panic, or make the call after that function has returned; then retry the run")
	}
	b.abandonOpenStep()
	b.exitIfUnwinding()
	b.checkSkipped(nil)
	if b.path != "" {
		delete(b.a.journal.logs, b.path)
	}
}

func (f *Future) resolve(fresh bool) {
	f.done, f.fresh = true, fresh
	delete(f.a.children, f)
	f.a.publish(f.topic)
}

// ready reports whether the future's end is recorded, and when it came. A branch may still be replaying.
func (f *Future) ready(b *Branch) (at time.Time, ready bool) {
	if f.entry == nil {
		return at, true
	}
	if f.thread == nil && !f.done {
		b.settleChild(f)
	}
	return f.entry.ReadyAt, f.entry.Done()
}

func (f *Future) checkOwner(b *Branch) {
	if f.a != b.a {
		b.blockRun("the future of %q belongs to another run, or an earlier pass of this one: keep futures in local variables, then retry the run", f.name)
	}
}

// Get waits for a future. For a child it returns the recorded result. For a branch it returns
// what value points to, which the branch's function has set by then.
func Get[T any](b *Branch, f *Future, value *T) (zero T, err error) {
	if f.entry == nil {
		return zero, f.err
	}
	b.lock()
	defer b.unlock()
	polls := b.polls
	e, err := b.visit(KindGet, f.name)
	if err != nil {
		return zero, err
	}
	f.checkOwner(b)
	if !b.awaitFuture(e, f) {
		return zero, b.failure(e)
	}
	b.a.journal.forget(e)
	b.noteReader(f.entry)
	b.inheritPolls(polls, f)
	if f.fresh {
		b.silent.Store(false)
		b.lost = 0
	}
	if f.thread == nil {
		return outcome[T](b, f.entry)
	}
	b.advance(f.entry.ReadyAt)
	b.lastErr = f.err
	return *value, f.err
}

// awaitFuture reports whether the future is done. If not, the entry of the Get holds its cancellation.
func (b *Branch) awaitFuture(get *entry, f *Future) bool {
	w := b.watch(f.topic)
	defer b.unwatch(w)
	w.starvation = f.starvation
	for !get.Done() {
		_, recorded := f.ready(b)
		if f.done {
			return true
		}
		if recorded || !b.failIfCancelled(get) {
			b.log.getting = f.entry
			b.block(w, time.Time{})
			b.log.getting = nil
		}
	}
	return false
}

// noteReader remembers that this branch got an entry's outcome, so that a retry reopens both.
func (b *Branch) noteReader(of *entry) {
	if b.log.owner == nil {
		return
	}
	if b.a.readers == nil {
		b.a.readers = map[*entry][]*entry{}
	}
	b.a.readers[of] = append(b.a.readers[of], b.log.owner)
}

func decodesAs[T any](value []byte) error {
	_, err := payload.DecodeResult[T](value)
	return err
}
