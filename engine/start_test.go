package engine_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/migrations"
)

// mirror is a workflow that returns its input.
var mirror = engine.NewWorkflow[json.RawMessage, json.RawMessage]("mirror")

func handleMirror(e *engine.Engine) {
	mirror.Handle(e, func(w *engine.Context, in json.RawMessage) (json.RawMessage, error) {
		return engine.Step(w, "copy", func(context.Context) (json.RawMessage, error) { return in, nil })
	})
}

func startMirror(r *testenv.Env, e *engine.Engine, id, in string, opts ...engine.StartOption) *engine.Run[json.RawMessage] {
	r.T.Helper()
	run, err := mirror.Start(r.Ctx, e, id, []byte(in), opts...)
	require.NoError(r.T, err)
	return run
}

func requireMirrored(r *testenv.Env, run *engine.Run[json.RawMessage], want string) {
	r.T.Helper()
	out, err := run.Wait(r.Ctx)
	require.NoError(r.T, err)
	require.Equal(r.T, want, string(out))
}

// callersTx is an application's transaction, whatever its driver.
type callersTx struct {
	tx               engine.Tx
	commit, rollback func() error
}

// onEachDriver runs a test for each way to hold a transaction.
func onEachDriver(t *testing.T, test func(t *testing.T, r *testenv.Env, begin func() callersTx)) {
	t.Helper()
	t.Run("pgx", func(t *testing.T) {
		t.Parallel()
		r := testenv.New(t)
		test(t, r, func() callersTx {
			tx, err := r.Pool.Begin(r.Ctx)
			require.NoError(t, err)
			t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
			return callersTx{tx, func() error { return tx.Commit(r.Ctx) }, func() error { return tx.Rollback(r.Ctx) }}
		})
	})
	for name, driver := range map[string]string{"sql on pgx": "pgx", "sql on pq": "postgres"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := testenv.New(t)
			db, err := sql.Open(driver, withSSLMode(t, pgtest.StandardURL()))
			require.NoError(t, err)
			t.Cleanup(func() { _ = db.Close() })
			test(t, r, func() callersTx {
				tx, err := db.BeginTx(r.Ctx, nil)
				require.NoError(t, err)
				return callersTx{engine.SQLTx(tx), tx.Commit, tx.Rollback}
			})
		})
	}
}

func TestStartedRunIsAwaitedAndReadFromAnotherEngine(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	run := startMirror(r, r.Client, "", `{"b":1,"a":1.0}`, engine.Priority(2), engine.Headers{"trace": "x"})
	require.True(t, run.Created())
	require.NotEqual(t, run.ID(), startMirror(r, r.Client, "", `1`).ID())
	require.Zero(t, r.Run(run.ID(), engine.RunPending).StartedAt)

	r.Worker(handleMirror)
	requireMirrored(r, mirror.Attach(r.Engine(engine.Config{}), run.ID()), `{"b":1,"a":1.0}`)
	info := r.Run(run.ID(), engine.RunCompleted)
	require.WithinRange(t, info.StartedAt, info.CreatedAt, info.FinishedAt)
	require.Equal(t, &engine.RunInfo{
		Tenant: "default", ID: run.ID(), Workflow: "mirror", Status: engine.RunCompleted,
		Input: []byte(`{"b":1,"a":1.0}`), Output: []byte(`{"b":1,"a":1.0}`),
		Queue: "workflows", Priority: 2, Headers: engine.Headers{"trace": "x"}, Generation: 1,
		CreatedAt: info.CreatedAt, ScheduledAt: info.CreatedAt, StartedAt: info.StartedAt, FinishedAt: info.FinishedAt,
	}, info)
}

func TestStartingAnIDAgainGivesTheSameRunOrAConflict(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Worker(handleMirror)
	requireMirrored(r, startMirror(r, r.Client, "a", `{"x":1,"y":2}`), `{"x":1,"y":2}`)

	again := startMirror(r, r.Client, "a", `{"y":2, "x":1}`)
	require.False(t, again.Created())
	requireMirrored(r, again, `{"x":1,"y":2}`)

	_, err := mirror.Start(r.Ctx, r.Client, "a", []byte(`{"x":1,"y":3}`))
	require.ErrorIs(t, err, engine.ErrConflict)
	other := engine.NewWorkflow[json.RawMessage, int]("other")
	_, err = other.Start(r.Ctx, r.Client, "a", []byte(`{"x":1,"y":2}`))
	require.ErrorIs(t, err, engine.ErrConflict)
	_, err = other.Attach(r.Client, "a").Wait(r.Ctx)
	require.ErrorIs(t, err, engine.ErrConflict)
	require.Equal(t, 1, testenv.Value[int](r, `SELECT count(*) FROM towpath.river_job`))
}

