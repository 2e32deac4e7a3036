package effects

import (
	"context"
	"strconv"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/store/intake"
)

// New is an effect to be enqueued.
type New struct {
	Key

	Name     string
	Queue    string
	Priority int
	Input    []byte
	Digest   []byte
	Meaning  payload.Meaning
	Headers  []byte
	Labels   []byte
	StartAt  time.Time
	RunPK    int64
	Called   bool    // the run waits for it
	Pieces   []int32 // if set, its run has stored the input in these

	ActionID       string // from the authorizer, if it has been asked
	ApprovedDigest []byte
}

func (n *New) storedInput() string {
	if n.Pieces != nil {
		return strconv.Itoa(len(n.Input))
	}
	return string(n.Input)
}

// Enqueue adds an effect and its job; with a nil q, in a commit of its own. An
// id that is taken by the same name and input gives that effect, and any other gives a conflict.
func (s *Store) Enqueue(ctx context.Context, q pg.Querier, n New) (intake.Accepted, error) {
	if q == nil {
		return s.enqueues.Do(ctx, n)
	}
	return batch.Single(ctx, n, s.enqueueOn(q))
}

const enqueueSQL = `
	WITH added AS (
		INSERT INTO towpath.effect (tenant, id, name, queue, priority, input, digest, headers, run_pk, called,
		                            action_id, approved_digest, job_id, created_at, due_at, labels, pieces)
		SELECT tenant, id, name, queue, priority, input::json, digest, nullif(headers, '')::json, nullif(run_pk, 0), called,
		       nullif(action_id, ''), nullif(approved, ''), towpath.next_job_id(), now, greatest(start_at, now), nullif(labels, '')::jsonb,
		       nullif(pieces, '')::integer[]
		FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::smallint[], $6::text[], $7::bytea[], $8::text[],
		            $9::bigint[], $10::boolean[], $11::timestamptz[], $12::text[], $13::bytea[], $14::text[], $15::text[])
		     AS new(tenant, id, name, queue, priority, input, digest, headers, run_pk, called, start_at, action_id, approved, labels, pieces),
		     towpath.clock() AS now
		ON CONFLICT (tenant, id) DO NOTHING
		RETURNING pk, tenant, id, queue, priority, job_id, due_at, created_at)
	SELECT tenant, id, pk, due_at, created_at, (
		SELECT towpath.add_jobs('towpath_effect', array_agg(job_id), array_agg(pk), array_agg(queue), array_agg(priority), array_agg(due_at))
		FROM added)
	FROM added`

func (s *Store) enqueueOn(q pg.Querier) batch.Func[New, intake.Accepted] {
	return func(ctx context.Context, news []New, results []batch.Result[intake.Accepted]) error {
		requests := pg.Pluck(news, func(n New) intake.Request {
			return intake.Request{Tenant: n.Tenant, ID: n.ID, Name: n.Name, Digest: n.Digest, Queue: n.Queue, Input: n.Input, Meaning: n.Meaning}
		})
		return intake.Table{Name: "effect", NameColumn: "name", InputColumn: "input", Insert: enqueueSQL}.Accept(ctx, q, s.jobs, requests, []any{
			pg.Pluck(news, func(n New) string { return n.Tenant }),
			pg.Pluck(news, func(n New) string { return n.ID }),
			pg.Pluck(news, func(n New) string { return n.Name }),
			pg.Pluck(news, func(n New) string { return n.Queue }),
			pg.Pluck(news, func(n New) int { return n.Priority }),
			pg.Pluck(news, func(n New) string { return n.storedInput() }),
			pg.Pluck(news, func(n New) []byte { return n.Digest }),
			pg.Pluck(news, func(n New) string { return string(n.Headers) }),
			pg.Pluck(news, func(n New) int64 { return n.RunPK }),
			pg.Pluck(news, func(n New) bool { return n.Called }),
			pg.Pluck(news, func(n New) *time.Time { return pg.NullTime(n.StartAt) }),
			pg.Pluck(news, func(n New) string { return n.ActionID }),
			pg.Pluck(news, func(n New) []byte { return n.ApprovedDigest }),
			pg.PluckText(news, func(n New) []byte { return n.Labels }),
			pg.PluckUnless(news, "", func(n New) string { return pg.ArrayText(n.Pieces) }),
		}, results)
	}
}

// Exists reports whether an id is taken. A nil q is the pool.
func (s *Store) Exists(ctx context.Context, q pg.Querier, key Key) (bool, error) {
	if q == nil {
		q = s.db
	}
	return pg.One(ctx, q, `SELECT true FROM towpath.effect WHERE tenant = $1 AND id = $2`, []any{key.Tenant, key.ID}, new(bool))
}
