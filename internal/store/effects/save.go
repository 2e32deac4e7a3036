package effects

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// change is a state to be saved over the one that was read.
type change struct {
	read Effect
	next State
	now  time.Time
}

// rescheduled reports whether the effect's job, if it has one, is no longer the right one.
func (c change) rescheduled() bool { return !c.next.DueAt.Equal(c.read.DueAt) }

// newsworthy reports whether whoever waits for the effect should look again.
func (c change) newsworthy() bool {
	return c.next.Status != c.read.Status && (c.next.Status == Unknown || (c.next.Status.Final() && !c.read.Status.Final()))
}

// movesLine reports whether the effect uses its turn or gives it up.
func (c change) movesLine() bool {
	return c.read.Turn == limits.Taken && (c.next.Turn != limits.Taken || c.next.Attempt != c.read.Attempt)
}

// One commit holds the status, the attempt's row, the next job, the wake of a waiting run and the
// next turn in the effect's line. A save inside a longer transaction ($40), which may be an
// application's, must not lock the line: it adds a job for the effect, whose worker advances it.
//
// A reading is out of date if the row's epoch has moved on. For the start of an attempt, it
// also is if a worker with an authorizer has appeared since.
var saveSQL = `
	WITH request AS (
		SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[],
		                     $9::text[], $10::text[], $11::integer[], $12::integer[], $13::integer[], $14::text[], $15::text[],
		                     $16::bigint[], $17::boolean[], $18::boolean[], $19::boolean[], $20::boolean[], $21::timestamptz[],
		                     $22::timestamptz[], $23::timestamptz[], $24::timestamptz[], $25::timestamptz[], $26::timestamptz[],
		                     $27::timestamptz[], $28::integer[], $29::text[], $30::text[], $31::timestamptz[],
		                     $32::boolean[], $33::boolean[], $34::text[], $35::timestamptz[], $36::text[], $37::boolean[],
		                     $38::boolean[], $39::boolean[])
		WITH ORDINALITY AS r(pk, epoch, status, policy, output, error, note, reference,
		                     action_id, approved, attempt, revived_after, doubt_from, early_word, owner,
		                     token, given_up, acted_on, unreadable, flagged, due_at,
		                     first_sent_at, deadline, reported_at, unknown_since, finished_at,
		                     began_at, ended, ended_as, ended_with, ended_at,
		                     rescheduled, wake, original_status, stray_until, turn, moves_line, acknowledged, needs_authorizer, n)),
	fenced AS (
		SELECT request.*, e.compensates, e.run_pk, e.queue, e.priority, e.job_id AS old_job,
		       coalesce(e.current, false) AS fresh,
		       e.epoch IS NULL AND (SELECT true FROM towpath.effect WHERE pk = request.pk) IS NOT NULL AS busy,
		       CASE WHEN NOT rescheduled THEN e.job_id
		            WHEN e.current AND request.due_at IS NOT NULL
		            THEN towpath.add_job('towpath_effect', request.pk, e.queue, e.priority, request.due_at) END AS job_id
		FROM request LEFT JOIN LATERAL (
			SELECT epoch, queue, priority, job_id, run_pk, compensates, line_pk,
			       epoch = request.epoch
			       AND (request.began_at IS NULL OR request.needs_authorizer OR NOT ` + needsAuthorizerSQL("effect.name") + `) AS current
			FROM towpath.effect
			WHERE pk = request.pk FOR NO KEY UPDATE SKIP LOCKED) e
		ON CASE WHEN moves_line AND NOT $40::boolean THEN towpath.try_line(e.line_pk) ELSE true END),
	saved AS (
		UPDATE towpath.effect e
		SET epoch = e.epoch + 1, status = f.status, policy = nullif(f.policy, '')::json, output = nullif(f.output, '')::json,
		    error = nullif(f.error, '')::json, note = nullif(f.note, ''), reference = nullif(f.reference, ''),
		    action_id = nullif(f.action_id, ''), approved_digest = decode(nullif(f.approved, ''), 'hex'),
		    attempt = f.attempt, revived_after = f.revived_after, doubt_from = f.doubt_from, early_word = nullif(f.early_word, ''),
		    owner = nullif(f.owner, ''), token = f.token, given_up = f.given_up, acted_on = f.acted_on,
		    unreadable = f.unreadable, flagged = f.flagged, job_id = f.job_id, due_at = f.due_at, first_sent_at = f.first_sent_at,
		    deadline = f.deadline, reported_at = f.reported_at, stray_until = f.stray_until, acknowledged = f.acknowledged,
		    unknown_since = f.unknown_since, finished_at = f.finished_at, turn = nullif(f.turn, '')
		FROM fenced f WHERE e.pk = ANY (ARRAY[f.pk]) AND f.fresh
		RETURNING e.line_pk, f.moves_line, f.began_at),
	original AS (
		UPDATE towpath.effect e SET epoch = e.epoch + 1, status = f.original_status
		FROM fenced f WHERE e.pk = ANY (ARRAY[f.compensates]) AND f.fresh AND f.original_status <> ''),
	began AS (
		INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline)
		SELECT pk, attempt, owner, began_at, deadline FROM fenced WHERE fresh AND began_at IS NOT NULL),
	ended AS (
		UPDATE towpath.attempt a SET ended_at = f.ended_at, outcome = f.ended_as, error = nullif(f.ended_with, '')::json
		FROM fenced f WHERE a.effect_pk = ANY (ARRAY[f.pk]) AND a.number = ANY (ARRAY[f.ended])
		  AND f.fresh AND f.ended <> 0 AND a.ended_at IS NULL)
	SELECT n, fresh, busy, towpath.clock(),
	       coalesce(CASE WHEN fresh AND wake THEN towpath.wake_run(run_pk, '` + topicPrefix + `' || pk) END, ''),
	       CASE WHEN fresh AND rescheduled AND began_at IS NULL AND old_job IS NOT NULL THEN towpath.drop_job(old_job)::text END,
	       CASE WHEN fresh AND moves_line AND $40::boolean THEN towpath.add_job('towpath_effect', pk, queue, priority, towpath.clock()) END,
	       (SELECT towpath.advance_lines(array_agg(line_pk), array_agg(began_at IS NOT NULL))
	        FROM saved WHERE moves_line AND NOT $40::boolean HAVING count(*) > 0)::text
	FROM fenced`

