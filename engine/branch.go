package engine

import (
	"github.com/towpath-dev/towpath/internal/replay"
)

// Future is the result of a branch or a child, once that has ended.
type Future[T any] struct {
	future *replay.Future
	value  *T // where a branch leaves its result
}

// Go runs fn as a branch, in parallel with its caller. Fn must use the
// [*Context] that it is given, and share results only through its Future.
//
// Branches that are unfinished when the workflow function returns are cancelled and awaited.
func Go[T any](w *Context, name string, fn func(*Context) (T, error), opts ...BranchOption) *Future[T] {
	value, shielded := new(T), gather(options{}, opts, BranchOption.forBranch).Shielded
	return &Future[T]{value: value, future: w.branch().Go(name, shielded, func(b *replay.Branch) (err error) {
		*value, err = fn(newContext(b))
		return err
	})}
}

// Get waits for the result. Any number of branches may call it.
// If the caller is cancelled first, it gives [ErrCancelled].
func (f *Future[T]) Get(w *Context) (T, error) {
	return replay.Get(w.branch(), f.future, f.value)
}

// Cancel cancels the branch or the child, and does not wait for it. It sees what a cancelled run sees, and so do
// the branches and attached children that it has started. The rest of the run goes on.
//
// Cancelling one that has ended leaves its result as it is.
func (f *Future[T]) Cancel(w *Context) error { return w.branch().Cancel(f.future) }

// Case is the case of the result being ready, for [Select]. [Future.Get] then returns it at once.
func (f *Future[T]) Case() Case { return Case{inner: f.future.Case()} }

// RunID returns a child's run id. For a branch it is empty.
func (f *Future[T]) RunID() string { return f.future.ChildID() }
