package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestBranchesRunInParallelEachWithItsOwnKeys(t *testing.T) {
	f := newFlow(t)
	var together sync.WaitGroup
	together.Add(2)
	body := func(w *engine.Context, _ string) (string, error) {
		branch := func(result string) *engine.Future[string] {
			return engine.Go(w, "twin", func(w *engine.Context) (string, error) {
				return engine.Step(w, "same name", func(context.Context) (string, error) {
					together.Done()
					together.Wait()
					return result, nil
				})
			})
		}
		a, b := branch("a"), branch("b")
		gotA, errA := a.Get(w)
		gotB, errB := b.Get(w)
		_, err := flowSignal.Receive(w)
		return gotA + gotB, errors.Join(errA, errB, err)
	}
	f.deploy(body)
	f.park("r")
	f.deploy(body)
	f.send("r", "")
	f.requireResult("r", "ab")
}

func TestAWaitingBranchWakesWhileItsSiblingIsBusy(t *testing.T) {
	for _, pollOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("PollOnly=", pollOnly), func(t *testing.T) {
			f := newFlow(t)
			body := func(w *engine.Context, _ string) (string, error) {
				engine.Go(w, "busy", func(w *engine.Context) (int, error) { return 0, f.hang(w, "busy") })
				v, err := flowSignal.Receive(w)
				return v, errors.Join(err, engine.Sleep(w, "nap", 100*time.Millisecond))
			}
			f.WorkerWith(engine.Config{PollOnly: pollOnly}, f.handlers(body))
			f.WorkerWith(engine.Config{PollOnly: pollOnly}, f.handlers(body))
			f.start("r")
			f.untilNoted("busy")
			f.Until("it waits", func() bool { return len(f.events("r", "signal")) > 0 })
			f.send("r", "woken")
			f.requireResult("r", "woken")
			require.Equal(t, []string{"busy", "busy ended"}, f.notes())
		})
	}
}

func TestAnyNumberOfBranchesGetOneFuture(t *testing.T) {
	f := newFlow(t)
	f.child = receiveOne
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		branch := engine.Go(w, "source", func(w *engine.Context) (string, error) { return flowSignal.Receive(w) })
		child := flowChild.Child(w, "child", "", engine.ChildID("kid"))
		got, err := engine.Map(w, "readers", make([]int, 3), 3, func(w *engine.Context, _ int) (string, error) {
			a, errA := branch.Get(w)
			b, errB := child.Get(w)
			return a + b, errors.Join(errA, errB)
		})
		return strings.Join(got, " "), err
	})
	f.park("r")
	f.send("r", "x")
	f.rest("r")
	f.send("kid", "y")
	f.requireResult("r", "xy xy xy")
	require.Equal(t, []string{"child started", "child completed"}, f.events("r", "child"))
}

func TestUnfinishedBranchesReplayWhatTheyRecordedAndAreThenCancelledAndAwaited(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		engine.Go(w, "left", func(w *engine.Context) (int, error) {
			var fates []string
			for range 3 {
				fates = append(fates, fate(f.do(w, "recorded")))
			}
			f.note(fmt.Sprint(fates, fate(engine.Sleep(w, "long", never)), fate(f.do(w, "too late"))))
			return 0, nil
		})
		engine.Go(w, "shielded", func(w *engine.Context) (int, error) {
			_, err := flowSignal.For("shielded").Receive(w)
			return 0, errors.Join(err, f.do(w, "shielded"))
		}, engine.Shielded)
		return flowSignal.Receive(w)
	}
	f.deploy(body)
	f.park("r")
	f.stop()
	f.send("r", "done")
	f.deploy(body)
	f.rest("r")
	require.Equal(t, []string{"recorded", "recorded", "recorded", "[ok ok ok]cancelledcancelled"}, f.notes())

	require.NoError(t, flowSignal.For("shielded").Send(f.Ctx, f.Client, "r", ""))
	f.requireResult("r", "done")
	require.Contains(t, f.notes(), "shielded")
}

func TestSelectRecordsItsWinnerAndTheLosersConsumeNothing(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		var a, b string
		winner, err := engine.Select(w, "race", flowSignal.For("a").Case(&a), flowSignal.For("b").Case(&b), engine.After(never))
		_, _ = flowSignal.Receive(w)
		left, _ := flowSignal.For("b").Receive(w, engine.Timeout(0))
		second, _ := flowSignal.For("a").Receive(w, engine.Timeout(0))
		return fmt.Sprintf("%d a=%s b=%s then a=%s b=%s", winner, a, b, second, left), err
	}
	f.start("both")
	require.NoError(t, flowSignal.For("b").Send(f.Ctx, f.Client, "both", "B"))
	require.NoError(t, flowSignal.For("a").Send(f.Ctx, f.Client, "both", "A"))
	f.deploy(body)
	f.park("second")
	require.NoError(t, flowSignal.For("b").Send(f.Ctx, f.Client, "second", "B"))
	f.rest("second")
	require.NoError(t, flowSignal.For("a").Send(f.Ctx, f.Client, "second", "A"))

	f.deploy(body)
	f.send("both", "")
	f.send("second", "")
	f.requireResult("both", "0 a=A b= then a= b=B")
	f.requireResult("second", "1 a= b=B then a=A b=")
}

