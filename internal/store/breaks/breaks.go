// Package breaks owns the record of failovers and restores that lost commits. 40_breaks.sql notices and judges them.
package breaks

import (
	"context"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Verdict is what an inquiry has found.
type Verdict string

// The verdicts.
const (
	Open     Verdict = ""         // calls wait for workers to report
	Intact   Verdict = "intact"   // nothing was lost
	Recalled Verdict = "recalled" // workers have written back every attempt that was lost
	Doubt    Verdict = "doubt"    // whatever could have been sent in the lost time is unknown
)

// Break is an inquiry into a new server, and what it has found.
type Break struct {
	PK      int64
	Token   int64
	Cause   string // restart, crash, promotion, restore, upgrade or declared
	Verdict Verdict

	AliveAt             time.Time // the last sign of life in the database
	LostFrom, LostUntil time.Time
	DismissedAt         time.Time // when an operator said that nothing was lost

	Routine bool     // the inquiry is open, but nothing suggests a loss, as after a plain restart
	Proven  bool     // a worker misses a commit of its own
	Live    []string // the workers that had a lease
	Silent  []string // those that have not reported, and any that joined in the lost time

	Attempts int // that workers have written back
}

const selectSQL = `
	SELECT pk, token, cause, coalesce(verdict, ''), alive_at, lost_from, lost_until, dismissed_at, proven, live,
	       verdict IS NULL AND NOT lost AND NOT unproven,
	       ARRAY(SELECT unnest(awaited) EXCEPT SELECT unnest(reported) ORDER BY 1),
	       (SELECT count(*) FROM towpath.lost_attempt WHERE break_pk = b.pk)
	FROM towpath.break b `

func query(ctx context.Context, q pg.Querier, where string, args ...any) (all []Break, err error) {
	err = q.Query(ctx, selectSQL+where, args, func(row pg.Row) error {
		var b Break
		err := row.Scan(&b.PK, &b.Token, &b.Cause, (*string)(&b.Verdict), pg.Time(&b.AliveAt), pg.Time(&b.LostFrom), pg.Time(&b.LostUntil),
			pg.Time(&b.DismissedAt), &b.Proven, &b.Live, &b.Routine, &b.Silent, &b.Attempts)
		all = append(all, b)
		return err
	})
	return all, err
}

// List returns the breaks, and the inquiry that is open if there is one, newest first. It only reads.
func List(ctx context.Context, q pg.Querier) ([]Break, error) {
	return query(ctx, q, `WHERE verdict IS DISTINCT FROM 'intact' ORDER BY pk DESC LIMIT 100`)
}

// ByToken returns the inquiry that a token belongs to.
func ByToken(ctx context.Context, q pg.Querier, token int64) (_ Break, found bool, _ error) {
	all, err := query(ctx, q, `WHERE token = $1`, token)
	if len(all) == 0 {
		return Break{}, false, err
	}
	return all[0], true, err
}

// CallsWait reports whether the server has yet to be looked at, or its inquiry is open. It only reads.
func CallsWait(ctx context.Context, q pg.Querier) (wait bool, err error) {
	_, err = pg.One(ctx, q, `SELECT towpath.call_token() = 0`, nil, &wait)
	return wait, err
}

// Notice opens an inquiry if the server has not been looked at yet, as a worker would.
func Notice(ctx context.Context, q pg.Querier) error {
	return pg.Exec(ctx, q, `SELECT towpath.notice_server()`)
}

// Testimony is what one worker knows of the time before an inquiry.
type Testimony struct {
	Worker  string
	Misses  bool     // a commit of its own is not there
	Forgets bool     // its memory does not reach back over all of the lost time
	Saw     []string // the workers that had a lease in that time
}

// Testify records that a worker has written back all that it remembers.
func Testify(ctx context.Context, q pg.Querier, token int64, t Testimony) error {
	return pg.Exec(ctx, q, `
		UPDATE towpath.break
		SET reported = array_remove(reported, $2) || $2::text, awaited = ARRAY(SELECT unnest(awaited) UNION SELECT unnest($5::text[])),
		    lost = lost OR misses, proven = proven OR misses, unwitnessed = unwitnessed OR $4, dismissed_at = CASE WHEN NOT misses THEN dismissed_at END
		FROM (SELECT $3 OR EXISTS (
			SELECT FROM towpath.lost_attempt WHERE break_pk = (SELECT pk FROM towpath.break WHERE token = $1))) AS found(misses)
		WHERE token = $1`, token, t.Worker, t.Misses, t.Forgets, t.Saw)
}

// Warn records that a worker misses a commit, before it has written anything back. However slow it then is, the verdict
// cannot be that nothing was lost. If that has been said already, it is taken back.
func Warn(ctx context.Context, q pg.Querier, token int64) error {
	judged := false
	_, err := pg.One(ctx, q, `UPDATE towpath.break SET lost = true, proven = true, dismissed_at = NULL WHERE token = $1 RETURNING verdict IS NOT NULL`,
		[]any{token}, &judged)
	if judged {
		_, err = Judge(ctx, q, token)
	}
	return err
}

// Judge closes an inquiry and lets calls go on, unless it must still wait for a worker.
func Judge(ctx context.Context, q pg.Querier, token int64) (v Verdict, err error) {
	_, err = pg.One(ctx, q, `SELECT coalesce(towpath.judge_inquiry($1), '')`, []any{token}, (*string)(&v))
	return v, err
}

// Declare opens an inquiry into a break that went unseen, in which all since the given time may have been lost.
// Its verdict will be Doubt. It returns the break's PK.
func Declare(ctx context.Context, tx *pg.Tx, since time.Time) (pk int64, err error) {
	var token int64
	if err := lock(ctx, tx); err != nil {
		return 0, err
	}
	past, err := pg.One(ctx, tx, `SELECT towpath.open_inquiry('declared', true, false, clock_timestamp(), $1) WHERE $1 <= clock_timestamp()`, []any{since}, &token)
	if err != nil {
		return 0, err
	}
	if !past {
		return 0, fault.New(fault.Invalid, "the lost time cannot begin at %s, which is in the future", since.UTC().Format(time.RFC3339))
	}
	b, _, err := ByToken(ctx, tx, token)
	return b.PK, err
}

// Dismiss says that the latest break lost nothing, so that no more is put in doubt on its account, and returns it.
// The caller settles what is unknown already: see [Doubted].
func Dismiss(ctx context.Context, tx *pg.Tx) (Break, error) {
	if err := lock(ctx, tx); err != nil {
		return Break{}, err
	}
	all, err := List(ctx, tx)
	all = slices.DeleteFunc(all, func(b Break) bool { return b.Routine })
	switch {
	case err != nil:
		return Break{}, err
	case len(all) == 0:
		return Break{}, fault.New(fault.NotFound, "there has been no break")
	case all[0].Proven:
		return Break{}, fault.New(fault.Conflict, "a worker misses commits of its own, so the break did lose something")
	}
	// What is released is sent, so a worker that knows better must be heard first.
	awaited, err := pg.One(ctx, tx, `SELECT FROM towpath.worker_lease WHERE id = ANY ($1) AND expires_at > clock_timestamp() LIMIT 1`, []any{all[0].Silent})
	if err != nil {
		return Break{}, err
	}
	if awaited && all[0].Verdict == Open {
		return Break{}, fault.New(fault.Conflict, "a worker has yet to report on the break: try again when it has, or when its lease has ended")
	}
	return all[0], pg.Exec(ctx, tx, `UPDATE towpath.break SET dismissed_at = coalesce(dismissed_at, clock_timestamp()) WHERE pk = $1`, all[0].PK)
}

func lock(ctx context.Context, tx *pg.Tx) error {
	if err := Notice(ctx, tx); err != nil {
		return err
	}
	return pg.Exec(ctx, tx, `SELECT FROM towpath.server FOR UPDATE`)
}
