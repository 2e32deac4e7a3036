package runs

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// Fork asks for a new run that has another's journal before a cut.
type Fork struct {
	Source    Key
	ID        string
	Cut       int64
	CallAgain []string // sorted, and not nil
}

// ForkSource is a run that can be forked at a cut.
type ForkSource struct{ PK, JournalFrom int64 }

const forkSourceSQL = `
	SELECT pk, journal_from, erased_at IS NOT NULL, EXISTS (SELECT FROM towpath.journal WHERE run_pk = r.pk AND seq = $3),
	       coalesce((SELECT max(seq) FROM towpath.journal WHERE run_pk = r.pk), 0),
	       (SELECT min(seq) FROM towpath.journal WHERE run_pk = r.pk AND seq > journal_from AND seq < $3 AND kind = 'failing'),
	       coalesce(undone.name, ''), coalesce(undone.seq, 0), coalesce(handled.seq, 0)
	FROM towpath.run r LEFT JOIN LATERAL (
		SELECT e.name, j.seq FROM towpath.journal j, LATERAL (SELECT name, status FROM towpath.effect WHERE pk = j.ref LIMIT 1) e
		WHERE j.run_pk = r.pk AND j.seq > journal_from AND j.seq < $3 AND j.kind IN ('effect', 'enqueue') AND e.status IN ('compensating', 'compensated')
		  AND NOT EXISTS (SELECT FROM towpath.journal k WHERE k.run_pk = r.pk AND k.seq > j.seq AND k.seq < $3 AND k.kind = 'effect' AND k.ref = j.ref AND k.status = 'failed')
		  AND j.status <> 'failed'
		ORDER BY j.seq LIMIT 1) undone ON true
	LEFT JOIN LATERAL (
		-- If it has called handlers: the first side effect that they may have undone, or the step before the first of them.
		SELECT least(min(seq) FILTER (WHERE kind IN ('effect', 'enqueue', 'plan', 'child', 'send') OR digest = '` + replay.InTx + `'),
		             max(seq) FILTER (WHERE kind = 'step' AND seq < handler), min(handler)) AS seq
		FROM (SELECT seq, kind, digest, min(seq) FILTER (WHERE kind = 'compensation') OVER () AS handler FROM towpath.journal
		      WHERE r.status <> 'completed' AND run_pk = r.pk AND seq > (
		          SELECT coalesce(max(seq) FILTER (WHERE kind = 'clear'), r.journal_from) FROM towpath.journal
		          WHERE run_pk = r.pk AND seq > r.journal_from HAVING bool_or(kind = 'failing'))) since
		WHERE handler IS NOT NULL) handled ON true
	WHERE tenant = $1 AND id = $2`

// CheckFork says why a run cannot be forked at a cut, if it cannot. It changes nothing.
func CheckFork(ctx context.Context, q pg.Querier, source Key, cut int64) (s ForkSource, _ error) {
	var erased, exists bool
	var last, undoneAt, handledAt int64
	var failingAt *int64
	var undone string
	found, err := pg.One(ctx, q, forkSourceSQL, []any{source.Tenant, source.ID, cut}, &s.PK, &s.JournalFrom, &erased, &exists, &last, &failingAt, &undone, &undoneAt, &handledAt)
	switch {
	case err != nil:
	case !found:
		err = source.NotFound()
	case erased:
		err = fault.New(fault.Conflict, "run %q was erased, so it cannot be forked", source.ID)
	case cut > 0 && cut <= s.JournalFrom:
		err = fault.New(fault.Invalid, "row %d of run %q is from before it continued as new, and only its present generation can be forked: use a later row", cut, source.ID)
	case !exists:
		err = fault.New(fault.Invalid, "the journal of run %q has no row %d: use the seq of an event in its history, of which the last is %d", source.ID, cut, last)
	case undone != "":
		err = fault.New(fault.Conflict, "run %q has undone its call of %q since, and a fork from here would go on as if that still stood: "+
			"fork from row %d or earlier, and let it be called again", source.ID, undone, undoneAt)
	case handledAt != 0 && cut > handledAt:
		err = fault.New(fault.Conflict, "run %q has called its OnFailure handlers since, and a fork from here would go on as if what they have undone "+
			"still stood: fork from row %d or earlier, and let that be called again", source.ID, handledAt)
	case failingAt != nil:
		err = fault.New(fault.Conflict, "run %q had begun its compensations by row %d: fork from row %d or earlier", source.ID, cut, *failingAt)
	}
	return s, err
}

