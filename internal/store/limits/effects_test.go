package limits_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/engine/enginetest"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func limitedEffect(opts ...engine.EffectOption) *engine.Effect[string, string] {
	return engine.NewEffect[string, string]("call", opts...).PerKey(keyOf)
}

func (r env) provide(ef *engine.Effect[string, string]) *testenv.Provider {
	p := r.Provider()
	for range 2 {
		r.Worker(func(e *engine.Engine) { ef.Handle(e, p.Execute).Compensate(p.Undo) })
	}
	return p
}

// called enqueues an effect, and requires that it is the next to be sent.
func (r env) called(p *testenv.Provider, id string) testenv.ProviderCall {
	r.T.Helper()
	r.Enqueue(plainEffect, id)
	return r.next(p, id)
}

func (r env) next(p *testenv.Provider, input string) testenv.ProviderCall {
	r.T.Helper()
	call := p.Next()
	require.Equal(r.T, input, call.Input)
	return call
}

func (r env) held(ids ...string) {
	r.T.Helper()
	for _, id := range ids {
		r.Enqueue(plainEffect, id)
		r.Effect(id, engine.EffectHeld)
	}
}

func TestEffectsPastTheLimitAreHeldUntilAnAttemptEndsInAnyWay(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	p := r.provide(limitedEffect(engine.AtOnce(1), engine.Retry{Initial: time.Hour, Max: time.Hour}))
	first := r.called(p, "a/1")
	r.held("a/2", "a/3", "a/cancelled", "a/4", "a/5")
	info := r.Effect("a/2", engine.EffectHeld)
	require.Equal(t, `waiting for its turn under the limit of "call" for key "a"`, info.Note)
	require.Zero(t, info.Attempts)
	r.untilCount(1, liveJobs)

	r.called(p, "b/1").Succeed("")
	_, err := plainEffect.Enqueue(r.Ctx, r.Client.Tenant("other"), "a/9", "a/9")
	require.NoError(t, err)
	r.next(p, "a/9").Succeed("")
	r.RedeliverEffect("a/3")
	require.NoError(t, r.Client.CancelEffect(r.Ctx, "a/cancelled"))
	r.untilCount(1, liveJobs)
	require.Zero(t, p.Waiting())

	first.Succeed("paid")
	r.next(p, "a/2").Fail(engine.NotApplied(errors.New("busy")))
	r.next(p, "a/3").Fail(testenv.ErrNoAnswer)
	r.next(p, "a/4").Fail(engine.Permanent(errors.New("no")))
	last := r.next(p, "a/5")

	// A retry and a compensation each need a turn of their own.
	r.skip(2 * time.Hour)
	r.Effect("a/2", engine.EffectHeld)
	require.NoError(t, r.Client.CompensateEffect(r.Ctx, "a/1"))
	r.untilCount(2, `towpath.effects WHERE status = 'held'`)
	last.Succeed("")
	r.next(p, "a/2").Succeed("")
	r.next(p, "a/1 paid").Succeed("")
	p.NoMore()
	require.Zero(t, r.count(`towpath.line`))
}

func TestRateHoldsInEveryWindowWithOneTimerForTheLine(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	p := r.provide(limitedEffect(engine.Rate{Attempts: 2, Per: time.Hour}))
	r.called(p, "a/1").Succeed("")
	r.Effect("a/1", engine.EffectSucceeded)
	r.skip(40 * time.Minute)
	r.called(p, "a/2").Fail(engine.Permanent(errors.New("it counts all the same")))
	r.held("a/3", "a/4", "a/5", "a/6", "a/7")
	r.called(p, "b/1").Succeed("")
	require.NoError(t, store.Of(r.Client).Effects.Nudge(r.Ctx, "", []string{"call"}))
	p.NoMore()
	require.Equal(t, 1, r.count(liveJobs))

	r.skip(61 * time.Minute)
	r.next(p, "a/3").Succeed("")
	p.NoMore()

	// The timer passes to the next in line.
	require.NoError(t, r.Client.CancelEffect(r.Ctx, "a/4"))
	r.untilCount(1, `towpath.effect WHERE id = 'a/5' AND due_at IS NOT NULL`)

	// Time that nobody used is not saved up.
	r.skip(10 * time.Hour)
	for range 2 {
		p.Next().Succeed("")
	}
	p.NoMore()
	r.Effect("a/7", engine.EffectHeld)
	r.skip(12 * time.Hour)
	r.next(p, "a/7").Succeed("")
	p.NoMore()

	r.skip(14 * time.Hour)
	_, err := r.Client.CleanUp(r.Ctx)
	require.NoError(t, err)
	require.Zero(t, r.count(`towpath.line`)+r.count(`towpath.line_start`))
}

