package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/store/breaks"
)

// Recovery is what failovers and restores have done to the database.
type Recovery struct {
	CallsWait bool           `json:"calls_wait"`
	Unknown   breaks.Unknown `json:"unknown"` // because of any break
	Breaks    []Break        `json:"breaks"`  // newest first

	readAt time.Time
}

// BreakState is how far a break has been dealt with.
type BreakState string

// The states.
const (
	BreakUnseen   BreakState = "unseen"   // the server has changed, and no worker has looked at it yet
	BreakOpen     BreakState = "open"     // its inquiry is open
	BreakRecalled BreakState = "recalled" // workers have written back every attempt that was lost
	BreakDoubt    BreakState = "doubt"    // whatever could have been sent in the lost time becomes unknown
)

// Break is a failover or a restore that may have lost commits, or a change of server that is still being looked into.
type Break struct {
	ID      int64      `json:"id,omitempty"` // none while it is unseen
	Cause   string     `json:"cause"`
	State   BreakState `json:"state"`
	Routine bool       `json:"routine,omitempty"` // it has no verdict yet, but nothing suggests a loss
	Proven  bool       `json:"proven,omitempty"`  // a worker misses a commit of its own

	LostFrom    time.Time `json:"lost_from"`
	LostUntil   time.Time `json:"lost_until"`
	DismissedAt time.Time `json:"dismissed_at,omitzero"`

	SilentWorkers []string       `json:"silent_workers"`
	WrittenBack   int            `json:"attempts_written_back"` // of all tenants
	Unknown       breaks.Unknown `json:"unknown"`
}

var breakStates = map[breaks.Verdict]BreakState{breaks.Open: BreakOpen, breaks.Recalled: BreakRecalled, breaks.Doubt: BreakDoubt}

// ReadRecovery returns the breaks. A tenant's view of an engine counts that tenant's unknown
// work, and any other all of it. Counting stops at limit, unless that is 0.
func ReadRecovery(ctx context.Context, e *engine.Engine, limit int) (Recovery, error) {
	status, unknown, err := ops.ShowBreaks(ctx, e, limit)
	r := Recovery{CallsWait: status.CallsWait, Breaks: []Break{}, readAt: status.Now}
	for _, n := range unknown {
		r.Unknown.Effects += n.Effects
		r.Unknown.Plans += n.Plans
	}
	for _, b := range status.Breaks {
		state := breakStates[b.Verdict]
		if b.PK == 0 {
			state = BreakUnseen
		}
		r.Breaks = append(r.Breaks, Break{
			ID: b.PK, Cause: b.Cause, State: state, Routine: b.Routine, Proven: b.Proven,
			LostFrom: b.LostFrom, LostUntil: b.LostUntil, DismissedAt: b.DismissedAt,
			SilentWorkers: append([]string{}, b.Silent...), WrittenBack: b.Attempts, Unknown: unknown[b.PK],
		})
	}
	return r, err
}

// Judged reports whether the break has its verdict.
func (b Break) Judged() bool { return b.State == BreakRecalled || b.State == BreakDoubt }

var causes = map[string]string{
	"restart":   "a restart",
	"crash":     "a crash or a start from a snapshot",
	"promotion": "a failover or a recovery to a point in time",
	"restore":   "a restore or a move to another cluster",
	"upgrade":   "a migration of the first release's data",
	"declared":  "a break that an operator declared",
}

// CauseText says what happened to the server, as a noun.
func (b Break) CauseText() string { return causes[b.Cause] }

// LostTime says in which time commits may have been lost.
func (b Break) LostTime() string {
	return fmt.Sprintf("from %s to %s", b.LostFrom.UTC().Format(time.RFC3339), b.LostUntil.UTC().Format(time.RFC3339))
}

// newest returns the newest break that matches.
func (r Recovery) newest(matches func(Break) bool) (b Break, found bool) {
	if i := slices.IndexFunc(r.Breaks, matches); i >= 0 {
		return r.Breaks[i], true
	}
	return b, false
}

// lastLoss returns the newest break that has its verdict, and of which nobody has said that it lost nothing.
func (r Recovery) lastLoss() (Break, bool) {
	return r.newest(func(b Break) bool { return b.Judged() && b.DismissedAt.IsZero() })
}
