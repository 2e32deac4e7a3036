package rules_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// addLease gives a worker a lease, and returns the key of its lock, which nobody holds.
func (r env) addLease(id string, left time.Duration) (lock int64) {
	lock = rand.Int64()
	r.Exec(`WITH l AS (INSERT INTO towpath.worker_lease (id, handles, expires_at) VALUES ($1, '{}', clock_timestamp() + $2::interval))
		INSERT INTO towpath.lease_lock VALUES ($1, $3, pg_postmaster_start_time())`, id, left, lock)
	return lock
}

// cutLeaseSession ends the only worker's lease session, and waits until a new one holds the lock.
func (r env) cutLeaseSession() {
	const holder = `pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND application_name = $1 || ' lease'`
	pid := testenv.Value[int](r.Env, `SELECT pid FROM `+holder, r.Schema)
	r.Exec(`SELECT pg_terminate_backend($1)`, pid)
	r.untilCount(1, holder+` AND pid <> $2`, r.Schema, pid)
}

func TestMissingLockEndsALeaseAfterAGrace(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	killed := r.byHand().own("a").Owner
	session := r.connect()
	_, err := session.Exec(r.Ctx, `SELECT pg_advisory_lock_shared($1)`, r.addLease(killed, time.Hour))
	require.NoError(t, err)

	r.addLease("unlocked", time.Hour)
	r.work(echo)
	r.untilCount(0, `towpath.worker_lease WHERE id = 'unlocked'`)
	require.Equal(t, 1, r.count(`towpath.run WHERE owner = $1`, killed), "a lease whose lock is held stands")

	died := time.Now()
	require.NoError(t, session.Close(r.Ctx))
	r.result("a")
	require.Greater(t, time.Since(died), 900*time.Millisecond)
}

func TestExpiredLeaseIsReapedThoughItsLockIsHeld(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	frozen := r.byHand().own("a").Owner
	_, err := r.connect().Exec(r.Ctx, `SELECT pg_advisory_lock_shared($1)`, r.addLease(frozen, time.Second))
	require.NoError(t, err)
	expiry := testenv.Value[time.Time](r.Env, `SELECT expires_at FROM towpath.worker_lease`)
	r.work(echo)
	require.True(t, r.Run("a", engine.RunCompleted).FinishedAt.After(expiry))
}

func TestDeathBetweenFetchAndClaimLosesNoJobOfAnyKind(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("a", 1)
	_, err := charge.Enqueue(r.Ctx, r.Client, "b", 0)
	require.NoError(t, err)
	require.NoError(t, news.Emit(r.Ctx, r.Client, "c", 0))
	r.Exec(`SELECT towpath.add_job(kind, 1, 'idle', 1::smallint, now()) FROM unnest('{towpath_plan,towpath_reconcile,plain}'::text[]) kind`)
	r.Exec(`UPDATE towpath.river_job SET state = 'running', attempt = 1, attempted_at = now(), attempted_by = '{dead}'`)

	r.Worker(func(e *engine.Engine) {
		flow.Handle(e, echo)
		charge.Handle(e, func(context.Context, int) (int, error) { return 0, nil })
	})
	require.Equal(t, 1, r.result("a"))
	r.Effect("b", engine.EffectSucceeded)
	r.untilCount(0, `towpath.event WHERE due_at IS NOT NULL`)
	require.Equal(t, 5, r.count(`towpath.river_job WHERE attempted_by = '{dead}' AND state = 'cancelled'`))
	require.Equal(t, 2, r.count(`towpath.river_job WHERE queue = 'idle' AND state = 'available'`))
	require.Equal(t, 1, r.count(`towpath.river_job WHERE kind = 'plain' AND state = 'running'`), "plain jobs are River's to rescue")
}

