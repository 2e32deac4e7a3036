package effects

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"math/rand/v2"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// change is a state to be saved over the one that was read.
type change struct {
	read  Effect
	next  State
	now   time.Time
	epoch int64 // the row's next
}

func newChange(read Effect, next State, now time.Time) change {
	return change{read, next, now, newEpoch()}
}

// newEpoch is random, so that none is used twice, even if the database forgets the last.
func newEpoch() int64 { return 1 + rand.Int64N(1<<62) }

// rescheduled reports whether the effect's job, if it has one, is no longer the right one.
func (c *change) rescheduled() bool { return !c.next.DueAt.Equal(c.read.DueAt) }

// newsworthy reports whether whoever waits for the effect should look again.
func (c *change) newsworthy() bool {
	return c.next.Status != c.read.Status && (c.next.Status == Unknown || (c.next.Status.Final() && !c.read.Status.Final()))
}

// movesLine reports whether the effect uses its turn or gives it up.
func (c *change) movesLine() bool {
	return c.read.Turn == limits.Taken && (c.next.Turn != limits.Taken || c.next.Attempt != c.read.Attempt)
}

// saveArguments are the state's columns, and all else that the save must know of a change.
var saveArguments = append(pg.Pluck(stateColumns, func(c column) argument { return c.argument }),
	newArgument("pk", "bigint", func(c *change) int64 { return c.read.PK }),
	newArgument("epoch", "bigint", func(c *change) int64 { return c.read.Epoch }),
	newArgument("next_epoch", "bigint", func(c *change) int64 { return c.epoch }),
	timeArgument("created_at", func(c *change) *time.Time { return &c.read.CreatedAt }),
	newArgument("call_token", "bigint", func(c *change) int64 {
		if !c.read.Status.Queued() {
			return -1
		}
		return c.read.CallToken
	}),
	newArgument("needs_authorizer", "boolean", func(c *change) bool { return c.read.NeedsAuthorizer }),
	timeArgument("began_at", func(c *change) *time.Time {
		if c.next.Attempt == c.read.Attempt {
			return nil
		}
		return &c.now
	}),
	newArgument("ended", "integer", func(c *change) int { return c.next.Ending.Attempt }),
	newArgument("ended_as", "text", func(c *change) string { return c.next.Ending.Outcome }),
	newArgument("ended_with", "text", func(c *change) string { return c.next.Ending.Error }),
	timeArgument("ended_at", func(c *change) *time.Time { return &c.next.Ending.At }),
	newArgument("rescheduled", "boolean", (*change).rescheduled),
	newArgument("wake", "boolean", func(c *change) bool { return c.read.Called && c.newsworthy() }),
	newArgument("moves_line", "boolean", (*change).movesLine),
	newArgument("original_status", "text", func(c *change) string {
		if status := c.next.Status.ofOriginal(); c.read.Compensates != 0 && status != c.read.Status.ofOriginal() {
			return string(status)
		}
		return ""
	}),
)

// requestsSQL has a row for each change, with a column for each of saveArguments. They begin at $2.
func requestsSQL() string {
	arrays := make([]string, len(saveArguments))
	for i, a := range saveArguments {
		arrays[i] = fmt.Sprintf("$%d::%s[]", i+2, a.sqlType)
	}
	return `SELECT * FROM unnest(` + strings.Join(arrays, ", ") + `)
		WITH ORDINALITY AS r(` + join(saveArguments, func(a argument) string { return a.name }) + `, n)`
}

func saveArgs(all []change, inTransaction bool) []any {
	args := append(make([]any, 0, 1+len(saveArguments)), inTransaction)
	for _, a := range saveArguments {
		args = append(args, a.values(all))
	}
	return args
}

