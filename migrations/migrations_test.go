package migrations_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/migrations"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func ExampleApply() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	if err := migrations.Apply(ctx, pool, migrations.Config{}); err != nil {
		log.Fatal(err)
	}
	pool.Close()
}

func execute(t *testing.T, pool *pgxpool.Pool, format string, args ...any) {
	t.Helper()
	_, err := pool.Exec(t.Context(), fmt.Sprintf(format, args...))
	require.NoError(t, err)
}

func column(t *testing.T, pool *pgxpool.Pool, query string) []string {
	t.Helper()
	rows, _ := pool.Query(t.Context(), query)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return values
}

// apply returns how many migrations it took.
func apply(t *testing.T, pool *pgxpool.Pool, schema string) int {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	require.NoError(t, migrations.Apply(t.Context(), pool, migrations.Config{Schema: schema, Logger: zap.New(core)}))
	return logs.Len()
}

func applyAtOnce(t *testing.T, pool *pgxpool.Pool, callers int) {
	t.Helper()
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			assert.NoError(t, migrations.Apply(t.Context(), pool, migrations.Config{}))
			assert.NoError(t, migrations.Check(t.Context(), pool, migrations.Config{}))
		})
	}
	group.Wait()
}

func TestApplyStaysInItsSchemaAndDoesItsWorkOnce(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]migrations.Config{"towpath": {}, "order": {Schema: "order"}, "public": {Schema: "public"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := pgtest.PoolAt(t, pgtest.Database(t))
			applied, latest, err := migrations.Status(t.Context(), pool, cfg)
			require.NoError(t, err)
			require.Zero(t, applied)

			require.Equal(t, latest.Towpath+latest.River, apply(t, pool, cfg.Schema))
			require.Zero(t, apply(t, pool, cfg.Schema))
			require.NoError(t, migrations.Check(t.Context(), pool, cfg))
			require.Equal(t, []string{name}, column(t, pool, `
				SELECT nspname::text FROM pg_namespace
				WHERE nspname !~ '^pg_|^information_schema$'
				  AND oid IN (SELECT relnamespace FROM pg_class UNION SELECT pronamespace FROM pg_proc)`))
		})
	}
}

func TestApplyWorksOnAPoolOfOneConnection(t *testing.T) {
	t.Parallel()
	applyAtOnce(t, pgtest.PoolAt(t, pgtest.Database(t), func(c *pgxpool.Config) { c.MaxConns = 1 }), 3)
}

func TestConcurrentAppliesIgnoreStrictSessionDefaults(t *testing.T) {
	t.Parallel()
	applyAtOnce(t, pgtest.PoolAt(t, pgtest.Database(t), func(c *pgxpool.Config) {
		c.MaxConns = 10
		c.ConnConfig.RuntimeParams["default_transaction_isolation"] = "serializable"
		c.ConnConfig.RuntimeParams["search_path"] = ""
	}), 10)
}

func TestTimeoutsBoundAWaitForATableButNotForAnotherMigrator(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	other := pgtest.PoolAt(t, url)
	impatient := pgtest.PoolAt(t, url, func(c *pgxpool.Config) {
		c.ConnConfig.RuntimeParams["statement_timeout"] = "1s"
		c.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error { // RESET would lose these
			_, err := conn.Exec(ctx, `SET lock_timeout = '100ms';
				SELECT set_config(name, '1s', false) FROM pg_settings WHERE name = 'transaction_timeout'`)
			return err
		}
	})
	hold := func(statement string) pgx.Tx {
		tx, err := other.Begin(t.Context())
		require.NoError(t, err)
		t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
		_, err = tx.Exec(t.Context(), statement)
		require.NoError(t, err)
		return tx
	}
	hold("CREATE SCHEMA towpath")
	migrator := hold(fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", migrations.DefaultLockKey))

	result := make(chan error, 1)
	go func() { result <- migrations.Apply(t.Context(), impatient, migrations.Config{}) }()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, other.QueryRow(t.Context(), `
			SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event = 'advisory' AND query_start < now() - interval '1.2s'`).Scan())
	}, time.Minute, 50*time.Millisecond)
	require.NoError(t, migrator.Rollback(t.Context()))

	err := <-result
	require.ErrorContains(t, err, "apply River migration 1")
	require.ErrorContains(t, err, "lock timeout")
}

func TestApplyWorksThroughPgBouncerInTransactionMode(t *testing.T) {
	t.Parallel()
	direct := pgtest.Database(t)
	pooled := pgtest.PgBouncer(t, direct, "transaction")
	applyAtOnce(t, pgtest.PoolAt(t, pooled, func(c *pgxpool.Config) { c.MaxConns = 10 }), 10)
	require.Empty(t, column(t, pgtest.PoolAt(t, direct), `
		SELECT mode FROM pg_locks JOIN pg_database d ON d.oid = database
		WHERE locktype = 'advisory' AND datname = current_database()`))
}

func TestARoleThatOwnsOnlyItsSchemaCanMigrateIt(t *testing.T) {
	t.Parallel()
	role := "role_" + strings.ToLower(rand.Text())
	server := pgtest.Pool(t)
	execute(t, server, "CREATE ROLE %s", role)
	t.Cleanup(func() {
		_, err := server.Exec(context.Background(), "DROP ROLE "+role)
		require.NoError(t, err)
	})
	url := pgtest.Database(t)
	pool := pgtest.PoolAt(t, url, func(c *pgxpool.Config) { c.ConnConfig.RuntimeParams["role"] = role })

	require.ErrorContains(t, migrations.Apply(t.Context(), pool, migrations.Config{}), "permission denied")
	execute(t, pgtest.PoolAt(t, url), "CREATE SCHEMA towpath AUTHORIZATION %s", role)
	require.Positive(t, apply(t, pool, ""))
}