// LastCut returns the latest row at which CheckFork lets a run be forked, or 0 if there is none.
func LastCut(ctx context.Context, q pg.Querier, source Key) (int64, error) {
	var erased bool
	var last, undoneAt, handledAt int64
	var failingAt *int64
	_, err := pg.One(ctx, q, forkSourceSQL, []any{source.Tenant, source.ID, int64(math.MaxInt64)}, nil, nil, &erased, nil, &last, &failingAt, nil, &undoneAt, &handledAt)
	if failingAt != nil {
		last = *failingAt
	}
	if erased {
		return 0, err
	}
	return min(last, cmp.Or(undoneAt, last), cmp.Or(handledAt, last)), err
}

// A wait or a step that was under way at the cut begins again, so its rows are left out. So does a call that the source has withdrawn since, unsent.
//
// The journal has no values of state. One that the source has not set since is copied. For any other, replay makes the last Set
// again or, if that lies in an earlier generation, the value that was carried into this one is copied.
// The streams get what the inherited calls wrote in the attempts that succeeded.
var forkSQL = `
	WITH added AS (
		INSERT INTO towpath.run (tenant, id, workflow, queue, priority, input, digest, headers, labels, generation, journal_from, forked_from,
		                         epoch, largest_result, job_id, created_at, scheduled_at, due_at, timeout, deadline)
		SELECT tenant, $2, workflow, queue, priority, input, digest, headers, labels, generation, journal_from, id,
		       1, largest_result, towpath.next_job_id(), now, scheduled_at, now, timeout, now + timeout
		FROM towpath.run, towpath.clock() AS now WHERE pk = $1 AND journal_from < $3
		ON CONFLICT (tenant, id) DO NOTHING RETURNING pk, queue, priority, job_id, due_at, journal_from),
	linked AS (INSERT INTO towpath.fork SELECT pk, $1, $3, $4::text[] FROM added),
	noted AS (` + audit.InsertRunAction + ` SELECT pk, 'fork', $5, $6 FROM added),
	changed AS MATERIALIZED (
		SELECT name, max(seq) FILTER (WHERE seq < $3 AND seq > (SELECT journal_from FROM added)) AS last_set FROM towpath.journal
		WHERE run_pk = $1 AND kind = 'state' AND status = 'completed' GROUP BY name
		HAVING max(seq) >= $3 OR NOT EXISTS (SELECT FROM towpath.run_state s WHERE s.run_pk = $1 AND s.name = journal.name)),
	states AS (
		INSERT INTO towpath.run_state (run_pk, name, value, generation, carried)
		SELECT pk, name, CASE WHEN c.name IS NULL THEN value ELSE carried END, generation, carried FROM added, towpath.run_state LEFT JOIN changed c USING (name)
		WHERE run_pk = $1 AND (c.name IS NULL OR (last_set IS NULL AND journal_from > 0 AND carried IS NOT NULL))),
	copied AS (
		INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, position, kind, status, attempt, choice, ref, digest, output, error,
		                             worker, due_at, started_at, recorded_at, ready_at, fingerprint, origin)
		SELECT pk, seq, generation, branch, name, occurrence, position, kind, status, attempt,
		       CASE WHEN kind = 'state' AND seq IN (SELECT last_set FROM changed) THEN ` + strconv.Itoa(replay.Unpublished) + ` ELSE choice END, ref, digest, output, error,
		       worker, j.due_at, started_at, recorded_at, ready_at, fingerprint, '` + string(replay.Inherited) + `'
		FROM added, towpath.journal j WHERE run_pk = $1 AND seq > journal_from AND seq < $3
		  AND NOT (status IN ('started', 'retrying') AND kind IN ('step', 'sleep', 'select', 'signal', 'update', 'event', 'callback'))
		  AND CASE WHEN kind = 'effect' AND status = 'started' THEN (
		      SELECT true FROM towpath.effect e WHERE e.pk = j.ref AND e.status = 'cancelled' AND NOT e.flagged AND e.doubt_from = 0
		        AND NOT EXISTS (SELECT FROM towpath.journal k WHERE k.run_pk = $1 AND k.seq > j.seq AND k.seq < $3 AND k.kind = 'effect' AND k.ref = j.ref))
		      END IS NULL),
	finished AS MATERIALIZED (
		SELECT towpath.step_label(generation, branch, name, occurrence, kind) AS step FROM towpath.journal
		WHERE run_pk = $1 AND seq < $3 AND status = 'completed' AND EXISTS (SELECT FROM towpath.stream WHERE run_pk = $1)),
	kept AS MATERIALIZED (
		SELECT row_number() OVER (PARTITION BY name ORDER BY number) AS number, attempt, size, name, step, value FROM (
			SELECT *, max(number) FILTER (WHERE value IS NULL) OVER (PARTITION BY name, step, attempt) AS voided FROM towpath.chunk WHERE run_pk = $1) c
		WHERE number > coalesce(voided, 0) AND regexp_replace(step, '\[\d+\]$', '') IN (SELECT step FROM finished)),
	chunks AS (INSERT INTO towpath.chunk SELECT pk, kept.* FROM added, kept),
	streams AS (INSERT INTO towpath.stream SELECT pk, name, count(*), sum(size) FROM added, kept GROUP BY pk, name)
	SELECT queue, towpath.add_job('towpath_run', pk, queue, priority, due_at, job_id) FROM added`

