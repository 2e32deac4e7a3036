package console

import (
	"errors"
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
	Problem  error // with a filter

	NameLabel string
	Names     []string
	Chips     []chip
}

// chip turns one status on or off.
type chip struct {
	Status string
	On     bool
}

func as[To, From ~string](all []From) []To { return pg.Pluck(all, func(s From) To { return To(s) }) }

// search leaves a filter that is not valid as the Problem, so that the page shows it beside what was typed.
func search[Row any](v *visit, kind inspect.Kind, nameLabel string, statuses []string, fetch func(filter) ([]Row, string, error)) (results[Row], error) {
	names, err := inspect.Names(v.ctx, v.engine, kind)
	r := results[Row]{NameLabel: nameLabel, Names: names}
	if err != nil || v.toggle() {
		return r, err
	}
	f, err := v.readFilter(names, statuses)
	if err == nil {
		r.Rows, r.Next, err = fetch(f)
	}
	if statusOf(err) == http.StatusServiceUnavailable {
		return r, err
	}
	r.Problem, r.Filtered = err, v.With("groups", "") != v.Link(v.Name)
	for _, status := range statuses {
		r.Chips = append(r.Chips, chip{status, slices.Contains(f.statuses, status)})
	}
	return r, nil
}

func (r results[Row]) problem() error { return r.Problem }

// toggle turns a status on or off, if that was asked for. Its chip is a button of the filters' form, so what was typed there comes along.
func (v *visit) toggle() bool {
	status, on := v.query.Get("toggle"), v.query["status"]
	if status == "" || v.r.Method == http.MethodPost {
		return false
	}
	if v.query["status"] = append(slices.Clone(on), status); slices.Contains(on, status) {
		v.query["status"] = slices.DeleteFunc(on, func(s string) bool { return s == status })
	}
	v.redirect(v.With("toggle", ""))
	return true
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

func (v *visit) listRuns(f filter) ([]engine.RunInfo, string, error) {
	return v.engine.ListRuns(v.ctx, engine.RunFilter{
		Workflow: f.name, Statuses: as[engine.RunStatus](f.statuses), IDPrefix: f.prefix, Labels: f.labels, ParentID: v.query.Get("run"),
		CreatedAfter: f.since, CreatedBefore: f.until, Limit: pageSize, Cursor: f.cursor,
	})
}

func showRuns(v *visit) (any, error) {
	return search(v, inspect.KindRun, "Workflow", as[string](runs.Statuses), v.listRuns)
}

// listEffects gives an effect whose compensation has failed the error of that.
func (v *visit) listEffects(f filter) ([]engine.EffectInfo, string, error) {
	rows, next, err := v.engine.ListEffects(v.ctx, engine.EffectFilter{
		Effect: f.name, Statuses: as[engine.EffectStatus](f.statuses), IDPrefix: f.prefix, Labels: f.labels, RunID: v.query.Get("run"),
		Flagged: v.query.Get("flagged") != "", CreatedAfter: f.since, CreatedBefore: f.until, Limit: pageSize, Cursor: f.cursor,
	})
	if err != nil || !slices.ContainsFunc(rows, func(e engine.EffectInfo) bool { return e.Status == engine.EffectCompensationFailed }) {
		return rows, next, err
	}
	undoing, err := inspect.Compensations(v.ctx, v.engine, pg.Pluck(rows, func(e engine.EffectInfo) string { return e.ID })...)
	for i, e := range rows {
		if c := undoing[e.ID]; c != nil && e.Status == engine.EffectCompensationFailed {
			rows[i].Error = c.Error
		}
	}
	return rows, next, err
}

func showEffects(v *visit) (any, error) {
	return search(v, inspect.KindEffect, "Effect", as[string](effects.Statuses), v.listEffects)
}

func showPlans(v *visit) (any, error) {
	return search(v, inspect.KindPlan, "Plan", as[string](plans.Statuses), func(f filter) ([]engine.PlanInfo, string, error) {
		return v.engine.ListPlans(v.ctx, engine.PlanFilter{
			Plan: f.name, Statuses: as[checkpoint.Status](f.statuses), IDPrefix: f.prefix, Labels: f.labels,
			CreatedAfter: f.since, CreatedBefore: f.until, Limit: pageSize, Cursor: f.cursor,
		})
	})
}
