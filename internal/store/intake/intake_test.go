package intake_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/intake"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestANewRowIsReportedAsCreatedThoughItsNeighboursComparisonFails(t *testing.T) {
	parts := store.Of(testenv.New(t).Client)
	table := intake.Table{Name: "missing", NameColumn: "name", InputColumn: "input", Insert: `SELECT 't', 'new', 7::bigint, now(), now(), 0`}
	requests := []intake.Request{{Tenant: "t", ID: "taken", Queue: "q"}, {Tenant: "t", ID: "new", Queue: "q"}}
	results := make([]batch.Result[intake.Accepted], len(requests))

	require.NoError(t, table.Accept(t.Context(), parts.DB, parts.Jobs, requests, nil, results))
	require.ErrorContains(t, results[0].Err, "42P01")
	require.Equal(t, batch.Result[intake.Accepted]{Value: intake.Accepted{PK: 7, Created: true}}, results[1])
}
