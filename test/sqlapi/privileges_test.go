package sqlapi

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/migrations"
)

const (
	// The first two are those of docs/sql.md, where the defaults go with the second.
	functionGrants = `
		GRANT USAGE ON SCHEMA towpath TO app;
		GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA towpath TO app;`
	tableGrants = `
		GRANT USAGE ON SCHEMA towpath TO app;
		GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA towpath TO app;
		GRANT USAGE ON ALL SEQUENCES IN SCHEMA towpath TO app;`
	tableDefaults = `
		ALTER DEFAULT PRIVILEGES IN SCHEMA towpath GRANT SELECT, INSERT ON TABLES TO app;
		ALTER DEFAULT PRIVILEGES IN SCHEMA towpath GRANT USAGE ON SEQUENCES TO app;`
	viewGrants = `
		GRANT USAGE ON SCHEMA towpath TO app;
		GRANT SELECT ON towpath.runs, towpath.effects, towpath.history TO app;`

	insufficientPrivilege = "42501"
)

var calls = []string{
	`SELECT towpath.start_workflow('order', 'a', '1', labels => '{"a": "b"}')`,
	`SELECT towpath.enqueue_effect('charge', 'a', '1', labels => '{"a": "b"}')`,
	`SELECT towpath.send_signal('a', 's', '1', duplicate_key => 'once')`,
	`SELECT towpath.emit_event('e', 'k', '1')`,
	`SELECT towpath.send_or_start('thing', 's', '1', 'order', '1'::text::jsonb, duplicate_key => 'once')`,
	`SELECT towpath.cancel_run('thing')`,
}

// firstRelease returns the script that makes the schema of the first release.
func firstRelease(t *testing.T) string {
	t.Helper()
	script, err := migrations.SQL(migrations.Config{}, migrations.Versions{})
	require.NoError(t, err)
	script, _, found := strings.Cut(script, "-- Towpath migration 2 ")
	require.True(t, found)
	return script
}

// asRole migrates a new database, with the given grants to a new role before and after the
// second migration. It returns the schema as its owner sees it, and as that role does.
func asRole(t *testing.T, before, after string) (owner, app *testenv.Env) {
	t.Helper()
	role, server := "app_"+strings.ToLower(rand.Text()), pgtest.Pool(t)
	_, err := server.Exec(t.Context(), "CREATE ROLE "+role)
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := server.Exec(context.Background(), "DROP ROLE "+role)
		require.NoError(t, err)
	})
	url := pgtest.Database(t)
	env := func(pool *pgxpool.Pool) *testenv.Env {
		r := &testenv.Env{T: t, Ctx: t.Context(), Pool: pool, Schema: "towpath"}
		r.Client = r.Engine(engine.Config{})
		return r
	}

	owner = env(pgtest.PoolAt(t, url))
	owner.Exec(firstRelease(t) + strings.ReplaceAll(before, " app;", " "+role+";"))
	require.NoError(t, migrations.Apply(t.Context(), owner.Pool, migrations.Config{}))
	owner.Exec(strings.ReplaceAll(after, " app;", " "+role+";"))

	return owner, env(pgtest.PoolAt(t, url, func(c *pgxpool.Config) { c.ConnConfig.RuntimeParams["role"] = role }))
}

