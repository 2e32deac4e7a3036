package store

import (
	"cmp"
	"context"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
)

// DefaultTenant owns whatever names no tenant.
const DefaultTenant = "default"

// View is the stores as all tenants see them, or as one does. An engine embeds one. It
// has no exported member, so it adds nothing to the engine's API.
type View struct {
	stores *Stores
	tenant *string
}

// Viewer is a View, or anything that embeds one.
type Viewer interface{ view() View }

func (v View) view() View { return v }

// View returns a view that names no tenant.
func (s *Stores) View() View { return View{stores: s} }

// ForTenant returns one tenant's view.
func ForTenant(v Viewer, tenant string) View { return View{v.view().stores, &tenant} }

// Of returns the stores behind a view.
func Of(v Viewer) *Stores { return v.view().stores }

// OneTenant reports whether a view is one tenant's.
func OneTenant(v Viewer) bool { return v.view().tenant != nil }

// Enter begins a call from outside. It returns the tenant that the call is for,
// having checked through q, or the pool if q is nil, that the schema is there.
func Enter(ctx context.Context, v Viewer, q pg.Querier) (tenant string, err error) {
	if Of(v).CheckOnly {
		return "", fault.New(fault.Conflict, "--check-runs must not change the database, so the engine takes no calls: skip this one if App.CheckOnly is set")
	}
	return EnterToCheck(ctx, v, q)
}

// EnterToCheck is Enter for what a check of the runs needs.
func EnterToCheck(ctx context.Context, v Viewer, q pg.Querier) (tenant string, err error) {
	view := v.view()
	if view.tenant != nil {
		tenant = *view.tenant
	} else {
		tenant = cmp.Or(attempt.Tenant(ctx), DefaultTenant)
	}
	if err := payload.CheckName("the tenant", tenant); err != nil {
		return "", err
	}
	return tenant, view.stores.checkMigrated(ctx, q)
}

// EnterForAll begins a call about something that no tenant has to itself.
func EnterForAll(ctx context.Context, v Viewer, what string) error {
	if OneTenant(v) {
		return fault.New(fault.Invalid, "%s is for all tenants: use the engine itself, not one tenant's view", what)
	}
	_, err := Enter(ctx, v, nil)
	return err
}
