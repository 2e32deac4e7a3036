package engine_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

var (
	stepped    = engine.NewWorkflow[int, int]("stepped")
	threeTries = engine.Retry{Attempts: 3, Initial: time.Millisecond}
)

// runStepped runs a workflow function to its end, as run "a" on a worker of its own.
func runStepped(r *testenv.Env, fn func(*engine.Context) error) error {
	r.T.Helper()
	r.Worker(func(e *engine.Engine) {
		stepped.Handle(e, func(w *engine.Context, _ int) (int, error) { return 0, fn(w) })
	})
	run, err := stepped.Start(r.Ctx, r.Client, "a", 0)
	require.NoError(r.T, err)
	ctx, cancel := context.WithTimeout(r.Ctx, testenv.Patience)
	defer cancel()
	_, err = run.Wait(ctx)
	return err
}

// stepKind makes one call of fn a step of some kind, and runs a workflow of that step.
type stepKind func(fn func(context.Context) error, opts ...engine.StepOption) error

func onEachStepKind(t *testing.T, test func(t *testing.T, r *testenv.Env, step stepKind)) {
	t.Helper()
	t.Run("Do", func(t *testing.T) {
		t.Parallel()
		r := testenv.New(t)
		test(t, r, func(fn func(context.Context) error, opts ...engine.StepOption) error {
			return runStepped(r, func(w *engine.Context) error { return engine.Do(w, "work", fn, opts...) })
		})
	})
	t.Run("TxDo", func(t *testing.T) {
		t.Parallel()
		r := testenv.New(t)
		test(t, r, func(fn func(context.Context) error, opts ...engine.StepOption) error {
			return runTxStep(r, func(ctx context.Context, _ pgx.Tx) error { return fn(ctx) }, opts...)
		})
	})
}

// runTxStep runs a TxDo that adds a row and then calls fn. It checks that the row is there once if that succeeds, and else not at all.
func runTxStep(r *testenv.Env, fn func(context.Context, pgx.Tx) error, opts ...engine.StepOption) error {
	r.T.Helper()
	r.Exec(`CREATE TABLE towpath.booked (n integer UNIQUE DEFERRABLE INITIALLY DEFERRED)`)
	err := runStepped(r, func(w *engine.Context) error {
		return engine.TxDo(w, "work", func(ctx context.Context, tx pgx.Tx) error {
			if _, err := tx.Exec(context.WithoutCancel(ctx), r.SQL(`INSERT INTO towpath.booked VALUES (1)`)); err != nil {
				return err
			}
			return fn(ctx, tx)
		}, opts...)
	})
	want := 0
	if err == nil {
		want = 1
	}
	require.Equal(r.T, want, testenv.Value[int](r, `SELECT count(*) FROM towpath.booked`))
	return err
}

func stepAttempts(r *testenv.Env) []string {
	return testenv.Value[[]string](r, `SELECT array_agg(attempt || ' ' || status ORDER BY seq) FROM towpath.history WHERE kind = 'step'`)
}

func TestStepIsRetriedUnderOneKeyUntilItSucceeds(t *testing.T) {
	t.Parallel()
	onEachStepKind(t, func(t *testing.T, r *testenv.Env, step stepKind) {
		keys := make(chan string, 3)
		require.NoError(t, step(func(ctx context.Context) error {
			if keys <- engine.IdempotencyKey(ctx); engine.Info(ctx).Attempt < 3 {
				return errors.New("not yet")
			}
			return nil
		}, threeTries))
		require.Equal(t, []string{"1 retrying", "2 retrying", "3 completed"}, stepAttempts(r))
		key := <-keys
		require.NotEmpty(t, key)
		require.Equal(t, []string{key, key}, []string{<-keys, <-keys})
	})
}

func TestStepFailsWithItsLastError(t *testing.T) {
	t.Parallel()
	declined := engine.NewError("declined", "card declined")
	cases := map[string]struct {
		fn       func(context.Context) error
		text     string
		is       error
		attempts int
	}{
		"error": {func(ctx context.Context) error {
			return fmt.Errorf("try %d: %w", engine.Info(ctx).Attempt, declined)
		}, "try 3: card declined", declined, 3},
		"Permanent": {func(context.Context) error { return fmt.Errorf("pay: %w", engine.Permanent(declined)) }, "pay: card declined", declined, 1},
		"panic":     {func(context.Context) error { panic("boom") }, "step_test.go", engine.NewError("panic", ""), 3},
		"Goexit":    {func(context.Context) error { runtime.Goexit(); return nil }, "runtime.Goexit", engine.NewError("panic", ""), 3},
		"NUL and invalid UTF-8": {func(context.Context) error {
			return engine.Permanent(engine.NewError("c\x00", "a\x00b\xffc"))
		}, "a\uFFFDb\uFFFDc", engine.NewError("c\x00", ""), 1},
		"details that cannot be encoded": {func(context.Context) error {
			return engine.Permanent(&engine.Error{Code: "declined", Message: "no", Details: []byte("{")})
		}, "details dropped", declined, 1},
		"nil pointer as an error": {func(context.Context) error { return (*engine.Error)(nil) }, "panics when read", engine.NewError("error", ""), 3},
	}

	type call struct {
		Case string
		InTx bool
	}
	r, wf := testenv.New(t), engine.NewWorkflow[call, int]("failing")
	r.Worker(func(e *engine.Engine) {
		wf.Handle(e, func(w *engine.Context, in call) (int, error) {
			fn := cases[in.Case].fn
			if in.InTx {
				return 0, engine.TxDo(w, "work", func(ctx context.Context, _ pgx.Tx) error { return fn(ctx) }, threeTries)
			}
			return 0, engine.Do(w, "work", fn, threeTries)
		})
	})
	for name, c := range cases {
		for _, in := range []call{{name, false}, {name, true}} {
			run, err := wf.Start(r.Ctx, r.Client, "", in)
			require.NoError(t, err)
			r.Run(run.ID(), engine.RunFailed)
			_, err = run.Wait(r.Ctx)
			require.ErrorContains(t, err, c.text, in)
			require.ErrorIs(t, err, c.is, in)
			require.Equal(t, c.attempts, testenv.Value[int](r, `SELECT count(*) FROM towpath.history WHERE run_id = $1 AND kind = 'step'`, run.ID()), in)
		}
	}
}

