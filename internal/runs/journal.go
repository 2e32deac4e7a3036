package runs

import (
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/batch"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
)

// EntryKey identifies an entry in a run's journal.
type EntryKey struct {
	Branch     string
	Name       string
	Occurrence int
	Kind       string
}

// EntryStatus is how far an entry has got.
type EntryStatus string

// An entry that is completed or failed is done: replay returns what it holds.
const (
	EntryStarted   EntryStatus = "started"
	EntryRetrying  EntryStatus = "retrying"
	EntryCompleted EntryStatus = "completed"
	EntryFailed    EntryStatus = "failed"
	EntryReopened  EntryStatus = "reopened"
)

// Entry is one row of a journal. A later row with the same key supersedes it.
type Entry struct {
	EntryKey

	Seq       int64
	Position  int
	Status    EntryStatus
	Attempt   int
	Choice    int
	Ref       int64
	Digest    []byte
	Output    []byte
	Error     []byte
	DueAt     time.Time
	StartedAt time.Time
}

// Done reports whether the entry holds its outcome.
func (e *Entry) Done() bool { return e.Status == EntryCompleted || e.Status == EntryFailed }

// Write is a row to be added to a journal under a claim.
type Write struct {
	Claim lease.Claim
	Entry Entry

	// DueIn sets the entry's due time from the database's clock, unless DueAt is earlier.
	DueIn *time.Duration
	// Consume is a signal that the same commit consumes.
	Consume int64
}

func (w Write) size() int { return len(w.Entry.Output) + len(w.Entry.Error) }

// Written is a row as it was stored.
type Written struct {
	Entry Entry
	Clock pg.Clock

	fenced bool
}

func unlessFenced(w Written, err error) (Written, error) {
	if err == nil && w.fenced {
		err = ErrFenced
	}
	return w, err
}

// Append adds a row. A try whose answer was lost is simply repeated: the repeat
// waits for the same lock, and then finds the row there or adds it.
func (s *Store) Append(ctx context.Context, w Write) (Written, error) {
	return unlessFenced(s.appends.Insist(ctx, w))
}

// AppendIn adds a row as the last statement of tx. The run is locked only from then on.
func (s *Store) AppendIn(ctx context.Context, tx *pg.Tx, w Write) (Written, error) {
	for retry := 0; ; retry++ {
		written, err := batch.Single(ctx, w, s.appendOn(tx))
		if !errors.Is(err, batch.ErrBusy) {
			return unlessFenced(written, err)
		}
		if err := pg.Pause(ctx, retry, 20*time.Millisecond); err != nil {
			return written, err
		}
	}
}

const appendSQL = `
	WITH request AS (
		SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::bigint[], $5::text[], $6::text[], $7::integer[],
		                     $8::text[], $9::integer[], $10::text[], $11::integer[], $12::integer[], $13::bigint[], $14::bytea[],
		                     $15::text[], $16::text[], $17::timestamptz[], $18::timestamptz[], $19::bigint[], $20::bigint[])
		WITH ORDINALITY AS r(pk, epoch, owner, seq, branch, name, occurrence, kind, position, status, attempt, choice, ref, digest,
		                     output, error, started_at, due_at, due_in, consume, n)),` + fenceSQL + `,
	added AS (
		INSERT INTO towpath.journal AS j (run_pk, seq, generation, branch, name, occurrence, kind, position, status, attempt, choice,
		                                  ref, digest, output, error, worker, started_at, recorded_at, due_at)
		SELECT pk, seq, generation, branch, name, occurrence, kind, position, status, attempt, choice,
		       nullif(ref, 0), digest, nullif(output, '')::json, nullif(error, '')::json, owner, coalesce(started_at, now), now,
		       least(due_at, now + nullif(due_in, -1) * interval '1 microsecond')
		FROM fenced, towpath.clock() AS now WHERE owned
		ON CONFLICT (run_pk, seq) DO UPDATE SET due_at = j.due_at
		RETURNING run_pk, seq, due_at),
	consumed AS (
		UPDATE towpath.signal SET consumed_at = coalesce(consumed_at, towpath.clock())
		WHERE pk = ANY (ARRAY(SELECT consume FROM fenced WHERE owned AND consume <> 0)))
	SELECT n, owned, busy, towpath.clock(),
	       CASE WHEN due_in < 0 THEN due_at ELSE (SELECT due_at FROM added WHERE run_pk = f.pk AND seq = f.seq) END
	FROM fenced f`

