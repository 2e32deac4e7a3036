package engine_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

var otherSignal = engine.NewSignal[string]("other")

// skipTo puts the clock ahead of the server's by d, and has every job that is then due fetched.
func (f *flow) skipTo(d time.Duration) {
	f.SetClock(d)
	f.Exec(`UPDATE towpath.river_job SET state = 'available', scheduled_at = now()
		WHERE state = 'scheduled' AND id IN (SELECT job_id FROM towpath.run WHERE due_at <= towpath.clock())`)
}

func selecting(cases func(w *engine.Context) []engine.Case) flowBody {
	return func(w *engine.Context, _ string) (string, error) {
		won, err := engine.Select(w, "race", cases(w)...)
		return strconv.Itoa(won), err
	}
}

func napping(w *engine.Context, d time.Duration) *engine.Future[string] {
	return engine.Go(w, "nap", func(w *engine.Context) (string, error) { return "", engine.Sleep(w, "nap", d) })
}

func TestABidAfterTheCloseLosesThoughTheSelectHadNotBegun(t *testing.T) {
	f := newFlow(t)
	closing := testenv.Value[time.Time](f.Env, `SELECT now() + interval '1 h'`)
	f.start("in time")
	f.start("late")
	f.send("in time", "bid")
	f.skipTo(time.Hour + time.Second)
	f.send("late", "bid")
	f.deploy(selecting(func(*engine.Context) []engine.Case { return []engine.Case{flowSignal.Case(nil), engine.At(closing)} }))
	f.requireResult("in time", "0")
	f.requireResult("late", "1")
}

func TestTheFirstCaseToBecomeReadyWinsThoughNoWorkerWasUp(t *testing.T) {
	f := newFlow(t)
	body := selecting(func(w *engine.Context) []engine.Case {
		return []engine.Case{flowSignal.Case(nil), otherSignal.Case(nil), flowEvent.Case(w.RunID(), nil)}
	})
	f.deploy(body)
	f.park("signal")
	f.park("event")
	f.stop()
	require.NoError(t, flowEvent.Emit(f.Ctx, f.Client, "event", ""))
	f.start("before it began")
	for _, id := range []string{"signal", "event", "before it began"} {
		require.NoError(t, otherSignal.Send(f.Ctx, f.Client, id, ""))
		f.send(id, "")
	}
	f.deploy(body)
	f.requireResult("signal", "1")
	f.requireResult("event", "2")
	f.requireResult("before it began", "0")
}

func TestATimerInsideABranchWinsAtItsOwnTime(t *testing.T) {
	f := newFlow(t)
	body := selecting(func(w *engine.Context) []engine.Case {
		var branch *engine.Future[string]
		switch w.RunID() {
		case "nested":
			branch = engine.Go(w, "outer", selecting(func(w *engine.Context) []engine.Case {
				return []engine.Case{otherSignal.Case(nil), napping(w, time.Hour).Case()}
			}).bind())
		case "in a map":
			branch = engine.Go(w, "outer", func(w *engine.Context) (string, error) {
				_, err := engine.Map(w, "items", []int{1, 2}, 2, func(w *engine.Context, _ int) (int, error) { return 0, engine.Sleep(w, "nap", time.Hour) })
				return "", err
			})
		case "with work to do":
			branch = engine.Go(w, "outer", func(w *engine.Context) (string, error) {
				_, _ = napping(w, time.Hour).Get(w)
				return engine.Step(w, "work", func(context.Context) (string, error) { return "", nil })
			})
		default:
			branch = napping(w, time.Hour)
		}
		return []engine.Case{flowSignal.Case(nil), engine.After(3 * time.Hour), branch.Case()}
	})
	winners := map[string]string{"signal first": "0", "signal later": "2", "no signal": "2", "nested": "2", "in a map": "2", "with work to do": "0"}
	f.deploy(body)
	for id := range winners {
		f.park(id)
	}
	f.stop()
	f.send("signal first", "")
	f.skipTo(2 * time.Hour)
	for _, id := range []string{"signal later", "nested", "in a map", "with work to do"} {
		f.send(id, "")
	}
	require.NoError(t, otherSignal.Send(f.Ctx, f.Client, "nested", ""))
	f.skipTo(4 * time.Hour)
	f.deploy(body)
	for id, want := range winners {
		f.requireResult(id, want)
	}
}

func (body flowBody) bind() func(*engine.Context) (string, error) {
	return func(w *engine.Context) (string, error) { return body(w, "") }
}
