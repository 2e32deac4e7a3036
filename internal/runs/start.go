package runs

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/batch"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// New is a run to be started.
type New struct {
	Key

	Workflow string
	Queue    string
	Priority int
	Input    []byte
	Digest   []byte
	Headers  []byte
	StartAt  time.Time
	Timeout  time.Duration
	Parent   int64
	Detached bool
}

func (n New) size() int { return len(n.Input) + len(n.Headers) }

// Started is a run that exists, whether or not this call made it.
type Started struct {
	PK      int64
	Created bool
}

// Start adds a run and its job. An id that is taken by the same workflow and
// input gives that run, and any other gives a conflict.
func (s *Store) Start(ctx context.Context, q pg.Querier, n New) (Started, error) {
	if q == nil {
		return s.starts.Do(ctx, n)
	}
	return batch.Single(ctx, n, s.startOn(q))
}

// StartMany is Start for many runs in q's transaction.
func (s *Store) StartMany(ctx context.Context, q pg.Querier, news []New) ([]batch.Result[Started], error) {
	return batch.Chunks(ctx, news, New.size, s.startOn(q))
}

const startSQL = `
	WITH started AS (
		INSERT INTO towpath.run (tenant, id, workflow, queue, priority, input, digest, headers, parent_pk, detached,
		                         job_id, created_at, scheduled_at, due_at, timeout, deadline)
		SELECT tenant, id, workflow, queue, priority, input::json, digest, nullif(headers, '')::json, nullif(parent, 0), detached,
		       towpath.next_job_id(), now, coalesce(start_at, now), greatest(start_at, now), span, greatest(start_at, now) + span
		FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::smallint[], $6::text[], $7::bytea[], $8::text[],
		            $9::bigint[], $10::boolean[], $11::timestamptz[], $12::bigint[])
		     AS new(tenant, id, workflow, queue, priority, input, digest, headers, parent, detached, start_at, timeout),
		     towpath.clock() AS now, LATERAL (SELECT nullif(timeout, 0) * interval '1 microsecond') AS t(span)
		ON CONFLICT (tenant, id) DO NOTHING
		RETURNING pk, tenant, id, queue, priority, job_id, due_at, created_at)
	SELECT tenant, id, pk, due_at, created_at, (
		SELECT towpath.add_jobs('towpath_run', array_agg(job_id), array_agg(pk), array_agg(queue), array_agg(priority), array_agg(due_at))
		FROM started)
	FROM started`

// A statement of its own, since the insert's snapshot cannot see a row that it waited for.
const existingSQL = `
	SELECT n, run.* FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted(tenant, id, n), LATERAL (
		SELECT pk, workflow, digest FROM towpath.run WHERE tenant = wanted.tenant AND id = wanted.id LIMIT 1) run`

func (s *Store) startOn(q pg.Querier) batch.Func[New, Started] {
	return func(ctx context.Context, news []New, results []batch.Result[Started]) error {
		first := make(map[Key]int, len(news))
		for i, n := range slices.Backward(news) {
			first[n.Key] = i
		}
		waits := make([]time.Duration, len(news))
		err := q.Query(ctx, startSQL, startArgs(news), func(row pg.Row) error {
			var key Key
			var pk int64
			var due, now time.Time
			if err := row.Scan(&key.Tenant, &key.ID, &pk, &due, &now, new(bool)); err != nil {
				return err
			}
			results[first[key]].Value, waits[first[key]] = Started{PK: pk, Created: true}, due.Sub(now)
			return nil
		})
		if err != nil {
			return err
		}
		for i, n := range news {
			if results[i].Value.Created {
				s.jobs.AnnounceAfter(ctx, q, n.Queue, waits[i])
			}
		}
		return compareExisting(ctx, q, news, results)
	}
}

func startArgs(news []New) []any {
	return []any{
		pg.Pluck(news, func(n New) string { return n.Tenant }),
		pg.Pluck(news, func(n New) string { return n.ID }),
		pg.Pluck(news, func(n New) string { return n.Workflow }),
		pg.Pluck(news, func(n New) string { return n.Queue }),
		pg.Pluck(news, func(n New) int { return n.Priority }),
		pg.Pluck(news, func(n New) string { return text(n.Input) }),
		pg.Pluck(news, func(n New) []byte { return n.Digest }),
		pg.Pluck(news, func(n New) string { return text(n.Headers) }),
		pg.Pluck(news, func(n New) int64 { return n.Parent }),
		pg.Pluck(news, func(n New) bool { return n.Detached }),
		pg.Pluck(news, func(n New) *time.Time { return pg.NullTime(n.StartAt) }),
		pg.Pluck(news, func(n New) int64 { return n.Timeout.Microseconds() }),
	}
}

// compareExisting fills in the results of the runs whose ids were taken.
func compareExisting(ctx context.Context, q pg.Querier, news []New, results []batch.Result[Started]) error {
	var taken []int
	for i, r := range results {
		if !r.Value.Created {
			taken = append(taken, i)
			results[i].Err = fault.New(fault.Conflict, "run %q was removed while it was being started again: start it once more", news[i].ID)
		}
	}
	if len(taken) == 0 {
		return nil
	}
	return q.Query(ctx, existingSQL, []any{
		pg.Pluck(taken, func(i int) string { return news[i].Tenant }),
		pg.Pluck(taken, func(i int) string { return news[i].ID }),
	}, func(row pg.Row) error {
		var n int
		var pk int64
		var workflow string
		var digest []byte
		if err := row.Scan(&n, &pk, &workflow, &digest); err != nil {
			return err
		}
		want, result := news[taken[n-1]], &results[taken[n-1]]
		switch {
		case workflow != want.Workflow:
			result.Err = fault.New(fault.Conflict, "run %q already exists for workflow %q, not %q: use another id", want.ID, workflow, want.Workflow)
		case !bytes.Equal(digest, want.Digest):
			result.Err = fault.New(fault.Conflict, "run %q already exists with another input: use another id, or attach to that run", want.ID)
		default:
			*result = batch.Result[Started]{Value: Started{PK: pk}}
		}
		return nil
	})
}
