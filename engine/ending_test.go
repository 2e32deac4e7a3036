package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

var errFlow = engine.NewError("flow", "it went wrong")

func (f *flow) undo(w *engine.Context, name string) {
	engine.OnFailure(w, name, func(w *engine.Context) error { return f.do(w, "undo "+name) })
}

func TestCompensationsRunLastFirstInTheJournalsOrderOnceBranchesHaveStopped(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		f.undo(w, "root")
		for _, key := range []string{"a", "b", "c"} {
			engine.Go(w, key, func(w *engine.Context) (int, error) {
				_, _ = flowSignal.For(key).Receive(w)
				f.undo(w, key)
				return 0, engine.Sleep(w, "long", never)
			})
		}
		_, _ = flowSignal.Receive(w)
		engine.Go(w, "busy", func(w *engine.Context) (int, error) { return 0, f.hang(w, "busy") })
		_, _ = flowSignal.Receive(w)
		return "", errFlow
	}
	f.deploy(body)
	f.park("r")
	for _, key := range []string{"b", "c", "a"} {
		require.NoError(t, flowSignal.For(key).Send(f.Ctx, f.Client, "r", ""))
		f.rest("r")
	}
	f.deploy(body)
	f.send("r", "")
	f.untilNoted("busy")
	f.send("r", "")

	_, err := f.wait("r")
	require.ErrorIs(t, err, errFlow)
	f.Run("r", engine.RunFailed)
	require.Equal(t, []string{"busy", "busy ended", "undo a", "undo c", "undo b", "undo root"}, f.notes())
}

func TestCompensationsAreDurableAndOneThatFailsIsShown(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		f.undo(w, "cleared")
		engine.ClearCompensations(w)
		f.undo(w, "first")
		engine.OnFailure(w, "waits", func(w *engine.Context) error {
			_, _ = flowSignal.Receive(w)
			return errors.New("the warehouse said no")
		})
		f.undo(w, "last")
		return "", errFlow
	}
	f.deploy(body)
	f.park("r")
	f.deploy(body)
	f.send("r", "")

	info := f.Run("r", engine.RunFailed)
	require.Equal(t, []string{"undo last", "undo first"}, f.notes())
	require.Equal(t, `compensation "waits" failed: the warehouse said no`, info.Note)
	require.ErrorIs(t, info.Error, errFlow)
	require.ErrorContains(t, info.Error, info.Note)
	require.ErrorContains(t, f.Client.RetryRun(f.Ctx, "r"), "has run its compensations")
}

func TestARunThatHasBegunToCompensateCannotTurnIntoASuccess(t *testing.T) {
	f := newFlow(t)
	code := func(result error) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			engine.OnFailure(w, "waits", func(w *engine.Context) error { _, err := flowSignal.Receive(w); return err })
			return "", result
		}
	}
	f.deploy(code(errFlow))
	f.park("r")
	f.deploy(code(nil))
	f.send("r", "")
	f.requireBlocked("r", "no longer reaches")
}

