package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// seq returns that of the first row with a kind, a name and a status.
func (f *flow) seq(id, row string) int64 {
	f.t.Helper()
	history, err := f.Client.History(f.Ctx, id)
	require.NoError(f.t, err)
	i := slices.IndexFunc(history.Events, func(e engine.HistoryEvent) bool { return e.Seq != 0 && e.Kind+" "+e.Name+" "+e.Status == row })
	require.GreaterOrEqual(f.t, i, 0, row)
	return history.Events[i].Seq
}

func (f *flow) fork(source, id, row string, opts ...engine.ForkOption) {
	f.t.Helper()
	require.NoError(f.t, f.Client.ForkRun(f.Ctx, source, id, f.seq(source, row), opts...))
}

func TestAForkRepeatsNoSideEffectOfItsSourceUnlessItIsToldTo(t *testing.T) {
	f := newFlow(t)
	plan, ledger := engine.NewPlan[string, string]("labels"), engine.NewSignal[string]("ledger")
	noting := func(what string) func(context.Context, string) (string, error) {
		return func(_ context.Context, in string) (string, error) { f.note(what); return in, nil }
	}
	f.child = func(w *engine.Context, in string) (string, error) { return in, f.do(w, "child") }
	f.Worker(func(e *engine.Engine) {
		plan.Handle(e, noting("plan"))
		f.handlers(func(w *engine.Context, in string) (string, error) {
			if in == "books" {
				return flowSignal.Receive(w)
			}
			before, err := flowEffect.Call(w, "before", w.RunID())
			word, waitErr := flowSignal.Receive(w)
			stepErr := f.do(w, "step")
			tx, txErr := engine.TxStep(w, "save", func(ctx context.Context, _ pgx.Tx) (string, error) { return noting("tx")(ctx, w.RunID()) })
			_, planErr := plan.Call(w, "print", "", []string{"x"})
			child := flowChild.Child(w, "help", "x")
			_, childErr := child.Get(w)
			sendErr := errors.Join(flowEffect.Send(w, "mail", "mail"), ledger.SendFrom(w, "books", "credit"))
			after, afterErr := flowEffect.Call(w, "after", word)
			return fmt.Sprint(before, " ", tx, " ", strings.Split(child.RunID(), "/")[0], " ", after),
				errors.Join(err, waitErr, stepErr, txErr, planErr, childErr, sendErr, afterErr)
		})(e)
	})
	f.start("books")
	f.start("r", engine.Labels{"customer": "42"})
	f.send("r", "yes")
	f.requireResult("r", "r r r yes")
	f.untilNoted("effect mail")
	source, err := f.Client.History(f.Ctx, "r")
	require.NoError(t, err)
	since := len(f.notes())
	news := func() []string { defer func() { since = len(f.notes()) }(); f.Idle(); return f.notes()[since:] }

	f.fork("r", "same", "signal go completed")
	f.send("same", "yes")
	f.requireResult("same", "r r r yes")
	require.Equal(t, []string{"step"}, news())
	info := f.Run("same", engine.RunCompleted)
	require.Equal(t, []any{"r", engine.Labels{"customer": "42"}}, []any{info.ForkedFrom, info.Labels})
	require.Equal(t, "r", testenv.Value[string](f.Env, `SELECT forked_from FROM towpath.runs WHERE id = 'same'`))

	f.fork("same", "other", "signal go completed")
	f.send("other", "no")
	f.requireBlocked("other", `effect "after", which its source made with another input`)
	require.Equal(t, []string{"step"}, news())
	require.Equal(t, []string{"ledger queued"}, f.events("books", "signal")[1:])

	f.fork("r", "anew", "signal go completed", engine.CallAgain("flow.effect"), engine.CallAgain("save"), engine.CallAgain("labels"), engine.CallAgain("flow.child"))
	f.send("anew", "no")
	f.requireResult("anew", "r anew anew no")
	require.ElementsMatch(t, []string{"step", "tx", "plan", "child", "effect mail", "effect no"}, news())

	after, err := f.Client.History(f.Ctx, "r")
	require.NoError(t, err)
	require.Equal(t, source.Run, after.Run)
	require.Len(t, after.Events, len(source.Events))
}

