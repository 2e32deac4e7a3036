package enginetest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/engine/enginetest"
)

var (
	order  = engine.NewWorkflow[int, string]("order")
	charge = engine.NewEffect[int, string]("charge")
	paid   = engine.NewSignal[string]("paid")
)

func begin(t *testing.T, env *enginetest.Env) *engine.Run[string] {
	run, err := order.Start(t.Context(), env.Engine, "", 5)
	require.NoError(t, err)
	return run
}

func status(t *testing.T, run *engine.Run[string]) engine.RunStatus {
	info, err := run.Info(t.Context())
	require.NoError(t, err)
	return info.Status
}

func TestA72HourWaitNeedsNoRealWaiting(t *testing.T) {
	t.Parallel()
	env := enginetest.Start(t, func(env *enginetest.Env) {
		order.Handle(env.Engine, func(w *engine.Context, _ int) (string, error) {
			began := engine.Now(w)
			if _, err := paid.Receive(w, engine.Timeout(72*time.Hour)); !errors.Is(err, engine.ErrTimeout) {
				return "paid", err
			}
			return engine.Now(w).Sub(began).Truncate(time.Hour).String(), nil
		})
	})

	waited, err := enginetest.Wait(env, begin(t, env))
	require.NoError(t, err)
	require.Equal(t, "72h0m0s", waited)

	run := begin(t, env)
	env.Skip(71 * time.Hour)
	require.Equal(t, engine.RunWaiting, status(t, run))
	require.NoError(t, paid.Send(t.Context(), env.Engine, run.ID(), "yes"))
	env.Settle()
	require.Equal(t, engine.RunCompleted, status(t, run))
}

func TestSkipFiresEachTimerOnTheWayAtItsOwnTime(t *testing.T) {
	t.Parallel()
	var days atomic.Int32
	env := enginetest.Start(t, func(env *enginetest.Env) {
		order.Handle(env.Engine, func(w *engine.Context, _ int) (string, error) {
			for {
				if err := engine.Sleep(w, "day", 24*time.Hour); err != nil {
					return "", err
				}
				_ = engine.Do(w, "count", func(context.Context) error { days.Add(1); return nil })
			}
		})
	})
	before := env.Now()
	begin(t, env)
	env.Skip(10*24*time.Hour + time.Hour)
	require.EqualValues(t, 10, days.Load())
	require.Equal(t, 241*time.Hour, env.Now().Sub(before).Truncate(time.Hour))
}

func TestWaitSkipsTheBackoffsOfStepsAndEffects(t *testing.T) {
	t.Parallel()
	flaky := func(ctx context.Context) (string, error) {
		if engine.Info(ctx).Attempt < 10 {
			return "", engine.NotApplied(errors.New("down"))
		}
		return "up", nil
	}
	env := enginetest.Start(t, func(env *enginetest.Env) {
		charge.Handle(env.Engine, func(ctx context.Context, _ int) (string, error) { return flaky(ctx) })
		order.Handle(env.Engine, func(w *engine.Context, n int) (string, error) {
			a, errA := engine.Step(w, "a", flaky)
			b, errB := charge.Call(w, "b", n)
			return a + b, errors.Join(errA, errB)
		})
	})
	result, err := enginetest.Wait(env, begin(t, env))
	require.NoError(t, err)
	require.Equal(t, "upup", result)
}

func TestWaitSaysWhenWaitingIsInVain(t *testing.T) {
	t.Parallel()
	env := enginetest.Start(t, func(env *enginetest.Env) {
		order.Handle(env.Engine, func(w *engine.Context, _ int) (string, error) {
			word, _ := paid.Receive(w)
			panic(word)
		})
	})
	run, err := order.Start(t.Context(), env.Engine.Tenant("acme"), "r", 1)
	require.NoError(t, err)
	_, err = enginetest.Wait(env, run)
	require.ErrorIs(t, err, engine.ErrPending)

	require.NoError(t, paid.Send(t.Context(), env.Engine.Tenant("acme"), "r", "boom"))
	_, err = enginetest.Wait(env, run)
	require.ErrorContains(t, err, "panic in the workflow: boom")
}

