package adapters

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
)

// Mandate is a tenant's permission to spend, in the default ledger.
type Mandate struct {
	ID       string `json:"id"`
	Currency string `json:"currency"`
	// Limit is the most that may be spent in all, less refunds, in the currency's smallest unit.
	Limit     int64     `json:"limit"`
	ExpiresAt time.Time `json:"expires_at,omitzero"` // optional
}

// MandateInfo is a mandate as it stands.
type MandateInfo struct {
	Mandate

	Spent    int64 `json:"spent"`
	Reserved int64 `json:"reserved"` // by effects that are on their way, or unknown
	Revoked  bool  `json:"revoked"`
	Expired  bool  `json:"expired"`
}

func noMandate(tenant, id string) error {
	return fault.New(fault.NotFound, "tenant %q has no mandate %q", tenant, id)
}

// SetMandate makes a mandate, or replaces its limit and expiry. What has been
// spent stays, and so does a revocation. Its currency cannot be changed.
func (r *Registry) SetMandate(ctx context.Context, m Mandate) error {
	tenant, err := r.enter(ctx, "the mandate's id", m.ID)
	if err != nil {
		return err
	}
	var f faults
	f.require(currencyShape.MatchString(m.Currency), "%.40q is not a currency: use a code such as usd", m.Currency)
	f.require(m.Limit >= 0, "its limit is negative")
	f.require(m.ExpiresAt.Year() >= 1 && m.ExpiresAt.Year() <= 9999, "it must expire in the years 1 to 9999")
	if err := f.of(fmt.Sprintf("mandate %q", m.ID)); err != nil {
		return err
	}
	taken := fault.New(fault.Conflict, "mandate %q is for another currency: use another id", m.ID)
	return r.changeOnRecord(ctx, ofMandate(tenant, m.ID, "set", encode(m)), taken, `
		INSERT INTO towpath.mandate AS m (tenant, id, currency, ceiling, expires_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (tenant, id) DO UPDATE SET ceiling = excluded.ceiling, expires_at = excluded.expires_at
		WHERE m.currency = excluded.currency RETURNING true`, strings.ToLower(m.Currency), m.Limit, pg.NullTime(m.ExpiresAt))
}

// RevokeMandate ends a mandate for good. Calls under it are held. Those that went through are still settled and refunded.
func (r *Registry) RevokeMandate(ctx context.Context, id string) error {
	tenant, err := r.enter(ctx, "the mandate's id", id)
	if err != nil {
		return err
	}
	return r.changeOnRecord(ctx, ofMandate(tenant, id, "revoke", nil), noMandate(tenant, id),
		`UPDATE towpath.mandate SET revoked = true WHERE tenant = $1 AND id = $2 RETURNING true`)
}

// ListMandates returns the tenant's mandates, by id.
func (r *Registry) ListMandates(ctx context.Context) (all []MandateInfo, err error) {
	tenant, err := store.Enter(ctx, r.engine, nil)
	if err != nil {
		return nil, err
	}
	err = r.stores.DB.Query(ctx, `
		SELECT id, currency, ceiling, expires_at, spent, revoked, coalesce(expires_at <= towpath.clock(), false), reserved - (
			SELECT coalesce(sum(amount), 0)::bigint FROM towpath.lapsed_reservation l WHERE l.tenant = m.tenant AND l.mandate = m.id)
		FROM towpath.mandate m WHERE tenant = $1 ORDER BY id`, []any{tenant}, func(row pg.Row) error {
		var m MandateInfo
		err := row.Scan(&m.ID, &m.Currency, &m.Limit, pg.Time(&m.ExpiresAt), &m.Spent, &m.Revoked, &m.Expired, &m.Reserved)
		all = append(all, m)
		return err
	})
	return all, err
}
