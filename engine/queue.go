package engine

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// QueueInfo is a queue as it stands.
type QueueInfo struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`

	// Who last paused or resumed it, why and when.
	Actor     string    `json:"actor,omitempty"`
	Reason    string    `json:"reason,omitempty"`
	ChangedAt time.Time `json:"changed_at,omitzero"`

	Due     int `json:"due"`     // jobs whose time has come, and that no worker has taken
	Running int `json:"running"` // jobs that workers have
}

// PauseQueue has workers take no more jobs from a queue, until [Engine.ResumeQueue].
// Work that they have goes on until it ends or must wait. They hear of it within
// milliseconds, or 2 s with [Config].PollOnly, and it outlasts their restarts.
//
// Tenants share queues, so this is for all of them, and a tenant's view refuses it.
// A queue that has no worker, definition or job gives [ErrNotFound].
func (e *Engine) PauseQueue(ctx context.Context, queue string, opts ...OperatorOption) error {
	return ops.SetQueuePaused(ctx, e, queue, true, operator(opts))
}

// ResumeQueue undoes [Engine.PauseQueue].
func (e *Engine) ResumeQueue(ctx context.Context, queue string, opts ...OperatorOption) error {
	return ops.SetQueuePaused(ctx, e, queue, false, operator(opts))
}

// ListQueues returns the default queues, and every other that has a worker, a
// definition or a job, by name. A tenant's view refuses it.
func (e *Engine) ListQueues(ctx context.Context) ([]QueueInfo, error) {
	if err := store.EnterForAll(ctx, e, "a queue"); err != nil {
		return nil, err
	}
	all, err := e.stores().Limits.Queues(ctx)
	return pg.Pluck(all, func(q limits.Queue) QueueInfo { return QueueInfo(q) }), err
}