func TestChangedRateAppliesToTheEffectThatHasTheTimer(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	p := r.Provider()
	deploy := func(opts ...engine.EffectOption) *engine.Engine {
		return r.Worker(func(e *engine.Engine) { engine.NewEffect[string, string]("call", opts...).Handle(e, p.Execute) })
	}
	timer := func() time.Duration {
		return testenv.Value[time.Duration](r.Env, `SELECT due_at - towpath.clock() FROM towpath.effect WHERE id = '2'`).Round(time.Hour)
	}
	old := deploy(engine.AtOnce(1), engine.Rate{Attempts: 1, Per: time.Hour})
	r.called(p, "1").Succeed("")
	r.Effect("1", engine.EffectSucceeded)
	r.held("2", "3")
	require.Equal(t, time.Hour, timer())
	require.NoError(t, old.Stop(r.Ctx))

	old = deploy(engine.AtOnce(1), engine.Rate{Attempts: 1, Per: 24 * time.Hour})
	require.Equal(t, 24*time.Hour, timer())
	require.NoError(t, old.Stop(r.Ctx))

	deploy(engine.AtOnce(1))
	r.next(p, "2").Succeed("")
	r.next(p, "3").Succeed("")
}

func TestApplicationsOpenTransactionStallsNoLine(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	p := r.provide(limitedEffect(engine.AtOnce(1)))
	first := r.called(p, "a/1")
	r.held("a/2", "a/3")
	tx, err := pgtest.Pool(t).Begin(r.Ctx)
	require.NoError(t, err)
	defer tx.Rollback(r.Ctx)
	require.NoError(t, r.Client.CancelEffectTx(r.Ctx, tx, "a/2"))

	first.Succeed("")
	r.next(p, "a/3").Succeed("")
	r.Effect("a/3", engine.EffectSucceeded)
	require.NoError(t, tx.Rollback(r.Ctx))
	r.next(p, "a/2").Succeed("")
}

func TestEffectWithNoKeyIsADeadLetter(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	p := r.provide(engine.NewEffect[string, string]("call", engine.AtOnce(1)).PerKey(func(string) string { panic("no key") }))
	r.Enqueue(plainEffect, "a")
	require.ErrorContains(t, r.Effect("a", engine.EffectDeadLetter).Error, "panicked: no key")
	p.NoMore()
}

func TestTestKitSkipsThroughARate(t *testing.T) {
	t.Setenv("DATABASE_URL", pgtest.URL())
	daily := engine.NewEffect[string, string]("call", engine.Rate{Attempts: 2, Per: 24 * time.Hour})
	env := enginetest.Start(t, func(env *enginetest.Env) {
		e := env.Engine
		daily.Handle(e, func(_ context.Context, in string) (string, error) { return in, nil })
		plainFlow.Handle(e, func(w *engine.Context, _ string) (string, error) {
			_, err := engine.Map(w, "all", make([]string, 5), 5, func(w *engine.Context, in string) (string, error) { return daily.Call(w, "call", in) })
			return "", err
		})
	})
	began := env.Now()
	run, err := plainFlow.Start(t.Context(), env.Engine, "", "")
	require.NoError(t, err)
	_, err = enginetest.Wait(env, run)
	require.NoError(t, err)
	require.Equal(t, 48*time.Hour, env.Now().Sub(began).Truncate(time.Hour))
}
