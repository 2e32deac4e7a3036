package limits

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/jobs"
)

// Queue is a queue as operators see it.
type Queue struct {
	Name          string
	Paused        bool
	Actor, Reason string // of the last pause or resumption
	ChangedAt     time.Time
	Due, Running  int
}

const lastActionSQL = `(SELECT DISTINCT ON (queue) * FROM towpath.queue_action WHERE NOT again ORDER BY queue, pk DESC)`

// River's row decides, since its own tools can pause and resume too. Then nobody is named.
const queuesSQL = `
	WITH counted AS (
		-- Work that is done in place has no job, so running work is counted from its own rows.
		SELECT queue AS name, count(*) FILTER (WHERE NOT running) AS due, count(*) FILTER (WHERE running) AS running FROM (
			SELECT queue, false FROM towpath.river_job WHERE state IN ('available', 'scheduled', 'retryable') AND scheduled_at <= now()
			UNION ALL SELECT queue, true FROM towpath.river_job WHERE state = 'running' AND kind NOT IN ('towpath_run', 'towpath_effect', 'towpath_plan')
			UNION ALL SELECT queue, true FROM towpath.run WHERE status = 'running'
			UNION ALL SELECT queue, true FROM towpath.effect WHERE status = 'running'
			UNION ALL SELECT queue, true FROM towpath.plan WHERE status = 'running') AS work(queue, running)
		GROUP BY queue),
	known AS (
		SELECT name FROM towpath.river_queue UNION SELECT name FROM counted UNION SELECT queue FROM towpath.definition WHERE queue <> ''
		UNION SELECT queue FROM towpath.river_job WHERE state IN ('available', 'scheduled', 'retryable', 'running')
		UNION SELECT queue FROM towpath.queue_action UNION SELECT unnest($1::text[]))
	SELECT name, is_paused, CASE WHEN ours THEN a.actor ELSE '' END, CASE WHEN ours THEN a.reason ELSE '' END,
	       CASE WHEN ours THEN a.taken_at ELSE q.paused_at END, coalesce(due, 0), coalesce(running, 0)
	FROM known LEFT JOIN towpath.river_queue q USING (name) LEFT JOIN counted USING (name)
	LEFT JOIN ` + lastActionSQL + ` a ON a.queue = known.name,
	LATERAL (SELECT CASE WHEN q.name IS NULL THEN a.paused IS TRUE ELSE q.paused_at IS NOT NULL END) AS p(is_paused),
	LATERAL (SELECT a.paused = is_paused) AS o(ours)
	ORDER BY name COLLATE "C"`

// Queues returns the default queues, and every other that has a worker, a definition or a job.
func (s *Store) Queues(ctx context.Context) (all []Queue, err error) {
	defaults := []string{jobs.QueueWorkflows, jobs.QueueEffects, jobs.QueueMaintenance}
	err = s.db.Reader().Query(ctx, queuesSQL, []any{defaults}, func(row pg.Row) error {
		var q Queue
		err := row.Scan(&q.Name, &q.Paused, &q.Actor, &q.Reason, pg.Time(&q.ChangedAt), &q.Due, &q.Running)
		all = append(all, q)
		return err
	})
	return all, err
}

// Pause is that of a queue which was paused already.
type Pause struct {
	audit.Operator

	At time.Time
}

// LaterPauses returns, by queue, the last ten of those since it was paused, oldest first.
func (s *Store) LaterPauses(ctx context.Context) (map[string][]Pause, error) {
	all := map[string][]Pause{}
	return all, s.db.Reader().Query(ctx, `
		SELECT name, actor, reason, taken_at FROM towpath.river_queue q, LATERAL (
			SELECT * FROM towpath.queue_action
			WHERE queue = q.name AND pk > (SELECT coalesce(max(pk), 0) FROM towpath.queue_action WHERE queue = q.name AND NOT again)
			ORDER BY pk DESC LIMIT 10) a
		WHERE paused_at IS NOT NULL ORDER BY pk`, nil, func(row pg.Row) error {
		var queue string
		var p Pause
		err := row.Scan(&queue, &p.Actor, &p.Reason, pg.Time(&p.At))
		all[queue] = append(all[queue], p)
		return err
	})
}

// River can pause only a queue that has a row. This also locks the row, and keeps River from deleting it for a day.
const openSQL = `
	INSERT INTO towpath.river_queue (name, updated_at, paused_at)
	SELECT name, now(), CASE WHEN paused THEN taken_at END
	FROM unnest($1::text[]) AS name LEFT JOIN ` + lastActionSQL + ` a ON a.queue = name ORDER BY name
	ON CONFLICT (name) DO UPDATE SET updated_at = excluded.updated_at
	RETURNING paused_at IS NOT NULL`

// SetPaused pauses or resumes a queue. If it is so already, the record of who made it so stands, and a pause is recorded beside that.
func (s *Store) SetPaused(ctx context.Context, queue string, paused bool, by audit.Operator) error {
	all, err := s.Queues(ctx)
	if err != nil {
		return err
	}
	var names []string
	known := false
	for _, q := range all {
		names, known = append(names, q.Name), known || q.Name == queue
	}
	if !known { // or a slip of the finger would look like a pause
		return fault.New(fault.NotFound, "queue %q has no worker, definition or job: the queues are %q", queue, names)
	}
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		var was bool
		if _, err := pg.One(ctx, tx, openSQL, []any{[]string{queue}}, &was); err != nil {
			return err
		}
		if was || paused {
			if err := audit.RecordQueueAction(ctx, tx, queue, paused, was == paused, by); err != nil {
				return err
			}
		}
		// Told again in any case, for a worker that missed it.
		if paused {
			return s.jobs.River.QueuePauseTx(ctx, tx.Raw, queue, nil)
		}
		return s.jobs.River.QueueResumeTx(ctx, tx.Raw, queue, nil)
	})
}

// RestorePauses gives River back the pauses that it has forgotten. Call it before River starts.
func (s *Store) RestorePauses(ctx context.Context) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		paused, err := pg.Column[string](ctx, tx, `SELECT queue FROM `+lastActionSQL+` a WHERE paused`)
		if err != nil || len(paused) == 0 {
			return err
		}
		return pg.Exec(ctx, tx, openSQL, paused)
	})
}
