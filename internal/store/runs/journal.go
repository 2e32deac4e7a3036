package runs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/replay"
)

// Write is a row to be added to a journal under a claim.
type Write struct {
	Claim lease.Claim
	Entry replay.Entry

	// DueIn sets the entry's due time from the database's clock, unless DueAt is earlier.
	DueIn *time.Duration
	// Consume is a signal that the same commit consumes.
	Consume int64
	// ReadUnder is set if the row may copy what the run has read of other rows, such as a child's result. It is the token
	// of the server that was read. Any other may have lost those rows, and refuses the write with ErrServerChanged.
	ReadUnder int64
}

// ErrServerChanged means that a write was refused because it rests on what an earlier server said.
var ErrServerChanged error = batch.Final("the database has changed servers since the run last read from it")

func (w *Write) size() int { return len(w.Entry.Output) + len(w.Entry.Error) }

// stamp is what the database adds to a row as it stores it.
type stamp struct {
	due   time.Time
	clock pg.Clock
}

// Append adds a row, and leaves w.Entry as it was stored. After an error w may still be
// in use, and must not be changed. A try whose answer was lost is simply repeated: the
// repeat waits for the same lock, and then finds the row there or adds it.
func (s *Store) Append(ctx context.Context, w *Write) (pg.Clock, error) {
	return w.stamped(s.appends.Retry(ctx, w))
}

func (w *Write) stamped(s stamp, err error) (pg.Clock, error) {
	if err == nil {
		w.Entry.DueAt = s.due
		if w.Entry.ReadyAt.IsZero() {
			w.Entry.ReadyAt = s.clock.Now()
		}
	}
	return s.clock, err
}

// AppendIn is Append as the last statement of tx. The run is locked only from then on.
func (s *Store) AppendIn(ctx context.Context, tx *pg.Tx, w *Write) (pg.Clock, error) {
	for retry := 0; ; retry++ {
		clock, err := w.stamped(batch.Single(ctx, w, s.appendOn(tx)))
		if !errors.Is(err, batch.ErrBusy) {
			return clock, err
		}
		if err := pg.Pause(ctx, retry, 20*time.Millisecond); err != nil {
			return clock, err
		}
	}
}

// These are the arguments of a statement that adds rows: those of claimArgs, and then those of appendArgs.
var entryArrays = []string{
	"pk bigint", "epoch bigint", "owner text", "after bigint",
	"seq bigint", "branch text", "name text", "occurrence integer", "kind text", "position integer", "status text", "attempt integer",
	"choice integer", "ref bigint", "digest bytea", "output text", "error text",
	"started_at timestamptz", "due_at timestamptz", "due_in bigint", "ready_at timestamptz", "origin text", "fingerprint bytea",
}

// insertEntriesSQL adds rows from a source that has entryArrays, generation, worker and now.
func insertEntriesSQL(ref, source string) string {
	return `
	INSERT INTO towpath.journal AS j (run_pk, seq, generation, branch, name, occurrence, kind, position, status, attempt, choice,
	                                  ref, digest, output, error, worker, started_at, recorded_at, ready_at,
	                                  origin, fingerprint, due_at)
	SELECT pk, seq, generation, coalesce(branch, ''), name, coalesce(occurrence, 0), coalesce(kind, 'step'), position,
	       coalesce(status, 'completed'), coalesce(attempt, 1), coalesce(choice, 0), nullif(` + ref + `, 0), digest,
	       nullif(output, '')::json, nullif(error, '')::json, worker, coalesce(started_at, now), now, ready_at, nullif(origin, ''), fingerprint,
	       least(due_at, now + nullif(due_in, -1) * interval '1 microsecond')
	FROM ` + source
}

var appendSQL = insertEntriesSQL("ref", pg.Unnest(slices.Concat(entryArrays, []string{"read_under bigint"})...)+` request,
	`+fenceSQL("generation, owner AS worker")+`, towpath.clock() AS now`) + `
	WHERE coalesce(read_under, 0) = 0 OR read_under = (SELECT towpath.server_token())
	ON CONFLICT (run_pk, seq) DO UPDATE SET due_at = j.due_at
	RETURNING run_pk, seq, due_at, towpath.clock()`

var appendAndConsumeSQL = `
	WITH added AS (` + appendSQL + `),
	taken AS (
		SELECT pk, run_pk FROM unnest($1::bigint[], $5::bigint[], $25::bigint[]) AS taken(run_pk, seq, pk)
		JOIN added USING (run_pk, seq) WHERE pk <> 0),
	consumed AS (
		-- After a failover, the signal's key may be that of another run's. The + 0 keeps the planner to the primary key.
		UPDATE towpath.signal SET consumed_at = coalesce(consumed_at, towpath.clock())
		WHERE pk = ANY (ARRAY(SELECT pk FROM taken)) AND (pk + 0, run_pk + 0) IN (SELECT pk, run_pk FROM taken))
	SELECT * FROM added`

