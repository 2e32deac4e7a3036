// Package intake is how runs, effects and plans come to exist: once for each id,
// so that a caller who saw an error can simply ask again.
package intake

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
)

// Request is the part of a new row that says whether it has been asked for before, and where its job goes.
type Request struct {
	Tenant, ID string
	Name       string
	Digest     []byte
	Queue      string
	Input      []byte
	Meaning    payload.Meaning
}

// asksFor reports whether the request's input means what a stored one does. That is nil once retention has deleted it.
func (r *Request) asksFor(digest, stored []byte) bool {
	if bytes.Equal(digest, r.Digest) {
		return true
	}
	if stored != nil && bytes.Equal(digest, payload.Digest(stored)) { // a run that has continued as new has another by now
		return r.Meaning.Same(r.Input, stored)
	}
	return r.Meaning.HadForm(r.Input, func(other []byte) bool { return bytes.Equal(digest, other) })
}

// Accepted is a row that exists, whether or not this request made it.
type Accepted struct {
	PK      int64
	Created bool
}

// Table is one of the tables that take requests.
type Table struct {
	Name        string // also the word for one of its rows
	NameColumn  string
	InputColumn string
	// Insert adds the rows whose ids are free, with their jobs. For each it returns
	// tenant, id, pk, due_at, created_at and one more column, which is ignored.
	Insert string
}

// Accept runs the table's Insert with args, which hold the requests. An id that is
// taken by the same name and input gives that row, and any other gives a conflict.
func (t Table) Accept(ctx context.Context, q pg.Querier, jobs *dispatch.Client, requests []Request, args []any, results []batch.Result[Accepted]) error {
	type key struct{ tenant, id string }
	first := make(map[key]int, len(requests))
	for i, r := range slices.Backward(requests) {
		first[key{r.Tenant, r.ID}] = i
	}
	waits := make([]time.Duration, len(requests))
	err := q.Query(ctx, t.Insert, args, func(row pg.Row) error {
		var k key
		var pk int64
		var due, now time.Time
		if err := row.Scan(&k.tenant, &k.id, &pk, &due, &now, new(any)); err != nil {
			return err
		}
		results[first[k]].Value, waits[first[k]] = Accepted{PK: pk, Created: true}, due.Sub(now)
		return nil
	})
	if err != nil {
		return err
	}
	var taken []int
	for i, r := range requests {
		if results[i].Value.Created {
			jobs.AnnounceAfter(ctx, q, r.Queue, waits[i])
		} else {
			taken = append(taken, i)
		}
	}
	if len(taken) == 0 {
		return nil
	}
	err = t.compare(ctx, q, requests, taken, results)
	// Outside a transaction the new rows have committed, so an error here is not theirs.
	if _, committed := q.(*pg.DB); committed && err != nil {
		for _, i := range taken {
			results[i] = batch.Result[Accepted]{Err: err}
		}
		return nil
	}
	return err
}

// compare is a statement of its own, since the insert's snapshot cannot see a row that it waited for.
func (t Table) compare(ctx context.Context, q pg.Querier, requests []Request, taken []int, results []batch.Result[Accepted]) error {
	for _, i := range taken {
		results[i].Err = fault.New(fault.Conflict, "%s %q was removed while it was being asked for again: ask once more", t.Name, requests[i].ID)
	}
	return q.Query(ctx, `
		SELECT n, found.*, (SELECT towpath.await_durable()::text)
		FROM unnest($1::text[], $2::text[], $3::bytea[]) WITH ORDINALITY AS wanted(tenant, id, sum, n), LATERAL (
			SELECT pk, `+t.NameColumn+`, digest, CASE WHEN digest <> sum THEN `+t.InputColumn+`::text END
			FROM towpath.`+t.Name+` WHERE tenant = wanted.tenant AND id = wanted.id LIMIT 1) found`,
		[]any{
			pg.Pluck(taken, func(i int) string { return requests[i].Tenant }),
			pg.Pluck(taken, func(i int) string { return requests[i].ID }),
			pg.Pluck(taken, func(i int) []byte { return requests[i].Digest }),
		}, func(row pg.Row) error {
			var n int
			var pk int64
			var name string
			var digest, stored []byte
			if err := row.Scan(&n, &pk, &name, &digest, &stored, new(any)); err != nil {
				return err
			}
			want, result := requests[taken[n-1]], &results[taken[n-1]]
			switch {
			case name != want.Name:
				result.Err = fault.New(fault.Conflict, "%s %q already exists with the %s %q, not %q: use another id",
					t.Name, want.ID, t.NameColumn, name, want.Name)
			case !want.asksFor(digest, stored):
				result.Err = fault.New(fault.Conflict, "%s %q already exists with another input: use another id, or attach to that %[1]s", t.Name, want.ID)
			default:
				*result = batch.Result[Accepted]{Value: Accepted{PK: pk}}
			}
			return nil
		})
}
