package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// chart is a series as columns, in percentages of the plot.
type chart struct {
	Title, Tone      string
	Figure, Unit     string // the headline
	Failed           string // if any did
	Top              string // the value at the top of the plot
	From, Middle, To string
	Columns          []column
	Unread           string // how much of the plot, from the left, holds only lower bounds
	Limit            int
}

type column struct{ X, Y, Height, FailedHeight, Title string }

func throughputChart(a inspect.Activity, s inspect.Series, title, tone string) chart {
	c := drawChart(a, s, title, tone)
	var total, failed int
	for i := range s.Counts {
		total, failed = total+s.Counts[i], failed+s.Failed[i]
	}
	c.Figure, c.Unit = number(total), "in "+span(a.Step*inspect.Buckets)+", by "+span(a.Step)
	if s.Partial > 0 {
		c.Figure += "+"
	}
	if failed > 0 {
		c.Failed = number(failed)
	}
	return c
}

func backlogChart(a inspect.Activity) chart {
	c := drawChart(a, a.Backlog, "Backlog", "wait")
	if c.Figure, c.Unit = number(a.Backlog.Counts[inspect.Buckets-1]), "jobs due now"; a.Backlog.Partial == inspect.Buckets {
		c.Figure += "+"
	}
	return c
}

func drawChart(a inspect.Activity, s inspect.Series, title, tone string) chart {
	layout := "15:04"
	if a.Step < time.Minute {
		layout = time.TimeOnly
	}
	clock := func(bucket int) string { return a.From.Add(time.Duration(bucket) * a.Step).UTC().Format(layout) }
	top := roundUp(slices.Max(s.Counts[:]))
	c := chart{Title: title, Tone: tone, Top: number(top), From: clock(0), Middle: clock(inspect.Buckets / 2), To: "now", Limit: inspect.SeriesLimit}
	if s.Partial > 0 {
		c.Unread = percent(float64(s.Partial) / inspect.Buckets)
	}
	share := func(n int) float64 {
		const least = 0.02 // so that one is told from none
		return max(float64(n)/float64(top), least*float64(min(n, 1)))
	}
	for i, n := range s.Counts {
		col := column{X: percent(float64(i) / inspect.Buckets), Y: percent(1 - share(n)), Height: percent(share(n))}
		col.Title = fmt.Sprintf("%s to %s UTC: %s", clock(i), clock(i+1), number(n))
		if i < s.Partial {
			col.Title += " or more"
		}
		if s.Failed[i] > 0 {
			col.FailedHeight = percent(share(s.Failed[i]))
			col.Title += ", of which " + number(s.Failed[i]) + " did not complete"
		}
		c.Columns = append(c.Columns, col)
	}
	return c
}

// roundUp returns a round number that is at least n, and at least 1.
func roundUp(n int) int {
	for power := 1; ; power *= 10 {
		for _, tenths := range []int{10, 12, 15, 20, 25, 30, 40, 50, 60, 80} {
			if round := tenths * power / 10; round >= n {
				return round
			}
		}
	}
}
