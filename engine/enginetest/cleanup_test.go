package enginetest_test

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine/enginetest"
)

// waitForTheDropSQL returns once somebody waits for a table that this session has locked.
const waitForTheDropSQL = `
	DO $$ BEGIN
		WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))) LOOP
			PERFORM pg_sleep(0.005);
		END LOOP;
	END $$`

func TestTheSchemaIsDroppedEvenIfALastStatementDeadlocksWithThat(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	var (
		other  *pgxpool.Pool
		schema string
		ended  = make(chan error, 1)
	)
	passed := t.Run("a test that leaves a statement running", func(inner *testing.T) {
		env := enginetest.Start(inner, nil)
		schema = env.Schema
		var err error
		other, err = pgxpool.New(ctx, env.Pool.Config().ConnString())
		require.NoError(inner, err)
		t.Cleanup(other.Close)

		tx, err := other.Begin(ctx)
		require.NoError(inner, err)
		_, locking := tx.Exec(ctx, "SELECT FROM "+schema+".run")
		go func() {
			_, waiting := tx.Exec(ctx, waitForTheDropSQL)
			// The drop holds the schema, which this needs. Postgres may end either of the two.
			_, _ = tx.Exec(ctx, "CREATE TABLE "+schema+".late ()")
			ended <- errors.Join(locking, waiting, tx.Rollback(ctx))
		}()
	})
	require.True(t, passed)
	require.NotEmpty(t, schema, "the subtest was left out")
	require.NoError(t, <-ended)

	var gone bool
	require.NoError(t, other.QueryRow(ctx, `SELECT to_regnamespace($1) IS NULL`, schema).Scan(&gone))
	require.True(t, gone)
}
