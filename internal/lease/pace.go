package lease

import (
	"context"
	"slices"
	"time"
)

// While an old snapshot is held open, as by a long report or a standby's feedback, vacuum removes nothing. A search
// for running or overdue rows then reads every row that has been so since. Such a search only backs up what
// workers do anyway, so it is made less often as it gets slower, and its share of the time stays the same.
const (
	restFactor  = 200
	longestRest = 15 * time.Second // a worker that is only busy also searches slowly, and lost rows must not wait long
)

// pace is how long a search has taken lately.
type pace struct {
	took    [3]time.Duration
	resumes time.Time
}

// run makes a search, unless that is resting. One that has found something, or failed, is made again at the next chance.
func (p *pace) run(ctx context.Context, search func(context.Context) (found bool, _ error)) error {
	began := time.Now()
	if began.Before(p.resumes) {
		return nil
	}
	found, err := search(ctx)
	if err == nil && !found {
		// A slow time or two may be a busy moment, so the fastest counts.
		p.took = [3]time.Duration{time.Since(began), p.took[0], p.took[1]}
		p.resumes = began.Add(min(restFactor*slices.Min(p.took[:]), longestRest))
	}
	return err
}