func (s *Store) saveOn(q pg.Querier) batch.Func[change, bool] {
	return func(ctx context.Context, all []change, results []batch.Result[bool]) error {
		// Two changes to one row would both pass the test of its epoch. A compensation's
		// change writes to its original too, and a statement cannot update a row twice.
		changes, from := batch.Distinct(all, results, func(c change) int64 { return cmp.Or(c.read.Compensates, c.read.PK) })
		var after []func()
		var called limits.Called
		inTransaction := q != pg.Querier(s.db)
		err := q.Query(ctx, saveSQL, append(saveArgs(changes), inTransaction), func(row pg.Row) error {
			var n int
			var fresh, busy bool
			var now time.Time
			var runQueue string
			var lineJob *int64
			if err := row.Scan(&n, &fresh, &busy, &now, &runQueue, new(*string), &lineJob, &called); err != nil {
				return err
			}
			if results[from[n-1]].Value = fresh; busy {
				results[from[n-1]].Err = batch.ErrBusy
			}
			if lineJob != nil {
				after = append(after, func() { s.jobs.AnnounceAfter(ctx, q, changes[n-1].read.Queue, 0) })
			}
			if c := changes[n-1]; fresh {
				after = append(after, func() { s.announce(ctx, q, c, now, runQueue) })
			}
			return nil
		})
		for _, fn := range after {
			fn()
		}
		called.Announce(ctx, s.jobs, q)
		return err
	}
}

