package effects

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/retry"
)

// The seed is fixed. To look further, pass -rapid.seed=0 and a larger -rapid.checks.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.steps": "50", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

const (
	timeout = 10 * time.Second
	lag     = 2 * time.Second
	window  = 30 * time.Second
)

var legalMoves = map[Status][]Status{
	Pending:      {Held, Running, Settling, Succeeded, DeadLetter, Cancelled, Unknown},
	Held:         {Pending, Running, Settling, Succeeded, DeadLetter, Cancelled, Unknown},
	Retrying:     {Held, Running, Settling, Succeeded, DeadLetter, Cancelled, Unknown},
	Running:      {Settling, Succeeded, Retrying, DeadLetter, Cancelled, Unknown},
	Unknown:      {Settling, Succeeded, Retrying, DeadLetter, Cancelled},
	Settling:     {Succeeded},
	DeadLetter:   {Cancelled, Pending},
	Cancelled:    {Pending},
	Succeeded:    {Compensating},
	Compensating: {},
}

// request is one attempt's call, as the provider and the network know it.
type request struct {
	attempt int
	until   time.Time // it can arrive before this
	arrived bool
	denied  bool // its handler, or evidence, has told the state machine that it did not happen
	report  *Report
}

// world is a provider, and everyone who speaks to the state machine. They are
// late, repeat themselves and die, but never lie.
type world struct {
	State

	now      time.Time
	policy   Policy
	requests []*request
	charges  []time.Time
	settled  bool
	said     []Finding // delivered at any later time, any number of times
}

func (w *world) start(t *rapid.T) {
	if w.Status.Queued() && rapid.Bool().Draw(t, "wait until due") {
		w.now = latest(w.now, w.DueAt)
	}
	before := w.State
	if !w.Start(w.now, Starter{Owner: "w", Token: int64(w.Attempt + 1), Policy: w.policy, Timeout: timeout}) {
		return
	}
	require.False(t, before.GivenUp, "an attempt started after the effect was given up")
	require.LessOrEqual(t, w.Attempt-w.RevivedAfter, w.policy.Attempts, "an attempt started past the limit")
	harmless := w.policy.RepeatSafe && (w.policy.Window == 0 || w.now.Before(w.FirstSentAt.Add(w.policy.Window)))
	for _, r := range w.requests {
		require.True(t, r.denied || harmless, "attempt %d started while attempt %d was unsettled", w.Attempt, r.attempt)
	}
	w.requests = append(w.requests, &request{attempt: w.Attempt, until: w.Deadline.Add(lag)})
}

func (w *world) pick(t *rapid.T) *request {
	if len(w.requests) == 0 {
		t.Skip("nothing was sent")
	}
	return w.requests[len(w.requests)-1-rapid.IntRange(0, len(w.requests)-1).Draw(t, "attempts back")]
}

func (w *world) arrive(t *rapid.T) {
	r := w.pick(t)
	if r.arrived || !w.now.Before(r.until) {
		t.Skip("it cannot arrive")
	}
	r.arrived = true
	remembered := w.policy.RepeatSafe && len(w.charges) > 0 && (w.policy.Window == 0 || w.now.Before(w.charges[0].Add(window+lag)))
	if !remembered {
		w.charges = append(w.charges, w.now)
	}
}

func (w *world) report(t *rapid.T) {
	r := w.pick(t)
	if r.report == nil {
		classes := []retry.Class{retry.Doubtful, retry.Unknown, retry.NotApplied, retry.Permanent}
		if r.arrived {
			classes = []retry.Class{retry.Doubtful, retry.Unknown, retry.Succeeded}
		}
		r.report = &Report{Attempt: r.attempt, Class: rapid.SampledFrom(classes).Draw(t, "class"), Output: `"paid"`, Error: `{}`}
		if r.report.Class < retry.Doubtful && !r.arrived {
			r.denied, r.until = true, time.Time{}
		} else if until := w.now.Add(lag); until.Before(r.until) {
			r.until = until
		}
	}
	w.Report(w.now, *r.report)
}