// One commit holds the status, the attempt's row, the next job, the wake of a waiting run and the
// next turn in the effect's line. A save inside a longer transaction ($1), which may be an
// application's, must not lock the line: it adds a job for the effect, whose worker advances it.
//
// A reading is out of date if the row's epoch has moved on. For the start of an attempt, it
// also is if a worker with an authorizer has appeared since. For an effect that was waiting for
// an attempt, it is if the database has changed servers.
var saveSQL = `
	WITH request AS (` + requestsSQL() + `),
	fenced AS (
		SELECT request.*, e.compensates, e.run_pk, e.queue, e.priority, e.job_id AS old_job,
		       coalesce(e.current, false) AS fresh,
		       e.epoch IS NULL AND (SELECT true FROM towpath.effect WHERE pk = request.pk) IS NOT NULL AS busy,
		       CASE WHEN NOT rescheduled THEN e.job_id
		            WHEN e.current AND request.due_at IS NOT NULL
		            THEN towpath.add_job('towpath_effect', request.pk, e.queue, e.priority, request.due_at) END AS job_id
		FROM request LEFT JOIN LATERAL (
			SELECT epoch, queue, priority, job_id, run_pk, compensates, line_pk,
			       epoch = request.epoch AND created_at = request.created_at AND request.call_token IN (-1, (SELECT towpath.call_token()))
			       AND (request.began_at IS NULL OR request.needs_authorizer OR NOT ` + needsAuthorizerSQL("effect.name") + `) AS current
			FROM towpath.effect
			WHERE pk = request.pk FOR NO KEY UPDATE SKIP LOCKED) e
		ON CASE WHEN moves_line AND NOT $1::boolean THEN towpath.try_line(e.line_pk) ELSE true END),
	saved AS (
		UPDATE towpath.effect e
		SET epoch = f.next_epoch, job_id = f.job_id, ` + join(stateColumns, func(c column) string { return c.name + " = " + c.write }) + `
		FROM fenced f WHERE e.pk = ANY (ARRAY[f.pk]) AND f.fresh
		RETURNING e.line_pk, f.moves_line, f.began_at),
	original AS (
		UPDATE towpath.effect e SET epoch = e.epoch + 1, status = f.original_status
		FROM fenced f WHERE e.pk = ANY (ARRAY[f.compensates]) AND f.fresh AND f.original_status <> ''),
	began AS (
		INSERT INTO towpath.attempt (effect_pk, number, worker, started_at, deadline, ended_at, outcome, error)
		SELECT pk, attempt, owner, began_at, deadline, ended_at, nullif(ended_as, ''), nullif(ended_with, '')::json
		FROM fenced WHERE fresh AND began_at IS NOT NULL),
	ended AS (
		UPDATE towpath.attempt a SET ended_at = f.ended_at, outcome = f.ended_as, error = nullif(f.ended_with, '')::json
		FROM fenced f WHERE a.effect_pk = ANY (ARRAY[f.pk]) AND a.number = ANY (ARRAY[f.ended])
		  AND f.fresh AND f.ended <> 0 AND a.ended_at IS NULL)
	SELECT n, fresh, busy, towpath.clock(),
	       coalesce(CASE WHEN fresh AND wake THEN towpath.wake_run(run_pk, '` + topicPrefix + `' || pk) END, ''),
	       CASE WHEN fresh AND rescheduled AND began_at IS NULL AND old_job IS NOT NULL THEN towpath.drop_job(old_job)::text END,
	       CASE WHEN fresh AND moves_line AND $1::boolean THEN towpath.add_job('towpath_effect', pk, queue, priority, towpath.clock()) END,
	       (SELECT towpath.advance_lines(array_agg(line_pk), array_agg(began_at IS NOT NULL))
	        FROM saved WHERE moves_line AND NOT $1::boolean HAVING count(*) > 0)::text
	FROM fenced`

func (s *Store) saveOn(q pg.Querier) batch.Func[change, bool] {
	return func(ctx context.Context, all []change, results []batch.Result[bool]) error {
		// Two changes to one row would both pass the test of its epoch. A compensation's
		// change writes to its original too, and a statement cannot update a row twice.
		changes, from := batch.Distinct(all, results, func(c change) int64 { return cmp.Or(c.read.Compensates, c.read.PK) })
		var after []func()
		var called limits.Called
		inTransaction := q != pg.Querier(s.db)
		err := q.Query(ctx, saveSQL, saveArgs(changes, inTransaction), func(row pg.Row) error {
			var n int
			var fresh, busy bool
			var now time.Time
			var runQueue string
			var lineJob *int64
			if err := row.Scan(&n, &fresh, &busy, &now, &runQueue, new(*string), &lineJob, &called); err != nil {
				return err
			}
			results[from[n-1]].Value = fresh
			if busy {
				results[from[n-1]].Err = batch.ErrBusy
			}
			if lineJob != nil {
				after = append(after, func() { s.jobs.AnnounceAfter(ctx, q, changes[n-1].read.Queue, 0) })
			}
			if c := &changes[n-1]; fresh {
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

func (s *Store) announce(ctx context.Context, q pg.Querier, c *change, now time.Time, runQueue string) {
	if c.rescheduled() && !c.next.DueAt.IsZero() {
		s.jobs.AnnounceAfter(ctx, q, c.read.Queue, c.next.DueAt.Sub(now))
	}
	s.jobs.AnnounceAfter(ctx, q, runQueue, 0)
	if c.next.GivenUp && !c.read.GivenUp && c.next.Status == Running {
		q.After(ctx, func() { s.bus.Publish(c.read.GivenUpHint()) })
	}
	if c.newsworthy() {
		q.After(ctx, func() { s.bus.Publish(c.read.hint()) })
	}
}
