package runs

import (
	"context"
	"crypto/sha256"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/replay"
)

// Message is a signal or an update on its way to a run.
type Message struct {
	replay.Send

	Tenant string
}

// Send adds a message and a wake, and returns the message's key. A duplicate
// returns the first one's, even after the run has finished.
func (s *Store) Send(ctx context.Context, q pg.Querier, m Message) (int64, error) {
	if m.OrStart != nil {
		return s.post(ctx, q, m)
	}
	if q == nil {
		return s.sends.Do(ctx, m)
	}
	return batch.Single(ctx, m, s.sendOn(q))
}

// Hold_run keeps the run from sealing its mailbox until this commits: see Seal.
const sendSQL = `
	WITH addressed AS (
		SELECT m.*, run.*, nextval('towpath.signal_pk_seq') AS pk
		FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[])
		     WITH ORDINALITY AS m(tenant, id, kind, name, key, dedupe, payload, topic, n),
		LATERAL (SELECT pk AS run_pk, CASE WHEN finished_at IS NULL AND m.topic = ANY (sealed) THEN 'ending' ELSE status END AS status,
		                finished_at IS NULL AND (m.topic = ANY (sealed)) IS NOT TRUE AS open
		         FROM towpath.hold_run(m.tenant, m.id)) run),
	added AS (
		INSERT INTO towpath.signal (pk, run_pk, kind, name, key, dedupe, payload, sent_at)
		SELECT pk, run_pk, kind, name, key, nullif(dedupe, ''), payload::json, towpath.clock() FROM addressed WHERE open
		ON CONFLICT (run_pk, kind, name, key, dedupe) WHERE dedupe IS NOT NULL DO NOTHING
		RETURNING pk)
	SELECT n, pk, run_pk, status, CASE WHEN pk IN (SELECT pk FROM added) THEN towpath.wake_run(run_pk, topic) ELSE '' END
	FROM addressed`

func (s *Store) sendOn(q pg.Querier) batch.Func[Message, int64] {
	return func(ctx context.Context, all []Message, results []batch.Result[int64]) error {
		type target struct {
			run    int64
			status Status
			queue  string
		}
		targets := make([]target, len(all))
		err := q.Query(ctx, sendSQL, []any{
			pg.Pluck(all, func(m Message) string { return m.Tenant }),
			pg.Pluck(all, func(m Message) string { return m.RunID }),
			pg.Pluck(all, func(m Message) string { return m.Mailbox.Kind }),
			pg.Pluck(all, func(m Message) string { return m.Mailbox.Name }),
			pg.Pluck(all, func(m Message) string { return m.Mailbox.Key }),
			pg.Pluck(all, func(m Message) string { return m.Dedupe }),
			pg.Pluck(all, func(m Message) string { return text(m.Payload) }),
			pg.Pluck(all, func(m Message) string { return m.Mailbox.Topic() }),
		}, func(row pg.Row) error {
			var n int
			var pk int64
			var t target
			if err := row.Scan(&n, &pk, &t.run, (*string)(&t.status), &t.queue); err != nil {
				return err
			}
			targets[n-1], results[n-1].Value = t, pk
			return nil
		})
		if err != nil {
			return err
		}
		for i, t := range targets {
			switch m := all[i]; {
			case t.run == 0:
				results[i].Err = Key{m.Tenant, m.RunID}.NotFound()
			case t.queue != "":
				if q != pg.Querier(s.db) || !s.WakeInPlace(Key{m.Tenant, m.RunID}, t.run, t.queue) {
					s.jobs.AnnounceAfter(ctx, q, t.queue, 0)
				}
			default:
				found, err := pg.One(ctx, q, `
					SELECT pk, towpath.await_durable()::text FROM towpath.sent_to_run($1, $2, $3, $4, $5) AS pk WHERE pk IS NOT NULL`,
					[]any{t.run, m.Mailbox.Kind, m.Mailbox.Name, m.Mailbox.Key, m.Dedupe}, &results[i].Value, new(any))
				if err == nil && !found {
					err = fault.New(fault.Conflict, "run %q is %s, so %s %q was not sent: start a new run for it",
						m.RunID, t.status, m.Mailbox.Kind, m.Mailbox.Label())
				}
				// The others have committed, so this must not fail the batch and send them again.
				results[i].Err = pg.Opaque(err)
			}
		}
		return nil
	}
}

type mailboxOf struct {
	run int64
	replay.Mailbox
}

// Head returns the oldest message in a mailbox. Keys commit out of order, so a
// message is consumed by marking its row, never by moving a cursor past it.
func (s *Store) Head(ctx context.Context, run int64, m replay.Mailbox) (replay.Found, error) {
	return s.heads.Retry(ctx, mailboxOf{run, m})
}

