package runs

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// A run in a line finishes only with that line's lock, and passes its turn on in the same commit.
// A message that this statement's snapshot misses has left a mark, or else its wake is still to come.
var finishSQL = `
	WITH finished AS (
		UPDATE towpath.run r
		SET status = request.status, owner = NULL, woken = '{}', due_at = NULL, job_id = NULL, crashes = 0, finished_at = now,
		    note = nullif(request.note, ''), output = nullif(request.output, '')::json, error = nullif(request.error, '')::json,
		    reopen = nullif(request.reopen, '')::bigint[]
		FROM ` + pg.Unnest("pk bigint", "epoch bigint", "owner text", "after bigint",
	"status text", "note text", "output text", "error text", "reopen text", "n integer") + ` request,
		     ` + fenceSQL("pk, line_pk, woken") + `, towpath.clock() AS now
		WHERE r.pk = ANY (ARRAY[run.pk]) AND CASE WHEN run.line_pk IS NULL THEN true ELSE towpath.try_line(run.line_pk) END
		RETURNING request.n, r.pk, r.tenant, r.id, r.workflow, r.finished_at, r.parent_pk, r.line_pk, run.woken)
	SELECT n, pk, tenant, id, workflow, finished_at,
	       CASE WHEN parent_pk IS NOT NULL THEN towpath.wake_run(parent_pk, '` + replay.KindChild + `:' || pk) END,
	       CASE WHEN woken <> '{}' OR ` + leftForSuccessorSQL("finished.pk") + ` THEN towpath.wake_for_successor(pk) END,
	       (SELECT towpath.advance_lines(array_agg(line_pk), '{}') FROM finished WHERE line_pk IS NOT NULL HAVING count(*) > 0)::text
	FROM finished`

func (s *Store) finish(ctx context.Context, all []*Exit, results []batch.Result[Left]) error {
	exits, from := batch.Distinct(all, results, func(e *Exit) int64 { return e.Claim.PK })
	var after []func()
	var called limits.Called
	tell := s.waiters.present()
	err := fencedQuery(ctx, s.db, finishSQL, pg.Pluck(exits, func(e *Exit) lease.Claim { return e.Claim }), []any{
		pg.Pluck(exits, func(e *Exit) string { return string(e.Status) }),
		pg.PluckUnless(exits, "", func(e *Exit) string { return fault.Text(e.Note) }),
		pg.PluckText(exits, func(e *Exit) []byte { return e.Output }),
		pg.PluckText(exits, func(e *Exit) []byte { return e.Error }),
		pg.PluckUnless(exits, "", func(e *Exit) string { return pg.ArrayText(e.Reopen) }),
		pg.Ordinals(len(exits)),
	}, func(row pg.Row) (n int, err error) {
		var key Key
		var o Outcome
		var parentQueue, ownQueue *string
		if err := row.Scan(&n, &o.RunPK, &key.Tenant, &key.ID, &o.Workflow, &o.FinishedAt, &parentQueue, &ownQueue, &called); err != nil {
			return n, err
		}
		e := exits[n-1]
		o.Status, o.Output, o.Error = e.Status, e.Output, e.Error
		results[from[n-1]].Value.Clock = pg.ClockAt(o.FinishedAt, time.Now())
		after = append(after, func() {
			tell(key, o)
			s.bus.Publish(key.Hint())
			for _, queue := range []*string{parentQueue, ownQueue} {
				if queue != nil {
					s.jobs.Announce(*queue, 0)
				}
			}
		})
		return n, nil
	}, func(i int, why error) { results[from[i]].Err = why })
	if err != nil {
		return err // rows come before the commit, so nobody is told: they poll
	}
	for _, fn := range after {
		fn()
	}
	called.Announce(ctx, s.jobs, s.db)
	return nil
}