func (s *Store) announce(ctx context.Context, q pg.Querier, c change, now time.Time, runQueue string) {
	if c.rescheduled() && !c.next.DueAt.IsZero() {
		s.jobs.AnnounceAfter(ctx, q, c.read.Queue, c.next.DueAt.Sub(now))
	}
	s.jobs.AnnounceAfter(ctx, q, runQueue, 0)
	if c.newsworthy() {
		q.After(ctx, func() { s.bus.Publish(c.read.hint()) })
	}
}

func saveArgs(all []change) []any {
	moment := func(field func(change) time.Time) []*time.Time {
		return pg.Pluck(all, func(c change) *time.Time { return pg.NullTime(field(c)) })
	}
	return []any{
		pg.Pluck(all, func(c change) int64 { return c.read.PK }),
		pg.Pluck(all, func(c change) int64 { return c.read.Epoch }),
		pg.Pluck(all, func(c change) string { return string(c.next.Status) }),
		pg.Pluck(all, func(c change) string {
			data, _ := json.Marshal(c.next.Policy) //nolint:errchkjson // Policy.Check refuses the floats that JSON cannot hold
			return string(data)
		}),
		pg.Pluck(all, func(c change) string { return c.next.Output }),
		pg.Pluck(all, func(c change) string { return c.next.Error }),
		pg.Pluck(all, func(c change) string { return fault.Text(c.next.Note) }),
		pg.Pluck(all, func(c change) string { return fault.Text(c.next.Reference) }),
		pg.Pluck(all, func(c change) string { return fault.Text(c.next.ActionID) }),
		pg.Pluck(all, func(c change) string { return c.next.ApprovedDigest }),
		pg.Pluck(all, func(c change) int { return c.next.Attempt }),
		pg.Pluck(all, func(c change) int { return c.next.RevivedAfter }),
		pg.Pluck(all, func(c change) int { return c.next.DoubtFrom }),
		pg.Pluck(all, func(c change) string { return string(c.next.EarlyWord) }),
		pg.Pluck(all, func(c change) string { return c.next.Owner }),
		pg.Pluck(all, func(c change) int64 { return c.next.Token }),
		pg.Pluck(all, func(c change) bool { return c.next.GivenUp }),
		pg.Pluck(all, func(c change) bool { return c.next.ActedOn }),
		pg.Pluck(all, func(c change) bool { return c.next.Unreadable }),
		pg.Pluck(all, func(c change) bool { return c.next.Flagged }),
		moment(func(c change) time.Time { return c.next.DueAt }),
		moment(func(c change) time.Time { return c.next.FirstSentAt }),
		moment(func(c change) time.Time { return c.next.Deadline }),
		moment(func(c change) time.Time { return c.next.ReportedAt }),
		moment(func(c change) time.Time { return c.next.UnknownSince }),
		moment(func(c change) time.Time { return c.next.FinishedAt }),
		moment(func(c change) time.Time {
			if c.next.Attempt == c.read.Attempt {
				return time.Time{}
			}
			return c.now
		}),
		pg.Pluck(all, func(c change) int { return c.next.Ending.Attempt }),
		pg.Pluck(all, func(c change) string { return c.next.Ending.Outcome }),
		pg.Pluck(all, func(c change) string { return c.next.Ending.Error }),
		moment(func(c change) time.Time { return c.next.Ending.At }),
		pg.Pluck(all, change.rescheduled),
		pg.Pluck(all, func(c change) bool { return c.read.Called && c.newsworthy() }),
		pg.Pluck(all, func(c change) string {
			if status := c.next.Status.ofOriginal(); c.read.Compensates != 0 && status != c.read.Status.ofOriginal() {
				return string(status)
			}
			return ""
		}),
		moment(func(c change) time.Time { return c.next.StrayUntil }),
		pg.Pluck(all, func(c change) string { return string(c.next.Turn) }),
		pg.Pluck(all, change.movesLine),
		pg.Pluck(all, func(c change) bool { return c.next.Acknowledged }),
		pg.Pluck(all, func(c change) bool { return c.read.NeedsAuthorizer }),
	}
}
