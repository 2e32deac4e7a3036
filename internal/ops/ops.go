// Package ops is what an operator can do. Go, the command line and the console all call it.
//
// There is a file for each subject. An action finds its tenant, has the stores make the change,
// and records who asked for it in the same commit. What callers may rely on is in the doc
// comment of the engine's method of the same name.
package ops

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// Operator is who acts, and why.
type Operator = audit.Operator

// enter checks the id that an action is about, and returns the action's tenant. Q is the application's transaction, or nil.
func enter(ctx context.Context, v store.Viewer, q pg.Querier, what, id string) (string, error) {
	if err := payload.CheckName(what, id); err != nil {
		return "", err
	}
	return store.Enter(ctx, v, q)
}

var refusals = map[string]*fault.Error{"TP400": fault.Invalid, "TP404": fault.NotFound, "TP409": fault.Conflict, "TP413": fault.TooLarge}

// call runs a statement whose $1 is the tenant. If a SQL function refuses, it returns the error that the Go API would.
func call(ctx context.Context, v store.Viewer, statement string, args []any, dest ...any) (found bool, err error) {
	tenant, err := store.Enter(ctx, v, nil)
	if err != nil {
		return false, err
	}
	found, err = pg.One(ctx, store.Of(v).DB.Reader(), statement, append([]any{tenant}, args...), dest...)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusals[refusal.Code] != nil {
		err = fault.New(refusals[refusal.Code], "%s", refusal.Message)
	}
	return found, err
}
