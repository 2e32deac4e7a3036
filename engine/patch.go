package engine

// Patched reports whether the run takes the new side of a change to the code.
// It is true unless the run had already gone past this point without the change.
// The answer is recorded, and holds for the rest of the branch and the branches that it starts.
// The exception is a loop: there it is false for the rounds that the run had begun, and true from the next one on.
//
// Keep the call until every run that made it has finished: a worker without it
// takes itself for older than such a run, and leaves the run to another.
func Patched(w *Context, change string) bool {
	return w.branch().Patched(change)
}
