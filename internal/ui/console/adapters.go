package console

import (
	"slices"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

type adaptersView struct {
	Adapters []adapterView
	Mandates []mandateView
	Changes  []adapters.Change
}

type adapterView struct {
	adapters.AdapterInfo

	State string
	// Elsewhere means that this process does not run the adapter, and so cannot say whether the secrets are there.
	Elsewhere     bool
	Installations []adapters.InstallationInfo // the tenant's
	Health        []adapters.Health
}

type mandateView struct {
	adapters.MandateInfo

	State string
}

func showAdapters(v *visit) (any, error) {
	var view adaptersView
	own := v.adapters.Tenant(v.Tenant)
	all, err := v.adapters.ListAdapters(v.ctx)
	if err != nil {
		return nil, err
	}
	health, err := own.Health(v.ctx)
	if err != nil {
		return nil, err
	}
	installations := map[bool][]adapters.InstallationInfo{}
	for elsewhere, registry := range map[bool]*adapters.Registry{false: own, true: inspect.Unasked(v.engine)} {
		if installations[elsewhere], err = registry.ListInstallations(v.ctx); err != nil {
			return nil, err
		}
	}
	for _, a := range all {
		id, elsewhere := a.Descriptor.ID, !slices.ContainsFunc(a.Descriptor.Effects, runner.Of(v.all).HandlesEffect)
		shown := adapterView{
			AdapterInfo: a, State: "active", Elsewhere: elsewhere,
			Installations: slices.DeleteFunc(slices.Clone(installations[elsewhere]), func(p adapters.InstallationInfo) bool { return p.Adapter != id }),
			Health:        slices.DeleteFunc(slices.Clone(health), func(h adapters.Health) bool { return h.Adapter != id }),
		}
		if a.Problem != "" {
			shown.State = "inactive"
		} else if a.Expiring {
			shown.State = "expiring"
		}
		view.Adapters = append(view.Adapters, shown)
	}
	mandates, err := own.ListMandates(v.ctx)
	if err != nil {
		return nil, err
	}
	view.Mandates = pg.Pluck(mandates, func(m adapters.MandateInfo) mandateView { return mandateView{m, inspect.MandateState(m)} })
	view.Changes, err = own.ListChanges(v.ctx, 20)
	return view, err
}
