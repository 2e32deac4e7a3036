package operate

import (
	"context"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/runs"
	"github.com/towpath-dev/towpath/internal/wiring"
)

// The record keeps the start of the value. An update's sender is told.
const discardSQL = `
	WITH dropped AS (
		UPDATE towpath.signal SET consumed_at = towpath.clock(), reply_error = CASE WHEN kind = 'update' THEN $6::text::json END
		WHERE pk = (SELECT min(pk) FROM towpath.signal WHERE run_pk = $1 AND name = $2 AND key = $3 AND consumed_at IS NULL)
		RETURNING payload::text),
	noted AS (
		INSERT INTO towpath.action (run_pk, action, actor, reason)
		SELECT $1, 'discard ' || $2, $4, concat_ws('; ', nullif($5, ''), 'its value was ' || left(payload, 1000)) FROM dropped)
	SELECT payload FROM dropped`

// Discard drops the oldest signal or update in a mailbox of a blocked run, and returns its value. The
// run is locked and has no owner, so it cannot be taking that very one.
func Discard(ctx context.Context, e *engine.Engine, m Message) (value []byte, err error) {
	tenant, err := wiring.Enter(ctx, e, nil)
	if err != nil {
		return nil, err
	}
	parts, key := wiring.Of(e), runs.Key{Tenant: tenant, ID: m.RunID}
	err = parts.DB.Transact(ctx, func(tx *pg.Tx) error {
		run, err := runs.Lock(ctx, tx, key)
		if err != nil {
			return err
		}
		if run.Status != runs.Blocked {
			return fault.New(fault.Conflict, "run %q is %s, and only a blocked run's signals can be discarded", m.RunID, run.Status)
		}
		tx.After(ctx, func() { parts.Bus.Publish(key.Hint()) })
		refusal := fault.Encode(fault.New(fault.Invalid, "an operator discarded the update"))
		found, err := pg.One(ctx, tx, discardSQL, []any{run.PK, m.Signal, m.Key, fault.Text(m.Actor), fault.Text(m.Reason), string(refusal)}, &value)
		if err == nil && !found {
			err = fault.New(fault.NotFound, "run %q has no signal %q waiting: `towpath runs show` lists its mail", m.RunID, runs.Mailbox{Name: m.Signal, Key: m.Key}.Label())
		}
		return err
	})
	return value, err
}
