package pg

import "context"

type rehearsalKey struct{}

// Rehearse returns a context under which [DB.Transact] waits for no lock, and rolls back whatever it has done.
// Statements outside a transaction are not affected, so rehearse only code that writes nothing else.
func Rehearse(ctx context.Context) context.Context {
	return context.WithValue(ctx, rehearsalKey{}, true)
}

// Rehearsing reports whether ctx comes from [Rehearse].
func Rehearsing(ctx context.Context) bool { return ctx.Value(rehearsalKey{}) != nil }
