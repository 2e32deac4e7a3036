package engine_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestAForksHandlersUndoOnlyWhatIsSurelyItsOwn(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, in string) (string, error) {
		refund := func(w *engine.Context) error {
			_, err := flowEffect.Call(w, "refund", "refund")
			return err
		}
		engine.Now(w)
		if in == "early" {
			engine.OnFailure(w, "undo", refund)
		}
		_, err := flowEffect.Call(w, "charge", "charge")
		err = errors.Join(err, engine.Do(w, "log", func(context.Context) error { return nil }))
		if in != "early" {
			engine.OnFailure(w, "undo", refund)
		}
		if w.RunID() != in || in == "failed" {
			err = errors.Join(err, refuse(w, "ship", errors.New("no stock")))
		}
		return "", err
	})
	since := 0
	fork := func(source, id, row string, status engine.RunStatus, opts ...engine.ForkOption) (note string, calls []string) {
		f.Idle()
		since = len(f.notes())
		f.fork(source, id, row, opts...)
		note = f.Run(id, status).Note
		f.Idle()
		return note, f.notes()[since:]
	}
	for id, status := range map[string]engine.RunStatus{"late": engine.RunCompleted, "early": engine.RunCompleted, "failed": engine.RunFailed} {
		f.start(id)
		f.Run(id, status)
	}
	anew := engine.CallAgain("flow.effect")

	for source, row := range map[string]string{"late": "step log completed", "early": "effect charge started"} {
		note, calls := fork(source, source+"-borrowed", row, engine.RunFailed)
		require.NotContains(t, calls, "effect refund")
		require.Contains(t, note, "cannot tell which it would undo")

		note, calls = fork(source, source+"-own", "effect charge started", engine.RunFailed, anew)
		require.Subset(t, calls, []string{"effect charge", "effect refund"})
		require.Empty(t, note)
	}

	// The source's handler has run. So its charge does not stand, and its refund is not the fork's.
	require.ErrorContains(t, f.Client.ForkRun(f.Ctx, "failed", "x", f.seq("failed", "step log completed")), "has called its OnFailure handlers")
	fork("failed", "unpaid", "effect charge started", engine.RunBlocked)
	f.requireBlocked("unpaid", "may have undone since")
	_, calls := fork("failed", "paid", "effect charge started", engine.RunFailed, anew)
	require.Subset(t, calls, []string{"effect charge", "effect refund"})
}

func TestAForkGetsTheChunksOfACallThatItReusesButNoPartialAnswer(t *testing.T) {
	f := newFlow(t)
	ask := engine.NewEffect[string, string]("ask", engine.Interruptible)
	f.Worker(func(e *engine.Engine) {
		ask.Handle(e, func(ctx context.Context, in string) (string, error) {
			if err := tokens.Write(ctx, "hi"); err != nil || in == "whole" {
				return "all", err
			}
			<-ctx.Done()
			return "partial", nil
		})
		f.handlers(func(w *engine.Context, in string) (string, error) {
			err := tokens.WriteFrom(w, "so")
			said, askErr := ask.Call(w, "ask", in)
			return said, errors.Join(err, askErr)
		})(e)
	})
	f.start("whole")
	f.requireResult("whole", "all")
	f.fork("whole", "b", "effect ask started")
	require.Equal(t, []string{" 0 so", "ask 1 hi"}, f.chunks("b"))

	f.start("cut")
	f.untilWritten("cut", 2)
	require.NoError(t, f.Client.CancelRun(f.Ctx, "cut"))
	f.requireResult("cut", "partial")
	f.fork("cut", "c", "effect ask started")
	f.requireBlocked("c", "which its source interrupted")
}

func TestAForkOutlastsTheRetentionOfItsSourcesChildAndHasTheStateOfAnEarlierGeneration(t *testing.T) {
	f := newFlow(t)
	mood := engine.NewState[string]("mood")
	f.child = func(*engine.Context, string) (string, error) { return "helped", nil }
	f.deploy(func(w *engine.Context, in string) (string, error) {
		if in == "r" {
			return "", errors.Join(mood.Set(w, "old"), flowWorkflow.ContinueAsNew(w, "second"))
		}
		helped, err := flowChild.Child(w, "help", "", engine.ChildID("kid")).Get(w)
		if w.RunID() == "r" {
			err = errors.Join(err, mood.Set(w, "new"))
		}
		return helped, err
	})
	f.start("r")
	f.requireResult("r", "helped")
	f.Exec(`DELETE FROM towpath.run WHERE id = 'kid'`)
	f.fork("r", "fork", "child help completed")
	f.requireResult("fork", "helped")
	require.Equal(t, `"old"`, testenv.Value[string](f.Env, `SELECT value::text FROM towpath.states WHERE run_id = 'fork'`))

	require.ErrorContains(t, f.Client.EraseRun(f.Ctx, "r"), "has a copy of its journal")
	require.NoError(t, errors.Join(f.Client.EraseRun(f.Ctx, "fork"), f.Client.EraseRun(f.Ctx, "r")))
}

func TestAForkMakesACallThatWasUnderWayAtTheCutAndThatItsSourceWithdrew(t *testing.T) {
	f := newFlow(t)
	ask := engine.NewEffect[string, string]("ask")
	f.Worker(func(e *engine.Engine) {
		ask.Handle(e, func(ctx context.Context, _ string) (string, error) {
			if id := engine.Info(ctx).RunID; id != "r" {
				return id, nil
			}
			return "", engine.RetryAfter(errors.New("busy"), never)
		})
		f.handlers(func(w *engine.Context, in string) (string, error) { return ask.Call(w, "ask", in) })(e)
	})
	f.start("r")
	f.EffectOf("r", engine.EffectRetrying)
	require.NoError(t, f.Client.CancelRun(f.Ctx, "r"))
	f.Run("r", engine.RunCancelled)
	require.NoError(t, f.Client.ForkRun(f.Ctx, "r", "fork", f.seq("r", "effect ask started")+1))
	f.requireResult("fork", "fork")
}
