package streams

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/replay"
)

var (
	errStale error = batch.Final("the attempt is over")
	errFull  error = batch.Final("the stream is full")
)

// opening is an attempt's first write to a stream.
type opening struct {
	*Attempt

	token  int64
	stream string
}

// An effect or a plan is marked as watched under its own lock, so its attempt cannot end without closing the writer.
//
// The count has every request decided before open_writer updates a run. After that, this statement's lock would pass the run over.
const openSQL = `
	WITH request AS (
		SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::text[], $5::integer[], $6::bigint[], $7::integer[], $8::bigint[],
		                     $9::integer[], $10::text[], $11::text[], $12::integer[])
		WITH ORDINALITY AS r(token, run_pk, stream, kind, attempt, ref, item, epoch, generation, branch, name, occurrence, n)),
	decided AS MATERIALIZED (
		SELECT r.*, run.finished_at IS NULL AND CASE kind
			WHEN 'step' THEN run.epoch = r.epoch AND run.status = 'running'
			WHEN 'effect' THEN (SELECT status = 'running' AND attempt = r.attempt AND run_pk = r.run_pk FROM towpath.effect WHERE pk = r.ref FOR NO KEY UPDATE)
			ELSE (SELECT towpath.plan_is_attempting(p, r.item, r.attempt) AND run_pk = r.run_pk FROM towpath.plan p WHERE pk = r.ref FOR NO KEY UPDATE) END AS live,
		       CASE WHEN kind = 'step' THEN towpath.step_label(r.generation, branch, name, occurrence, kind) ELSE (
				SELECT towpath.step_label(generation, branch, name, occurrence, j.kind) FROM towpath.journal j
				WHERE run_pk = r.run_pk AND ref = r.ref AND (j.kind = r.kind OR (j.kind, r.kind) = ('undo', 'effect')) ORDER BY seq DESC LIMIT 1)
				|| CASE WHEN kind = 'plan' THEN '[' || item || ']' ELSE '' END END AS step
		FROM request r, LATERAL (SELECT epoch, status, finished_at FROM towpath.run WHERE pk = r.run_pk FOR NO KEY UPDATE) run),
	effects AS (UPDATE towpath.effect SET watched = true WHERE pk = ANY (ARRAY(SELECT ref FROM decided WHERE live AND kind = 'effect'))),
	plans AS (UPDATE towpath.plan SET watched = true WHERE pk = ANY (ARRAY(SELECT ref FROM decided WHERE live AND kind = 'plan')))
	SELECT n, towpath.open_writer(ROW(token, run_pk, stream, step, attempt, kind, ref, item, 0, false)::towpath.stream_writer)::text
	FROM decided WHERE (SELECT count(*) FROM decided) > 0 AND live AND step IS NOT NULL`

func (s *Store) open(ctx context.Context, all []opening, results []batch.Result[struct{}]) error {
	for i := range results {
		results[i].Err = errStale
	}
	return s.db.Query(ctx, openSQL, []any{
		pg.Pluck(all, func(o opening) int64 { return o.token }),
		pg.Pluck(all, func(o opening) int64 { return o.Run }),
		pg.Pluck(all, func(o opening) string { return o.stream }),
		pg.Pluck(all, func(o opening) string { return o.Kind }),
		pg.Pluck(all, func(o opening) int { return o.Number }),
		pg.Pluck(all, func(o opening) int64 { return o.Ref }),
		pg.Pluck(all, func(o opening) int { return o.Item }),
		pg.Pluck(all, func(o opening) int64 { return o.Epoch }),
		pg.Pluck(all, func(o opening) int { return o.Generation }),
		pg.Pluck(all, func(o opening) string { return o.Key.Branch }),
		pg.Pluck(all, func(o opening) string { return o.Key.Name }),
		pg.Pluck(all, func(o opening) int { return o.Key.Occurrence }),
	}, func(row pg.Row) error {
		var n int
		if err := row.Scan(&n, nil); err != nil {
			return err
		}
		results[n-1].Err = nil
		return nil
	})
}

// appending is some chunks of one writer, which follow those that it has written before.
type appending struct {
	token, run int64
	after      int64
	values     [][]byte
	bytes      int
	last       bool // no more will follow
}

