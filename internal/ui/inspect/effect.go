package inspect

import (
	"context"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/reconcile"
)

// EffectDetail is all that is known of one effect.
type EffectDetail struct {
	*engine.EffectInfo

	AttemptHistory []engine.Attempt      `json:"attempt_history"`
	Resolutions    []reconcile.Record    `json:"resolutions"`
	Evidence       []reconcile.Evidence  `json:"evidence"`
	Actions        []engine.EffectAction `json:"actions"`
}

// Effect returns an effect with its attempts, its evidence and what operators did to it.
func Effect(ctx context.Context, e *engine.Engine, id string) (d EffectDetail, err error) {
	if d.EffectInfo, err = e.GetEffect(ctx, id); err != nil {
		return d, err
	}
	if d.AttemptHistory, err = e.EffectAttempts(ctx, id); err != nil {
		return d, err
	}
	r := reconcile.New(e, reconcile.Config{})
	if d.Evidence, err = r.Evidence(ctx, id); err != nil {
		return d, err
	}
	if d.Resolutions, err = r.Records(ctx, id); err != nil {
		return d, err
	}
	d.Actions, err = e.EffectActions(ctx, id)
	return d, err
}
