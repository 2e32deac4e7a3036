package checkpoint

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/retry"
)

// state is a plan's state machine. No method does any I/O, and each is safe to
// apply again to a state that already holds its change.
//
//	from      to                                       by
//	pending   running                                  take
//	running   pending, unknown                         abandon
//	running   paused, stopped                          decide
//	running   pending, unknown, failed, completed      finish
//	unknown   pending, failed, stopped, completed      resolve, finish (late)
//	paused    pending                                  resume
//	pending, paused   stopped                          askToStop
type state struct {
	Info

	Digest   string          `json:"digest,omitempty"`
	Holder   int64           `json:"holder,omitempty"`    // random: tells the runner that has the plan from all others
	Stopping *string         `json:"stopping,omitempty"`  // stop, for this reason, once nothing is in flight
	Proposed json.RawMessage `json:"proposed,omitempty"`  // a result from evidence or an earlier attempt, which a runner has yet to read
	Since    time.Time       `json:"since,omitzero"`      // when the next step was first begun
	Lost     int             `json:"lost,omitempty"`      // of its attempts, those that only stood for one that the database lost
	RuledOut bool            `json:"ruled_out,omitempty"` // evidence says that its last attempt did not happen
}

func (s *state) moveTo(status Status) {
	s.Status, s.NotBefore, s.Reason, s.Note = status, time.Time{}, "", ""
	if status != Running {
		s.Holder = 0
	}
}

// rest lets go of a plan that has nothing in flight.
func (s *state) rest() { s.restUntil(time.Time{}) }

func (s *state) restUntil(until time.Time) {
	switch {
	case s.Done == s.Steps && s.Digest != "":
		s.moveTo(Completed)
	case s.Stopping != nil && s.Proposed == nil:
		s.moveTo(Stopped)
		s.Reason = *s.Stopping
	default:
		s.moveTo(Pending)
		s.NotBefore = until
	}
}

func (s *state) heldBy(holder int64) bool { return s.Status == Running && s.Holder == holder }

// take makes holder the plan's runner, if the plan can go on now.
func (s *state) take(now time.Time, holder int64) {
	if s.Status == Pending && !s.NotBefore.After(now) {
		s.moveTo(Running)
		s.Holder = holder
	}
}

// abandon is what follows when a plan's runner is gone.
func (s *state) abandon() {
	switch {
	case s.Status != Running:
	case s.Begun:
		s.moveTo(Unknown)
		s.Error = fault.New(fault.Unknown, "step %d had begun when its runner was lost", s.Done)
	default:
		s.restUntil(s.NotBefore)
	}
}

// decide applies the gate's answer. For Go, the next step's attempt has then begun.
func (s *state) decide(now time.Time, d Decision, timeout time.Duration, policy retry.Policy) {
	switch {
	case s.Begun, s.Proposed != nil:
	case s.Stopping != nil:
		s.rest()
	case s.RuledOut && policy.UsedUp(s.Attempt-s.Lost, now.Sub(cmp.Or(s.Since, now))):
		s.moveTo(Failed)
		s.Error = fault.New(fault.Failed, "the last attempt of step %d was found not to have happened, and it has none left", s.Done)
	case d.status != "":
		s.moveTo(d.status)
		s.Reason, s.Error = d.reason, nil
	default:
		s.Begun, s.Deadline, s.NotBefore = true, now.Add(timeout), time.Time{}
		s.Attempt++
		s.RuledOut = false
		if s.Attempt == 1 || s.Since.IsZero() {
			s.Since = now
		}
	}
}

// report is how an attempt ended.
type report struct {
	step, attempt int
	class         retry.Class
	output        json.RawMessage
	err           *fault.Error
	note          string        // for the plan, if this makes it unknown
	silent        bool          // the step has not returned, so its deadline stands
	delay         time.Duration // before another attempt
	stay          bool          // the runner keeps the plan through that delay
	last          bool          // there is none left
	lost          bool          // no call was made, since the database may have lost one
}

