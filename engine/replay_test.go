package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// script turns lines such as "step a" into a workflow, so that a test can show an edit at a glance.
func (f *flow) script(lines ...string) flowBody {
	return func(w *engine.Context, _ string) (string, error) {
		var said []string
		for _, line := range lines {
			var err error
			switch verb, name, _ := strings.Cut(line, " "); verb {
			case "step":
				err = f.do(w, name)
			case "sleep":
				err = engine.Sleep(w, name, 0)
			case "call":
				_, err = flowEffect.Call(w, name, "x")
			case "send":
				err = flowEffect.Send(w, name, "x")
			case "child":
				_, err = flowChild.Child(w, name, "").Get(w)
			case "branch":
				_, err = engine.Go(w, name, func(w *engine.Context) (string, error) { return flowEffect.Call(w, "inner", "x") }).Get(w)
			case "patch":
				said = append(said, fmt.Sprint(engine.Patched(w, name)))
			case "wait":
				_, err = flowSignal.Receive(w)
			}
			if err != nil {
				return "", err
			}
		}
		return strings.Join(said, " "), nil
	}
}

func TestANewBuildResumesCompatibleRunsAndBlocksTheOthers(t *testing.T) {
	for name, test := range map[string]struct {
		before, after string
		blocked       string
		ran           []string // after the deploy
	}{
		"a loop goes on":             {before: "step a,step a,wait", after: "step a,step a,wait,step a", ran: []string{"a"}},
		"a step is added":            {before: "step a,call c,wait", after: "step new,step newer,step a,call c,wait", ran: []string{"new", "newer"}},
		"a step is removed":          {before: "step a,step b,call c,wait", after: "step b,call c,wait"},
		"steps are swapped":          {before: "step a,step b,wait", after: "step b,step a,wait"},
		"a call is renamed":          {before: "call charge,wait", after: "call pay,wait", blocked: `effect "charge"`},
		"a send is renamed":          {before: "send mail,wait", after: "send post,wait", blocked: `enqueue "mail"`},
		"a child is renamed":         {before: "child a,wait", after: "child b,wait", blocked: `child "a"`},
		"a branch is renamed":        {before: "branch a,wait", after: "branch b,wait", blocked: `branch "a"`},
		"a call moves into a branch": {before: "call inner,wait", after: "branch b,wait", blocked: `effect "inner"`},
		"a call is removed":          {before: "call charge,wait", after: "wait,step next", blocked: `effect "charge"`},
		"the last call is removed":   {before: "step a,call charge,wait", after: "step a", blocked: `effect "charge"`},
		"a call is added":            {before: "step a,wait", after: "step a,call new,wait", blocked: "at a place that the run has passed"},
		"a call is added further on": {before: "step a,wait", after: "step a,wait,call new", ran: []string{"effect x"}},
		"a sleep is added":           {before: "call c,wait", after: "sleep new,call c,wait"},
		"the wait is removed":        {before: "wait", after: "call next", blocked: `it had gone on to signal "go"`},
		"a step becomes a call":      {before: "step a,wait", after: "call a,wait", blocked: `step "a" where the code now has`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			f.child = func(*engine.Context, string) (string, error) { return "", nil }
			before := f.script(strings.Split(test.before, ",")...)
			f.deploy(before)
			f.park("r")
			ran := len(f.notes())
			f.deploy(f.script(strings.Split(test.after, ",")...))
			f.send("r", "")
			if test.blocked != "" {
				f.requireBlocked("r", test.blocked)
				f.deploy(before)
				require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
			}
			f.requireResult("r", "")
			require.ElementsMatch(t, test.ran, f.notes()[ran:])
		})
	}
}

func TestACallThatMovesIntoAnUnfinishedBranchIsNotMadeAgain(t *testing.T) {
	f := newFlow(t)
	code := func(moved bool) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			branch := engine.Go(w, "b", func(w *engine.Context) (string, error) {
				if moved {
					_, _ = flowEffect.Call(w, "charge", "card")
				}
				return flowSignal.Receive(w)
			})
			if !moved {
				_, _ = flowEffect.Call(w, "charge", "card")
			}
			return branch.Get(w)
		}
	}
	f.deploy(code(false))
	f.park("r")
	f.deploy(code(true))
	f.send("r", "")
	f.requireBlocked("r", "at a place that the run has passed")
	require.Equal(t, []string{"effect card"}, f.notes())
}

