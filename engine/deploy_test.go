package engine_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/engine/enginetest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// forecast is what the check before a deploy says of a body: nothing, or the outlook and the cause of its first finding.
func (f *flow) forecast(body flowBody) string {
	e := f.Engine(engine.Config{})
	f.handlers(body)(e)
	check, err := e.CheckRuns(f.Ctx, nil)
	require.NoError(f.t, err)
	if len(check.Findings) == 0 {
		return ""
	}
	return fmt.Sprint(check.Findings[0].Outlook, ": ", check.Findings[0].Cause)
}

// signalLoop receives until it is told to stop, and has each other value handled.
func signalLoop(handle func(w *engine.Context, value string) error) flowBody {
	return func(w *engine.Context, _ string) (string, error) {
		for {
			value, err := flowSignal.Receive(w)
			if err != nil || value == "stop" {
				return "", err
			}
			if err := handle(w, value); err != nil {
				return "", err
			}
		}
	}
}

func notifyOf(w *engine.Context, value string) error {
	_, err := flowEffect.Call(w, "notify", value)
	return err
}

func (f *flow) goRound(times int) {
	f.deploy(signalLoop(func(*engine.Context, string) error { return nil }))
	f.start("r")
	for range times {
		f.send("r", "old")
	}
	f.rest("r")
}

func TestACallThatIsAddedToALoopIsNotMadeForPastRounds(t *testing.T) {
	for name, add := range map[string]func(*engine.Context, string) error{
		"effect":  notifyOf,
		"enqueue": func(w *engine.Context, v string) error { return flowEffect.Send(w, "notify", v) },
		"child":   func(w *engine.Context, v string) error { flowChild.Child(w, "notify", v); return nil },
		"send":    func(w *engine.Context, v string) error { return flowSignal.SendFrom(w, "other", v) },
		"signal":  func(w *engine.Context, _ string) error { _, err := flowSignal.For("new").Receive(w); return err },
		"branch": func(w *engine.Context, v string) error {
			engine.Go(w, "notify", func(w *engine.Context) (int, error) { return 0, notifyOf(w, v) })
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			f.goRound(15)
			require.Contains(t, f.forecast(signalLoop(add)), "would_block: the code now has "+name)
			require.ErrorContains(t, enginetest.CheckHistory(f.export("r"), f.handlers(signalLoop(add))), "at a place that the run has passed")
			f.deploy(signalLoop(add))
			f.send("r", "new")
			f.requireBlocked("r", "at a place that the run has passed")
			require.Empty(t, f.notes())
		})
	}
}

func TestPatchedInALoopSkipsPastRoundsAndTakesNewOnes(t *testing.T) {
	f := newFlow(t)
	f.goRound(15)
	patched := signalLoop(func(w *engine.Context, value string) error {
		if engine.Patched(w, "notify") {
			return notifyOf(w, value)
		}
		return nil
	})
	require.Empty(t, f.forecast(patched))
	for _, value := range []string{"first", "second", "stop"} {
		f.deploy(patched)
		f.send("r", value)
		if value != "stop" {
			f.rest("r")
		}
	}
	f.requireResult("r", "")
	require.Equal(t, []string{"effect first", "effect second"}, f.notes())
}

func TestTwoUsesOfAPatchAgreeWithinARound(t *testing.T) {
	f := newFlow(t)
	code := func(patched bool) flowBody {
		return func(w *engine.Context, _ string) (said string, _ error) {
			for range 2 {
				reserved := patched && engine.Patched(w, "v2")
				_, _ = flowSignal.Receive(w)
				said += fmt.Sprint(reserved, patched && engine.Patched(w, "v2"), ";")
			}
			return said, nil
		}
	}
	f.deploy(code(false))
	f.park("r")
	f.deploy(code(true))
	f.send("r", "")
	f.rest("r")
	f.send("r", "")
	f.requireResult("r", "false false;true true;")
}

func TestACallThatIsAddedToTheEndOfAMapsItemIsNotMadeForThoseThatHaveEnded(t *testing.T) {
	f := newFlow(t)
	code := func(added, patched bool) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			_, err := engine.Map(w, "all", []string{"a", "b", "c"}, 3, func(w *engine.Context, item string) (int, error) {
				if _, err := flowSignal.For(item).Receive(w); err != nil || !added || (patched && !engine.Patched(w, "notify")) {
					return 0, err
				}
				return 0, notifyOf(w, item)
			})
			return "", err
		}
	}
	send := func(item string) { require.NoError(t, flowSignal.For(item).Send(f.Ctx, f.Client, "r", "")) }
	f.deploy(code(false, false))
	f.start("r")
	send("a")
	send("b")
	f.rest("r")
	f.deploy(code(true, false))
	f.send("r", "a wake")
	f.requireBlocked("r", "had already finished without it")
	f.deploy(code(true, true))
	send("c")
	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	f.requireResult("r", "")
	require.Equal(t, []string{"effect c"}, f.notes())
}

