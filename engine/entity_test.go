package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// takeOne receives a single value, whatever else is waiting, and notes it with the run's input.
func (f *flow) takeOne(w *engine.Context, in string) (string, error) {
	value, err := flowSignal.Receive(w)
	if err != nil {
		return "", err
	}
	return value, f.do(w, in+":"+value)
}

func (f *flow) post(value, input string, opts ...engine.SendOption) {
	require.NoError(f.t, flowSignal.Send(f.Ctx, f.Client, "r", value, append(opts, flowWorkflow.OrStart(input))...))
}

func (f *flow) untilRunsHaveEnded(count int) {
	f.Until(fmt.Sprint(count, " runs have ended"), func() bool {
		return testenv.Value[bool](f.Env, `SELECT count(finished_at) = $1 AND count(*) = $1 FROM towpath.run`, count)
	})
}

func TestOrStartHandsWhatARunLeftUnreadToTheNext(t *testing.T) {
	f := newFlow(t)
	f.post("a", "first")
	f.post("b", "second", engine.DuplicateKey("b"))
	f.post("c", "third")
	f.deploy(f.takeOne)
	f.untilRunsHaveEnded(3)
	f.post("b", "again", engine.DuplicateKey("b"))
	f.post("d", "fourth")
	f.untilRunsHaveEnded(4)
	require.Equal(t, []string{"first:a", "second:b", "third:c", "fourth:d"}, f.notes())
	f.requireResult("r", "d")

	err := flowSignal.Send(f.Ctx, f.Client, "r", "e")
	require.ErrorIs(t, err, engine.ErrConflict, "a plain send starts nothing")
	f.stop()
	f.post("e", "fifth")
	require.ErrorContains(t, flowSignal.Send(f.Ctx, f.Client, "r", "f", flowChild.OrStart("")), `with the workflow "flow"`)
}

func TestOrStartInATransactionThatOutlastsTheRunStartsTheNext(t *testing.T) {
	f := newFlow(t)
	f.deploy(f.takeOne)
	f.park("r")
	require.NoError(t, pgx.BeginFunc(f.Ctx, f.Pool, func(tx pgx.Tx) error {
		require.NoError(t, flowSignal.SendTx(f.Ctx, f.Client, tx, "r", "late", flowWorkflow.OrStart("next")))
		f.send("r", "early")
		f.Run("r", engine.RunCompleted)
		return nil
	}))
	f.untilRunsHaveEnded(2)
	require.Equal(t, []string{"r:early", "next:late"}, f.notes())
}

func TestAValueIsNotLostToARunThatIsRetiredUnderAnOldSnapshot(t *testing.T) {
	f := newFlow(t)
	f.deploy(f.takeOne)
	f.park("r")
	sender, err := f.Pool.Begin(f.Ctx)
	require.NoError(t, err)
	require.NoError(t, flowSignal.SendTx(f.Ctx, f.Client, sender, "r", "late", flowWorkflow.OrStart("next")))
	f.send("r", "early")
	f.Run("r", engine.RunCompleted)
	f.stop()
	require.NoError(t, pgx.BeginTxFunc(f.Ctx, f.Pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		_, err := tx.Exec(f.Ctx, `SELECT 1`)
		require.NoError(t, errors.Join(err, sender.Commit(f.Ctx)))
		_, err = flowWorkflow.StartTx(f.Ctx, f.Client, tx, "r", "reused", engine.Reuse)
		return err
	}))
	f.deploy(f.takeOne)
	f.untilNoted("reused:late")
}

func TestAValueThatIsSentAfterACancellationStartsTheNextRun(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, in string) (string, error) {
		if in == "r" {
			return "", engine.Sleep(w, "idle", never)
		}
		return f.takeOne(w, in)
	}
	f.deploy(body)
	f.park("r")
	f.stop()
	require.NoError(t, f.Client.CancelRun(f.Ctx, "r"))
	f.post("a", "next")
	f.deploy(body)
	f.untilNoted("next:a")
}

func TestARunThatReadsNothingIsNotStartedForEver(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(*engine.Context, string) (string, error) { return "", nil })
	f.post("a", "deaf")
	f.untilRunsHaveEnded(1)
	f.Idle()
	f.untilRunsHaveEnded(1)

	f.deploy(f.takeOne)
	f.post("b", "mended")
	f.untilRunsHaveEnded(3)
	require.Equal(t, []string{"mended:a", "mended:b"}, f.notes())
}

