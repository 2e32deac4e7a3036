package engine

import (
	"github.com/towpath-dev/towpath/internal/replay"
)

// OnFailure registers fn to run if the run fails or is cancelled. Compensations
// start once every branch has stopped and every attached child has ended. They run
// durably, last first, each with a [*Context] of its own that is not cancelled. One that fails is shown on the
// run, and the others still run.
func OnFailure(w *Context, name string, fn func(*Context) error) {
	w.branch().OnFailure(name, func(b *replay.Branch) error { return fn(newContext(b)) })
}

// ClearCompensations drops the compensations that have been registered so far, in any branch.
func ClearCompensations(w *Context) {
	w.branch().ClearCompensations()
}
