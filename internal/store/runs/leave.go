package runs

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// These count the crashes that a run has been through in a row, with no progress.
const (
	SuspectFrom = 3  // it may be their cause
	MaxCrashes  = 10 // it is blocked
)

const cancelIsStuck = "it has been cancelled, but its code blocks before its compensations are done: fix that and retry the run, or terminate it"

// Exit is how an owner leaves a run. With the status Running it does not
// leave, and only collects the run's marks.
type Exit struct {
	Claim  lease.Claim
	Status Status
	Note   string

	Seen  int64     // marks that the owner has dealt with, under this claim
	DueAt time.Time // when a waiting or pending run is next due; for a pending one, zero is now

	LargestResult int // in bytes, of all that the owner has seen in the journal

	Output []byte
	Error  []byte
	Reopen []int64 // journal rows that a retry reopens; nil if it must not be retried

	NextInput []byte // begins a new generation, whose journal follows LastSeq
	LastSeq   int64

	// Interruption is set if the run's work was cut short, and goes into its history.
	Interruption Interruption

	crashes int
}

// Interruption is how an activation was cut short.
type Interruption struct{ Action, How string }

// The actions that a history shows for interruptions.
const (
	WorkerLost  = "worker lost"
	Interrupted = "interrupted"
)

// Interruptions counts those that a run has had since its last row.
func (s *Store) Interruptions(ctx context.Context, run int64) (n int, err error) {
	_, err = pg.One(ctx, s.db, `
		SELECT count(*) FROM towpath.action WHERE run_pk = $1 AND action IN ($2, $3)
		  AND taken_at >= coalesce((SELECT recorded_at FROM towpath.journal WHERE run_pk = $1 ORDER BY seq DESC LIMIT 1), '-infinity')`,
		[]any{run, WorkerLost, Interrupted}, &n)
	return n, err
}

func (e *Exit) size() int { return len(e.Output) + len(e.Error) + len(e.NextInput) }

// Left is the result of an Exit.
type Left struct {
	// Marks are the topics that the owner has yet to deal with. While there are
	// any, a run is not parked, and is still its owner's.
	Marks []string
	Clock pg.Clock
}

// Leave applies an Exit.
func (s *Store) Leave(ctx context.Context, e Exit) (Left, error) {
	if e.Status.Finished() {
		return s.finishes.Retry(ctx, &e)
	}
	return s.leaves.Retry(ctx, &e)
}

// Marks are dropped only once the owner says that it has seen them, so none is lost with an answer.
// An owner that stays also turns its run's wakes into marks: their jobs may be queued behind its own.
// A request that has seen fewer marks than an earlier one was delayed on its way, and parks nothing.
// A run that blocks with a cancellation that its owner has not seen is tried again, to be cancelled. So is
// one that blocks for its child's slot, if it has any news.
var leaveSQL = `
	WITH fenced AS MATERIALIZED (
		SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::bigint[], $5::text[], $6::text[], $7::bigint[], $8::timestamptz[],
		                     $9::text[], $10::text[], $11::bigint[], $12::integer[], $13::integer[])
		WITH ORDINALITY AS request(pk, epoch, owner, after, wanted, note, seen, due, error, input, last_seq, crashes, largest, n),
		` + fenceSQL("woken, woken_seen, queue, priority") + `),
	news AS (
		DELETE FROM towpath.wake WHERE run_pk = ANY (ARRAY(SELECT pk FROM fenced WHERE wanted = 'running'))
		RETURNING run_pk, topic),
	decided AS (
		SELECT f.*, marks, status, due_at, now, CASE WHEN due_at IS NOT NULL THEN towpath.next_job_id() END AS job_id
		FROM fenced f, towpath.clock() AS now,
		LATERAL (SELECT woken[greatest(seen - woken_seen, 0)::integer + 1:]
		                || ARRAY(SELECT DISTINCT topic FROM news WHERE run_pk = f.pk) OFFSET 0) AS m(marks),
		LATERAL (SELECT CASE WHEN wanted = 'waiting' AND (marks <> '{}' OR seen < woken_seen) THEN 'running'
		                     WHEN wanted <> 'blocked' OR marks = '{}' THEN wanted
		                     WHEN 'cancel' = ANY (marks) OR towpath.blocked_for_a_slot(nullif(error, '')::json) THEN 'pending' ELSE wanted END) AS s(status),
		LATERAL (SELECT CASE status WHEN 'waiting' THEN due WHEN 'pending' THEN coalesce(due, now) END) AS d(due_at)),
	stayed AS (
		UPDATE towpath.run r
		SET woken = d.marks, woken_seen = greatest(d.seen, d.woken_seen), cancelled = r.cancelled OR 'cancel' = ANY (d.marks)
		FROM decided d WHERE r.pk = ANY (ARRAY[d.pk]) AND d.status = 'running' AND (d.seen > d.woken_seen OR d.marks <> d.woken)),
	moved AS (
		UPDATE towpath.run r
		SET status = d.status, owner = NULL, woken = '{}', due_at = d.due_at, job_id = d.job_id, output = NULL, reopen = NULL,
		    note = CASE WHEN d.status = 'blocked' AND r.cancelled THEN '` + cancelIsStuck + `' ELSE nullif(d.note, '') END,
		    error = CASE WHEN d.status = 'blocked' THEN nullif(d.error, '')::json END,
		    largest_result = CASE WHEN d.input = '' THEN greatest(r.largest_result, d.largest) ELSE 0 END,
		    sealed = CASE WHEN d.input = '' THEN r.sealed END,
		    crashes = CASE WHEN d.crashes > 0 THEN d.crashes WHEN d.status = 'pending' AND d.input = '' THEN r.crashes ELSE 0 END,
		    crash_seq = CASE WHEN d.crashes > 0 THEN d.last_seq ELSE r.crash_seq END,
		    input = coalesce(nullif(d.input, '')::json, r.input), generation = r.generation + (d.input <> '')::integer,
		    journal_from = CASE WHEN d.input <> '' THEN d.last_seq ELSE r.journal_from END,
		    continued_at = CASE WHEN d.input <> '' THEN d.now ELSE r.continued_at END
		FROM decided d WHERE r.pk = ANY (ARRAY[d.pk]) AND d.status <> 'running')
	SELECT n, CASE WHEN status = 'running' THEN marks END, now, queue, due_at, CASE WHEN job_id IS NOT NULL THEN (
		SELECT towpath.add_jobs('towpath_run', array_agg(job_id), array_agg(pk), array_agg(queue), array_agg(priority), array_agg(due_at))
		FROM decided WHERE job_id IS NOT NULL) END
	FROM decided`

