package runs

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
)

// JointSQL is a change to other rows that shares one statement with the journal row which records it. It serves the
// commonest cases of what [Store.Transact] does, in one round trip however many runs write at once.
type JointSQL[In, Out any] struct {
	// Columns are those that the change needs, each as "name type". Args returns an array for each.
	Columns []string
	Args    func([]In) []any
	Size    func(In) int

	// With has the statement's middle. It reads once FROM fenced, which has a row for each request whose claim stands: Columns,
	// the journal row's columns, the run's pk, tenant, run_queue, run_labels and woken, worker and now. It must define decided, with all of those and two
	// more: done, which says whether the change was made, and target, which becomes the journal row's ref.
	With string
	// Returns are further columns over decided, and Scan gives their targets.
	Returns string
	Scan    func(*Out) []any
}

// InheritedLabelsSQL is, in a JointSQL with a text column labels, the run's labels with those laid over them.
const InheritedLabelsSQL = `CASE WHEN labels <> '' THEN coalesce(run_labels, '{}') || labels::jsonb ELSE run_labels END`

// Joined is the result of a joint write. Unless it is Done, nothing was stored.
type Joined[Out any] struct {
	Done  bool
	Ref   int64
	At    time.Time // the statement's now
	Asked time.Time // on this process's clock, when the statement was sent
	Clock pg.Clock
	Out   Out
}

// Joint batches the writes of one JointSQL.
type Joint[In, Out any] struct {
	sql       JointSQL[In, Out]
	statement string
	db        *pg.DB
	batcher   *batch.Batcher[*jointRequest[In], Joined[Out]]
}

type jointRequest[In any] struct {
	write Write
	in    In
}

// NewJoint returns a Joint.
func NewJoint[In, Out any](db *pg.DB, sql JointSQL[In, Out]) *Joint[In, Out] {
	fenced := `(
		SELECT request.*, run.*, now FROM ` + pg.Unnest(slices.Concat(entryArrays, sql.Columns, []string{"n integer"})...) + ` request,
		` + fenceSQL("tenant, generation, queue AS run_queue, labels AS run_labels, woken, owner AS worker") + `, towpath.clock() AS now OFFSET 0) fenced`
	j := &Joint[In, Out]{sql: sql, db: db, statement: `
	WITH ` + strings.Replace(sql.With, "FROM fenced", "FROM "+fenced, 1) + `,
	recorded AS (` + insertEntriesSQL("target", "decided WHERE done") + `)
	SELECT n, done, target, now, towpath.clock(), ` + sql.Returns + ` FROM decided`}
	j.batcher = batch.New(j.run, func(r *jointRequest[In]) int { return r.write.size() + sql.Size(r.in) })
	return j
}

// Do makes the change and adds the row, or does neither. After an error other than ErrFenced nobody knows which.
func (j *Joint[In, Out]) Do(ctx context.Context, w Write, in In) (Joined[Out], error) {
	return j.batcher.Do(ctx, &jointRequest[In]{w, in})
}

// Retry is Do that keeps trying through lost connections. A result that is not Done may then follow a try that was.
func (j *Joint[In, Out]) Retry(ctx context.Context, w Write, in In) (Joined[Out], error) {
	return j.batcher.Retry(ctx, &jointRequest[In]{w, in})
}

// Stamp leaves a write's entry as a joint write has stored it.
func (j Joined[Out]) Stamp(w *Write) pg.Clock {
	w.Entry.Ref = j.Ref
	clock, _ := w.stamped(stamp{w.Entry.DueAt, j.Clock}, nil)
	return clock
}

func (j *Joint[In, Out]) run(ctx context.Context, all []*jointRequest[In], results []batch.Result[Joined[Out]]) error {
	writes := make([]*Write, len(all))
	for i := range all {
		writes[i] = &all[i].write
	}
	args := append(appendArgs(writes), j.sql.Args(pg.Pluck(all, func(r *jointRequest[In]) In { return r.in }))...)
	args = append(args, pg.Ordinals(len(all)))
	stored := make([]time.Time, len(all))
	var n int
	got := Joined[Out]{Asked: time.Now()}
	var now time.Time
	columns := append([]any{&n, &got.Done, &got.Ref, &got.At, &now}, j.sql.Scan(&got.Out)...)
	err := fencedQuery(ctx, j.db, j.statement, pg.Pluck(writes, func(w *Write) lease.Claim { return w.Claim }), args,
		func(row pg.Row) (int, error) {
			if err := row.Scan(columns...); err != nil {
				return 0, err
			}
			got.At, got.Clock = got.At.UTC(), pg.ClockAt(now, time.Now())
			results[n-1].Value, stored[n-1] = got, now
			return n, nil
		}, func(i int, why error) { results[i].Err = why })
	if err != nil {
		return err
	}
	for i, w := range writes {
		if results[i].Value.Done {
			w.Claim.Progress.Note(w.Entry.Seq, stored[i])
		}
	}
	return nil
}
