package retention

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// newSubject pages through the index (name, at, pk) that holds the rows of which indexed is true.
// Each is locked and tested again, as r, and is doomed if expendable holds. Then comes a list of CTEs that deletes.
func newSubject(what string, kind jobs.Kind, table, name, at, indexed, expendable, deletion string) subject {
	return subject{
		what: what, kind: kind,
		nextName: fmt.Sprintf(`SELECT %[2]s FROM towpath.%[1]s WHERE %[2]s > $1 AND %[4]s ORDER BY %[2]s, %[3]s LIMIT 1`, table, name, at, indexed),
		batch: fmt.Sprintf(`
			WITH page AS MATERIALIZED (
				SELECT %[3]s AS at, pk FROM towpath.%[1]s
				WHERE %[2]s = $5 AND %[4]s AND %[3]s < $1 AND (%[3]s, pk) > ($2, $3) ORDER BY %[3]s, pk LIMIT $4),
			doomed AS MATERIALIZED (
				SELECT r.pk FROM page, LATERAL (
					SELECT pk FROM towpath.%[1]s r WHERE pk = page.pk AND (%[4]s AND %[3]s < $1 AND %[5]s) IS TRUE
					FOR UPDATE SKIP LOCKED) r %[7]s),
			%[6]s
			SELECT at, pk, (SELECT count(*) FROM doomed) FROM page ORDER BY at DESC, pk DESC LIMIT 1`,
			table, name, at, indexed, expendable, deletion, onceLocked[table]),
	}
}

// onceLocked is for what may have committed between a batch's snapshot and its lock.
var onceLocked = map[string]string{
	"run":    `WHERE NOT towpath.awaits_successor(r.pk) AND NOT towpath.forks_need(r.pk)`,
	"effect": `WHERE NOT towpath.followers_need('effect', r.pk)`,
}

const doomed = `ANY (ARRAY(SELECT pk FROM doomed))`

// A finished run has a note only if a compensation failed. It also stays while anything that it
// started needs an operator, who will want its history, and may have to retry it.
var finishedRuns = newSubject("runs", jobs.KindRun, "run", "workflow", "finished_at", `finished_at IS NOT NULL`, `
	note IS NULL AND NOT towpath.run_needs(parent_pk, created_at)
	AND NOT EXISTS (
		SELECT FROM towpath.effect e WHERE e.run_pk = r.pk AND (e.flagged OR e.status || '' NOT IN ('succeeded', 'cancelled', 'compensated')))
	AND NOT EXISTS (SELECT FROM towpath.plan p WHERE p.run_pk = r.pk AND p.finished_at IS NULL)`, `
	deleted AS (DELETE FROM towpath.run WHERE pk = `+doomed+`),
	noted AS (INSERT INTO towpath.remains SELECT 'towpath_run', pk FROM doomed)`)

// An effect's row stays, as the marker. So its id is never free for an instant, and an enqueue from any
// source meets the same unique index as before.
// An effect that was compensated is as old as its compensation. A cancelled compensation is a failed one.
// One that an operator acted on is as old as that, or an old dead letter's cancellation would be forgotten at once.
var finishedEffects = newSubject("effects", jobs.KindEffect, "effect", "name", "finished_at",
	`status IN ('succeeded', 'cancelled', 'compensated') AND input IS NOT NULL`, `
	NOT flagged AND (compensates IS NULL OR status = 'succeeded') AND NOT (called AND towpath.run_needs(run_pk, created_at))
	AND NOT EXISTS (SELECT FROM towpath.effect u WHERE u.compensates = r.pk AND (u.flagged OR (u.finished_at < $1) IS NOT TRUE))
	AND NOT EXISTS (SELECT FROM towpath.action a WHERE a.effect_pk = r.pk AND a.taken_at >= $1)`, `
	followers AS (DELETE FROM towpath.follower WHERE kind = 'effect' AND row_pk = `+doomed+`),
	pieced AS (
		INSERT INTO towpath.remains SELECT DISTINCT '`+unusedPieces+`', run_pk FROM towpath.effect WHERE pk = `+doomed+` AND pieces IS NOT NULL
		ON CONFLICT (kind, row_pk) DO UPDATE SET kind = excluded.kind),
	emptied AS (UPDATE towpath.effect e SET `+markerSQL+` WHERE pk = `+doomed+`),
	attempts AS (DELETE FROM towpath.attempt WHERE effect_pk = `+doomed+`),
	actions AS (DELETE FROM towpath.action WHERE effect_pk = `+doomed+`),
	unaudited AS (
		DELETE FROM towpath.evidence v
		WHERE effect_pk = `+doomed+` AND NOT EXISTS (SELECT FROM towpath.resolution WHERE effect_pk = v.effect_pk))`)

