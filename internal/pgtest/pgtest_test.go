package pgtest_test

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/pgtest"
	"github.com/towpath-dev/towpath/migrations"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func exists(t *testing.T, pool *pgxpool.Pool, query, name string) bool {
	t.Helper()
	var found bool
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT EXISTS ("+query+")", name).Scan(&found))
	return found
}

func TestSchemaIsMigratedAndDroppedEvenIfItsPoolWasClosed(t *testing.T) {
	var schema string
	t.Run("use", func(t *testing.T) {
		pool := pgtest.Pool(t)
		schema = pgtest.Schema(t, pool)
		require.NotEqual(t, schema, pgtest.Schema(t, pool))
		require.NoError(t, migrations.Check(t.Context(), pool, migrations.Config{Schema: schema}))
		pool.Close()
	})
	require.False(t, exists(t, pgtest.Pool(t), "SELECT FROM pg_namespace WHERE nspname = $1", schema))
}

func TestDatabaseIsEmptyAndDropped(t *testing.T) {
	var name string
	t.Run("use", func(t *testing.T) {
		pool := pgtest.PoolAt(t, pgtest.Database(t))
		require.NoError(t, pool.QueryRow(t.Context(), "SELECT current_database()").Scan(&name))
		require.False(t, exists(t, pool, "SELECT FROM pg_namespace WHERE nspname = $1", "towpath"))
	})
	require.False(t, exists(t, pgtest.Pool(t), "SELECT FROM pg_database WHERE datname = $1", name))
}

func TestPoolTakesOptionsAndIsClosed(t *testing.T) {
	var pool *pgxpool.Pool
	t.Run("use", func(t *testing.T) {
		pool = pgtest.Pool(t, func(config *pgxpool.Config) { config.MaxConns = 1 })
		require.NoError(t, pool.Ping(t.Context()))
		require.EqualValues(t, 1, pool.Stat().MaxConns())
	})
	require.ErrorContains(t, pool.Ping(t.Context()), "closed pool")
}
