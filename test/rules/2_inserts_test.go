package rules_test

import (
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestApplicationsTransactionOnlyInserts(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(receive)
	r.start("old", 0)
	r.Run("old", engine.RunWaiting)

	lock := r.begin(`SELECT FROM towpath.run FOR UPDATE`)
	tx := r.begin()
	for _, id := range []string{"old", "new"} {
		_, err := flow.StartTx(r.Ctx, r.Client, tx, id, 0)
		require.NoError(t, err)
	}
	_, err := charge.EnqueueTx(r.Ctx, r.Client, tx, "effect", 0)
	require.NoError(t, err)
	require.NoError(t, mail.SendTx(r.Ctx, r.Client, tx, "old", 1))
	require.NoError(t, news.EmitTx(r.Ctx, r.Client, tx, "key", 1))
	r.commit(lock)

	var inserted, changed int
	require.NoError(t, tx.QueryRow(r.Ctx, `SELECT sum(n_tup_ins), sum(n_tup_upd + n_tup_del) FROM pg_stat_xact_user_tables`).Scan(&inserted, &changed))
	require.Positive(t, inserted)
	require.Zero(t, changed)

	// With that transaction still open, its run can be woken, finished and deleted.
	require.NoError(t, mail.Send(r.Ctx, r.Client, "old", 2))
	require.Equal(t, 2, r.result("old"))
	r.Exec(`DELETE FROM towpath.run WHERE id = 'old'`)
	r.commit(tx)
	r.Run("new", engine.RunWaiting)
	r.untilCount(0, `towpath.wake`)
}

func TestNoTableHasAForeignKey(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	const constraints = `pg_constraint WHERE connamespace = $1::text::regnamespace AND contype = `
	require.Positive(t, r.count(constraints+`'p'`, r.Schema))
	require.Zero(t, r.count(constraints+`'f'`, r.Schema))
}

func TestOpenDuplicateStartHoldsUpOnlyItsOwnID(t *testing.T) {
	t.Parallel()
	for _, commits := range []bool{true, false} {
		r := newEnv(t)
		tx := r.begin()
		_, err := flow.StartTx(r.Ctx, r.Client, tx, "twin", 0)
		require.NoError(t, err)

		var twin *engine.Run[int]
		waiting := background(func() (err error) {
			twin, err = flow.Start(r.Ctx, r.Client, "twin", 0)
			return err
		})
		r.Until("the twin waits for the key", func() bool {
			return r.count(`pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid))`, tx.Conn().PgConn().PID()) > 0
		})
		var others []<-chan error
		for i := range 20 {
			others = append(others, background(func() error {
				_, err := flow.Start(r.Ctx, r.Client, strconv.Itoa(i), 0)
				return err
			}))
		}
		for _, other := range others {
			require.NoError(t, testenv.Receive(r.Env, other))
		}
		require.Empty(t, waiting)

		if commits {
			r.commit(tx)
		} else {
			require.NoError(t, tx.Rollback(r.Ctx))
		}
		require.NoError(t, testenv.Receive(r.Env, waiting))
		require.Equal(t, !commits, twin.Created())
		require.Equal(t, 21, r.count(`towpath.river_job`))
	}
}

func TestConcurrentDuplicateAboveReadCommittedIsASerializationFailure(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	for _, level := range []string{"REPEATABLE READ", "SERIALIZABLE"} {
		tx := r.begin(`SET TRANSACTION ISOLATION LEVEL `+level, `SELECT 1`)
		r.start(level, 0)
		_, err := flow.StartTx(r.Ctx, r.Client, tx, level, 0)
		var refusal *pgconn.PgError
		require.ErrorAs(t, err, &refusal)
		require.Equal(t, "40001", refusal.Code)

		again := r.begin(`SET TRANSACTION ISOLATION LEVEL ` + level)
		run, err := flow.StartTx(r.Ctx, r.Client, again, level, 0)
		require.NoError(t, err)
		require.False(t, run.Created())
		run, err = flow.StartTx(r.Ctx, r.Client, again, level+" new", 0)
		require.NoError(t, err)
		require.True(t, run.Created())
		r.commit(again)
	}
}

func TestSignalsThatCommitOutOfOrderAreAllReceived(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(func(w *engine.Context, _ int) (int, error) {
		first, err := mail.Receive(w)
		if err != nil {
			return 0, err
		}
		second, err := mail.Receive(w)
		return 10*first + second, err
	})
	r.start("a", 0)
	slow := r.begin()
	require.NoError(t, mail.SendTx(r.Ctx, r.Client, slow, "a", 1))
	require.NoError(t, mail.Send(r.Ctx, r.Client, "a", 2))
	r.untilCount(1, `towpath.signal WHERE consumed_at IS NOT NULL`)
	r.commit(slow)
	require.Equal(t, 21, r.result("a"))
}

func TestStartManyOutlastsADeadlockOverItsIDs(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	rival := r.begin(`SET LOCAL deadlock_timeout = '1h'`)
	_, err := flow.StartTx(r.Ctx, r.Client, rival, "b", 0)
	require.NoError(t, err)
	holdUp := r.begin()
	_, err = flow.StartTx(r.Ctx, r.Client, holdUp, "between", 0)
	require.NoError(t, err)
	waitsFor := func(tx pgx.Tx) {
		r.untilCount(1, `pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid))`, tx.Conn().PgConn().PID())
	}

	many := background(func() error {
		_, err := flow.StartMany(r.Ctx, r.Client, []engine.RunInput[int]{{ID: "a"}, {ID: "between"}, {ID: "b"}})
		return err
	})
	waitsFor(holdUp)
	pid := rival.Conn().PgConn().PID()
	one := background(func() error {
		_, err := flow.StartTx(r.Ctx, r.Client, rival, "a", 0)
		return err
	})
	r.untilCount(1, `unnest(pg_blocking_pids($1))`, pid)
	r.commit(holdUp)

	require.NoError(t, testenv.Receive(r.Env, one))
	r.commit(rival)
	require.NoError(t, testenv.Receive(r.Env, many))
	require.Equal(t, 3, r.count(`towpath.run`))
}
