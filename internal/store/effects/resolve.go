package effects

import (
	"bytes"
	"cmp"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

// Outcome is what evidence says became of an effect.
type Outcome string

// The outcomes.
const (
	OutcomeSucceeded  Outcome = "succeeded"
	OutcomeNotApplied Outcome = "not_applied"
	OutcomeDeadLetter Outcome = "dead_letter"
)

// Finding is evidence that the host has accepted.
type Finding struct {
	Outcome   Outcome
	Attempt   int // 0 if it names none
	Output    string
	Reference string
	Note      string

	// Failure is an encoded error. With it, "not applied" says that the provider got the call and
	// that it failed for good, so it is not made again. A webhook's names that call in Reference.
	Failure string
	// Disputed says that the outcome, whatever it is, has been contested. It only flags the effect.
	Disputed bool

	// ByPerson marks a decision that was made by looking at the effect. It is
	// refused if the effect has moved on since. A provider's evidence is a fact, and is kept.
	ByPerson bool
	// NeverBegun says that the attempt only stood for one that a break might have lost, so none can still land.
	NeverBegun bool

	// AskedAt is when a query was sent, and Lag how far its answers trail the provider's truth.
	AskedAt time.Time
	Lag     time.Duration
}

// Verdict is what a Finding did.
type Verdict string

// The verdicts.
const (
	Applied     Verdict = "applied"
	Kept        Verdict = "kept"        // until the running attempt ends
	Confirmed   Verdict = "confirmed"   // it was known already
	Contradicts Verdict = "contradicts" // the effect is flagged, and otherwise unchanged
	Stale       Verdict = "stale"       // a "not applied" is about an earlier attempt, or a success about a call that has since failed
	Unplaced    Verdict = "unplaced"    // a provider's "not applied" does not name the attempts in doubt
	Duplicate   Verdict = "duplicate"   // the same delivery has been dealt with before
)

// Resolve applies a finding. With an error, nothing has changed.
func (s *State) Resolve(now time.Time, f Finding) (Verdict, error) {
	if f.Disputed {
		return s.contradicted()
	}
	if f.Failure != "" && f.Attempt == 0 {
		return s.resolveFailedCall(now, f)
	}
	if f.ByPerson && f.Attempt == 0 && s.Attempt <= 1 {
		f.Attempt = s.Attempt
	}
	switch {
	case f.ByPerson && f.Attempt == 0 && s.Attempt != 0:
		return "", fault.New(fault.Invalid, "it has had %d attempts, so the evidence must name the one that it is about", s.Attempt)
	case f.Attempt > s.Attempt, f.ByPerson && f.Attempt != s.Attempt:
		return "", fault.New(fault.Conflict, "the evidence is about attempt %d, but the last attempt is %d: check that one", f.Attempt, s.Attempt)
	case f.ByPerson, f.Outcome == OutcomeSucceeded:
	case f.Attempt == 0:
		return Unplaced, nil
	case f.Attempt != s.Attempt:
		return Stale, nil
	case f.AskedAt.IsZero() && s.DoubtFrom != 0 && s.DoubtFrom < f.Attempt:
		// Under RepeatSafe an earlier attempt is in doubt too. Only a query or a person speaks for them all.
		return Unplaced, nil
	}
	switch f.Outcome {
	case OutcomeSucceeded:
		return s.resolveSucceeded(now, f)
	case OutcomeNotApplied:
		return s.resolveNotApplied(now, f)
	case OutcomeDeadLetter:
		if s.Status != Unknown {
			return "", s.notUnknown()
		}
		s.moveTo(DeadLetter, now)
		s.Error = encode(fault.GivenUp("given up with its outcome unknown: " + f.Note))
		return Applied, nil
	}
	return "", fault.New(fault.Invalid, "%q is not an outcome: use succeeded, not_applied or dead_letter", f.Outcome)
}

// resolveFailedCall takes word that a call has failed for good, which names the call but no attempt.
func (s *State) resolveFailedCall(now time.Time, f Finding) (Verdict, error) {
	switch {
	case s.Status == Running:
		return "", fault.New(fault.Pending, "an attempt is under way, and may yet report this very call: deliver it again later")
	case s.SucceededAs(f.Reference):
		return s.contradicted()
	case s.Status == Unknown && s.Reference != "" && f.Reference != "" && !differ(s.Reference, f.Reference):
		return s.resolveNotApplied(now, f)
	}
	return Unplaced, nil
}

// SucceededAs reports whether the effect counts as having gone through, and is not known to have done so as another call than this.
func (s *State) SucceededAs(reference string) bool {
	return s.Status.wentThrough() && !differ(s.Reference, reference)
}

func (s *State) notUnknown() error {
	return fault.New(fault.Conflict, "it is %s, not unknown, so there is nothing to resolve", s.Status)
}

func (s *State) contradicted() (Verdict, error) {
	s.flag()
	return Contradicts, nil
}

func (s *State) resolveSucceeded(now time.Time, f Finding) (Verdict, error) {
	hasResult := f.Output != "" && f.Output != "null"
	switch {
	case s.Status.Applied() && s.Unreadable && f.ByPerson && hasResult:
		s.Output, s.Unreadable = f.Output, false
		return Applied, nil
	case s.Status.wentThrough() || s.EarlyEvidence == OutcomeSucceeded:
		if s.isSecond(f, hasResult) {
			return s.contradicted()
		}
		s.Reference = cmp.Or(s.Reference, f.Reference)
		return Confirmed, nil
	case s.Status.Final():
		return s.contradicted()
	case !hasResult && !s.Policy.NoResult:
		return "", fault.New(fault.Invalid, "a success must carry the effect's result, or its caller would get an empty one")
	}
	output := f.Output
	if s.Policy.NoResult {
		output = "{}"
	}
	s.Reference = cmp.Or(f.Reference, s.Reference)
	if (s.Status == Running || s.Status == Unknown) && f.Attempt != 0 && f.Attempt != s.Attempt && !s.Policy.RepeatSafe {
		s.flag() // an earlier attempt went through, so the unsettled one is a second call
	}
	if s.Status == Running {
		s.EarlyEvidence, s.Output = OutcomeSucceeded, output
		return Kept, nil
	}
	s.succeed(now, output)
	return Applied, nil
}

// isSecond reports whether a success is another call than the one already known.
func (s *State) isSecond(f Finding, hasResult bool) bool {
	switch {
	case s.Reference != "" && f.Reference != "":
		return differ(s.Reference, f.Reference)
	case f.Attempt != 0 && f.Attempt != s.Attempt:
		return !s.Policy.RepeatSafe
	}
	return f.ByPerson && hasResult && !s.Policy.NoResult && !s.Marker &&
		!bytes.Equal(payload.Canonical([]byte(f.Output)), payload.Canonical([]byte(s.Output)))
}

func (s *State) resolveNotApplied(now time.Time, f Finding) (Verdict, error) {
	if !f.AskedAt.IsZero() {
		// The call may still have been on its way when the provider was asked.
		if quiet := s.quiet().Add(f.Lag); f.AskedAt.Before(quiet) {
			return "", fault.New(fault.Pending, "the provider was asked too early to rule the call out: ask after %s", quiet.Format(time.RFC3339))
		}
	}
	switch {
	case s.Flagged && !f.ByPerson: // only a person may overrule a late success
		return Contradicts, nil
	case s.Status == Unknown && f.Failure != "":
		s.ruleOut(now, f.Failure)
		return Applied, nil
	case s.Status == Unknown && !f.ByPerson && f.AskedAt.IsZero():
		s.release(now, s.pause(0.5))
		return Applied, nil
	case s.Status == Unknown:
		if f.NeverBegun {
			s.Deadline = now
		}
		s.release(now, 0)
		return Applied, nil
	case s.Status == DeadLetter && s.DoubtFrom != 0:
		s.DoubtFrom = 0
		if fault.Decode([]byte(s.Error)).Is(fault.Unknown) {
			s.Error = encode(&fault.Error{Code: string(DeadLetter), Message: "given up, and then found not to have happened: " + f.Note})
		}
		return Applied, nil
	case s.Status.wentThrough() || s.EarlyEvidence == OutcomeSucceeded:
		return s.contradicted()
	case f.ByPerson:
		return "", s.notUnknown()
	case s.Status == Running:
		s.EarlyEvidence = OutcomeNotApplied
		return Kept, nil
	}
	return Confirmed, nil
}
