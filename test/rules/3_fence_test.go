package rules_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestEveryWriteChecksEpochAndOwner(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	h := r.byHand()
	old := h.own("a")
	_, err := h.Runs.Leave(r.Ctx, runs.Exit{Claim: old, Status: runs.Pending})
	require.NoError(t, err)
	current := h.deliver("a").Claim
	require.Greater(t, current.Epoch, old.Epoch)

	for name, stale := range map[string]lease.Claim{
		"old epoch":   old,
		"other owner": {PK: current.PK, Epoch: current.Epoch, Owner: "other"},
		"no such run": {PK: 999, Epoch: current.Epoch, Owner: current.Owner},
	} {
		_, err := h.Runs.Append(r.Ctx, firstStep(stale, "1"))
		require.ErrorIs(t, err, runs.ErrFenced, name)
		_, err = h.Runs.Transact(r.Ctx, firstStep(stale, "1"), func(context.Context, *pg.Tx, *replay.Entry) error {
			return errors.New("the function ran")
		})
		require.ErrorIs(t, err, runs.ErrFenced, name)
		_, err = h.Runs.Leave(r.Ctx, runs.Exit{Claim: stale, Status: runs.Completed, Output: []byte("1")})
		require.ErrorIs(t, err, runs.ErrFenced, name)
		_, err = h.Runs.Leave(r.Ctx, runs.Exit{Claim: stale, Status: runs.Waiting})
		require.ErrorIs(t, err, runs.ErrFenced, name)
	}
	require.Zero(t, r.count(`towpath.journal`))

	// The same row under both claims, often in one batch.
	for seq := range int64(20) {
		var done []<-chan error
		for _, claim := range []lease.Claim{old, old, current, old} {
			write := firstStep(claim, strconv.FormatInt(claim.Epoch, 10))
			write.Entry.Seq = seq + 1
			done = append(done, background(func() error {
				_, err := h.Runs.Append(r.Ctx, write)
				return err
			}))
		}
		for i, want := range []error{runs.ErrFenced, runs.ErrFenced, nil, runs.ErrFenced} {
			require.Equal(t, want, testenv.Receive(r.Env, done[i]))
		}
	}
	require.Equal(t, 20, r.count(`towpath.journal WHERE output::text = $1`, strconv.FormatInt(current.Epoch, 10)))
}

// The reaper must also pass over the locked row, and come back to it.
func TestNewOwnerWaitsForAStaleWriteAndThenReadsIt(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	dead := r.byHand()
	claim := dead.own("writing")
	dead.own("idle")
	tx, err := pg.New(r.Pool, pg.Schema(r.Schema), time.Hour).Begin(r.Ctx)
	require.NoError(t, err)
	defer tx.Rollback()
	_, err = dead.Runs.AppendIn(r.Ctx, tx, firstStep(claim, "42"))
	require.NoError(t, err)

	var calls atomic.Int32
	r.work(counted(&calls))
	require.Zero(t, r.result("idle"))
	require.Equal(t, 1, r.count(`towpath.run WHERE owner = $1`, claim.Owner))

	require.NoError(t, tx.Commit(r.Ctx))
	require.Equal(t, 42, r.result("writing"))
	require.EqualValues(t, 1, calls.Load(), "only the idle run's step may run")
}

func TestTxStepTakesItsFenceLast(t *testing.T) {
	t.Parallel()
	r, g := newEnv(t), newGate()
	r.work(r.ledger(func(ctx context.Context, _ pgx.Tx) error { return g.wait(ctx) }))
	r.start("a", 7)
	testenv.Receive(r.Env, g.entered)

	// The step holds no lock on the run, so the run can be taken from under it.
	thief := r.begin(`UPDATE towpath.run SET epoch = epoch + 1, owner = 'thief'`,
		`INSERT INTO towpath.worker_lease (id, handles, expires_at) VALUES ('thief', '{}', now() + interval '1 h')`)
	close(g.open)
	r.commit(thief)
	r.Idle()
	require.Zero(t, r.count(`towpath.ledger`))
	require.Zero(t, r.count(`towpath.journal`))

	r.Exec(`DELETE FROM towpath.worker_lease WHERE id = 'thief'`)
	require.Equal(t, 7, r.result("a"))
	require.Equal(t, 1, r.count(`towpath.ledger`))
}

func TestServerEndsAFrozenWorkersTransaction(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	proxy := r.workBehindProxy(engine.Config{Lease: 2 * time.Second}, r.ledger(func(context.Context, pgx.Tx) error { return nil }))
	commit := proxy.Catch("ledger", "commit\x00")
	r.start("a", 7)
	testenv.Receive(r.Env, commit.Caught())
	defer proxy.Stall()()

	// The frozen transaction holds the run's lock, and its client never hangs up.
	r.work(r.ledger(func(context.Context, pgx.Tx) error { return nil }))
	require.Equal(t, 7, r.result("a"))
	require.Equal(t, 1, r.count(`towpath.ledger`))
}

func TestServerEndsATransactionWhoseResultIsNotBeingRead(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	if !testenv.Value[bool](r.Env, `SELECT version() LIKE '%linux%' AND inet_client_addr() IS NOT NULL`) {
		t.Skip("only a Linux server, reached over TCP, can time a socket out")
	}
	backend := make(chan uint32, 1)
	r.workWith(engine.Config{Lease: 2 * time.Second}, r.ledger(func(ctx context.Context, tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT repeat('x', 1000000) FROM generate_series(1, 1000)`)
		defer rows.Close()
		backend <- tx.Conn().PgConn().PID()
		<-ctx.Done()
		return ctx.Err()
	}))
	r.start("a", 7)
	r.untilCount(0, `pg_locks WHERE pid = $1`, testenv.Receive(r.Env, backend))
}

func TestSerializableTxStepThatLosesToItsRunsOwnRowIsRetried(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(func(w *engine.Context, _ int) (int, error) {
		return engine.TxStep(w, "strict", func(ctx context.Context, tx pgx.Tx) (int, error) {
			_, err := tx.Exec(ctx, `SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SELECT 1`)
			if engine.Info(ctx).Attempt == 1 && err == nil {
				_, err = r.Pool.Exec(ctx, r.SQL(`UPDATE towpath.run SET note = note`))
			}
			return engine.Info(ctx).Attempt, err
		}, engine.Retry{Initial: time.Millisecond})
	})
	r.start("a", 0)
	require.Equal(t, 2, r.result("a"))
}

func TestTxStepChecksDeferredConstraintsBeforeItsFence(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.Exec(`CREATE TABLE towpath.ledger (n integer UNIQUE DEFERRABLE INITIALLY DEFERRED)`)
	rival := r.begin(`INSERT INTO towpath.ledger VALUES (7)`)
	r.work(r.ledger(func(context.Context, pgx.Tx) error { return nil }))
	r.start("a", 7)
	r.untilCount(1, `pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid))`, rival.Conn().PgConn().PID())

	// Had the rival been another branch's TxStep, it would need the run's lock to end, and neither ever would.
	r.untilCount(1, `(SELECT FROM towpath.run FOR NO KEY UPDATE SKIP LOCKED) AS free`)
	require.NoError(t, rival.Rollback(r.Ctx))
	require.Equal(t, 7, r.result("a"))
}