func TestARenamedSignalIsFoundBeforeTheDeploy(t *testing.T) {
	renamed := engine.NewSignal[string]("went")
	for name, wait := range map[string]func(*engine.Context, *engine.Signal[string]) error{
		"Receive": func(w *engine.Context, s *engine.Signal[string]) error { _, err := s.Receive(w); return err },
		"Select": func(w *engine.Context, s *engine.Signal[string]) error {
			_, err := engine.Select(w, "s", s.Case(nil))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			code := func(s *engine.Signal[string]) flowBody {
				return func(w *engine.Context, _ string) (string, error) {
					return "", errors.Join(wait(w, s), notifyOf(w, "after"))
				}
			}
			f.deploy(code(flowSignal))
			f.park("r")
			require.Empty(t, f.forecast(code(flowSignal)))
			require.Contains(t, f.forecast(code(renamed)), `would_wait_for_ever: the run waits for signal "go"`)

			// Where the senders have changed too, the run goes on.
			f.deploy(code(renamed))
			require.NoError(t, renamed.Send(f.Ctx, f.Client, "r", ""))
			f.requireResult("r", "")
			require.Equal(t, []string{"effect after"}, f.notes())
		})
	}
}

func TestAStepBeforeARecordedPatchGetsNoMadeUpResult(t *testing.T) {
	f := newFlow(t)
	f.deploy(f.script("patch v2", "wait"))
	f.park("r")
	var sawZero atomic.Bool
	newer := func(w *engine.Context, in string) (string, error) {
		rate, err := engine.Step(w, "rate", func(context.Context) (int, error) { f.note("rate"); return 7, nil })
		if rate == 0 {
			sawZero.Store(true)
			return "", errors.Join(err, errFlow)
		}
		return f.script("patch v2", "wait")(w, in)
	}
	require.Contains(t, f.forecast(newer), `unchecked: the code does new work at step "rate"`)
	f.deploy(newer)
	f.send("r", "")
	f.requireResult("r", "true")
	require.False(t, sawZero.Load())
	require.Equal(t, []string{"rate"}, f.notes())
}

func TestAnOlderWorkerRunsNoStepOfThePatchsOldSideWhileANewerOneIsUp(t *testing.T) {
	f := newFlow(t)
	f.WorkerWith(engine.Config{}, f.handlers(f.script("patch v2", "wait")))
	f.park("r")
	f.WorkerWith(engine.Config{Queues: map[string]int{"old": 1}}, f.handlers(func(w *engine.Context, _ string) (string, error) {
		return engine.Step(w, "old side", func(context.Context) (string, error) { f.note("old side"); return "", nil })
	}))
	f.Exec(`UPDATE towpath.run SET queue = 'old'`)
	f.send("r", "")
	f.Until("it is put back", func() bool {
		return testenv.Value[bool](f.Env, `SELECT coalesce(note, '') LIKE '%has patch "v2"%' FROM towpath.runs`)
	})
	require.Empty(t, f.notes())
}

func TestAStepThatRunsAgainCanTellAndSpendsNoAttempt(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		return engine.Step(w, "slow", func(ctx context.Context) (string, error) {
			attempt := engine.Info(ctx).Attempt
			f.note(fmt.Sprint(attempt))
			switch attempt {
			case 1, 2:
				<-ctx.Done()
				return "", ctx.Err()
			case 3:
				return "", errFlow
			}
			return "done", nil
		}, engine.Retry{Attempts: 2, Initial: 1})
	}
	f.start("r")
	for _, attempt := range []string{"1", "2"} {
		worker := f.Worker(f.handlers(body))
		f.untilNoted(attempt)
		require.NoError(t, testenv.Interrupt(worker))
	}
	f.deploy(body)
	f.requireResult("r", "done")
	require.Equal(t, []string{"1", "2", "3", "4"}, f.notes())
	require.Equal(t, []string{"interrupted completed", "interrupted completed"}, f.events("r", "action"))
}

func TestAWaitThatIsAddedToALoopLetsNoCallThroughForAPastRound(t *testing.T) {
	for name, wait := range map[string]func(*engine.Context){
		"sleep":   func(w *engine.Context) { _ = engine.Sleep(w, "pause", 1) },
		"receive": func(w *engine.Context) { _, _ = flowSignal.For("other").Receive(w) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			f.goRound(1)
			f.deploy(signalLoop(func(w *engine.Context, value string) error { wait(w); return notifyOf(w, value) }))
			f.send("r", "stop")
			f.requireBlocked("r", "a place that the run has passed")
			require.Empty(t, f.notes())
		})
	}
}

