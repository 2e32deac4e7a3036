package formats

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/migrations"
)

// These tests are about what migration 2 does in case the database was restored from before it. test/upgrade tries that with real workers.

func TestCallsWaitForEarlierWorkersOnlyIfTheMigratedDatabaseWasInUse(t *testing.T) {
	t.Parallel()
	for s, wait := range map[*shop]bool{newShop(t): false, newFirstShop(t): true} {
		require.NoError(t, migrations.Apply(s.Ctx, s.Pool, migrations.Config{}))
		require.Equal(t, wait, testenv.Value[bool](s.Env, `SELECT towpath.call_token() = 0`))
	}
}

func TestADatabaseGetsTheSameKeysEachTimeItIsMigratedAndACopyUnderAnotherNameDoesNot(t *testing.T) {
	t.Parallel()
	const firstMigratedSQL = `UPDATE towpath.towpath_migration SET applied_at = '2024-03-01'`
	first, err := os.ReadFile("testdata/001.sql")
	require.NoError(t, err)
	migrate := func(s *shop) (installation string) {
		s.Exec(firstMigratedSQL)
		require.NoError(t, migrations.Apply(s.Ctx, s.Pool, migrations.Config{}))
		return testenv.Value[string](s.Env, `SELECT installation::text FROM towpath.server`)
	}
	s := newFirstShop(t)
	installation := migrate(s)
	require.NotEqual(t, installation, migrate(newFirstShop(t)))

	s.Exec(`DROP SCHEMA towpath, public CASCADE; CREATE SCHEMA public`)
	s.load(string(first))
	require.Equal(t, installation, migrate(s))
}

func TestTwoSchemasThatAreCreatedAtTheSameInstantGetOtherKeys(t *testing.T) {
	t.Parallel()
	var both string
	for _, schema := range []string{"a", "b"} {
		script, err := migrations.SQL(migrations.Config{Schema: schema}, migrations.Versions{})
		require.NoError(t, err)
		both += script
	}
	s := newShop(t)
	s.load(both)
	require.True(t, testenv.Value[bool](s.Env, `SELECT x.applied_at = y.applied_at FROM a.towpath_migration x JOIN b.towpath_migration y USING (version) WHERE version = 1`))
	require.False(t, testenv.Value[bool](s.Env, `SELECT x.installation = y.installation FROM a.server x, b.server y`))
}

func TestASynchronousFailoverDuringTheUpgradesInquiryLosesNothingIfAWorkerSurvivesIt(t *testing.T) {
	t.Parallel()
	s := newFirstShop(t)
	require.NoError(t, migrations.Apply(s.Ctx, s.Pool, migrations.Config{}))
	s.Exec(`INSERT INTO towpath.worker_lease (id, handles, expires_at) VALUES ('survivor.2', '{}', now() + interval '30 s')`)
	token := testenv.Value[int64](s.Env, `SELECT towpath.open_inquiry('promotion', false, true, clock_timestamp())`)
	s.Exec(`UPDATE towpath.break SET reported = '{survivor.2}', wait_until = now()`)
	require.Equal(t, "intact", testenv.Value[string](s.Env, `SELECT towpath.judge_inquiry($1)`, token))
}

func TestABreakThatIsDeclaredAfterTheUpgradeBeginsWhenTheOperatorSays(t *testing.T) {
	t.Parallel()
	s := newFirstShop(t)
	s.Exec(`UPDATE towpath.towpath_migration SET applied_at = '2024-03-01'`)
	require.NoError(t, migrations.Apply(s.Ctx, s.Pool, migrations.Config{}))
	since := time.Date(2024, 4, 1, 0, 0, 0, 0, time.UTC)
	s.Exec(`SELECT towpath.open_inquiry('declared', true, false, clock_timestamp(), $1)`, since)
	require.Equal(t, since, testenv.Value[time.Time](s.Env, `SELECT lost_from FROM towpath.break`).UTC())
}
