package pg_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/internal/pg"
)

func TestASteeredQueryIsPlannedByIndexAndEndsWithItsCommit(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	url, stop, err := localpg.Ensure(ctx)
	require.NoError(t, err)
	defer stop()
	cfg, err := pgxpool.ParseConfig(url)
	require.NoError(t, err)
	cfg.MaxConns = 1 // the table is that session's, and a connection that is not given back hangs the test
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	require.NoError(t, err)
	defer pool.Close()
	steered := pg.New(pool, pg.DefaultSchema, time.Minute).Steered(func(s string) (string, bool) { return strings.CutPrefix(s, "/* picked */") })
	column := func(on pgx.Tx, statement string) ([]string, error) {
		rows, err := on.Query(ctx, statement)
		if err != nil {
			return nil, err
		}
		return pgx.CollectRows(rows, pgx.RowTo[string])
	}
	scans := func(on pgx.Tx, prefix string) string {
		values, err := column(on, prefix+`SELECT current_setting('enable_seqscan')`)
		require.NoError(t, err)
		return values[0]
	}

	require.Equal(t, "off", scans(steered, "/* picked */"))
	require.Equal(t, "on", scans(steered, ""))
	require.NoError(t, pgx.BeginFunc(ctx, steered, func(tx pgx.Tx) error {
		require.Equal(t, "on", scans(tx, ""))
		limit, err := column(tx, `SHOW idle_in_transaction_session_timeout`)
		require.NoError(t, err)
		require.Equal(t, []string{"1min"}, limit)
		require.Equal(t, "off", scans(tx, "/* picked */"))
		return nil
	}))

	_, err = steered.Exec(ctx, `CREATE TEMPORARY TABLE once (v text UNIQUE DEFERRABLE INITIALLY DEFERRED)`)
	require.NoError(t, err)
	_, err = column(steered, `/* picked */ INSERT INTO once VALUES ('a'), ('a') RETURNING v`)
	require.ErrorContains(t, err, "23505", "its rows came, and then its commit failed")
	_, err = column(steered, `/* picked */ SELECT FROM nowhere`)
	require.ErrorContains(t, err, "42P01")
	require.Equal(t, "on", scans(steered, ""))
}