func (s *Store) appendOn(q pg.Querier) batch.Func[Write, Written] {
	return func(ctx context.Context, writes []Write, results []batch.Result[Written]) error {
		return q.Query(ctx, appendSQL, appendArgs(writes), func(row pg.Row) error {
			var n int
			var owned, busy bool
			var now, due time.Time
			if err := row.Scan(&n, &owned, &busy, &now, pg.Time(&due)); err != nil {
				return err
			}
			w := Written{Entry: writes[n-1].Entry, Clock: pg.ClockAt(now, time.Now()), fenced: !owned}
			w.Entry.DueAt = due
			if results[n-1].Value = w; busy {
				results[n-1].Err = batch.ErrBusy
			}
			return nil
		})
	}
}

func claimArgs[T any](items []T, claim func(T) lease.Claim) []any {
	return []any{
		pg.Pluck(items, func(item T) int64 { return claim(item).PK }),
		pg.Pluck(items, func(item T) int64 { return claim(item).Epoch }),
		pg.Pluck(items, func(item T) string { return claim(item).Owner }),
	}
}

func appendArgs(writes []Write) []any {
	return append(claimArgs(writes, func(w Write) lease.Claim { return w.Claim }),
		pg.Pluck(writes, func(w Write) int64 { return w.Entry.Seq }),
		pg.Pluck(writes, func(w Write) string { return w.Entry.Branch }),
		pg.Pluck(writes, func(w Write) string { return w.Entry.Name }),
		pg.Pluck(writes, func(w Write) int { return w.Entry.Occurrence }),
		pg.Pluck(writes, func(w Write) string { return w.Entry.Kind }),
		pg.Pluck(writes, func(w Write) int { return w.Entry.Position }),
		pg.Pluck(writes, func(w Write) string { return string(w.Entry.Status) }),
		pg.Pluck(writes, func(w Write) int { return w.Entry.Attempt }),
		pg.Pluck(writes, func(w Write) int { return w.Entry.Choice }),
		pg.Pluck(writes, func(w Write) int64 { return w.Entry.Ref }),
		pg.Pluck(writes, func(w Write) []byte { return w.Entry.Digest }),
		pg.Pluck(writes, func(w Write) string { return text(w.Entry.Output) }),
		pg.Pluck(writes, func(w Write) string { return text(w.Entry.Error) }),
		pg.Pluck(writes, func(w Write) *time.Time { return pg.NullTime(w.Entry.StartedAt) }),
		pg.Pluck(writes, func(w Write) *time.Time { return pg.NullTime(w.Entry.DueAt) }),
		pg.Pluck(writes, func(w Write) int64 {
			if w.DueIn == nil {
				return -1
			}
			return max(w.DueIn.Microseconds(), 0)
		}),
		pg.Pluck(writes, func(w Write) int64 { return w.Consume }),
	)
}

const entryColumns = `seq, branch, name, occurrence, kind, position, status, attempt, choice, coalesce(ref, 0), digest,
	output::text, error::text, due_at, started_at`

func scanEntries(ctx context.Context, q pg.Querier, statement string, args ...any) (entries []Entry, err error) {
	err = q.Query(ctx, statement, args, func(row pg.Row) error {
		var e Entry
		err := row.Scan(&e.Seq, &e.Branch, &e.Name, &e.Occurrence, &e.Kind, &e.Position, (*string)(&e.Status), &e.Attempt,
			&e.Choice, &e.Ref, &e.Digest, &e.Output, &e.Error, pg.Time(&e.DueAt), &e.StartedAt)
		entries = append(entries, e)
		return err
	})
	return entries, err
}

// Journal returns a run's rows after the given seq, in order. Call it after the
// claim has returned: the claim's own snapshot may miss the last owner's last write.
func (s *Store) Journal(ctx context.Context, pk, after int64) ([]Entry, error) {
	return scanEntries(ctx, s.db, `SELECT `+entryColumns+` FROM towpath.journal WHERE run_pk = $1 AND seq > $2 ORDER BY seq`, pk, after)
}
