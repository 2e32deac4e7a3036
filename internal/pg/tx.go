package pg

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Tx is a transaction of Towpath's own.
type Tx struct {
	// Raw is the transaction itself.
	Raw pgx.Tx

	db       *DB
	settings string // still to be sent, with the next statement
	after    []func()
}

// Begin opens a transaction. Statements run through Raw see the session's own
// planner and lock settings, until the first one that runs through Query.
func (db *DB) Begin(ctx context.Context) (*Tx, error) {
	raw, err := db.Pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: "BEGIN " + db.transactionSettings()})
	if err != nil {
		return nil, db.noted(err)
	}
	return &Tx{Raw: raw, db: db, settings: `SELECT ` + byIndex}, nil
}

// transactionSettings follows BEGIN or SET TRANSACTION.
func (db *DB) transactionSettings() string {
	return fmt.Sprintf("ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = %d%s",
		db.idleLimit.Milliseconds(), db.sendLimit.Load().statement)
}

// Transact runs fn in a transaction that waits for the locks it needs.
func (db *DB) Transact(ctx context.Context, fn func(*Tx) error) error {
	return db.transact(ctx, `SELECT `+byIndex, fn)
}

// TransactOrYield runs fn in a transaction that fails rather than wait long for a lock.
func (db *DB) TransactOrYield(ctx context.Context, fn func(*Tx) error) error {
	return db.transact(ctx, `SELECT `+byIndex+`, `+impatient, fn)
}

func (db *DB) transact(ctx context.Context, settings string, fn func(*Tx) error) error {
	tx, err := db.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	rehearsing := Rehearsing(ctx)
	if tx.settings = settings; rehearsing {
		tx.settings += `, ` + impatient
	}
	if err := fn(tx); err != nil || rehearsing {
		return err
	}
	return tx.Commit(ctx)
}

// Query implements Querier.
func (tx *Tx) Query(ctx context.Context, statement string, args []any, each func(Row) error) error {
	if settings := tx.settings; settings != "" {
		tx.settings = ""
		return tx.db.noted(pipeline(ctx, tx.Raw, settings, tx.db.SQL(statement), args, each))
	}
	return tx.db.noted(query(ctx, tx.Raw, tx.db.SQL(statement), args, each))
}

// After implements Querier.
func (tx *Tx) After(_ context.Context, fn func()) { tx.after = append(tx.after, fn) }

// Commit commits, and then runs what was left with After.
func (tx *Tx) Commit(ctx context.Context) error {
	if err := tx.Raw.Commit(ctx); err != nil {
		return tx.db.noted(err)
	}
	for _, fn := range tx.after {
		fn()
	}
	return nil
}

// Rollback ends the transaction, if it is still open. If that fails, pgx closes the connection.
func (tx *Tx) Rollback() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = tx.Raw.Rollback(ctx)
}

// SessionWritable undoes all that the transaction did, and reports whether a
// fresh one could write. On a standby it could not.
func (tx *Tx) SessionWritable(ctx context.Context) bool {
	results, err := tx.Raw.Conn().PgConn().Exec(ctx, `ROLLBACK; BEGIN; SHOW transaction_read_only`).ReadAll()
	return err == nil && string(results[len(results)-1].Rows[0][0]) == "off"
}

func query(ctx context.Context, tx pgx.Tx, statement string, args []any, each func(Row) error) error {
	rows, err := tx.Query(ctx, statement, args...)
	if err != nil {
		return err
	}
	return drain(rows, each)
}
