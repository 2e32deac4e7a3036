package pgtest_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/migrations"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func exists(t *testing.T, pool *pgxpool.Pool, query, name string) bool {
	t.Helper()
	var found bool
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT EXISTS ("+query+")", name).Scan(&found))
	return found
}

func TestASchemaIsUsedAgainOnlyEmptiedAndAsItWasMigrated(t *testing.T) {
	use := func(statement string) (schema string) {
		t.Run("use", func(t *testing.T) {
			pool := pgtest.Pool(t)
			schema = pgtest.Schema(t, pool)
			require.NoError(t, migrations.Check(t.Context(), pool, migrations.Config{Schema: schema}))
			require.False(t, exists(t, pool, "SELECT FROM "+schema+".run WHERE id = $1 UNION ALL SELECT FROM "+schema+".river_job", "b"))
			require.True(t, exists(t, pool, "SELECT WHERE "+schema+".clock_skip() = $1::text::interval", "0"))
			_, err := pool.Exec(t.Context(), strings.ReplaceAll(statement, "towpath.", schema+"."))
			require.NoError(t, err)
			pool.Close()
		})
		pgtest.CoolOff()
		return schema
	}
	last := use("SELECT towpath.start_workflow('a', 'b', '1')")
	require.Equal(t, last, use("CREATE OR REPLACE FUNCTION towpath.clock_skip() RETURNS interval LANGUAGE sql AS $$ SELECT interval '1 h' $$"))
	for _, change := range []string{
		"CREATE OR REPLACE FUNCTION towpath.clock() RETURNS timestamptz LANGUAGE sql AS $$ SELECT now() $$",
		"ALTER TABLE towpath.run ADD CHECK (false)", "UPDATE towpath.towpath_migration SET name = 'other'",
	} {
		require.Equal(t, last, use(change))
		next := use("SELECT")
		require.False(t, exists(t, pgtest.Pool(t), "SELECT FROM pg_namespace WHERE nspname = $1", last), change)
		last = next
	}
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