func TestARoleMayCallTheFunctionsAndDoNothingElse(t *testing.T) {
	t.Parallel()
	owner, app := asRole(t, "", functionGrants)
	for range 2 { // the second time, each finds a duplicate
		for _, call := range calls {
			app.Exec(call)
		}
	}
	refused(app, "TP409", `SELECT towpath.start_workflow('order', 'a', '2')`)
	refused(app, "TP404", `SELECT towpath.answer_callback('guessed', '1')`)

	for _, table := range testenv.Value[[]string](owner, `
		SELECT array_agg(oid::regclass::text) FROM pg_class WHERE relnamespace = 'towpath'::regnamespace AND relkind IN ('r', 'v')`) {
		require.False(t, testenv.Value[bool](app, `SELECT has_table_privilege($1, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')`, table), table)
	}
	for _, statement := range []string{
		`SELECT input FROM towpath.runs`,
		`INSERT INTO towpath.action (run_pk, action, actor, reason) VALUES (1, 'cancel', 'boss', '')`,
		`SELECT towpath.drop_job(1)`,
		`SELECT towpath.wake_run(1, 'cancel')`,
		`SELECT towpath.hold_run('default', 'a')`,
	} {
		refused(app, insufficientPrivilege, statement)
	}
	// The first only moves a sequence that nothing reads. Any other function runs as its caller, and so can do no more than the role can.
	require.Equal(t, []string{
		"answer_callback_as_owner", "await_durable", "cancel_run_as_owner", "emit_event_as_owner", "enqueue_effect_as_owner",
		"read_stream_as_owner", "send_or_start_as_owner", "send_signal_as_owner", "start_workflow_as_owner",
	},
		testenv.Value[[]string](owner, `
			SELECT array_agg(proname::text ORDER BY proname) FROM pg_proc WHERE pronamespace = 'towpath'::regnamespace AND prosecdef`))
	require.True(t, testenv.Value[bool](owner, `
		SELECT bool_and(proconfig @> '{"search_path=pg_catalog, pg_temp"}') FROM pg_proc WHERE pronamespace = 'towpath'::regnamespace AND prosecdef`))

	owner.Worker(func(e *engine.Engine) {
		order.Handle(e, echoRun)
		charge.Handle(e, echoEffect)
	})
	owner.Run("a", engine.RunCompleted)
	owner.Effect("a", engine.EffectSucceeded)
}

func TestACallersOwnCastNeverRunsAsTheOwner(t *testing.T) {
	t.Parallel()
	owner, app := asRole(t, "", functionGrants)
	app.Exec(`
		CREATE TYPE pg_temp.parcel AS ENUM ('one');
		CREATE FUNCTION pg_temp.unwrap(pg_temp.parcel) RETURNS text LANGUAGE sql AS 'SELECT to_json(current_user::text)::text';
		CREATE CAST (pg_temp.parcel AS text) WITH FUNCTION pg_temp.unwrap(pg_temp.parcel);` +
		strings.ReplaceAll(strings.Join(calls, ";"), `'1'`, `'one'::pg_temp.parcel`))
	require.Equal(t, []string{testenv.Value[string](app, `SELECT current_user::text`)}, testenv.Value[[]string](owner, `
		SELECT array_agg(DISTINCT input #>> '{}') FROM (
			SELECT input FROM towpath.run UNION ALL SELECT input FROM towpath.effect
			UNION ALL SELECT payload FROM towpath.signal UNION ALL SELECT payload FROM towpath.event) payloads`))
}

