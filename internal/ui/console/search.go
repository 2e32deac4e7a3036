package console

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/scheduler"
)

const pageSize = 50

// filter is what the lists of runs, effects and plans can all select by.
type filter struct {
	name, prefix, cursor string
	statuses             []string
	labels               engine.Labels
	since, until         time.Time
}

// results is a page of a list, and the state of its filters.
type results[Row any] struct {
	Rows     []Row
	Next     string
	Filtered bool

	NameLabel string
	Names     []string
	Chips     []chip
}

// chip turns one status on or off.
type chip struct {
	Status, URL string
	On          bool
}

func as[To, From ~string](all []From) []To { return pg.Pluck(all, func(s From) To { return To(s) }) }

// search leaves a filter that is not valid as a Refusal, so that the page shows it beside what was typed.
func search[Row any](v *visit, kind inspect.Kind, nameLabel string, statuses []string, fetch func(filter) ([]Row, string, error)) (any, error) {
	names, err := inspect.Names(v.ctx, v.engine, kind)
	if err != nil {
		return nil, err
	}
	r := results[Row]{NameLabel: nameLabel, Names: names}
	f, err := v.readFilter(names, statuses)
	if err == nil {
		r.Rows, r.Next, err = fetch(f)
	}
	if statusOf(err) == http.StatusServiceUnavailable {
		return nil, err
	}
	v.Refusal, r.Filtered = err, v.Self() != v.Link(v.Name)
	for _, status := range statuses {
		query, on := maps.Clone(v.query), slices.Contains(f.statuses, status)
		query["status"] = slices.DeleteFunc(slices.Clone(statuses), func(s string) bool { return slices.Contains(f.statuses, s) == (s == status) })
		query.Del("cursor")
		r.Chips = append(r.Chips, chip{status, address(v.Name, v.Tenant, query), on})
	}
	return r, nil
}

func (v *visit) readFilter(names, statuses []string) (f filter, err error) {
	f = filter{name: tidy(v.query.Get("name")), prefix: tidy(v.query.Get("prefix")), cursor: v.query.Get("cursor")}
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, f.name) }); i >= 0 && !slices.Contains(names, f.name) {
		f.name = names[i]
	}
	for _, typed := range v.query["status"] {
		status, badStatus := cmdline.Choose("the status", typed, statuses...)
		f.statuses, err = append(f.statuses, status), errors.Join(err, badStatus)
	}
	if typed := tidy(v.query.Get("label")); typed != "" {
		var badLabel error
		f.labels, badLabel = payload.ParseLabels([]string{typed})
		err = errors.Join(err, badLabel)
	}
	bound := func(name, label string) time.Time {
		typed := tidy(v.query.Get(name))
		if typed == "" {
			return time.Time{}
		}
		t, badTime := cmdline.PastTime(label, typed, v.now())
		err = errors.Join(err, badTime)
		return t
	}
	f.since, f.until = bound("since", "“Created since”"), bound("until", "“Created before”")
	if err == nil && !f.until.IsZero() && !f.since.Before(f.until) {
		err = errors.New("“Created since” must be earlier than “Created before”")
	}
	if err != nil {
		return f, fault.New(fault.Invalid, "%v", err)
	}
	return f, nil
}

func showRuns(v *visit) (any, error) {
	return search(v, inspect.KindRun, "Workflow", as[string](runs.Statuses), func(f filter) ([]engine.RunInfo, string, error) {
		return v.engine.ListRuns(v.ctx, engine.RunFilter{
			Workflow: f.name, Statuses: as[engine.RunStatus](f.statuses), IDPrefix: f.prefix, Labels: f.labels, ParentID: v.query.Get("run"),
			CreatedAfter: f.since, CreatedBefore: f.until, Limit: pageSize, Cursor: f.cursor,
		})
	})
}

func (v *visit) listEffects(f filter) ([]engine.EffectInfo, string, error) {
	return v.engine.ListEffects(v.ctx, engine.EffectFilter{
		Effect: f.name, Statuses: as[engine.EffectStatus](f.statuses), IDPrefix: f.prefix, Labels: f.labels, RunID: v.query.Get("run"),
		Flagged: v.query.Get("flagged") != "", CreatedAfter: f.since, CreatedBefore: f.until, Limit: pageSize, Cursor: f.cursor,
	})
}

func showEffects(v *visit) (any, error) {
	return search(v, inspect.KindEffect, "Effect", as[string](effects.Statuses), v.listEffects)
}

func showDeadLetters(v *visit) (any, error) {
	dead := as[string]([]engine.EffectStatus{engine.EffectDeadLetter, engine.EffectCompensationFailed})
	return search(v, inspect.KindEffect, "Effect", dead, func(f filter) ([]engine.EffectInfo, string, error) {
		if len(f.statuses) == 0 {
			f.statuses = dead
		}
		return v.listEffects(f)
	})
}

func showPlans(v *visit) (any, error) {
	return search(v, inspect.KindPlan, "Plan", as[string](plans.Statuses), func(f filter) ([]engine.PlanInfo, string, error) {
		return v.engine.ListPlans(v.ctx, engine.PlanFilter{
			Plan: f.name, Statuses: as[checkpoint.Status](f.statuses), IDPrefix: f.prefix, Labels: f.labels,
			CreatedAfter: f.since, CreatedBefore: f.until, Limit: pageSize, Cursor: f.cursor,
		})
	})
}

// find goes to whatever has an id, or else to the runs that have it as a label, or whose ids begin with it.
func find(v *visit) (any, error) {
	kinds := []struct {
		page string
		get  func(id string) error
	}{
		{"run", func(id string) error { _, err := v.engine.GetRun(v.ctx, id); return err }},
		{"effect", func(id string) error { _, err := v.engine.GetEffect(v.ctx, id); return err }},
		{"plan", func(id string) error { _, err := v.engine.GetPlan(v.ctx, id); return err }},
		{"schedule", func(id string) error { _, err := scheduler.Get(v.ctx, v.engine, id); return err }},
	}
	for _, id := range slices.Compact([]string{v.ID, tidy(v.ID)}) {
		for _, kind := range kinds {
			if err := kind.get(id); err == nil {
				v.redirect(v.Link(kind.page, "id", id))
				return id, nil
			} else if statusOf(err) == http.StatusServiceUnavailable {
				return nil, err
			}
		}
	}
	by := "prefix"
	if labels, err := payload.ParseLabels([]string{tidy(v.ID)}); err == nil {
		begun, _, err := v.engine.ListRuns(v.ctx, engine.RunFilter{IDPrefix: tidy(v.ID), Limit: 1})
		if err == nil && len(begun) == 0 && len(labels) > 0 {
			by = "label"
		}
	}
	v.redirect(v.Link("runs", by, tidy(v.ID)))
	return v.ID, nil
}
