// Package effects owns the outbox: effects, their attempts, and the evidence
// and resolutions that settle them.
//
// Every change of status is a method of State, with no I/O. The Store loads a
// State, lets one of them change it, and saves it if nobody else has meanwhile.
//
//	from                     to                                     by
//	pending, retrying        running                                Start
//	running                  succeeded, retrying, dead_letter,      Report, Lose
//	                         unknown, cancelled
//	unknown                  the same                               Report (late), Resolve
//	pending, retrying        succeeded                              Resolve, Report (late)
//	pending, retrying        dead_letter, or unknown if in doubt    Refuse
//	pending, retrying        held, and from there pending           Hold, Approve
//	pending, retrying        held, and from there pending           its line, in SQL: see package limits
//	pending, retrying        cancelled, or unknown if in doubt      GiveUp, Cancel, Start
//	dead_letter              cancelled                              Cancel
//	dead_letter, cancelled   pending                                Revive, Reopen
//	settling                 succeeded                              Settle
//	succeeded                compensating                           BeginCompensation
//	compensating             compensated, compensation_failed       its compensation's status
//
// Held counts as pending throughout. An effect that spends becomes settling wherever another becomes succeeded.
package effects

import (
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/store/losses"
)

// Status is where an effect stands.
type Status string

// The statuses of an effect.
const (
	Pending            Status = "pending"
	Held               Status = "held"
	Running            Status = "running"
	Retrying           Status = "retrying"
	Unknown            Status = "unknown"
	Settling           Status = "settling"
	Succeeded          Status = "succeeded"
	DeadLetter         Status = "dead_letter"
	Cancelled          Status = "cancelled"
	Compensating       Status = "compensating"
	Compensated        Status = "compensated"
	CompensationFailed Status = "compensation_failed"
)

// Statuses lists every status.
var Statuses = []Status{
	Pending, Held, Running, Retrying, Unknown, Settling, Succeeded, DeadLetter, Cancelled, Compensating, Compensated, CompensationFailed,
}

// Applied reports whether the call went through, and all that follows from that is done.
func (s Status) Applied() bool {
	return s == Succeeded || s == Compensating || s == Compensated || s == CompensationFailed
}

// Undone reports whether the call has been compensated, or is being so.
func (s Status) Undone() bool { return s == Compensating || s == Compensated }

// wentThrough reports whether the call is known to have gone through, settled or not.
func (s Status) wentThrough() bool { return s == Settling || s.Applied() }

// Final reports whether the effect has its outcome.
func (s Status) Final() bool { return s.Applied() || s == DeadLetter || s == Cancelled }

// Queued reports whether the effect waits for its next attempt.
func (s Status) Queued() bool { return s == Pending || s == Held || s == Retrying }

// ofOriginal is the status that an effect shows while its compensation has this one.
func (s Status) ofOriginal() Status {
	switch {
	case s.Applied():
		return Compensated
	case s.Final():
		return CompensationFailed
	}
	return Compensating
}

// Policy is what a handler's definition says about attempts. It is stored with
// each attempt, so that a reaper or an operator can decide without the definition.
type Policy struct {
	retry.Policy

	RepeatSafe bool          `json:"repeat_safe,omitempty"`
	Window     time.Duration `json:"window,omitempty"` // 0 is for ever
	NoResult   bool          `json:"no_result,omitempty"`
	Settles    bool          `json:"settles,omitempty"`
	// Account is a digest of where an adapter sent the attempt, and under which secrets.
	Account string `json:"account,omitempty"`
}

// State is the part of an effect that changes.
type State struct {
	Status    Status
	Policy    Policy
	Output    string // JSON
	Error     string // JSON
	Note      string
	Reference string

	ActionID       string
	ApprovedDigest string // hex

	Attempt       int
	RevivedAfter  int     // attempts that no longer count against the limit
	DoubtFrom     int     // the first attempt that may have gone through, or 0
	EarlyEvidence Outcome // evidence that awaits the running attempt's end
	Owner         string
	Token         int64
	Turn          limits.Turn // in its line, if its definition has limits

	GivenUp    bool // no further attempt may start
	ActedOn    bool // its run has recorded its failure
	Unreadable bool // a reader could not decode Output
	Flagged    bool // evidence contradicts Status
	Marker     bool // retention has taken its payloads; loaded but never saved

	BehindBreaker   bool // a breaker holds calls of its name, so it needs a turn; loaded but never saved
	NeedsAuthorizer bool // only a worker that has one may send it; loaded but never saved

	// What a failover or a restore means for it. The last two are loaded but never saved.
	BreakSeen int64 // the last that it has been looked at for
	Loss      losses.Loss
	CallToken int64 // 0 while calls must wait for a new server's inquiry

	Acknowledged bool // a person has dealt with all that has flagged it so far

	DueAt        time.Time
	FirstSentAt  time.Time
	RevivedAt    time.Time // when it last got a fresh set of attempts
	Deadline     time.Time // of the last attempt
	ReportedAt   time.Time // when the last attempt's handler returned
	StrayUntil   time.Time // the latest deadline of an earlier attempt that had not reported back
	UnknownSince time.Time
	FinishedAt   time.Time

	// Ending is how an attempt ended, for its own row. It is saved but never loaded.
	Ending Ending
}

// Failure qualifies the error of an effect that has ended without going through, if evidence says that it did.
func (s *State) Failure(err *fault.Error) *fault.Error {
	if s.Flagged || s.DoubtFrom != 0 {
		return fault.Doubt(err)
	}
	return err
}

// Ending is the end of one attempt.
type Ending struct {
	Attempt int
	Outcome string
	Error   string
	At      time.Time // zero if the handler never reported back
}

// moveTo is the one place where a status is set.
func (s *State) moveTo(status Status, now time.Time) {
	if status != Unknown {
		s.UnknownSince = time.Time{}
	} else if s.Status != Unknown {
		s.UnknownSince = now
	}
	if status != Running {
		s.Turn = "" // a turn is for one attempt
	}
	if !status.Final() {
		s.FinishedAt = time.Time{}
	} else if s.FinishedAt.IsZero() {
		s.FinishedAt = now
	}
	s.Status, s.Owner, s.EarlyEvidence, s.Note, s.DueAt = status, "", "", "", time.Time{}
}

func (s *State) succeed(now time.Time, output string) {
	if s.Policy.Settles {
		s.moveTo(Settling, now)
		s.DueAt = now
	} else {
		s.moveTo(Succeeded, now)
	}
	s.Output, s.Error, s.DoubtFrom = output, "", 0
}

// stop ends an effect that will not be tried again. While any attempt may have
// gone through, calling it a failure would be a guess, so it is quarantined.
func (s *State) stop(now time.Time, status Status) {
	if s.mayBeSent() {
		s.DoubtFrom = max(s.DoubtFrom, s.Attempt, 1)
	}
	if s.DoubtFrom != 0 {
		s.moveTo(Unknown, now)
		return
	}
	s.moveTo(status, now)
	if status == Cancelled {
		s.Error = encode(fault.New(fault.Cancelled, "the effect was cancelled, and did not happen"))
	}
}

// tryAgain queues the next attempt.
func (s *State) tryAgain(now, due time.Time) {
	if s.GivenUp {
		s.stop(now, Cancelled)
		return
	}
	s.moveTo(Retrying, now)
	s.DueAt = due
}

// flag asks for a person, even if one has dealt with earlier evidence.
func (s *State) flag() { s.Flagged, s.Acknowledged = true, false }

func encode(err error) string { return string(fault.Encode(err)) }
