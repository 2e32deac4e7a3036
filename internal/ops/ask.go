package ops

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

var errNoCheck = fault.New(fault.Conflict, "no worker that is up has a Check for it, so its provider cannot be asked")

// AskAboutEffect has a worker call the Check of one unknown effect, and waits for that.
func AskAboutEffect(ctx context.Context, v store.Viewer, id string) (effects.Counts, error) {
	tenant, err := enter(ctx, v, nil, "the effect id", id)
	if err != nil {
		return effects.Counts{}, err
	}
	e, err := store.Of(v).Effects.Load(ctx, effects.Selector{Key: effects.Key{Tenant: tenant, ID: id}})
	if err != nil {
		return effects.Counts{}, err
	}
	return ask(ctx, store.Of(v), effects.Scope{Tenant: tenant, PK: e.PK}, string(e.Status))
}

// AskAboutPlan is AskAboutEffect for the step of an unknown plan.
func AskAboutPlan(ctx context.Context, v store.Viewer, id string) (effects.Counts, error) {
	p, err := Plan{ID: id}.Load(ctx, v, false)
	if err != nil {
		return effects.Counts{}, err
	}
	return ask(ctx, store.Of(v), effects.Scope{Tenant: p.Tenant, PK: p.PK, OfPlan: true}, string(p.Info.Status))
}

func ask(ctx context.Context, s *store.Stores, scope effects.Scope, status string) (counts effects.Counts, err error) {
	if status != string(effects.Unknown) {
		return effects.Counts{Skipped: 1}, nil
	}
	var pass effects.Pass
	err = s.DB.Transact(ctx, func(tx *pg.Tx) (err error) {
		pass, err = s.Effects.RequestPass(ctx, tx, scope)
		return err
	})
	switch {
	case err != nil:
		return counts, err
	case len(pass.Ref().Shares) == 0:
		return counts, errNoCheck
	case pg.Rehearsing(ctx):
		return counts, nil
	}
	if counts, err = s.Effects.AwaitPass(ctx, pass); err == nil && counts.Unserved > 0 {
		err = errNoCheck
	}
	return counts, err
}
