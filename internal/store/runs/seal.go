package runs

import (
	"context"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
)

const hasMailSQL = `
	SELECT FROM unnest($2::text[], $3::text[], $4::text[]) AS m(kind, name, key), towpath.mailbox_head($1, m.kind, m.name, m.key)
	LIMIT 1`

// The advisory lock is for senders that find the row locked: see towpath.hold_run.
const sealLockSQL = `
	SELECT FROM towpath.run, pg_advisory_xact_lock('towpath.run'::regclass::integer, $1::bigint::bit(32)::integer)
	WHERE pk = $1 FOR UPDATE OF run NOWAIT`

// Seal has some of a run's mailboxes refuse messages, unless any of them has mail.
//
// A sender holds its run FOR KEY SHARE until it commits, and only FOR UPDATE conflicts with that. So with
// that lock, every earlier message can be seen, and every later sender sees the seal. While a sender's
// transaction is open, the lock is refused, and the caller tries again.
func Seal(ctx context.Context, tx *pg.Tx, run int64, mailboxes []replay.Mailbox) (sealed bool, err error) {
	args := []any{
		run,
		pg.Pluck(mailboxes, func(m replay.Mailbox) string { return m.Kind }),
		pg.Pluck(mailboxes, func(m replay.Mailbox) string { return m.Name }),
		pg.Pluck(mailboxes, func(m replay.Mailbox) string { return m.Key }),
	}
	// Before the lock too, which a steady stream of senders might never leave free.
	if hasMail, err := pg.One(ctx, tx, hasMailSQL, args); hasMail || err != nil {
		return false, err
	}
	if err := pg.Exec(ctx, tx, sealLockSQL, run); err != nil {
		return false, err
	}
	if hasMail, err := pg.One(ctx, tx, hasMailSQL, args); hasMail || err != nil {
		return false, err
	}
	return true, pg.Exec(ctx, tx, `UPDATE towpath.run SET sealed = $2 WHERE pk = $1`, run, pg.Pluck(mailboxes, replay.Mailbox.Topic))
}

// Unseal lets senders into sealed mailboxes again, if the claim still stands.
func (s *Store) Unseal(ctx context.Context, c lease.Claim, topics []string) error {
	return pg.Retry(ctx, func() error {
		return pg.Exec(ctx, s.db, `
			UPDATE towpath.run SET sealed = ARRAY(SELECT unnest(sealed) EXCEPT SELECT unnest($3::text[]))
			WHERE pk = $1 AND epoch = $2 AND sealed && $3::text[]`, c.PK, c.Epoch, topics)
	})
}
