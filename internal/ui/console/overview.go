package console

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/scheduler"
)

// overview is about all tenants, since whoever is on call answers for them all.
type overview struct {
	Findings       []finding
	Passed         []inspect.Finding
	Reconciliation *scheduler.Reconciliation

	Breaks   []inspect.Break // the latest
	Breakers []limits.Breaker
	Backlogs []inspect.TenantBacklog

	Periods []string
	Period  string
	Charts  []chart
}

func (o overview) subjectOf(string) subject {
	return subject{offers: map[string]bool{"reconcile": !o.Reconciliation.Enabled}}
}

// readSystem reads the first few of each.
func (o *overview) readSystem(v *visit) error {
	const few = 8
	recovery, err := inspect.ReadRecovery(v.ctx, v.all, inspect.CountLimit)
	if err != nil {
		return err
	}
	breakers, err := store.Of(v.all).Limits.Breakers(v.ctx, "")
	if err != nil {
		return err
	}
	o.Breaks, o.Breakers = recovery.Breaks[:min(len(recovery.Breaks), few)], breakers[:min(len(breakers), few)]
	o.Backlogs, err = inspect.TenantBacklogs(v.ctx, v.all, few)
	return err
}

type finding struct {
	inspect.Finding

	Links []findingLink
}

type findingLink struct{ Label, URL string }

// Where each check's finding is dealt with.
var places = map[string]struct {
	page  string
	query []any
}{
	"blocked_runs":         {page: "blocked"},
	"unknown_effects":      {page: "quarantine"},
	"held_effects":         {"effects", []any{"status", "held"}},
	"failed_compensations": {"dead-letters", []any{"status", "compensation_failed"}},
	"unknown_plans":        {page: "quarantine"},
	"paused_plans":         {"plans", []any{"status", "paused"}},
	"dead_letters":         {"dead-letters", []any{"status", "dead_letter"}},
	"flagged_effects":      {page: "quarantine"},
	"flagged_plans":        {page: "quarantine"},
	"workers":              {page: "workers"},
	"handlers":             {page: "workers"},
	"circuit_breakers":     {page: "breakers"},
	"backlog":              {page: "queues"},
	"certificates":         {page: "adapters"},
}

func showOverview(v *visit) (any, error) {
	o := overview{Periods: []string{"5m", "1h", "6h", "24h"}, Period: cmp.Or(v.query.Get("period"), "1h")}
	period, err := time.ParseDuration(o.Period)
	if err != nil || !slices.Contains(o.Periods, o.Period) {
		return nil, fault.New(fault.Invalid, "the period is %.20q: use one of %v", o.Period, o.Periods)
	}
	// On a large database the charts take as long as the checks.
	var a inspect.Activity
	var chartsErr, systemErr error
	var charts sync.WaitGroup
	now := v.now()
	charts.Go(func() { a, chartsErr = inspect.RecentActivity(v.ctx, v.all, now, period) })
	charts.Go(func() { systemErr = o.readSystem(v) })
	findings, err := inspect.Doctor(v.ctx, v.all, inspect.Thresholds{})
	charts.Wait()
	if err = cmp.Or(err, chartsErr, systemErr); err != nil {
		return nil, err
	}
	for _, f := range findings {
		if f.Level == inspect.OK {
			o.Passed = append(o.Passed, f)
		} else {
			if places[f.Check].page != "" {
				f.Remedy, _, _ = strings.Cut(f.Remedy, " To list them: ") // its link does that
			}
			o.Findings = append(o.Findings, finding{f, v.linksOf(f)})
		}
	}
	if o.Reconciliation, err = scheduler.GetReconciliation(v.ctx, v.all); err != nil {
		return nil, err
	}
	o.Charts = []chart{
		throughputChart(a, a.Runs, "Runs finished", "good"),
		throughputChart(a, a.Effects, "Effects succeeded", "busy"),
		backlogChart(a),
	}
	return o, nil
}

// linksOf gives a link for each tenant among the examples, since a list shows one tenant.
func (v *visit) linksOf(f inspect.Finding) (links []findingLink) {
	place, known := places[f.Check]
	if !known {
		return nil
	}
	label := "Open " + cmp.Or(map[string]string{"dead-letters": "dead letters", "blocked": "blocked runs"}[place.page], place.page)
	if len(f.Examples) == 0 || place.page == "workers" {
		return []findingLink{{label, v.Link(place.page)}}
	}
	for _, example := range f.Examples {
		l := findingLink{label, link(place.page, example.Tenant, place.query...)}
		if example.Tenant != store.DefaultTenant {
			l.Label += " of " + example.Tenant
		}
		if !slices.Contains(links, l) {
			links = append(links, l)
		}
	}
	return links
}