// speak has a person, a webhook or a query tell the truth as it is now.
func (w *world) speak(t *rapid.T) {
	r := w.pick(t)
	f := Finding{Outcome: OutcomeNotApplied, Attempt: r.attempt, Output: `"paid"`}
	switch rapid.SampledFrom([]string{"query", "webhook", "person", "person who gives up"}).Draw(t, "source") {
	case "query":
		if f.Attempt, f.AskedAt, f.Lag = w.Attempt, w.now, lag; len(w.charges) > 0 {
			f.Outcome, f.Attempt = OutcomeSucceeded, 0
		}
	case "webhook":
		if r.until = (time.Time{}); r.arrived {
			f.Outcome = OutcomeSucceeded
		}
		if rapid.Bool().Draw(t, "names no attempt") {
			f.Attempt = 0
		}
	case "person":
		if f.ByPerson = true; len(w.charges) > 0 {
			f.Outcome = OutcomeSucceeded
			break
		}
		for _, r := range w.requests[:r.attempt] {
			r.until = time.Time{}
		}
	default:
		f.ByPerson, f.Outcome = true, OutcomeDeadLetter
	}
	if w.said = append(w.said, f); rapid.Bool().Draw(t, "at once") {
		w.hear(t, f)
	}
}

func (w *world) hear(t *rapid.T, f Finding) {
	before := w.State
	verdict, err := w.Resolve(w.now, f)
	if err != nil || verdict == Stale || verdict == Unplaced {
		require.Equal(t, before, w.State, "a finding that did not count changed the effect")
		return
	}
	if f.Outcome == OutcomeSucceeded && !before.Status.Final() {
		require.True(t, w.Status == Succeeded || w.Status == Settling || w.EarlyEvidence == OutcomeSucceeded, "a success did not win")
	}
	if f.Outcome == OutcomeNotApplied {
		for _, r := range w.requests[:f.Attempt] {
			r.denied = r.denied || r.attempt == f.Attempt || f.ByPerson || !f.AskedAt.IsZero()
		}
	}
}

func (w *world) operate(t *rapid.T) {
	before := w.State
	operations := []func(time.Time) error{
		w.Revive, w.Reopen, w.ReviveCompensation, w.Cancel, w.BeginCompensation,
		func(now time.Time) error { w.GiveUp(now); return nil },
		func(now time.Time) error { w.Refuse(now, os.ErrPermission); return nil },
		func(now time.Time) error { w.Hold(now, now.Add(time.Second), "held"); return nil },
		func(now time.Time) error { w.Approve(now, "action", "00"); return nil },
		func(now time.Time) error { w.PutOffSettlement(now.Add(time.Second), "closed"); return nil },
		func(now time.Time) error {
			w.settled = w.settled || w.Status == Settling
			w.Settle(now, `"settled"`)
			return nil
		},
	}
	if operations[rapid.IntRange(0, len(operations)-1).Draw(t, "operation")](w.now) != nil {
		require.Equal(t, before, w.State, "a refusal changed the effect")
	}
}

func (w *world) check(t *rapid.T, before Status) {
	require.True(t, w.Status == before || slices.Contains(legalMoves[before], w.Status), "it moved from %s to %s", before, w.Status)
	require.LessOrEqual(t, len(w.charges), 1, "the provider charged twice")
	require.Equal(t, w.Status.Queued() || w.Status == Settling, !w.DueAt.IsZero(), "only a queued or settling effect has a job")
	require.Equal(t, w.policy.Settles && w.Status.wentThrough(), w.Status == Settling || w.settled, "an effect settles if it spends, and only then")
	require.Equal(t, w.Status == Running, w.Owner != "")
	require.Equal(t, w.Status.Final(), !w.FinishedAt.IsZero())
	if w.Status.wentThrough() {
		require.Len(t, w.charges, 1, "it succeeded, but the provider has no charge")
		require.NotEmpty(t, w.Output)
	}
	if w.Status == Cancelled || (w.Status == DeadLetter && w.DoubtFrom == 0) {
		require.Empty(t, w.charges, "it counts as not having happened, but did")
	}
}

