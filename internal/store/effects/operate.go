package effects

import (
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// GiveUp allows no further attempt. One that is running or unknown keeps its course.
func (s *State) GiveUp(now time.Time) {
	if s.Status.Applied() {
		return
	}
	s.GivenUp = true
	switch {
	case s.mayBeSent(): // its worker finds out, and cancels it if it was not
		if s.Turn == "" {
			s.DueAt = now
		}
	case s.Status.Queued():
		s.stop(now, Cancelled)
	}
}

// Cancel withdraws an effect that is known not to have happened.
func (s *State) Cancel(now time.Time) error {
	switch {
	case s.Status == Cancelled:
	case s.Status.wentThrough():
		return fault.New(fault.Conflict, "it is %s, so it cannot be cancelled: compensate it instead", s.Status)
	case s.mayBeSent():
		return fault.New(fault.Conflict, "it is %s, but the database has changed servers and may have lost an attempt of it: wait until a worker has looked at it", s.Status)
	case s.Status == Running || s.DoubtFrom != 0 || s.Flagged:
		return fault.New(fault.Conflict, "it is %s and may have happened, so it cannot be cancelled: wait for it, or resolve it with evidence", s.Status)
	default:
		s.GivenUp = true
		s.stop(now, Cancelled)
	}
	return nil
}

// Revive gives a dead letter a fresh set of attempts.
func (s *State) Revive(now time.Time) error {
	switch {
	case s.Status != DeadLetter:
		return fault.New(fault.Conflict, "it is %s, and only a dead letter can be retried", s.Status)
	case s.ActedOn:
		return fault.New(fault.Conflict, "its run has already acted on its failure: retry the run instead if that failed, or else dismiss it by cancelling it")
	case s.GivenUp:
		return fault.New(fault.Conflict, "its run has given it up")
	}
	return s.Reopen(now)
}

// ReviveCompensation is Revive for a compensation. An effect has only one, so
// that can be revived even if it was cancelled.
func (s *State) ReviveCompensation(now time.Time) error {
	if s.Status != DeadLetter && s.Status != Cancelled {
		return fault.New(fault.Conflict, "it is %s, and only a compensation that failed can be retried", s.Status)
	}
	return s.Reopen(now)
}

// Reopen is Revive on behalf of whoever gave the effect up or acted on its
// failure. An effect that went through, or is on its way, is left to do so.
func (s *State) Reopen(now time.Time) error {
	switch {
	case s.Status.Applied() && s.Status != Succeeded:
		return fault.New(fault.Conflict, "it is %s", s.Status)
	case s.Status == Succeeded:
		return nil
	case s.Marker:
		return fault.New(fault.Conflict, "retention has deleted its input, so it cannot be sent")
	case s.Flagged:
		return fault.New(fault.Conflict, "there is evidence that it went through after all, so it is not sent again")
	case s.DoubtFrom != 0:
		return fault.New(fault.Conflict, "its outcome was never established: if evidence shows that it did not happen, resolve it as not applied first")
	}
	s.GivenUp, s.ActedOn = false, false
	if s.Status.Final() {
		s.moveTo(Pending, now)
		s.DueAt, s.RevivedAfter, s.Error = s.earliest(now), s.Attempt, ""
		s.RevivedAt = s.DueAt
	}
	return nil
}

// TryNow ends the pause before the next attempt. An earlier one that may still be sending is waited for all the same.
func (s *State) TryNow(now time.Time) error {
	switch {
	case s.Status.Queued() && s.Turn != "":
		return fault.New(fault.Conflict, "it waits for a limit or a circuit breaker, and not for its own retry: see `towpath breakers list`")
	case s.Status != Retrying:
		return fault.New(fault.Conflict, "it is %s, and only an effect that is retrying can be tried now", s.Status)
	case s.DueAt.After(s.earliest(now)):
		s.DueAt = s.earliest(now)
	}
	return nil
}

// Acknowledge notes that a person has dealt with what flagged the effect. The flag stays, since
// the evidence does: a call that went through after all must still not be sent again.
func (s *State) Acknowledge() error {
	switch {
	case !s.Flagged:
		return fault.New(fault.Conflict, "it is not flagged, so there is nothing to acknowledge")
	case !s.Status.Final():
		return fault.New(fault.Conflict, "it is %s, so its outcome is still open: wait for it, or resolve it with evidence", s.Status)
	}
	s.Acknowledged = true
	return nil
}

// BeginCompensation marks a succeeded effect as being undone.
func (s *State) BeginCompensation(now time.Time) error {
	if s.Status != Succeeded {
		return fault.New(fault.Conflict, "it is %s, and only an effect that succeeded can be compensated", s.Status)
	}
	if s.Marker {
		return fault.New(fault.Conflict, "retention has deleted its input and result, so it cannot be compensated")
	}
	s.moveTo(Compensating, now)
	return nil
}
