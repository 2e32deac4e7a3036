package reconcile

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Counts is what a pass made of the effects that were unknown when it was asked for,
// and of the unknown plans whose handlers have a Check.
type Counts struct {
	Succeeded  int `json:"succeeded"`
	NotApplied int `json:"not_applied"`
	// Undecided were asked about, but the answer was "later", or came too early to count.
	Undecided int `json:"undecided"`
	// Skipped were not asked about, since somebody else got to them first.
	Skipped int `json:"skipped"`
	// Unserved were not asked about, since no live worker has their Check.
	Unserved int `json:"unserved"`
}

// Run has the workers call the Check of each of the tenant's unknown effects and plans,
// longest unchecked first, and waits for the counts. The engine need not be started.
//
// If ctx ends first, the pass goes on, and Run returns the counts so far with the error.
func (r *Reconciler) Run(ctx context.Context) (Counts, error) {
	tenant, err := store.Enter(ctx, r.engine, nil)
	if err != nil {
		return Counts{}, err
	}
	return r.run(ctx, effects.Scope{Tenant: tenant})
}

// RunAllTenants is [Reconciler.Run] over every tenant. One tenant's view of an engine gets [ErrRefused].
func (r *Reconciler) RunAllTenants(ctx context.Context) (Counts, error) {
	if store.OneTenant(r.engine) {
		return Counts{}, fmt.Errorf("%w: a pass over all tenants needs the engine itself, not one tenant's view", ErrRefused)
	}
	if _, err := store.Enter(ctx, r.engine, nil); err != nil {
		return Counts{}, err
	}
	return r.run(ctx, effects.Scope{})
}

func (r *Reconciler) run(ctx context.Context, scope effects.Scope) (Counts, error) {
	var pass effects.Pass
	err := r.stores.DB.Transact(ctx, func(tx *pg.Tx) (err error) {
		pass, err = r.stores.Effects.RequestPass(ctx, tx, scope)
		return err
	})
	if err != nil {
		return Counts{}, fmt.Errorf("ask for a reconciliation pass: %w", err)
	}
	counts, err := r.stores.Effects.AwaitPass(ctx, pass)
	return Counts(counts), err
}