func TestACallThatIsRenamedBeforeARetryIsNotMadeAgain(t *testing.T) {
	f := newFlow(t)
	code := func(name string, failure error) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			err := engine.Do(w, "step", func(context.Context) error { return failure })
			_, _ = flowEffect.Call(w, name, "card")
			return "", err
		}
	}
	f.deploy(code("charge", engine.Permanent(errFlow)))
	f.start("r")
	f.Run("r", engine.RunFailed)
	f.deploy(code("pay", nil))
	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	f.requireBlocked("r", "the same target and input")
	require.Equal(t, []string{"effect card"}, f.notes())
}

func TestEqualCallsInSeveralBranchesAreAllMadeThoughReplayComesToOneLate(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		slow := engine.Go(w, "slow", func(w *engine.Context) (string, error) {
			time.Sleep(100 * time.Millisecond)
			return flowEffect.Call(w, "ping", "same")
		})
		_, _ = flowSignal.Receive(w)
		a, errA := flowEffect.Call(w, "ping", "same")
		b, errB := slow.Get(w)
		return a + b, errors.Join(errA, errB)
	})
	f.park("r")
	f.send("r", "")
	f.requireResult("r", "samesame")
	require.Len(t, f.notes(), 2)
}

func TestACaseThatIsAddedToAWaitThatHasBegunWakesIt(t *testing.T) {
	f := newFlow(t)
	code := func(more map[string]engine.Case) flowBody {
		return func(w *engine.Context, id string) (string, error) {
			cases := []engine.Case{flowSignal.For("never").Case(nil)}
			if c, ok := more[id]; ok {
				cases = append(cases, c)
			}
			winner, err := engine.Select(w, "s", cases...)
			return fmt.Sprint(winner), err
		}
	}
	f.deploy(code(nil))
	f.park("event")
	f.park("timer")
	f.deploy(code(map[string]engine.Case{"event": flowEvent.Case("k", nil), "timer": engine.After(time.Millisecond)}))
	f.send("timer", "a wake")
	f.requireResult("timer", "1")
	f.send("event", "a wake")
	f.rest("event")
	require.NoError(t, flowEvent.Emit(f.Ctx, f.Client, "k", ""))
	f.requireResult("event", "1")
}

func TestReplayCatchesAChangedInputSelectOrMap(t *testing.T) {
	for name, test := range map[string]struct {
		code    func(w *engine.Context, a, b string)
		blocked string
	}{
		"a call":  {func(w *engine.Context, a, _ string) { _, _ = flowEffect.Call(w, "c", a) }, "sort a map's keys"},
		"a child": {func(w *engine.Context, a, _ string) { flowChild.Child(w, "c", a) }, "sort a map's keys"},
		"a select": {func(w *engine.Context, a, b string) {
			_ = flowSignal.For("x").SendFrom(w, "r", "")
			_, _ = engine.Select(w, "s", flowSignal.For(a).Case(nil), flowSignal.For(b).Case(nil))
		}, "restore the order of the cases"},
		"a map": {func(w *engine.Context, a, _ string) {
			_, _ = engine.Map(w, "m", []byte(a), 1, func(*engine.Context, byte) (int, error) { return 0, nil })
		}, "with 1 items, and now has 2"},
		"a result's type": {func(w *engine.Context, a, _ string) {
			if a == "x" {
				_, _ = engine.Step(w, "s", func(context.Context) (string, error) { return "text", nil })
			} else {
				_, _ = engine.Step(w, "s", func(context.Context) (int, error) { return 1, nil })
			}
		}, "does not decode as int"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			f.child = receiveOne
			code := func(a, b string) flowBody {
				return func(w *engine.Context, _ string) (string, error) {
					test.code(w, a, b)
					return flowSignal.Receive(w)
				}
			}
			f.deploy(code("x", "yy"))
			f.park("r")
			f.deploy(code("yy", "x"))
			f.send("r", "")
			f.requireBlocked("r", test.blocked)
		})
	}
}

