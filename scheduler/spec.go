package scheduler

import (
	"time"

	"github.com/towpath-dev/towpath/internal/store/schedules"
)

// Spec says when a schedule ticks. It needs either Cron or Every.
type Spec struct {
	// Cron is a crontab line: five fields, six with the seconds first, or a name such as @daily.
	// The day fields also take L for the month's last day, and FRI#2 for its second Friday.
	Cron string `json:"cron,omitzero"`
	// Every is an interval of a second or more, counted from From. Whole days keep their time of day in Zone.
	Every time.Duration `json:"every,omitzero"`
	// From is the earliest that a tick may be. With Every it is the first tick,
	// and the default is midnight in Zone on Monday 1 January 2001.
	From time.Time `json:"from,omitzero"`
	// Zone is an IANA name, such as "Europe/Paris". The default is UTC.
	Zone string `json:"zone,omitzero"`

	// Until is the latest that a tick may be. The default is no end.
	Until time.Time `json:"until,omitzero"`
	// Jitter delays each run by up to this much, but never as far as the next tick.
	Jitter time.Duration `json:"jitter,omitzero"`

	Overlap Overlap `json:"overlap,omitzero"`
	CatchUp CatchUp `json:"catch_up,omitzero"`
	// CatchUpWindow is how far back [CatchUpAll] goes. That policy needs it, and no other takes it.
	CatchUpWindow time.Duration `json:"catch_up_window,omitzero"`
}

// Overlap says what becomes of a tick while any run of the schedule is
// unfinished, which includes waiting and blocked.
type Overlap string

// The overlap policies. Only OverlapAllow ever starts a run beside another.
const (
	OverlapSkip    Overlap = "skip"     // the tick is skipped; the default
	OverlapKeepOne Overlap = "keep_one" // it waits, unless another does already
	OverlapKeepAll Overlap = "keep_all" // it waits behind the others
	OverlapAllow   Overlap = "allow"    // its run starts at once
	OverlapCancel  Overlap = "cancel"   // unfinished runs are cancelled, and the newest tick starts once they have ended
)

// CatchUp says which missed ticks are run after an outage. A tick is missed once
// it is a minute late, or the next one is due too.
type CatchUp string

// The catch-up policies.
const (
	CatchUpLatest CatchUp = "latest" // the default
	CatchUpAll    CatchUp = "all"    // those within Spec.CatchUpWindow, oldest first
	CatchUpNone   CatchUp = "none"
)

// Preview returns a spec's next n ticks after a time, in its zone and without
// jitter. It gives the error that [Set] would for a spec that is not valid.
func Preview(spec Spec, after time.Time, n int) ([]time.Time, error) {
	return schedules.Preview(spec.stored(), after, n)
}

func (s Spec) stored() schedules.Spec {
	return schedules.Spec{
		Cron: s.Cron, Every: s.Every, From: s.From, Until: s.Until, Zone: s.Zone, Jitter: s.Jitter,
		Overlap: string(s.Overlap), CatchUp: string(s.CatchUp), CatchUpWindow: s.CatchUpWindow,
	}
}

func specOf(s schedules.Spec) Spec {
	return Spec{
		Cron: s.Cron, Every: s.Every, From: s.From, Until: s.Until, Zone: s.Zone, Jitter: s.Jitter,
		Overlap: Overlap(s.Overlap), CatchUp: CatchUp(s.CatchUp), CatchUpWindow: s.CatchUpWindow,
	}
}