// A request that was stored by a try whose answer was lost finds more written than it expects, and adds nothing.
//
// Readers are told by the statement itself. That holds NOTIFY's lock through the commit, which is bearable at one commit for all
// writers, and spares readers the wait for a second one.
const appendSQL = `
	WITH locked AS MATERIALIZED (
		SELECT r.*, w.*, s.* FROM unnest($1::bigint[], $2::bigint[], $3::integer[], $4::bigint[], $12::boolean[]) WITH ORDINALITY AS r(token, after, count, size, last, n),
		LATERAL (SELECT run_pk, name, step, attempt, written FROM towpath.stream_writer WHERE token = r.token FOR UPDATE) w,
		LATERAL (SELECT length, bytes FROM towpath.stream WHERE run_pk = w.run_pk AND name = w.name FOR UPDATE) s),
	placed AS MATERIALIZED (
		SELECT * FROM (
			SELECT *, length + sum(count) OVER stream AS ends, bytes + sum(size) OVER stream AS grown FROM locked
			WHERE written = after WINDOW stream AS (PARTITION BY run_pk, name ORDER BY n)) p
		WHERE ends <= $8::bigint AND grown <= $9::bigint),
	counted AS (UPDATE towpath.stream_writer w SET written = p.after + p.count, whole = p.last FROM placed p WHERE w.token = ANY (ARRAY[p.token])),
	lengthened AS (
		UPDATE towpath.stream s SET length = p.ends, bytes = p.grown
		FROM (SELECT run_pk, name, max(ends) AS ends, max(grown) AS grown FROM placed GROUP BY 1, 2) p
		WHERE s.run_pk = ANY (ARRAY[p.run_pk]) AND s.name = ANY (ARRAY[p.name])),
	added AS (
		INSERT INTO towpath.chunk (run_pk, number, attempt, size, name, step, value)
		SELECT run_pk, ends - count + place, attempt, octet_length(value), name, step, value::json
		FROM placed JOIN unnest($5::bigint[], $6::integer[], $7::text[]) AS c(n, place, value) USING (n))
	SELECT n, written > after OR n IN (SELECT n FROM placed), written < after,
	       (SELECT count(pg_notify($10, payload)::text) FROM unnest($11::text[]) AS payload)
	FROM locked`

func (s *Store) append(ctx context.Context, all []appending, results []batch.Result[struct{}]) error {
	var requests, places []int
	var values []string
	for i, a := range all {
		results[i].Err = errStale
		for j, value := range a.values {
			requests, places, values = append(requests, i+1), append(places, j+1), append(values, string(value))
		}
	}
	hints := pg.Pluck(all, func(a appending) string { return hint(a.run) })
	channel, payloads := s.bus.Notification(hints)
	err := s.db.Query(ctx, appendSQL, []any{
		pg.Pluck(all, func(a appending) int64 { return a.token }),
		pg.Pluck(all, func(a appending) int64 { return a.after }),
		pg.Pluck(all, func(a appending) int { return len(a.values) }),
		pg.Pluck(all, func(a appending) int { return a.bytes }),
		requests, places, values, MaxChunks, MaxBytes, channel, payloads,
		pg.Pluck(all, func(a appending) bool { return a.last }),
	}, func(row pg.Row) error {
		var n int
		var stored, lost bool
		if err := row.Scan(&n, &stored, &lost, nil); err != nil {
			return err
		}
		if stored {
			results[n-1].Err = nil
		} else if !lost { // if a failover has lost its earlier chunks, it counts as stale
			results[n-1].Err = errFull
		}
		return nil
	})
	if err == nil {
		s.bus.Deliver(hints)
	}
	return err
}

func (s *Store) withdraw(ctx context.Context, tokens []int64) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		return pg.Exec(ctx, tx, `SELECT towpath.close_writer(token, false) FROM unnest($1::bigint[]) AS token`, tokens)
	})
}

// goesOnForOthers reports whether an attempt is still under way although its run has ended, since another run waits for its effect.
func (s *Store) goesOnForOthers(ctx context.Context, a *Attempt) (goesOn bool, err error) {
	if a.Kind != replay.KindEffect {
		return false, nil
	}
	err = pg.Retry(ctx, func() (err error) {
		goesOn, err = pg.One(ctx, s.db, `
			SELECT FROM towpath.effect WHERE pk = $1 AND status = 'running' AND attempt = $2
			  AND EXISTS (SELECT FROM towpath.follower WHERE kind = 'effect' AND row_pk = $1 AND run_pk <> $3)`, []any{a.Ref, a.Number, a.Run})
		return err
	})
	return goesOn, err
}
