package inspect

import (
	"context"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/reconcile"
)

// EffectDetail is all that is known of one effect.
type EffectDetail struct {
	*engine.EffectInfo

	AttemptHistory []engine.Attempt      `json:"attempt_history"`
	Resolutions    []reconcile.Record    `json:"resolutions"`
	Evidence       []reconcile.Evidence  `json:"evidence"`
	Actions        []engine.EffectAction `json:"actions"`

	LastCheck Check `json:"last_check,omitzero"`
	// Unreadable means that its result does not decode, and can be corrected by resolving it as succeeded.
	Unreadable bool `json:"unreadable,omitempty"`
	// Compensation is the effect that undoes this one, if there is one.
	Compensation *Compensation `json:"compensation,omitempty"`
}

// Compensation is an effect that undoes another.
type Compensation struct {
	Ref

	Error *engine.Error `json:"error,omitempty"`
}

// Compensations returns those of some of the tenant's effects, by the id of the effect that each undoes.
func Compensations(ctx context.Context, e *engine.Engine, ids ...string) (map[string]*Compensation, error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err != nil {
		return nil, err
	}
	all := map[string]*Compensation{}
	return all, store.Of(e).DB.Query(ctx, `
		SELECT given, u.* FROM unnest($2::text[]) AS given, LATERAL (
			SELECT id, name, coalesce(status, 'succeeded'), error::text FROM towpath.effect
			WHERE compensates = (SELECT pk FROM towpath.effect WHERE tenant = $1 AND id = given) LIMIT 1) u`, []any{tenant, ids}, func(row pg.Row) error {
		var id string
		var failure []byte
		c := &Compensation{Ref: Ref{Kind: KindEffect, Tenant: tenant}}
		err := row.Scan(&id, &c.ID, &c.Name, &c.Status, &failure)
		all[id], c.Error = c, fault.Decode(failure)
		return err
	})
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
	if d.Actions, err = e.EffectActions(ctx, id); err != nil {
		return d, err
	}
	if d.LastCheck, err = LastCheck(ctx, e, KindEffect, id); err != nil {
		return d, err
	}
	undone, err := Compensations(ctx, e, id)
	if d.Compensation = undone[id]; err == nil {
		err = readRow(ctx, e, KindEffect, id, `unreadable`, &d.Unreadable)
	}
	return d, err
}
