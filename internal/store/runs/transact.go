package runs

import (
	"context"
	"errors"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
)

// Deed is something that a run does to other rows, such as starting a child. It
// may fill in the entry that records it, or clear the entry's status to record
// nothing. It can be rolled back and run again, so it keeps no state of its own.
// It returns only the database's errors.
type Deed func(ctx context.Context, tx *pg.Tx, e *Entry) error

type transaction struct {
	write *Write
	deed  Deed
}

// transacted is a row as its deed left it, and as it was stored.
type transacted struct {
	stamp

	entry *Entry
}

// Transact is Append with a deed in the same commit. After an error other
// than ErrFenced nobody knows whether that happened. The caller then gives the
// run up, which settles it, and the next owner reads the journal.
func (s *Store) Transact(ctx context.Context, w *Write, deed Deed) (pg.Clock, error) {
	done, err := s.transacts.Do(ctx, transaction{w, deed})
	if err == nil {
		w.Entry = *done.entry
	}
	return w.stamped(done.stamp, err)
}

var lockSQL = `SELECT n FROM unnest($1::bigint[], $2::bigint[], $3::text[]) WITH ORDINALITY AS request(pk, epoch, owner, n), ` + fenceSQL("pk")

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
			w := *all[i].write // a deed that is run again gets its entry afresh
			if err := all[i].deed(ctx, tx, &w.Entry); err != nil {
				return err
			}
			if results[i].Value.entry = &w.Entry; w.Entry.Status != "" {
				writes, from = append(writes, &w), append(from, i)
			}
		}
		written, err := batch.Chunks(ctx, writes, (*Write).size, s.appendOn(tx))
		for j, w := range written {
			if results[from[j]].Value.stamp = w.Value; w.Err != nil { // the deed must not commit without its row
				return errors.New("record a deed: " + w.Err.Error())
			}
		}
		return err
	})
}