func TestWorkerReleasesRowsAndJobsThatItHasButIsNotRunning(t *testing.T) {
	t.Parallel()
	r, g := newEnv(t), newGate()
	id := r.work(func(w *engine.Context, in int) (int, error) {
		if in == 0 {
			return g.flow(w, in)
		}
		return in, nil
	}).River().ID()
	r.start("busy", 0)
	testenv.Receive(r.Env, g.entered)
	claim := r.epochs()[0]

	// As after a fetch, and a claim, whose answers were lost.
	tx := r.begin()
	for _, run := range []string{"fetched", "claimed"} {
		_, err := flow.StartTx(r.Ctx, r.Client, tx, run, 1)
		require.NoError(t, err)
	}
	_, err := tx.Exec(r.Ctx, r.SQL(`
		WITH j AS (UPDATE towpath.river_job SET state = 'running', attempt = 1, attempted_by = ARRAY[$1] WHERE state = 'available')
		UPDATE towpath.run SET status = 'running', owner = $1, epoch = 1, due_at = NULL WHERE id = 'claimed'`), id)
	require.NoError(t, err)
	r.commit(tx)

	require.Equal(t, 1, r.result("claimed"))
	require.Equal(t, 1, r.result("fetched"))
	require.Equal(t, claim, r.epochs()[0], "the busy run keeps its claim")
	require.Equal(t, 1, r.count(`towpath.run r JOIN towpath.river_job j ON j.id = r.job_id WHERE r.id = 'busy' AND j.state = 'running'`), "and its job")
}

func TestReaperThatLostItsSessionTrustsOnlyExpiry(t *testing.T) {
	t.Parallel()
	r, g := newEnv(t), newGate()
	r.workWith(engine.Config{Lease: time.Hour}, g.flow)
	r.start("a", 1)
	testenv.Receive(r.Env, g.entered)
	r.cutLeaseSession()

	r.addLease("unlocked", time.Hour)
	r.addLease("expiring", 2*time.Second)
	r.untilCount(0, `towpath.worker_lease WHERE id = 'expiring'`)
	require.Equal(t, 1, r.count(`towpath.worker_lease WHERE id = 'unlocked'`))

	close(g.open)
	require.Equal(t, 1, r.result("a"))
	require.EqualValues(t, 1, g.calls.Load(), "a lost session alone cancels no work")
}

func TestPostgresRestartOrCrashReapsNobody(t *testing.T) {
	t.Parallel()
	server, err := localpg.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })

	for name, cycle := range map[string]func(context.Context) error{"restart": server.Restart, "crash": server.Crash} {
		t.Run(name, func(t *testing.T) {
			r, g := env{&testenv.Env{T: t, Ctx: t.Context(), Pool: pgtest.PoolAt(t, server.URL())}}, newGate()
			r.Schema = pgtest.Schema(t, r.Pool)
			r.Client = r.Engine(engine.Config{})
			long := engine.Config{Lease: time.Hour}
			proxy := r.workBehindProxy(long, g.flow)
			r.start("a", 1)
			testenv.Receive(r.Env, g.entered)
			r.workWith(long, g.flow)

			// The run's worker is the last to get through again.
			resume := proxy.Stall()
			require.NoError(t, cycle(r.Ctx))
			r.Pool.Reset()
			r.workWith(long, g.flow)

			// The newcomer does reap a lock that went missing after the restart.
			r.addLease("killed", time.Hour)
			r.untilCount(0, `towpath.worker_lease WHERE id = 'killed'`)
			require.Equal(t, 3, r.count(`towpath.worker_lease`))

			resume()
			close(g.open)
			require.Equal(t, 1, r.result("a"))
			require.EqualValues(t, 1, g.calls.Load())
		})
	}
}

func TestWorkerThatCannotRenewCancelsItsWorkAndJoinsAgain(t *testing.T) {
	t.Parallel()
	r, g := newEnv(t), newGate()
	proxy := r.workBehindProxy(engine.Config{Lease: 2 * time.Second}, g.flow)
	r.start("a", 1)
	testenv.Receive(r.Env, g.entered)

	resume := proxy.Stall()
	testenv.Receive(r.Env, g.cancelled)
	close(g.open)
	resume()
	require.Equal(t, 1, r.result("a"))
	r.untilCount(1, `towpath.worker_lease WHERE expires_at > now()`)
}