// finish applies a report, and says whether its result is to be saved.
func (s *state) finish(now time.Time, r report) (keep bool) {
	if s.Status.Final() || r.step != s.Done {
		return false
	}
	if r.class == retry.Succeeded && r.attempt < s.Attempt && s.Proposed == nil {
		s.Proposed = r.output // whatever comes of the later attempt, no further one may follow it
	}
	if r.attempt != s.Attempt || s.Deadline.IsZero() {
		return false
	}
	if !r.silent {
		s.Deadline = time.Time{}
	}
	switch {
	case r.class == retry.Succeeded:
		// This wins even over evidence that it was not applied, while no new attempt has begun.
		s.advance()
		return true
	case !s.Begun:
		// Evidence has settled it meanwhile.
	case r.class >= retry.Doubtful:
		s.moveTo(Unknown)
		s.Error, s.Note = r.err, r.note
		if r.lost {
			s.Lost++
		}
	case (r.class == retry.Permanent || r.last) && s.Proposed == nil:
		s.moveTo(Failed)
		s.Begun, s.Error = false, r.err
	case r.stay && s.Status == Running:
		s.Begun, s.Error, s.NotBefore = false, r.err, now.Add(r.delay)
	default:
		s.Begun, s.Error = false, r.err
		s.restUntil(now.Add(r.delay))
	}
	return false
}

// advance counts the next step as done.
func (s *state) advance() {
	s.Done++
	s.Lost, s.RuledOut = 0, false
	s.Attempt, s.Begun, s.Deadline, s.Proposed, s.Error = 0, false, time.Time{}, nil, nil
	if s.Done == s.Steps || (s.Status != Running && s.Status != Paused) {
		s.rest()
	}
}

// rejectProposed puts the plan back in quarantine, so that the evidence can be given again with a usable result.
func (s *state) rejectProposed(why error) {
	s.moveTo(Unknown)
	s.Begun, s.Proposed = true, nil
	s.Error = fault.New(fault.Invalid, "the result given for step %d: %v; resolve it again with the right one", s.Done, why)
}

func (s *state) resolve(f Finding) error {
	// A success also wins while the step waits for another attempt.
	waiting := s.Attempt > 0 && !s.Begun && s.Proposed == nil && !s.Status.Final()
	switch {
	case s.Status != Unknown && (!waiting || f.Outcome != Succeeded):
		return fault.New(fault.Conflict, "it is %s, not unknown, so there is nothing to resolve", s.Status)
	case f.Step != s.Done:
		return fault.New(fault.Conflict, "the evidence is about step %d, but it is step %d that is unsettled", f.Step, s.Done)
	case f.Attempt == 0 && s.Attempt > 1:
		return fault.New(fault.Invalid, "step %d has had %d attempts, so the evidence must name the one that it is about", s.Done, s.Attempt)
	case f.Attempt != 0 && f.Attempt != s.Attempt:
		return fault.New(fault.Conflict, "the evidence is about attempt %d, but the last attempt is %d: check that one", f.Attempt, s.Attempt)
	}
	switch f.Outcome {
	case Succeeded:
		if !json.Valid(f.Result) || string(f.Result) == "null" {
			return fault.New(fault.Invalid, "a success must carry the step's result as JSON; for a step with none, give {}")
		}
		s.Begun, s.Proposed = false, f.Result
		if s.Status == Unknown || s.Status == Pending {
			s.rest()
		}
	case NotApplied:
		// A step that never reported back may send until its deadline.
		s.Begun, s.RuledOut = false, true
		s.restUntil(s.Deadline)
	case DeadLetter:
		s.moveTo(Failed)
		s.Error = fault.GivenUp("a step was given up with its outcome unknown")
	default:
		return fault.New(fault.Invalid, "%.40q is not an outcome: use %s, %s or %s", f.Outcome, Succeeded, NotApplied, DeadLetter)
	}
	return nil
}

func (s *state) resume(revision int64, reason string) error {
	switch {
	case s.Begun && !s.Status.Final():
		return fault.New(fault.Conflict, "step %d has begun, so it cannot be resumed: wait for that step, or resolve it with evidence", s.Done)
	case s.Status != Paused:
		return fault.New(fault.Conflict, "it is %s, not paused", s.Status)
	case s.Revision != revision:
		return fault.New(fault.Conflict, "it is at revision %d, not %d: look at it again before resuming it", s.Revision, revision)
	case s.Reason != reason:
		return fault.New(fault.Conflict, "it is paused for %q, not %q", s.Reason, reason)
	}
	s.rest()
	return nil
}

func (s *state) tryNow() error {
	if s.Status != Pending || s.Attempt == 0 {
		return fault.New(fault.Conflict, "it is %s, with no step that is backing off", s.Status)
	}
	s.restUntil(s.Deadline)
	return nil
}

func (s *state) askToStop(reason string) {
	if s.Status.Final() || s.Stopping != nil {
		return
	}
	s.Stopping = &reason
	if s.Status == Pending || s.Status == Paused {
		s.rest()
	}
}
