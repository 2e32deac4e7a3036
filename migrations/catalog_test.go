package migrations

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestOnlyAMarkedFileIsRecordedAsCompatible(t *testing.T) {
	t.Parallel()
	migrations, err := towpathMigrations("shop", fstest.MapFS{
		"sql/001_initial.sql":   {Data: []byte("CREATE TABLE towpath.a ();")},
		"sql/002_add_index.sql": {Data: []byte("-- towpath:compatible\r\nSELECT 1;")},
		"sql/003_rename.sql":    {Data: []byte("-- Not -- towpath:compatible\nSELECT 1 -- no semicolon")},
	})
	require.NoError(t, err)
	require.Len(t, migrations, 3)
	require.Contains(t, migrations[0].sql, `CREATE TABLE "shop".a ();`)
	require.Contains(t, migrations[0].sql, "(1, 'initial', false)")
	require.Contains(t, migrations[1].sql, "(2, 'add_index', true)")
	require.Contains(t, migrations[2].sql, "(3, 'rename', false)")
	require.Contains(t, migrations[2].sql, "-- no semicolon\n;")
}

func TestAFolderIsOneMigrationInTheOrderOfItsFiles(t *testing.T) {
	t.Parallel()
	migrations, err := towpathMigrations("shop", fstest.MapFS{
		"sql/001_initial/20_b.sql": {Data: []byte("SELECT 2;")},
		"sql/001_initial/10_a.sql": {Data: []byte("SELECT 1;")},
	})
	require.NoError(t, err)
	require.Len(t, migrations, 1)
	require.Contains(t, migrations[0].sql, "SELECT 1;\n\nSELECT 2;")
}

func TestFilesMustBeNumberedWithoutGapsOrTwins(t *testing.T) {
	t.Parallel()
	for second, want := range map[string]string{
		"003_gap.sql":  "should be number 002",
		"001_twin.sql": "should be number 002",
		"2_short.sql":  "is not named like",
	} {
		_, err := towpathMigrations("shop", fstest.MapFS{"sql/001_initial.sql": {}, "sql/" + second: {}})
		require.ErrorContains(t, err, want)
	}
}

func TestRiverSQLHasNoTemplateLeft(t *testing.T) {
	t.Parallel()
	script, err := SQL(Config{Schema: "shop"}, Versions{})
	require.NoError(t, err)
	require.NotContains(t, script, "TEMPLATE:")
	require.Equal(t, strings.Count(script, "\nBEGIN ISOLATION LEVEL READ COMMITTED;\n"), strings.Count(script, "\nCOMMIT;\n"))
}

// DefaultLockKey is the advisory lock that migrators of the default schema take.
const DefaultLockKey uint64 = 1262141532829947925

func TestLockKeyIsTheSameInEveryBuild(t *testing.T) {
	t.Parallel()
	require.Equal(t, DefaultLockKey, (&catalog{schema: "towpath"}).lockKey())
}
