package limits_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// retryEach has a run's step, an effect and a plan, all with the id "a", call a provider under one policy.
func (r env) retryEach(p *flaky, policy engine.Retry) {
	r.Worker(func(e *engine.Engine) {
		engine.NewEffect[string, string]("call", policy).Handle(e, p.execute)
		engine.NewPlan[string, string]("batch", policy).Handle(e, p.execute)
		plainFlow.Handle(e, func(w *engine.Context, in string) (string, error) {
			return engine.Step(w, "step", func(ctx context.Context) (string, error) { return p.execute(ctx, in) }, policy)
		})
	})
	r.start("a")
	r.Enqueue(plainEffect, "a")
	r.startPlan("a", "a")
}

func (r env) untilEachHasTried(p *flaky, times int64) {
	r.T.Helper()
	r.Until("each has tried", func() bool { return p.calls.Load() == 3*times })
	r.Idle()
	r.untilCount(0, `towpath.runs WHERE status = 'running'`)
}

func (r env) tryEachNow() []error {
	by := engine.Actor("ops")
	return []error{r.Client.TryRunNow(r.Ctx, "a", by), r.Client.TryEffectNow(r.Ctx, "a", by), r.Client.TryPlanNow(r.Ctx, "a", by)}
}

func TestRetryAfterIsAtMostADayAndAnOperatorCanBringItForward(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), failing(engine.RetryAfter(errors.New("429"), 2_000_000_000*time.Second))
	r.retryEach(p, engine.Retry{})
	r.untilEachHasTried(p, 1)
	for _, table := range []string{"run", "effect", "plan"} {
		require.Equal(t, 1, r.count(`towpath.`+table+` WHERE due_at - now() BETWEEN '23 hours' AND '24 hours'`), table)
	}
	p.recover()
	require.NoError(t, errors.Join(r.tryEachNow()...))
	r.Run("a", engine.RunCompleted)
	require.Equal(t, 2, r.Effect("a", engine.EffectSucceeded).Attempts)
	r.untilCount(1, `towpath.plan WHERE status = 'completed'`)
	for _, err := range r.tryEachNow() {
		require.ErrorIs(t, err, engine.ErrConflict)
	}
	actions, err := r.Client.EffectActions(r.Ctx, "a")
	require.NoError(t, err)
	require.Len(t, actions, 1)
}

func TestRetryForKeepsTryingPastTenAttemptsUntilItsTimeIsUp(t *testing.T) {
	t.Parallel()
	r, p := newEnv(t), failing(engine.NotApplied(errors.New("down")))
	r.retryEach(p, engine.Retry{For: 24 * time.Hour, Initial: time.Hour, Max: time.Hour})
	for times := range int64(11) {
		r.untilEachHasTried(p, times+1)
		require.NoError(t, errors.Join(r.tryEachNow()...))
	}
	r.untilEachHasTried(p, 12)
	r.skip(25 * time.Hour)
	r.Exec(`UPDATE towpath.river_job SET state = 'available', scheduled_at = now() WHERE state = 'scheduled' AND kind = 'towpath_plan'`)
	r.Run("a", engine.RunFailed)
	require.Equal(t, 13, r.Effect("a", engine.EffectDeadLetter).Attempts)
	r.untilCount(1, `towpath.plan WHERE status = 'failed'`)

	require.NoError(t, r.Client.RetryEffect(r.Ctx, "a"))
	r.Until("it has a fresh day", func() bool {
		return testenv.Value[bool](r.Env, `SELECT status = 'retrying' AND attempts = 14 FROM towpath.effects`)
	})
}
