package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// Why a branch is cancelled.
var (
	errRunCancelled = fault.New(fault.Cancelled, "the run was cancelled")
	errRunTimedOut  = fault.New(fault.Cancelled, "the run was cancelled, since it reached its RunTimeout")
	errReturned     = fault.New(fault.Cancelled, "the branch was cancelled, since the workflow function has returned")
	errCancelled    = fault.New(fault.Cancelled, "the branch or child was cancelled by the workflow")
	errFailedFast   = fault.From(fmt.Errorf("%w, since another item failed and %w", fault.Cancelled, ErrFailFast))
)

// ErrFailFast is in the error of a Map's item that was cancelled because another had failed.
var ErrFailFast = &fault.Error{Code: "fail_fast", Message: "FailFast is set"}

// ofAnother keeps another piece of work's timeout or cancellation from reading as the run's own.
func ofAnother(whose string, err *fault.Error) *fault.Error {
	return fault.Recode(err, func(code string) string {
		if code == fault.Timeout.Code || code == fault.Cancelled.Code || code == ErrFailFast.Code {
			return whose + "_" + code
		}
		return code
	})
}

// scope is a set of branches that are cancelled together, with those of the scopes made from its context.
type scope struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func newScope(parent context.Context) *scope {
	s := &scope{}
	s.ctx, s.cancel = context.WithCancelCause(parent)
	return s
}

// cause returns why the scope is cancelled, or nil. Being unwound is no cancellation.
func (s *scope) cause() *fault.Error {
	if s.ctx.Err() == nil {
		return nil
	}
	cause, _ := errors.AsType[*fault.Error](context.Cause(s.ctx))
	return cause
}

// cancelRun cancels the workflow's body, but not its compensations.
func (a *Activation) cancelRun(cause *fault.Error) {
	if a.cancelled == nil {
		a.cancelled = cause
		a.cancelScope(a.body, cause)
	}
}

// Cancel cancels a branch or a child, and does not wait for it. It does so even if the caller is cancelled.
func (b *Branch) Cancel(f *Future) error {
	if f.entry == nil {
		return nil // it never began
	}
	b.lock()
	defer b.unlock()
	e, err := b.reachAs(KindCancel, f.name)
	if err != nil {
		return err
	}
	f.checkOwner(b)
	if !e.Done() {
		w := Write{Row: e.next(Completed)}
		w.Row.Digest = []byte(branchPath(f.entry.Key))
		if f.thread == nil && !f.done && !f.entry.borrowed() {
			w.Command = CancelChildren{Children: []int64{f.entry.Ref}, Detached: true}
		}
		b.commit(e, w)
	}
	if len(b.a.failures) > 0 {
		b.a.afterFailure = append(b.a.afterFailure, e)
	}
	b.a.cancelFuture(string(e.Digest))
	return nil
}

// enlist gives a new future a scope of its own. If the journal has its cancellation, that holds from the start.
// Otherwise a branch could begin new work before replay had come to the call that cancelled it.
func (a *Activation) enlist(f *Future, parent context.Context) {
	path := branchPath(f.entry.Key)
	f.scope = newScope(parent)
	if a.futures == nil {
		a.futures = map[string]cancellable{}
	}
	a.futures[path] = cancellable{f.scope, f.topic}
	if a.journal.cancelled[path] {
		f.scope.cancel(errCancelled)
	}
}

// cancellable is what it takes to cancel a future. It holds none of the future's values.
type cancellable struct {
	scope *scope
	topic string
}

func (a *Activation) cancelFuture(path string) {
	if f, begun := a.futures[path]; begun && f.scope.cause() == nil {
		a.cancelScope(f.scope, errCancelled)
		a.publish(f.topic)
	}
}

// cancelScope cancels running steps' contexts, ends waits, and has children cancelled.
func (a *Activation) cancelScope(s *scope, cause *fault.Error) {
	s.cancel(cause)
	for w := range a.blocked {
		if w.scope != nil && w.scope.ctx.Err() != nil {
			w.scope = nil // told once
			a.poke(w)
		}
	}
	a.cancelChildren()
}

// cancelChildren passes a cancellation on to the children of cancelled branches.
// It does so as a branch, so that the run neither parks nor ends first.
func (a *Activation) cancelChildren() {
	var refs []int64
	for child := range a.children {
		if child.scope.cause() != nil {
			refs = append(refs, child.entry.Ref)
			delete(a.children, child)
		}
	}
	if len(refs) == 0 {
		return
	}
	slices.Sort(refs)
	helper := &Branch{a: a, path: Topic(KindChild, refs[0])}
	a.spawn(helper, time.Time{}, func(b *Branch) { b.do(CancelChildren{Children: refs}) })
}