func TestPatchedSendsOnlyRunsThatAreNotYetPastItDownTheNewPath(t *testing.T) {
	f := newFlow(t)
	f.deploy(f.script("wait", "step a", "wait", "wait"))
	f.park("before")
	f.park("past")
	f.send("past", "")
	f.rest("past")

	patched := f.script("wait", "patch v2", "step a", "wait", "patch v2", "wait")
	f.deploy(patched)
	f.start("new")
	for _, id := range []string{"before", "new", "before", "new", "past"} {
		f.send(id, "")
		f.rest(id)
	}
	f.deploy(patched)
	// A script asks from one place, so its second patch is the next round of a loop.
	for id, want := range map[string]string{"before": "true true", "new": "true true", "past": "false true"} {
		f.send(id, "")
		f.requireResult(id, want)
	}
}

func TestPatchedIsFalseAtTheEndOfABranchThatHadFinished(t *testing.T) {
	f := newFlow(t)
	code := func(patched bool) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			side, _ := engine.Go(w, "b", func(w *engine.Context) (bool, error) { return patched && engine.Patched(w, "v2"), nil }).Get(w)
			_, err := flowSignal.Receive(w)
			return fmt.Sprint(side), err
		}
	}
	f.deploy(code(false))
	f.park("r")
	f.deploy(code(true))
	f.send("r", "")
	f.requireResult("r", "false")
}

func TestAWorkerOlderThanARunLeavesItToAnother(t *testing.T) {
	f := newFlow(t)
	newer := f.script("step extra", "patch v2", "step new", "wait")
	f.deploy(newer)
	f.park("r")
	f.deploy(f.script("step old", "wait"))
	f.send("r", "")
	f.Until("it is put back", func() bool {
		info, _ := f.Client.GetRun(f.Ctx, "r")
		return strings.Contains(info.Note, `a worker whose code has patch "v2"`)
	})
	f.Worker(f.handlers(newer))
	f.requireResult("r", "true")
	require.Equal(t, []string{"extra", "new"}, f.notes())
}

func TestAStepAddedBeforeARecordedPatchDoesNotMakeTheWorkerLookOld(t *testing.T) {
	f := newFlow(t)
	f.deploy(f.script("patch v2", "wait"))
	f.park("r")
	f.deploy(f.script("step added", "sleep added", "patch v2", "wait"))
	f.send("r", "")
	f.requireResult("r", "true")
	require.Equal(t, []string{"added"}, f.notes())
}

type halfKept struct {
	Kept    int
	dropped int
}

func TestTheFirstPassSeesWhatReplayWill(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		v, _ := engine.Step(w, "value", func(context.Context) (halfKept, error) { return halfKept{1, 2}, nil })
		err := refuse(w, "error", fmt.Errorf("%w and %w", errFlow, context.Canceled))
		f.note(fmt.Sprintf("%v %T %v %v %v %v", v, err, err, errors.Is(err, errFlow), errors.Is(err, context.Canceled), engine.Now(w).UnixMicro()))
		return flowSignal.Receive(w)
	}
	f.deploy(body)
	f.park("r")
	f.send("r", "")
	f.requireResult("r", "")
	passes := f.notes()
	require.Len(t, passes, 2)
	require.Equal(t, passes[0], passes[1])
	require.Contains(t, passes[0], "{1 0} *fault.Error it went wrong and context canceled true false")
}

func TestTheLoggerIsSilentWhileReplaying(t *testing.T) {
	f := newFlow(t)
	core, logs := observer.New(zap.InfoLevel)
	f.WorkerWith(engine.Config{Logger: zap.New(core)}, f.handlers(func(w *engine.Context, _ string) (string, error) {
		log := w.Logger()
		log.Info("top")
		branch := engine.Go(w, "b", func(w *engine.Context) (string, error) {
			w.Logger().Info("branch")
			return flowSignal.Receive(w)
		})
		log.Info("started")
		_, _ = branch.Get(w)
		log.Info("got")
		_, _ = flowSignal.Receive(w)
		log.Info("end")
		return "", nil
	}))
	f.park("r")
	f.send("r", "")
	f.rest("r")
	f.send("r", "")
	f.requireResult("r", "")
	var said []string
	for _, line := range logs.FilterField(zap.String("run", "r")).All() {
		said = append(said, line.Message)
	}
	require.ElementsMatch(t, []string{"top", "branch", "started", "got", "end"}, said)
}

