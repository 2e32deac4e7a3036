package streams

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// A page ends at whichever comes first. It holds one chunk at least.
const (
	pageChunks = 500
	pageBytes  = 64 << 10
)

// Chunk is one value of a stream, or a void.
type Chunk struct {
	Offset  int64           `json:"offset"`
	Value   json.RawMessage `json:"value,omitempty"`
	Step    string          `json:"step,omitempty"`
	Attempt int             `json:"attempt,omitempty"`
	Void    bool            `json:"void,omitempty"`
}

type pageRequest struct {
	run    int64
	key    runs.Key
	stream string
	after  int64
}

// page is read in one snapshot with its run. So if that has ended, the length is final.
type page struct {
	found, ended, erased bool
	length               int64
	chunks               []Chunk
}

// Reader reads one stream of one run. It keeps to that run even if the id passes to another.
type Reader struct {
	store *Store
	next  pageRequest

	// Mark tells the run from the others that have had its id. Successor means that there has been one.
	Mark      string
	Successor bool
}

// Open checks that a stream can be read after an offset.
func (s *Store) Open(ctx context.Context, key runs.Key, stream string, after int64) (*Reader, error) {
	if after < 0 {
		return nil, fault.New(fault.Invalid, "the offset is %d: use 0, or the last that was read", after)
	}
	r := &Reader{store: s, next: pageRequest{key: key, stream: stream, after: after}}
	var p page
	err := pg.Retry(ctx, func() (err error) {
		p.found, err = pg.One(ctx, s.db, `
			SELECT pk, erased_at IS NOT NULL, coalesce((SELECT length FROM towpath.stream WHERE run_pk = pk AND name = $3), 0),
			       to_hex((extract(epoch FROM created_at) * 1e6)::bigint), EXISTS (SELECT FROM towpath.run o WHERE o.tenant = $1 AND o.first_id = $2)
			FROM towpath.run WHERE tenant = $1 AND id = $2`, []any{key.Tenant, key.ID, stream}, &r.next.run, &p.erased, &p.length, &r.Mark, &r.Successor)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, r.check(p)
}

func (r *Reader) check(p page) error {
	switch {
	case !p.found:
		return r.next.key.NotFound()
	case p.erased:
		return fault.New(fault.Conflict, "run %q was erased, and its streams with it", r.next.key.ID)
	case r.next.after > p.length:
		return fault.New(fault.Conflict, "stream %q of run %q has no offset %d: read it again from 0", r.next.stream, r.next.key.ID, r.next.after)
	}
	return nil
}

// Pages yields the chunks as they come, until the run has ended and all are read. It outlasts lost connections. A page
// is empty if a poll found nothing.
func (r *Reader) Pages(ctx context.Context) iter.Seq2[[]Chunk, error] {
	return func(yield func([]Chunk, error) bool) {
		err := r.store.bus.AwaitAny(ctx, []string{hint(r.next.run), r.next.key.Hint()}, func() (done bool, _ error) {
			for {
				p, err := r.store.pages.Retry(ctx, r.next)
				if err == nil {
					err = r.check(p)
				}
				if err != nil {
					return true, cmp.Or(ctx.Err(), err)
				}
				r.next.after += int64(len(p.chunks))
				if !yield(p.chunks, nil) {
					return true, nil
				}
				if r.next.after == p.length {
					return p.ended, nil
				}
			}
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// A database that has lost commits can give a run's PK to another, so its tenant and id are checked too.
const pagesSQL = `
	SELECT n, run.*, coalesce((SELECT length FROM towpath.stream WHERE run_pk = r.pk AND name = r.stream), 0),
	       coalesce(c.number, 0), c.value::text, CASE WHEN c.attempt > 0 THEN c.step ELSE '' END, coalesce(c.attempt, 0)
	FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::bigint[]) WITH ORDINALITY AS r(pk, tenant, id, stream, after, n)
	CROSS JOIN LATERAL (
		SELECT finished_at IS NOT NULL, erased_at IS NOT NULL FROM towpath.run
		WHERE pk = r.pk AND (tenant = r.tenant AND r.id IN (id, first_id)) IS TRUE LIMIT 1) run
	LEFT JOIN LATERAL (
		SELECT * FROM (
			SELECT number, value, step, attempt, sum(size) OVER (ORDER BY number ROWS UNBOUNDED PRECEDING) - size AS before FROM towpath.chunk
			WHERE run_pk = r.pk AND name = r.stream AND number > r.after ORDER BY number LIMIT $6) page
		WHERE before < $7) c ON true
	ORDER BY n, c.number`

func (s *Store) readPages(ctx context.Context, all []pageRequest, results []batch.Result[page]) error {
	return s.db.Query(ctx, pagesSQL, []any{
		pg.Pluck(all, func(r pageRequest) int64 { return r.run }),
		pg.Pluck(all, func(r pageRequest) string { return r.key.Tenant }),
		pg.Pluck(all, func(r pageRequest) string { return r.key.ID }),
		pg.Pluck(all, func(r pageRequest) string { return r.stream }),
		pg.Pluck(all, func(r pageRequest) int64 { return r.after }),
		pageChunks, pageBytes,
	}, func(row pg.Row) error {
		var n int
		var c Chunk
		p := page{found: true}
		if err := row.Scan(&n, &p.ended, &p.erased, &p.length, &c.Offset, (*[]byte)(&c.Value), &c.Step, &c.Attempt); err != nil {
			return err
		}
		if p.chunks = results[n-1].Value.chunks; c.Offset != 0 {
			c.Void = c.Value == nil
			p.chunks = append(p.chunks, c)
		}
		results[n-1].Value = p
		return nil
	})
}

// Head is a stream's name, and its last offset.
type Head struct {
	Name   string `json:"name"`
	Length int64  `json:"length"`
}

// Heads lists a run's first hundred streams.
func (s *Store) Heads(ctx context.Context, key runs.Key) (heads []Head, err error) {
	err = s.db.Query(ctx, `
		SELECT name, length FROM towpath.stream WHERE run_pk = (SELECT pk FROM towpath.run WHERE tenant = $1 AND id = $2) ORDER BY name LIMIT 100`,
		[]any{key.Tenant, key.ID}, func(row pg.Row) error {
			var h Head
			err := row.Scan(&h.Name, &h.Length)
			heads = append(heads, h)
			return err
		})
	return heads, err
}