func TestSelectTakesEveryKindOfCase(t *testing.T) {
	f := newFlow(t)
	f.child = func(_ *engine.Context, in string) (string, error) { return in, nil }
	update := engine.NewUpdate[string, string]("u")
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		var fact string
		var req engine.Request[string, string]
		idle := engine.Go(w, "idle", func(w *engine.Context) (int, error) { return 0, engine.Sleep(w, "long", never) })
		var winners []int
		for _, ready := range []engine.Case{
			engine.Go(w, "quick", func(w *engine.Context) (int, error) { return 0, f.do(w, "quick") }).Case(),
			flowChild.Child(w, "child", "").Case(),
			flowEvent.Case("k", &fact),
			update.Case(&req),
			engine.After(time.Millisecond),
			engine.At(engine.Now(w).Add(10 * time.Millisecond)),
		} {
			winner, err := engine.Select(w, "one", engine.After(never), idle.Case(), flowSignal.Case(nil), ready, engine.At(engine.Now(w).Add(never)))
			if winners = append(winners, winner); err != nil {
				return "", err
			}
		}
		_, none := engine.Select(w, "none")
		_, zero := engine.Select(w, "zero", engine.Case{})
		return fmt.Sprint(winners, fact, none != nil, zero != nil), req.Reply(w, req.Value)
	})
	f.park("r")
	require.NoError(t, flowEvent.Emit(f.Ctx, f.Client, "k", "fact"))
	reply, err := update.Call(f.Ctx, f.Client, "r", "echo")
	require.NoError(t, err)
	require.Equal(t, "echo", reply)
	f.requireResult("r", "[3 3 3 3 3 3]facttrue true")
}

func TestMapRunsEveryItemWithinItsLimitAndAlignsResultsAndErrors(t *testing.T) {
	f := newFlow(t)
	errOdd := engine.NewError("odd", "odd")
	var inFlight, most atomic.Int32
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		got, err := engine.Map(w, "m", []int{0, 1, 2, 3, 4, 5, 6, 7, 8}, 3, func(w *engine.Context, n int) (int, error) {
			return engine.Step(w, "square", func(context.Context) (int, error) {
				now := inFlight.Add(1)
				defer inFlight.Add(-1)
				if now >= 3 {
					most.Store(max(most.Load(), now))
					fill()
				}
				if <-full; n%4 == 1 {
					return 0, engine.Permanent(errOdd)
				}
				return n * n, nil
			})
		})
		failed, _ := errors.AsType[*engine.MapError](err)
		empty, emptyErr := engine.Map(w, "empty", []string{}, 1, receiveOne)
		_, limitErr := engine.Map(w, "no limit", []string{""}, 0, receiveOne)
		return fmt.Sprint(got, failed.Errors, errors.Is(err, errOdd), empty, emptyErr, limitErr != nil), nil
	})
	f.start("r")
	f.requireResult("r", "[0 0 4 9 16 0 36 49 64] map[1:odd 5:odd] true [] <nil> true")
	require.EqualValues(t, 3, most.Load())
}

func TestMapsLimitCountsWaitingItemsAcrossReplays(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		_, err := engine.Map(w, "m", []string{"a", "b", "c", "d"}, 2, func(w *engine.Context, key string) (string, error) {
			_ = f.do(w, key)
			return flowSignal.For(key).Receive(w)
		})
		return "", err
	}
	f.deploy(body)
	f.park("r")
	require.ElementsMatch(t, []string{"a", "b"}, f.notes())
	f.deploy(body)
	require.NoError(t, flowSignal.For("b").Send(f.Ctx, f.Client, "r", ""))
	f.rest("r")
	require.ElementsMatch(t, []string{"a", "b", "c"}, f.notes())
}

func TestAnItemInBackoffLeavesItsSlotAndWaitsToGetOneBack(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		_, err := engine.Map(w, "m", []string{"flaky", "holder", "last"}, 1, func(w *engine.Context, item string) (string, error) {
			err := engine.Do(w, "try", func(ctx context.Context) error {
				f.note(item)
				if item == "flaky" && engine.Info(ctx).Attempt == 1 {
					return errors.New("down")
				}
				return nil
			}, engine.Retry{Initial: time.Hour})
			if item == "holder" {
				return flowSignal.Receive(w)
			}
			return "", err
		})
		return "", err
	}
	f.deploy(body)
	f.park("r")
	require.Equal(t, []string{"flaky", "holder"}, f.notes())

	f.deploy(body)
	f.SetClock(2 * time.Hour)
	require.NoError(t, flowSignal.For("unheard").Send(f.Ctx, f.Client, "r", ""))
	f.rest("r")
	require.Equal(t, []string{"flaky", "holder"}, f.notes(), "the backoff is over, but the slot is taken")
	f.send("r", "")
	f.requireResult("r", "")
	require.Equal(t, []string{"flaky", "holder", "flaky", "last"}, f.notes())
}

