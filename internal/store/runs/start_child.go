package runs

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
)

// The result is when the child is due.
var startChildSQL = JointSQL[*New, time.Time]{
	Columns: []string{
		"id text", "workflow text", "queue text", "priority smallint", "input text", "input_digest bytea", "headers text", "labels text",
		"detached boolean", "start_at timestamptz", "timeout bigint",
	},
	Args: func(news []*New) []any {
		return append(newRunArgs(news),
			pg.PluckUnless(news, false, func(n *New) bool { return n.Detached }),
			pg.PluckTimes(news, func(n *New) time.Time { return n.StartAt }),
			pg.PluckUnless(news, 0, func(n *New) int64 { return n.Timeout.Microseconds() }))
	},
	Size: (*New).size,
	With: `
	planned AS MATERIALIZED (
		SELECT *, nextval('towpath.run_pk_seq') AS target, towpath.next_job_id() AS job_id, greatest(start_at, now) AS due,
		       nullif(timeout, 0) * interval '1 microsecond' AS span
		FROM fenced),
	started AS (
		INSERT INTO towpath.run (pk, tenant, id, workflow, queue, priority, input, digest, headers, labels, parent_pk, detached,
		                         job_id, created_at, scheduled_at, due_at, timeout, deadline) OVERRIDING SYSTEM VALUE
		SELECT target, tenant, id, workflow, queue, priority, input::json, input_digest, nullif(headers, '')::json, ` + InheritedLabelsSQL + `, pk, detached IS TRUE,
		       job_id, now, coalesce(start_at, now), due, span, due + span
		FROM planned ON CONFLICT (tenant, id) DO NOTHING RETURNING pk, job_id, queue, priority, due_at),
	decided AS (SELECT *, target IN (SELECT pk FROM started) IS TRUE AS done FROM planned)`,
	Returns: `due, (
		SELECT towpath.add_jobs('towpath_run', array_agg(job_id), array_agg(pk), array_agg(queue), array_agg(priority), array_agg(due_at))
		FROM started)`,
	Scan: func(due *time.Time) []any { return []any{due, nil} },
}

// StartChild adds a child of the run that writes, with its job and the row that records it. It does nothing if the id is taken.
func (s *Store) StartChild(ctx context.Context, w *Write, n New) (_ pg.Clock, started bool, _ error) {
	joined, err := s.children.Do(ctx, *w, &n)
	if err != nil || !joined.Done {
		return pg.Clock{}, false, err
	}
	s.jobs.Announce(n.Queue, joined.Out.Sub(joined.At))
	return joined.Stamp(w), true, nil
}
