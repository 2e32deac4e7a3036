package console

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// breakerRow is an effect's or a plan's name, with those of its breakers that are not closed.
type breakerRow struct {
	Name    string
	Holding []engine.BreakerInfo
}

// Forced reports whether there is nothing left for an operator to open.
func (r breakerRow) Forced() bool {
	return slices.ContainsFunc(r.Holding, func(b engine.BreakerInfo) bool { return b.State == engine.BreakerForced && b.Key == "" })
}

type breakersView []breakerRow

func (all breakersView) subjectOf(name string) subject {
	s := subject{Noun: "the breaker of", ID: name, State: "closed"}
	for _, r := range all {
		if r.Name != name {
			continue
		}
		s.offers = map[string]bool{"close": len(r.Holding) > 0, "open": !r.Forced()}
		for _, b := range r.Holding {
			s.State = "open"
			// One that opens and closes by itself would leave no time to send a form.
			if b.State == engine.BreakerForced {
				s.version += fmt.Sprint(b.Key, b.Actor, b.Reason, b.OpenedAt)
			}
		}
	}
	return s
}

func showBreakers(v *visit) (any, error) {
	holding, err := v.engine.ListBreakers(v.ctx)
	if err != nil {
		return nil, err
	}
	byName := map[string][]engine.BreakerInfo{}
	for _, kind := range []inspect.Kind{inspect.KindEffect, inspect.KindPlan} {
		names, err := inspect.Names(v.ctx, v.engine, kind)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			byName[name] = nil
		}
	}
	for _, b := range holding {
		byName[b.Name] = append(byName[b.Name], b)
	}
	var rows breakersView
	for name, holding := range byName {
		rows = append(rows, breakerRow{name, holding})
	}
	slices.SortFunc(rows, func(a, b breakerRow) int { return cmp.Or(len(b.Holding)-len(a.Holding), cmp.Compare(a.Name, b.Name)) })
	return rows, nil
}

var breakerActions = map[string]action{
	"open": {
		Label: "Hold calls", Help: "None of this tenant's calls is made until somebody closes the breaker. Those under way go on.", leaves: true,
		do: func(v *visit, by operator) (string, error) {
			return "The breaker of " + v.ID + " was opened.", v.engine.OpenBreaker(v.ctx, v.ID, "", by.options()...)
		},
	},
	"close": {
		Label: "Close", Tone: "primary", Help: "The calls that it holds go now, for every key. If they keep failing, it opens again.", leaves: true, exact: true,
		do: func(v *visit, by operator) (string, error) {
			return "The breaker of " + v.ID + " was closed.", v.engine.CloseBreaker(v.ctx, v.ID, "", by.options()...)
		},
	},
}
