package engine

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/telemetry"
	"github.com/towpath-dev/towpath/internal/wiring"
)

// This file is how a workflow's steps reach package attempt.

type call struct {
	info CallInfo
	key  func() string
}

func (c *core) begin(ctx context.Context, kind telemetry.Kind, definition, step string, call *call) (context.Context, telemetry.Span) {
	info := attempt.Info{Tenant: call.info.Tenant, RunID: call.info.RunID, Attempt: call.info.Attempt, Headers: call.info.Headers}
	return c.beginCall(ctx, kind, definition, step, &attempt.Call{Info: info, Key: call.key})
}

type returned struct {
	output   []byte
	err      error
	timedOut bool
}

func invoke(ctx context.Context, deadline time.Time, abandon <-chan struct{}, fn wiring.Call) (_ returned, late <-chan returned) {
	convert := func(r attempt.Result[[]byte]) returned { return returned{r.Value, r.Err, r.TimedOut} }
	r, pending := attempt.Invoke(ctx, deadline, abandon, fn)
	if pending == nil {
		return convert(r), nil
	}
	done := make(chan returned, 1)
	go func() { done <- convert(<-pending) }()
	return returned{}, done
}