func TestAFailedMigrationLeavesNothingOfItself(t *testing.T) {
	t.Parallel()
	pool := pgtest.PoolAt(t, pgtest.Database(t))
	execute(t, pool, "CREATE SCHEMA towpath; CREATE TABLE towpath.river_leader ()")

	require.ErrorContains(t, migrations.Apply(t.Context(), pool, migrations.Config{}), "River migration 2")
	require.Empty(t, column(t, pool, "SELECT relname::text FROM pg_class WHERE relname = 'river_job'"))

	execute(t, pool, "DROP TABLE towpath.river_leader")
	require.Positive(t, apply(t, pool, ""))
}

// Towpath runs River's SQL itself, so this pins how River records its versions.
func TestRiversOwnMigratorAgreesAtEveryVersion(t *testing.T) {
	t.Parallel()
	pool := pgtest.PoolAt(t, pgtest.Database(t))
	_, latest, err := migrations.Status(t.Context(), pool, migrations.Config{})
	require.NoError(t, err)

	for version := 1; version <= latest.River; version++ {
		cfg := migrations.Config{Schema: fmt.Sprint("river_", version)}
		execute(t, pool, "CREATE SCHEMA %s", cfg.Schema)
		river, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: cfg.Schema})
		require.NoError(t, err)
		_, err = river.Migrate(t.Context(), rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: version})
		require.NoError(t, err)

		require.Equal(t, latest.River-version+latest.Towpath, apply(t, pool, cfg.Schema))
		validation, err := river.Validate(t.Context(), nil)
		require.NoError(t, err)
		require.True(t, validation.OK, validation.Messages)
	}
}

func TestCheckNamesTheCommandForAMissingSchema(t *testing.T) {
	t.Parallel()
	pool := pgtest.PoolAt(t, pgtest.Database(t))
	require.ErrorContains(t, migrations.Check(t.Context(), pool, migrations.Config{}),
		"schema \"towpath\" is not migrated: run `migrate up`")
	require.ErrorContains(t, migrations.Check(t.Context(), pool, migrations.Config{Schema: "shop"}),
		"run `migrate up --schema shop`")
	require.Empty(t, column(t, pool, "SELECT nspname::text FROM pg_namespace WHERE nspname IN ('towpath', 'shop')"))
}

func TestCheckJudgesOtherVersions(t *testing.T) {
	t.Parallel()
	const (
		newer      = "INSERT INTO @.towpath_migration (version, name, compatible) SELECT max(version) + 1, 'future', "
		compatible = newer + "true FROM @.towpath_migration;"
		breaking   = newer + "false FROM @.towpath_migration;"
	)
	for name, c := range map[string]struct{ change, want string }{
		"older":                     {"DELETE FROM @.towpath_migration WHERE version = (SELECT max(version) FROM @.towpath_migration)", "migrate up --schema"},
		"older River":               {"DELETE FROM @.river_migration WHERE version > 6", "River's tables at version 6"},
		"a gap in River":            {"DELETE FROM @.river_migration WHERE version = 3", "River's tables at version 2"},
		"another River line":        {"UPDATE @.river_migration SET line = 'pro' WHERE version > 6", "River's tables at version 6"},
		"newer River":               {"INSERT INTO @.river_migration SELECT 'main', max(version) + 1 FROM @.river_migration", ""},
		"newer and compatible":      {compatible + compatible, ""},
		"newer and breaking":        {compatible + breaking, "upgrade Towpath"},
		"compatible after breaking": {breaking + compatible, "upgrade Towpath"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := pgtest.Pool(t)
			cfg := migrations.Config{Schema: pgtest.Schema(t, pool)}
			execute(t, pool, "%s", strings.ReplaceAll(c.change, "@", cfg.Schema))

			err := migrations.Check(t.Context(), pool, cfg)
			if c.want == "" {
				require.NoError(t, err)
				require.Zero(t, apply(t, pool, cfg.Schema))
				return
			}
			require.ErrorContains(t, err, c.want)
			if c.want == "upgrade Towpath" {
				require.Equal(t, err, migrations.Apply(t.Context(), pool, cfg))
			}
		})
	}
}

func TestABadSchemaNameIsRefusedEverywhere(t *testing.T) {
	t.Parallel()
	pool, cfg := pgtest.Pool(t), migrations.Config{Schema: `my "schema"`}
	_, sqlErr := migrations.SQL(cfg, migrations.Versions{})
	for _, err := range []error{sqlErr, migrations.Apply(t.Context(), pool, cfg), migrations.Check(t.Context(), pool, cfg)} {
		require.ErrorContains(t, err, "is not usable")
	}
}

func TestSQLFromTheLatestVersionsHasNoStatement(t *testing.T) {
	t.Parallel()
	_, latest, err := migrations.Status(t.Context(), pgtest.Pool(t), migrations.Config{Schema: "absent"})
	require.NoError(t, err)
	script, err := migrations.SQL(migrations.Config{}, latest)
	require.NoError(t, err)
	require.NotContains(t, script, ";")

	for _, from := range []migrations.Versions{{Towpath: -1}, {River: -1}, {Towpath: latest.Towpath + 1}, {River: latest.River + 1}} {
		_, err := migrations.SQL(migrations.Config{}, from)
		require.ErrorContains(t, err, "this build knows")
	}
}