func TestOrStartWorksFromAWorkflowAndForAnUpdate(t *testing.T) {
	f := newFlow(t)
	echo := engine.NewUpdate[string, string]("echo")
	f.child = func(w *engine.Context, in string) (string, error) {
		if in == "signal" {
			return f.takeOne(w, in)
		}
		request, err := echo.Receive(w)
		if err != nil {
			return "", err
		}
		return "", request.Reply(w, request.Value+"!")
	}
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		return "", flowSignal.SendFrom(w, "thing", "hello", flowChild.OrStart("signal"))
	})
	f.start("r")
	f.untilNoted("signal:hello")
	f.Run("thing", engine.RunCompleted)
	for _, value := range []string{"a", "b", "c"} {
		reply, err := echo.Call(f.Ctx, f.Client, "thing", value, flowChild.OrStart("update"))
		require.NoError(t, err)
		require.Equal(t, value+"!", reply)
	}
}

func TestReuseBeginsANewRunWithNewKeysOnceTheLastHasEnded(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, in string) (string, error) {
		if _, err := flowSignal.Receive(w); err != nil {
			return "", err
		}
		return flowEffect.Call(w, "call", in)
	})
	start := func(input string) *engine.Run[string] {
		run, err := flowWorkflow.Start(f.Ctx, f.Client, "r", input, engine.Reuse)
		require.NoError(t, err)
		return run
	}
	first, same := start("first"), start("ignored")
	f.send("r", "")
	f.requireResult("r", "first")
	second := start("second")
	f.send("r", "")
	for run, want := range map[*engine.Run[string]]string{first: "first", same: "first", second: "second"} {
		got, err := run.Wait(f.Ctx)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	earlier, err := first.Info(f.Ctx)
	require.NoError(t, err)
	require.Regexp(t, `^r~\d+$`, earlier.ID)
	calls, _, err := f.Client.ListEffects(f.Ctx, engine.EffectFilter{})
	require.NoError(t, err)
	require.Len(t, calls, 2)
	require.NotEqual(t, calls[0].IdempotencyKey, calls[1].IdempotencyKey)
}

func TestCollectGoesByWhenValuesWereSent(t *testing.T) {
	for name, c := range map[string]struct {
		batch engine.Batch
		want  string
	}{
		"a silence":  {engine.Batch{Quiet: 15 * time.Minute}, "0 10 20 30|60 61"},
		"a deadline": {engine.Batch{Quiet: 15 * time.Minute, Within: 25 * time.Minute}, "0 10 20|30"},
		"a count":    {engine.Batch{Max: 3}, "0 10 20|30 60 61"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			for minute := range strings.FieldsSeq("0 10 20 30 60 61") {
				f.post(minute, "")
			}
			f.Exec(`UPDATE towpath.signal SET sent_at = now() - interval '1 day' + (payload #>> '{}')::integer * interval '1 minute'`)
			collect := func(w *engine.Context, _ string) (string, error) {
				var batches []string
				for range 2 {
					values, err := flowSignal.Collect(w, c.batch)
					if err != nil {
						return "", err
					}
					batches = append(batches, strings.Join(values, " "))
				}
				_, err := flowSignal.For("end").Receive(w)
				return strings.Join(batches, "|"), err
			}
			f.deploy(collect)
			f.rest("r")
			f.deploy(collect) // a replay makes the same batches
			require.NoError(t, flowSignal.For("end").Send(f.Ctx, f.Client, "r", ""))
			f.Until("the first run ends", func() bool {
				return testenv.Value[bool](f.Env, `SELECT finished_at IS NOT NULL FROM towpath.run ORDER BY pk LIMIT 1`)
			})
			require.Equal(t, c.want, testenv.Value[string](f.Env, `SELECT output #>> '{}' FROM towpath.run ORDER BY pk LIMIT 1`))
		})
	}
}

func TestCollectEndsByItselfAndRefusesABatchWithNoBound(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		_, refusal := flowSignal.Collect(w, engine.Batch{})
		values, err := flowSignal.Collect(w, engine.Batch{Quiet: 20 * time.Millisecond})
		return fmt.Sprint(values, refusal), err
	})
	f.post("a", "")
	f.Run("r", engine.RunCompleted)
	got, err := f.wait("r")
	require.NoError(t, err)
	require.Regexp(t, `^\[a\] .*set Quiet, Within or Max`, got)
}
