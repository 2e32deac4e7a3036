package effects

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// OwnProvider is the provider of evidence that Towpath's own workers gathered.
const OwnProvider = "towpath"

// Evidence is what is kept of a provider's evidence: never a raw body or a credential.
type Evidence struct {
	Provider, DeliveryID, EventType string
	Outcome                         Outcome
	Attempt                         int // 0 if it names none
	Proof, ResourceID, Verifier     string
	Result                          []byte
	OccurredAt, ReceivedAt          time.Time

	// These are as in a Finding.
	Failure  string
	Disputed bool
}

// keep stores evidence, and reports whether its delivery is new.
func keep(ctx context.Context, q pg.Querier, e Effect, v Evidence) (added bool, err error) {
	added, err = pg.One(ctx, q, `
		INSERT INTO towpath.evidence (tenant, provider, delivery_id, effect_pk, attempt, event_type, outcome, proof,
		                              resource_id, verifier, result, occurred_at, failure, disputed)
		SELECT $1::text, $2::text, $3::text, $4::bigint, nullif($5::integer, 0), $6::text, $7::text, $8::text, $9::text, $10::text,
		       CASE WHEN NOT erased THEN nullif($11::text, '')::json END, $12::timestamptz,
		       CASE WHEN erased AND $13::text <> '' THEN '{"code": "erased", "message": "the error was erased"}' ELSE nullif($13, '')::json END, $14::boolean
		FROM (SELECT EXISTS (SELECT FROM towpath.action WHERE effect_pk = $4 AND action = 'erase')) AS effect(erased)
		ON CONFLICT (tenant, provider, delivery_id) DO NOTHING RETURNING true`,
		[]any{
			e.Tenant, v.Provider, v.DeliveryID, e.PK, v.Attempt, v.EventType, string(v.Outcome), fault.Text(v.Proof),
			fault.Text(v.ResourceID), v.Verifier, string(v.Result), pg.NullTime(v.OccurredAt), v.Failure, v.Disputed,
		}, new(bool))
	if err != nil || added {
		return added, err
	}
	// A statement of its own, since the insert's snapshot cannot see a row that it waited for.
	var pk int64
	var outcome string
	_, err = pg.One(ctx, q, `SELECT effect_pk, outcome FROM towpath.evidence WHERE tenant = $1 AND provider = $2 AND delivery_id = $3`,
		[]any{e.Tenant, v.Provider, v.DeliveryID}, &pk, &outcome)
	switch {
	case err != nil:
		return false, err
	case pk != e.PK:
		return false, fault.New(fault.Conflict, "delivery %q of %q was about another effect, so it cannot be about %q", v.DeliveryID, v.Provider, e.ID)
	case Outcome(outcome) != v.Outcome:
		return false, fault.New(fault.Conflict, "delivery %q of %q said %s, so it cannot say %s", v.DeliveryID, v.Provider, outcome, v.Outcome)
	}
	return false, nil
}

// sinceFailed reports whether a provider's success is about a call that is known to have failed for good. Webhooks come in any order.
func sinceFailed(ctx context.Context, q pg.Querier, e Effect, f Finding) (bool, error) {
	if f.Outcome != OutcomeSucceeded || f.ByPerson || f.Reference == "" {
		return false, nil
	}
	return pg.One(ctx, q, `SELECT FROM towpath.evidence WHERE effect_pk = $1 AND resource_id = $2 AND failure IS NOT NULL LIMIT 1`,
		[]any{e.PK, fault.Text(f.Reference)})
}

// IDByReference returns the id of a tenant's effect that has one of these names and one of these references, or "".
// While one without a reference is unknown or under way, that may be it, and the error is Pending.
func (s *Store) IDByReference(ctx context.Context, tenant string, names []string, references ...string) (id string, err error) {
	// OFFSET 0 keeps the planner from walking all of a tenant's effects in the hope of an early match.
	unnamed := false
	_, err = pg.One(ctx, s.db, `
		SELECT coalesce((SELECT id FROM unnest($3::text[]) AS wanted, LATERAL (
		                     SELECT tenant, id, name FROM towpath.effect
		                     WHERE left(reference, 200) COLLATE "C" = left(wanted, 200) AND reference = wanted OFFSET 0) e
		                 WHERE tenant = $1 AND name = ANY ($2::text[]) LIMIT 1), ''),
		       EXISTS (SELECT FROM towpath.effect
		               WHERE status IN ('unknown', 'running') AND tenant = $1 AND name = ANY ($2::text[]) AND reference IS NULL)`,
		[]any{tenant, names, references}, &id, &unnamed)
	if err == nil && id == "" && unnamed {
		return "", fault.New(fault.Pending, "it may be about a call whose outcome is not known yet: deliver it again later")
	}
	return id, err
}

// KeepLateSuccess stores, as evidence, a success that came too late to count.
func (s *Store) KeepLateSuccess(ctx context.Context, e Effect, worker string, r Report) error {
	v := Evidence{
		Provider: OwnProvider, DeliveryID: fmt.Sprintf("attempt:%d:%d", e.PK, r.Attempt), EventType: "late_success",
		Outcome: OutcomeSucceeded, Attempt: r.Attempt, Proof: fmt.Sprintf("the handler's report of attempt %d", r.Attempt),
		ResourceID: r.Reference, Verifier: worker, Result: []byte(r.Output),
	}
	for retry := 3; ; retry++ {
		_, err := keep(ctx, s.db, e, v)
		if err == nil || pg.Permanent(err) || pg.Pause(ctx, retry, time.Second) != nil {
			return err
		}
	}
}

// Evidence returns what is kept about some effects, by PK and in order.
func (s *Store) Evidence(ctx context.Context, withResults bool, pks ...int64) (map[int64][]Evidence, error) {
	all := map[int64][]Evidence{}
	err := s.db.Query(ctx, `
		SELECT effect_pk, provider, delivery_id, event_type, outcome, coalesce(attempt, 0), proof, resource_id, verifier,
		       CASE WHEN $2 THEN result::text END, occurred_at, received_at, coalesce(failure::text, ''), disputed
		FROM towpath.evidence WHERE effect_pk = ANY ($1::bigint[]) ORDER BY effect_pk, pk`, []any{pks, withResults}, func(row pg.Row) error {
		var pk int64
		var v Evidence
		err := row.Scan(&pk, &v.Provider, &v.DeliveryID, &v.EventType, (*string)(&v.Outcome), &v.Attempt, &v.Proof,
			&v.ResourceID, &v.Verifier, &v.Result, pg.Time(&v.OccurredAt), pg.Time(&v.ReceivedAt), &v.Failure, &v.Disputed)
		all[pk] = append(all[pk], v)
		return err
	})
	return all, err
}
