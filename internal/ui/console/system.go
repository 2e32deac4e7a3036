package console

import (
	"slices"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

type queueRow struct {
	engine.QueueInfo

	Backlog inspect.Backlog
}

func showQueues(v *visit) (any, error) {
	queues, err := v.all.ListQueues(v.ctx)
	if err != nil {
		return nil, err
	}
	if v.ID != "" && !slices.ContainsFunc(queues, func(q engine.QueueInfo) bool { return q.Name == v.ID }) {
		return nil, fault.New(fault.NotFound, "there is no queue %.60q", v.ID)
	}
	backlogs, err := inspect.Backlogs(v.ctx, v.all)
	rows := make([]queueRow, len(queues))
	for i, q := range queues {
		rows[i].QueueInfo = q
		if at := slices.IndexFunc(backlogs, func(b inspect.Backlog) bool { return b.Queue == q.Name }); at >= 0 {
			rows[i].Backlog = backlogs[at]
		}
	}
	return rows, err
}

var queueActions = map[string]action{
	"pause": {
		Label: "Pause", Help: "Workers take no more jobs from it, for any tenant. What they have goes on until it ends or must wait.", leaves: true,
		do: func(v *visit, by operator) (string, error) {
			return "Queue " + v.ID + " is paused.", v.all.PauseQueue(v.ctx, v.ID, by.options()...)
		},
	},
	"resume": {
		Label: "Resume", Tone: "primary", Help: "Workers take its jobs again, for all tenants.", leaves: true,
		do: func(v *visit, by operator) (string, error) {
			return "Queue " + v.ID + " was resumed.", v.all.ResumeQueue(v.ctx, v.ID, by.options()...)
		},
	},
}

type adapterView struct {
	adapters.AdapterInfo

	State         string
	Installations []adapters.InstallationInfo // the tenant's
	Health        []adapters.Health
}

func showAdapters(v *visit) (any, error) {
	all, err := v.adapters.ListAdapters(v.ctx)
	if err != nil {
		return nil, err
	}
	installations, err := v.adapters.Tenant(v.Tenant).ListInstallations(v.ctx)
	if err != nil {
		return nil, err
	}
	health, err := v.adapters.Tenant(v.Tenant).Health(v.ctx)
	views := make([]adapterView, len(all))
	for i, a := range all {
		views[i] = adapterView{
			AdapterInfo: a, State: "active",
			Installations: slices.DeleteFunc(slices.Clone(installations), func(p adapters.InstallationInfo) bool { return p.Adapter != a.Descriptor.ID }),
			Health:        slices.DeleteFunc(slices.Clone(health), func(h adapters.Health) bool { return h.Adapter != a.Descriptor.ID }),
		}
		if a.Problem != "" {
			views[i].State = "inactive"
		} else if a.Expiring {
			views[i].State = "expiring"
		}
	}
	return views, err
}

func showWorkers(v *visit) (any, error) { return inspect.Workers(v.ctx, v.all) }

type tenantsView struct {
	results[string]

	To string // the page that a choice leads to
}

func showTenants(v *visit) (any, error) {
	const size = 200
	view := tenantsView{To: v.query.Get("to")}
	if !slices.Contains([]string{"quarantine", "dead-letters", "effects", "plans", "schedules", "breakers", "adapters"}, view.To) {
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
