package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// A step has no row until it has ended. So a worker tells operators of those that take long, when it next polls. Quick steps cost nothing.
const (
	longStep     = 400 * time.Millisecond
	mostUnderWay = 50
)

// underWay is the attempts that a run's branches are making.
type underWay struct {
	mu    sync.Mutex
	steps map[*runs.StepUnderWay]bool // whether it has been told of
}

// beginStep notes an attempt, until end is called.
func (h *runHost) beginStep(s *replay.StepAttempt) (end func()) {
	step := &runs.StepUnderWay{
		Branch: s.Key.Branch, Name: s.Key.Name, Occurrence: s.Key.Occurrence, Attempt: s.Attempt, Since: h.Now(), AfterSeq: h.activation.LastSeq(),
	}
	u := &h.underWay
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.steps == nil {
		u.steps = map[*runs.StepUnderWay]bool{}
	}
	u.steps[step] = false
	return func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		delete(u.steps, step)
	}
}

// oldest returns the steps that began first, if any of them began before a time and has not been told of.
func (u *underWay) oldest(before time.Time) (all []*runs.StepUnderWay) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for step := range u.steps {
		if step.Since.Before(before) {
			all = append(all, step)
		}
	}
	slices.SortFunc(all, func(a, b *runs.StepUnderWay) int { return a.Since.Compare(b.Since) })
	if all = all[:min(len(all), mostUnderWay)]; slices.ContainsFunc(all, func(step *runs.StepUnderWay) bool { return !u.steps[step] }) {
		return all
	}
	return nil
}

func (h *runHost) tellOfLongSteps(ctx context.Context) {
	u := &h.underWay
	long := u.oldest(h.Now().Add(-longStep))
	steps := make([]runs.StepUnderWay, len(long))
	for i, step := range long {
		steps[i] = *step
	}
	if long == nil || !h.runner.Runs.NoteUnderWay(ctx, h.claim(), steps) {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, step := range long {
		if _, running := u.steps[step]; running {
			u.steps[step] = true
		}
	}
}
