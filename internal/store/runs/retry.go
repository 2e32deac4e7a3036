package runs

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// LockChild is Lock for a run that is known by its row. It reports whether the run still exists.
func LockChild(ctx context.Context, tx *pg.Tx, pk int64) (run Locked, found bool, err error) {
	run.PK = pk
	found, err = pg.One(ctx, tx, `SELECT tenant, id, status FROM towpath.run WHERE pk = $1 FOR NO KEY UPDATE`,
		[]any{pk}, &run.Tenant, &run.ID, (*string)(&run.Status))
	return run, found, err
}

// Stopping reports whether an unfinished run has been asked to stop.
func Stopping(ctx context.Context, tx *pg.Tx, run Locked) (bool, error) {
	return pg.One(ctx, tx, `
		SELECT FROM towpath.run
		WHERE pk = $1 AND (cancelled OR EXISTS (SELECT FROM towpath.wake WHERE run_pk = $1 AND topic = '`+replay.TopicCancel+`'))`, []any{run.PK})
}

const reopenSQL = `
	INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, kind, position, status, attempt, choice,
	                             ref, digest, origin, started_at, recorded_at)
	SELECT run_pk, (SELECT max(seq) FROM towpath.journal WHERE run_pk = $1) + row_number() OVER (ORDER BY seq), generation,
	       branch, name, occurrence, kind, position, 'reopened', 0, choice, ref, digest, origin, towpath.clock(), towpath.clock()
	FROM towpath.journal WHERE run_pk = $1 AND seq = ANY ($2::bigint[])
	RETURNING ` + entryColumns

// A blocked run keeps its deadline, its turn and any request to cancel it. One that had ended starts afresh.
const resumeSQL = `
	WITH noted AS (` + audit.InsertRunAction + ` VALUES ($1, 'retry', $2, $3))
	UPDATE towpath.run
	SET status = 'pending', error = NULL, note = NULL, reopen = NULL, sealed = CASE WHEN status = 'blocked' THEN sealed END, crashes = 0, epoch = epoch + 1, finished_at = NULL,
	    cancelled = cancelled AND status = 'blocked',
	    line_pk = CASE WHEN status = 'blocked' THEN line_pk END, turn = CASE WHEN status = 'blocked' THEN turn ELSE 'unasked' END,
	    deadline = CASE WHEN status = 'blocked' THEN deadline ELSE towpath.clock() + timeout END,
	    due_at = towpath.clock(), job_id = towpath.add_job('towpath_run', pk, queue, priority, towpath.clock())
	WHERE pk = $1 RETURNING queue`

// Retry makes a blocked, failed or cancelled run pending again. It returns the
// entries that it reopened, whose effects and children the caller must revive.
func (s *Store) Retry(ctx context.Context, tx *pg.Tx, run Locked, by Operator) (reopened []replay.Entry, err error) {
	if run.Status != Blocked {
		var seqs []int64
		var why string
		if _, err := pg.One(ctx, tx, `
			SELECT reopen, CASE WHEN erased_at IS NOT NULL THEN 'was erased' WHEN first_id IS NOT NULL THEN 'has given its id to a later run'
			                    ELSE 'has run its compensations' END
			FROM towpath.run WHERE pk = $1`, []any{run.PK}, &seqs, &why); err != nil {
			return nil, err
		}
		if seqs == nil {
			return nil, fault.New(fault.Conflict, "run %q %s, so it cannot go on: start a new run", run.ID, why)
		}
		if reopened, err = scanEntries(ctx, tx, reopenSQL, run.PK, seqs); err != nil {
			return nil, err
		}
	}
	return reopened, s.announce(ctx, tx, resumeSQL, run.PK, by.Actor, by.Reason)
}
