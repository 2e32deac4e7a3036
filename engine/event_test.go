package engine_test

import (
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func awaitFact(w *engine.Context, _ string) (string, error) { return flowEvent.Await(w, "k") }

func TestTheFirstEmitWinsForEarlierAndLaterWaiters(t *testing.T) {
	f := newFlow(t)
	f.deploy(awaitFact)
	f.park("earlier")
	require.NoError(t, flowEvent.Emit(f.Ctx, f.Client.Tenant("other"), "k", "another tenant's"))
	require.NoError(t, flowEvent.Emit(f.Ctx, f.Client, "k", "first"))
	require.NoError(t, flowEvent.Emit(f.Ctx, f.Client, "k", "first"))
	require.ErrorIs(t, flowEvent.Emit(f.Ctx, f.Client, "k", "second"), engine.ErrConflict)
	f.start("later")
	f.requireResult("earlier", "first")
	f.requireResult("later", "first")
}

func TestAnEventExistsOnlyIfItsTransactionCommits(t *testing.T) {
	f := newFlow(t)
	f.deploy(awaitFact)
	tx, err := f.Pool.Begin(f.Ctx)
	require.NoError(t, err)
	require.NoError(t, flowEvent.EmitTx(f.Ctx, f.Client, tx, "k", "rolled back"))
	require.NoError(t, tx.Rollback(f.Ctx))

	require.NoError(t, pgx.BeginFunc(f.Ctx, f.Pool, func(tx pgx.Tx) error {
		require.NoError(t, flowEvent.EmitTx(f.Ctx, f.Client, tx, "k", "committed"))
		require.ErrorIs(t, flowEvent.EmitTx(f.Ctx, f.Client, tx, "k", "other"), engine.ErrConflict)
		f.park("r")
		return nil
	}))
	f.requireResult("r", "committed")
}

func TestAThousandWaitsRaceAThousandEmits(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, id string) (string, error) { return flowEvent.Await(w, id) })
	var wg sync.WaitGroup
	for lane := range 20 {
		wg.Go(func() {
			for n := lane; n < 1000; n += 20 {
				id := strconv.Itoa(n)
				_, err := flowWorkflow.Start(f.Ctx, f.Client, id, id)
				assert.NoError(t, err)
				// Spread over the moments at which the run looks, registers and parks.
				time.Sleep(time.Duration(n%37) * time.Millisecond)
				assert.NoError(t, flowEvent.Emit(f.Ctx, f.Client, id, id))
			}
		})
	}
	wg.Wait()
	f.Until("all have their own event", func() bool {
		return testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.runs WHERE output #>> '{}' = id`) == 1000
	})
	require.Zero(t, testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.event_waiter`))
}

func TestOneEventWakesMoreWaitersThanOneFanOutBatchHolds(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		got, err := engine.Map(w, "all", make([]string, 600), 600, awaitFact)
		return fmt.Sprint(len(got), got[599]), err
	})
	f.park("a")
	f.park("b")
	require.NoError(t, flowEvent.Emit(f.Ctx, f.Client, "k", "!"))
	f.requireResult("a", "600!")
	f.requireResult("b", "600!")
}

func TestALateEventNeverOverturnsARecordedTimeout(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		_, first := flowEvent.Await(w, "k", engine.Timeout(time.Millisecond))
		_, _ = flowSignal.Receive(w)
		_, second := flowEvent.Await(w, "k", engine.Timeout(time.Millisecond))
		return fate(first) + " " + fate(second), nil
	}
	f.deploy(body)
	f.park("r")
	require.Zero(t, testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.event_waiter`))
	require.NoError(t, flowEvent.Emit(f.Ctx, f.Client, "k", "late"))
	f.deploy(body)
	f.send("r", "")
	f.requireResult("r", "timeout ok")
}
