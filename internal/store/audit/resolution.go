package audit

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Resolution records what became of one attempt, and how that is known. The database refuses to change one.
type Resolution struct {
	Tenant, SubjectID string // the id of the effect or the plan, which the record outlives

	EffectPK int64 // or else:
	PlanPK   int64
	Step     int

	Attempt                       int
	Outcome                       string
	Actor, Source, Evidence, Note string
	Reference                     string // the provider's own id for the call
	From, To                      string // statuses
	Flagged                       bool   // it contradicts what was known
}

const insertResolution = `
	INSERT INTO towpath.resolution (tenant, subject_id, effect_pk, plan_pk, step, attempt, outcome,
	                                actor, source, evidence, note, reference, from_status, to_status, flagged)`

// RecordResolution adds the record.
func RecordResolution(ctx context.Context, tx pg.Querier, r Resolution) error {
	var effectPK, planPK *int64
	var step *int
	if r.EffectPK != 0 {
		effectPK = &r.EffectPK
	} else {
		planPK, step = &r.PlanPK, &r.Step
	}
	return pg.Exec(ctx, tx, insertResolution+` VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		r.Tenant, r.SubjectID, effectPK, planPK, step, r.Attempt, r.Outcome,
		fault.Text(r.Actor), fault.Text(r.Source), fault.Text(r.Evidence), fault.Text(r.Note), fault.Text(r.Reference),
		r.From, r.To, r.Flagged)
}

// A plan moves on without an attempt's answer only by a resolution, so a late success can contradict nothing else.
const flagPlanSQL = insertResolution + `
	SELECT tenant, id, NULL, pk, $2, $3, 'succeeded', $4, 'late_success', 'the handler''s own report',
	       'the step succeeded after it had been resolved otherwise', $5, status, status, true
	FROM towpath.plan WHERE pk = $1 AND created_at = $6 AND (
		SELECT bool_or(outcome <> 'succeeded') AND NOT bool_or(flagged)
		FROM towpath.resolution WHERE plan_pk = $1 AND step = $2 AND attempt = $3)
	RETURNING true`

// FlagPlanSuccess records, once, that an attempt of a plan's step succeeded, if that contradicts a resolution.
func FlagPlanSuccess(ctx context.Context, q pg.Querier, pk int64, createdAt time.Time, step, attempt int, worker, reference string) (flagged bool, err error) {
	return pg.One(ctx, q, flagPlanSQL, []any{pk, step, attempt, worker, fault.Text(reference), createdAt}, nil)
}
