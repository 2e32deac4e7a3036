package engine_test

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// sendVia has the worker on one queue deliver a signal.
func (f *flow) sendVia(queue, id, value string) {
	f.Exec(`UPDATE towpath.run SET queue = $1 WHERE id = $2`, queue, id)
	f.send(id, value)
}

func (f *flow) workOn(queue string, logger *zap.Logger, body flowBody) {
	f.WorkerWith(engine.Config{Queues: map[string]int{queue: 1}, Logger: logger}, f.handlers(body))
}

// lengthen makes a journal long enough for its pass to be kept in memory.
func lengthen(w *engine.Context) {
	for range 64 {
		engine.Now(w)
	}
}

func TestAPassKeptInMemoryMissesNoRowAfterCancellingAChild(t *testing.T) {
	f := newFlow(t)
	f.child = func(w *engine.Context, _ string) (string, error) { return "", engine.Sleep(w, "long", never) }
	// Cancelling the child commits with no row. That is the first worker's last commit, but not the second's first.
	body := func(second bool) flowBody {
		return func(w *engine.Context, _ string) (string, error) {
			lengthen(w)
			flowChild.Child(w, "child", "")
			received := make(chan struct{})
			engine.Go(w, "tail", func(w *engine.Context) (int, error) {
				first, _ := flowSignal.Receive(w)
				close(received)
				next, err := flowSignal.Receive(w)
				f.note(first + " " + next)
				return 0, err
			}, engine.Shielded)
			_, err := flowSignal.For("return").Receive(w)
			if second {
				<-received
			}
			return "", err
		}
	}
	f.workOn("one", nil, body(false))
	f.workOn("two", nil, body(true))
	f.start("a", engine.Queue("one"))
	f.rest("a")
	require.NoError(t, flowSignal.For("return").Send(f.Ctx, f.Client, "a", ""))
	f.rest("a")
	f.sendVia("two", "a", "first")
	f.rest("a")
	f.sendVia("one", "a", "second")
	f.requireResult("a", "")
	require.Equal(t, []string{"first second"}, f.notes())
}

func TestAPassKeptInMemoryDoesNotLogAgainWhatAnotherWorkerDid(t *testing.T) {
	f := newFlow(t)
	core, logs := observer.New(zap.InfoLevel)
	body := func(w *engine.Context, _ string) (string, error) {
		lengthen(w)
		for range 3 {
			got, _ := flowSignal.Receive(w)
			w.Logger().Info("got " + got)
		}
		return "", nil
	}
	f.workOn("one", zap.New(core), body)
	f.workOn("two", zap.New(core), body)
	f.start("a", engine.Queue("one"))
	for _, queue := range []string{"two", "one", "one"} {
		f.rest("a")
		f.sendVia(queue, "a", queue)
	}
	f.requireResult("a", "")
	require.Equal(t, 1, logs.FilterMessage("got two").Len())
	require.Equal(t, 2, logs.FilterMessage("got one").Len())
}

func TestAPassKeptInMemoryCountsAnItemThatCameBackFromABackoffElsewhere(t *testing.T) {
	f := newFlow(t)
	body := func(w *engine.Context, _ string) (string, error) {
		lengthen(w)
		_, err := engine.Map(w, "all", []int{0, 1, 2}, 1, func(w *engine.Context, i int) (string, error) {
			_ = engine.Do(w, "try", func(ctx context.Context) error {
				if i == 0 && engine.Info(ctx).Attempt == 1 {
					return engine.RetryAfter(errFlow, never)
				}
				return nil
			})
			return flowSignal.For(strconv.Itoa(i)).Receive(w)
		})
		return "", err
	}
	wake := func(queue, id, key string) {
		f.Exec(`UPDATE towpath.run SET queue = $1 WHERE id = $2`, queue, id)
		require.NoError(t, flowSignal.For(key).Send(f.Ctx, f.Client, id, ""))
		f.rest(id)
	}
	f.workOn("one", nil, body)
	f.workOn("two", nil, body)
	for i := range 8 {
		id := strconv.Itoa(i)
		f.start(id, engine.Queue("one"))
		f.rest(id)
		f.Exec(`UPDATE towpath.journal SET due_at = now() WHERE status = 'retrying'`)
		wake("two", id, "nothing")
		wake("two", id, "1")
		require.Contains(t, f.events(id, "signal"), "go[0] started")
		wake("one", id, "nothing")
		require.NotContains(t, f.events(id, "signal"), "go[2] started")
	}
}

// slowToHearOfParking holds back the answer to a run's parking, once, until released.
type slowToHearOfParking struct {
	armed   atomic.Bool
	release chan struct{}
}

func (s *slowToHearOfParking) TraceBatchQuery(_ context.Context, _ *pgx.Conn, query pgx.TraceBatchQueryData) {
	parks := slices.ContainsFunc(query.Args, func(arg any) bool { return reflect.DeepEqual(arg, []string{"waiting"}) })
	if parks && s.armed.CompareAndSwap(true, false) {
		<-s.release
	}
}

func (*slowToHearOfParking) TraceBatchStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	return ctx
}

func (*slowToHearOfParking) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*slowToHearOfParking) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData) {}
func (*slowToHearOfParking) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func TestALongRunThatIsWokenBeforeItsWorkerHasHeardThatItIsParkedIsNotReplayed(t *testing.T) {
	f := newFlow(t)
	slow := &slowToHearOfParking{release: make(chan struct{})}
	slow.armed.Store(true)
	var passes atomic.Int32
	e := f.EngineOn(pgtest.Pool(t, func(c *pgxpool.Config) { c.ConnConfig.Tracer = slow }), engine.Config{})
	f.handlers(func(w *engine.Context, _ string) (string, error) {
		passes.Add(1)
		for range 64 {
			_ = engine.Do(w, "past", func(context.Context) error { return nil })
		}
		return flowSignal.Receive(w)
	})(e)
	require.NoError(t, e.Start(f.Ctx))
	f.park("r")
	first := testenv.Value[int64](f.Env, `SELECT epoch FROM towpath.run`)
	f.send("r", "x")
	f.Until("the run is claimed again", func() bool { return testenv.Value[int64](f.Env, `SELECT epoch FROM towpath.run`) > first })
	require.False(t, slow.armed.Load())
	close(slow.release)
	f.requireResult("r", "x")
	require.EqualValues(t, 1, passes.Load())
}