func TestStartTxFollowsTheCallersCommitOrRollback(t *testing.T) {
	t.Parallel()
	onEachDriver(t, func(t *testing.T, r *testenv.Env, begin func() callersTx) {
		r.Worker(handleMirror)
		const awkward = `["\"\\{,} é\u0000",616581622363398142,null]`
		dropped, kept := begin(), begin()
		_, err := mirror.StartTx(r.Ctx, r.Client, dropped.tx, "dropped", []byte(`1`))
		require.NoError(t, err)
		run, err := mirror.StartTx(r.Ctx, r.Client, kept.tx, "NULL", []byte(awkward), engine.StartAt(time.Now().Add(-time.Hour)))
		require.NoError(t, err)
		_, err = r.Client.GetRun(r.Ctx, "NULL")
		require.ErrorIs(t, err, engine.ErrNotFound)

		require.NoError(t, dropped.rollback())
		require.NoError(t, kept.commit())
		requireMirrored(r, run, awkward)
		require.False(t, startMirror(r, r.Client, "NULL", awkward).Created())
		require.Equal(t, 1, testenv.Value[int](r, `SELECT count(*) FROM towpath.river_job`))
	})
}

func TestRefusalSaysWhatToDoAndLeavesTheTransactionUsable(t *testing.T) {
	t.Parallel()
	onEachDriver(t, func(t *testing.T, r *testenv.Env, begin func() callersTx) {
		startMirror(r, r.Client, "taken", `1`)
		caller := begin()
		start := func(e *engine.Engine, id, in string, opts ...engine.StartOption) error {
			_, err := mirror.StartTx(r.Ctx, e, caller.tx, id, []byte(in), opts...)
			return err
		}
		unmigrated, err := engine.New(r.Pool, engine.Config{Schema: "nowhere"})
		require.NoError(t, err)

		for advice, c := range map[string]struct{ err, kind error }{
			"use another id":      {start(r.Client, "taken", `2`), engine.ErrConflict},
			"pass a reference":    {start(r.Engine(engine.Config{MaxPayload: 4}), "a", `12345`), engine.ErrTooLarge},
			"shorten or hash it":  {start(r.Client, strings.Repeat("a", 256), `1`), engine.ErrTooLarge},
			"check the id":        {engine.NewSignal[int]("s").SendTx(r.Ctx, r.Client, caller.tx, "missing", 1), engine.ErrNotFound},
			"run `migrate up":     {err: start(unmigrated, "a", `1`)},
			"control character":   {err: start(r.Client, "a\x00", `1`)},
			"not valid UTF-8":     {err: start(r.Client, "a", "\"\xff\"")},
			"encoded as JSON":     {err: start(r.Client, "a", `{`)},
			"the tenant is empty": {err: start(r.Client.Tenant(""), "a", `1`)},
			"1 (first) to 4":      {err: start(r.Client, "a", `1`, engine.Priority(5))},
			"lower-case letters":  {err: start(r.Client, "a", `1`, engine.Queue("No Good"))},
			"years 1 to 9999":     {err: start(r.Client, "a", `1`, engine.StartAt(time.Unix(1<<50, 0)))},
		} {
			require.ErrorContains(t, c.err, advice)
			require.NotContains(t, c.err.Error(), "\n")
			if c.kind != nil {
				require.ErrorIs(t, c.err, c.kind)
			}
		}
		require.NoError(t, start(r.Client, "fine", `1`))
		require.NoError(t, caller.commit())
		require.Equal(t, 2, testenv.Value[int](r, `SELECT count(*) FROM towpath.runs`))
	})
}

func TestStartTxRefusesWhatIsNoTransaction(t *testing.T) {
	t.Parallel()
	e, err := engine.New(pgtest.Pool(t), engine.Config{})
	require.NoError(t, err)
	for _, tx := range []engine.Tx{nil, engine.SQLTx(nil), engine.SQLTx((*sql.Tx)(nil)), engine.SQLTx(new(sql.DB)), engine.SQLTx(new(sql.Conn))} {
		_, err := mirror.StartTx(t.Context(), e, tx, "a", []byte(`1`))
		require.ErrorContains(t, err, "is not an open transaction")
	}
}

