package console

import (
	"cmp"
	"slices"
	"time"
)

// scale places times on a line. It is linear, except that the few stretches in which nothing
// happens are folded if they dwarf the rest: a day's wait would leave no room for the steps around it.
type scale struct {
	stretch

	folds []stretch // in order
	busy  time.Duration
}

type stretch struct{ from, to time.Time }

func (s stretch) length() time.Duration { return s.to.Sub(s.from) }

const (
	maxFolds  = 3
	foldWidth = 0.16
	// A stretch is folded if it is this many times as long as all shorter ones together.
	foldRatio = 3
)

func newScale(moments []time.Time) scale {
	slices.SortFunc(moments, time.Time.Compare)
	s := scale{stretch: stretch{moments[0], moments[len(moments)-1]}}
	s.busy = s.length()
	var gaps []stretch
	for i := range len(moments) - 1 {
		gaps = append(gaps, stretch{moments[i], moments[i+1]})
	}
	slices.SortStableFunc(gaps, func(a, b stretch) int { return cmp.Compare(b.length(), a.length()) })
	rest := s.length()
	for i, gap := range gaps[:min(len(gaps), maxFolds)] {
		if rest -= gap.length(); rest > 0 && gap.length() > time.Second && gap.length()/foldRatio > rest {
			s.folds, s.busy = gaps[:i+1], rest
		}
	}
	slices.SortFunc(s.folds, func(a, b stretch) int { return a.from.Compare(b.from) })
	return s
}

// at returns a time's place, from 0 to 1.
func (s scale) at(t time.Time) (place float64) {
	busy := t.Sub(s.from)
	for _, f := range s.folds {
		inside := min(max(t.Sub(f.from), 0), f.length())
		busy -= inside
		place += foldWidth * float64(inside) / float64(f.length())
	}
	return place + (1-foldWidth*float64(len(s.folds)))*float64(busy)/float64(max(s.busy, 1))
}

func (s scale) bar(from, to time.Time, tone, title string) bar {
	const least = 0.004 // so that an instant can be seen
	x := min(s.at(from), 1-least)
	return bar{percent(x), percent(max(s.at(to)-x, least)), tone, title}
}

type tick struct{ X, Label string }

var tickSteps = []time.Duration{
	time.Millisecond, 5 * time.Millisecond, 20 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond,
	500 * time.Millisecond, time.Second, 2 * time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute,
	5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, day, 2 * day, 7 * day, 30 * day, 365 * day,
}

// ticks marks round times since the start, up to the first fold, and then where each fold ends. They leave room for the folds' labels.
func (s scale) ticks() (all []tick) {
	const room = 0.08
	step := s.busy
	if i := slices.IndexFunc(tickSteps, func(step time.Duration) bool { return s.busy/step < 6 }); i >= 0 {
		step = tickSteps[i]
	}
	from := s.from
	for _, next := range append(slices.Clone(s.folds), stretch{s.to, s.to}) {
		for t := from; t.Before(next.from) && s.at(t)+room <= s.at(next.from); t = t.Add(step) {
			if label := "+" + span(t.Sub(s.from)); len(all) == 0 || all[len(all)-1].Label != label {
				all = append(all, tick{percent(s.at(t)), label})
			}
		}
		from = next.to
	}
	return all
}
