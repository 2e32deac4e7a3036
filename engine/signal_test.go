package engine_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func receiveOne(w *engine.Context, _ string) (string, error) { return flowSignal.Receive(w) }

func receiveUntilEnd(w *engine.Context, _ string) (string, error) {
	var all []string
	for {
		v, err := flowSignal.Receive(w)
		if err != nil || v == "end" {
			return strings.Join(all, " "), err
		}
		all = append(all, v)
	}
}

func TestASignalSentBeforeTheWaitIsDelivered(t *testing.T) {
	f := newFlow(t)
	f.start("r")
	f.send("r", "early")
	f.deploy(receiveOne)
	f.requireResult("r", "early")
}

func TestSignalsKeepEachSendersOrderAndAreReceivedOnce(t *testing.T) {
	f := newFlow(t)
	f.deploy(receiveUntilEnd)
	f.Worker(f.handlers(receiveUntilEnd))
	f.start("r")
	var senders sync.WaitGroup
	for sender := range 4 {
		senders.Go(func() {
			for n := range 40 {
				assert.NoError(t, flowSignal.Send(f.Ctx, f.Client, "r", fmt.Sprint(sender, ":", n)))
			}
		})
	}
	senders.Wait()
	f.send("r", "end")

	got, err := f.wait("r")
	require.NoError(t, err)
	next := map[string]int{}
	for signal := range strings.FieldsSeq(got) {
		sender, n, _ := strings.Cut(signal, ":")
		require.Equal(t, strconv.Itoa(next[sender]), n)
		next[sender]++
	}
	require.Equal(t, map[string]int{"0": 40, "1": 40, "2": 40, "3": 40}, next)
}

func TestBranchesOnOneMailboxEachGetASignalOfTheirOwn(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		got, err := engine.Map(w, "takers", make([]string, 30), 30, receiveOne)
		return strings.Join(got, " "), err
	})
	f.park("r")
	var want []string
	require.NoError(t, pgx.BeginFunc(f.Ctx, f.Pool, func(tx pgx.Tx) (err error) {
		for n := range 30 {
			want = append(want, strconv.Itoa(n))
			err = errors.Join(err, flowSignal.SendTx(f.Ctx, f.Client, tx, "r", want[n]))
		}
		return err
	}))
	got, err := f.wait("r")
	require.NoError(t, err)
	require.ElementsMatch(t, want, strings.Fields(got))
}

func TestKeyedMailboxesAreApart(t *testing.T) {
	f := newFlow(t)
	lookalike := engine.NewSignal[string]("go[a]")
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		got, err := engine.Map(w, "each", []*engine.Signal[string]{lookalike, flowSignal.For("b"), flowSignal.For("a"), flowSignal}, 4,
			func(w *engine.Context, s *engine.Signal[string]) (string, error) { return s.Receive(w) })
		return strings.Join(got, " "), err
	})
	f.park("r")
	require.NoError(t, flowSignal.For("a").Send(f.Ctx, f.Client, "r", "A"))
	f.Until("the keyed signal is received", func() bool { return strings.Contains(fmt.Sprint(f.events("r", "signal")), "completed") })
	f.send("r", "plain")
	require.NoError(t, flowSignal.For("b").Send(f.Ctx, f.Client, "r", "B"))
	require.NoError(t, lookalike.Send(f.Ctx, f.Client, "r", "other"))
	f.requireResult("r", "other B A plain")
	require.ErrorContains(t, flowSignal.For("").Send(f.Ctx, f.Client, "r", ""), `key of signal "go" is empty`)
}

func TestADuplicateKeyDropsTheSecondSignalEvenAfterTheRunHasFinished(t *testing.T) {
	f := newFlow(t)
	f.deploy(receiveUntilEnd)
	f.start("r")
	for _, key := range []string{"a", "a", "b", "a", "end"} {
		require.NoError(t, flowSignal.Send(f.Ctx, f.Client, "r", key, engine.DuplicateKey(key)))
	}
	f.requireResult("r", "a b")
	require.NoError(t, flowSignal.Send(f.Ctx, f.Client, "r", "end", engine.DuplicateKey("end")))
	require.ErrorIs(t, flowSignal.Send(f.Ctx, f.Client, "r", "new", engine.DuplicateKey("new")), engine.ErrConflict)
}

