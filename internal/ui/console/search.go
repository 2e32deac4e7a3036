package console

import (
	"net/http"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/scheduler"
)

var searchLimits = inspect.Query{Patience: 700 * time.Millisecond, Stride: 50_000}

// find goes to whatever the tenant has under an id, or else searches for it.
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
	v.redirect(v.Link("search", "q", tidy(v.ID)))
	return v.ID, nil
}

type searchView struct {
	inspect.Found

	Text    string
	Problem error
	Partial bool
}

func (s searchView) problem() error { return s.Problem }

func showSearch(v *visit) (any, error) {
	q := v.search
	view := searchView{Text: tidy(v.query.Get("q"))}
	if q.Text = view.Text; q.Text == "" {
		return view, nil
	}
	if kind := v.query.Get("kind"); kind != "" {
		q.After = &inspect.Ref{Kind: inspect.Kind(kind), Tenant: fault.Text(v.query.Get("after-tenant")), ID: fault.Text(v.query.Get("after"))}
	}
	if view.Found, view.Problem = inspect.Search(v.ctx, v.all, q); statusOf(view.Problem) == http.StatusServiceUnavailable {
		return nil, view.Problem
	}
	view.Partial = q.After != nil || slices.ContainsFunc(view.Scans, func(s inspect.Scan) bool { return s.Last != nil })
	return view, nil
}
