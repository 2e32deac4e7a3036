package bounds_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// A worker's budget is 48 MiB. Each of these is counted twice, for a result as large, so six fit.
func TestLargeWorkIsAdmittedByBytesAndSmallWorkGoesPastIt(t *testing.T) {
	t.Parallel()
	const large, fit = 8, 6
	value := strings.Repeat("x", 4<<20-2)
	flow, effect := engine.NewWorkflow[string, int]("flow"), engine.NewEffect[string, int]("effect")
	r := testenv.New(t)
	for i := range large {
		var err error
		if id := fmt.Sprint(i); i%2 == 0 {
			_, err = flow.Start(r.Ctx, r.Client, id, value)
		} else {
			_, err = effect.Enqueue(r.Ctx, r.Client, id, value)
		}
		require.NoError(t, err)
	}

	var begun atomic.Int32
	finish := make(chan struct{})
	hold := func(ctx context.Context, in string) (int, error) {
		if in != "small" {
			begun.Add(1)
			select {
			case <-finish:
			case <-ctx.Done():
			}
		}
		return len(in), nil
	}
	r.Worker(func(e *engine.Engine) {
		effect.Handle(e, hold)
		flow.Handle(e, func(w *engine.Context, in string) (int, error) {
			return engine.Step(w, "hold", func(ctx context.Context) (int, error) { return hold(ctx, in) })
		})
	})
	r.Until("the rest have been put back", func() bool {
		return begun.Load() >= fit && testenv.Value[int](r, `SELECT count(*) FROM towpath.river_job WHERE metadata ? 'snoozes'`) >= large-fit
	})
	_, err := flow.Start(r.Ctx, r.Client, "small", "small")
	require.NoError(t, err)
	r.Run("small", engine.RunCompleted)
	require.EqualValues(t, fit, begun.Load())

	close(finish)
	r.Until("all are done", func() bool {
		return testenv.Value[int](r, `SELECT (SELECT count(*) FROM towpath.runs WHERE output::text = $1) + count(*) FROM towpath.effects WHERE output::text = $1`,
			fmt.Sprint(len(value))) == large
	})
}

func TestAParkedRunIsKnownByItsLargestResult(t *testing.T) {
	t.Parallel()
	flow, goOn := engine.NewWorkflow[int, int]("flow"), engine.NewSignal[int]("go on")
	r := testenv.New(t)
	e := r.Worker(func(e *engine.Engine) {
		flow.Handle(e, func(w *engine.Context, size int) (int, error) {
			text, err := engine.Step(w, "read", func(context.Context) (string, error) { return strings.Repeat("x", size), nil })
			if err == nil {
				_, err = goOn.Receive(w)
			}
			return len(text), err
		})
	})
	run, err := flow.Start(r.Ctx, e, "a", 1<<20)
	require.NoError(t, err)
	r.Run("a", engine.RunWaiting)
	require.Equal(t, 1<<20+2, testenv.Value[int](r, `SELECT largest_result FROM towpath.run`))
	require.NoError(t, goOn.Send(r.Ctx, e, "a", 0))
	size, err := run.Wait(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, 1<<20, size)
}
