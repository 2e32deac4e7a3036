package dispatch

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

// River completes jobs a little after they return. One of ours that stays
// running this long with nobody on it was lost with a fetch's or a completion's answer.
const strayAfter = 3 * time.Second

const runningJobsSQL = `
	SELECT id, client = $2
	FROM towpath.river_job, LATERAL (SELECT attempted_by[cardinality(attempted_by)]) AS last(client)
	WHERE state = 'running' AND kind = ANY ($1::text[])
	  AND (client = $2 OR NOT EXISTS (SELECT FROM towpath.worker_lease WHERE worker_lease.id = client))`

// A new job, not the old one made available: River does not fence completion,
// so a frozen worker could complete the old one under its next owner.
const replaceSQL = `
	WITH cancelled AS (
		UPDATE towpath.river_job SET state = 'cancelled', finalized_at = now()
		WHERE id = ANY (ARRAY(
			SELECT job.id FROM unnest($1::bigint[]) AS orphan(id), LATERAL (
				SELECT id FROM towpath.river_job WHERE id = orphan.id AND state::text = 'running' FOR UPDATE SKIP LOCKED) job))
		RETURNING kind, args, queue, priority)
	SELECT queue, 0::bigint
	FROM cancelled, towpath.add_job(kind, (args ->> 'id')::bigint, queue, priority, towpath.clock())`

// ReplaceOrphans replaces the jobs that nobody is working. That covers a process that died between River's fetch and its claim,
// when no row names it yet.
func (c *Client) ReplaceOrphans(ctx context.Context) error {
	var orphans []int64
	suspects := map[int64]time.Time{}
	err := c.db.Query(ctx, runningJobsSQL, []any{c.kinds, c.River.ID()}, func(row pg.Row) error {
		var id int64
		var mine *bool
		if err := row.Scan(&id, &mine); err != nil {
			return err
		}
		c.mu.Lock()
		working := c.byID[id] > 0
		c.mu.Unlock()
		since, suspected := c.suspects[id]
		switch {
		case working:
		case mine == nil || !*mine || (suspected && time.Since(since) > strayAfter):
			orphans = append(orphans, id)
		case suspected:
			suspects[id] = since
		default:
			suspects[id] = time.Now()
		}
		return nil
	})
	c.suspects = suspects
	if err != nil || len(orphans) == 0 {
		return err
	}
	_, err = c.announceRows(ctx, replaceSQL, orphans)
	return err
}

// One sweep looks at this many overdue rows of a table. The next goes on from there.
const sweepAtOnce = 5000

type sweepCursor struct {
	due time.Time
	pk  int64
}

const sweepSQL = `
	WITH overdue AS (
		SELECT pk, due_at, job_id FROM towpath.%[1]s
		WHERE due_at < (SELECT towpath.clock()) AND (due_at, pk) > ($2, $3) ORDER BY due_at, pk LIMIT $4),
	lost AS (
		SELECT t.pk, towpath.add_job($1, t.%[2]s, t.queue, t.priority, t.due_at) AS job_id, t.queue
		FROM overdue, LATERAL (
			SELECT * FROM towpath.%[1]s
			WHERE pk = overdue.pk AND due_at = overdue.due_at AND job_id = overdue.job_id
			  AND NOT EXISTS (SELECT FROM towpath.river_job WHERE id = overdue.job_id AND finalized_at IS NULL)
			FOR NO KEY UPDATE SKIP LOCKED) t),
	mended AS (
		UPDATE towpath.%[1]s t SET job_id = lost.job_id FROM lost WHERE t.pk = ANY (ARRAY[lost.pk]))
	SELECT due_at, pk, (SELECT count(*) FROM overdue), ARRAY(SELECT DISTINCT queue FROM lost)
	FROM overdue ORDER BY due_at DESC, pk DESC LIMIT 1`

// Sweep gives a new job to each overdue row of a table that has lost its own.
// Key is the column that the job's args name. It reports whether it found any, or has more rows to look at.
func (c *Client) Sweep(ctx context.Context, kind jobs.Kind, table, key string) (more bool, _ error) {
	var next sweepCursor
	var seen int
	var queues []string
	from := c.cursors[table]
	_, err := pg.One(ctx, c.db, fmt.Sprintf(sweepSQL, table, key), []any{string(kind), from.due, from.pk, sweepAtOnce},
		&next.due, &next.pk, &seen, &queues)
	if err != nil {
		return false, fmt.Errorf("sweep %s: %w", table, err)
	}
	if seen < sweepAtOnce {
		next = sweepCursor{}
	}
	c.cursors[table] = next
	for _, queue := range queues {
		c.Announce(queue, 0)
	}
	return len(queues) > 0 || seen == sweepAtOnce, nil
}
