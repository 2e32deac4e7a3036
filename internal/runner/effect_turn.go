package runner

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/jobs"
)

// askTurn puts an effect that is due in its line, if it needs a turn, and returns it as it then is.
func (r *Runner) askTurn(ctx context.Context, h *effectHandler, e effects.Effect) (effects.Effect, error) {
	if (!h.limit.Any() && !e.BehindBreaker) || e.Turn != "" {
		return e, nil
	}
	member, refusal := limits.NewMember(jobs.KindEffect, e.PK, e.Tenant, e.Name, e.Input, h.key)
	if refusal != nil {
		return r.Effects.Apply(ctx, e, func(now time.Time, s *effects.State) error {
			s.Refuse(now, refusal)
			return nil
		})
	}
	if e.BehindBreaker && !h.limit.Any() {
		member.BehindBreaker()
	}
	if err := r.Limits.JoinEffect(ctx, member); err != nil {
		return e, err
	}
	return r.reload(ctx, e)
}

// advanceLine gives out the free turns of an effect's line, and returns the effect as it then is.
func (r *Runner) advanceLine(ctx context.Context, e effects.Effect) (effects.Effect, error) {
	if err := r.Limits.Advance(ctx, e.Line); err != nil {
		return e, err
	}
	return r.reload(ctx, e)
}

func (r *Runner) reload(ctx context.Context, e effects.Effect) (effects.Effect, error) {
	fresh, err := r.Effects.Load(ctx, e.Again())
	fresh.Input, fresh.OriginalOutput = e.Input, e.OriginalOutput
	return fresh, err
}

// circuitCall describes an attempt that has just begun to its breaker.
func (h *effectHandler) circuitCall(e *effects.Effect) circuitCall {
	circuit := limits.Circuit{Kind: jobs.KindEffect, Tenant: e.Tenant, Name: e.Name}
	if h.key != nil {
		member, _ := limits.NewMember(jobs.KindEffect, e.PK, e.Tenant, e.Name, e.Input, h.key) // it has had its turn, so it has a key
		circuit.Key = member.Circuit.Key
	}
	return circuitCall{Circuit: circuit, pk: e.PK, priority: e.Priority, began: e.Now(), behind: e.BehindBreaker}
}
