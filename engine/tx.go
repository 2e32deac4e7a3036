package engine

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/internal/pg"
)

// Tx is an application's open transaction: a pgx.Tx as it is, or the result of [SQLTx].
//
// Towpath never commits it. A refusal (a conflict, a value too large, a missing run) leaves it usable.
//
// Keep it short, since some calls hold a lock until it ends. Cancelling or compensating an effect locks that effect.
// A signal, an update or a callback's answer can hold up the end of its run, or the ticket's timeout.
type Tx interface {
	Commit(ctx context.Context) error
}

// SQLTx adapts a *sql.Tx, on any Postgres driver. For GORM, pass tx.Statement.ConnPool.
func SQLTx(tx interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
},
) Tx {
	return sqlTx{tx}
}

type sqlTx struct{ pg.SQLQuerier }

func (sqlTx) Commit(context.Context) error {
	return errors.New("commit the database/sql transaction itself")
}

func (e *Engine) borrow(tx Tx) (pg.Querier, error) {
	switch tx := tx.(type) {
	case pgx.Tx:
		return e.stores().DB.Borrow(tx), nil
	case sqlTx:
		// Outside a transaction, GORM's ConnPool is a pool, which would commit at once.
		if _, isTx := tx.SQLQuerier.(driver.Tx); !isTx || tx.SQLQuerier == (*sql.Tx)(nil) {
			return nil, notATx(tx.SQLQuerier)
		}
		return e.stores().DB.BorrowSQL(tx.SQLQuerier), nil
	}
	return nil, notATx(tx)
}

func notATx[T any](v T) error {
	return fmt.Errorf("this %T is not an open transaction: pass a pgx.Tx, or engine.SQLTx of a *sql.Tx", v)
}
