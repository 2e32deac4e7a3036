package engine_test

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

const secret = "a-customers-secret"

// dumpedWith returns the rows of all the schema's tables that hold a text, as it is or in hexadecimal.
func (f *flow) dumpedWith(text string) (rows []string) {
	for _, table := range testenv.Value[[]string](f.Env, `
		SELECT array_agg(oid::regclass::text) FROM pg_class WHERE relnamespace = $1::text::regnamespace AND relkind = 'r'`, f.Schema) {
		rows = append(rows, testenv.Value[[]string](f.Env, `
			SELECT array_agg(tableoid::regclass || ' ' || t::text) FROM `+table+` t WHERE strpos(t::text, $1) > 0 OR strpos(t::text, $2) > 0`,
			text, hex.EncodeToString([]byte(text)))...)
	}
	return rows
}

func TestAnErasedRunLeavesNoTextAndSendsNothingAgain(t *testing.T) {
	f := newFlow(t)
	var calls atomic.Int64
	call := func(_ context.Context, in string) (string, error) {
		calls.Add(1)
		switch {
		case strings.HasPrefix(in, "refused"):
			return "", engine.Permanent(errors.New(in))
		case strings.HasPrefix(in, "lost"):
			return "", errors.New(in)
		}
		return in, nil
	}
	effect, plan, update := engine.NewEffect[string, string]("told"), engine.NewPlan[string, string]("told"), engine.NewUpdate[string, string]("u")
	f.child = func(w *engine.Context, in string) (string, error) {
		_, err := effect.Call(w, "refused", "refused "+in)
		return "", err
	}
	f.Worker(func(e *engine.Engine) {
		effect.Handle(e, call).Compensate(func(context.Context, string, string) error { return nil })
		plan.Handle(e, call)
		f.handlers(func(w *engine.Context, in string) (string, error) {
			if in == "earlier "+secret {
				return in, nil
			}
			ticket, _ := flowCallback.Open(w)
			_ = flowToken.Set(w, ticket.Token())
			_ = engine.NewState[string]("state").Set(w, in)
			_ = engine.SetLabels(w, engine.Labels{"set": in})
			_, _ = ticket.Wait(w)
			request, _ := update.Receive(w)
			_ = request.Reply(w, in)
			_ = refuse(w, "step", errors.New(in))
			_, _ = effect.Call(w, "done", in, engine.CompensateOnFailure)
			_, _ = effect.Call(w, "lost", "lost "+in)
			_, _ = plan.Call(w, "plan", "", []string{in, "refused " + in})
			_, _ = flowChild.Child(w, "child", in).Get(w)
			return "", errors.New(in)
		})(e)
	})
	start := func(input string) {
		_, err := flowWorkflow.Start(f.Ctx, f.Client, "r", input, engine.Reuse, engine.Headers{"h": secret}, engine.Labels{"l": secret})
		require.NoError(t, err)
	}
	start("earlier " + secret)
	f.Run("r", engine.RunCompleted)
	start(secret)
	require.NoError(t, flowCallback.Answer(f.Ctx, f.Client, f.token("r"), secret))
	require.NoError(t, flowSignal.Send(f.Ctx, f.Client, "r", secret, engine.DuplicateKey(secret)))
	_, err := update.Call(f.Ctx, f.Client, "r", secret)
	require.NoError(t, err)
	lost := f.EffectOf("r", engine.EffectUnknown)
	require.ErrorIs(t, f.Client.EraseRun(f.Ctx, "r"), engine.ErrConflict)
	require.ErrorContains(t, f.Client.EraseEffect(f.Ctx, lost.ID), "is unknown")
	f.Resolve(lost.ID, reconcile.Succeeded, `"`+secret+`"`)
	f.Run("r", engine.RunFailed)

	_, err = effect.Enqueue(f.Ctx, f.Client, "e", secret)
	require.NoError(t, err)
	_, err = plan.Start(f.Ctx, f.Client, "p", []string{secret})
	require.NoError(t, err)
	f.Effect("e", engine.EffectSucceeded)
	f.plan("p", checkpoint.Completed)
	f.Idle()
	made := calls.Load()

	require.NotEmpty(t, f.dumpedWith(secret))
	require.ErrorIs(t, f.Client.Tenant("other").EraseRun(f.Ctx, "r"), engine.ErrNotFound)
	for range 2 {
		require.NoError(t, errors.Join(
			f.Client.EraseRun(f.Ctx, "r", engine.Actor("privacy")), f.Client.EraseEffect(f.Ctx, "e"), f.Client.ErasePlan(f.Ctx, "p")))
	}
	require.Empty(t, f.dumpedWith(secret))
	require.Equal(t, 1, testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.history WHERE run_id = 'r' AND name = 'erase' AND actor = 'privacy'`))

	require.ErrorIs(t, f.Client.RetryRun(f.Ctx, "r"), engine.ErrConflict)
	_, startErr := flowWorkflow.Start(f.Ctx, f.Client, "r", secret)
	_, enqueueErr := effect.Enqueue(f.Ctx, f.Client, "e", secret)
	_, planErr := plan.Start(f.Ctx, f.Client, "p", []string{secret})
	require.NoError(t, errors.Join(startErr, enqueueErr, planErr))
	effects, _, err := f.Client.ListEffects(f.Ctx, engine.EffectFilter{})
	require.NoError(t, err)
	for _, e := range effects {
		require.Error(t, f.Client.RetryEffect(f.Ctx, e.ID))
		if e.Status != engine.EffectCompensated {
			require.Error(t, f.Client.CompensateEffect(f.Ctx, e.ID), e.Status)
		}
		f.RedeliverEffect(e.ID)
	}
	f.Idle()
	require.Equal(t, made, calls.Load())
	require.Empty(t, f.dumpedWith(secret))
}