func TestNoOrderOfEventsRepeatsACallThatMayHaveHappened(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]Policy{
		"plain": {}, "window": {RepeatSafe: true, Window: window}, "for ever": {RepeatSafe: true}, "spends": {Settles: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			policy.Policy = retry.Policy{Attempts: 3}.WithDefaults()
			rapid.Check(t, func(t *rapid.T) {
				began := time.Unix(1e9, 0)
				w := &world{State: State{Status: Pending, DueAt: began, CallToken: 1}, now: began, policy: policy}
				last := w.Status
				t.Repeat(map[string]func(*rapid.T){
					"start": w.start, "arrive": w.arrive, "report": w.report, "speak": w.speak, "operate": w.operate,
					"crash": func(t *rapid.T) { w.Lose(w.now, w.pick(t).attempt, os.ErrProcessDone, 0) },
					"wait": func(t *rapid.T) {
						w.now = w.now.Add(rapid.SampledFrom([]time.Duration{lag, timeout, window + lag}).Draw(t, "for"))
					},
					"hear": func(t *rapid.T) {
						if len(w.said) == 0 {
							t.Skip("nothing was said")
						}
						w.hear(t, w.said[rapid.IntRange(0, len(w.said)-1).Draw(t, "finding")])
					},
					"": func(t *rapid.T) {
						w.check(t, last)
						last = w.Status
					},
				})
			})
		})
	}
}

// repeated is an effect whose first attempt was lost, and whose second ended unknown a second later.
func repeated(t *testing.T, began time.Time) State {
	t.Helper()
	s := State{Status: Pending, DueAt: began, CallToken: 1}
	by := Starter{Owner: "w", Timeout: timeout, Policy: Policy{Policy: retry.Policy{}.WithDefaults(), RepeatSafe: true, Window: window}}
	require.True(t, s.Start(began, by))
	s.Lose(began, 1, os.ErrProcessDone, 0)
	require.True(t, s.Start(began.Add(time.Second), by))
	s.Report(began.Add(time.Second), Report{Attempt: 2, Class: retry.Unknown})
	require.Equal(t, Unknown, s.Status)
	return s
}

func TestNotAppliedMustCoverEveryAttemptInDoubt(t *testing.T) {
	t.Parallel()
	began := time.Unix(1e9, 0)
	s, now := repeated(t, began), began.Add(time.Minute)

	verdict, err := s.Resolve(now, Finding{Outcome: OutcomeNotApplied, Attempt: 2})
	require.NoError(t, err)
	require.Equal(t, Unplaced, verdict, "a webhook about the second attempt says nothing of the first")

	query := Finding{Outcome: OutcomeNotApplied, Attempt: 2, Lag: lag, AskedAt: began.Add(timeout + lag - 1)}
	_, err = s.Resolve(now, query)
	require.ErrorContains(t, err, "too early", "the first attempt could still be sent")
	query.AskedAt = query.AskedAt.Add(1)
	verdict, err = s.Resolve(now, query)
	require.NoError(t, err)
	require.Equal(t, Applied, verdict)
}

