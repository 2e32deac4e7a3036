package pg_test

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/pg"
)

func TestTheStopBeforeWraparoundIsTheServersTroubleAndNotTheValues(t *testing.T) {
	for routine, servers := range map[string]bool{"GetNewTransactionId": true, "GetNewMultiXactId": true, "index_form_tuple_context": false} {
		err := &pgconn.PgError{Code: "54000", Routine: routine}
		require.Equal(t, servers, pg.Unwell(err), routine)
		require.Equal(t, !servers, pg.Permanent(err), routine)
	}
}
