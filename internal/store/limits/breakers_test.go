package limits_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

var errBadGateway = errors.New("502")

// flaky is a provider that fails every call with its present error, if it has one.
type flaky struct {
	err   atomic.Pointer[error]
	calls atomic.Int64
}

func failing(err error) *flaky {
	p := new(flaky)
	p.err.Store(&err)
	return p
}

func (p *flaky) recover() { p.err.Store(nil) }

func (p *flaky) execute(_ context.Context, in string) (string, error) {
	p.calls.Add(1)
	if err := p.err.Load(); err != nil && keyOf(in) != "healthy" {
		return "", *err
	}
	return in, nil
}

func (r env) serve(ef *engine.Effect[string, string], p *flaky) *engine.Engine {
	return r.Worker(func(e *engine.Engine) { ef.Handle(e, p.execute) })
}

func (r env) enqueueMany(prefix string, n int) {
	for i := range n {
		r.Enqueue(plainEffect, fmt.Sprint(prefix, i))
	}
}

// trip has five calls in a row end with a status.
func (r env) trip(prefix string, status engine.EffectStatus) {
	r.T.Helper()
	for i := range 5 {
		require.Empty(r.T, r.breakers())
		id := fmt.Sprint(prefix, i)
		r.Enqueue(plainEffect, id)
		r.Effect(id, status)
	}
	require.Len(r.T, r.breakers(), 1)
}

func (r env) breakers() []engine.BreakerInfo {
	r.T.Helper()
	all, err := r.Client.ListBreakers(r.Ctx)
	require.NoError(r.T, err)
	return all
}

// hurry lets minutes pass until the condition holds.
func (r env) hurry(what string, holds func() bool) {
	r.T.Helper()
	skipped := testenv.Value[time.Duration](r.Env, `SELECT towpath.clock_skip()`)
	r.Until(what, func() bool {
		if r.count(`towpath.river_job WHERE state = 'running' OR (state = 'available' AND scheduled_at <= now())`) == 0 && !holds() {
			skipped += time.Minute
			r.skip(skipped)
			r.Exec(`UPDATE towpath.river_job SET state = 'available', scheduled_at = now()
				WHERE state IN ('available', 'scheduled') AND scheduled_at > now() AND kind IN ('towpath_effect', 'towpath_plan')`)
		}
		return holds()
	})
}

func (r env) effectsThatAre(status string) int {
	return r.count(`towpath.effects WHERE status = '` + status + `'`)
}

func TestAnOutageLeavesFewCallsUnknownAndTheRestAreSentAfterIt(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), failing(errBadGateway)
	r.serve(plainEffect, p)
	r.trip("first/", engine.EffectUnknown)
	r.serve(plainEffect, p) // it has seen no failure of its own
	r.enqueueMany("later/", 100)
	r.untilCount(0, `towpath.effects WHERE status IN ('pending', 'running')`)

	require.LessOrEqual(t, r.count(liveJobs+` AND state <> 'running'`), 1, "only the next probe has a job")
	held := r.Effect("later/99", engine.EffectHeld)
	require.Zero(t, held.Attempts)
	require.Equal(t, `waiting for the circuit breaker of "call" to close`, held.Note)
	open := r.breakers()[0]
	require.Equal(t, []any{"call", engine.BreakerOpen, "502"}, []any{open.Name, open.State, open.Reason})
	require.Greater(t, open.Waiting, 85)

	p.recover()
	r.hurry("nothing waits", func() bool { return r.effectsThatAre("succeeded")+r.effectsThatAre("unknown") == 105 })
	require.Less(t, r.effectsThatAre("unknown"), 20)
	require.EqualValues(t, 105, p.calls.Load())
	r.untilCount(0, `towpath.breaker`)
	r.untilCount(0, `towpath.line`)
}

func TestABreakerTriesOneCallAtATimeAndThenLetsTheRestGoGradually(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	p := r.Provider()
	r.Worker(func(e *engine.Engine) { plainEffect.Handle(e, p.Execute) })
	for i := range 5 {
		r.called(p, fmt.Sprint("first/", i)).Fail(errBadGateway)
	}
	r.untilCount(5, `towpath.effects WHERE status = 'unknown'`)
	r.enqueueMany("later/", 20)
	for _, atOnce := range []int{1, 2, 4} {
		var calls []testenv.ProviderCall
		for range atOnce {
			calls = append(calls, p.Next())
		}
		r.untilCount(0, `towpath.effects WHERE status = 'pending'`)
		require.Equal(t, atOnce, r.effectsThatAre("running"))
		for _, call := range calls {
			call.Succeed("")
		}
	}
	require.Equal(t, engine.BreakerRecovering, r.breakers()[0].State)
}

