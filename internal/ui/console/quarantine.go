package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/jobs"
	"github.com/towpath-dev/towpath/scheduler"
)

const quarantinePage = 100

type quarantineView struct {
	pileView

	Rows           []inspect.Item // of this page, the flagged ones first
	Next           string
	Effect         *effectView // the one that is open, without its payloads
	Plan           *planView
	Reconciliation *scheduler.Reconciliation

	CanAsk  bool   // a worker that is up has a Check for one of them
	Example string // of a result of the largest group's

	all []inspect.Item
}

// With no id, the subject is the quarantine as a whole.
func (q quarantineView) subjectOf(id string) subject {
	switch {
	case id == "":
		some := len(q.Items) > 0
		return subject{offers: map[string]bool{"ask": q.CanAsk, "ask-some": q.CanAsk, "resolve-some": some, "upload": true, "reconcile": !q.Reconciliation.Enabled}}
	case q.Plan != nil:
		return q.Plan.subjectOf(id)
	}
	return q.Effect.subjectOf(id)
}

func showQuarantine(v *visit) (any, error) {
	var view quarantineView
	var err error
	if view.pileView, err = v.readPile(inspect.Unknown); err != nil {
		return nil, err
	}
	if view.all, err = inspect.Flagged(v.ctx, v.engine); err != nil {
		return nil, err
	}
	if view.Reconciliation, err = scheduler.GetReconciliation(v.ctx, v.all); err != nil {
		return nil, err
	}
	if err := view.readChoices(v); err != nil {
		return nil, err
	}
	group := v.query.Get("group")
	view.all = slices.DeleteFunc(append(view.all, view.Items...), func(item inspect.Item) bool { return group != "" && item.Group != group })
	from, _ := strconv.Atoi(v.query.Get("cursor"))
	if view.Rows = view.all[min(max(from, 0), len(view.all)):]; len(view.Rows) > quarantinePage {
		view.Rows, view.Next = view.Rows[:quarantinePage], strconv.Itoa(from+quarantinePage)
	}
	switch {
	case v.ID != "":
		return view, view.open(v)
	case len(view.Rows) > 0 && v.r.Method != http.MethodPost:
		// The first gets an address of its own, so that neither Back nor a reload can put another in its place.
		v.takeNotice()
		v.leave(v.Opening(view.Rows[0]), v.Notice)
	}
	return view, nil
}

func (q *quarantineView) readChoices(v *visit) error {
	if len(q.Groups) == 0 {
		return nil
	}
	workers, err := inspect.Workers(v.ctx, v.all)
	if err != nil {
		return err
	}
	q.CanAsk = slices.ContainsFunc(q.Groups, func(g inspect.Group) bool { return inspect.Checked(workers, g.Kind, g.Name) })
	q.Example, err = v.resultExample(map[inspect.Kind]jobs.Kind{inspect.KindEffect: jobs.KindEffect, inspect.KindPlan: jobs.KindPlan}[q.Groups[0].Kind], q.Groups[0].Name)
	return err
}

func (q *quarantineView) open(v *visit) error {
	if v.query.Get("kind") == string(inspect.KindPlan) {
		plan, err := readPlan(v)
		q.Plan = &plan
		return err
	}
	effect, err := readEffect(v)
	if err != nil {
		return err
	}
	effect.Input, effect.Output, effect.Headers, q.Effect = nil, nil, nil, &effect
	for i := range effect.Evidence {
		effect.Evidence[i].Result = nil
	}
	return nil
}

// Opening returns the quarantine's address with an item open, or with none.
func (v *visit) Opening(item inspect.Item) string {
	query := maps.Clone(v.query)
	query.Set("id", item.ID)
	if query.Del("kind"); item.Kind == inspect.KindPlan {
		query.Set("kind", string(item.Kind))
	}
	return address(v.Name, v.Tenant, query)
}

// IsOpen reports whether an item is the one that the quarantine shows.
func (v *visit) IsOpen(item inspect.Item) bool {
	return item.ID == v.ID && string(item.Kind) == cmp.Or(v.query.Get("kind"), string(inspect.KindEffect))
}

// onOpenItem does an action of the effect's or the plan's page, and goes on to the next in the list.
func onOpenItem(do string) action {
	a := effectActions[do]
	a.do = func(v *visit, by operator) (string, error) {
		q, actions := dataOf[quarantineView](v), effectActions
		if q.Plan != nil {
			actions = planActions
		}
		var next inspect.Item
		if at := slices.IndexFunc(q.all, v.IsOpen); at+1 < len(q.all) {
			next = q.all[at+1]
		} else if at > 0 {
			next = q.all[at-1]
		}
		notice, err := actions[do].do(v, by)
		if err == nil && next.ID == "" {
			v.query.Del("group")
		}
		v.next = v.Opening(next)
		return notice, err
	}
	return a
}

var reconciliationActions = map[string]action{"reconcile": {
	Label: "Turn on reconciliation", do: enableReconciliation,
	Help: "Workers ask the providers about every tenant's unknown effects, at this interval. Your choice outlasts their own settings.",
}}

var quarantineActions = map[string]action{
	"resolve":      onOpenItem("resolve"),
	"acknowledge":  onOpenItem("acknowledge"),
	"reconcile":    reconciliationActions["reconcile"],
	"ask-some":     {Label: "Ask the providers…", do: askSome, previews: true},
	"resolve-some": {Label: "Resolve together…", do: resolveSome, previews: true},
	"ask": {
		Label: "Ask providers now", do: askAll,
		Help: "Workers call the check of each of this tenant's unknown effects and plans, and settle those that get an answer.",
	},
	"upload": {
		Label: "Upload records", do: upload, previews: true,
		Help: "CSV or JSON Lines from the provider. Each row needs an outcome, and a key or an id. It may have an attempt, a reference and a result. You see a preview first.",
	},
}

func enableReconciliation(v *visit, by operator) (string, error) {
	every, err := cmdline.Duration("the interval", v.field("every"))
	if err != nil {
		return "", fault.New(fault.Invalid, "%v", err)
	}
	return "Reconciliation was turned on, every " + period(every) + ".", scheduler.EnableReconciliation(v.ctx, v.all, every, by.options()...)
}
