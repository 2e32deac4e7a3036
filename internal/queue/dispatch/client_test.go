package dispatch_test

import (
	"context"
	"errors"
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
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/wiring"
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
	parts := wiring.Of(r.EngineOn(pool, engine.Config{Lease: time.Second}))
	c, err := dispatch.New(parts.DB, parts.Bus, zap.NewNop(), "me", false, 0)
	require.NoError(t, err)
	require.NoError(t, c.Start(r.Ctx))
	defer func() { require.NoError(t, c.River.StopAndCancel(r.Ctx)) }()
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

	e, echo := r.Engine(engine.Config{}), engine.NewWorkflow[int, int]("echo")
	echo.Handle(e, func(_ *engine.Context, n int) (int, error) { return n, nil })
	ctx, cancel = context.WithCancel(r.Ctx)
	require.NoError(t, e.Start(ctx))
	cancel()
	_, err := echo.Start(r.Ctx, r.Client, "r", 1)
	require.NoError(t, err)
	r.Run("r", engine.RunCompleted)
}

func TestAPoolThatTakesNotificationsServesAClientAndAPollingWorker(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	pool := pgtest.Pool(t, func(c *pgxpool.Config) { c.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {} })
	require.ErrorContains(t, r.EngineOn(pool, engine.Config{}).Start(r.Ctx), "OnNotification")
	require.NoError(t, r.EngineOn(pool, engine.Config{PollOnly: true}).Start(r.Ctx))

	conn, err := wiring.Of(r.EngineOn(pool, engine.Config{})).DB.Dial(r.Ctx, "listener")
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
