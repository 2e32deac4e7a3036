package plans

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/store/intake"
)

// New is a plan to be started.
type New struct {
	Key

	Name     string
	Queue    string
	Priority int
	Items    []byte
	Steps    int
	Digest   []byte
	Meaning  payload.Meaning
	Headers  []byte
	Labels   []byte
	StartAt  time.Time
	RunPK    int64
}

const startSQL = `
	WITH added AS (
		INSERT INTO towpath.plan (tenant, id, name, queue, priority, items, steps, digest, headers, run_pk, job_id, created_at, due_at, labels)
		SELECT $1, $2, $3, $4, $5::smallint, $6::text::json, $7::integer, $8::bytea, nullif($9, '')::json, nullif($10::bigint, 0),
		       towpath.next_job_id(), now, greatest($11::timestamptz, now), nullif($12, '')::jsonb
		FROM towpath.clock() AS now
		ON CONFLICT (tenant, id) DO NOTHING
		RETURNING pk, tenant, id, queue, priority, job_id, due_at, created_at)
	SELECT tenant, id, pk, due_at, created_at, towpath.add_job('towpath_plan', pk, queue, priority, due_at, job_id) FROM added`

// Start adds a plan and its job. An id that is taken by the same name and items
// gives that plan, and any other gives a conflict.
func (s *Store) Start(ctx context.Context, q pg.Querier, n New) (intake.Accepted, error) {
	request := intake.Request{Tenant: n.Tenant, ID: n.ID, Name: n.Name, Digest: n.Digest, Queue: n.Queue, Input: n.Items, Meaning: n.Meaning}
	return batch.Single(ctx, request, func(ctx context.Context, requests []intake.Request, results []batch.Result[intake.Accepted]) error {
		return intake.Table{Name: "plan", NameColumn: "name", InputColumn: "items", Insert: startSQL}.Accept(ctx, q, s.jobs, requests, []any{
			n.Tenant, n.ID, n.Name, n.Queue, n.Priority, string(n.Items), n.Steps, n.Digest, string(n.Headers), n.RunPK, pg.NullTime(n.StartAt),
			string(n.Labels),
		}, results)
	})
}
