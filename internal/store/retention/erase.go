package retention

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/jobs"
)

// Erasure removes users' text now. Rows stay, so their ids stay taken, and so do the records of who did what.

// The runs that have or had an id, and all beneath them. They are locked in order, so that two erasures cannot deadlock.
const treeSQL = `
	WITH RECURSIVE tree AS (
		SELECT pk FROM towpath.run WHERE tenant = $1 AND id = $2
		UNION SELECT pk FROM towpath.run WHERE tenant = $1 AND first_id = $2
		UNION SELECT child.pk FROM tree, LATERAL (SELECT pk FROM towpath.run WHERE parent_pk = tree.pk OFFSET 0) child)
	SELECT pk FROM towpath.run WHERE pk = ANY (ARRAY(SELECT pk FROM tree)) ORDER BY pk FOR UPDATE`

// Erase erases a run, an effect or a plan, and all that it has started. It reports whether there was one.
func Erase(ctx context.Context, tx *pg.Tx, kind jobs.Kind, tenant, id string, by audit.Operator) (found bool, err error) {
	// Compensations come after the effects that they undo, and are locked before them.
	effectsOf, plansOf := `SELECT pk FROM towpath.effect WHERE run_pk = ANY ($1::bigint[]) ORDER BY pk DESC FOR NO KEY UPDATE`,
		`SELECT pk FROM towpath.plan WHERE run_pk = ANY ($1::bigint[]) ORDER BY pk FOR NO KEY UPDATE`
	runs, effects, plans := []int64{}, []int64{}, []int64{}
	lock := func(into *[]int64, statement string, args ...any) {
		if err == nil {
			var pks []int64
			pks, err = pg.Column[int64](ctx, tx, statement, args...)
			*into = append(*into, pks...)
		}
	}
	switch kind {
	case jobs.KindRun:
		// The tree may grow while its locks are awaited.
		for had := -1; len(runs) > had; {
			had, runs = len(runs), runs[:0]
			lock(&runs, treeSQL, tenant, id)
		}
		lock(&effects, effectsOf, runs)
		lock(&plans, plansOf, runs)
	case jobs.KindEffect:
		lock(&effects, `
			SELECT pk FROM towpath.effect WHERE pk = ANY (ARRAY(
				SELECT unnest(ARRAY[pk, compensates, (SELECT pk FROM towpath.effect WHERE compensates = e.pk)])
				FROM towpath.effect e WHERE tenant = $1 AND id = $2)) ORDER BY pk DESC FOR NO KEY UPDATE`, tenant, id)
	default:
		lock(&plans, `SELECT pk FROM towpath.plan WHERE tenant = $1 AND id = $2 FOR NO KEY UPDATE`, tenant, id)
	}
	if err != nil || len(runs)+len(effects)+len(plans) == 0 {
		return false, err
	}

	var obstacle string
	if blocked, err := pg.One(ctx, tx, obstacleSQL, []any{runs, effects, plans}, &obstacle); err != nil {
		return true, err
	} else if blocked {
		return true, fault.New(fault.Conflict, "%q cannot be erased yet, since %s", id, obstacle)
	}
	pieced, err := pg.Column[int64](ctx, tx, `SELECT DISTINCT run_pk FROM towpath.effect WHERE pk = ANY ($1::bigint[]) AND pieces IS NOT NULL`, effects)
	if err == nil {
		err = pg.Exec(ctx, tx, eraseSQL, runs, effects, plans, by.Actor, by.Reason)
	}
	if err != nil {
		return true, err
	}
	return true, dropUnusedPieces(ctx, tx, append(pieced, runs...))
}

