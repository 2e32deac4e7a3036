package effects

import (
	"cmp"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/store/losses"
)

// Starter is a worker that is about to call a handler.
type Starter struct {
	Owner   string
	Token   int64 // random
	Policy  Policy
	Timeout time.Duration
	Limited bool // the attempt needs a turn

	HasAuthorizer bool
	// StartedAgain says that the provider knows of the call, so it must have been made in commits that are lost.
	StartedAgain bool
}

// Due reports whether the effect is waiting for an attempt whose time has come.
func (s *State) Due(now time.Time) bool { return s.Status.Queued() && !s.DueAt.After(now) }

// LacksTurn reports whether a limit stands in the way of an attempt. One that is
// in a line waits there, even for a worker whose definition has no limit.
func (s *State) LacksTurn(limited bool) bool {
	return s.Turn == limits.Waiting || (limited && s.Turn != limits.Taken)
}

// Start begins an attempt if one is due and safe. It reports whether the
// starter holds the running attempt, also when an earlier save of this very
// start committed unheard.
func (s *State) Start(now time.Time, by Starter) bool {
	if s.Status == Running {
		return s.Token == by.Token && s.Owner == by.Owner
	}
	if !s.Due(now) || s.CallToken == 0 || s.LacksTurn(by.Limited) || (s.NeedsAuthorizer && !by.HasAuthorizer) {
		return false
	}
	loss := s.Loss
	if by.StartedAgain {
		loss = loss.Suspect(now)
	}
	lostClass, lost := loss.Verdict()
	if s.GivenUp && !lost {
		s.stop(now, Cancelled)
		return false
	}
	s.Policy = by.Policy
	deadline := now.Add(by.Timeout)
	if s.DoubtFrom != 0 {
		if !s.repeatable(now) {
			s.moveTo(Unknown, now)
			return false
		}
		if closes := s.FirstSentAt.Add(s.Policy.Window); s.Policy.Window > 0 && closes.Before(deadline) {
			deadline = closes
		}
	}
	if s.ReportedAt.IsZero() {
		s.StrayUntil = latest(s.StrayUntil, s.Deadline)
	}
	if s.DoubtFrom == 0 {
		// It names a call that did not go through. A query about that one would wrongly release this one.
		s.Reference = ""
	}
	s.moveTo(Running, now)
	s.Attempt++
	s.Owner, s.Token, s.Deadline, s.ReportedAt = by.Owner, by.Token, deadline, time.Time{}
	if s.FirstSentAt.IsZero() {
		s.FirstSentAt = now
	}
	s.BreakSeen, s.Loss = max(s.BreakSeen, loss.Break), losses.Loss{}
	if lost {
		s.standIn(now, loss, lostClass, by.Timeout)
	}
	return !lost
}

// repeatable reports whether a call at the given time is harmless even if an earlier one went through.
func (s *State) repeatable(at time.Time) bool {
	return s.Policy.RepeatSafe && (s.Policy.Window == 0 || at.Before(s.FirstSentAt.Add(s.Policy.Window)))
}

// Refuse ends an effect that must not be sent at all.
func (s *State) Refuse(now time.Time, why error) {
	if s.Status.Queued() {
		s.Error = encode(why)
		s.stop(now, DeadLetter)
	}
}

// Hold puts a queued effect off, for a reason that will pass. It spends no attempt.
func (s *State) Hold(now, until time.Time, why string) {
	if s.Status.Queued() {
		s.moveTo(Held, now)
		s.DueAt, s.Note = until, why
	}
}

// Approve records the authorizer's answer, and makes a queued effect due.
func (s *State) Approve(now time.Time, actionID, digest string) {
	if s.ApprovedDigest != "" {
		return
	}
	s.ActionID, s.ApprovedDigest = actionID, digest
	if s.Status == Held {
		s.moveTo(Pending, now)
	}
	if s.Status.Queued() {
		s.DueAt = now
	}
}

// Report is a handler's own account of an attempt.
type Report struct {
	Attempt   int
	Class     retry.Class
	Output    string
	Error     string
	Reference string
	Note      string        // for the effect, if this quarantines it
	After     time.Duration // the least wait before another attempt
	Jitter    float64

	HeldBack bool // the worker did not call the handler
}

var attemptOutcomes = map[retry.Class]string{
	retry.Succeeded:  "succeeded",
	retry.Permanent:  "failed",
	retry.NotApplied: "not_applied",
	retry.Other:      "not_applied",
	retry.Doubtful:   "unknown",
	retry.Unknown:    "unknown",
}

// Outcome is the word for how the attempt ended.
func (r Report) Outcome() string { return attemptOutcomes[r.Class] }

// Superseded reports whether a report of this attempt comes too late to change the status.
func (s *State) Superseded(attempt int) bool {
	return attempt != s.Attempt || s.Status.Final() || s.Status == Settling
}

