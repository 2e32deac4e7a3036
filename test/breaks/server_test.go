//go:build unix && long

package breaks

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// signs are what a plain role can see of a server.
type signs struct {
	SystemIdentifier int64
	Timeline         string
	TableOID         uint32
	Started          string
	Rows             int
	UnloggedRows     int
}

const signsSQL = `
	SELECT system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8), 'towpath.logged'::regclass::oid,
	       pg_postmaster_start_time()::text, (SELECT count(*) FROM towpath.logged), (SELECT count(*) FROM towpath.unlogged)
	FROM pg_control_system()`

// Towpath tells one incident from another by these signs, so a Postgres that changes them must fail a test.
func TestWhatTheServerShowsAPlainRole(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		pgtest.Incident

		newIdentifier, newTimeline, newOID, sameStart, unloggedKept bool
	}{
		{Incident: pgtest.Restart, unloggedKept: true},
		{Incident: pgtest.Crash},
		{Incident: pgtest.BaseBackup},
		{Incident: pgtest.SyncFailover, newTimeline: true},
		{Incident: pgtest.LaggingFailover, newTimeline: true},
		{Incident: pgtest.PointInTime, newTimeline: true},
		{Incident: pgtest.DumpIntoNewCluster, newIdentifier: true, unloggedKept: true},
		{Incident: pgtest.DumpInPlace, newOID: true, sameStart: true, unloggedKept: true},
		{Incident: pgtest.DumpUnderClients, newOID: true, sameStart: true, unloggedKept: true},
	} {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			cluster := pgtest.NewCluster(t)
			look := func(first string) signs {
				conn, err := pgx.Connect(t.Context(), cluster.URL())
				require.NoError(t, err)
				defer conn.Close(t.Context())
				require.Equal(t, "off", conn.PgConn().ParameterStatus("is_superuser"))
				_, err = conn.Exec(t.Context(), first)
				require.NoError(t, err)
				rows, err := conn.Query(t.Context(), signsSQL)
				require.NoError(t, err)
				s, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[signs])
				require.NoError(t, err)
				return s
			}
			look(`CREATE TABLE towpath.logged AS SELECT 1; CREATE UNLOGGED TABLE towpath.unlogged AS SELECT 1`)
			outage := cluster.Prepare(c.Incident)
			before := look(`INSERT INTO towpath.logged VALUES (2)`)
			outage.Begin()
			outage.End()
			after := look(`VACUUM FULL towpath.logged`)
			t.Logf("before: %+v\nafter:  %+v", before, after)

			require.Equal(t, map[bool]int{true: 1, false: 2}[c.Forgets], after.Rows)
			require.Equal(t, c.newIdentifier, after.SystemIdentifier != before.SystemIdentifier, "a new identifier")
			require.Equal(t, c.newTimeline, after.Timeline != before.Timeline, "a new timeline")
			require.Equal(t, c.sameStart, after.Started == before.Started, "the same start")
			require.Equal(t, c.unloggedKept, after.UnloggedRows == 1, "unlogged rows are kept")
			if !c.newIdentifier { // another cluster may hand out the same OID
				require.Equal(t, c.newOID, after.TableOID != before.TableOID, "a new OID")
			}
		})
	}
}
