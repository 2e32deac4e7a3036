// Package seedtest fills a schema with a long past, for tests and benchmarks of what reads it.
package seedtest

import (
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// The tenants and names that Fill uses. Those of the first rows are never used again,
// which is the hard case for a list that starts at the newest.
const (
	BigTenant   = "default"   // has nine rows in ten
	SmallTenant = "tenant-10" // one of 100 that share the rest
	OldTenant   = "retired"   // has the first row in 50

	CommonName = "name-1" // of a workflow, an effect, a plan and an event: one of 20
	RareName   = "legacy" // of 10 early rows of the big tenant
)

// Rows are numbered from 1, over 30 days. Row n is run-n, effect-n and so on, and that effect is of that run.
const rows = `
	(SELECT n, CASE WHEN n <= $1 / 50 THEN 'retired' WHEN n % 10 = 0 THEN 'tenant-' || n / 10 % 100 ELSE 'default' END AS tenant,
	        CASE WHEN n - $1 / 50 BETWEEN 1 AND 10 THEN 'legacy' ELSE 'name-' || n / 7 % 20 END AS name,
	        abs(hashint4(n) % 1000) AS luck, n > $1 - $1 / 100 AS recent, now() - interval '30 days' * (1 - n::float / $1) AS at,
	        json_build_object('order', n, 'customer', md5(n::text), 'note', repeat('x', 100)) AS doc
	 FROM generate_series(1, $1::integer) AS n) seed`

var statements = []string{`
	INSERT INTO towpath.run (pk, tenant, id, workflow, status, queue, priority, input, digest, output, error, parent_pk,
	                         created_at, scheduled_at, started_at, finished_at, due_at) OVERRIDING SYSTEM VALUE
	SELECT n, tenant, 'run-' || n, name, status, 'workflows', 1, doc, sha256(n::text::bytea), CASE WHEN status = 'completed' THEN doc END,
	       CASE WHEN status IN ('failed', 'blocked') THEN '{"code":"error","message":"the warehouse said no"}'::json END,
	       CASE WHEN n % 1000 BETWEEN 2 AND 9 THEN n - n % 1000 + 1 END, at, at, CASE WHEN status <> 'pending' THEN at END,
	       CASE WHEN status IN ('completed', 'failed', 'cancelled', 'terminated') THEN at + interval '2 s' END,
	       CASE WHEN status = 'pending' THEN at END
	FROM ` + rows + `, LATERAL (SELECT CASE
		WHEN recent AND luck < 900 THEN 'pending' WHEN luck < 100 THEN 'waiting' WHEN luck < 130 THEN 'failed' WHEN luck < 140 THEN 'cancelled'
		WHEN luck = 140 THEN 'blocked' WHEN luck = 141 THEN 'terminated' ELSE 'completed' END) AS s(status)`, `

	INSERT INTO towpath.effect (pk, tenant, id, name, status, queue, priority, input, digest, output, run_pk, attempt, flagged,
	                            created_at, due_at, unknown_since, finished_at) OVERRIDING SYSTEM VALUE
	SELECT n, tenant, 'effect-' || n, name, status, 'effects', 1, doc, sha256(n::text::bytea), CASE WHEN status = 'succeeded' THEN doc END,
	       n, (status <> 'pending')::integer, luck = 999 AND n % 3 = 0, at, CASE WHEN status IN ('pending', 'retrying') THEN at END,
	       CASE WHEN status = 'unknown' THEN at END, CASE WHEN status NOT IN ('pending', 'retrying', 'unknown') THEN at + interval '1 s' END
	FROM ` + rows + `, LATERAL (SELECT CASE
		WHEN recent AND luck < 900 THEN 'pending' WHEN luck < 20 THEN 'dead_letter' WHEN luck < 30 THEN 'compensated' WHEN luck < 35 THEN 'cancelled'
		WHEN luck < 37 THEN 'unknown' WHEN luck = 37 THEN 'retrying' WHEN luck = 38 THEN 'compensation_failed' ELSE 'succeeded' END) AS s(status)`, `

	INSERT INTO towpath.plan (tenant, id, name, status, queue, priority, items, steps, digest, state, created_at, finished_at)
	SELECT tenant, 'plan-' || n, name, status, 'effects', 1, '[1]', 1, '',
	       json_build_object('status', status, 'steps', 1, 'done', (status = 'completed')::integer), at, CASE WHEN status = 'completed' THEN at END
	FROM ` + rows + `, LATERAL (SELECT CASE WHEN luck < 10 THEN 'paused' ELSE 'completed' END) AS s(status) WHERE n % 11 = 0`, `

	INSERT INTO towpath.event (tenant, name, key, payload, digest, queue, priority, emitted_at)
	SELECT tenant, name, 'key-' || n, doc, '', 'maintenance', 1, at FROM ` + rows + ` WHERE n % 11 = 0`, `

	INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, position, kind, status, attempt, choice, ref, output,
	                             started_at, recorded_at)
	SELECT pk, 1, 1, '', 'charge', 0, 1, 'effect', CASE WHEN finished_at IS NULL THEN 'started' ELSE 'completed' END, 1, 0, pk, output,
	       started_at, coalesce(finished_at, started_at)
	FROM towpath.run WHERE started_at IS NOT NULL AND pk <= $1::integer`, `

	INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome)
	SELECT pk, 1, 'seed', created_at, created_at + interval '5 min', created_at + interval '1 s',
	       CASE status WHEN 'unknown' THEN 'unknown' WHEN 'dead_letter' THEN 'failed' WHEN 'retrying' THEN 'not_applied' ELSE 'succeeded' END
	FROM towpath.effect WHERE attempt = 1 AND pk <= $1::integer`, `

	SELECT setval(pg_get_serial_sequence('towpath.run', 'pk'), $1::integer), setval(pg_get_serial_sequence('towpath.effect', 'pk'), $1)`,
}

const rest = `
	UPDATE towpath.run SET job_id = towpath.add_job('towpath_run', pk, queue, priority, due_at) WHERE due_at IS NOT NULL;
	UPDATE towpath.effect SET job_id = towpath.add_job('towpath_effect', pk, queue, priority, due_at) WHERE due_at IS NOT NULL;
	INSERT INTO towpath.definition (kind, name, queue, compensates)
	SELECT DISTINCT 'towpath_run', workflow, queue, false FROM towpath.run UNION SELECT 'towpath_effect', name, queue, false FROM towpath.effect`

// Fill adds n runs and n effects, and an eleventh as many plans and events, to an empty schema. Most have
// ended, a tenth of the runs wait, and most of the newest hundredth are a backlog. It leaves the tables
// as autovacuum would. The rows are for reading: start no worker that handles their names.
func Fill(r *testenv.Env, n int) {
	r.T.Helper()
	exec := func(statement string, args ...any) {
		_, err := r.Pool.Exec(r.T.Context(), r.SQL(statement), args...) // a million rows can outlast r.Ctx
		require.NoError(r.T, err)
	}
	for _, statement := range statements {
		exec(statement, n)
	}
	exec(rest)
	exec(`VACUUM ANALYZE towpath.run, towpath.effect, towpath.plan, towpath.event, towpath.journal, towpath.attempt, towpath.river_job`)
}
