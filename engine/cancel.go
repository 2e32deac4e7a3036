package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Why a branch is cancelled.
var (
	errRunCancelled = fault.New(fault.Cancelled, "the run was cancelled")
	errRunTimedOut  = fault.New(fault.Cancelled, "the run was cancelled, since it reached its RunTimeout")
	errReturned     = fault.New(fault.Cancelled, "the branch was cancelled, since the workflow function has returned")

	errByFailFast = &Error{Code: "fail_fast", Message: "FailFast is set"}
	errFailedFast = fault.From(fmt.Errorf("%w, since another item failed and %w", fault.Cancelled, errByFailFast))
)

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
func (s *scope) cause() *Error {
	if s.ctx.Err() == nil {
		return nil
	}
	cause, _ := errors.AsType[*Error](context.Cause(s.ctx))
	return cause
}

// cancelRun cancels the workflow's body, but not its compensations. The caller holds mu.
func (a *activation) cancelRun(cause *Error) {
	if a.cancelled == nil {
		a.cancelled = cause
		a.cancelScope(a.body, cause)
	}
}

// cancelScope cancels running steps' contexts, ends waits, and has children
// cancelled. The caller holds mu.
func (a *activation) cancelScope(s *scope, cause *Error) {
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
// It does so as a branch, so that the run neither parks nor ends first. The caller holds mu.
func (a *activation) cancelChildren() {
	var pks []int64
	for child := range a.children {
		if child.scope.cause() != nil {
			pks = append(pks, child.entry.Ref)
			delete(a.children, child)
		}
	}
	if len(pks) == 0 || a.offline {
		return
	}
	a.spawn(&Context{a: a}, func(w *Context) {
		w.do(func(ctx context.Context, tx *pg.Tx, _ *runs.Entry) error {
			return a.core.Runs.CancelChildren(ctx, tx, a.pk, pks)
		})
	})
}
