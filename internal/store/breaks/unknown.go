package breaks

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
)

// These are conditions on an unknown effect or plan: it is so because of a break, and nothing has been sent since.
const (
	doubtedEffectSQL = `status = 'unknown' AND break_pk > 0 AND (
		SELECT worker = '' FROM towpath.attempt WHERE effect_pk = effect.pk AND number = effect.attempt)`
	doubtedPlanSQL = `status = 'unknown' AND lost_step = (state ->> 'done')::integer AND lost_step_break > break_pk`
)

// Subject is an effect, or a plan at a step, that a break has made unknown.
type Subject struct {
	Tenant, ID    string
	Plan          bool
	Step, Attempt int
}

// Doubted returns what is unknown only because of breaks that have been dismissed.
func Doubted(ctx context.Context, q pg.Querier) (all []Subject, err error) {
	err = q.Query(ctx, `
		SELECT tenant, id, false, 0, attempt FROM towpath.effect
		WHERE `+doubtedEffectSQL+` AND doubt_from = attempt
		  AND NOT EXISTS (SELECT FROM towpath.lost_attempt l WHERE (l.tenant, l.id, l.step) = (effect.tenant, effect.id, -1))
		  AND NOT EXISTS (SELECT FROM towpath.break b WHERE b.pk <= effect.break_pk AND verdict = 'doubt' AND dismissed_at IS NULL
		                  AND towpath.could_have_sent(b, effect.pk))
		  AND EXISTS (SELECT FROM towpath.break WHERE pk = effect.break_pk AND dismissed_at IS NOT NULL)
		UNION ALL
		SELECT tenant, id, true, lost_step, (state ->> 'attempt')::integer FROM towpath.plan
		WHERE `+doubtedPlanSQL+` AND towpath.plan_loss(pk, lost_step) ->> 'until' IS NULL
		  AND NOT EXISTS (SELECT FROM towpath.lost_attempt l WHERE (l.tenant, l.id, l.step) = (plan.tenant, plan.id, plan.lost_step))
		  AND EXISTS (SELECT FROM towpath.break WHERE pk = plan.lost_step_break AND dismissed_at IS NOT NULL)`, nil, func(row pg.Row) error {
		var s Subject
		err := row.Scan(&s.Tenant, &s.ID, &s.Plan, &s.Step, &s.Attempt)
		all = append(all, s)
		return err
	})
	return all, err
}

// The attempts that were under way at a break become unknown within the hour. The longer
// nothing new has, the less often its provider is asked.
const takeRoundSQL = `
	WITH newest AS (
		SELECT b.pk, b.lost_until, greatest(
			(SELECT max(unknown_since) FROM towpath.effect
			 WHERE status = 'unknown' AND (break_pk > 0 OR unknown_since BETWEEN b.lost_from AND b.lost_until + interval '1 h')),
			(SELECT max(unknown_at) FROM towpath.plan
			 WHERE status = 'unknown' AND (lost_step IS NOT NULL OR unknown_at BETWEEN b.lost_from AND b.lost_until + interval '1 h'))) AS at
		FROM towpath.break b WHERE pk = (SELECT last_break FROM towpath.server WHERE only_row)),
	taken AS (
		UPDATE towpath.break b
		SET passed_at = towpath.clock()
		FROM newest
		WHERE b.pk = newest.pk AND at IS NOT NULL
		  AND passed_at <= towpath.clock() - least(greatest((towpath.clock() - at) / 8, interval '1 s'), interval '10 min')
		  AND NOT EXISTS (SELECT FROM towpath.pass WHERE due_at IS NOT NULL AND tenant IS NULL AND effect_pk IS NULL)
		RETURNING true)
	SELECT EXISTS (SELECT FROM newest WHERE at IS NOT NULL),
	       EXISTS (SELECT FROM newest WHERE greatest(at, lost_until) > towpath.clock() - interval '5 min'), EXISTS (SELECT FROM taken)`

// TakePass reports whether a break has left anything unknown, whether that or the break is recent, and whether it
// is this caller's turn to have providers asked.
func TakePass(ctx context.Context, tx *pg.Tx) (anyUnknown, recent, due bool, err error) {
	_, err = pg.One(ctx, tx, takeRoundSQL, nil, &anyUnknown, &recent, &due)
	return anyUnknown, recent, due, err
}
