package pg

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// SQLQuerier is the part of a database/sql transaction that Towpath uses.
type SQLQuerier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// borrowed is an application's transaction. Towpath changes none of its
// settings and sends no NOTIFY from it, which would serialize its commit with
// every other in the cluster.
type borrowed struct {
	db  *DB
	run func(ctx context.Context, statement string, args []any, each func(Row) error) error
	xid string
}

// Borrow returns a Querier for an application's pgx transaction.
func (db *DB) Borrow(tx pgx.Tx) Querier {
	b := &borrowed{db: db}
	b.run = func(ctx context.Context, statement string, args []any, each func(Row) error) error {
		if b.xid != "" {
			return query(ctx, tx, statement, args, each)
		}
		// Asking for the id now saves After a round trip.
		var both pgx.Batch
		both.Queue(statement, args...).Query(func(rows pgx.Rows) error { return drain(rows, each) })
		both.Queue(`SELECT coalesce(pg_current_xact_id_if_assigned()::text, '')`).QueryRow(func(row pgx.Row) error { return row.Scan(&b.xid) })
		return tx.SendBatch(ctx, &both).Close()
	}
	return b
}

// BorrowSQL returns a Querier for an application's database/sql transaction, on any Postgres driver.
func (db *DB) BorrowSQL(tx SQLQuerier) Querier {
	return &borrowed{db: db, run: func(ctx context.Context, statement string, args []any, each func(Row) error) error {
		args, err := arraysAsText(args)
		if err != nil {
			return err
		}
		rows, err := tx.QueryContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if each == nil {
				continue
			}
			if err := each(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	}}
}

func (b *borrowed) Query(ctx context.Context, statement string, args []any, each func(Row) error) error {
	return b.run(ctx, b.db.SQL(statement), args, each)
}

func (b *borrowed) After(ctx context.Context, fn func()) {
	if b.xid == "" {
		// If this fails, the application hears of it when it commits.
		if _, err := One(ctx, b, `SELECT pg_current_xact_id()::text`, nil, &b.xid); err != nil {
			return
		}
	}
	b.db.commits.add(b.xid, fn)
}

// arraysAsText spells slices as array literals, since database/sql knows no arrays.
func arraysAsText(args []any) ([]any, error) {
	types := pgtype.NewMap()
	out := make([]any, len(args))
	for i, arg := range args {
		out[i] = arg
		if _, isBytes := arg.([]byte); isBytes || arg == nil || reflect.TypeOf(arg).Kind() != reflect.Slice {
			continue
		}
		t, ok := types.TypeForValue(arg)
		if !ok {
			return nil, fmt.Errorf("no Postgres array type for %T", arg)
		}
		text, err := types.Encode(t.OID, pgtype.TextFormatCode, arg, nil)
		if err != nil {
			return nil, err
		}
		out[i] = string(text)
	}
	return out, nil
}