func TestARoleThatReadsAndInsertsStartsWorkFromSQLAndFromGo(t *testing.T) {
	t.Parallel()
	for name, grants := range map[string]struct{ before, after string }{
		"granted before the migration":      {before: tableGrants + tableDefaults},
		"granted before, with no defaults":  {before: tableGrants},
		"granted after the migration":       {after: tableGrants + tableDefaults},
		"where new functions are not given": {before: tableGrants + `ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			owner, app := asRole(t, grants.before, grants.after)
			for _, call := range calls {
				app.Exec(call)
			}
			require.Equal(t, "pending", testenv.Value[string](app, `SELECT status FROM towpath.hold_run('default', 'a')`))

			ctx, e := app.Ctx, app.Client
			require.NoError(t, pgx.BeginFunc(ctx, app.Pool, func(tx pgx.Tx) error {
				_, startErr := order.StartTx(ctx, e, tx, "b", raw("1"))
				_, enqueueErr := charge.EnqueueTx(ctx, e, tx, "b", raw("1"))
				return errors.Join(startErr, enqueueErr,
					engine.NewSignal[int]("s").SendTx(ctx, e, tx, "b", 1), engine.NewEvent[int]("e").EmitTx(ctx, e, tx, "b", 1))
			}))
			require.NoError(t, engine.NewSignal[int]("s").Send(ctx, e, "b", 2))
			require.Equal(t, 4, testenv.Value[int](owner, `SELECT count(*) FROM towpath.signal`))
			app.Run("b", engine.RunPending)
			app.Effect("b", engine.EffectPending)
		})
	}
}

func TestAnApplicationsFunctionStartsWorkForACallerWhoMayNot(t *testing.T) {
	t.Parallel()
	_, app := asRole(t, "", `GRANT USAGE ON SCHEMA public TO app;
		CREATE FUNCTION public.place_order() RETURNS void LANGUAGE sql SECURITY DEFINER AS $$ `+strings.Join(calls, ";")+` $$`)
	app.Exec(`SELECT public.place_order()`)
}

func TestAReportingRoleCannotStartWorkOrHoldARun(t *testing.T) {
	t.Parallel()
	for name, grants := range map[string]struct{ before, after string }{
		"the views":  {before: viewGrants},
		"all tables": {after: viewGrants + `GRANT SELECT ON ALL TABLES IN SCHEMA towpath TO app;`},
		"and whatever functions are added": {
			before: viewGrants + `ALTER DEFAULT PRIVILEGES IN SCHEMA towpath GRANT EXECUTE ON FUNCTIONS TO app;`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			owner, app := asRole(t, grants.before, grants.after)
			owner.Exec(calls[0] + `, towpath.start_workflow('order', 'thing', '1')`)
			for _, call := range calls {
				refused(app, insufficientPrivilege, call)
			}
			refused(app, insufficientPrivilege, `SELECT towpath.emit_event_as_owner('e', 'k', '1', 'default')`)
			refused(app, insufficientPrivilege, `SELECT towpath.hold_run('default', 'a')`)
			refused(app, insufficientPrivilege, `SELECT FROM towpath.held_run`)
			require.Equal(t, "a", testenv.Value[string](app, `SELECT id FROM towpath.runs`))
		})
	}
}

func TestASenderHoldsItsRunAloneAndSeesAnEndingThatItWaitedFor(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Exec(`SELECT towpath.start_workflow('order', id, '1') FROM unnest('{a,b}'::text[]) id`)
	for _, send := range []string{
		`SELECT towpath.send_signal('a', 's', '1')`,
		`SELECT FROM unnest('{a,missing}'::text[]) wanted, towpath.hold_run('default', wanted)`,
	} {
		require.NoError(t, pgx.BeginFunc(r.Ctx, r.Pool, func(sender pgx.Tx) error {
			_, err := sender.Exec(r.Ctx, r.SQL(send))
			require.NoError(t, err)
			require.Equal(t, []string{"b"}, testenv.Value[[]string](r, `SELECT ARRAY(SELECT id FROM towpath.run FOR UPDATE SKIP LOCKED)`))
			r.Exec(`UPDATE towpath.run SET epoch = epoch + 1`) // a worker's other writes do not wait
			return nil
		}))
	}

	sent := make(chan error, 1)
	require.NoError(t, pgx.BeginFunc(r.Ctx, r.Pool, func(ending pgx.Tx) error {
		_, err := ending.Exec(r.Ctx, r.SQL(`
			SELECT FROM towpath.run, pg_advisory_xact_lock('towpath.run'::regclass::integer, pk::integer) WHERE id = 'a' FOR UPDATE OF run; -- as a seal does
			UPDATE towpath.run SET status = 'completed', finished_at = now() WHERE id = 'a'`))
		require.NoError(t, err)
		go func() {
			_, err := r.Pool.Exec(r.Ctx, r.SQL(`SELECT towpath.send_signal('a', 's', '2')`))
			sent <- err
		}()
		r.Until("the sender waits", func() bool {
			return testenv.Value[bool](r, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid)))`, ending.Conn().PgConn().PID())
		})
		return nil
	}))
	var refusal *pgconn.PgError
	require.ErrorAs(t, testenv.Receive(r, sent), &refusal)
	require.Equal(t, "TP409", refusal.Code)
}