// Interruptions are rare, so the usual statement does without them.
var leaveAndNoteSQL = strings.Replace(leaveSQL, "	stayed AS (", `	noted AS (
		`+audit.InsertRunAction+`
		SELECT pk, ($14::text[])[n], coalesce(owner, ($3::text[])[1]), ($15::text[])[n] FROM decided WHERE ($14::text[])[n] <> ''),
	stayed AS (`, 1)

func (s *Store) leave(ctx context.Context, all []*Exit, results []batch.Result[Left]) error {
	exits, from := batch.Distinct(all, results, func(e *Exit) int64 { return e.Claim.PK })
	var after []func()
	statement, args := leaveSQL, []any{
		pg.Pluck(exits, func(e *Exit) string { return string(e.Status) }),
		pg.Pluck(exits, func(e *Exit) string { return fault.Text(e.Note) }),
		pg.Pluck(exits, func(e *Exit) int64 { return e.Seen }),
		pg.Pluck(exits, func(e *Exit) *time.Time { return pg.NullTime(e.DueAt) }),
		pg.Pluck(exits, func(e *Exit) string { return text(e.Error) }),
		pg.Pluck(exits, func(e *Exit) string { return text(e.NextInput) }),
		pg.Pluck(exits, func(e *Exit) int64 { return e.LastSeq }),
		pg.Pluck(exits, func(e *Exit) int { return e.crashes }),
		pg.Pluck(exits, func(e *Exit) int { return e.LargestResult }),
	}
	if actions := pg.PluckUnless(exits, "", func(e *Exit) string { return e.Interruption.Action }); len(actions) > 0 {
		statement, args = leaveAndNoteSQL, append(args, actions, pg.Pluck(exits, func(e *Exit) string { return fault.Text(e.Interruption.How) }))
	}
	err := fencedQuery(ctx, s.db, statement, pg.Pluck(exits, func(e *Exit) lease.Claim { return e.Claim }), args, func(row pg.Row) (n int, err error) {
		var left Left
		var queue string
		var now, due time.Time
		if err := row.Scan(&n, &left.Marks, &now, &queue, pg.Time(&due), nil); err != nil {
			return n, err
		}
		left.Clock = pg.ClockAt(now, time.Now())
		results[from[n-1]].Value = left
		if !due.IsZero() {
			after = append(after, func() { s.jobs.Announce(queue, time.Until(left.Clock.Local(due))) })
		}
		return n, nil
	}, func(i int, why error) { results[from[i]].Err = why })
	for _, fn := range after {
		fn()
	}
	return err
}

func (s *Store) take(ctx context.Context, c lease.Claim, crashed bool) error {
	if crashed {
		return s.Crashed(ctx, c, Interruption{WorkerLost, "worker " + c.Owner + " died"})
	}
	return s.release(ctx, Exit{Claim: c, Status: Pending, Interruption: Interruption{Interrupted, "its worker let go of it without a word"}})
}

// release succeeds if another worker has already released the run.
func (s *Store) release(ctx context.Context, e Exit) error {
	if _, err := s.leaves.Do(ctx, &e); !errors.Is(err, ErrFenced) {
		return err
	}
	return nil
}

// Crashed releases a run after a crash, or blocks it if crashing is all that it does.
func (s *Store) Crashed(ctx context.Context, c lease.Claim, crash Interruption) error {
	exit := Exit{Claim: c, Status: Pending, Interruption: crash}
	_, err := pg.One(ctx, s.db, `
		SELECT CASE WHEN seq > crash_seq THEN 1 ELSE crashes + 1 END, seq,
		       (SELECT coalesce(max(towpath.read_size(output)), 0) FROM towpath.journal j WHERE run_pk = $1 AND j.seq > journal_from)
		FROM towpath.run, coalesce((SELECT max(seq) FROM towpath.journal WHERE run_pk = $1), 0) AS seq WHERE pk = $1`,
		[]any{c.PK}, &exit.crashes, &exit.LastSeq, &exit.LargestResult)
	if err != nil {
		return err
	}
	if exit.crashes >= MaxCrashes {
		exit.Status = Blocked
		exit.Error = fault.Encode(fault.New(fault.Blocked,
			"the run was interrupted %d times in a row with no progress (last: %s): fix the cause, then retry the run", exit.crashes, crash.How))
	}
	return s.release(ctx, exit)
}