// Fork adds a fork and its job. Asking for the same one again does nothing.
func (s *Store) Fork(ctx context.Context, tx *pg.Tx, f Fork, by Operator) error {
	// This keeps retention and erasure off the source, and does not hold its worker up.
	if err := pg.Exec(ctx, tx, `SELECT FROM towpath.run WHERE tenant = $1 AND id = $2 FOR KEY SHARE`, f.Source.Tenant, f.Source.ID); err != nil {
		return err
	}
	if exists, err := f.exists(ctx, tx); exists || err != nil {
		return err
	}
	source, err := CheckFork(ctx, tx, f.Source, f.Cut)
	if err != nil {
		return err
	}
	var queue string
	added, err := pg.One(ctx, tx, forkSQL, []any{source.PK, f.ID, f.Cut, f.CallAgain, by.Actor, by.Reason}, &queue, nil)
	if added && err == nil {
		s.jobs.AnnounceAfter(ctx, tx, queue, 0)
	}
	if added || err != nil {
		return err
	}
	if exists, err := f.exists(ctx, tx); exists || err != nil {
		return err
	}
	return fault.New(fault.Conflict, "run %q has just continued as new, so row %d is no longer in its present generation", f.Source.ID, f.Cut)
}

// exists reports whether the fork's id is taken, with an error unless that is by this very fork.
func (f Fork) exists(ctx context.Context, tx *pg.Tx) (bool, error) {
	var source string
	var cut int64
	var again []string
	taken, err := pg.One(ctx, tx, `
		SELECT coalesce(forked_from, ''), coalesce(cut, 0), call_again, towpath.await_durable()::text
		FROM towpath.run LEFT JOIN towpath.fork ON run_pk = pk WHERE tenant = $1 AND id = $2`, []any{f.Source.Tenant, f.ID}, &source, &cut, &again, nil)
	switch {
	case !taken || err != nil:
	case source != f.Source.ID:
		err = fault.New(fault.Conflict, "run %q already exists, and is no fork of %q: use another id", f.ID, f.Source.ID)
	case cut != f.Cut || !slices.Equal(again, f.CallAgain):
		err = fault.New(fault.Conflict, "run %q is already a fork of %q, from row %d and with %q to call again: use another id", f.ID, source, cut, again)
	}
	return taken, err
}
