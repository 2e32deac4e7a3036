package formats

import (
	"context"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/migrations"
)

// newFirstShop returns a shop on the first release's schema.
func newFirstShop(t *testing.T) *shop {
	s := newShop(t)
	script, err := os.ReadFile("testdata/001.sql")
	require.NoError(t, err)
	s.load(string(script))
	return s
}

func TestAWorkersRoleKeepsItsRightsThroughTheMigration(t *testing.T) {
	t.Parallel()
	s := newFirstShop(t)
	const role = "pg_signal_backend" // any that has no rights here will do
	s.Exec(`GRANT ALL ON ALL TABLES IN SCHEMA towpath TO ` + role + `; REVOKE DELETE ON towpath.resolution FROM ` + role)
	require.NoError(t, migrations.Apply(s.Ctx, s.Pool, migrations.Config{}))
	require.Equal(t, []string{"resolution"}, testenv.Value[[]string](s.Env, `
		SELECT ARRAY(SELECT relname::text FROM pg_class
		             WHERE relnamespace = 'towpath'::regnamespace AND CASE WHEN relkind IN ('r', 'v') THEN NOT has_table_privilege($1, oid, 'DELETE') END)`, role))
}

func TestAMigrationThatWaitsForATransactionHoldsNobodyUpAndDeadlocksWithNobody(t *testing.T) {
	t.Parallel()
	s := newFirstShop(t)
	tx, err := s.Pool.BeginTx(s.Ctx, pgx.TxOptions{})
	require.NoError(t, err)
	defer tx.Rollback(context.Background())
	s.must(tx.Exec(s.Ctx, `SELECT towpath.enqueue_effect('call', 'in a long transaction', '""')`))

	impatient := pgtest.PoolAt(t, s.Pool.Config().ConnString(), func(c *pgxpool.Config) { c.ConnConfig.RuntimeParams["lock_timeout"] = "100ms" })
	require.ErrorContains(t, migrations.Apply(s.Ctx, impatient, migrations.Config{}), "other transactions keep using effect")

	migrated := make(chan error, 1)
	go func() { migrated <- migrations.Apply(s.Ctx, s.Pool, migrations.Config{}) }()
	untilItWaits := func() {
		s.Until("the migration waits for a lock", func() bool {
			return testenv.Value[bool](s.Env, `
				SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND relation = 'towpath.effect'::regclass
				               AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`)
		})
	}
	untilItWaits()
	s.Exec(`SELECT towpath.start_workflow('order', 'meanwhile', '""')`)
	untilItWaits()
	s.must(tx.Exec(s.Ctx, `SELECT towpath.start_workflow('order', 'in a long transaction', '""')`))
	require.NoError(t, tx.Commit(s.Ctx))
	require.NoError(t, testenv.Receive(s.Env, migrated))
}