func (s *Store) appendOn(q pg.Querier) batch.Func[*Write, stamp] {
	type place struct{ pk, seq int64 }
	placeOf := func(w *Write) place { return place{w.Claim.PK, w.Entry.Seq} }
	return func(ctx context.Context, all []*Write, results []batch.Result[stamp]) error {
		// A run's last owner and its next can both be in this process, and only one of them has written.
		writes, from := batch.Distinct(all, results, placeOf)
		numbers := make(map[place]int, len(writes))
		for i, w := range writes {
			numbers[placeOf(w)] = i + 1
		}
		statement, args := appendSQL, append(appendArgs(writes), pg.PluckUnless(writes, 0, func(w *Write) int64 { return w.ReadUnder }))
		if consumed := pg.PluckUnless(writes, 0, func(w *Write) int64 { return w.Consume }); len(consumed) > 0 {
			statement, args = appendAndConsumeSQL, append(args, consumed)
		}
		var at place
		var due, now time.Time
		columns := []any{&at.pk, &at.seq, pg.Time(&due), &now}
		stored := make([]time.Time, len(writes))
		serverToken := sync.OnceValue(func() (token int64) {
			_, _ = pg.One(ctx, q, `SELECT towpath.server_token()`, nil, &token) // with no answer, the run is handed back, which is safe
			return token
		})
		err := fencedQuery(ctx, q, statement, pg.Pluck(writes, func(w *Write) lease.Claim { return w.Claim }), args,
			func(row pg.Row) (int, error) {
				if err := row.Scan(columns...); err != nil {
					return 0, err
				}
				n := numbers[at]
				results[from[n-1]].Value, stored[n-1] = stamp{due, pg.ClockAt(now, time.Now())}, now
				return n, nil
			}, func(i int, why error) {
				if errors.Is(why, batch.ErrBusy) && writes[i].ReadUnder != 0 && writes[i].ReadUnder != serverToken() {
					why = ErrServerChanged
				}
				results[from[i]].Err = why
			})
		if err != nil {
			return err
		}
		q.After(ctx, func() {
			for i, w := range writes {
				if !stored[i].IsZero() {
					w.Claim.Progress.Note(w.Entry.Seq, stored[i])
				}
			}
		})
		return nil
	}
}

func appendArgs(writes []*Write) []any {
	return []any{
		pg.Pluck(writes, func(w *Write) int64 { return w.Entry.Seq }),
		pg.PluckUnless(writes, "", func(w *Write) string { return w.Entry.Branch }),
		pg.Pluck(writes, func(w *Write) string { return w.Entry.Name }),
		pg.PluckUnless(writes, 0, func(w *Write) int { return w.Entry.Occurrence }),
		pg.PluckUnless(writes, "step", func(w *Write) string { return w.Entry.Kind }),
		pg.Pluck(writes, func(w *Write) int { return w.Entry.Position }),
		pg.PluckUnless(writes, "completed", func(w *Write) string { return string(w.Entry.Status) }),
		pg.PluckUnless(writes, 1, func(w *Write) int { return w.Entry.Attempt }),
		pg.PluckUnless(writes, 0, func(w *Write) int { return w.Entry.Choice }),
		pg.PluckUnless(writes, 0, func(w *Write) int64 { return w.Entry.Ref }),
		pg.PluckBytes(writes, func(w *Write) []byte { return w.Entry.Digest }),
		pg.PluckText(writes, func(w *Write) []byte { return w.Entry.Output }),
		pg.PluckText(writes, func(w *Write) []byte { return w.Entry.Error }),
		pg.PluckTimes(writes, func(w *Write) time.Time { return w.Entry.StartedAt }),
		pg.PluckTimes(writes, func(w *Write) time.Time { return w.Entry.DueAt }),
		pg.PluckUnless(writes, -1, func(w *Write) int64 {
			if w.DueIn == nil {
				return -1
			}
			return max(w.DueIn.Microseconds(), 0)
		}),
		pg.PluckTimes(writes, func(w *Write) time.Time { return w.Entry.ReadyAt }),
		pg.PluckUnless(writes, "", func(w *Write) string { return string(w.Entry.Origin) }),
		pg.PluckBytes(writes, func(w *Write) []byte { return w.Entry.Fingerprint }),
	}
}

const entryColumns = `seq, branch, name, occurrence, kind, position, status, attempt, choice, coalesce(ref, 0), digest,
	output::text, error::text, due_at, started_at, coalesce(ready_at, recorded_at), coalesce(origin, ''), fingerprint`

func scanEntries(ctx context.Context, q pg.Querier, statement string, args ...any) (entries []replay.Entry, err error) {
	err = q.Query(ctx, statement, args, func(row pg.Row) error {
		var e replay.Entry
		err := row.Scan(&e.Seq, &e.Branch, &e.Name, &e.Occurrence, &e.Kind, &e.Position, (*string)(&e.Status), &e.Attempt,
			&e.Choice, &e.Ref, &e.Digest, &e.Output, &e.Error, pg.Time(&e.DueAt), pg.Time(&e.StartedAt), pg.Time(&e.ReadyAt),
			(*string)(&e.Origin), &e.Fingerprint)
		entries = append(entries, e)
		return err
	})
	return entries, err
}

// Journal returns a run's rows after the given seq, in order. Call it after the
// claim has returned: the claim's own snapshot may miss the last owner's last write.
func (s *Store) Journal(ctx context.Context, pk, after int64) ([]replay.Entry, error) {
	return scanEntries(ctx, s.db, `SELECT `+entryColumns+` FROM towpath.journal WHERE run_pk = $1 AND seq > $2 ORDER BY seq`, pk, after)
}

// JournalSince is Journal for a reader that has the earlier rows in memory. It reports false if the database has lost any of those.
func (s *Store) JournalSince(ctx context.Context, pk, after int64, known *lease.Progress) (rows []replay.Entry, intact bool, err error) {
	seq, by := known.Last()
	rows, err = scanEntries(ctx, s.db, `
		SELECT `+entryColumns+` FROM towpath.journal WHERE run_pk = $1 AND seq = $3 AND recorded_at <= $4
		UNION ALL
		SELECT `+entryColumns+` FROM towpath.journal WHERE run_pk = $1 AND seq > $2 ORDER BY seq`, pk, after, seq, by)
	if len(rows) == 0 || rows[0].Seq != seq {
		return nil, false, err
	}
	return rows[1:], true, err
}