// A plan that was given up with a step's outcome unknown is a dead letter, and one that a late success contradicts is flagged.
var finishedPlans = newSubject("plans", jobs.KindPlan, "plan", "name", "finished_at", `finished_at IS NOT NULL`, `
	NOT towpath.run_needs(run_pk, created_at)
	AND NOT EXISTS (SELECT FROM towpath.resolution s WHERE s.plan_pk = r.pk AND (s.flagged OR s.outcome = 'dead_letter'))`, `
	deleted AS (DELETE FROM towpath.plan WHERE pk = `+doomed+` RETURNING tenant, id),
	-- The id is free again, and a new plan must not inherit what a worker recalled of this one.
	forgotten AS (DELETE FROM towpath.lost_attempt l USING deleted d WHERE (l.tenant, l.id) = (d.tenant, d.id) AND step >= 0),
	noted AS (INSERT INTO towpath.remains SELECT 'towpath_plan', pk FROM doomed)`)

var emittedEvents = newSubject("events", jobs.KindEvent, "event", "name", "emitted_at", `due_at IS NULL`, `
	NOT EXISTS (
		SELECT FROM towpath.event_waiter w WHERE (w.tenant, w.name, w.key) = (r.tenant, r.name, r.key) AND towpath.run_needs(w.run_pk, NULL))`, `
	deleted AS (DELETE FROM towpath.event WHERE pk = `+doomed+`)`)

// A run that keeps continuing as new never finishes, yet replay never reads its earlier generations.
// Their rows go once they are old, with the signals that they consumed, unless those drop duplicates.
// A batch works on one run, and the cursor stays on that while it has more to give.
var oldGenerations = subject{
	what: "generations", kind: jobs.KindRun,
	nextName: `SELECT workflow FROM towpath.run WHERE workflow > $1 AND continued_at IS NOT NULL ORDER BY workflow, continued_at LIMIT 1`,
	batch: `
		WITH page AS MATERIALIZED (
			SELECT continued_at AS at, pk, journal_from, (
				SELECT seq <= journal_from AND recorded_at < $1 FROM towpath.journal WHERE run_pk = r.pk ORDER BY seq LIMIT 1)
				AND finished_at IS NULL AND NOT towpath.forks_need(pk) AS stale
			FROM towpath.run r WHERE workflow = $5 AND continued_at IS NOT NULL AND (continued_at, pk) > ($2, $3)
			ORDER BY continued_at, pk LIMIT $4),
		first AS MATERIALIZED (SELECT * FROM page WHERE stale ORDER BY at, pk LIMIT 1),
		trimmed AS (
			DELETE FROM towpath.journal WHERE ctid = ANY (ARRAY(
				SELECT j.ctid FROM first, LATERAL (
					SELECT ctid, recorded_at FROM towpath.journal WHERE run_pk = first.pk AND seq <= first.journal_from
					ORDER BY seq LIMIT ` + rowsAtOnce + ` FOR UPDATE SKIP LOCKED) j
				WHERE j.recorded_at < $1))
			RETURNING ref),
		consumed AS (
			DELETE FROM towpath.signal
			WHERE pk = ANY (ARRAY(SELECT ref FROM trimmed)) AND run_pk + 0 = (SELECT pk FROM first) AND dedupe IS NULL
			  AND consumed_at < least($1, (SELECT at FROM first)))
		SELECT at, pk - (stale IS TRUE AND EXISTS (SELECT FROM trimmed))::integer, 0 FROM page
		ORDER BY stale IS TRUE DESC, CASE WHEN stale THEN at END, CASE WHEN stale THEN pk END, at DESC, pk DESC LIMIT 1`,
}

// How many rows of one dependent table a statement deletes.
const rowsAtOnce = "2000"

var dependents = []struct {
	kind          jobs.Kind
	table, column string
}{
	{jobs.KindRun, "journal", "run_pk"},
	{jobs.KindRun, "signal", "run_pk"},
	{jobs.KindRun, "wake", "run_pk"},
	{jobs.KindRun, "event_waiter", "run_pk"},
	{jobs.KindRun, "run_state", "run_pk"},
	{jobs.KindRun, "callback", "run_pk"},
	{jobs.KindRun, "callback_answer", "run_pk"},
	{jobs.KindRun, "action", "run_pk"},
	{jobs.KindRun, "chunk", "run_pk"},
	{jobs.KindRun, "stream", "run_pk"},
	{jobs.KindRun, "fork", "run_pk"},
	{jobs.KindPlan, "plan_result", "plan_pk"},
	{jobs.KindPlan, "action", "plan_pk"},
}

// unusedPieces is the kind of remains that a run is if effects that had its pieces have become markers.
const unusedPieces = "pieces"