func TestTheFailurePathOfARetriedRunIsNotTakenForItsPast(t *testing.T) {
	afterFailure := func(w *engine.Context, err error) (string, error) {
		if err != nil {
			_, _ = engine.Step(w, "alert", func(context.Context) (int, error) { return 1, nil })
			return "", err
		}
		return fmt.Sprint(engine.Patched(w, "p")), notifyOf(w, "x")
	}
	for name, body := range map[string]func(*engine.Context, func(*engine.Context) (int, error)) (string, error){
		"in its own branch": func(w *engine.Context, flaky func(*engine.Context) (int, error)) (string, error) {
			_, err := flaky(w)
			return afterFailure(w, err)
		},
		"in a branch that read it": func(w *engine.Context, flaky func(*engine.Context) (int, error)) (string, error) {
			first := engine.Go(w, "first", flaky)
			return engine.Go(w, "reader", func(w *engine.Context) (string, error) {
				_, err := first.Get(w)
				return afterFailure(w, err)
			}).Get(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlow(t)
			var mended atomic.Bool
			f.deploy(func(w *engine.Context, _ string) (string, error) {
				return body(w, func(w *engine.Context) (int, error) {
					return engine.Step(w, "flaky", func(context.Context) (int, error) {
						if mended.Load() {
							return 1, nil
						}
						return 0, errFlow
					}, engine.Retry{Attempts: 1})
				})
			})
			f.start("r")
			f.Run("r", engine.RunFailed)
			mended.Store(true)
			require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
			f.requireResult("r", "true")
		})
	}
}

func TestAPollThatIsTakenBackIsNotTakenForTheRunsPast(t *testing.T) {
	f := newFlow(t)
	var sent atomic.Bool
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		value, err := engine.Go(w, "first", func(w *engine.Context) (value string, err error) {
			_, err = engine.Select(w, "poll", flowSignal.Case(&value), engine.After(0))
			return value, err
		}).Get(w)
		if value != "" {
			err = notifyOf(w, value)
		}
		_, _ = engine.Select(w, "last poll", flowSignal.For("other").Case(nil), engine.After(0))
		if !sent.Swap(true) {
			f.send("r", "late")
		}
		return value, err
	})
	f.start("r")
	f.requireResult("r", "late")
}

func TestAnAddedEffectIsNamedBesideTheOneThatItPrecedes(t *testing.T) {
	f := newFlow(t)
	f.deploy(f.script("call ask", "wait"))
	f.park("r")
	require.Contains(t, f.forecast(f.script("call welcome", "call ask", "wait")), `the code now has effect "welcome" before the recorded effect "ask"`)
}

func TestARunBlocksIfACompensationThatItCountsOnIsRemoved(t *testing.T) {
	f := newFlow(t)
	hold := engine.NewEffect[string, string]("hold")
	build := func(compensates bool) *engine.Engine {
		e := f.Engine(engine.Config{})
		flowWorkflow.Handle(e, func(w *engine.Context, _ string) (string, error) {
			_, holdErr := hold.Call(w, "hold", "", engine.CompensateOnFailure)
			_, err := flowSignal.Receive(w)
			return "", errors.Join(holdErr, err, errFlow)
		})
		if handler := hold.Handle(e, func(context.Context, string) (string, error) { return "", nil }); compensates {
			handler.Compensate(func(context.Context, string, string) error { return nil })
		}
		return e
	}
	deploy := func(e *engine.Engine) {
		f.stop()
		f.worker = e
		require.NoError(t, e.Start(f.Ctx))
	}
	deploy(build(true))
	f.park("r")
	check, err := build(false).CheckRuns(f.Ctx, nil)
	require.NoError(t, err)
	require.False(t, check.Safe())
	deploy(build(false))
	f.send("r", "")
	f.requireBlocked("r", "offers no compensation")

	deploy(build(true))
	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	f.Run("r", engine.RunFailed)
	f.EffectOf("r", engine.EffectCompensated)
}

func TestACallIsNotUndoneOnceItsOptionAndItsCompensationAreBothRemoved(t *testing.T) {
	f := newFlow(t)
	code := func(opts ...engine.CallOption) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			_, callErr := flowEffect.Call(w, "hold", "", opts...)
			_, err := flowSignal.Receive(w)
			return "", errors.Join(callErr, err, errFlow)
		}
	}
	f.worker = f.Worker(func(e *engine.Engine) {
		flowWorkflow.Handle(e, code(engine.CompensateOnFailure))
		flowEffect.Handle(e, func(context.Context, string) (string, error) { return "", nil }).
			Compensate(func(context.Context, string, string) error { return nil })
	})
	f.park("r")
	f.deploy(code())
	f.send("r", "")
	f.Run("r", engine.RunFailed)
	require.Equal(t, "succeeded", testenv.Value[string](f.Env, `SELECT string_agg(status, ' ') FROM towpath.effects`))
}
