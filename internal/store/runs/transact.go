package runs

import (
	"context"
	"errors"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/replay"
)

// TxFunc is something that a run does to other rows, such as starting a child. It
// may fill in the entry that records it, or clear the entry's status to record
// nothing. It can be rolled back and run again, so it keeps no state of its own.
// It returns only the database's errors.
type TxFunc func(ctx context.Context, tx *pg.Tx, e *replay.Entry) error

type transaction struct {
	write *Write
	fn    TxFunc
}

// transacted is a row as its function left it, and as it was stored.
type transacted struct {
	stamp

	entry *replay.Entry
}

// Transact is Append with a function's writes in the same commit. After an error other
// than ErrFenced nobody knows whether that happened. The caller then gives the
// run up, which settles it, and the next owner reads the journal.
func (s *Store) Transact(ctx context.Context, w *Write, fn TxFunc) (pg.Clock, error) {
	done, err := s.transacts.Do(ctx, transaction{w, fn})
	if err == nil {
		w.Entry = *done.entry
	}
	return w.stamped(done.stamp, err)
}

var lockSQL = `SELECT n FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::bigint[]) WITH ORDINALITY AS request(pk, epoch, owner, after, n), ` + fenceSQL("pk")

func (s *Store) transact(ctx context.Context, all []transaction, results []batch.Result[transacted]) error {
	return s.db.TransactOrYield(ctx, func(tx *pg.Tx) error {
		var mine []int
		err := fencedQuery(ctx, tx, lockSQL, pg.Pluck(all, func(t transaction) lease.Claim { return t.write.Claim }), nil,
			func(row pg.Row) (n int, err error) {
				err = row.Scan(&n)
				mine = append(mine, n-1)
				return n, err
			}, func(i int, why error) { results[i].Err = why })
		if err != nil {
			return err
		}

		var writes []*Write
		var from []int
		for _, i := range mine {
			w := *all[i].write // a function that is run again gets its entry afresh
			if err := all[i].fn(ctx, tx, &w.Entry); err != nil {
				return err
			}
			results[i].Value.entry = &w.Entry
			if w.Entry.Status != "" {
				writes, from = append(writes, &w), append(from, i)
			}
		}
		written, err := batch.Chunks(ctx, writes, (*Write).size, s.appendOn(tx))
		for j, w := range written {
			results[from[j]].Value.stamp = w.Value
			if w.Err != nil { // the function's writes must not commit without their row
				return errors.New("record what a run did: " + w.Err.Error())
			}
		}
		return err
	})
}
