package runs

import (
	"bytes"
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/jobs"
)

// EventKey names an event.
type EventKey struct {
	replay.Event

	Tenant string
}

// Event is a fact to be emitted.
type Event struct {
	EventKey

	Payload []byte
	Digest  []byte
}

// NewEvent returns a tenant's event.
func NewEvent(tenant string, e replay.Emit) Event {
	return Event{EventKey{e.Event, tenant}, e.Payload, e.Digest}
}

// Emit adds an event and the job that wakes its waiters. The first emit wins:
// another of the same value does nothing, and one of another value is a conflict.
func (s *Store) Emit(ctx context.Context, q pg.Querier, e Event) (err error) {
	if q == nil {
		_, err = s.emits.Do(ctx, e)
	} else {
		_, err = batch.Single(ctx, e, s.emitOn(q))
	}
	return err
}

const emitSQL = `
	WITH emitted AS (
		INSERT INTO towpath.event (tenant, name, key, payload, digest, queue, priority, job_id, due_at, emitted_at)
		SELECT tenant, name, key, payload::json, digest, '` + jobs.QueueMaintenance + `', 1, towpath.next_job_id(), now, now
		FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bytea[]) AS e(tenant, name, key, payload, digest),
		     towpath.clock() AS now
		ON CONFLICT (tenant, name, key) DO NOTHING
		RETURNING pk, queue, priority, due_at, job_id)
	SELECT count(towpath.add_job('towpath_event', pk, queue, priority, due_at, job_id)) FROM emitted`

func eventsSQL(columns string) string {
	return `SELECT n, e.* FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS k(tenant, name, key, n), LATERAL (
		SELECT ` + columns + ` FROM towpath.event WHERE tenant = k.tenant AND name = k.name AND key = k.key LIMIT 1) e`
}

func eventArgs(keys []EventKey) []any {
	return []any{
		pg.Pluck(keys, func(k EventKey) string { return k.Tenant }),
		pg.Pluck(keys, func(k EventKey) string { return k.Name }),
		pg.Pluck(keys, func(k EventKey) string { return k.Key }),
	}
}

func (s *Store) emitOn(q pg.Querier) batch.Func[Event, struct{}] {
	return func(ctx context.Context, all []Event, results []batch.Result[struct{}]) error {
		keys := eventArgs(pg.Pluck(all, func(e Event) EventKey { return e.EventKey }))
		var added int
		_, err := pg.One(ctx, q, emitSQL, append(keys[:3:3],
			pg.Pluck(all, func(e Event) string { return text(e.Payload) }),
			pg.Pluck(all, func(e Event) []byte { return e.Digest })), &added)
		if err != nil {
			return err
		}
		if added > 0 {
			s.jobs.AnnounceAfter(ctx, q, jobs.QueueMaintenance, 0)
		}
		if added == len(all) {
			return nil
		}
		return q.Query(ctx, eventsSQL("digest, towpath.await_durable()::text"), keys, func(row pg.Row) error {
			var n int
			var digest []byte
			err := row.Scan(&n, &digest, new(any))
			if err == nil && !bytes.Equal(digest, all[n-1].Digest) {
				results[n-1].Err = fault.New(fault.Conflict,
					"event %q was already emitted with another value, and the first one stands: use another key", all[n-1].Label())
			}
			return err
		})
	}
}

// Event returns an event, if it has been emitted.
func (s *Store) Event(ctx context.Context, key EventKey) (replay.Found, error) {
	return s.events.Retry(ctx, key)
}

func (s *Store) readEvents(ctx context.Context, keys []EventKey, results []batch.Result[replay.Found]) error {
	return s.db.Query(ctx, eventsSQL("pk, payload::text, emitted_at, false, ''"), eventArgs(keys), scanFound(results))
}

// Watch registers a wait for events. The waiter must look again once this has
// committed: an event that committed first may have been fanned out already.
func Watch(ctx context.Context, q pg.Querier, run, seq int64, keys []EventKey) error {
	return pg.Exec(ctx, q, `
		INSERT INTO towpath.event_waiter (tenant, name, key, run_pk, seq)
		SELECT *, $4::bigint, $5::bigint FROM unnest($1::text[], $2::text[], $3::text[]) ON CONFLICT DO NOTHING`,
		append(eventArgs(keys), run, seq)...)
}

// Unwatch removes what Watch registered.
func Unwatch(ctx context.Context, q pg.Querier, run, seq int64) error {
	return pg.Exec(ctx, q, `DELETE FROM towpath.event_waiter WHERE run_pk = $1 AND seq = $2`, run, seq)
}

const fanOutAtOnce = 1000

const fanOutSQL = `
	WITH woken AS (
		UPDATE towpath.event_waiter SET woken = true WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM towpath.event_waiter WHERE tenant = $1 AND name = $2 AND key = $3 AND NOT woken LIMIT $5 FOR UPDATE))
		RETURNING run_pk)
	SELECT towpath.wake_run(run_pk, $4) FROM woken GROUP BY run_pk`

func (s *Store) fanOut(ctx context.Context, job dispatch.Job) error {
	var key EventKey
	due, err := pg.One(ctx, s.db, `SELECT tenant, name, key FROM towpath.event WHERE pk = $1 AND job_id IS NOT NULL`,
		[]any{job.Row}, &key.Tenant, &key.Name, &key.Key)
	for due && err == nil {
		err = s.db.Transact(ctx, func(tx *pg.Tx) error {
			if err := s.announce(ctx, tx, fanOutSQL, key.Tenant, key.Name, key.Key, key.Topic(), fanOutAtOnce); err != nil {
				return err
			}
			done, err := pg.One(ctx, tx, `
				SELECT WHERE NOT EXISTS (SELECT FROM towpath.event_waiter WHERE tenant = $1 AND name = $2 AND key = $3 AND NOT woken)`,
				[]any{key.Tenant, key.Name, key.Key})
			due = !done
			if due || err != nil {
				return err
			}
			return pg.Exec(ctx, tx, `UPDATE towpath.event SET job_id = NULL, due_at = NULL WHERE pk = $1 AND (tenant, name, key) = ($2, $3, $4)`,
				job.Row, key.Tenant, key.Name, key.Key)
		})
	}
	return err
}