// Report applies what the handler said.
func (s *State) Report(now time.Time, r Report) {
	if r.Attempt == s.Attempt && !s.ReportedAt.IsZero() {
		return // an earlier save of this report committed unheard
	}
	s.Ending = Ending{Attempt: r.Attempt, Outcome: attemptOutcomes[r.Class], Error: r.Error, At: now}
	if r.Attempt == s.Attempt {
		s.ReportedAt = now
	}
	if s.Superseded(r.Attempt) {
		failed := s.Status == DeadLetter || s.Status == Cancelled
		repeated := (r.Attempt != s.Attempt && !s.Policy.RepeatSafe) || (s.Status.wentThrough() && differ(s.Reference, r.Reference))
		if r.Class == retry.Succeeded && (failed || repeated) {
			s.flag()
			if !s.Status.wentThrough() { // whatever comes of the later attempt, no further one may follow it
				s.DoubtFrom = r.Attempt
			}
		}
		return
	}
	if s.EarlyEvidence == OutcomeSucceeded && r.Class == retry.Succeeded && differ(s.Reference, r.Reference) {
		s.flag()
	}
	s.Reference = cmp.Or(r.Reference, s.Reference)
	if r.Class == retry.Succeeded {
		s.succeed(now, r.Output)
		return
	}
	if r.Class < retry.Doubtful && s.DoubtFrom == r.Attempt {
		s.DoubtFrom = 0
	}
	if !s.Status.Queued() { // else the next attempt was decided on without this report
		s.fail(now, r)
	}
}

// Lose ends the running attempt, whose handler will not be heard from in time.
func (s *State) Lose(now time.Time, attempt int, why error, jitter float64) {
	if s.Status != Running || s.Attempt != attempt {
		return
	}
	r := Report{Attempt: attempt, Class: retry.Doubtful, Error: encode(fault.New(fault.Unknown, "%v", why)), Jitter: jitter}
	s.Ending = Ending{Attempt: attempt, Outcome: attemptOutcomes[r.Class], Error: r.Error}
	s.fail(now, r)
}

func (s *State) fail(now time.Time, r Report) {
	if s.EarlyEvidence == OutcomeSucceeded {
		s.succeed(now, s.Output)
		return
	}
	s.Error = r.Error
	doubtful := r.Class >= retry.Doubtful
	if doubtful && s.EarlyEvidence == OutcomeNotApplied && !s.Flagged {
		s.release(now, s.pause(r.Jitter))
		return
	}
	if doubtful {
		s.DoubtFrom = cmp.Or(s.DoubtFrom, r.Attempt)
	}
	spent := s.Attempt - s.RevivedAfter
	pause, again := s.Policy.Next(spent, now.Sub(latest(s.FirstSentAt, s.RevivedAt)), r.After, r.Jitter)
	due := now.Add(pause)
	switch {
	case r.Class == retry.Unknown, s.DoubtFrom != 0 && !s.repeatable(due):
		s.moveTo(Unknown, now)
		s.Note = r.Note
	case r.Class == retry.Permanent, !again && !s.GivenUp && !r.HeldBack:
		s.stop(now, DeadLetter)
	default:
		s.tryAgain(now, due)
	}
}

// release acts on evidence that no attempt so far went through. It allows another, if the limit does.
func (s *State) release(now time.Time, pause time.Duration) {
	if s.Policy.UsedUp(s.Attempt-s.RevivedAfter, now.Sub(latest(s.FirstSentAt, s.RevivedAt))) && !s.GivenUp {
		s.ruleOut(now, encode(&fault.Error{Code: string(DeadLetter), Message: "its last attempt was found not to have happened, and it has none left"}))
		return
	}
	s.DoubtFrom = 0
	s.tryAgain(now, s.earliest(now.Add(pause)))
}

// ruleOut ends the effect, on evidence that no attempt went through.
func (s *State) ruleOut(now time.Time, why string) {
	s.DoubtFrom, s.Error = 0, why
	s.stop(now, DeadLetter)
}

// pause is the wait after a webhook's "not applied": none the first time, and then the backoff.
// Without it a provider that fails each call, and says so at once, would be called in a tight loop.
func (s *State) pause(jitter float64) time.Duration {
	if spent := s.Attempt - s.RevivedAfter; spent > 1 {
		return s.Policy.Delay(spent-1, jitter)
	}
	return 0
}

// earliest is the first moment for another attempt. A handler that never
// reported back may send until its deadline.
func (s *State) earliest(now time.Time) time.Time { return latest(now, s.quiet()) }

// quiet is when every attempt so far has ended, or passed its deadline.
func (s *State) quiet() time.Time {
	if s.ReportedAt.IsZero() {
		return latest(s.Deadline, s.StrayUntil)
	}
	return latest(s.ReportedAt, s.StrayUntil)
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// differ reports whether two references name different calls. An adapter stamps
// its own as adapter:provider:id, where a person gives the id alone.
func differ(a, b string) bool {
	return a != "" && b != "" && a != b && !strings.HasSuffix(a, ":"+b) && !strings.HasSuffix(b, ":"+a)
}
