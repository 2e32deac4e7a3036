package runs

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// A journal only gains rows, and an entry's last row counts. So each step that is backing off gets its last row again, due now.
const tryNowSQL = `
	WITH latest AS (
		SELECT DISTINCT ON (branch, name, occurrence) * FROM towpath.journal
		WHERE run_pk = $1 AND seq > (SELECT journal_from FROM towpath.run WHERE pk = $1) AND kind = 'step'
		ORDER BY branch, name, occurrence, seq DESC),
	added AS (
		INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, kind, position, status, attempt, choice,
		                             error, started_at, recorded_at, due_at)
		SELECT run_pk, (SELECT max(seq) FROM towpath.journal WHERE run_pk = $1) + row_number() OVER (ORDER BY seq), generation,
		       branch, name, occurrence, kind, position, status, attempt, choice, error, started_at, now, now
		FROM latest, towpath.clock() AS now WHERE status = 'retrying' AND due_at > now RETURNING seq),
	noted AS (` + audit.InsertRunAction + ` SELECT $1, 'try_now', $2, $3 FROM added LIMIT 1),
	timer AS (SELECT job_id FROM towpath.run WHERE pk = $1)
	UPDATE towpath.run
	SET status = 'pending', epoch = epoch + 1, due_at = towpath.clock(), job_id = towpath.add_job('towpath_run', pk, queue, priority, towpath.clock())
	WHERE pk = $1 AND EXISTS (SELECT FROM added) RETURNING queue, towpath.drop_job((SELECT job_id FROM timer))::text`

// TryNow ends the pause of each step of a waiting run that is backing off.
func (s *Store) TryNow(ctx context.Context, tx *pg.Tx, run Locked, by Operator) error {
	if run.Status != Waiting {
		return fault.New(fault.Conflict, "run %q is %s, and only the steps of a waiting run can be tried now", run.ID, run.Status)
	}
	var queue string
	found, err := pg.One(ctx, tx, tryNowSQL, []any{run.PK, by.Actor, by.Reason}, &queue, nil)
	if err == nil && !found {
		return fault.New(fault.Conflict, "run %q has no step that is backing off: if it waits for an effect or a plan, try that one", run.ID)
	}
	s.jobs.AnnounceAfter(ctx, tx, queue, 0)
	return err
}
