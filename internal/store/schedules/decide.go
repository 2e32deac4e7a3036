package schedules

import (
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/store/schedules/cron"
)

// Why a tick started no run. Package scheduler says what they mean.
const (
	skipOverlap   = "overlap"
	skipMissed    = "missed"
	skipPaused    = "paused"
	skipBacklog   = "backlog"
	skipReplaced  = "replaced"
	skipDeleted   = "deleted"
	skipConflict  = "conflict"
	skipUnhandled = "unhandled"
)

const (
	// The newest tick is not missed until it is this late, so a restart or a failover loses none.
	onTime = time.Minute
	// One transaction looks at this many ticks, however long the outage was.
	scanAtOnce = 5 * MaxTicks
	// Of ticks that are skipped together, the newest get a record each, and the rest share one.
	listedAtOnce = 100
)

// Skip is a record of ticks that started no run.
type Skip struct {
	First, Last time.Time
	Count       int
	Reason      string
	RecordedAt  time.Time
}

func skipAll(ticks []time.Time, reason string) (skips []Skip) {
	if folded := len(ticks) - listedAtOnce; folded > 0 {
		skips, ticks = []Skip{{First: ticks[0], Last: ticks[folded-1], Count: folded, Reason: reason}}, ticks[folded:]
	}
	for _, tick := range ticks {
		skips = append(skips, Skip{First: tick, Last: tick, Count: 1, Reason: reason})
	}
	return skips
}

// calendar is a schedule's rules about time. Its methods are pure.
type calendar struct {
	Key
	Spec

	next cron.Ticks
}

// dueAt is when a tick's run starts. Jitter stops short of the next tick, so ticks keep their order.
func (c calendar) dueAt(tick time.Time) time.Time {
	if c.Jitter == 0 || tick.IsZero() {
		return tick
	}
	jitter := c.Jitter
	if following := c.next(tick); !following.IsZero() {
		jitter = min(jitter, following.Sub(tick))
	}
	return tick.Add(c.delay(tick, jitter))
}

// catchUp sorts the ticks that have come due, from first on, into those that are
// missed and those to run. Next is the first that it leaves for later.
func (c calendar) catchUp(first, now time.Time) (missed, run []time.Time, next time.Time) {
	var due []time.Time
	for next = first; !next.IsZero() && !next.After(now); next = c.next(next) {
		due = append(due, next)
		if len(due) == scanAtOnce {
			// With MaxTicks more to come, no policy runs these.
			return due[:scanAtOnce-MaxTicks], nil, due[scanAtOnce-MaxTicks]
		}
	}
	if last := len(due) - 1; last >= 0 && c.dueAt(due[last]).After(now) {
		due, next = due[:last], due[last]
	}
	if len(due) == 0 {
		return nil, nil, next
	}
	from := len(due)
	if c.CatchUp == catchUpLatest || now.Sub(c.dueAt(due[from-1])) <= onTime {
		from--
	}
	if c.CatchUp == catchUpAll {
		inWindow, _ := slices.BinarySearchFunc(due, now.Add(-c.CatchUpWindow), time.Time.Compare)
		from = max(min(from, inWindow), len(due)-MaxTicks)
	}
	return due[:from], due[from:], next
}

// standing is what new ticks find ahead of them.
type standing struct {
	unfinished       bool // some run of the schedule
	waiting, backlog int  // all the ticks that wait, and how many of them are backlog
}

// admission is what becomes of new ticks.
type admission struct {
	wait    []time.Time
	backlog bool
	skips   []Skip
	replace bool // the waiting ticks that are not backlog
	cancel  bool // the unfinished runs
}

// admit applies the overlap policy to one or more new ticks.
func (s standing) admit(overlap string, ticks []time.Time) (a admission) {
	switch last := len(ticks) - 1; {
	case !s.unfinished && s.waiting == 0:
		// Ticks that are caught up together do not overlap each other: they take turns.
		a.wait, a.backlog = ticks, last > 0
	case overlap == overlapSkip, overlap == overlapKeepOne && s.waiting > s.backlog:
		a.skips = skipAll(ticks, skipOverlap)
	case overlap == overlapKeepOne:
		a.wait, a.skips = ticks[:1], skipAll(ticks[1:], skipOverlap)
	case overlap == overlapCancel:
		a.wait, a.skips = ticks[last:], skipAll(ticks[:last], skipReplaced)
		a.replace, a.cancel = true, s.unfinished && s.backlog == 0
	default:
		room := min(max(MaxTicks-s.waiting, 0), len(ticks))
		a.wait, a.skips = ticks[:room], skipAll(ticks[room:], skipBacklog)
	}
	return a
}
