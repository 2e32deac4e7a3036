package enginetest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/engine/enginetest"
)

func TestOrStartCollectReuseAndErasureWorkWithTimeSkipped(t *testing.T) {
	t.Parallel()
	env := enginetest.Start(t, func(env *enginetest.Env) {
		order.Handle(env.Engine, func(w *engine.Context, _ int) (string, error) {
			values, err := paid.Collect(w, engine.Batch{Quiet: time.Hour})
			return fmt.Sprint(values), err
		})
	})
	ctx, e := t.Context(), env.Engine
	for _, value := range []string{"a", "b"} {
		require.NoError(t, paid.Send(ctx, e, "id", value, order.OrStart(0)))
		env.Skip(59 * time.Minute)
	}
	collected, err := enginetest.Wait(env, order.Attach(e, "id"))
	require.NoError(t, err)
	require.Equal(t, "[a b]", collected)

	next, err := order.Start(ctx, e, "id", 0, engine.Reuse, engine.Labels{"customer": "42"})
	require.NoError(t, err)
	require.NoError(t, paid.Send(ctx, e, "id", "c"))
	collected, err = enginetest.Wait(env, next)
	require.NoError(t, err)
	require.Equal(t, "[c]", collected)

	require.NoError(t, e.EraseRun(ctx, "id"))
	info, err := next.Info(ctx)
	require.NoError(t, err)
	require.Empty(t, info.Labels)
	require.WithinDuration(t, env.Now(), info.ErasedAt, time.Hour)
}

func TestACallbackTimesOutWithTimeSkipped(t *testing.T) {
	t.Parallel()
	approval, token := engine.NewCallback[string]("approval"), engine.NewState[string]("token")
	env := enginetest.Start(t, func(env *enginetest.Env) {
		order.Handle(env.Engine, func(w *engine.Context, _ int) (string, error) {
			ticket, err := approval.Open(w)
			if err != nil {
				return "", err
			}
			if err := token.Set(w, ticket.Token()); err != nil {
				return "", err
			}
			return ticket.Wait(w, engine.Timeout(48*time.Hour))
		})
	})
	answer := func(run *engine.Run[string]) error {
		value, err := token.Get(t.Context(), env.Engine, run.ID())
		require.NoError(t, err)
		return approval.Answer(t.Context(), env.Engine, value, "yes")
	}
	prompt, late := begin(t, env), begin(t, env)
	env.Skip(47 * time.Hour)
	require.NoError(t, answer(prompt))
	env.Skip(2 * time.Hour)
	require.ErrorIs(t, answer(late), engine.ErrConflict)

	decision, err := enginetest.Wait(env, prompt)
	require.NoError(t, err)
	require.Equal(t, "yes", decision)
	_, err = enginetest.Wait(env, late)
	require.ErrorIs(t, err, engine.ErrTimeout)
}

func TestBeginStepAndACancelledBranchWorkUnderConstantReplay(t *testing.T) {
	t.Parallel()
	calls := make(chan struct{}, 8)
	env := enginetest.Start(t, func(env *enginetest.Env) {
		enginetest.StubEffect(env, charge, func(context.Context, int) (string, error) { return "charged", nil })
		order.Handle(env.Engine, func(w *engine.Context, _ int) (string, error) {
			step, err := engine.BeginStep[string](w, "model")
			if err == nil && !step.Done() {
				calls <- struct{}{}
				err = step.Complete("reply")
			}
			if err != nil {
				return "", err
			}
			branch := engine.Go(w, "branch", func(w *engine.Context) (string, error) { return paid.Receive(w) })
			if err := errors.Join(engine.Sleep(w, "night", 24*time.Hour), branch.Cancel(w)); err != nil {
				return "", err
			}
			_, ended := branch.Get(w)
			charged, err := charge.Call(w, "charge", 5, engine.EffectID("invoice-42"))
			return fmt.Sprint(step.Value(), " ", errors.Is(ended, engine.ErrCancelled), " ", charged), err
		})
	}, enginetest.ReplayAlways)
	story, err := enginetest.Wait(env, begin(t, env))
	require.NoError(t, err)
	require.Equal(t, "reply true charged", story)
	require.Len(t, calls, 1)
}
