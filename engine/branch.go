package engine

import (
	"fmt"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Future is the result of a branch or a child, once that has ended.
type Future[T any] struct {
	p      *promise
	result func(w *Context) (T, error) // for a promise that is done
}

// promise is the untyped part of a Future.
type promise struct {
	a     *activation
	name  string
	topic string
	entry *entry // nil if the call was refused outright
	scope *scope

	childID string
	// settle records a child's outcome, if it has one. Taking is held around it.
	settle func(w *Context)
	taking sync.Mutex

	// Guarded by the activation's lock.
	done   bool
	doneAt time.Time // zero if it ended in an earlier pass
}

func refused[T any](w *Context, name string, err error) *Future[T] {
	return &Future[T]{&promise{a: w.a, name: name, done: true}, func(*Context) (zero T, _ error) { return zero, err }}
}

// Go runs fn as a branch, in parallel with its caller. Fn must use the
// [*Context] that it is given, and share results only through its Future.
//
// Branches that are unfinished when the workflow function returns are cancelled and awaited.
func Go[T any](w *Context, name string, fn func(*Context) (T, error), opts ...BranchOption) *Future[T] {
	e, err := w.reach(kindBranch, name)
	if err != nil {
		return refused[T](w, name, err)
	}
	if e.first == 0 {
		w.open(e, 0)
	}
	a, path, s := w.a, branchPath(e.EntryKey), w.scope
	if gather(options{}, opts, BranchOption.forBranch).shielded {
		s = newScope(a.life)
	}

	var value T
	var failure error
	p := &promise{a: a, name: name, topic: "branch:" + path, entry: e, scope: s}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spawn(a.newContext(w, path, e, s), func(w *Context) {
		value, failure = fn(w)
		w.leaveBranch()
		var at time.Time
		if !e.Done() {
			a.mu.Lock()
			at = a.clock.Now()
			p.doneAt = at // a Select may find the row before the promise is resolved
			a.mu.Unlock()
			w.close(e, failure)
		}
		p.resolve(at)
	})
	return &Future[T]{p, func(w *Context) (T, error) {
		w.lastErr = failure
		return value, failure
	}}
}

// open records the start of an entry that has branches beneath it.
func (w *Context) open(e *entry, choice int) {
	row := e.next(runs.EntryStarted)
	row.Choice, row.StartedAt = choice, w.a.now()
	w.record(e, runs.Write{Entry: row})
}

// close records its end. The value is not stored, since replay runs the branches again.
func (w *Context) close(e *entry, err error) {
	if err != nil {
		w.fail(e, err)
		return
	}
	w.record(e, runs.Write{Entry: e.next(runs.EntryCompleted)})
}

// leaveBranch checks a branch whose function has returned.
func (w *Context) leaveBranch() {
	if w.exiting {
		w.blockRun("the workflow recovered from a panic, and made a durable call in the deferred function that did so. " +
			"Fix the panic, or make the call after that function has returned; then retry the run")
	}
	w.exitIfUnwinding()
	w.checkSkipped(nil)
	if w.path != "" {
		w.a.mu.Lock()
		defer w.a.mu.Unlock()
		delete(w.a.journal.logs, w.path)
	}
}

func (p *promise) resolve(at time.Time) {
	a := p.a
	a.mu.Lock()
	defer a.mu.Unlock()
	p.done, p.doneAt = true, at
	delete(a.children, p)
	a.publish(p.topic)
}

// poll reports whether the promise is done, and since when.
func (p *promise) poll(w *Context) (at time.Time, done bool) {
	if p.settle != nil {
		p.taking.Lock()
		defer p.taking.Unlock()
		p.settle(w)
	}
	p.a.mu.Lock()
	defer p.a.mu.Unlock()
	return p.doneAt, p.done
}

// recorded reports whether the journal shows the promise as done, so that replay alone will resolve it.
func (p *promise) recorded() bool {
	p.a.mu.Lock()
	defer p.a.mu.Unlock()
	return p.entry != nil && p.entry.Done()
}

func (p *promise) checkOwner(w *Context) {
	if p.a != w.a {
		w.blockRun("the future of %q belongs to another run, or an earlier pass of this one: keep futures in local variables, then retry the run", p.name)
	}
}

// Get waits for the result. Any number of branches may call it.
// If the caller is cancelled first, it gives [ErrCancelled].
func (f *Future[T]) Get(w *Context) (T, error) {
	var zero T
	p := f.p
	if p.entry == nil {
		return f.result(w)
	}
	e, err := w.visit(kindGet, p.name)
	if err != nil {
		return zero, err
	}
	p.checkOwner(w)
	waiter := w.watch(p.topic)
	defer w.unwatch(waiter)
	for !e.Done() {
		if at, done := p.poll(w); done {
			w.a.mu.Lock()
			w.a.journal.forget(e)
			w.noteReader(p.entry)
			w.a.mu.Unlock()
			if !at.IsZero() {
				w.silent.Store(false)
			}
			return f.result(w)
		}
		if p.recorded() || !w.failIfCancelled(e) {
			w.block(waiter, time.Time{})
		}
	}
	return zero, w.failure(e)
}

// noteReader remembers that this branch got an entry's outcome, so that a retry reopens both. The caller holds mu.
func (w *Context) noteReader(of *entry) {
	if w.log.owner == nil {
		return
	}
	if w.a.readers == nil {
		w.a.readers = map[*entry][]*entry{}
	}
	w.a.readers[of] = append(w.a.readers[of], w.log.owner)
}

// Case is the case of the result being ready, for [Select]. [Future.Get] then returns it at once.
func (f *Future[T]) Case() Case { return Case{label: fmt.Sprintf("future %q", f.p.name), future: f.p} }

// RunID returns a child's run id. For a branch it is empty.
func (f *Future[T]) RunID() string { return f.p.childID }