func TestCancelEndsWhateverTheRunIsDoingAndThenCompensates(t *testing.T) {
	for name, busy := range map[string]func(*flow, *engine.Context) error{
		"a sleep":  func(_ *flow, w *engine.Context) error { return engine.Sleep(w, "long", never) },
		"a signal": func(_ *flow, w *engine.Context) error { _, err := flowSignal.Receive(w); return err },
		"an event": func(_ *flow, w *engine.Context) error { _, err := flowEvent.Await(w, "k"); return err },
		"a child":  func(_ *flow, w *engine.Context) error { _, err := flowChild.Child(w, "c", "").Get(w); return err },
		"a step":   func(f *flow, w *engine.Context) error { return f.hang(w, "hang") },
		"a backoff of an hour": func(_ *flow, w *engine.Context) error {
			return engine.Do(w, "down", func(context.Context) error { return errFlow }, engine.Retry{Initial: time.Hour})
		},
		"a map": func(_ *flow, w *engine.Context) error {
			_, err := engine.Map(w, "m", make([]string, 100_000), 2, receiveOne)
			return err
		},
		"an effect not yet sent": func(_ *flow, w *engine.Context) error {
			_, err := flowEffect.Call(w, "e", "unsent", engine.Queue("nobody"))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			f.child = receiveOne
			f.deploy(func(w *engine.Context, _ string) (string, error) {
				f.undo(w, "it")
				err := busy(f, w)
				_, effectErr := flowEffect.Call(w, "new", "new")
				_, childErr := flowChild.Child(w, "new child", "", engine.ChildID("new")).Get(w)
				return "", fmt.Errorf("%s, then %s %s %s: %w", fate(err), fate(f.do(w, "new")), fate(effectErr), fate(childErr), err)
			})
			f.start("r")
			f.Until("it is under way", func() bool {
				info, _ := f.Client.GetRun(f.Ctx, "r")
				return info.Status == engine.RunWaiting || slices.Contains(f.notes(), "hang")
			})
			require.NoError(t, f.Client.CancelRun(f.Ctx, "r", engine.Actor("support"), engine.Reason("asked to")))

			info := f.Run("r", engine.RunCancelled)
			require.ErrorIs(t, info.Error, engine.ErrCancelled)
			require.ErrorContains(t, info.Error, "cancelled, then cancelled cancelled cancelled")
			require.Equal(t, []string{"undo it"}, slices.DeleteFunc(f.notes(), func(s string) bool { return strings.HasPrefix(s, "hang") }))
			require.Equal(t, "support asked to", testenv.Value[string](f.Env, `SELECT actor || ' ' || note FROM towpath.history WHERE name = 'cancel'`))
			require.Zero(t, testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.effects WHERE status <> 'cancelled'`))
			require.NoError(t, f.Client.CancelRun(f.Ctx, "r"))
		})
	}
}

func TestACancelledBodyThatReturnsAResultCompletes(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		f.undo(w, "it")
		return fate(engine.Sleep(w, "long", never)), nil
	})
	f.park("r")
	require.NoError(t, f.Client.CancelRun(f.Ctx, "r"))
	f.requireResult("r", "cancelled")
	require.Empty(t, f.notes())
	require.ErrorIs(t, f.Client.CancelRun(f.Ctx, "r"), engine.ErrConflict)
	require.ErrorIs(t, f.Client.CancelRun(f.Ctx, "nobody"), engine.ErrNotFound)
}

func TestReplayAfterACancelGivesWhatEachCallFirstGave(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		engine.OnFailure(w, "waits", func(w *engine.Context) error { _, err := flowSignal.Receive(w); return err })
		_, before := engine.Go(w, "done", func(w *engine.Context) (int, error) {
			time.Sleep(20 * time.Millisecond) // so that replay comes to Get first
			return 0, f.do(w, "step")
		}).Get(w)
		_, after := engine.Go(w, "stubborn", func(w *engine.Context) (string, error) { return flowSignal.For("s").Receive(w) }, engine.Shielded).Get(w)
		return "", fmt.Errorf("%s %s: %w", fate(before), fate(after), after)
	}
	f.deploy(body)
	f.park("r")
	require.NoError(t, f.Client.CancelRun(f.Ctx, "r"))
	f.rest("r")
	require.NoError(t, flowSignal.For("s").Send(f.Ctx, f.Client, "r", ""))
	f.rest("r")
	f.deploy(body)
	f.send("r", "")
	require.ErrorContains(t, f.Run("r", engine.RunCancelled).Error, "ok cancelled")
}

func TestCancelInATransactionCountsOnlyOnceItCommits(t *testing.T) {
	f := newFlow(t)
	f.deploy(receiveOne)
	for id, commit := range map[string]bool{"kept": false, "cancelled": true} {
		f.park(id)
		tx, err := f.Pool.Begin(f.Ctx)
		require.NoError(t, err)
		require.NoError(t, f.Client.CancelRunTx(f.Ctx, tx, id))
		if commit {
			require.NoError(t, tx.Commit(f.Ctx))
		}
		_ = tx.Rollback(f.Ctx)
	}
	f.Run("cancelled", engine.RunCancelled)
	f.send("kept", "alive")
	f.requireResult("kept", "alive")
}

func TestRunTimeoutCancelsAWaitingOrBusyRun(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, id string) (_ string, err error) {
		if id == "busy" {
			err = f.hang(w, "hang")
		} else {
			_, err = flowSignal.Receive(w, engine.Timeout(never))
		}
		if errors.Is(err, engine.ErrTimeout) {
			return "the run's timeout was taken for the wait's", nil
		}
		return "", err
	})
	for _, id := range []string{"busy", "waiting"} {
		f.start(id, engine.RunTimeout(500*time.Millisecond))
		_, err := f.wait(id)
		require.ErrorIs(t, err, engine.ErrTimeout)
		require.ErrorIs(t, err, engine.ErrCancelled)
		f.Run(id, engine.RunCancelled)
	}
}

func TestTerminateStopsARunAtOnceAndCompensatesNothing(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		f.undo(w, "it")
		engine.Go(w, "call", func(w *engine.Context) (string, error) { return flowEffect.Call(w, "e", "", engine.Queue("nobody")) })
		return "", errors.Join(f.hang(w, "hang"), f.do(w, "after"))
	})
	f.start("r")
	f.untilNoted("hang")
	f.EffectOf("r", engine.EffectPending)
	require.NoError(t, f.Client.TerminateRun(f.Ctx, "r", engine.Reason("fraud")))

	_, err := f.wait("r")
	require.ErrorContains(t, err, "terminated: fraud")
	f.EffectOf("r", engine.EffectCancelled)
	f.Idle()
	f.Run("r", engine.RunTerminated)
	require.Equal(t, []string{"hang", "hang ended"}, f.notes())
	require.NoError(t, f.Client.TerminateRun(f.Ctx, "r"))
	require.ErrorIs(t, f.Client.RetryRun(f.Ctx, "r"), engine.ErrConflict)
}

func TestParkingRunsPlainDefersButNoDurableCallInThem(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		defer func() {
			_ = f.do(w, "durable")
			f.note("plain")
		}()
		return flowSignal.Receive(w)
	})
	f.park("r")
	f.untilNoted("plain")
	f.send("r", "x")
	f.requireResult("r", "x")
	require.Equal(t, []string{"plain", "durable", "plain"}, f.notes())
}

func TestAPanicCompensatesNothingAndRetryRunResumesTheRepairedRun(t *testing.T) {
	f := newFlow(t)
	code := func(broken bool) flowBody {
		return func(w *engine.Context, _ string) (_ string, err error) {
			f.undo(w, "it")
			ok := false
			defer func() {
				if !ok {
					_, _ = flowEffect.Call(w, "refund", "refund")
				}
			}()
			_, err = engine.Go(w, "branch", func(w *engine.Context) (int, error) { return 0, f.do(w, "once") }).Get(w)
			if broken {
				panic("oops")
			}
			ok = true
			return "mended", err
		}
	}
	f.deploy(code(true))
	f.start("r")
	f.requireBlocked("r", "panic in the workflow: oops")
	f.deploy(code(false))
	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	f.requireResult("r", "mended")
	require.Equal(t, []string{"once"}, f.notes())
}

func TestRetryRunReopensOnlyTheFailuresThatEndedTheRun(t *testing.T) {
	f := newFlow(t)
	code := func(down bool) flowBody {
		try := func(w *engine.Context, name string, fails bool) error {
			return engine.Do(w, name, func(context.Context) error {
				if f.note(name); fails {
					return engine.Permanent(errFlow)
				}
				return nil
			})
		}
		f.child = func(w *engine.Context, in string) (string, error) {
			if in == "waits" {
				return flowSignal.Receive(w)
			}
			return "", errors.Join(f.do(w, "child's first"), try(w, "child's second", down))
		}
		return func(w *engine.Context, _ string) (string, error) {
			_ = try(w, "tolerated", true)
			sibling := engine.Go(w, "sibling", func(w *engine.Context) (string, error) { return flowSignal.Receive(w) })
			waiter := flowChild.Child(w, "waiter", "waits", engine.ChildID("waiter"))
			_, mapErr := engine.Map(w, "m", []bool{false, down, false}, 1, func(w *engine.Context, fails bool) (int, error) {
				return 0, try(w, "item", fails)
			}, engine.FailFast)
			_, childErr := flowChild.Child(w, "child", "").Get(w)
			if err := errors.Join(mapErr, childErr); err != nil {
				_, _ = flowEffect.Call(w, "apology", "sorry")
				return "", fmt.Errorf("order: %w", err)
			}
			a, errA := sibling.Get(w)
			b, errB := waiter.Get(w)
			return a + b, errors.Join(errA, errB)
		}
	}
	f.deploy(code(true))
	f.start("r")
	f.Run("r", engine.RunFailed)
	f.Run("waiter", engine.RunCancelled)
	first := []string{"tolerated", "item", "item", "child's first", "child's second", "effect sorry"}
	require.Equal(t, first, f.notes())

	f.deploy(code(false))
	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	f.send("r", "a")
	f.Run("waiter", engine.RunWaiting)
	f.send("waiter", "b")
	f.requireResult("r", "ab")
	require.ElementsMatch(t, append(first, "item", "item", "child's second"), f.notes())
	require.ErrorIs(t, f.Client.RetryRun(f.Ctx, "r"), engine.ErrConflict)
}

func TestRetryRunFindsTheFailureBehindAnErrorThatDidNotWrapIt(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		v, err := flowSignal.Receive(w, engine.Timeout(0))
		if err != nil {
			return "", errors.New("nobody answered")
		}
		return v, nil
	})
	f.start("r")
	f.Run("r", engine.RunFailed)
	f.stop()
	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	f.send("r", "answer")
	f.deploy(receiveOne)
	f.requireResult("r", "answer")
}

func TestRetryRunRevivesOnlyTheEffectsAndChildrenThatTheRunReaches(t *testing.T) {
	f := newFlow(t)
	pay := engine.NewEffect[string, string]("pay")
	var up atomic.Bool
	try := func(what string) (string, error) {
		if !up.Load() {
			return "", engine.Permanent(errFlow)
		}
		f.note(what)
		return what, nil
	}
	f.Worker(func(e *engine.Engine) {
		pay.Handle(e, func(_ context.Context, card string) (string, error) { return try(card) })
		flowChild.Handle(e, func(w *engine.Context, in string) (string, error) {
			return engine.Step(w, "pay", func(context.Context) (string, error) { return try(in) })
		})
		flowWorkflow.Handle(e, func(w *engine.Context, _ string) (string, error) {
			paid, first := pay.Call(w, "pay", "first card")
			if first == nil {
				return paid, nil
			}
			_, second := pay.Call(w, "pay", "second card")
			_, third := flowChild.Child(w, "invoice", "invoice").Get(w)
			return "", errors.Join(first, second, third)
		})
	})
	f.start("r")
	f.Run("r", engine.RunFailed)
	up.Store(true)
	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	f.requireResult("r", "first card")
	f.Idle()
	require.Equal(t, []string{"first card"}, f.notes())
}

func TestRetryRunRefusesWholeIfAChildHasCompensated(t *testing.T) {
	f := newFlow(t)
	f.child = func(w *engine.Context, _ string) (string, error) {
		f.undo(w, "child")
		return "", refuse(w, "step", errFlow)
	}
	f.deploy(func(w *engine.Context, _ string) (string, error) { return flowChild.Child(w, "c", "").Get(w) })
	f.start("r")
	f.Run("r", engine.RunFailed)
	require.ErrorIs(t, f.Client.RetryRun(f.Ctx, "r"), engine.ErrConflict)
	require.Equal(t, []string{"c started", "c failed"}, f.events("r", "child"))
	f.Run("r", engine.RunFailed)
}

func TestAHundredSignalsAcrossContinueAsNewAreEachReceivedOnceInOrder(t *testing.T) {
	f := newFlow(t)
	f.WorkerWith(engine.Config{MaxJournal: 8}, f.handlers(func(w *engine.Context, soFar string) (string, error) {
		for range 7 {
			v, err := flowSignal.Receive(w)
			if soFar += " " + v; err != nil || v == "99" {
				return soFar, err
			}
		}
		return "", flowWorkflow.ContinueAsNew(w, soFar)
	}))
	f.start("r")
	want := "r"
	for n := range 100 {
		f.send("r", strconv.Itoa(n))
		want += " " + strconv.Itoa(n)
	}
	f.requireResult("r", want)
	require.Equal(t, 15, f.Run("r", engine.RunCompleted).Generation)
	again, err := flowWorkflow.Start(f.Ctx, f.Client, "r", "r")
	require.NoError(t, err)
	require.False(t, again.Created())
}

func TestEachGenerationHasItsOwnIdsAndKeysAndNoneOfTheLastOnesCompensations(t *testing.T) {
	f := newFlow(t)
	f.child = func(w *engine.Context, _ string) (string, error) { return w.RunID(), nil }
	f.deploy(func(w *engine.Context, in string) (string, error) {
		f.undo(w, in)
		key, _ := engine.Step(w, "key", func(ctx context.Context) (string, error) { return engine.IdempotencyKey(ctx), nil })
		child, _ := flowChild.Child(w, "child", "").Get(w)
		_, _ = flowEffect.Call(w, "effect", "same")
		if in == "r" {
			return "", flowWorkflow.ContinueAsNew(w, key+" "+child)
		}
		return "", fmt.Errorf("%s %s %s", in, key, child)
	})
	f.start("r")
	ids := strings.Fields(f.Run("r", engine.RunFailed).Error.Message)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(ids))), 4)
	require.Equal(t, []string{"effect same", "effect same", "undo " + ids[0] + " " + ids[1]}, f.notes())
}

func TestACancelledRunDoesNotContinueAsNew(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		f.undo(w, "it")
		_ = engine.Sleep(w, "long", never)
		return "", flowWorkflow.ContinueAsNew(w, "next")
	})
	f.park("r")
	require.NoError(t, f.Client.CancelRun(f.Ctx, "r"))
	require.Equal(t, 1, f.Run("r", engine.RunCancelled).Generation)
	require.Equal(t, []string{"flow failed"}, f.events("r", "continue"))
	require.Equal(t, []string{"undo it"}, f.notes())
}

func TestContinueAsNewWaitsForAnEffectUnderWay(t *testing.T) {
	f := newFlow(t)
	slow, release := engine.NewEffect[int, int]("slow"), make(chan struct{})
	f.Worker(func(e *engine.Engine) {
		slow.Handle(e, func(context.Context, int) (int, error) { <-release; return 1, nil })
		flowWorkflow.Handle(e, func(w *engine.Context, in string) (string, error) {
			if in == "next" {
				return in, nil
			}
			engine.Go(w, "call", func(w *engine.Context) (int, error) { return slow.Call(w, "slow", 0) })
			_, _ = flowSignal.Receive(w)
			return "", flowWorkflow.ContinueAsNew(w, "next")
		})
	})
	f.start("r")
	f.EffectOf("r", engine.EffectRunning)
	f.send("r", "")
	f.Until("the signal is received", func() bool { return slices.Contains(f.events("r", "signal"), "go completed") })
	require.Equal(t, 1, f.Run("r", engine.RunWaiting).Generation)
	close(release)
	f.requireResult("r", "next")
}