func TestStepTimesOutWhetherOrNotItHeedsItsContext(t *testing.T) {
	t.Parallel()
	onEachStepKind(t, func(t *testing.T, r *testenv.Env, step stepKind) {
		release := make(chan struct{})
		defer close(release)
		err := step(func(ctx context.Context) error {
			if <-ctx.Done(); engine.Info(ctx).Attempt == 2 {
				<-release
				return nil
			}
			return ctx.Err()
		}, threeTries, engine.Timeout(20*time.Millisecond))
		require.ErrorIs(t, err, engine.ErrTimeout)
		require.ErrorContains(t, err, `step "work" timed out after 20ms`)
		require.Equal(t, []string{"1 retrying", "2 retrying", "3 failed"}, stepAttempts(r))
		require.Contains(t, testenv.Value[string](r, `SELECT error ->> 'message' FROM towpath.history WHERE attempt = 2`), "ignores its context")
	})
}

func TestRetryAfterDelaysTheNextAttempt(t *testing.T) {
	t.Parallel()
	onEachStepKind(t, func(t *testing.T, r *testenv.Env, step stepKind) {
		require.NoError(t, step(func(ctx context.Context) error {
			if engine.Info(ctx).Attempt == 1 {
				return engine.RetryAfter(errors.New("slow down"), 300*time.Millisecond)
			}
			return nil
		}, threeTries))
		require.GreaterOrEqual(t, testenv.Value[time.Duration](r, `SELECT max(started_at) - min(recorded_at) FROM towpath.history`), 300*time.Millisecond)
	})
}

func TestLongBackoffHoldsNoSlot(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.WorkerWith(engine.Config{Queues: map[string]int{"workflows": 1}}, func(e *engine.Engine) {
		handleMirror(e)
		stepped.Handle(e, func(w *engine.Context, _ int) (int, error) {
			return 0, engine.Do(w, "work", func(context.Context) error { return errors.New("down") }, engine.Retry{Initial: time.Hour})
		})
	})
	_, err := stepped.Start(r.Ctx, r.Client, "a", 0)
	require.NoError(t, err)
	require.Empty(t, r.Run("a", engine.RunWaiting).Worker)
	requireMirrored(r, startMirror(r, r.Client, "b", `1`), `1`)
	require.Equal(t, []string{"1 retrying", "1 completed"}, testenv.Value[[]string](r,
		`SELECT array_agg(attempt || ' ' || status ORDER BY run_id) FROM towpath.history`))
}

func TestBadStepOptionsOrNameRunNothing(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	err := runStepped(testenv.New(t), func(w *engine.Context) error {
		fn := func(context.Context) error { calls.Add(1); return nil }
		return errors.Join(engine.Do(w, "a", fn, engine.Timeout(-1)), engine.Do(w, "b", fn, engine.Retry{Factor: 0.5}), engine.Do(w, "", fn))
	})
	for _, text := range []string{`step "a": Timeout is -1ns`, "Factor must be at least 1", "the name of a step is empty"} {
		require.ErrorContains(t, err, text)
	}
	require.Zero(t, calls.Load())
}