// This is a statement of its own, so that it sees what committed while the locks were awaited.
const obstacleSQL = `
	SELECT format('run %s is %s: cancel it, or wait for its end', towpath.quoted(id), status)
	FROM towpath.run WHERE pk = ANY ($1::bigint[]) AND finished_at IS NULL
	UNION ALL
	SELECT format('run %s is about to have a successor', towpath.quoted(id))
	FROM towpath.run WHERE pk = ANY ($1) AND towpath.awaits_successor(pk)
	UNION ALL
	SELECT format('run %s has a compensation that failed: put that right, and acknowledge it', towpath.quoted(id))
	FROM towpath.run WHERE pk = ANY ($1) AND note IS NOT NULL AND NOT ` + audit.RunDealtWith + `
	UNION ALL
	SELECT format('effect %s %s', towpath.quoted(id), CASE
		WHEN flagged AND NOT acknowledged THEN 'is flagged: look into that, and acknowledge it'
		WHEN status = 'dead_letter' AND doubt_from <> 0 THEN 'was given up with its outcome unknown: resolve it'
		ELSE 'is ' || status END)
	FROM towpath.effect WHERE pk = ANY ($2::bigint[]) AND (
		(flagged AND NOT acknowledged) OR status NOT IN ('succeeded', 'cancelled', 'compensated', 'dead_letter')
		OR (status = 'dead_letter' AND doubt_from <> 0 AND NOT acknowledged))
	UNION ALL
	SELECT format('plan %s is %s', towpath.quoted(id), CASE WHEN finished_at IS NULL THEN status ELSE 'flagged: look into that, and acknowledge it' END)
	FROM towpath.plan WHERE pk = ANY ($3::bigint[]) AND (finished_at IS NULL OR ` + audit.PlanFlagged + `)
	UNION ALL
	SELECT format('run %s, which is a fork of it, has a copy of its journal: end that run and erase it first', towpath.quoted(id))
	FROM towpath.run WHERE pk <> ALL ($1) AND erased_at IS NULL AND pk = ANY (ARRAY(SELECT run_pk FROM towpath.fork WHERE source_pk = ANY ($1)))
	UNION ALL
	SELECT format('run %s, which shares its effect, may still need it: end that run and erase it first', towpath.quoted(id))
	FROM towpath.run WHERE pk <> ALL ($1) AND towpath.run_needs(pk, NULL) AND pk = ANY (ARRAY(
		SELECT run_pk FROM towpath.follower WHERE kind = 'effect' AND row_pk = ANY ($2)))
	UNION ALL
	SELECT format('run %s, which started it, may still need it: erase that run instead', towpath.quoted(id))
	FROM towpath.run WHERE pk <> ALL ($1) AND pk = ANY (ARRAY(
		SELECT parent_pk FROM towpath.run WHERE pk = ANY ($1) AND towpath.run_needs(parent_pk, created_at)
		UNION SELECT run_pk FROM towpath.effect WHERE pk = ANY ($2) AND called AND towpath.run_needs(run_pk, created_at)
		UNION SELECT run_pk FROM towpath.plan WHERE pk = ANY ($3) AND towpath.run_needs(run_pk, created_at)))
	LIMIT 1`

const erasedError = `'{"code": "erased", "message": "the error was erased"}'::json`