func TestFailFastCancelsTheRestAndReplaysToTheSameResult(t *testing.T) {
	f := newFlow(t)
	errBad := engine.NewError("bad", "bad")
	body := func(w *engine.Context, _ string) (string, error) {
		got, err := engine.Map(w, "m", []string{"fails", "waits", "fine", "waits", "never"}, 3, func(w *engine.Context, item string) (string, error) {
			switch item {
			case "fails":
				_, _ = flowSignal.For("fail").Receive(w)
				return "", errBad
			case "waits":
				return "", engine.Sleep(w, "long", never)
			}
			return item, f.do(w, item)
		}, engine.FailFast)
		failed, _ := errors.AsType[*engine.MapError](err)
		var fates []string
		for i := range got {
			fates = append(fates, fate(failed.Errors[i]))
		}
		result := fmt.Sprint(got, fates, errors.Is(err, errBad), errors.Is(err, engine.ErrCancelled))
		f.note(result)
		_, err = flowSignal.Receive(w)
		return result, err
	}
	const want = "[  fine  ] [bad cancelled ok cancelled cancelled] true false"
	f.deploy(body)
	f.park("r")
	require.NoError(t, flowSignal.For("fail").Send(f.Ctx, f.Client, "r", ""))
	f.rest("r")
	f.deploy(body)
	f.send("r", "")
	f.requireResult("r", want)
	require.Equal(t, []string{"fine", want, want}, f.notes())
}

func TestMapsResultsAreNotOnePayload(t *testing.T) {
	f := newFlow(t)
	f.WorkerWith(engine.Config{MaxPayload: 1000}, f.handlers(func(w *engine.Context, _ string) (string, error) {
		got, err := engine.Map(w, "m", make([]int, 20), 5, func(w *engine.Context, _ int) (string, error) {
			return engine.Step(w, "big", func(context.Context) (string, error) { return strings.Repeat("x", 900), nil })
		})
		return fmt.Sprint(len(strings.Join(got, ""))), err
	}))
	f.start("r")
	f.requireResult("r", "18000")
}

func TestAMisusedContextBlocksTheRunWithTheFixAndLosesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		misuse func(w *engine.Context) error
		fix    string
	}{
		"in a step": {func(w *engine.Context) error {
			return engine.Do(w, "outer", func(context.Context) error { _, err := flowSignal.Receive(w); return err })
		}, "move the call out of the step"},
		"in a goroutine": {func(w *engine.Context) error {
			errs := make(chan error)
			go func() { _, err := flowSignal.Receive(w); errs <- err }()
			return <-errs
		}, "engine.Go"},
		"in a branch": {func(w *engine.Context) error {
			_, err := engine.Go(w, "branch", func(*engine.Context) (string, error) { return flowSignal.Receive(w) }).Get(w)
			return err
		}, "use the *Context that each is given"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			f.start("r")
			f.send("r", "kept")
			f.deploy(func(w *engine.Context, _ string) (string, error) {
				engine.OnFailure(w, "undo", func(w *engine.Context) error { return f.do(w, "undo") })
				return "", test.misuse(w)
			})
			f.requireBlocked("r", test.fix)

			f.deploy(receiveOne)
			require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
			f.requireResult("r", "kept")
			require.Empty(t, f.notes())
			require.Zero(t, testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.history WHERE status IN ('failed', 'retrying')`))
		})
	}
}

func TestSelectCountsABranchThatIsStillReplayingItsEndAsReady(t *testing.T) {
	f := newFlow(t)
	body := func(replaying bool) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			selected := make(chan struct{})
			defer close(selected)
			early := engine.Go(w, "early", func(*engine.Context) (int, error) {
				if replaying {
					<-selected
				}
				return 0, nil
			})
			_, _ = flowSignal.Receive(w)
			winner, err := engine.Select(w, "ready?", early.Case(), engine.After(-time.Second))
			return strconv.Itoa(winner), err
		}
	}
	f.deploy(body(false))
	f.park("a")
	f.deploy(body(true))
	f.send("a", "")
	f.requireResult("a", "0")
}

func TestMapOverNoItemsGivesNoResultsWithAnyLimit(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		var items []int
		results, err := engine.Map(w, "none", items, len(items), func(*engine.Context, int) (int, error) { return 1, nil })
		return fmt.Sprint(results), err
	})
	f.start("r")
	got, err := f.wait("r")
	require.NoError(t, err)
	require.Equal(t, "[]", got)
}
