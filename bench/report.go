package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

type samples []float64

// quantile is by nearest rank.
func (s samples) quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(s))[max(int(math.Ceil(q*float64(len(s))))-1, 0)]
}

func (s samples) median() float64 { return s.quantile(0.5) }

func (s samples) String() string {
	switch len(s) {
	case 0:
		return ""
	case 1:
		return figure(s[0])
	}
	return fmt.Sprintf("%s (%s–%s)", figure(s.median()), figure(slices.Min(s)), figure(slices.Max(s)))
}

func figure(x float64) string {
	format := "%.0f"
	if x < 1 {
		format = "%.2f"
	} else if x < 20 {
		format = "%.1f"
	}
	return message.NewPrinter(language.English).Sprintf(format, x)
}

// goal is a bound on Towpath's figure or, if relative, on its ratio to the rival's. The zero goal is none.
type goal struct {
	bound           float64
	upper, relative bool
}

func atLeast(x float64) goal      { return goal{bound: x} }
func atMost(x float64) goal       { return goal{bound: x, upper: true} }
func timesRival(x float64) goal   { return goal{bound: x, relative: true} }
func shareOfRival(x float64) goal { return goal{bound: x, upper: true, relative: true} }

func (g goal) judge(got float64) string {
	if g == (goal{}) || math.IsNaN(got) {
		return ""
	}
	relation, met, times := "≥", got >= g.bound, ""
	if g.upper {
		relation, met = "≤", got <= g.bound
	}
	if g.relative {
		times = "×"
	}
	return fmt.Sprintf("%s %g%s: %s", relation, g.bound, times, map[bool]string{true: "met", false: "**short**"}[met])
}

type raceResult struct {
	event
	results map[string]samples
}

// report gathers results, and prints them as Markdown.
type report struct {
	races     []raceResult
	alone     [][]string
	timelines []timelineTable
	costs     []*costTable
}

type timelineTable struct {
	title string
	rows  [][]string
}

// costTable is what one kind of run costs each engine.
type costTable struct {
	title   string
	engines []string
	costs   map[string][]cost
}

func (r *report) add(title, unit string, s samples, g goal) {
	progress("%s: %s %s", title, s, unit)
	r.alone = append(r.alone, []string{title, s.String() + " " + unit, g.judge(s.median())})
}

func (r *report) addCost(title, who string, c cost) {
	i := slices.IndexFunc(r.costs, func(t *costTable) bool { return t.title == title })
	if i < 0 {
		i = len(r.costs)
		r.costs = append(r.costs, &costTable{title: title, costs: map[string][]cost{}})
	}
	t := r.costs[i]
	if t.costs[who] == nil {
		t.engines = append(t.engines, who)
	}
	t.costs[who] = append(t.costs[who], c)
}

func (r *report) print(w io.Writer) {
	table(w, []string{"Work", "Towpath", "Rival", "Ratio", "Target"}, pluck(r.races, raceResult.againstRival))
	for _, t := range r.timelines {
		table(w, []string{t.title, "Sent after, ms", "Takes, ms"}, t.rows)
	}
	others := slices.DeleteFunc(slices.Clone(entrants[2:]), func(e entrant) bool { return e.key == "river" })
	var rows [][]string
	for _, race := range r.races {
		if cells := pluck(others, func(e entrant) string { return race.results[e.key].String() }); strings.Join(cells, "") != "" {
			rows = append(rows, append([]string{race.title + ", " + race.unit}, cells...))
		}
	}
	table(w, append([]string{"Work"}, pluck(others, func(e entrant) string { return e.title })...), rows)
	table(w, []string{"Towpath alone", "Result", "Target"}, r.alone)
	for _, t := range r.costs {
		table(w, []string{t.title, "Commits", "WAL bytes", "Allocations", "Go's CPU, µs", "The database's CPU, µs"}, pluck(t.engines, t.row))
	}
}

func (r raceResult) againstRival() []string {
	own, rival := r.results[r.entrants[0]], r.results[r.entrants[1]]
	row := []string{r.title + ", " + r.unit, own.String(), "", "", ""}
	ratio := own.median() / rival.median()
	if len(rival) > 0 {
		row[2] = entrants[slices.IndexFunc(entrants, func(e entrant) bool { return e.key == r.entrants[1] })].title + " " + rival.String()
	}
	if !math.IsNaN(ratio) {
		row[3] = fmt.Sprintf("%.2f×", ratio)
	}
	if row[4] = r.goal.judge(own.median()); r.goal.relative {
		row[4] = r.goal.judge(ratio)
	}
	return row
}

func (t *costTable) row(who string) []string {
	median := func(field func(cost) float64) string { return figure(samples(pluck(t.costs[who], field)).median()) }
	return []string{
		who, median(func(c cost) float64 { return c.commits }), median(func(c cost) float64 { return c.wal }),
		median(func(c cost) float64 { return c.allocations }), median(func(c cost) float64 { return c.ownCPU }),
		median(func(c cost) float64 { return c.otherCPU }),
	}
}

func table(w io.Writer, head []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(w, "\n| %s |\n|%s\n", strings.Join(head, " | "), strings.Repeat("---|", len(head)))
	for _, row := range rows {
		fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
	}
}
