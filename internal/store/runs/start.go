package runs

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/store/intake"
)

// New is a run to be started.
type New struct {
	Key

	Workflow string
	Queue    string
	Priority int
	Input    []byte
	Digest   []byte
	Meaning  payload.Meaning
	Headers  []byte
	Labels   []byte // besides those of its parent
	Reuse    bool   // a finished run gives the id up
	StartAt  time.Time
	Timeout  time.Duration
	Parent   int64
	Detached bool
}

func (n *New) size() int { return len(n.Input) + len(n.Headers) }

// Start adds a run and its job. An id that is taken by the same workflow and
// input gives that run, and any other gives a conflict.
func (s *Store) Start(ctx context.Context, q pg.Querier, n New) (intake.Accepted, error) {
	if n.Reuse {
		return s.reuse(ctx, q, &n)
	}
	if q == nil {
		return s.starts.Do(ctx, &n)
	}
	return batch.Single(ctx, &n, s.startOn(q))
}

// StartMany is Start for many runs in q's transaction.
func (s *Store) StartMany(ctx context.Context, q pg.Querier, news []New) ([]batch.Result[intake.Accepted], error) {
	if len(news) > 0 && news[0].Reuse {
		return s.reuseEach(ctx, q, news)
	}
	return batch.Chunks(ctx, pg.Pluck(news, func(n New) *New { return &n }), (*New).size, s.startOn(q))
}

const startSQL = `
	WITH started AS (
		INSERT INTO towpath.run (tenant, id, workflow, queue, priority, input, digest, headers, labels, parent_pk, detached,
		                         job_id, created_at, scheduled_at, due_at, timeout, deadline)
		SELECT tenant, id, workflow, queue, priority, input::json, digest, nullif(headers, '')::json, nullif(labels, '')::jsonb, nullif(parent, 0),
		       detached IS TRUE, towpath.next_job_id(), now, coalesce(start_at, now), greatest(start_at, now),
		       span, greatest(start_at, now) + span
		FROM unnest($1::text[], $2::text[], $3::text[], $4::smallint[], $5::text[], $6::bytea[], $7::text[], $8::text[], $9::text[],
		            $10::bigint[], $11::boolean[], $12::timestamptz[], $13::bigint[])
		     AS new(id, workflow, queue, priority, input, digest, headers, labels, tenant, parent, detached, start_at, timeout),
		     towpath.clock() AS now, LATERAL (SELECT nullif(timeout, 0) * interval '1 microsecond') AS t(span)
		ON CONFLICT (tenant, id) DO NOTHING
		RETURNING pk, tenant, id, queue, priority, job_id, due_at, created_at)
	SELECT tenant, id, pk, due_at, created_at, (
		SELECT towpath.add_jobs('towpath_run', array_agg(job_id), array_agg(pk), array_agg(queue), array_agg(priority), array_agg(due_at))
		FROM started)
	FROM started`

func (s *Store) startOn(q pg.Querier) batch.Func[*New, intake.Accepted] {
	return func(ctx context.Context, news []*New, results []batch.Result[intake.Accepted]) error {
		requests := pg.Pluck(news, func(n *New) intake.Request {
			return intake.Request{Tenant: n.Tenant, ID: n.ID, Name: n.Workflow, Digest: n.Digest, Queue: n.Queue, Input: n.Input, Meaning: n.Meaning}
		})
		return intake.Table{Name: "run", NameColumn: "workflow", InputColumn: "input", Insert: startSQL}.Accept(ctx, q, s.jobs, requests, startArgs(news), results)
	}
}

// newRunArgs are what every statement that adds runs takes first.
func newRunArgs(news []*New) []any {
	return []any{
		pg.Pluck(news, func(n *New) string { return n.ID }),
		pg.Pluck(news, func(n *New) string { return n.Workflow }),
		pg.Pluck(news, func(n *New) string { return n.Queue }),
		pg.Pluck(news, func(n *New) int { return n.Priority }),
		pg.Pluck(news, func(n *New) string { return text(n.Input) }),
		pg.Pluck(news, func(n *New) []byte { return n.Digest }),
		pg.PluckText(news, func(n *New) []byte { return n.Headers }),
		pg.PluckText(news, func(n *New) []byte { return n.Labels }),
	}
}

func startArgs(news []*New) []any {
	return append(newRunArgs(news),
		pg.Pluck(news, func(n *New) string { return n.Tenant }),
		pg.PluckUnless(news, 0, func(n *New) int64 { return n.Parent }),
		pg.PluckUnless(news, false, func(n *New) bool { return n.Detached }),
		pg.PluckTimes(news, func(n *New) time.Time { return n.StartAt }),
		pg.PluckUnless(news, 0, func(n *New) int64 { return n.Timeout.Microseconds() }))
}
