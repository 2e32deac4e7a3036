package sqlapi

import (
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/migrations"
)

func TestAPayloadComesAsAnyTypeThatADriverSends(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	const doc = `{"total": 1999, "a": "b"}`
	conn, err := r.Pool.Acquire(r.Ctx)
	require.NoError(t, err)
	defer conn.Release()
	// Untyped, as node-postgres sends everything and psycopg a str; then text, varchar, json and jsonb.
	for _, oid := range []uint32{0, 25, 1043, 114, 3802} {
		for _, call := range []string{`start_workflow('order', 'a', $1)`, `enqueue_effect('charge', 'a', $1)`, `emit_event('e', 'a', $1)`, `send_signal('a', 's', $1)`} {
			_, err := conn.Conn().PgConn().ExecParams(r.Ctx, r.SQL(`SELECT towpath.`+call), [][]byte{[]byte(doc)}, []uint32{oid}, nil, nil).Close()
			require.NoError(t, err, "%s with type %d", call, oid)
		}
	}
	out, err := exec.CommandContext(r.Ctx, pgtest.Program(t, "psql"), "-XAt", "-d", pgtest.URL(), "-c",
		r.SQL(`SELECT towpath.enqueue_effect('charge', 'a', '`+doc+`')`)).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, "a\n", string(out))
}

func TestTheCallersSettingsAndNamesChangeNothing(t *testing.T) {
	t.Parallel()
	pool := pgtest.PoolAt(t, pgtest.Database(t))
	require.NoError(t, migrations.Apply(t.Context(), pool, migrations.Config{Schema: "order"}))
	conn, err := pgx.ConnectConfig(t.Context(), pool.Config().ConnConfig)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.PgConn().Exec(t.Context(), `
		CREATE SCHEMA app;
		CREATE FUNCTION app.sha256(bytea) RETURNS bytea LANGUAGE sql AS 'SELECT $1';
		CREATE TEMPORARY TABLE run (pk int);
		SET search_path = app, pg_catalog;
		SET standard_conforming_strings = off;
		LISTEN "order.river_insert"`).ReadAll()
	require.NoError(t, err)

	const doc = `{"b": "\u00e9\\\n\"", "B": [{"y": 1, "x": 2}], "a": 0}`
	for range 2 {
		_, err = conn.Exec(t.Context(), `SELECT "order".start_workflow('order', $1::text COLLATE "POSIX", $2::text),
			"order".send_signal($1::text COLLATE "POSIX", 's', '1')`, "a", doc)
		require.NoError(t, err)
	}
	var digest []byte
	require.NoError(t, pool.QueryRow(t.Context(), `SELECT digest FROM "order".run`).Scan(&digest))
	require.Equal(t, payload.Digest([]byte(doc)), digest)
	heard, err := conn.WaitForNotification(t.Context())
	require.NoError(t, err)
	require.JSONEq(t, `{"queue":"workflows"}`, heard.Payload)
}

func TestAnOpenTransactionHoldsUpNobodyAndIsTheOnlyOneToNotify(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	listener, err := pgx.Connect(r.Ctx, pgtest.URL())
	require.NoError(t, err)
	defer listener.Close(r.Ctx)
	_, err = listener.Exec(r.Ctx, `LISTEN "`+r.Schema+`.river_insert"`)
	require.NoError(t, err)

	open, err := pgx.Connect(r.Ctx, pgtest.URL())
	require.NoError(t, err)
	defer open.Close(r.Ctx)
	_, err = open.Exec(r.Ctx, r.SQL(`BEGIN; SELECT towpath.start_workflow('order', 'held', '1')`))
	require.NoError(t, err)
	r.Exec(`SELECT towpath.start_workflow('order', 'quiet', '1', start_at => now())`)
	r.Exec(`SELECT towpath.enqueue_effect('charge', 'loud', '1')`)
	heard, err := listener.WaitForNotification(r.Ctx)
	require.NoError(t, err)
	require.JSONEq(t, `{"queue":"effects"}`, heard.Payload)

	_, err = open.Exec(r.Ctx, r.SQL(`SELECT towpath.send_signal('quiet', 's', '1')`))
	require.NoError(t, err)
	r.Worker(func(e *engine.Engine) { order.Handle(e, echoRun) })
	r.Run("quiet", engine.RunCompleted)
}

func TestAGoClientOnTheFirstReleasesSchemaIsToldToMigrateAndKeepsItsTransaction(t *testing.T) {
	t.Parallel()
	r := &testenv.Env{T: t, Ctx: t.Context(), Pool: pgtest.PoolAt(t, pgtest.Database(t)), Schema: "towpath"}
	r.Exec(firstRelease(t))
	require.NoError(t, pgx.BeginFunc(r.Ctx, r.Pool, func(tx pgx.Tx) error {
		err := engine.NewSignal[int]("s").SendTx(r.Ctx, r.Engine(engine.Config{}), tx, "a", 1)
		require.ErrorContains(t, err, "migrate up")
		return nil
	}))
}
