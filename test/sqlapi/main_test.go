// Package sqlapi tests the SQL functions against their Go twins.
package sqlapi

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type raw = json.RawMessage

var (
	order  = engine.NewWorkflow[raw, raw]("order")
	charge = engine.NewEffect[raw, raw]("charge")
)

func echoRun(_ *engine.Context, in raw) (raw, error)    { return in, nil }
func echoEffect(_ context.Context, in raw) (raw, error) { return in, nil }

// refused runs a statement that must raise the given SQLSTATE, and returns the message.
func refused(r *testenv.Env, code, statement string, args ...any) string {
	r.T.Helper()
	_, err := r.Pool.Exec(r.Ctx, r.SQL(statement), args...)
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	require.True(r.T, ok, "%s: %v", statement, err)
	require.Equal(r.T, code, refusal.Code, "%s: %v", statement, err)
	return refusal.Message
}
