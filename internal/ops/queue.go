package ops

import (
	"context"

	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store"
)

// SetQueuePaused pauses or resumes a queue, for all tenants.
func SetQueuePaused(ctx context.Context, v store.Viewer, queue string, paused bool, by Operator) error {
	if err := dispatch.CheckRoute(queue, 1); err != nil {
		return err
	}
	if err := store.EnterForAll(ctx, v, "a queue"); err != nil {
		return err
	}
	return store.Of(v).Limits.SetPaused(ctx, queue, paused, by)
}