// An effect becomes a marker, as at the end of its retention, so a dead letter is cancelled first. A discarded job holds its effect's error.
const eraseSQL = `
	WITH runs AS (
		UPDATE towpath.run
		SET input = 'null', output = NULL, error = CASE WHEN error IS NOT NULL THEN ` + erasedError + ` END, note = NULL, headers = NULL, labels = NULL,
		    reopen = NULL, sealed = NULL, steps_under_way = NULL, erased_at = towpath.clock()
		WHERE pk = ANY ($1::bigint[]) AND erased_at IS NULL RETURNING pk, tenant, id),
	journals AS (DELETE FROM towpath.journal WHERE run_pk = ANY ($1)),
	signals AS (DELETE FROM towpath.signal WHERE run_pk = ANY ($1)),
	wakes AS (DELETE FROM towpath.wake WHERE run_pk = ANY ($1)),
	waits AS (DELETE FROM towpath.event_waiter WHERE run_pk = ANY ($1)),
	states AS (DELETE FROM towpath.run_state WHERE run_pk = ANY ($1)),
	tickets AS (DELETE FROM towpath.callback WHERE run_pk = ANY ($1)),
	answers AS (DELETE FROM towpath.callback_answer WHERE run_pk = ANY ($1)),
	chunks AS (DELETE FROM towpath.chunk WHERE run_pk = ANY ($1)),
	streams AS (DELETE FROM towpath.stream WHERE run_pk = ANY ($1)),
	quotes AS (
		UPDATE towpath.action SET reason = CASE WHEN action = 'interrupted' THEN '' ELSE regexp_replace(reason, '(^|; )its value was .*', '') END
		WHERE run_pk = ANY ($1) AND (action = 'interrupted' OR starts_with(action, 'discard '))),

	effects AS (
		UPDATE towpath.effect
		SET epoch = epoch + 1, status = CASE status WHEN 'dead_letter' THEN 'cancelled' ELSE status END, input = NULL, pieces = NULL, headers = NULL, labels = NULL,
		    output = CASE WHEN output::text = '{}' THEN output END, error = CASE WHEN status IN ('dead_letter', 'cancelled') THEN ` + erasedError + ` END,
		    note = 'its input, result and errors were erased', unreadable = false, check_answer = NULL
		WHERE pk = ANY ($2::bigint[]) RETURNING pk, tenant, id),
	attempts AS (UPDATE towpath.attempt SET error = NULL WHERE effect_pk = ANY ($2)),
	evidence AS (UPDATE towpath.evidence SET result = NULL, failure = CASE WHEN failure IS NOT NULL THEN ` + erasedError + ` END WHERE effect_pk = ANY ($2)),

	plans AS (
		UPDATE towpath.plan
		SET items = '[]', headers = NULL, labels = NULL, note = 'its items, results and errors were erased', check_answer = NULL, erased_at = towpath.clock(),
		    state = (replace(state::text, E'\\u0000', E'\\u0020')::jsonb - '{reason,note,stopping,proposed,error}'::text[]
		             || CASE WHEN status = 'failed' THEN jsonb_build_object('error', ` + erasedError + `) ELSE '{}' END)::json
		WHERE pk = ANY ($3::bigint[]) AND erased_at IS NULL RETURNING pk, tenant, id),
	results AS (DELETE FROM towpath.plan_result WHERE plan_pk = ANY ($3)),

	recalled AS (
		UPDATE towpath.lost_attempt l SET output = NULL, error = NULL
		FROM (SELECT tenant, id, true FROM effects UNION ALL SELECT tenant, id, false FROM plans) erased(tenant, id, is_effect)
		WHERE (l.tenant, l.id) = (erased.tenant, erased.id) AND (step < 0) = is_effect),
	batches AS (
		UPDATE towpath.batch_row SET result = NULL, why = 'it was erased', verdict = CASE WHEN verdict IN ('', 'selected') THEN 'skipped' ELSE verdict END
		WHERE (kind, tenant, id) IN (
			SELECT 'run', tenant, id FROM runs UNION ALL SELECT 'effect', tenant, id FROM effects UNION ALL SELECT 'plan', tenant, id FROM plans)),
	jobs AS (
		DELETE FROM towpath.river_job WHERE state = 'discarded' AND cardinality($2 || $3) > 0 AND CASE kind
			WHEN 'towpath_effect' THEN (args ->> 'id')::bigint = ANY ($2) WHEN 'towpath_plan' THEN (args ->> 'id')::bigint = ANY ($3) END)
	INSERT INTO towpath.action (run_pk, effect_pk, plan_pk, action, actor, reason)
	SELECT *, 'erase', $4::text, $5::text FROM (
		SELECT pk, NULL::bigint, NULL::bigint FROM runs UNION ALL SELECT NULL, pk, NULL FROM effects UNION ALL SELECT NULL, NULL, pk FROM plans) erased`