func TestRefusalsAndOneStubbornEffectOpenNoBreaker(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), failing(engine.Permanent(errors.New("declined")))
	r.serve(engine.NewEffect[string, string]("call", engine.Retry{Attempts: 8, Initial: time.Millisecond, Max: time.Millisecond}), p)
	r.enqueueMany("declined/", 20)
	r.untilCount(20, `towpath.effects WHERE status = 'dead_letter'`)
	p.err.Store(new(engine.NotApplied(errors.New("locked"))))
	r.Enqueue(plainEffect, "stubborn")
	require.Equal(t, 8, r.Effect("stubborn", engine.EffectDeadLetter).Attempts)
	require.Empty(t, r.breakers())
}

func TestThrottlingMakesNoDeadLetterSinceCallsTakeTurnsAsTheProbe(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), failing(engine.RetryAfter(errors.New("429"), 20*time.Second))
	r.serve(engine.NewEffect[string, string]("call", testenv.QuickRetry), p)
	r.trip("first/", engine.EffectRetrying)
	open := r.breakers()[0]
	require.GreaterOrEqual(t, open.RetryAt.Sub(open.OpenedAt), 20*time.Second)
	r.enqueueMany("later/", 20)
	r.hurry("twelve probes have failed", func() bool { return p.calls.Load() >= 5+12 })
	p.recover()
	r.hurry("all have ended", func() bool { return r.effectsThatAre("succeeded")+r.effectsThatAre("dead_letter") == 25 })
	require.Zero(t, r.effectsThatAre("dead_letter"))
}

func TestEffectsThatAlwaysFailStillBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), failing(engine.NotApplied(errors.New("down")))
	r.serve(engine.NewEffect[string, string]("call", engine.Retry{Attempts: 2, Initial: 30 * time.Second}), p)
	r.trip("first/", engine.EffectRetrying)
	r.hurry("all are dead letters", func() bool { return r.effectsThatAre("dead_letter") == 5 })
	require.EqualValues(t, 10, p.calls.Load())
}

func TestAHealthyCallDoesNotWaitForAllThatFailForReasonsOfTheirOwn(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), failing(engine.RetryAfter(errors.New("mailbox full"), 30*time.Second))
	r.serve(engine.NewEffect[string, string]("call", engine.Retry{Initial: time.Hour}), p)
	r.trip("first/", engine.EffectRetrying)
	r.enqueueMany("full/", 50)
	r.Enqueue(plainEffect, "healthy/1")
	r.Effect("healthy/1", engine.EffectHeld)
	r.hurry("it is sent", func() bool { return r.effectsThatAre("succeeded") == 1 })
	require.Less(t, r.count(`towpath.attempt WHERE started_at < (SELECT started_at FROM towpath.attempt WHERE outcome = 'succeeded')`), 10)
}

func TestArrivalsDoNotKeepEarlierEffectsFromBecomingDeadLetters(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), failing(engine.RetryAfter(errors.New("gone"), 30*time.Second))
	r.serve(engine.NewEffect[string, string]("call", engine.Retry{Attempts: 2}), p)
	r.trip("first/", engine.EffectRetrying)
	for round := 0; r.count(`towpath.effects WHERE status = 'dead_letter' AND id LIKE 'first/%'`) == 0; round++ {
		require.Less(t, round, 15)
		r.enqueueMany(fmt.Sprint(round, "/"), 3)
		r.untilCount(0, `towpath.effects WHERE status = 'pending'`)
		calls := p.calls.Load()
		r.hurry("another is tried", func() bool { return p.calls.Load() > calls })
	}
}

func TestTimeoutsOpenABreaker(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.Worker(func(e *engine.Engine) {
		engine.NewEffect[string, string]("call", engine.Timeout(time.Second)).Handle(e, func(ctx context.Context, _ string) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		})
	})
	r.enqueueMany("hangs/", 5)
	r.Until("it is open", func() bool { return len(r.breakers()) == 1 })
}

