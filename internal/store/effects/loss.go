package effects

import (
	"cmp"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/losses"
)

// ErrRewound means that the database has lost an effect, or the attempt in question.
var ErrRewound = errors.New("the database has lost commits of this effect")

// mayBeSent reports whether an effect that seems to wait for an attempt may have had it, in commits that the database has lost.
func (s *State) mayBeSent() bool {
	_, found := s.Loss.Verdict()
	return s.Status.Queued() && (s.CallToken == 0 || found)
}

// standIn ends an attempt that has just begun, without a call, as the one that a break has lost. Its row names no worker.
func (s *State) standIn(now time.Time, l losses.Loss, class retry.Class, timeout time.Duration) {
	r := l.Recalled
	s.Deadline = l.LandsBy(timeout)
	for _, sent := range []time.Time{r.StartedAt, l.From} {
		if !sent.IsZero() && sent.Before(s.FirstSentAt) {
			s.FirstSentAt = sent
		}
	}
	if class < retry.Doubtful {
		s.Report(now, Report{Attempt: s.Attempt, Class: class, Output: r.Output, Error: r.Error, Reference: r.Reference})
		return
	}
	failure := encode(fault.New(fault.Unknown, "%s", l.Why()))
	s.Reference, s.Ending = cmp.Or(r.Reference, s.Reference), Ending{Attempt: s.Attempt, Outcome: attemptOutcomes[class], Error: failure}
	s.RevivedAfter++ // it is not one of the attempts that the effect is allowed
	s.fail(now, Report{Attempt: s.Attempt, Class: class, Error: failure, Note: l.Why()})
}

// Made reports whether the effect has a record of the attempt that a worker began with a token.
// The marker of an effect that ended long ago has kept no token.
func (s *State) Made(attempt int, token int64) bool {
	return s.Attempt > attempt || (s.Attempt == attempt && (s.Token == token || (s.Marker && s.Token == 0)))
}

// RecallSuccess applies the success of an attempt that the database has lost, to an effect that has moved on without it.
// One that waits for an attempt finds out through its Loss instead.
func (s *State) RecallSuccess(now time.Time, output, reference string) {
	switch {
	case s.Status == Unknown && output != "":
		s.Reference = cmp.Or(reference, s.Reference)
		s.succeed(now, output)
	case s.Status == Running && s.EarlyEvidence == "" && output != "":
		s.EarlyEvidence, s.Output, s.Reference = OutcomeSucceeded, output, cmp.Or(reference, s.Reference)
	case s.Status == DeadLetter, s.Status == Cancelled, s.Status.wentThrough() && differ(s.Reference, reference):
		if !s.Flagged {
			s.flag()
		}
	}
}