func TestStubsStandInForStepsAndEffects(t *testing.T) {
	t.Parallel()
	mail := engine.NewEffect[string, string]("mail")
	env := enginetest.Start(t, func(env *enginetest.Env) {
		enginetest.StubEffect(env, mail, func(_ context.Context, to string) (string, error) { return "mailed " + to, nil })
		charge.Handle(env.Engine, func(context.Context, int) (string, error) { panic("the real handler ran") })
		order.Handle(env.Engine, func(w *engine.Context, n int) (string, error) {
			a, errA := engine.Step(w, "price", func(context.Context) (int, error) { panic("the real step ran") })
			errB := engine.TxDo(w, "save", func(context.Context, pgx.Tx) error { panic("the real step ran") })
			c, errC := charge.Call(w, "charge", n*a)
			d, errD := mail.Call(w, "mail", c, engine.CompensateOnFailure)
			return d, errors.Join(errA, errB, errC, errD)
		})
	})
	enginetest.StubStep(env, "price", func(context.Context) (int, error) { return 7, nil })
	enginetest.StubStep(env, "save", func(context.Context) (struct{}, error) { return struct{}{}, nil })
	enginetest.StubEffect(env, charge, func(_ context.Context, n int) (string, error) { return fmt.Sprint(n), nil })

	result, err := enginetest.Wait(env, begin(t, env))
	require.NoError(t, err)
	require.Equal(t, "mailed 35", result)
}

func TestForceUnknownLosesOneAnswer(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	env := enginetest.Start(t, func(env *enginetest.Env) {
		charge.Handle(env.Engine, func(context.Context, int) (string, error) { calls.Add(1); return "ok", nil })
		order.Handle(env.Engine, func(w *engine.Context, n int) (string, error) {
			return charge.Call(w, "charge", n, engine.FailIfUnknown(24*time.Hour))
		})
	})
	env.ForceUnknown("charge")
	_, err := enginetest.Wait(env, begin(t, env))
	require.ErrorIs(t, err, engine.ErrUnknown)
	require.EqualValues(t, 1, calls.Load())

	_, err = enginetest.Wait(env, begin(t, env))
	require.NoError(t, err)
}

func TestReplayAlwaysExposesCodeThatIsNotDeterministic(t *testing.T) {
	t.Parallel()
	outcome := func(opts ...enginetest.Option) (steps int32, err error) {
		var passes, ran atomic.Int32
		env := enginetest.Start(t, func(env *enginetest.Env) {
			charge.Handle(env.Engine, func(context.Context, int) (string, error) { return "", nil })
			order.Handle(env.Engine, func(w *engine.Context, _ int) (string, error) {
				step := func(context.Context) error { ran.Add(1); return nil }
				return "", errors.Join(charge.Send(w, "tell", int(passes.Add(1))), engine.Do(w, "a", step), engine.Do(w, "b", step))
			})
		}, opts...)
		_, err = enginetest.Wait(env, begin(t, env))
		return ran.Load(), err
	}
	steps, err := outcome()
	require.NoError(t, err)
	require.EqualValues(t, 2, steps)
	_, err = outcome(enginetest.ReplayAlways)
	require.ErrorContains(t, err, "another target or input")
}

func TestReplayAlwaysReplaysAfterEveryStepAndRepeatsNone(t *testing.T) {
	t.Parallel()
	var passes, ran atomic.Int32
	step := func(context.Context) error { ran.Add(1); return nil }
	env := enginetest.Start(t, func(env *enginetest.Env) {
		order.Handle(env.Engine, func(w *engine.Context, n int) (string, error) {
			passes.Add(1)
			_, err := engine.Map(w, "each", make([]int, n), 3, func(w *engine.Context, _ int) (int, error) { return 0, engine.Do(w, "s", step) })
			for range n {
				err = errors.Join(err, engine.Do(w, "s", step))
			}
			return "", err
		})
	}, enginetest.ReplayAlways)
	_, err := enginetest.Wait(env, begin(t, env))
	require.NoError(t, err)
	require.EqualValues(t, 10, ran.Load())
	require.Greater(t, passes.Load(), int32(5))
}