func TestABreakerHoldsOnlyItsOwnTenantAndKey(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), failing(engine.RetryAfter(errors.New("429"), time.Hour))
	r.serve(limitedEffect(engine.AtOnce(10)), p)
	r.trip("a/", engine.EffectRetrying)
	require.Equal(t, "a", r.breakers()[0].Key)
	r.held("a/held")
	r.Enqueue(plainEffect, "healthy/1")
	r.Effect("healthy/1", engine.EffectSucceeded)

	p.recover()
	ref, err := plainEffect.Enqueue(r.Ctx, r.Client.Tenant("other"), "a/1", "a/1")
	require.NoError(t, err)
	_, err = ref.Wait(r.Ctx)
	require.NoError(t, err)
	r.Effect("a/held", engine.EffectHeld)

	require.ErrorIs(t, r.Client.OpenBreaker(r.Ctx, "call", ""), engine.ErrInvalid)
	require.NoError(t, r.Client.CloseBreaker(r.Ctx, "call", ""))
	r.Effect("a/held", engine.EffectSucceeded)
}

func TestAnOperatorsBreakerHoldsAWorkflowsCallsUntilItIsClosed(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), new(flaky)
	e := r.Worker(func(e *engine.Engine) {
		plainEffect.Handle(e, p.execute)
		plainFlow.Handle(e, func(w *engine.Context, in string) (string, error) { return plainEffect.Call(w, "call", in) })
	})
	require.ErrorIs(t, r.Client.OpenBreaker(r.Ctx, "misspelt", ""), engine.ErrNotFound)
	require.ErrorIs(t, r.Client.OpenBreaker(r.Ctx, "call", "a"), engine.ErrInvalid)
	require.NoError(t, r.Client.OpenBreaker(r.Ctx, "call", "", engine.Actor("ops"), engine.Reason("maintenance")))
	_, err := plainFlow.Start(r.Ctx, e, "r", "in")
	require.NoError(t, err)
	held := r.EffectOf("r", engine.EffectHeld)
	require.ErrorIs(t, r.Client.TryEffectNow(r.Ctx, held.ID), engine.ErrConflict)
	r.skip(2 * time.Hour)
	r.Idle()
	require.Zero(t, p.calls.Load())
	forced := r.breakers()[0]
	require.Equal(t, []any{engine.BreakerForced, "ops", "maintenance", 1}, []any{forced.State, forced.Actor, forced.Reason, forced.Waiting})

	require.NoError(t, r.Client.CloseBreaker(r.Ctx, "call", "", engine.Actor("ops")))
	r.Run("r", engine.RunCompleted)
	require.Empty(t, r.breakers())
	require.Equal(t, 2, r.count(`towpath.breaker_action WHERE actor = 'ops'`))
}

func TestABreakerHoldsThePlansOfItsName(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), failing(engine.RetryAfter(errors.New("429"), 30*time.Second))
	r.workPlans(p.execute)
	for i := range 5 {
		r.startPlan(fmt.Sprint("first/", i), "a", "b")
	}
	r.Until("the breaker is open", func() bool { return len(r.breakers()) == 1 })
	require.True(t, r.breakers()[0].Plan)
	r.startPlan("later", "a", "b")
	r.untilCount(1, `towpath.plan WHERE id = 'later' AND status = 'pending' AND note LIKE '%circuit breaker%'`)
	require.EqualValues(t, 5, p.calls.Load())

	p.recover()
	r.hurry("all have completed", func() bool { return r.count(`towpath.plan WHERE status = 'completed'`) == 6 })
	require.EqualValues(t, 5+12, p.calls.Load())
	r.untilCount(0, `towpath.breaker`)
}

func TestChecksBackOffWhileTheirProviderIsDown(t *testing.T) {
	t.Parallel()
	const unknown = 60
	r, check := newEnv(t), failing(engine.RetryAfter(errors.New("503"), 0))
	p := r.Provider()
	r.Worker(func(e *engine.Engine) {
		plainEffect.Handle(e, p.Execute).Check(func(ctx context.Context, in string) (string, error) {
			if _, err := check.execute(ctx, in); err != nil {
				return "", context.DeadlineExceeded
			}
			return in, nil
		})
	})
	r.enqueueMany("lost/", unknown)
	r.untilCount(unknown, `towpath.effects WHERE status = 'running'`)
	for range unknown {
		p.Next().Fail(testenv.ErrNoAnswer)
	}
	r.untilCount(unknown, `towpath.effects WHERE status = 'unknown'`)
	pass := func() int {
		counts, err := testenv.Trusting(r.Client).Run(r.Ctx)
		require.NoError(t, err)
		return counts.Succeeded
	}
	require.Zero(t, pass()+pass())
	require.Less(t, check.calls.Load(), int64(unknown/2))
	check.recover()
	require.Equal(t, unknown, pass())
}