func TestAForkAwaitsItsSourcesWorkAndNeverStopsOrUndoesIt(t *testing.T) {
	f := newFlow(t)
	charge, plan, provider := engine.NewEffect[string, string]("charge"), engine.NewPlan[string, string]("labels"), f.Provider()
	f.child = func(w *engine.Context, _ string) (string, error) { return flowSignal.Receive(w) }
	f.Worker(func(e *engine.Engine) {
		charge.Handle(e, provider.Execute).Compensate(provider.Undo)
		plan.Handle(e, provider.Execute)
		f.handlers(func(w *engine.Context, _ string) (string, error) {
			child := flowChild.Child(w, "help", "", engine.ChildID("child"))
			printed := engine.Go(w, "print", func(w *engine.Context) ([]string, error) { return plan.Call(w, "print", "", []string{"label"}) })
			paid, err := charge.Call(w, "charge", "5", engine.CompensateOnFailure)
			engine.OnFailure(w, "apologise", func(w *engine.Context) error { return f.do(w, "apology of "+w.RunID()) })
			labels, planErr := printed.Get(w)
			helped, childErr := child.Get(w)
			if err = errors.Join(err, planErr, childErr); err == nil && w.RunID() == "failing" {
				err = errors.New("a bug")
			}
			return fmt.Sprint(paid, labels, helped), err
		})(e)
	})
	f.start("r")
	calls := []testenv.ProviderCall{provider.Next(), provider.Next()}
	f.Run("r", engine.RunWaiting)
	for id, row := range map[string]string{"early": "child help started", "failing": "effect charge started", "cancelled": "effect charge started", "ended": "child help started"} {
		f.fork("r", id, row)
		f.Run(id, engine.RunWaiting)
	}
	require.NoError(t, f.Client.CancelRun(f.Ctx, "cancelled"))
	f.Run("cancelled", engine.RunCancelled)
	require.NoError(t, f.Client.TerminateRun(f.Ctx, "ended"))

	for _, call := range calls {
		call.Succeed("got " + call.Input)
	}
	f.send("child", "helped")
	f.requireResult("r", "got 5[got label]helped")
	f.requireResult("early", "got 5[got label]helped")
	f.Run("failing", engine.RunFailed)
	provider.NoMore()
	require.Empty(t, f.notes())
}

func TestAForkHasTheStateAndTheStreamsOfItsCutAndEmptyMailboxes(t *testing.T) {
	f := newFlow(t)
	turn, name := engine.NewState[int]("turn"), engine.NewState[string]("name")
	f.deploy(func(w *engine.Context, in string) (string, error) {
		err := name.Set(w, in)
		for i := 0; err == nil; i++ {
			var word string
			if err = errors.Join(turn.Set(w, i), tokens.WriteFrom(w, fmt.Sprint("turn ", i))); err != nil {
				break
			}
			if word, err = flowSignal.Receive(w, engine.Timeout(never)); word == "" {
				break
			}
			_, err = engine.Step(w, "say", func(ctx context.Context) (string, error) { return stumble(ctx, word) }, testenv.QuickRetry)
		}
		return "", err
	})
	f.start("r")
	for _, word := range []string{"a", "b", "c"} {
		f.send("r", word)
	}
	f.untilWritten("r", 13)
	require.NoError(t, engine.NewSignal[string]("unread").Send(f.Ctx, f.Client, "r", "x"))
	cut := testenv.Value[int64](f.Env, `SELECT seq FROM towpath.history WHERE kind = 'signal' AND occurrence = 1 AND status = 'completed'`)
	require.NoError(t, f.Client.ForkRun(f.Ctx, "r", "fork", cut))
	f.rest("fork")
	require.Equal(t, `name "r", turn 1`, testenv.Value[string](f.Env, `
		SELECT string_agg(name || ' ' || value, ', ' ORDER BY name) FROM towpath.states WHERE run_id = 'fork'`))
	f.send("fork", "z")
	f.send("fork", "")
	require.Equal(t, []string{" 0 turn 0", "say 2 a", " 0 turn 1", "say#1 1 z", "say#1 1 VOID", "say#1 2 z", " 0 turn 2"}, f.chunks("fork"))
	last, err := turn.Get(f.Ctx, f.Client, "fork")
	require.NoError(t, err)
	require.Equal(t, 2, last)
	require.NotContains(t, f.events("fork", "signal"), "unread undelivered")
}