func TestASignalToAMissingOrFinishedRunIsRefusedAndTheTransactionGoesOn(t *testing.T) {
	f := newFlow(t)
	f.deploy(receiveOne)
	f.start("done")
	f.send("done", "x")
	f.requireResult("done", "x")
	f.start("live")

	require.NoError(t, pgx.BeginFunc(f.Ctx, f.Pool, func(tx pgx.Tx) error {
		err := flowSignal.SendTx(f.Ctx, f.Client, tx, "nobody", "x")
		require.ErrorIs(t, err, engine.ErrNotFound)
		require.ErrorContains(t, err, "check the id and the tenant")
		err = flowSignal.SendTx(f.Ctx, f.Client, tx, "done", "x")
		require.ErrorIs(t, err, engine.ErrConflict)
		require.ErrorContains(t, err, `run "done" is completed`)
		require.ErrorIs(t, flowSignal.SendTx(f.Ctx, f.Client.Tenant("other"), tx, "live", "x"), engine.ErrNotFound)
		return flowSignal.SendTx(f.Ctx, f.Client, tx, "live", "kept")
	}))
	f.requireResult("live", "kept")
}

func TestASignalThatCommitsAsTheRunFinishesIsShownAsUndelivered(t *testing.T) {
	f := newFlow(t)
	f.deploy(receiveOne)
	f.park("r")
	tx, err := f.Pool.Begin(f.Ctx)
	require.NoError(t, err)
	defer tx.Rollback(f.Ctx)
	require.NoError(t, flowSignal.SendTx(f.Ctx, f.Client, tx, "r", "late"))
	f.send("r", "in time")
	f.requireResult("r", "in time")
	require.NoError(t, tx.Commit(f.Ctx))

	require.Contains(t, f.events("r", "signal"), "go undelivered")
	f.Idle()
	require.Zero(t, testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.wake`))
}

func TestThreeWaitsTimeOutAndThenARealNullIsAValue(t *testing.T) {
	f := newFlow(t)
	nullable := engine.NewSignal[*int]("nullable")
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		var fates []string
		for _, timeout := range []time.Duration{time.Millisecond, 0, -time.Hour, never} {
			v, err := nullable.Receive(w, engine.Timeout(timeout))
			fates = append(fates, fmt.Sprint(fate(err), ":", v))
		}
		return strings.Join(fates, " "), nil
	})
	f.park("r")
	require.NoError(t, nullable.Send(f.Ctx, f.Client, "r", nil))
	f.requireResult("r", "timeout:<nil> timeout:<nil> timeout:<nil> ok:<nil>")
}

func TestAWaitThatIsAlreadyDueStillTakesWhatIsThere(t *testing.T) {
	f := newFlow(t)
	f.start("r")
	f.send("r", "there")
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		if err := errors.Join(engine.Sleep(w, "a", -never), engine.SleepUntil(w, "b", time.Time{}), engine.Sleep(w, "c", 0)); err != nil {
			return "", err
		}
		return flowSignal.Receive(w, engine.Timeout(-time.Second))
	})
	f.requireResult("r", "there")
}

func TestTheDeadlineDecidesAWaitThoughNoWorkerWasUp(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		_, err := flowSignal.Receive(w, engine.Timeout(time.Hour))
		return fate(err), nil
	}
	f.deploy(body)
	f.park("in time")
	f.park("late")
	f.stop()
	f.send("in time", "")
	f.SetClock(2 * time.Hour)
	f.send("late", "")
	f.deploy(body)
	f.requireResult("in time", "ok")
	f.requireResult("late", "timeout")
}

func TestReplayNeverMovesASleepsDeadline(t *testing.T) {
	f := newFlow(t)
	sleeper := func(d time.Duration) flowBody {
		return func(w *engine.Context, _ string) (string, error) { return "", engine.Sleep(w, "nap", d) }
	}
	due := func() time.Time { return testenv.Value[time.Time](f.Env, `SELECT due_at FROM towpath.run`) }
	f.deploy(sleeper(time.Hour))
	f.park("r")
	first := due()
	f.deploy(sleeper(time.Millisecond))
	f.send("r", "a wake that it does not wait for")
	f.rest("r")
	require.Equal(t, first, due())
	require.Equal(t, []string{"nap started"}, f.events("r", "sleep"))
}

func TestASignalThatDoesNotDecodeBlocksTheRunAndIsKept(t *testing.T) {
	f := newFlow(t)
	f.deploy(receiveOne)
	f.start("r")
	require.NoError(t, engine.NewSignal[int]("go").Send(f.Ctx, f.Client, "r", 42))
	f.requireBlocked("r", "change the type so that it decodes, or drop a bad value with `towpath runs discard`")

	f.deploy(func(w *engine.Context, _ string) (string, error) {
		raw, err := engine.NewSignal[json.RawMessage]("go").Receive(w)
		return string(raw), err
	})
	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	f.requireResult("r", "42")
}

func TestAWorkflowSendsAndEmitsExactlyOnce(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, id string) (string, error) {
		if id == "listener" {
			fact, _ := flowEvent.Await(w, "k")
			got, err := receiveUntilEnd(w, id)
			return fact + " " + got, err
		}
		missing, conflict := flowSignal.SendFrom(w, "later", "x"), errors.Join(flowEvent.EmitFrom(w, "k", "v"), flowEvent.EmitFrom(w, "k", "other"))
		_ = flowSignal.SendFrom(w, "listener", "hello")
		_, _ = flowSignal.Receive(w)
		return fmt.Sprint(errors.Is(missing, engine.ErrNotFound), errors.Is(conflict, engine.ErrConflict)), flowSignal.SendFrom(w, "listener", "end")
	}
	f.deploy(body)
	f.park("listener")
	f.park("sender")
	f.deploy(body)
	// The recorded refusal stands, though the run exists by now.
	f.start("later", engine.StartAt(time.Now().Add(never)))
	f.send("sender", "")
	f.requireResult("sender", "true true")
	f.requireResult("listener", "v hello")
}

func TestAnUpdatesSenderGetsTheReplyTheRejectionOrWordOfTheEnd(t *testing.T) {
	f := newFlow(t)
	add, errNegative := engine.NewUpdate[int, int]("add"), engine.NewError("negative", "it is negative")
	body := func(w *engine.Context, _ string) (string, error) {
		for total := 0; ; {
			req, err := add.Receive(w)
			switch {
			case err != nil || req.Value == 0:
				return "", err
			case req.Value < 0:
				err = req.Reject(w, errNegative)
			default:
				total += req.Value
				err = errors.Join(req.Reply(w, total), req.Reply(w, -1))
			}
			if err != nil {
				return "", err
			}
		}
	}
	f.deploy(body)
	f.start("r")
	for range 2 {
		total, err := add.Call(f.Ctx, f.Client, "r", 2, engine.DuplicateKey("once"))
		require.NoError(t, err)
		require.Equal(t, 2, total)
	}
	_, err := add.Call(f.Ctx, f.Client, "r", -1)
	require.ErrorIs(t, err, errNegative)

	f.deploy(body)
	var reply *engine.Reply[int]
	require.NoError(t, pgx.BeginFunc(f.Ctx, f.Pool, func(tx pgx.Tx) (err error) {
		reply, err = add.SendTx(f.Ctx, f.Client, tx, "r", 3)
		return err
	}))
	total, err := reply.Wait(f.Ctx)
	require.NoError(t, err)
	require.Equal(t, 5, total)

	_, err = add.Call(f.Ctx, f.Client, "r", 0)
	require.ErrorIs(t, err, engine.ErrConflict)
	require.ErrorContains(t, err, "did not reply")
}

func TestStateIsReadWithNoWorkerUpAndReplayDoesNotRewindIt(t *testing.T) {
	f := newFlow(t)
	stage := engine.NewState[string]("stage")
	body := func(w *engine.Context, _ string) (string, error) {
		for {
			v, err := flowSignal.Receive(w)
			if err = errors.Join(err, stage.Set(w, v)); err != nil {
				return "", err
			}
		}
	}
	f.deploy(body)
	f.park("r")
	_, err := stage.Get(f.Ctx, f.Client, "r")
	require.ErrorIs(t, err, engine.ErrPending)
	f.send("r", "packed")
	f.send("r", "shipped")
	f.rest("r")
	f.deploy(body)
	require.NoError(t, flowSignal.For("unheard").Send(f.Ctx, f.Client, "r", ""))
	f.rest("r")
	f.stop()

	got, err := stage.Get(f.Ctx, f.Client, "r")
	require.NoError(t, err)
	require.Equal(t, "shipped", got)
	_, err = stage.Get(f.Ctx, f.Client.Tenant("other"), "r")
	require.ErrorIs(t, err, engine.ErrNotFound)
}
