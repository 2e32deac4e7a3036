package effects

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
)

// Selector picks one effect, by PK or else by Key.
type Selector struct {
	Key

	PK    int64
	Input bool // load the input too
}

// columnsSQL reads an effect e, and its payloads where the given conditions hold.
func columnsSQL(withInput, withOutput string) string {
	return `e.pk, e.epoch, e.tenant, e.id, e.name, e.queue, e.priority, e.digest, e.headers::text, coalesce(e.run_pk, 0),
		coalesce((SELECT id FROM towpath.run WHERE pk = e.run_pk), ''), e.called, coalesce(e.compensates, 0),
		coalesce((SELECT id FROM towpath.effect WHERE pk = e.compensates), ''),
		CASE WHEN ` + withInput + ` THEN (SELECT output::text FROM towpath.effect WHERE pk = e.compensates) END,
		CASE WHEN ` + withInput + ` THEN e.input::text END, e.created_at,
		e.status, e.policy::text, coalesce(CASE WHEN ` + withOutput + ` THEN e.output::text END, ''), coalesce(e.error::text, ''),
		coalesce(e.note, ''), coalesce(e.reference, ''), coalesce(e.action_id, ''), coalesce(encode(e.approved_digest, 'hex'), ''),
		e.attempt, e.revived_after, e.doubt_from, coalesce(e.early_word, ''), coalesce(e.owner, ''), e.token,
		e.given_up, e.acted_on, e.unreadable, e.flagged, e.acknowledged, e.input IS NULL, coalesce(e.line_pk, 0), coalesce(e.turn, ''),
		e.due_at, e.first_sent_at, e.deadline, e.reported_at, e.stray_until, e.unknown_since, e.finished_at, towpath.clock(),
		` + needsAuthorizerSQL("e.name")
}

func scanEffect(row pg.Row, asked time.Time, more ...any) (Effect, error) {
	e := Effect{Asked: asked}
	var policy []byte
	err := row.Scan(append([]any{
		&e.PK, &e.Epoch, &e.Tenant, &e.ID, &e.Name, &e.Queue, &e.Priority, &e.Digest, &e.Headers, &e.RunPK,
		&e.RunID, &e.Called, &e.Compensates, &e.OriginalID, &e.OriginalOutput, &e.Input, pg.Time(&e.CreatedAt),
		(*string)(&e.Status), &policy, &e.Output, &e.Error, &e.Note, &e.Reference, &e.ActionID, &e.ApprovedDigest,
		&e.Attempt, &e.RevivedAfter, &e.DoubtFrom, (*string)(&e.EarlyWord), &e.Owner, &e.Token,
		&e.GivenUp, &e.ActedOn, &e.Unreadable, &e.Flagged, &e.Acknowledged, &e.Marker, &e.Line, (*string)(&e.Turn),
		pg.Time(&e.DueAt), pg.Time(&e.FirstSentAt), pg.Time(&e.Deadline), pg.Time(&e.ReportedAt), pg.Time(&e.StrayUntil),
		pg.Time(&e.UnknownSince), pg.Time(&e.FinishedAt), pg.Time(&e.ReadAt), &e.NeedsAuthorizer,
	}, more...)...)
	if err == nil && policy != nil {
		err = json.Unmarshal(policy, &e.Policy)
	}
	e.Answered = time.Now()
	return e, err
}

// Load reads an effect. It outlasts lost connections.
func (s *Store) Load(ctx context.Context, which Selector) (Effect, error) {
	e, err := s.loads.Insist(ctx, which)
	switch {
	case err != nil:
		return e, cmp.Or(ctx.Err(), err)
	case e.PK == 0:
		return e, which.NotFound()
	}
	return e, nil
}

var loadSQL = `
	SELECT ` + columnsSQL("k.input", "true") + `, n
	FROM unnest($1::bigint[], $2::text[], $3::text[], $4::boolean[]) WITH ORDINALITY AS k(pk, tenant, id, input, n), LATERAL (
		SELECT * FROM towpath.effect WHERE k.pk <> 0 AND pk = k.pk
		UNION ALL
		SELECT * FROM towpath.effect WHERE k.pk = 0 AND tenant = k.tenant AND id = k.id
		LIMIT 1) e`

func (s *Store) load(ctx context.Context, all []Selector, results []batch.Result[Effect]) error {
	asked := time.Now()
	return s.db.Query(ctx, loadSQL, []any{
		pg.Pluck(all, func(k Selector) int64 { return k.PK }),
		pg.Pluck(all, func(k Selector) string { return k.Tenant }),
		pg.Pluck(all, func(k Selector) string { return k.ID }),
		pg.Pluck(all, func(k Selector) bool { return k.Input }),
	}, func(row pg.Row) error {
		var n int
		e, err := scanEffect(row, asked, &n)
		if err == nil {
			results[n-1].Value = e
		}
		return err
	})
}

func queryEffects(ctx context.Context, q pg.Querier, statement string, args ...any) (all []Effect, err error) {
	asked := time.Now()
	err = q.Query(ctx, statement, args, func(row pg.Row) error {
		e, err := scanEffect(row, asked)
		all = append(all, e)
		return err
	})
	return all, err
}

// lockSQL reads the clock only once it has the locks.
func lockSQL(where string) string {
	return `SELECT ` + columnsSQL("false", "true") + ` FROM (SELECT * FROM towpath.effect WHERE ` + where + ` FOR NO KEY UPDATE) e`
}

// Lock waits for an effect's row, and reads it. Tx is Towpath's transaction or an application's.
//
// Saving a compensation also writes to the effect that it undoes. So whoever
// needs both locks the compensation first.
func Lock(ctx context.Context, tx pg.Querier, which Selector) (Effect, error) {
	where, args := `pk = $1`, []any{which.PK}
	if which.PK == 0 {
		where, args = `tenant = $1 AND id = $2`, []any{which.Tenant, which.ID}
	}
	all, err := queryEffects(ctx, tx, lockSQL(where), args...)
	if err != nil {
		return Effect{}, err
	}
	if len(all) == 0 {
		return Effect{}, which.NotFound()
	}
	return all[0], nil
}

// Attempt is one row of an effect's history.
type Attempt struct {
	Number    int
	Worker    string
	StartedAt time.Time
	Deadline  time.Time
	EndedAt   time.Time
	Outcome   string
	Error     *fault.Error
}

// Attempts returns the attempts of some effects, by PK and in order.
func (s *Store) Attempts(ctx context.Context, pks ...int64) (map[int64][]Attempt, error) {
	all := map[int64][]Attempt{}
	err := s.db.Query(ctx, `
		SELECT effect_pk, number, worker, started_at, deadline, ended_at, coalesce(outcome, 'running'), error::text
		FROM towpath.attempt WHERE effect_pk = ANY ($1::bigint[]) ORDER BY effect_pk, number`, []any{pks}, func(row pg.Row) error {
		var pk int64
		var a Attempt
		var failure []byte
		err := row.Scan(&pk, &a.Number, &a.Worker, pg.Time(&a.StartedAt), pg.Time(&a.Deadline), pg.Time(&a.EndedAt), &a.Outcome, &failure)
		a.Error = fault.Decode(failure)
		all[pk] = append(all[pk], a)
		return err
	})
	return all, err
}
