package plans

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
)

// ErrStopped is engine.ErrStopped.
var ErrStopped = &fault.Error{Code: "stopped", Message: "stopped"}

// Failure says why a plan that has ended did not complete. It matches fault.Unknown if the step at which it ended may have happened.
func (s *Store) Failure(ctx context.Context, p Plan) (*fault.Error, error) {
	failure := fault.From(fmt.Errorf("plan %q was %w after %d of %d steps: %s", p.ID, ErrStopped, p.Info.Done, p.Info.Steps, p.Info.Reason))
	if p.Info.Status == checkpoint.Failed {
		failure = fault.From(fmt.Errorf("step %d of plan %q: %w", p.Info.Done, p.ID, p.Info.Error))
	}
	contradicted, err := s.Contradicted(ctx, p)
	if contradicted {
		failure = fault.Doubt(failure)
	}
	return failure, err
}