func TestALongRunIsNotReplayedAtEveryWakeWhicheverWorkerGetsIt(t *testing.T) {
	f := newFlow(t)
	var passes, steps atomic.Int32
	body := func(w *engine.Context, _ string) (string, error) {
		passes.Add(1)
		for range 100 {
			_ = engine.Do(w, "past", func(context.Context) error { return nil })
		}
		got, err := engine.Map(w, "m", make([]int, 60), 2, func(w *engine.Context, _ int) (string, error) {
			v, err := flowSignal.Receive(w, engine.Timeout(never))
			return v, errors.Join(err, engine.Do(w, "count", func(context.Context) error { steps.Add(1); return nil }))
		})
		return strings.Join(got, ""), err
	}
	workers := []*engine.Engine{
		f.WorkerWith(engine.Config{Queues: map[string]int{"a": 5}}, f.handlers(body)),
		f.WorkerWith(engine.Config{Queues: map[string]int{"b": 5}}, f.handlers(body)),
	}
	f.park("r")
	for n := range 59 {
		f.Exec(`UPDATE towpath.run SET queue = $1`, []string{"a", "b"}[n/2%2])
		require.NoError(t, flowSignal.Send(f.Ctx, workers[0], "r", "x"))
		f.rest("r")
	}
	f.send("r", "x")
	f.requireResult("r", strings.Repeat("x", 60))
	require.EqualValues(t, 60, steps.Load())
	require.Equal(t, 2, testenv.Value[int](f.Env, `SELECT count(DISTINCT worker) FROM towpath.history`))
	require.EqualValues(t, 2, passes.Load())
}

func TestWaitingRunsHoldNoSlot(t *testing.T) {
	f := newFlow(t)
	f.WorkerWith(engine.Config{Queues: map[string]int{"workflows": 1}}, f.handlers(func(w *engine.Context, _ string) (string, error) {
		defer f.note("unwound")
		return "", engine.Sleep(w, "long", time.Hour)
	}))
	for n := range 20 {
		f.start(fmt.Sprint(n))
	}
	f.Until("all are parked and unwound", func() bool {
		return len(f.notes()) == 20 && testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.runs WHERE status = 'waiting'`) == 20
	})
}

func TestAStepAddedToAMapsItemsKeepsToItsLimit(t *testing.T) {
	f := newFlow(t)
	body := func(added bool) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			_, _ = engine.Map(w, "all", make([]int, 6), 2, func(w *engine.Context, _ int) (int, error) {
				if err := f.do(w, "old"); err != nil || !added {
					return 0, err
				}
				return 0, engine.Sleep(w, "new", never)
			})
			return flowSignal.Receive(w)
		}
	}
	f.deploy(body(false))
	f.park("a")
	f.deploy(body(true))
	f.send("a", "")
	f.rest("a")
	require.Len(t, f.events("a", "sleep"), 2)
}

func TestAnEffectMovedIntoAFinishedBranchIsNotMadeAgain(t *testing.T) {
	f := newFlow(t)
	body := func(moved bool) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			_, _ = engine.Go(w, "prepare", func(w *engine.Context) (string, error) {
				if moved {
					return flowEffect.Call(w, "charge", "card")
				}
				return "", nil
			}).Get(w)
			if !moved {
				_, _ = flowEffect.Call(w, "charge", "card")
			}
			return flowSignal.Receive(w)
		}
	}
	f.deploy(body(false))
	f.park("a")
	f.deploy(body(true))
	f.send("a", "")
	blocked := f.Run("a", engine.RunBlocked)
	require.Equal(t, []string{"effect card"}, f.notes())
	require.Contains(t, blocked.Error.Message, "had already finished")
}
