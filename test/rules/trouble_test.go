package rules_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestCutConnectionsNeverReachWorkflowCode(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	var seen atomic.Int32
	book := r.ledger(func(context.Context, pgx.Tx) error { return nil })
	nap := func(w *engine.Context, _ int) (int, error) { return 0, engine.Sleep(w, "nap", 60*time.Millisecond) }
	proxy := r.workBehindProxy(engine.Config{}, func(w *engine.Context, in int) (int, error) {
		for _, call := range []body{echo, book, nap, receive, book, echo} {
			if _, err := call(w, in); err != nil {
				seen.Add(1)
			}
		}
		return in, nil
	})
	const rounds, each = runs.MaxCrashes - 2, 4
	for round := range rounds {
		before := r.count(`towpath.journal`)
		for i := round * each; i < (round+1)*each; i++ {
			r.start(strconv.Itoa(i), i)
			require.NoError(t, mail.Send(r.Ctx, r.Client, strconv.Itoa(i), i))
		}
		r.Until("the worker is at work", func() bool { return r.count(`towpath.journal`) > before })
		proxy.Cut()
	}
	r.untilCount(rounds*each, `towpath.run WHERE status = 'completed'`)
	require.Zero(t, seen.Load())
	require.Equal(t, rounds*each, r.count(`(SELECT FROM towpath.ledger GROUP BY n HAVING count(*) = 2) twice`))
}

func TestTxStepWhoseSessionIsEndedRunsAgainUncharged(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(context.Context, env, pgx.Tx) error{
		"in a statement": func(ctx context.Context, _ env, tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `SELECT pg_terminate_backend(pg_backend_pid())`)
			return err
		},
		"after the last statement": func(ctx context.Context, r env, tx pgx.Tx) error {
			_, err := r.Pool.Exec(ctx, `SELECT pg_terminate_backend($1, 60000)`, tx.Conn().PgConn().PID())
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newEnv(t)
			var calls atomic.Int32
			r.work(r.ledger(func(ctx context.Context, tx pgx.Tx) error {
				if calls.Add(1) == 1 {
					return end(ctx, r, tx)
				}
				return nil
			}))
			r.start("a", 7)
			require.Equal(t, 7, r.result("a"))
			require.EqualValues(t, 2, calls.Load())
			require.Equal(t, 1, r.count(`towpath.ledger`))
		})
	}
}

func TestARefusedJournalWriteSpendsNoAttemptOfATxStep(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	fn := r.ledger(func(context.Context, pgx.Tx) error { return nil })
	r.Exec(`CREATE SEQUENCE towpath.tries;
		CREATE FUNCTION towpath.time_out() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('towpath.tries') = 1 THEN RAISE query_canceled; END IF;
			RETURN NEW;
		END $$;
		CREATE TRIGGER time_out BEFORE INSERT ON towpath.journal FOR EACH ROW EXECUTE FUNCTION towpath.time_out()`)
	r.work(fn)
	r.start("a", 7)
	require.Equal(t, 7, r.result("a"))
	require.Equal(t, 1, r.count(`towpath.journal`))
}

func TestServerTroubleInRecordingAStepNeverReachesWorkflowCode(t *testing.T) {
	t.Parallel()
	txStep := func(r env) body { return r.ledger(func(context.Context, pgx.Tx) error { return nil }) }
	for name, c := range map[string]struct {
		flow        func(env) body
		table, when string
	}{
		"Step":                    {func(env) body { return echo }, "journal", "IMMEDIATE"},
		"TxStep":                  {txStep, "journal", "IMMEDIATE"},
		"TxStep at its commit":    {txStep, "journal", "DEFERRED"},
		"TxStep in its own write": {txStep, "ledger", "IMMEDIATE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newEnv(t)
			fn := c.flow(r)
			r.Exec(`CREATE SEQUENCE towpath.tries;
				CREATE FUNCTION towpath.fill_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
					IF nextval('towpath.tries') <= 2 THEN RAISE disk_full; END IF;
					RETURN NEW;
				END $$;
				CREATE CONSTRAINT TRIGGER fill_disk AFTER INSERT ON towpath.` + c.table + ` DEFERRABLE INITIALLY ` + c.when + `
				FOR EACH ROW EXECUTE FUNCTION towpath.fill_disk()`)
			r.work(fn)
			r.start("a", 7)
			require.Equal(t, 7, r.result("a"))
		})
	}
}

func TestWaitOutlastsALostConnection(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	proxy := pgtest.NewProxy(t, pgtest.URL())
	client, look := r.EngineOn(proxy.Pool(t), engine.Config{}), proxy.Catch("output::text")
	r.start("a", 7)
	var out int
	waiting := background(func() (err error) {
		out, err = flow.Attach(client, "a").Wait(r.Ctx)
		return err
	})
	testenv.Receive(r.Env, look.Caught())
	look.LoseRequest()
	r.work(echo)
	require.NoError(t, testenv.Receive(r.Env, waiting))
	require.Equal(t, 7, out)
}
