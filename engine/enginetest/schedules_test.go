package enginetest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/engine/enginetest"
	"github.com/towpath-dev/towpath/scheduler"
)

func TestSkipStopsAtEachTickAndWaitDoesNotChaseThem(t *testing.T) {
	t.Parallel()
	slow := engine.NewWorkflow[int, time.Duration]("slow")
	env := enginetest.Start(t, func(env *enginetest.Env) {
		order.Handle(env.Engine, func(w *engine.Context, _ int) (string, error) { return paid.Receive(w) })
		slow.Handle(env.Engine, func(w *engine.Context, _ int) (time.Duration, error) {
			return engine.Now(w).Sub(w.ScheduledAt()).Round(time.Hour), engine.Sleep(w, "work", 30*time.Hour)
		})
	})
	const day = 24 * time.Hour
	first := env.Now().Add(time.Hour).Truncate(time.Second)
	spec := scheduler.Spec{Every: day, From: first, Overlap: scheduler.OverlapKeepAll}
	require.NoError(t, scheduler.Set(t.Context(), env.Engine, "daily", slow, 0, spec))

	_, err := enginetest.Wait(env, begin(t, env))
	require.ErrorIs(t, err, engine.ErrPending)

	env.Skip(3 * day)
	for n := range 3 {
		late, err := enginetest.Wait(env, slow.Attach(env.Engine, "daily@"+first.AddDate(0, 0, n).Format(time.RFC3339)))
		require.NoError(t, err)
		require.Equal(t, time.Duration(n)*6*time.Hour, late, "each starts as the one before it ends")
	}
}

func TestSkipRunsTheManagedReconciliationSchedule(t *testing.T) {
	t.Parallel()
	env := enginetest.Start(t, func(env *enginetest.Env) {
		charge.Handle(env.Engine, func(context.Context, int) (string, error) { return "", engine.Unknown(errors.New("no answer")) }).
			Check(func(context.Context, int) (string, error) { return "found", nil })
	})
	require.NoError(t, scheduler.EnableReconciliation(t.Context(), env.Engine, time.Hour))
	env.Settle()
	ref, err := charge.Enqueue(t.Context(), env.Engine, "c", 5)
	require.NoError(t, err)
	env.Skip(50 * time.Minute)
	_, err = ref.Result(t.Context())
	require.ErrorIs(t, err, engine.ErrPending)
	env.Skip(10 * time.Minute)
	result, err := ref.Result(t.Context())
	require.NoError(t, err)
	require.Equal(t, "found", result)
}