func TestEvictedWorkerCancelsItsWorkAndJoinsAgain(t *testing.T) {
	t.Parallel()
	r, g := newEnv(t), newGate()
	r.workWith(engine.Config{Lease: time.Hour}, g.flow)
	r.start("a", 1)
	testenv.Receive(r.Env, g.entered)

	r.commit(r.begin(`DELETE FROM towpath.worker_lease`, `DELETE FROM towpath.lease_lock`))
	testenv.Receive(r.Env, g.cancelled)
	close(g.open)
	require.Equal(t, 1, r.result("a"))
	r.untilCount(1, `towpath.worker_lease JOIN towpath.lease_lock USING (id)`)
}

func TestLeaseIsRenewedWhileThePoolIsExhausted(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	pool := pgtest.Pool(t, func(c *pgxpool.Config) { c.MaxConns = 2 })
	require.NoError(t, r.EngineOn(pool, engine.Config{Lease: 3 * time.Second}).Start(r.Ctx))
	for range 2 {
		conn, err := pool.Acquire(r.Ctx)
		require.NoError(t, err)
		defer conn.Release()
	}
	r.untilCount(1, `towpath.worker_lease WHERE expires_at > $1`, testenv.Value[time.Time](r.Env, `SELECT now() + interval '3 s'`))
}

func TestFiftyTxStepsFinishOnFourConnections(t *testing.T) {
	t.Parallel()
	r, g := newEnv(t), newGate()
	e := r.EngineOn(pgtest.Pool(t, func(c *pgxpool.Config) { c.MaxConns = 4 }), engine.Config{})
	flow.Handle(e, r.ledger(func(ctx context.Context, _ pgx.Tx) error { return g.wait(ctx) }))
	require.NoError(t, e.Start(r.Ctx))
	for i := range 50 {
		r.start(strconv.Itoa(i), i)
	}
	// Claims go on while the steps hold all the connections that they may.
	r.untilCount(50, `towpath.run WHERE status = 'running'`)
	claims := r.epochs()
	close(g.open)
	r.untilCount(50, `towpath.run WHERE status = 'completed'`)
	require.Equal(t, claims, r.epochs())
	require.Equal(t, 50, r.count(`towpath.ledger`))
	require.EqualValues(t, 50, g.calls.Load())
}

func TestRunThatOnlyCrashesIsBlocked(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	h := r.byHand()
	claim := h.own("a")
	crash := func(times int) {
		for range times {
			require.NoError(t, h.Runs.Crashed(r.Ctx, claim, runs.Interruption{Action: runs.WorkerLost, How: "out of memory"}))
			claim = h.deliver("a").Claim
		}
	}
	crash(runs.MaxCrashes - 1)
	_, err := h.Runs.Append(r.Ctx, firstStep(claim, "1"))
	require.NoError(t, err)
	crash(runs.MaxCrashes - 1)
	r.Run("a", engine.RunRunning)
	crash(1)
	require.ErrorContains(t, r.Run("a", engine.RunBlocked).Error, "out of memory")
}

func TestStopHandsAnUnfinishedStepToAnotherWorker(t *testing.T) {
	t.Parallel()
	r, g := newEnv(t), newGate()
	first := r.workWith(engine.Config{Lease: time.Hour}, g.flow)
	r.start("a", 1)
	testenv.Receive(r.Env, g.entered)
	require.NoError(t, testenv.Interrupt(first))
	require.Zero(t, r.count(`towpath.worker_lease`))
	require.Zero(t, r.count(`towpath.journal`), "the interruption is no attempt")

	var calls atomic.Int32
	r.work(counted(&calls))
	require.Equal(t, 1, r.result("a"))
	require.EqualValues(t, 1, calls.Load())
}
