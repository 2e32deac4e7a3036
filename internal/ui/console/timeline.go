package console

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// timeline is a run's spans, placed on one scale.
type timeline struct {
	Lanes []lane
	Ticks []tick
	Folds []bar
}

// lane is one span's row.
type lane struct {
	inspect.Span

	Title string
	Key   string // the same in every reading, so that a refresh keeps the row open
	Depth int    // of its branch
	State string // its own status, or that of the work that it points to
	Took  time.Duration
	Bar   bar
	// Tries are its latest attempts, and Marks their bars.
	Tries        []engine.Attempt
	Marks        []bar
	EarlierTries int
}

type bar struct{ X, Width, Tone, Title string }

const maxTries, maxDepth = 10, 4

// The kinds of entry during which a run does nothing.
var waits = []string{"sleep", "signal", "update", "event", "select"}

func drawTimeline(d inspect.RunDetail) (t timeline) {
	if len(d.Timeline) == 0 {
		return t
	}
	end := cmp.Or(d.FinishedAt, d.ReadAt)
	moments := []time.Time{end}
	// An attempt that never reported back has no end, and its effect may outlast the run.
	endOf := func(a engine.Attempt) time.Time {
		if a.Outcome == "running" {
			return d.ReadAt
		}
		return cmp.Or(a.EndedAt, a.StartedAt)
	}
	for _, s := range d.Timeline {
		l := lane{Span: s, Title: s.Label(), State: stateOf(s, !d.FinishedAt.IsZero()), Depth: min(strings.Count(s.Branch, "/"), maxDepth)}
		l.Key = fmt.Sprintf("span-%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %d %s", s.Branch, s.Name, s.Occurrence, s.Kind)))
		l.Took = cmp.Or(s.EndedAt, end).Sub(s.StartedAt)
		l.EarlierTries = max(len(s.Attempts)-maxTries, 0)
		l.Tries = s.Attempts[l.EarlierTries:]
		moments = append(moments, s.StartedAt, cmp.Or(s.EndedAt, end))
		for _, a := range l.Tries {
			moments = append(moments, a.StartedAt, endOf(a))
		}
		t.Lanes = append(t.Lanes, l)
	}

	sc := newScale(moments)
	for i := range t.Lanes {
		l := &t.Lanes[i]
		l.Bar = sc.bar(l.StartedAt, cmp.Or(l.EndedAt, end), tone(l.State), "")
		if slices.Contains(waits, l.Kind) && l.State == "completed" {
			l.Bar.Tone = "wait"
		}
		for _, a := range l.Tries {
			l.Marks = append(l.Marks, sc.bar(a.StartedAt, endOf(a), tone(a.Outcome), fmt.Sprintf("Attempt %d: %s", a.Number, a.Outcome)))
		}
	}
	for _, f := range sc.folds {
		t.Folds = append(t.Folds, sc.bar(f.from, f.to, "", span(f.length())))
	}
	t.Ticks = sc.ticks()
	return t
}

func stateOf(s inspect.Span, runEnded bool) string {
	switch {
	case s.Ref != nil:
		return s.Ref.Status
	case slices.Contains(waits, s.Kind) && errors.Is(s.Error, fault.Timeout):
		return "timed out"
	case errors.Is(s.Error, fault.Cancelled):
		return "cancelled"
	case !s.EndedAt.IsZero():
		return s.Status
	case runEnded:
		return "unfinished"
	case slices.Contains(waits, s.Kind):
		return "waiting"
	case s.Status == "started":
		return "running"
	}
	return s.Status
}
