package effects

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Resolution is an audit record. The database refuses to change one.
type Resolution struct {
	Attempt                       int
	Outcome                       Outcome
	Actor, Source, Evidence, Note string
	From, To                      Status
	Flagged                       bool
	At                            time.Time
}

// Audit adds the record of a resolution.
func Audit(ctx context.Context, tx *pg.Tx, e Effect, r Resolution) error {
	return pg.Exec(ctx, tx, `
		INSERT INTO towpath.resolution (tenant, effect_pk, effect_id, attempt, outcome, actor, source, evidence, note,
		                                from_status, to_status, flagged)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		e.Tenant, e.PK, e.ID, r.Attempt, string(r.Outcome), r.Actor, r.Source, r.Evidence, r.Note, string(r.From), string(r.To), r.Flagged)
}

// Resolutions returns the audit records of some effects, by PK and in order.
func (s *Store) Resolutions(ctx context.Context, pks ...int64) (map[int64][]Resolution, error) {
	all := map[int64][]Resolution{}
	err := s.db.Query(ctx, `
		SELECT effect_pk, attempt, outcome, actor, source, evidence, note, from_status, to_status, flagged, resolved_at
		FROM towpath.resolution WHERE effect_pk = ANY ($1::bigint[]) ORDER BY effect_pk, pk`, []any{pks}, func(row pg.Row) error {
		var pk int64
		var r Resolution
		err := row.Scan(&pk, &r.Attempt, (*string)(&r.Outcome), &r.Actor, &r.Source, &r.Evidence, &r.Note,
			(*string)(&r.From), (*string)(&r.To), &r.Flagged, pg.Time(&r.At))
		all[pk] = append(all[pk], r)
		return err
	})
	return all, err
}

// NoteAction records who retried, cancelled or compensated an effect.
func NoteAction(ctx context.Context, q pg.Querier, pk int64, action, actor, reason string) error {
	return pg.Exec(ctx, q, `INSERT INTO towpath.action (effect_pk, action, actor, reason) VALUES ($1, $2, $3, $4)`, pk, action, actor, reason)
}

// KeepLateSuccess stores, as evidence, a success that came too late to count.
func (s *Store) KeepLateSuccess(ctx context.Context, e Effect, worker string, r Report) error {
	for retry := 3; ; retry++ {
		err := pg.Exec(ctx, s.db, `
			INSERT INTO towpath.evidence (tenant, provider, delivery_id, effect_pk, attempt, event_type, outcome, reference,
			                              resource_id, verifier, result, occurred_at)
			VALUES ($1, 'towpath', $2, $3, $4, 'late_success', 'succeeded', $2, $5, $6, $7::text::json, towpath.clock())
			ON CONFLICT DO NOTHING`,
			e.Tenant, fmt.Sprintf("attempt:%d:%d", e.PK, r.Attempt), e.PK, r.Attempt, fault.Text(r.Reference), worker, r.Output)
		if err == nil || pg.Hopeless(err) || pg.Pause(ctx, retry, time.Second) != nil {
			return err
		}
	}
}
