package ops

import (
	"context"
	"errors"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Refusal takes an action and rolls it back, and returns why it was refused. It is nil if the action went through,
// and also if that cannot be told just now, as when a worker holds the row.
//
// The action must make its change in one transaction. CancelRun, Signal, Emit and AcknowledgePlan do not.
func Refusal(ctx context.Context, action func(context.Context) error) error {
	err := action(pg.Rehearse(ctx))
	if _, refused := errors.AsType[*fault.Error](err); refused {
		return err
	}
	return nil
}