func TestTxStepsOwnMistakeIsItsErrorAndCommitsNothing(t *testing.T) {
	t.Parallel()
	exec := func(statement string) func(context.Context, *testenv.Env, pgx.Tx) error {
		return func(ctx context.Context, r *testenv.Env, tx pgx.Tx) error {
			_, _ = tx.Exec(ctx, r.SQL(statement))
			return nil
		}
	}
	for text, fn := range map[string]func(context.Context, *testenv.Env, pgx.Tx) error{
		"must not end its transaction": func(ctx context.Context, _ *testenv.Env, tx pgx.Tx) error { return tx.Commit(ctx) },
		"return a result to commit":    exec(`ROLLBACK`),
		"went on after an SQL error":   exec(`SELECT 1/0`),
		"duplicate key":                exec(`INSERT INTO towpath.booked VALUES (1)`),
		"read-only":                    exec(`SET TRANSACTION READ ONLY`),
		"left a query's rows open": func(ctx context.Context, _ *testenv.Env, tx pgx.Tx) error {
			_, err := tx.Query(ctx, `SELECT 1`)
			return err
		},
		"deadline exceeded": func(ctx context.Context, _ *testenv.Env, tx pgx.Tx) error {
			ctx, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
			defer cancel()
			_, err := tx.Exec(ctx, `SELECT pg_sleep(60)`)
			return err
		},
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			r := testenv.New(t)
			var calls atomic.Int32
			require.ErrorContains(t, runTxStep(r, func(ctx context.Context, tx pgx.Tx) error {
				calls.Add(1)
				return fn(ctx, r, tx)
			}, engine.Retry{Attempts: 1}), text)
			require.EqualValues(t, 1, calls.Load())
		})
	}
}

func TestTxStepMayRollBackToASavepoint(t *testing.T) {
	t.Parallel()
	require.NoError(t, runTxStep(testenv.New(t), func(ctx context.Context, tx pgx.Tx) error {
		inner, err := tx.Begin(ctx)
		if err != nil {
			return err
		}
		_, _ = inner.Exec(ctx, `SELECT 1/0`)
		return inner.Rollback(ctx)
	}, engine.Retry{Attempts: 1}))
}

func TestNilDereferenceBlocksOnlyItsOwnRun(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	pointed := engine.NewWorkflow[*int, int]("pointed")
	r.Worker(func(e *engine.Engine) {
		pointed.Handle(e, func(_ *engine.Context, in *int) (int, error) { return *in, nil })
	})
	_, err := pointed.Start(r.Ctx, r.Client, "nil", nil)
	require.NoError(t, err)
	blocked := r.Run("nil", engine.RunBlocked)
	require.ErrorContains(t, blocked.Error, "nil pointer dereference")
	require.ErrorContains(t, blocked.Error, "step_test.go")

	_, err = pointed.Start(r.Ctx, r.Client, "one", new(1))
	require.NoError(t, err)
	r.Run("one", engine.RunCompleted)
}

func TestRecoverAroundAWaitRunsNoLaterStep(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	goOn := engine.NewSignal[int]("go on")
	var later atomic.Int32
	register := func(e *engine.Engine) {
		stepped.Handle(e, func(w *engine.Context, _ int) (int, error) {
			func() {
				defer func() { _ = recover() }()
				_, _ = goOn.Receive(w)
			}()
			return engine.Step(w, "later", func(context.Context) (int, error) { return int(later.Add(1)), nil })
		})
	}
	first := r.Worker(register)
	run, err := stepped.Start(r.Ctx, r.Client, "a", 0)
	require.NoError(t, err)
	r.Run("a", engine.RunWaiting)
	require.NoError(t, first.Stop(r.Ctx))
	require.Zero(t, later.Load())

	r.Worker(register)
	require.NoError(t, goOn.Send(r.Ctx, r.Client, "a", 0))
	calls, err := run.Wait(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, 1, calls)
}

func TestATxStepMayChangeItsRoleAndTheWorkerKeepsItsOwn(t *testing.T) {
	t.Parallel()
	admin := testenv.New(t)
	narrow, wide := admin.Schema+"_narrow", admin.Schema+"_wide"
	admin.Exec(`CREATE ROLE ` + narrow + `; CREATE ROLE ` + wide + ` SUPERUSER`)
	t.Cleanup(func() {
		_, err := admin.Pool.Exec(context.Background(), `DROP ROLE `+narrow+`, `+wide)
		require.NoError(t, err)
	})
	pool := pgtest.Pool(t, func(c *pgxpool.Config) {
		c.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, `SET ROLE `+wide)
			return err
		}
	})
	e := admin.EngineOn(pool, engine.Config{})
	flowWorkflow.Handle(e, func(w *engine.Context, change string) (string, error) {
		return engine.TxStep(w, "narrowly", func(ctx context.Context, tx pgx.Tx) (user string, err error) {
			if _, err = tx.Exec(ctx, change+" "+narrow); err == nil {
				err = tx.QueryRow(ctx, `SELECT current_user::text`).Scan(&user)
			}
			return user, err
		})
	})
	require.NoError(t, e.Start(admin.Ctx))
	f := &flow{Env: admin, t: t}
	for _, change := range []string{"SET LOCAL ROLE", "SET ROLE", "SET LOCAL SESSION AUTHORIZATION"} {
		f.start(change)
		f.requireResult(change, narrow)
	}
	require.NoError(t, e.Stop(admin.Ctx))
	for _, conn := range pool.AcquireAllIdle(admin.Ctx) {
		var user string
		err := conn.QueryRow(admin.Ctx, `SELECT current_user::text`).Scan(&user)
		conn.Release()
		assert.NoError(t, err)
		assert.Equal(t, wide, user)
	}
}
