package runs

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// Its duplicate key is freed for a corrected one. An update's sender is told, and the record keeps the start of the value.
const discardSQL = `
	WITH dropped AS (
		UPDATE towpath.signal
		SET consumed_at = towpath.clock(), dedupe = NULL, reply_error = CASE WHEN kind = 'update' THEN $4::text::json END
		WHERE pk = (SELECT (error -> 'details' ->> 'unreadable')::bigint FROM towpath.run WHERE pk = $1 AND status = 'blocked')
		  AND consumed_at IS NULL
		RETURNING name || CASE WHEN key <> '' THEN '[' || key || ']' ELSE '' END AS mailbox, payload::text),
	noted AS (
		` + audit.InsertRunAction + `
		SELECT $1, 'discard ' || mailbox, $2, concat_ws('; ', nullif($3, ''), 'its value was ' || left(payload, 1000)) FROM dropped)
	SELECT mailbox, payload FROM dropped`

// Discard drops the signal or update that has blocked a run, and returns its mailbox and value.
func (s *Store) Discard(ctx context.Context, key Key, by Operator) (mailbox string, value []byte, err error) {
	refusal := fault.Encode(fault.New(fault.Invalid, "an operator discarded the update"))
	err = s.db.Transact(ctx, func(tx *pg.Tx) error {
		run, err := Lock(ctx, tx, key) // so that no retry is taking that very one
		if err != nil {
			return err
		}
		tx.After(ctx, func() { s.bus.Publish(key.Hint()) })
		found, err := pg.One(ctx, tx, discardSQL, []any{run.PK, fault.Text(by.Actor), fault.Text(by.Reason), string(refusal)}, &mailbox, &value)
		if err == nil && !found {
			err = fault.New(fault.Conflict, "run %q is %s, and no signal or update is blocking it: if that has been discarded, retry the run",
				key.ID, run.Status)
		}
		return err
	})
	return mailbox, value, err
}
