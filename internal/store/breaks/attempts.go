package breaks

import (
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// NoStep is the step of an effect's attempt.
const NoStep = -1

// Attempt is a call that a worker has made, as it remembers it.
type Attempt struct {
	Tenant, ID string
	Step       int // of a plan, or NoStep
	Number     int
	Token      int64     // tells it from every other attempt
	CreatedAt  time.Time // of its effect or plan, which tells that from one that is made again under the id
	Digest     []byte

	StartedAt, Deadline time.Time

	// Once it has ended. Outcome is as in the attempt table, and Output may be left out if it is large.
	Outcome, Output, Error, Reference string
}

// An attempt that is written back again keeps its break, and gains its outcome if it had none.
const writeBackSQL = `
	INSERT INTO towpath.lost_attempt AS l (tenant, id, step, token, digest, started_at, deadline, outcome, output, error, reference, worker, break_pk)
	SELECT tenant, id, step, token, digest, started_at, deadline, nullif(outcome, ''), nullif(output, '')::json, nullif(error, '')::json, reference,
	       $12, coalesce((SELECT max(pk) FROM towpath.break), 0)
	FROM unnest($1::text[], $2::text[], $3::integer[], $4::bigint[], $5::bytea[], $6::timestamptz[], $7::timestamptz[],
	            $8::text[], $9::text[], $10::text[], $11::text[]) AS a(tenant, id, step, token, digest, started_at, deadline, outcome, output, error, reference)
	ON CONFLICT (tenant, id, step, token) DO UPDATE
	SET outcome = excluded.outcome, output = excluded.output, error = excluded.error, reference = excluded.reference
	WHERE l.outcome IS NULL
	RETURNING xmax = 0`

// WriteBack stores attempts that the database has lost, and returns how many of them it had not been told of.
func WriteBack(ctx context.Context, q pg.Querier, worker string, all []Attempt) (added int, err error) {
	if len(all) == 0 {
		return 0, nil
	}
	// The rows belong to the new server's inquiry, which no lease may have opened yet.
	noticed, err := pg.One(ctx, q, `SELECT WHERE towpath.notice_server() <> 0`, nil)
	if err != nil {
		return 0, err
	}
	if !noticed {
		return 0, errors.New("the database is still being restored")
	}
	isNew, err := pg.Column[bool](ctx, q, writeBackSQL,
		pg.Pluck(all, func(a Attempt) string { return a.Tenant }),
		pg.Pluck(all, func(a Attempt) string { return a.ID }),
		pg.Pluck(all, func(a Attempt) int { return a.Step }),
		pg.Pluck(all, func(a Attempt) int64 { return a.Token }),
		pg.Pluck(all, func(a Attempt) []byte { return a.Digest }),
		pg.Pluck(all, func(a Attempt) time.Time { return a.StartedAt }),
		pg.Pluck(all, func(a Attempt) time.Time { return a.Deadline }),
		pg.Pluck(all, func(a Attempt) string { return a.Outcome }),
		pg.Pluck(all, func(a Attempt) string { return a.Output }),
		pg.Pluck(all, func(a Attempt) string { return a.Error }),
		pg.Pluck(all, func(a Attempt) string { return fault.Text(a.Reference) }),
		worker)
	for _, is := range isNew {
		if is {
			added++
		}
	}
	return added, err
}

// Expire drops the results of attempts that were written back over 30 days ago. That they were made is kept.
func Expire(ctx context.Context, q pg.Querier) error {
	return pg.Exec(ctx, q, `
		UPDATE towpath.lost_attempt SET output = NULL, error = NULL
		WHERE break_pk = ANY (ARRAY(SELECT pk FROM towpath.break WHERE lost_until < clock_timestamp() - interval '30 days'))
		  AND (output IS NOT NULL OR error IS NOT NULL)`)
}
