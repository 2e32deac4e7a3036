package runs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// OpenTicket stores the ticket that a row of a run's journal opens.
func OpenTicket(ctx context.Context, tx *pg.Tx, run int64, row *replay.Entry, shape *payload.Shape) error {
	hash := sha256.Sum256(row.Digest)
	return pg.Exec(ctx, tx, `
		INSERT INTO towpath.callback (run_pk, seq, token_hash, name, generation, shape)
		SELECT pk, $2, $3, $4, generation, $5::text::jsonb FROM towpath.run WHERE pk = $1`, run, row.Seq, hash[:], row.Name, text(shape.JSON()))
}

// WatchTickets has tickets take answers until the deadline of a wait that is beginning.
func WatchTickets(ctx context.Context, tx *pg.Tx, run int64, w replay.Watch, dueAt time.Time) error {
	if len(w.Tickets) == 0 {
		return nil
	}
	var dueIn *int64
	if w.DueIn != nil {
		dueIn = new(w.DueIn.Microseconds())
	}
	return pg.Exec(ctx, tx, `
		WITH reopened AS (DELETE FROM towpath.callback_answer WHERE run_pk = $1 AND seq = ANY ($2::bigint[]) AND value IS NULL)
		UPDATE towpath.callback SET deadline = least($3::timestamptz, towpath.clock() + $4::bigint * interval '1 microsecond')
		WHERE run_pk = $1 AND seq = ANY ($2)`, run, w.Tickets, pg.NullTime(dueAt), dueIn)
}

// UnwatchTickets is for the end of that wait. If it was to time out and a ticket has an answer, it changes nothing and says so.
func UnwatchTickets(ctx context.Context, tx *pg.Tx, run int64, u replay.Unwatch) (answered bool, err error) {
	if len(u.Tickets) == 0 || (!u.TimedOut && !u.Cancelled) {
		return false, nil // if another case has won, the tickets keep their deadline
	}
	// This waits for an answer whose transaction is open, so the next statement sees every one that was accepted.
	closed, err := pg.Column[int64](ctx, tx, `
		INSERT INTO towpath.callback_answer (run_pk, seq, answered_at) SELECT $1, unnest($2::bigint[]), towpath.clock()
		ON CONFLICT DO NOTHING RETURNING seq`, run, u.Tickets)
	if err != nil || u.Cancelled {
		return false, err
	}
	answered, err = pg.One(ctx, tx, `
		SELECT FROM towpath.callback_answer WHERE run_pk = $1 AND seq = ANY ($2::bigint[]) AND value IS NOT NULL LIMIT 1`, []any{run, u.Tickets})
	if err != nil || !answered {
		return false, err
	}
	return true, pg.Exec(ctx, tx, `DELETE FROM towpath.callback_answer WHERE run_pk = $1 AND seq = ANY ($2::bigint[])`, run, append([]int64{}, closed...))
}

// AnswerTo returns the shape of one of a run's tickets, and its answer if it has one.
func (s *Store) AnswerTo(ctx context.Context, run, ticket int64) (found replay.Found, err error) {
	err = pg.Retry(ctx, func() error {
		var published []byte
		_, err := pg.One(ctx, s.db, `
			SELECT seq, value::text, answered_at, shape::text FROM towpath.callback LEFT JOIN towpath.callback_answer USING (run_pk, seq)
			WHERE run_pk = $1 AND seq = $2`, []any{run, ticket}, &found.Ref, &found.Value, pg.Time(&found.At), &published)
		if err != nil {
			return err
		}
		if found.Value != nil {
			found.Progress = replay.Succeeded
		}
		found.Shape, err = payload.ReadShape(published)
		return err
	})
	return found, err
}

// DropAnswer frees a ticket of an answer that its run cannot read, and says so in the run's history.
func DropAnswer(ctx context.Context, tx *pg.Tx, run int64, d replay.DropAnswer) error {
	return pg.Exec(ctx, tx, `
		WITH dropped AS (DELETE FROM towpath.callback_answer WHERE run_pk = $1 AND seq = $2 AND answered_at = $3 RETURNING value)
		`+audit.InsertRunAction+` SELECT $1, 'discard answer', '', 'it does not decode; its value was ' || left(value::text, 1000) FROM dropped`,
		run, d.Ticket, d.AnsweredAt)
}

// Answer is a value for a ticket.
type Answer struct {
	Token string
	Value []byte
	// If these are set, a ticket of another tenant or callback is not found.
	Tenant, Callback string
}

// ErrNoTicket is the same for a token that was guessed or damaged, and for one whose run is gone.
var ErrNoTicket = fault.New(fault.NotFound, "no callback has this token")

var lateAnswers = map[string]string{"different": "another came first", "late": "the run has stopped waiting for it", "ended": "its run has ended"}

// Answer stores a ticket's answer. The same one again does nothing. No error holds the token.
func (s *Store) Answer(ctx context.Context, q pg.Querier, a Answer) error {
	if q == nil {
		q = s.db
	}
	hash := sha256.Sum256([]byte(a.Token))
	var name, tenant string
	var published []byte
	found, err := pg.One(ctx, q, `
		SELECT name, shape::text, coalesce((SELECT tenant FROM towpath.run WHERE pk = run_pk), '') FROM towpath.callback WHERE token_hash = $1`,
		[]any{hash[:]}, &name, &published, &tenant)
	if err != nil {
		return err
	}
	if !found || tenant == "" || (a.Tenant != "" && a.Tenant != tenant) || (a.Callback != "" && a.Callback != name) {
		return ErrNoTicket
	}
	shape, err := payload.ReadShape(published)
	if err != nil {
		return err
	}
	if shape.NeedsValue() && string(bytes.TrimSpace(a.Value)) == "null" {
		return fault.New(fault.Invalid, "the answer to callback %q does not fit: it is null", name)
	}
	if err := shape.Check(a.Value); err != nil {
		return fault.New(fault.Invalid, "the answer to callback %q does not fit: %v", name, err)
	}

	var outcome, queue string
	found, err = pg.One(ctx, q, `
		SELECT outcome, coalesce(queue, ''), CASE WHEN outcome = 'repeated' THEN towpath.await_durable()::text END
		FROM towpath.callback ticket, towpath.store_answer(ticket, $2, $3) WHERE token_hash = $1`,
		[]any{hash[:], text(a.Value), payload.Digest(a.Value)}, &outcome, &queue, new(any))
	switch {
	case err != nil:
		return err
	case !found:
		return ErrNoTicket
	case lateAnswers[outcome] != "":
		return fault.New(fault.Conflict, "the answer to callback %q does not count, since %s", name, lateAnswers[outcome])
	case queue != "":
		s.jobs.AnnounceAfter(ctx, q, queue, 0)
	}
	return nil
}
