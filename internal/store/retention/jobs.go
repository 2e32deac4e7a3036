package retention

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/jobs"
)

var ownKinds = []string{
	string(jobs.KindRun), string(jobs.KindEffect), string(jobs.KindEvent), string(jobs.KindPlan),
	string(jobs.KindReconcile), string(jobs.KindSchedule), string(jobs.KindReconcileTick), string(jobs.KindCleanup),
}

// FinishedJobs deletes Towpath's own River jobs five minutes after they were completed or cancelled, since the row is the record.
// Discarded jobs and the application's plain ones are left to River's cleaner, and so is any that is missed here.
//
// It remembers how far it has looked, so that a day's plain jobs are not read again every minute. The zero value is ready.
type FinishedJobs struct {
	mu     sync.Mutex
	looked map[string]time.Time // by state
}

// River's times are by the server's own clock, so this does not use towpath.clock.
// The minutes are written in order, so that two clean-ups cannot deadlock on them.
const finishedJobsSQL = `
	WITH page AS MATERIALIZED (
		SELECT id, kind, finalized_at FROM towpath.river_job
		WHERE state = $1::text::towpath.river_job_state AND finalized_at > $2 AND finalized_at < now() - interval '5 minutes'
		ORDER BY finalized_at FETCH FIRST ` + rowsAtOnce + ` ROWS WITH TIES),
	deleted AS (
		DELETE FROM towpath.river_job WHERE id = ANY (ARRAY(
			SELECT job.id FROM page, LATERAL (
				SELECT id FROM towpath.river_job WHERE id = page.id AND state::text = $1 FOR UPDATE SKIP LOCKED) job
			WHERE page.kind = ANY ($3::text[])))
		RETURNING date_bin('1 minute', greatest(towpath.job_due(scheduled_at, metadata), now() - interval '1 day'), 'epoch') AS due,
		          date_bin('1 minute', coalesce(attempted_at, finalized_at), 'epoch') AS taken),
	counted AS (
		INSERT INTO towpath.past_backlog AS past (minute, jobs)
		SELECT minute, sum(jobs) FROM (SELECT due, taken, count(*) AS jobs FROM deleted GROUP BY due, taken) waits,
		       generate_series(due + interval '1 minute', taken, interval '1 minute') AS minute
		GROUP BY minute ORDER BY minute
		ON CONFLICT (minute) DO UPDATE SET jobs = past.jobs + excluded.jobs)
	SELECT finalized_at FROM page ORDER BY finalized_at DESC LIMIT 1`

const oldBacklogSQL = `
	DELETE FROM towpath.past_backlog WHERE minute = ANY (ARRAY(
		SELECT minute FROM towpath.past_backlog WHERE minute < now() - interval '1 day' FOR UPDATE SKIP LOCKED))`

// Clean deletes those that are due, unless another call is at it.
func (f *FinishedJobs) Clean(ctx context.Context, db *pg.DB) error {
	if !f.mu.TryLock() {
		return nil
	}
	defer f.mu.Unlock()
	if f.looked == nil {
		f.looked = map[string]time.Time{}
	}
	for _, state := range []string{"completed", "cancelled"} {
		for {
			var last time.Time
			found, err := pg.One(ctx, db, finishedJobsSQL, []any{state, f.looked[state], ownKinds}, &last)
			if err != nil {
				return fmt.Errorf("delete finished jobs: %w", err)
			}
			if !found {
				break
			}
			f.looked[state] = last
		}
	}
	if err := pg.Exec(ctx, db, oldBacklogSQL); err != nil {
		return fmt.Errorf("delete old counts of the backlog: %w", err)
	}
	return nil
}
