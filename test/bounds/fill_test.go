package bounds_test

import (
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// Each table that grows with use, and how to make its row n. The rows share the workload's tenant and names, so that
// neither narrows a search. Odd ones are live but not due, and the first hundred have outlived their retention.
var growing = map[string]string{
	"run": `(pk, tenant, id, workflow, status, queue, priority, input, digest, parent_pk, schedule_id, line_pk, turn, created_at, scheduled_at,
		finished_at, due_at, job_id) OVERRIDING SYSTEM VALUE
		SELECT pk, 'default', id, 'order', CASE WHEN live THEN 'waiting' ELSE 'completed' END, 'workflows', 1, '1', '', pk - 2, id, pk,
		CASE WHEN live THEN 'taken' END, at, at, ended, due, pk`,
	"effect": `(pk, tenant, id, name, status, queue, priority, input, digest, run_pk, compensates, line_pk, turn, created_at, finished_at, due_at, job_id)
		OVERRIDING SYSTEM VALUE
		SELECT pk, 'default', id, 'charge', CASE WHEN live THEN 'retrying' ELSE 'succeeded' END, 'effects', 1, '1', '', pk, pk - 2, pk,
		CASE WHEN live THEN 'taken' END, at, ended, due, pk`,
	"plan": `(pk, tenant, id, name, status, queue, priority, items, steps, digest, run_pk, created_at, finished_at, due_at, job_id) OVERRIDING SYSTEM VALUE
		SELECT pk, 'default', id, 'payout', CASE WHEN live THEN 'pending' ELSE 'completed' END, 'effects', 1, '[1]', 1, '', pk, at, ended, due, pk`,
	"river_job": `(id, kind, args, queue, priority, max_attempts, state, scheduled_at, finalized_at)
		SELECT pk, 'towpath_run', jsonb_build_object('id', pk), CASE WHEN n % 4 = 3 THEN 'unserved' ELSE 'workflows' END, 1, 1,
		(ARRAY['completed', 'scheduled', 'completed', 'available'])[n % 4 + 1]::towpath.river_job_state,
		CASE WHEN n % 4 = 1 THEN due ELSE at END, CASE WHEN NOT live THEN now() END`,
	"journal":          `SELECT pk, 1, 1, '', 'step', 0, 1, 'step', 'completed', 1, 0, NULL, NULL, '1', NULL, NULL, NULL, at, at`,
	"signal":           `(run_pk, kind, name, key, dedupe, payload, sent_at, consumed_at) SELECT pk, 'signal', 'paid', '', id, '1', at, ended`,
	"wake":             `(run_pk, topic, queue, priority, job_id, due_at) SELECT pk, 'cancel', 'unserved', 1, pk, now() + interval '1 day'`,
	"event":            `(tenant, name, key, payload, digest, queue, priority, emitted_at) SELECT 'default', 'shipped', id, '1', '', 'maintenance', 1, at`,
	"event_waiter":     `SELECT pk, 1, 'default', 'shipped', id || '-next'`,
	"follower":         `SELECT 'effect', pk, pk`,
	"chunk":            `SELECT pk, 1, 0, 1, 'words', '', '1'`,
	"run_state":        `SELECT pk, 'stage', '1'`,
	"action":           `(run_pk, effect_pk, action, actor, reason) SELECT pk, pk, 'retry', '', ''`,
	"attempt":          `SELECT pk, 1, '', at, at, at, 'succeeded'`,
	"evidence":         `(tenant, provider, delivery_id, effect_pk, event_type, outcome, proof, resource_id, verifier) SELECT 'default', 'bank', id, pk, '', '', '', '', ''`,
	"resolution":       `(tenant, effect_pk, subject_id, attempt, outcome, actor, source, evidence, reference, note, from_status, to_status, flagged) SELECT 'default', pk, id, 1, '', '', '', '', '', '', '', '', false`,
	"pass":             `(name, compensations, found, queue, priority, created_at) SELECT 'charge', false, 0, 'maintenance', 1, now()`,
	"plan_result":      `SELECT pk, 0, '1'`,
	"line":             `OVERRIDING SYSTEM VALUE SELECT pk, id, 'towpath_effect', 'charge', 1`,
	"line_start":       `SELECT pk, now() + interval '1 day'`,
	"schedule":         `(pk, tenant, id, workflow, next_tick, due_at, job_id) OVERRIDING SYSTEM VALUE SELECT pk, 'default', id, 'order', due, due, pk`,
	"schedule_waiting": `SELECT 1000001 + n % 50 * 2, at, n % 3 = 0`,
	"schedule_skip":    `(tenant, schedule_id, first_tick, last_tick, ticks, reason) SELECT 'default', id, at, at, 1, 'overlap'`,
	"schedule_action":  `(tenant, schedule_id, action, detail, actor, reason) SELECT 'default', id, 'set', '', '', ''`,
}

const oldRows = `
	FROM generate_series(1, $1::integer) n,
	LATERAL (SELECT 1000000 + n AS pk, 'old-' || n AS id, n % 2 = 1 AS live,
	                now() - CASE WHEN n <= 100 THEN interval '40 days' ELSE interval '1 day' END + n * interval '1 s' AS at) a,
	LATERAL (SELECT CASE WHEN NOT live THEN at END AS ended, CASE WHEN live THEN now() + interval '1 day' END AS due) b`

// fill makes the tables large, and leaves their statistics as they were.
func fill(r *testenv.Env) (large map[string]bool) {
	large = map[string]bool{}
	for table, rows := range growing {
		n := 3 * mostRows
		if table == "river_job" { // River leaves the planner free to scan a table that is only some 50 times a batch
			n *= 10
		}
		r.Exec("INSERT INTO towpath."+table+" "+rows+oldRows, n)
		large[table] = true
	}
	return large
}