func TestCheckHistoryJudgesTodaysCodeWithNoSideEffect(t *testing.T) {
	t.Parallel()
	var ran atomic.Int32
	kid := engine.NewWorkflow[int, int]("kid")
	type edits struct {
		chargeName          string
		extra, drop, noMark bool
		asInt               bool
	}
	code := func(edit edits) func(*engine.Engine) {
		return func(e *engine.Engine) {
			charge.Handle(e, func(context.Context, int) (string, error) { ran.Add(1); return "ch", nil })
			kid.Handle(e, func(_ *engine.Context, n int) (int, error) { return n, nil })
			order.Handle(e, func(w *engine.Context, n int) (string, error) {
				if edit.asInt {
					_, _ = engine.Step(w, "look", func(context.Context) (int, error) { ran.Add(1); return 0, nil })
				} else if !edit.drop {
					_, _ = engine.Step(w, "look", func(context.Context) (string, error) { ran.Add(1); return "x", nil })
				}
				if edit.extra {
					_ = engine.Do(w, "extra", func(context.Context) error { ran.Add(1); return nil })
				}
				_, _ = engine.Map(w, "kids", []int{1, 2}, 1, func(w *engine.Context, n int) (int, error) { return kid.Child(w, "kid", n).Get(w) })
				_, _ = charge.Call(w, edit.chargeName, n)
				if !edit.noMark {
					engine.Patched(w, "v2")
				}
				return paid.Receive(w)
			})
		}
	}
	same := edits{chargeName: "charge"}
	env := enginetest.Start(t, func(env *enginetest.Env) { code(same)(env.Engine) })
	run := begin(t, env)
	export := func() []byte {
		env.Settle()
		history, err := env.Engine.History(t.Context(), run.ID())
		require.NoError(t, err)
		data, err := json.MarshalIndent(history, "", " ")
		require.NoError(t, err)
		return data
	}
	waiting := export()
	require.NoError(t, paid.Send(t.Context(), env.Engine, run.ID(), "done"))
	finished := export()
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(finished)
	require.NoError(t, err)
	before := ran.Load()

	for _, exported := range [][]byte{waiting, finished, utf16, append([]byte("\uFEFF"), finished...)} {
		require.NoError(t, enginetest.CheckHistory(exported, code(same)))
		require.NoError(t, enginetest.CheckHistory(exported, code(edits{chargeName: "charge", drop: true})))
		require.ErrorContains(t, enginetest.CheckHistory(exported, code(edits{chargeName: "pay"})), `effect "pay" before the recorded effect "charge", which it no longer reaches`)
		require.ErrorContains(t, enginetest.CheckHistory(exported, code(edits{chargeName: "charge", asInt: true})), "does not decode as int")
		require.ErrorContains(t, enginetest.CheckHistory(exported, code(edits{chargeName: "charge", noMark: true})), `patch "v2"`)
		require.Error(t, enginetest.CheckHistory(exported, code(edits{chargeName: "pay", extra: true})))
	}
	require.Equal(t, before, ran.Load())
	require.ErrorContains(t, enginetest.CheckHistory([]byte(`{}`), code(same)), "not a run's history")
	require.ErrorContains(t, enginetest.CheckHistory(waiting, func(*engine.Engine) {}), "no handler")
}

// fatal records a test's failure in place of reporting it.
type fatal struct {
	testing.TB

	message string
}

func (f *fatal) Fatalf(format string, args ...any) {
	f.message = fmt.Sprintf(format, args...)
	panic(os.ErrClosed)
}

func TestAnEffectWithNoHandlerFailsTheTestByName(t *testing.T) {
	t.Parallel()
	inner := &fatal{TB: t}
	env := enginetest.Start(inner, func(env *enginetest.Env) {
		order.Handle(env.Engine, func(w *engine.Context, n int) (string, error) { return charge.Call(w, "charge", n) })
	})
	begin(t, env)
	require.Panics(t, env.Settle)
	require.Contains(t, inner.message, `nothing handles "charge"`)
}

func TestStreamsAndForksWorkWithTimeSkipped(t *testing.T) {
	t.Parallel()
	days := engine.NewStream[string]("days")
	env := enginetest.Start(t, func(env *enginetest.Env) {
		order.Handle(env.Engine, func(w *engine.Context, _ int) (string, error) {
			return w.RunID(), errors.Join(days.WriteFrom(w, "one"), engine.Sleep(w, "night", 24*time.Hour), days.WriteFrom(w, w.RunID()))
		})
	})
	source := begin(t, env)
	env.Settle()
	require.NoError(t, env.Engine.ForkRun(t.Context(), source.ID(), "fork", 2))
	_, err := enginetest.Wait(env, order.Attach(env.Engine, "fork"))
	require.NoError(t, err)
	var read []string
	for chunk, err := range days.Read(t.Context(), env.Engine, "fork", 0) {
		require.NoError(t, err)
		read = append(read, chunk.Value)
	}
	require.Equal(t, []string{"one", "fork"}, read)
}
