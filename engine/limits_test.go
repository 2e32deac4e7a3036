package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func jsonOfSize(n int) string  { return `"` + strings.Repeat("x", n-2) + `"` }
func jsonOfDepth(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }

func TestAwkwardValuesComeBackExactLiveAndOnReplay(t *testing.T) {
	t.Parallel()
	type awkward struct {
		Big          int64
		NUL, Spelled string
		Loose        any
	}
	r := testenv.New(t)
	wf, goOn := engine.NewWorkflow[int, awkward]("awkward"), engine.NewSignal[int]("go on")
	want := awkward{616581622363398142, "a\x00b", `\u0000`, 616581622363398142}
	seen := make(chan awkward, 10)
	var calls atomic.Int32
	r.Worker(func(e *engine.Engine) {
		wf.Handle(e, func(w *engine.Context, _ int) (awkward, error) {
			v, stepErr := engine.Step(w, "make", func(context.Context) (awkward, error) { calls.Add(1); return want, nil })
			seen <- v
			_, err := goOn.Receive(w)
			return v, errors.Join(stepErr, err)
		})
	})
	run, err := wf.Start(r.Ctx, r.Client, "a", 0)
	require.NoError(t, err)
	r.Run("a", engine.RunWaiting)
	require.NoError(t, goOn.Send(r.Ctx, r.Client, "a", 0))
	result, err := run.Wait(r.Ctx)
	require.NoError(t, err)
	for _, got := range []awkward{testenv.Receive(r, seen), testenv.Receive(r, seen), result} {
		require.Equal(t, fmt.Sprint(want), fmt.Sprint(got))
	}
	require.EqualValues(t, 1, calls.Load())
	require.Equal(t, "object", testenv.Value[string](r, `SELECT json_typeof(output) FROM towpath.runs`))
}

func TestInputIsTakenAtEachLimitAndRefusedPastIt(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Worker(handleMirror)
	for text, c := range map[string]struct{ at, past string }{
		"is 4194305 bytes, over the limit of 4194304": {jsonOfSize(4 << 20), jsonOfSize(4<<20 + 1)},
		"the limit of 1000 levels":                    {jsonOfDepth(1000), jsonOfDepth(1001)},
	} {
		requireMirrored(r, startMirror(r, r.Client, "", c.at), c.at)
		_, err := mirror.Start(r.Ctx, r.Client, "", []byte(c.past))
		require.ErrorIs(t, err, engine.ErrTooLarge)
		require.ErrorContains(t, err, text)
	}
}

func TestSignalAndEventAreTakenAtTheLimitAndRefusedPastIt(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	e := r.Engine(engine.Config{MaxPayload: 5})
	startMirror(r, e, "a", `1`)
	signal, event := engine.NewSignal[int]("s"), engine.NewEvent[int]("e")
	require.NoError(t, signal.Send(r.Ctx, e, "a", 12345))
	require.NoError(t, event.Emit(r.Ctx, e, "at", 12345))
	require.ErrorIs(t, signal.Send(r.Ctx, e, "a", 123456), engine.ErrTooLarge)
	require.ErrorIs(t, event.Emit(r.Ctx, e, "past", 123456), engine.ErrTooLarge)
}

func TestResultOneByteOverTheLimitFailsOnce(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	wf := engine.NewWorkflow[string, string]("big")
	big := strings.Repeat("x", 99)
	var calls atomic.Int32
	r.WorkerWith(engine.Config{MaxPayload: 100}, func(e *engine.Engine) {
		wf.Handle(e, func(w *engine.Context, what string) (string, error) {
			switch calls.Add(1); what {
			case `step "plain"`:
				return engine.Step(w, "plain", func(context.Context) (string, error) { return big, nil })
			case `step "tx"`:
				return engine.TxStep(w, "tx", func(context.Context, pgx.Tx) (string, error) { return big, nil })
			}
			return big, nil
		})
	})
	for _, what := range []string{`step "plain"`, `step "tx"`, `workflow "big"`} {
		run, err := wf.Start(r.Ctx, r.Client, "", what)
		require.NoError(t, err)
		_, err = run.Wait(r.Ctx)
		require.ErrorIs(t, err, engine.ErrTooLarge)
		require.ErrorContains(t, err, "the result of "+what+" is 101 bytes, over the limit of 100")
	}
	require.EqualValues(t, 3, calls.Load())
	require.Equal(t, []string{"1 failed", "1 failed"}, stepAttempts(r))
}

func TestNamesAreTakenAt255BytesAndRefusedPastThat(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	at := strings.Repeat("é", 127) + "x"
	past := at + "x"
	wf := engine.NewWorkflow[int, int](at)
	r.Worker(func(e *engine.Engine) {
		wf.Handle(e, func(w *engine.Context, _ int) (int, error) {
			nothing := func(context.Context) error { return nil }
			return 0, errors.Join(engine.Do(w, at, nothing), engine.Do(w, past, nothing))
		})
	})
	run, err := wf.Start(r.Ctx, r.Client.Tenant(at), at, 0)
	require.NoError(t, err)
	_, step := run.Wait(r.Ctx)
	require.Equal(t, at, testenv.Value[string](r, `SELECT name FROM towpath.history WHERE kind = 'step' AND status = 'completed'`))

	_, id := wf.Start(r.Ctx, r.Client, past, 0)
	_, tenant := wf.Start(r.Ctx, r.Client.Tenant(past), "a", 0)
	_, workflow := engine.NewWorkflow[int, int](past).Start(r.Ctx, r.Client, "a", 0)
	for _, err := range []error{step, id, tenant, workflow} {
		require.ErrorIs(t, err, engine.ErrTooLarge)
		require.ErrorContains(t, err, "is 256 bytes, over the limit of 255")
	}
}

func TestJournalLimitCountsAStepOnceAndThenBlocks(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.WorkerWith(engine.Config{MaxJournal: 4}, func(e *engine.Engine) {
		stepped.Handle(e, func(w *engine.Context, steps int) (_ int, err error) {
			for range steps {
				err = errors.Join(err, engine.Do(w, "work", func(ctx context.Context) error {
					if engine.Info(ctx).Attempt < 3 {
						return errors.New("not yet")
					}
					return nil
				}, threeTries))
			}
			return steps, err
		})
	})
	for id, steps := range map[string]int{"at": 4, "past": 5} {
		_, err := stepped.Start(r.Ctx, r.Client, id, steps)
		require.NoError(t, err)
	}
	r.Run("at", engine.RunCompleted)
	blocked := r.Run("past", engine.RunBlocked)
	require.ErrorContains(t, blocked.Error, "limit of 4 journal entries")
	require.ErrorContains(t, blocked.Error, "ContinueAsNew")
}
