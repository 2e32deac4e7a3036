package console

import (
	"slices"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func showWorkers(v *visit) (any, error) { return inspect.Workers(v.ctx, v.all) }

type tenantsView struct {
	results[string]

	To string // the page that a choice leads to
}

func showTenants(v *visit) (any, error) {
	const size = 200
	view := tenantsView{To: v.query.Get("to")}
	if !slices.Contains([]string{"quarantine", "dead-letters", "blocked", "effects", "plans", "schedules", "breakers", "adapters"}, view.To) {
		view.To = "runs"
	}
	if typed := tidy(v.query.Get("name")); typed != "" {
		if v.Refusal = payload.CheckName("the tenant", typed); v.Refusal == nil {
			v.redirect(link(view.To, typed))
			return view, nil
		}
	}
	var err error
	if view.Rows, err = inspect.Tenants(v.ctx, v.all, fault.Text(v.query.Get("cursor")), size+1); len(view.Rows) > size {
		view.Rows, view.Next = view.Rows[:size], view.Rows[size-1]
	}
	return view, err
}
