package attempt

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/retry"
)

// LongestCheck bounds a check, whatever the timeout of the call that it asks about.
const LongestCheck = time.Minute

// Answer is what a check found out about an earlier call.
type Answer struct {
	Applied   bool // or else it did not happen
	Output    []byte
	Reference string
}

// Check asks a provider what became of a call. An error means "ask later".
func Check(ctx context.Context, call *Call, timeout time.Duration, fn func(context.Context) ([]byte, error)) (Answer, error) {
	abandon, stop := Outlast(ctx, Grace)
	defer stop()
	r, late := Invoke(call.Context(ctx), time.Now().Add(timeout), abandon.Done(), fn)
	switch {
	case late != nil:
		return Answer{}, errStillRunning
	case r.Err == nil:
		return Answer{Applied: true, Output: r.Value, Reference: call.Reference()}, nil
	case retry.Denies(r.Err) && !r.Cut: // a search that was cut short has found nothing either
		return Answer{}, nil
	}
	return Answer{}, r.Err
}
