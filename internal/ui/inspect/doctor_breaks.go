package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/breaks"
)

// A break that has left nothing unknown is mentioned for this long.
const breakNews = 24 * time.Hour

const breaksCheck = "breaks"

func (d *doctor) breaks(ctx context.Context) ([]Finding, error) {
	r, err := ReadRecovery(ctx, d.e, CountLimit)
	if len(d.workers) == 0 { // the first to start deals with a plain restart, which needs no person
		r.Breaks = slices.DeleteFunc(r.Breaks, func(b Break) bool { return b.Routine })
	}
	return orOK(r.findings(), breaksCheck, "no failover or restore needs a person"), err
}

// BreakFindings returns what an operator should know of breaks just now, which is usually nothing.
func BreakFindings(ctx context.Context, e *engine.Engine) ([]Finding, error) {
	r, err := ReadRecovery(ctx, e, CountLimit)
	return r.findings(), err
}

// findings has one about calls that wait, and then one about what has been lost. Either may be missing.
func (r Recovery) findings() (all []Finding) {
	const (
		details      = " For details: towpath recover"
		awaitWorkers = "Start the workers, or wait for them to report." + details
	)
	if b, found := r.newest(func(b Break) bool { return !b.Judged() && !b.Routine && b.DismissedAt.IsZero() }); found {
		f := Finding{Check: breaksCheck, Level: Problem, Remedy: awaitWorkers}
		f.Summary = fmt.Sprintf("calls wait for an inquiry into %s, which may have lost the commits %s", b.CauseText(), b.LostTime())
		all = append(all, f)
	} else if b, found := r.newest(func(b Break) bool { return b.State == BreakOpen }); found {
		f := Finding{Check: breaksCheck, Level: Problem, Remedy: awaitWorkers}
		f.Summary = fmt.Sprintf("calls wait for an inquiry into %s, though nothing suggests that commits were lost", b.CauseText())
		all = append(all, f)
	}

	if r.Unknown != (breaks.Unknown{}) {
		f := Finding{Check: breaksCheck, Level: Problem, Count: min(r.Unknown.Effects+r.Unknown.Plans, CountLimit)}
		f.Summary = fmt.Sprintf("%s and %s are unknown because of a break", counted(r.Unknown.Effects, "effect"), counted(r.Unknown.Plans, "plan"))
		if b, found := r.newest(func(b Break) bool { return b.Unknown != breaks.Unknown{} }); found {
			f.Summary += ", which may have lost the commits " + b.LostTime()
		}
		f.Remedy = "A Check settles those that have one. Resolve the rest from the providers' records." + details
		return append(all, f)
	}
	if b, found := r.lastLoss(); found && r.readAt.Sub(b.LostUntil) < breakNews {
		f := Finding{Check: breaksCheck, Level: Warning, Remedy: "Look for work that your application began in that time, which may be gone." + details}
		f.Summary = fmt.Sprintf("%s may have lost the commits %s; nothing is unknown because of it now", b.CauseText(), b.LostTime())
		return append(all, f)
	}
	return all
}
