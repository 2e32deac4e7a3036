package engine_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
)

// fragile is a step that fails for good until it is mended.
func fragile(w *engine.Context, name string, mended *atomic.Bool) error {
	return engine.Do(w, name, func(context.Context) error {
		if !mended.Load() {
			return engine.Permanent(errFlow)
		}
		return nil
	})
}

func (f *flow) mendAndRetry(id string, mended *atomic.Bool) {
	f.Run(id, engine.RunFailed)
	mended.Store(true)
	require.NoError(f.t, f.Client.RetryRun(f.Ctx, id))
}

func TestARetriedMapKeepsToItsLimit(t *testing.T) {
	f := newFlow(t)
	var mended atomic.Bool
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		_, err := engine.Map(w, "all", make([]int, 6), 2, func(w *engine.Context, _ int) (int, error) {
			if err := fragile(w, "try", &mended); err != nil {
				return 0, err
			}
			_, err := flowSignal.Receive(w)
			return 0, err
		})
		return fate(err), err
	})
	f.start("a")
	f.mendAndRetry("a", &mended)
	f.rest("a")
	require.Len(t, f.events("a", "signal"), 2)
	for i := range 6 {
		f.send("a", strconv.Itoa(i))
	}
	f.requireResult("a", "ok")
}

func TestRetryRunReopensABranchThatFailedWithAnothersError(t *testing.T) {
	f := newFlow(t)
	var mended atomic.Bool
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		extract := engine.Go(w, "extract", func(w *engine.Context) (int, error) { return 0, fragile(w, "read", &mended) })
		return engine.Go(w, "load", func(w *engine.Context) (string, error) {
			if _, err := extract.Get(w); err != nil {
				return "", err
			}
			return flowEffect.Call(w, "write", "rows")
		}).Get(w)
	})
	f.start("a")
	f.mendAndRetry("a", &mended)
	f.requireResult("a", "rows")
	require.Subset(t, f.events("a", "branch"), []string{"load reopened", "load completed"})
}

func TestStateSetOnTheWayToAFailureIsSetAgainByTheRetry(t *testing.T) {
	f := newFlow(t)
	var mended atomic.Bool
	status := engine.NewState[string]("status")
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		if err := fragile(w, "work", &mended); err != nil {
			_ = status.Set(w, "failed")
			return "", err
		}
		return "", status.Set(w, "done")
	})
	f.start("a")
	f.mendAndRetry("a", &mended)
	f.requireResult("a", "")
	got, err := status.Get(f.Ctx, f.Client, "a")
	require.NoError(t, err)
	require.Equal(t, "done", got)
}
