package dispatch_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

var echo = engine.NewWorkflow[int, int]("echo")

func handleEcho(e *engine.Engine) {
	echo.Handle(e, func(_ *engine.Context, n int) (int, error) { return n, nil })
}

func unprepared(c *pgxpool.Config) { c.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec }

// countListens counts the LISTEN statements that are sent on a pool's connections, and on copies of them.
func countListens(n *atomic.Int32) func(*pgxpool.Config) {
	return hook(func(_ context.Context, _ *pgx.Conn, statement string) {
		if strings.HasPrefix(statement, "LISTEN ") {
			n.Add(1)
		}
	}).install
}

// stop is deferred, since PgBouncer has gone by the time a test cleans up.
func stop(r *testenv.Env, worker *engine.Engine) { require.NoError(r.T, worker.Stop(r.Ctx)) }

func echoAll(r *testenv.Env, client *engine.Engine) {
	r.T.Helper()
	for n := range 10 {
		run, err := echo.Start(r.Ctx, client, fmt.Sprint(n), n)
		require.NoError(r.T, err)
		got, err := run.Wait(r.Ctx)
		require.NoError(r.T, err)
		require.Equal(r.T, n, got)
	}
}

func TestBehindATransactionPoolerWorkersAndClientsPollAndLeaveNothingOnItsSessions(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	url := pgtest.PgBouncer(t, pgtest.URL(), "transaction")
	var listens atomic.Int32
	engineOnPooler := func() *engine.Engine {
		return r.EngineOn(pgtest.PoolAt(t, url, unprepared, countListens(&listens)), engine.Config{})
	}
	for i := range 2 {
		worker := engineOnPooler()
		if i == 0 { // River's client is then built before the pooler is noticed
			_, err := worker.River().Insert(r.Ctx, plainArgs{}, nil)
			require.NoError(t, err)
		}
		handleEcho(worker)
		require.NoError(t, worker.Start(r.Ctx))
		defer stop(r, worker)
	}
	echoAll(r, engineOnPooler())

	require.Equal(t, 2, testenv.Value[int](r, `SELECT count(*) FROM towpath.worker_lease`))
	require.Zero(t, testenv.Value[int](r, `SELECT count(*) FROM towpath.lease_lock`))
	require.Zero(t, listens.Load())
	other := pgtest.PoolAt(t, url, unprepared)
	for range 50 { // the pooler takes its sessions in turn
		rows, _ := other.Query(r.Ctx, `SELECT name FROM pg_settings WHERE source = 'session' AND name ~ 'enable_|plan_|_timeout'`)
		left, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		require.Empty(t, left)
	}
}

func TestAWorkerWithSessionsOfItsOwnListensAndHoldsItsLock(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"direct", "session"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			r, url := testenv.New(t), pgtest.URL()
			if route == "session" {
				url = pgtest.PgBouncer(t, url, route)
			}
			var listens atomic.Int32
			pool := pgtest.PoolAt(t, url, countListens(&listens), func(c *pgxpool.Config) { c.MaxConns = 1 })
			worker := r.EngineOn(pool, engine.Config{})
			handleEcho(worker)
			require.NoError(t, worker.Start(r.Ctx))
			defer stop(r, worker)
			echoAll(r, r.Client)

			require.Equal(t, 1, testenv.Value[int](r, `SELECT count(*) FROM towpath.lease_lock`))
			r.Until("it listens on River's three channels and on its own", func() bool { return listens.Load() >= 4 })
			var scans string
			require.NoError(t, pool.QueryRow(r.Ctx, `SHOW enable_seqscan`).Scan(&scans))
			require.Equal(t, "on", scans, "the application's sessions keep their settings")
		})
	}
}

func TestATransactionPoolerIsFoundHoweverItPicksASessionAndHoweverBusyItIs(t *testing.T) {
	t.Parallel()
	for _, picking := range []string{"server_round_robin = 0", "server_round_robin = 1", "default_pool_size = 1", "default_pool_size = 2"} {
		pool := pgtest.PoolAt(t, pgtest.PgBouncer(t, pgtest.URL(), "transaction", picking), unprepared)
		var probes sync.WaitGroup
		for range 4 { // each is the others' traffic
			probes.Go(func() {
				for range 5 {
					pooler, err := pg.New(pool, pg.DefaultSchema, time.Minute).Pooler(t.Context())
					assert.NoError(t, err)
					assert.True(t, pooler.SharesSessions, picking)
				}
			})
		}
		probes.Wait()
	}
}

// losesStatements finds out the hard way. PgBouncer keeps track of them by default from version 1.24.
// Both connections must get the same session, so it uses a PgBouncer that has only one, and keeps them open.
func losesStatements(r *testenv.Env) bool {
	r.T.Helper()
	url := pgtest.PgBouncer(r.T, pgtest.URL(), "transaction", "default_pool_size = 1")
	first, err := pgx.Connect(r.Ctx, url)
	require.NoError(r.T, err)
	defer pg.HangUp(first)
	second, err := pgx.Connect(r.Ctx, url)
	require.NoError(r.T, err)
	defer pg.HangUp(second)

	_, err = first.Prepare(r.Ctx, "taken", `SELECT 1`)
	require.NoError(r.T, err)
	if _, err = second.Prepare(r.Ctx, "taken", `SELECT 1`); err == nil {
		return false
	}
	require.ErrorContains(r.T, err, `prepared statement "taken" already exists`)
	return true
}

func TestAPoolerThatLosesPreparedStatementsIsWorkedAroundOrRefused(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	url := pgtest.PgBouncer(t, pgtest.URL(), "transaction", "server_round_robin = 0")
	loses := losesStatements(r)

	// The commands open their own pool, and so can choose how it sends statements.
	pool, err := pg.Connect(r.Ctx, url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.Equal(t, loses, pool.Config().ConnConfig.DefaultQueryExecMode == pgx.QueryExecModeExec)
	worker := r.EngineOn(pool, engine.Config{})
	handleEcho(worker)
	require.NoError(t, worker.Start(r.Ctx))
	defer stop(r, worker)
	echoAll(r, worker)

	embedded := r.EngineOn(pgtest.PoolAt(t, url), engine.Config{})
	defer stop(r, embedded)
	err = embedded.Start(r.Ctx)
	if !loses {
		require.NoError(t, err)
		return
	}
	require.ErrorIs(t, err, engine.ErrInvalid)
	require.ErrorContains(t, err, "default_query_exec_mode=exec")
}