func TestAForkThatCannotBeMadeIsRefusedWithItsCause(t *testing.T) {
	f := newFlow(t)
	charge := engine.NewEffect[string, string]("charge")
	f.Worker(func(e *engine.Engine) {
		charge.Handle(e, func(context.Context, string) (string, error) { f.note("charge"); return "", nil }).
			Compensate(func(context.Context, string, string) error { return nil })
		f.handlers(func(w *engine.Context, in string) (string, error) {
			if err := f.do(w, "first"); in == "continued" {
				return "", errors.Join(err, flowWorkflow.ContinueAsNew(w, "plain"))
			}
			if in == "refunded" {
				_, err := charge.Call(w, "charge", "", engine.CompensateOnFailure)
				return "", errors.Join(err, refuse(w, "ship", errors.New("no stock")))
			}
			return "", nil
		})(e)
	})
	for id, status := range map[string]engine.RunStatus{"r": engine.RunCompleted, "erased": engine.RunCompleted, "continued": engine.RunCompleted, "refunded": engine.RunFailed} {
		f.start(id)
		f.Run(id, status)
	}
	require.NoError(t, f.Client.EraseRun(f.Ctx, "erased"))
	for range 2 {
		require.NoError(t, f.Client.ForkRun(f.Ctx, "r", "fork", 1))
	}
	for _, c := range []struct {
		source, id string
		seq        int64
		kind       error
		why        string
	}{
		{"none", "x", 1, engine.ErrNotFound, "not found"},
		{"r", "", 1, engine.ErrInvalid, "the fork's id is empty"},
		{"r", "x", 0, engine.ErrInvalid, "has no row 0"},
		{"r", "x", 2, engine.ErrInvalid, "has no row 2"},
		{"r", "r", 1, engine.ErrConflict, "is no fork of"},
		{"r", "fork", 2, engine.ErrConflict, "from row 1"},
		{"erased", "x", 1, engine.ErrConflict, "was erased"},
		{"continued", "x", 1, engine.ErrInvalid, "before it continued as new"},
		{"refunded", "x", f.seq("refunded", "step ship failed"), engine.ErrConflict, `has undone its call of "charge"`},
	} {
		err := f.Client.ForkRun(f.Ctx, c.source, c.id, c.seq)
		require.ErrorIs(t, err, c.kind, c)
		require.ErrorContains(t, err, c.why)
	}
	require.ErrorIs(t, f.Client.Tenant("other").ForkRun(f.Ctx, "r", "x", 1), engine.ErrNotFound)
	f.fork("refunded", "unpaid", "step first completed")
	f.requireBlocked("unpaid", "which its source made and has undone since")
}

func TestRetentionAndErasureKeepASourceWhileItsForkNeedsIt(t *testing.T) {
	f := newFlow(t)
	f.worker = f.WorkerWith(engine.Config{Retention: time.Hour}, f.handlers(func(w *engine.Context, _ string) (string, error) {
		err := tokens.WriteFrom(w, "hello")
		word, waitErr := flowSignal.Receive(w)
		_, callErr := flowEffect.Call(w, "once", word)
		return "", errors.Join(err, waitErr, callErr)
	}))
	f.park("r")
	f.fork("r", "fork", "signal go started")
	f.send("r", "x")
	f.requireResult("r", "")
	f.Exec(`UPDATE towpath.retention_rule SET keep = interval '1 ms'`)
	cleanUp := func() int {
		_, err := f.Client.CleanUp(f.Ctx)
		require.NoError(t, err)
		return testenv.Value[int](f.Env, `
			SELECT (SELECT count(*) FROM towpath.run) + (SELECT count(*) FROM towpath.fork) + (SELECT count(*) FROM towpath.chunk) + (SELECT count(*) FROM towpath.stream)`)
	}
	require.Equal(t, 7, cleanUp())
	require.ErrorContains(t, f.Client.EraseRun(f.Ctx, "r"), `run "fork", which is a fork of it`)
	f.send("fork", "x")
	f.Until("both are deleted", func() bool { return cleanUp() == 0 })
	require.Equal(t, []string{"effect x"}, f.notes())
}