func (s *Store) readHeads(ctx context.Context, all []mailboxOf, results []batch.Result[replay.Found]) error {
	return s.db.Query(ctx, `
		SELECT n, pk, payload::text, sent_at, untyped IS TRUE, coalesce(shape_hash, '')
		FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[]) WITH ORDINALITY AS m(run_pk, kind, name, key, n),
		     towpath.mailbox_head(m.run_pk, m.kind, m.name, m.key)`,
		[]any{
			pg.Pluck(all, func(m mailboxOf) int64 { return m.run }),
			pg.Pluck(all, func(m mailboxOf) string { return m.Kind }),
			pg.Pluck(all, func(m mailboxOf) string { return m.Name }),
			pg.Pluck(all, func(m mailboxOf) string { return m.Key }),
		}, scanFound(results))
}

func scanFound(results []batch.Result[replay.Found]) func(pg.Row) error {
	return func(row pg.Row) error {
		var n int
		f := replay.Found{Progress: replay.Succeeded}
		if err := row.Scan(&n, &f.Ref, &f.Value, &f.At, &f.Untyped, &f.ShapeHash); err != nil {
			return err
		}
		results[n-1].Value = f
		return nil
	}
}

// SetAside takes a run's message out of its mailbox. Its duplicate key is freed for a corrected one.
func SetAside(ctx context.Context, q pg.Querier, run, message int64, why string) error {
	return pg.Exec(ctx, q, `
		UPDATE towpath.signal SET consumed_at = towpath.clock(), set_aside = $3, dedupe = NULL
		WHERE pk = $2 AND run_pk + 0 = $1 AND consumed_at IS NULL -- the + 0 keeps the planner to the primary key`, run, message, fault.Text(why))
}

// Reply stores the answer to an update. The first answer stands.
func (s *Store) Reply(ctx context.Context, q pg.Querier, run Key, pk, update int64, value, failure []byte) error {
	q.After(ctx, func() { s.bus.Publish(run.Hint()) })
	return pg.Exec(ctx, q, `
		UPDATE towpath.signal SET reply = nullif($2, '')::json, reply_error = nullif($3, '')::json
		WHERE pk = $1 AND reply IS NULL AND reply_error IS NULL
		  AND run_pk + 0 = $4 -- a fork does not answer for its source; the + 0 keeps the planner to the primary key`, update, text(value), text(failure), pk)
}

// AwaitReply waits for the answer to an update, or for its run to end or continue as new without one.
// The update is known by more than its key, which a database that has lost commits hands out again.
func (s *Store) AwaitReply(ctx context.Context, m Message, update int64) (value []byte, err error) {
	run, sum := Key{m.Tenant, m.RunID}, sha256.Sum256(m.Payload)
	err = s.bus.Await(ctx, run.Hint(), func() (bool, error) {
		var failure []byte
		var status Status
		var forgotten bool
		found, err := pg.One(ctx, s.db, `
			SELECT reply::text, reply_error::text,
			       CASE WHEN starts IS NOT NULL AND consumed_at IS NULL AND EXISTS (SELECT FROM towpath.wake WHERE run_pk = s.run_pk)
			            THEN 'pending' ELSE r.status END, -- its successor is still to start
			       coalesce(consumed_at <= r.continued_at, false)
			FROM towpath.signal s, LATERAL (SELECT tenant, coalesce(first_id, id) AS id, status, continued_at FROM towpath.run WHERE pk = s.run_pk LIMIT 1) r
			WHERE pk = $1 AND ((r.tenant, r.id, s.name) = ($2, $3, $4) AND (dedupe = $5 OR sha256(convert_to(payload::text, 'UTF8')) = $6)) IS TRUE`,
			[]any{update, run.Tenant, run.ID, m.Mailbox.Name, m.Dedupe, sum[:]}, &value, &failure, (*string)(&status), &forgotten)
		switch {
		case pg.Permanent(err):
			return true, err
		case err != nil:
			return false, nil //nolint:nilerr // the wait outlasts a lost connection
		case !found:
			return true, fault.New(fault.NotFound, "the update to run %q was not found: commit the transaction that sent it first", run.ID)
		case failure != nil:
			return true, fault.Decode(failure)
		case value == nil && forgotten:
			return true, fault.New(fault.Conflict, "run %q received the update, and continued as new without replying", run.ID)
		case value == nil && status.Finished():
			return true, fault.New(fault.Conflict, "run %q is %s, and did not reply to the update", run.ID, status)
		}
		return value != nil, nil
	})
	return value, err
}