func TestASecondSuccessIsFlaggedWhenEvidenceOfTheFirstSettledTheEffect(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		first   Finding
		second  string // the reference that the second attempt reports, late
		flagged bool
	}{
		"another attempt":   {Finding{Attempt: 1}, "", true},
		"another reference": {Finding{Reference: "ch_1"}, "ch_2", true},
		"the same call":     {Finding{Attempt: 2, Reference: "ch_2"}, "ch_2", false},
	} {
		now := time.Unix(1e9, 0)
		s, by := State{Status: Pending, DueAt: now, CallToken: 1}, Starter{Owner: "w", Timeout: timeout, Policy: Policy{Policy: retry.Policy{}.WithDefaults()}}
		require.True(t, s.Start(now, by))
		s.Report(now, Report{Attempt: 1, Class: retry.Unknown})
		_, err := s.Resolve(now, Finding{Outcome: OutcomeNotApplied, ByPerson: true}) // wrongly
		require.NoError(t, err)
		require.True(t, s.Start(now, by))
		s.Lose(now, 2, os.ErrProcessDone, 0)

		test.first.Outcome, test.first.Output = OutcomeSucceeded, `"paid"`
		_, err = s.Resolve(now, test.first)
		require.NoError(t, err)
		s.Report(now, Report{Attempt: 2, Class: retry.Succeeded, Output: `"paid"`, Reference: test.second})
		require.Equal(t, Succeeded, s.Status)
		assert.Equal(t, test.flagged, s.Flagged, name)
		assert.Equal(t, test.flagged, s.Acknowledge() == nil, name)
	}
}

func TestOnlyAFinalEffectIsAcknowledgedAndALateSuccessRaisesItAgain(t *testing.T) {
	t.Parallel()
	s := State{Status: Unknown, Attempt: 2, Flagged: true}
	require.ErrorContains(t, s.Acknowledge(), "still open")
	s.Status = Succeeded
	require.NoError(t, s.Acknowledge())
	require.True(t, s.Flagged && s.Acknowledged)
	s.Report(time.Unix(1e9, 0), Report{Attempt: 1, Class: retry.Succeeded, Output: `"paid"`})
	require.False(t, s.Acknowledged)
}

func TestAProviderThatDeniesEveryCallAtOnceIsNotCalledInATightLoop(t *testing.T) {
	t.Parallel()
	for _, duringTheAttempt := range []bool{true, false} {
		now := time.Unix(1e9, 0)
		s := State{Status: Pending, DueAt: now, CallToken: 1}
		by := Starter{Owner: "w", Timeout: timeout, Policy: Policy{Policy: retry.Policy{Initial: time.Second, Factor: 2}.WithDefaults()}}
		for _, wait := range []time.Duration{0, time.Second, 2 * time.Second, 4 * time.Second} {
			require.True(t, s.Start(now, by))
			report := Report{Attempt: s.Attempt, Class: retry.Doubtful, Jitter: 0.5}
			if !duringTheAttempt {
				s.Report(now, report)
			}
			_, err := s.Resolve(now, Finding{Outcome: OutcomeNotApplied, Attempt: s.Attempt})
			require.NoError(t, err)
			s.Report(now, report)
			require.Equal(t, wait, s.DueAt.Sub(now).Round(time.Millisecond))
			now = s.DueAt
		}
	}
}

func TestNoEvidenceBuysAnAttemptPastTheLimit(t *testing.T) {
	t.Parallel()
	now := time.Unix(1e9, 0)
	for name, f := range map[string]Finding{"webhook": {}, "query": {AskedAt: now}, "person": {ByPerson: true}} {
		s := State{Status: Pending, DueAt: now, CallToken: 1}
		require.True(t, s.Start(now, Starter{Owner: "w", Timeout: timeout, Policy: Policy{Policy: retry.Policy{Attempts: 1}.WithDefaults()}}))
		s.Report(now, Report{Attempt: 1, Class: retry.Unknown, Error: encode(fault.Unknown)})
		f.Outcome, f.Attempt = OutcomeNotApplied, 1
		_, err := s.Resolve(now, f)
		require.NoError(t, err)
		require.Equal(t, DeadLetter, s.Status, name)
		require.NotErrorIs(t, s.Failure(fault.Decode([]byte(s.Error))), fault.Unknown)
		require.NoError(t, s.Revive(now), "an operator can give it more")
	}
}
