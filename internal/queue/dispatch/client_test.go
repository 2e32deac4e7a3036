package dispatch_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// hook is called before each statement is sent.
type hook func(ctx context.Context, conn *pgx.Conn, statement string)

func (h hook) install(c *pgxpool.Config) { c.ConnConfig.Tracer = h }

func (h hook) TraceQueryStart(ctx context.Context, conn *pgx.Conn, query pgx.TraceQueryStartData) context.Context {
	h(ctx, conn, query.SQL)
	return ctx
}

func (h hook) TraceBatchStart(ctx context.Context, conn *pgx.Conn, batch pgx.TraceBatchStartData) context.Context {
	for _, query := range batch.Batch.QueuedQueries {
		h(ctx, conn, query.SQL)
	}
	return ctx
}

func (hook) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData)     {}
func (hook) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
func (hook) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData)     {}

func TestALeaderThatFreezesWhileItSchedulesJobsLetsGoOfThem(t *testing.T) {
	t.Parallel()
	for _, pollOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("PollOnly=", pollOnly), func(t *testing.T) {
			t.Parallel()
			freezeALeader(t, pollOnly)
		})
	}
}

func freezeALeader(t *testing.T, pollOnly bool) {
	t.Helper()
	r := testenv.New(t)
	id := addJob(r, "0")
	r.Exec(`UPDATE towpath.river_job SET state = 'scheduled'`)
	var scheduling atomic.Pointer[pgx.Conn]
	frozen, thaw := make(chan struct{}), make(chan struct{})
	freeze := sync.OnceFunc(func() { close(frozen); <-thaw })
	pool := pgtest.Pool(t, hook(func(_ context.Context, conn *pgx.Conn, statement string) {
		if strings.Contains(statement, "jobs_to_schedule") {
			scheduling.Store(conn)
		} else if statement == "commit" && scheduling.Load() == conn {
			freeze()
		}
	}).install)
	parts := store.Of(r.EngineOn(pool, engine.Config{Lease: time.Second}))
	c, err := dispatch.New(parts.DB, parts.Bus, zap.NewNop(), "me", pollOnly, 0)
	require.NoError(t, err)
	defer c.Close()
	require.NoError(t, c.Start(r.Ctx))
	defer func() { require.NoError(t, c.Fetcher().StopAndCancel(r.Ctx)) }()
	defer close(thaw)

	testenv.Receive(r, frozen)
	require.Equal(t, "scheduled", testenv.Value[string](r, `SELECT state::text FROM towpath.river_job WHERE id = $1 FOR UPDATE`, id))
}

func TestStartsContextBoundsRiversStartAndNotItsLife(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	ctx, cancel := context.WithCancel(r.Ctx)
	defer cancel()
	stalled := r.EngineOn(pgtest.Pool(t, hook(func(ctx context.Context, _ *pgx.Conn, statement string) {
		if statement == "SELECT 1" { // River's test of its connection
			cancel()
			select {
			case <-ctx.Done():
			case <-r.Ctx.Done():
				t.Error("River's start outlasted the context")
			}
		}
	}).install), engine.Config{})
	require.ErrorIs(t, stalled.Start(ctx), context.Canceled)

	e := r.Engine(engine.Config{})
	handleEcho(e)
	ctx, cancel = context.WithCancel(r.Ctx)
	require.NoError(t, e.Start(ctx))
	cancel()
	_, err := echo.Start(r.Ctx, r.Client, "r", 1)
	require.NoError(t, err)
	r.Run("r", engine.RunCompleted)
}

func TestAPoolThatTakesNotificationsServesAClientAndAWorker(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	pool := pgtest.Pool(t, func(c *pgxpool.Config) { c.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {} })
	worker := r.EngineOn(pool, engine.Config{})
	require.NoError(t, worker.River().Queues().Add("unpolled", river.QueueConfig{MaxWorkers: 1, FetchPollInterval: time.Hour}))
	require.NoError(t, worker.Start(r.Ctx))
	for range 2 { // the first may be found by the fetch with which a queue starts
		id := testenv.Value[int64](r, `SELECT towpath.add_job('towpath_plan', 7, 'unpolled', 1::smallint, now())`)
		r.Until("the job is done", func() bool {
			store.Of(r.Client).Jobs.Announce("unpolled", 0)
			return jobState(r, id) == "completed"
		})
	}

	conn, err := store.Of(r.EngineOn(pool, engine.Config{})).DB.Dial(r.Ctx, "listener")
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close(r.Ctx)) }()
	_, err = conn.Exec(r.Ctx, "LISTEN "+r.Schema+"; NOTIFY "+r.Schema+", 'hint'")
	require.NoError(t, err)
	heard, err := conn.WaitForNotification(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, "hint", heard.Payload)
}

func TestAPlainJobsFailureIsLoggedAndRiversRoutineOnlyWhenDebugging(t *testing.T) {
	t.Parallel()
	for level, want := range map[zapcore.Level]int{zap.DebugLevel: 1, zap.InfoLevel: 0} {
		r := testenv.New(t)
		core, logs := observer.New(level)
		e := r.WorkerWith(engine.Config{Logger: zap.New(core)}, func(e *engine.Engine) {
			engine.HandleJobs(e, river.WorkFunc(func(context.Context, *river.Job[plainArgs]) error { return errors.New("no disk") }))
		})
		added, err := e.River().Insert(r.Ctx, plainArgs{}, &river.InsertOpts{MaxAttempts: 1})
		require.NoError(t, err)
		awaitJob(r, added.Job.ID, `state = 'discarded'`)
		require.NoError(t, e.Stop(r.Ctx))
		require.Equal(t, "no disk", logs.FilterMessage("a job failed").All()[0].ContextMap()["error"])
		require.Equal(t, want, logs.FilterMessage("River client stopped").Len(), level)
	}
}