func TestUnmigratedDatabaseIsNamedEvenOnAPoolOfOne(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	pool := pgtest.PoolAt(t, pgtest.Database(t), func(c *pgxpool.Config) { c.MaxConns = 1 })
	e, err := engine.New(pool, engine.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, e.Stop(ctx)) }()
	handleMirror(e)

	tx, err := pool.Begin(ctx)
	require.NoError(t, err)
	defer tx.Rollback(ctx)
	_, inTx := mirror.StartTx(ctx, e, tx, "a", []byte(`1`))
	require.NoError(t, tx.Commit(ctx))
	_, start := mirror.Start(ctx, e, "a", []byte(`1`))
	_, get := e.GetRun(ctx, "a")
	_, wait := mirror.Attach(e, "a").Wait(ctx)
	for _, err := range []error{inTx, start, get, wait, e.Start(ctx)} {
		require.ErrorContains(t, err, "is not migrated: run `migrate up`")
	}

	// The same engine works once the advice is taken.
	require.NoError(t, migrations.Apply(ctx, pool, migrations.Config{}))
	require.NoError(t, e.Start(ctx))
	run, err := mirror.Start(ctx, e, "a", []byte(`1`))
	require.NoError(t, err)
	_, err = run.Wait(ctx)
	require.NoError(t, err)
}

func TestUnusableDatabaseGivesAnErrorWithNoPassword(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*pgxpool.Config){
		"no such role": func(c *pgxpool.Config) { c.ConnConfig.User = "nobody_at_all" },
		"unreachable": func(c *pgxpool.Config) {
			c.ConnConfig.DialFunc = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
		},
	} {
		e, err := engine.New(pgtest.Pool(t, spoil, func(c *pgxpool.Config) { c.ConnConfig.Password = "hunter2" }), engine.Config{})
		require.NoError(t, err)
		_, start := mirror.Start(t.Context(), e, "a", []byte(`1`))
		for _, err := range []error{start, e.Start(t.Context())} {
			require.ErrorContains(t, err, "failed to connect", name)
			require.NotContains(t, err.Error(), "hunter2", name)
		}
	}
}

func TestWaitEndsForAMissingRunOrWithItsContext(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	_, err := mirror.Attach(r.Client, "a").Wait(r.Ctx)
	require.ErrorIs(t, err, engine.ErrNotFound)

	run := startMirror(r, r.Client, "a", `1`)
	ctx, cancel := context.WithTimeout(r.Ctx, 50*time.Millisecond)
	defer cancel()
	_, err = run.Wait(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestTenantsShareNoRun(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Worker(handleMirror)
	red, blue := r.Client.Tenant("red"), r.Client.Tenant("blue")
	requireMirrored(r, startMirror(r, red, "a", `1`), `1`)

	for _, e := range []*engine.Engine{blue, r.Client} {
		_, get := e.GetRun(r.Ctx, "a")
		_, wait := mirror.Attach(e, "a").Wait(r.Ctx)
		for _, err := range []error{get, wait, engine.NewSignal[int]("s").Send(r.Ctx, e, "a", 1), e.CancelRun(r.Ctx, "a")} {
			require.ErrorIs(t, err, engine.ErrNotFound)
		}
	}
	requireMirrored(r, startMirror(r, blue, "a", `2`), `2`)
	requireMirrored(r, mirror.Attach(red, "a"), `1`)
}

func TestEngineActsForTheStepsTenantUnlessItIsAView(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	outer := engine.NewWorkflow[int, string]("outer")
	r.Worker(func(e *engine.Engine) {
		outer.Handle(e, func(w *engine.Context, _ int) (string, error) {
			return engine.Step(w, "start", func(ctx context.Context) (string, error) {
				_, inherited := mirror.Start(ctx, e, "inherited", []byte(`1`))
				_, viewed := mirror.Start(ctx, e.Tenant("blue"), "viewed", []byte(`1`))
				return w.Tenant() + " " + engine.Info(ctx).Tenant, errors.Join(inherited, viewed)
			})
		})
	})
	run, err := outer.Start(r.Ctx, r.Client.Tenant("red"), "outer", 0)
	require.NoError(t, err)
	tenants, err := run.Wait(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, "red red", tenants)
	require.Equal(t, []string{"red/inherited", "red/outer", "blue/viewed"},
		testenv.Value[[]string](r, `SELECT array_agg(tenant || '/' || id ORDER BY id) FROM towpath.runs`))
}

// withSSLMode gives a URL the mode that lib/pq needs, since it would otherwise insist on TLS.
func withSSLMode(t *testing.T, databaseURL string) string {
	u, err := url.Parse(databaseURL)
	require.NoError(t, err)
	if query := u.Query(); u.Scheme != "" && !query.Has("sslmode") {
		query.Set("sslmode", "disable")
		u.RawQuery = query.Encode()
		return u.String()
	}
	return databaseURL
}
