package engine_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// stoppable runs fn as a branch until a signal cancels it, and returns what that then gives.
func stoppable(fn func(*engine.Context) (string, error)) flowBody {
	return func(w *engine.Context, _ string) (string, error) {
		answer := engine.Go(w, "answer", fn)
		if _, err := flowSignal.Receive(w); err != nil {
			return "", err
		}
		if err := answer.Cancel(w); err != nil {
			return "", err
		}
		partial, err := answer.Get(w)
		return flowEffect.Call(w, "after", partial+fate(err))
	}
}

func TestACancelledBranchAndItsChildStopAndTheRunGoesOn(t *testing.T) {
	f := newFlow(t)
	f.child = func(w *engine.Context, _ string) (string, error) { return "", engine.Sleep(w, "rest", never) }
	f.deploy(stoppable(func(w *engine.Context) (string, error) {
		flowChild.Child(w, "helper", "", engine.ChildID("helper"))
		f.note(fate(f.hang(w, "think")))
		return flowEffect.Call(w, "too late", "never")
	}))
	f.start("r")
	f.untilNoted("think")
	f.send("r", "")
	f.requireResult("r", "cancelled")
	f.Run("helper", engine.RunCancelled)
	require.Contains(t, f.notes(), "think ended")
	require.NotContains(t, f.notes(), "effect never")
}

func TestCancelReachesADetachedChildAndAShieldedBranch(t *testing.T) {
	f := newFlow(t)
	f.child = func(w *engine.Context, _ string) (string, error) { return "", engine.Sleep(w, "rest", never) }
	f.deploy(func(w *engine.Context, _ string) (got string, _ error) {
		for _, future := range []*engine.Future[string]{
			flowChild.Child(w, "attached", ""), flowChild.Child(w, "detached", "", engine.Detached),
			engine.Go(w, "shielded", func(w *engine.Context) (string, error) { return f.child(w, "") }, engine.Shielded),
		} {
			if err := future.Cancel(w); err != nil {
				return "", err
			}
			_, err := future.Get(w)
			got += fate(err) + " "
		}
		return got, nil
	})
	f.start("r")
	f.requireResult("r", "cancelled cancelled cancelled ")
}

func TestAStopReachesAnInterruptibleHandlerOnAnotherWorkerAndItsPartialResultCounts(t *testing.T) {
	f := newFlow(t)
	ask, provider := engine.NewEffect[string, string]("ask", engine.Interruptible), f.Provider()
	f.Worker(func(e *engine.Engine) { ask.Handle(e, provider.Execute) })
	f.deploy(stoppable(func(w *engine.Context) (string, error) { return ask.Call(w, "ask", "why?") }))
	for id, answer := range map[string]func(testenv.ProviderCall){
		"Becauok":   func(c testenv.ProviderCall) { c.Succeed("Becau") },
		"cancelled": func(c testenv.ProviderCall) { c.Fail(engine.NotApplied(c.Ctx.Err())) },
	} {
		f.start(id)
		call := provider.Next()
		require.NoError(t, call.Ctx.Err())
		f.send(id, "")
		testenv.Receive(f.Env, call.Ctx.Done())
		require.ErrorIs(t, context.Cause(call.Ctx), engine.ErrCancelled)
		answer(call)
		f.requireResult(id, id)
	}

	f.start("cut")
	call := provider.Next()
	require.NoError(t, f.Client.CancelRun(f.Ctx, "cut"))
	testenv.Receive(f.Env, call.Ctx.Done())
	call.Fail(call.Ctx.Err())
	f.Effect(call.EffectID, engine.EffectUnknown)
}

func TestACancelledBranchAwaitsAPlainCallAndUndoesItAtOnce(t *testing.T) {
	f := newFlow(t)
	charge, provider := engine.NewEffect[string, string]("charge"), f.Provider()
	f.Worker(func(e *engine.Engine) { charge.Handle(e, provider.Execute).Compensate(provider.Undo) })
	f.deploy(stoppable(func(w *engine.Context) (string, error) {
		return charge.Call(w, "charge", "5", engine.CompensateOnFailure)
	}))
	f.start("r")
	call := provider.Next()
	f.send("r", "")
	f.Until("the call is given up", func() bool { return testenv.Value[bool](f.Env, `SELECT given_up FROM towpath.effect`) })
	require.NoError(t, call.Ctx.Err())
	call.Succeed("ch_1")
	refund := provider.Next()
	require.Equal(t, "5 ch_1", refund.Input)
	require.Empty(t, f.notes(), "the run went on before the refund")
	refund.Succeed("")
	f.requireResult("r", "cancelled")
	provider.NoMore()
}

func TestARetryTakesBackACancellationThatTheFailureLedTo(t *testing.T) {
	f := newFlow(t)
	body := func(trouble error) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			other := engine.Go(w, "other", func(w *engine.Context) (string, error) { return flowSignal.Receive(w) })
			if err := engine.Do(w, "check", func(context.Context) error { return trouble }); err != nil {
				return "", errors.Join(err, other.Cancel(w))
			}
			return other.Get(w)
		}
	}
	f.deploy(body(engine.Permanent(errors.New("a bug"))))
	f.start("r")
	f.Run("r", engine.RunFailed)
	f.deploy(body(nil))
	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	f.send("r", "here")
	f.requireResult("r", "here")
}
