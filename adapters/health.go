package adapters

import (
	"context"
	"encoding/json"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
)

const (
	signalWebhook = "webhook"
	signalQuery   = "query"
)

// The codes of a health row. A provider's own words never go there.
const (
	codeOK               = "ok"
	codePreviousSecret   = "previous_secret"
	codeNotReady         = "not_ready"
	codeNoSecret         = "no_secret"
	codeBadCredential    = "bad_credential" //nolint:gosec // a code, not a credential
	codeForeignReference = "foreign_reference"
	codeMoved            = "moved"
	codeRefused          = "refused"
	codeFailed           = "failed"
)

// Health is how one of a tenant's signals from a provider has been doing.
type Health struct {
	Adapter   string `json:"adapter"`
	Signal    string `json:"signal"` // "webhook" or "query"
	Successes int64  `json:"successes"`
	Failures  int64  `json:"failures"`
	// Code is how the last one went: ok, previous_secret (it worked, but only with that), not_ready,
	// no_secret, bad_credential, foreign_reference, moved (the call went to another URL or under another
	// secret than the query), refused or failed. It is empty before the first.
	Code          string    `json:"code"`
	LastSuccessAt time.Time `json:"last_success_at,omitzero"`
	// Stale means that the last success is older than the contract allows. A query is
	// only made for an unknown effect, so it is stale only while one has waited that long.
	Stale bool `json:"stale"`
}

// noteHealth adds no row for a tenant with no installation, since anyone can post to any tenant's path.
func (b *boundary) noteHealth(ctx context.Context, tenant, signal, code string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	err := b.stores.DB.Transact(ctx, func(tx *pg.Tx) error {
		return pg.Exec(ctx, tx, `
			INSERT INTO towpath.adapter_health AS h (adapter, tenant, signal, code, successes, failures, last_success_at, updated_at)
			SELECT $1, $2, $3, $4, $5::boolean::integer, (NOT $5)::integer, CASE WHEN $5 THEN now END, now FROM towpath.clock() AS now
			WHERE EXISTS (SELECT FROM towpath.installation WHERE tenant = $2 AND adapter = $1)
			ON CONFLICT (adapter, tenant, signal) DO UPDATE
			SET code = excluded.code, successes = h.successes + excluded.successes, failures = h.failures + excluded.failures,
			    last_success_at = greatest(h.last_success_at, excluded.last_success_at), updated_at = excluded.updated_at`,
			b.d.ID, tenant, signal, code, code == codeOK || code == codePreviousSecret)
	})
	if err != nil {
		b.stores.Log.Warn("could not record an adapter's health", zap.String("adapter", b.d.ID), zap.Error(err))
	}
}

// Since is when a signal began to be expected.
const healthSQL = `
	SELECT a.id, a.descriptor::text, s.signal, coalesce(h.successes, 0), coalesce(h.failures, 0), coalesce(h.code, ''),
	       h.last_success_at, towpath.clock(),
	       CASE s.signal WHEN 'webhook' THEN i.enabled_at ELSE (
	           SELECT min(unknown_since) FROM towpath.effect WHERE status = 'unknown' AND tenant = $1
	           AND name = ANY (ARRAY(SELECT name FROM towpath.adapter_effect WHERE adapter = a.id))) END AS since
	FROM (SELECT adapter, min(switched_at) FILTER (WHERE enabled) AS enabled_at FROM towpath.installation WHERE tenant = $1 GROUP BY 1) i
	JOIN towpath.adapter a ON a.id = i.adapter
	JOIN (VALUES ('webhook'), ('query')) s(signal) ON a.descriptor -> s.signal IS NOT NULL
	LEFT JOIN towpath.adapter_health h ON h.adapter = a.id AND h.tenant = $1 AND h.signal = s.signal
	ORDER BY 1, 3`

// Health returns a row for each signal of each adapter that the tenant has installed.
func (r *Registry) Health(ctx context.Context) (all []Health, err error) {
	tenant, err := store.Enter(ctx, r.engine, nil)
	if err != nil {
		return nil, err
	}
	err = r.stores.DB.Reader().Query(ctx, healthSQL, []any{tenant}, func(row pg.Row) error {
		var h Health
		var stored []byte
		var now, since time.Time
		err := row.Scan(&h.Adapter, &stored, &h.Signal, &h.Successes, &h.Failures, &h.Code, pg.Time(&h.LastSuccessAt), pg.Time(&now), pg.Time(&since))
		if err != nil {
			return err
		}
		var d Descriptor
		if err := json.Unmarshal(stored, &d); err != nil {
			return err
		}
		limit := d.staleAfter(h.Signal)
		h.Stale = !since.IsZero() && now.Sub(since) > limit && now.Sub(h.LastSuccessAt) > limit
		all = append(all, h)
		return nil
	})
	return all, err
}

func (d Descriptor) staleAfter(signal string) time.Duration {
	if signal == signalWebhook {
		return d.Webhook.StaleAfter
	}
	return d.Query.StaleAfter
}