// clearRemains deletes the other rows of deleted runs and plans.
func (c cleaner) clearRemains(ctx context.Context) error {
	for _, kind := range []jobs.Kind{jobs.KindRun, jobs.KindPlan, unusedPieces} {
		for more := true; more; {
			err := c.db.Transact(ctx, func(tx *pg.Tx) (err error) {
				more, err = clearSome(ctx, tx, kind)
				return err
			})
			if err != nil {
				return fmt.Errorf("delete the rows of deleted runs and plans: %w", err)
			}
		}
	}
	return nil
}

func clearSome(ctx context.Context, tx *pg.Tx, kind jobs.Kind) (more bool, err error) {
	pks, err := pg.Column[int64](ctx, tx, `SELECT row_pk FROM towpath.remains WHERE kind = $1 ORDER BY row_pk LIMIT $2 FOR UPDATE SKIP LOCKED`,
		string(kind), batchSize)
	if err != nil || len(pks) == 0 {
		return false, err
	}
	for _, d := range dependents {
		if d.kind != kind {
			continue
		}
		var full bool
		if _, err := pg.One(ctx, tx, fmt.Sprintf(`
			WITH deleted AS (
				DELETE FROM towpath.%[1]s WHERE ctid = ANY (ARRAY(SELECT ctid FROM towpath.%[1]s WHERE %[2]s = ANY ($1::bigint[]) LIMIT %[3]s))
				RETURNING true)
			SELECT count(*) = %[3]s FROM deleted`, d.table, d.column, rowsAtOnce), []any{pks}, &full); err != nil || full {
			return true, err
		}
	}
	if kind == unusedPieces {
		if err := dropUnusedPieces(ctx, tx, pks); err != nil {
			return true, err
		}
	}
	if kind == jobs.KindRun {
		if full, err := unlinkMarkers(ctx, tx, pks); err != nil || full {
			return true, err
		}
		// A run that shared an effect goes on wanting it, or another run could undo what it relied on.
		if err := pg.Exec(ctx, tx, `DELETE FROM towpath.follower WHERE run_pk + 0 = ANY ($1::bigint[]) AND wants IS NOT TRUE`, pks); err != nil {
			return true, err
		}
	}
	return true, pg.Exec(ctx, tx, `DELETE FROM towpath.remains WHERE kind = $1 AND row_pk = ANY ($2::bigint[])`, string(kind), pks)
}

func dropUnusedPieces(ctx context.Context, tx *pg.Tx, runs []int64) error {
	return pg.Exec(ctx, tx, `SELECT towpath.drop_unused_pieces(run) FROM (SELECT unnest($1::bigint[]) AS run ORDER BY 1) runs`, runs)
}

// A record goes only after its subject has, and an effect's evidence with the last of its records.
const auditSQL = `
	WITH page AS MATERIALIZED (
		SELECT resolved_at AS at, pk FROM towpath.resolution
		WHERE resolved_at < $1 AND (resolved_at, pk) > ($2, $3) ORDER BY resolved_at, pk LIMIT $4),
	deleted AS (
		DELETE FROM towpath.resolution s WHERE pk = ANY (ARRAY(SELECT pk FROM page))
		  AND NOT EXISTS (SELECT FROM towpath.effect WHERE pk = s.effect_pk AND (input IS NOT NULL OR flagged))
		  AND NOT EXISTS (SELECT FROM towpath.plan WHERE pk = s.plan_pk)
		RETURNING pk, effect_pk),
	unaudited AS (
		DELETE FROM towpath.evidence v WHERE effect_pk = ANY (ARRAY(SELECT effect_pk FROM deleted))
		  AND NOT EXISTS (SELECT FROM towpath.resolution WHERE effect_pk = v.effect_pk AND pk <> ALL (ARRAY(SELECT pk FROM deleted))))
	SELECT at, pk, (SELECT count(*) FROM deleted) FROM page ORDER BY at DESC, pk DESC LIMIT 1`

func (c cleaner) expireAudit(ctx context.Context, count *int) error {
	for at := (cursor{}); c.Audit != 0 && !at.ended; {
		err := c.db.Transact(ctx, func(tx *pg.Tx) error {
			// The lock keeps two clean-ups from each leaving the evidence to the other.
			var cutoff time.Time
			if _, err := pg.One(ctx, tx, `
				SELECT towpath.clock() - $1::bigint * interval '1 microsecond'
				FROM set_config('towpath_retention.audit', 'on', true), pg_advisory_xact_lock('towpath.resolution'::regclass::oid::integer, 0)`,
				[]any{c.Audit.Microseconds()}, &cutoff); err != nil {
				return err
			}
			return at.step(ctx, tx, auditSQL, count, cutoff)
		})
		if err != nil {
			return fmt.Errorf("delete old audit records: %w", err)
		}
	}
	return nil
}
