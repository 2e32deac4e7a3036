package adapters

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// postgresLedger keeps an entry for each effect. Every change locks the mandate
// first, so concurrent effects see each other's reservations.
func postgresLedger(db *pg.DB) *Ledger {
	under := func(change func(context.Context, account) error) func(context.Context, Spend) error {
		return func(ctx context.Context, s Spend) error {
			return db.Transact(ctx, func(tx *pg.Tx) error {
				a, err := openAccount(ctx, tx, s)
				if err != nil {
					return err
				}
				return change(ctx, a)
			})
		}
	}
	return &Ledger{
		Check: func(ctx context.Context, tenant, mandate, currency string) error {
			m, err := readMandate(ctx, db, tenant, mandate, currency, "")
			if err != nil {
				return err
			}
			return m.usable()
		},
		Reserve: under(reserve), Settle: under(settle), Refund: under(refund), RefundFailed: under(failRefund),
	}
}

// balance is a mandate's row.
type balance struct {
	Mandate

	reserved, spent int64
	revoked         bool
	now             time.Time
}

func readMandate(ctx context.Context, q pg.Querier, tenant, id, currency, lock string) (balance, error) {
	m := balance{Mandate: Mandate{ID: id}}
	found, err := pg.One(ctx, q, `
		SELECT currency, ceiling, reserved, spent, revoked, expires_at, towpath.clock()
		FROM towpath.mandate WHERE tenant = $1 AND id = $2 `+lock,
		[]any{tenant, id}, &m.Currency, &m.Limit, &m.reserved, &m.spent, &m.revoked, pg.Time(&m.ExpiresAt), pg.Time(&m.now))
	switch {
	case err != nil:
		return m, err
	case !found:
		return m, noMandate(tenant, id)
	case m.Currency != currency:
		return m, fault.New(fault.Conflict, "mandate %q is for %s, not %.40q", id, m.Currency, currency)
	}
	return m, nil
}

func (m balance) usable() error {
	switch {
	case m.revoked:
		return fault.New(fault.Conflict, "mandate %q is revoked", m.ID)
	case !m.ExpiresAt.IsZero() && !m.now.Before(m.ExpiresAt):
		return fault.New(fault.Conflict, "mandate %q expired at %s", m.ID, m.ExpiresAt.Format(time.RFC3339))
	}
	return nil
}

func (m balance) left() int64 { return m.Limit - m.spent - m.reserved }

// The states of an entry.
const (
	reserved     = "reserved"
	settled      = "settled"
	refunded     = "refunded"
	refundFailed = "refund_failed" // spent, as if settled
)

// account is a locked mandate, and the state of one effect's entry in it.
type account struct {
	balance

	tx    *pg.Tx
	spend Spend
	state string // empty if there is no entry
}

func openAccount(ctx context.Context, tx *pg.Tx, s Spend) (a account, err error) {
	a.tx, a.spend = tx, s
	if a.balance, err = readMandate(ctx, tx, s.Tenant, s.Mandate, s.Currency, "FOR NO KEY UPDATE"); err != nil {
		return a, err
	}
	var digest string
	found, err := pg.One(ctx, tx, `SELECT state, digest FROM towpath.ledger_entry WHERE tenant = $1 AND effect_id = $2`,
		[]any{s.Tenant, s.EffectID}, &a.state, &digest)
	if found && digest != s.InputDigest {
		err = fault.New(errPolicy, "the ledger has effect %q with another input", s.EffectID)
	}
	return a, err
}

// save writes the balance and the entry.
func (a account) save(ctx context.Context, state string) error {
	s := a.spend
	return pg.Exec(ctx, a.tx, `
		WITH entry AS (
			INSERT INTO towpath.ledger_entry (tenant, mandate, effect_id, amount, digest, state) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (tenant, effect_id) DO UPDATE SET state = excluded.state, updated_at = excluded.updated_at)
		UPDATE towpath.mandate SET reserved = $7, spent = $8 WHERE tenant = $1 AND id = $2`,
		s.Tenant, s.Mandate, s.EffectID, s.Amount, s.InputDigest, state, a.reserved, a.spent)
}

func reserve(ctx context.Context, a account) error {
	if err := a.usable(); err != nil || (a.state != "" && a.state != reserved) {
		return err
	}
	if a.state == reserved { // it must still fit, since the limit may have been lowered
		a.reserved -= a.spend.Amount
	}
	if a.left() < a.spend.Amount {
		// Lapsed reservations are freed here, under the lock, and not when their effects end. An
		// effect that is revived meanwhile is either seen to be live, or comes here after and finds no entry.
		var freed int64
		if _, err := pg.One(ctx, a.tx, `
			WITH freed AS (
				DELETE FROM towpath.ledger_entry WHERE tenant = $1 AND effect_id = ANY (ARRAY(
					SELECT effect_id FROM towpath.lapsed_reservation WHERE tenant = $1 AND mandate = $2 AND effect_id <> $3))
				RETURNING amount)
			SELECT coalesce(sum(amount), 0)::bigint FROM freed`, []any{a.spend.Tenant, a.ID, a.spend.EffectID}, &freed); err != nil {
			return err
		}
		a.reserved -= freed
	}
	if a.left() < a.spend.Amount {
		return fault.New(errOverLimit, "the amount is %d, but mandate %q has %d left of its limit of %d %s",
			a.spend.Amount, a.ID, max(a.left(), 0), a.Limit, a.Currency)
	}
	a.reserved += a.spend.Amount
	return a.save(ctx, reserved)
}

func settle(ctx context.Context, a account) error {
	switch a.state {
	case settled, refunded, refundFailed:
		return nil
	case reserved:
		a.reserved -= a.spend.Amount
	}
	a.spent += a.spend.Amount
	return a.save(ctx, settled)
}

func refund(ctx context.Context, a account) error {
	if a.state != settled {
		return nil
	}
	a.spent -= a.spend.Amount
	return a.save(ctx, refunded)
}

func failRefund(ctx context.Context, a account) error {
	switch a.state {
	case refunded:
		a.spent += a.spend.Amount
	case settled: // the refund has yet to be recorded, and now never will be
	default:
		return nil
	}
	return a.save(ctx, refundFailed)
}
