package runs

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/pg/batch"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/listing"
)

// Outcome is how a run has ended, or that it has not. Status is empty for a run that does not exist.
type Outcome struct {
	RunPK      int64
	RunID      string
	Workflow   string
	Status     Status
	Output     []byte
	Error      []byte
	FinishedAt time.Time
	Starved    bool // it waits for a slot that a run above it holds, and can never get one
}

type outcomeRequest struct {
	pk  int64
	key Key
	pin int64 // the run that had the key, which counts instead if it has been retired
}

// OutcomeOf returns the outcome of a run that is known by its row.
func (s *Store) OutcomeOf(ctx context.Context, pk int64) (Outcome, error) {
	return s.outcomes.Retry(ctx, outcomeRequest{pk: pk})
}

// Await waits until a run has finished. It outlasts lost connections. It keeps to the run whose row is pin, or with 0 to the first that it finds.
func (s *Store) Await(ctx context.Context, key Key, pin int64, check func(Outcome) error) (o Outcome, err error) {
	told, remove := s.waiters.add(key)
	defer remove()
	err = s.bus.Await(ctx, key.Hint(), func() (bool, error) {
		if known := told.Load(); known != nil && (pin == 0 || known.RunPK == pin) {
			o = *known
			return true, check(o)
		}
		switch o, err = s.outcomes.Retry(ctx, outcomeRequest{key: key, pin: pin}); {
		case ctx.Err() != nil && err != nil:
			return true, ctx.Err()
		case err != nil:
			return true, err
		case o.Status == "":
			return true, key.NotFound()
		}
		pin = o.RunPK
		return o.Status.Finished(), check(o)
	})
	return o, err
}

func (s *Store) readOutcomes(ctx context.Context, all []outcomeRequest, results []batch.Result[Outcome]) error {
	return s.db.Query(ctx, `
		SELECT n, run.pk, run.id, workflow, status, output::text, error::text, finished_at,
		       CASE WHEN k.pk <> 0 AND status = 'pending' AND turn = 'waiting' THEN towpath.starved(k.pk) ELSE false END
		FROM unnest($1::bigint[], $2::text[], $3::text[], $4::bigint[]) WITH ORDINALITY AS k(pk, tenant, id, pin, n), LATERAL (
			SELECT pk, id, workflow, status, output, error, finished_at, turn FROM towpath.run WHERE k.pk <> 0 AND pk = k.pk
			UNION ALL
			SELECT pk, id, workflow, status, output, error, finished_at, turn FROM towpath.run
			WHERE k.pin <> 0 AND pk = k.pin AND (tenant, first_id) IS NOT DISTINCT FROM (k.tenant, k.id)
			UNION ALL
			SELECT pk, id, workflow, status, output, error, finished_at, turn FROM towpath.run WHERE k.pk = 0 AND tenant = k.tenant AND id = k.id
			LIMIT 1) run`,
		[]any{
			pg.Pluck(all, func(r outcomeRequest) int64 { return r.pk }),
			pg.Pluck(all, func(r outcomeRequest) string { return r.key.Tenant }),
			pg.Pluck(all, func(r outcomeRequest) string { return r.key.ID }),
			pg.Pluck(all, func(r outcomeRequest) int64 { return r.pin }),
		}, func(row pg.Row) error {
			var n int
			var o Outcome
			if err := row.Scan(&n, &o.RunPK, &o.RunID, &o.Workflow, (*string)(&o.Status), &o.Output, &o.Error, pg.Time(&o.FinishedAt), &o.Starved); err != nil {
				return err
			}
			results[n-1].Value = o
			return nil
		})
}

var inputSQL = map[string]string{
	replay.KindEffect:  `SELECT name, ` + EffectInputSQL + ` FROM towpath.effect e WHERE pk = $1`,
	replay.KindEnqueue: `SELECT name, input::text FROM towpath.effect WHERE pk = $1`,
	replay.KindPlan:    `SELECT name, items::text FROM towpath.plan WHERE pk = $1`,
	replay.KindChild:   `SELECT workflow, input::text FROM towpath.run WHERE pk = $1`,
}

// InputOf returns the name and the input of what an entry has started, as far as retention has left them.
func (s *Store) InputOf(ctx context.Context, kind string, ref int64) (name string, input []byte, err error) {
	err = pg.Retry(ctx, func() error {
		_, err := pg.One(ctx, s.db, inputSQL[kind], []any{ref}, &name, &input)
		return err
	})
	return name, input, err
}

// RecorderIsUp reports whether a row of a journal was recorded by another worker, which still has its lease.
func (s *Store) RecorderIsUp(ctx context.Context, run, seq int64) (bool, error) {
	return pg.One(ctx, s.db, `
		SELECT FROM towpath.journal j JOIN towpath.worker_lease l ON l.id = j.worker
		WHERE run_pk = $1 AND seq = $2 AND l.id <> $3 AND l.expires_at > clock_timestamp()`, []any{run, seq, s.jobs.River.ID()})
}

// Info is a run as operators see it.
type Info struct {
	replay.Run
	Outcome

	PK        int64
	Queue     string
	Priority  int
	Labels    []byte
	ErasedAt  time.Time
	Note      string
	ParentID  string
	Worker    string
	StartedAt time.Time
}

// Filter selects runs of one tenant, newest first. Zero fields select all.
// Of ID and ParentID, at most one is set.
type Filter struct {
	Tenant, ID    string
	Workflow      string
	Statuses      []string
	ParentID      string
	IDPrefix      string
	Labels        []byte
	CreatedAfter  time.Time
	CreatedBefore time.Time
	Before        int64 // as in listing.Filter
	BeforeAt      time.Time
	Limit         int
	Payloads      bool
}

func listSQL(keys string) string {
	return `
	SELECT pk, tenant, id, workflow, status, queue, priority, CASE WHEN $11 THEN input::text END, CASE WHEN $11 THEN output::text END,
	       error::text, headers::text, coalesce(note, ''), coalesce((SELECT id FROM towpath.run p WHERE p.pk = r.parent_pk), ''),
	       coalesce(owner, ''), generation, journal_from, cancelled, created_at, scheduled_at, started_at, finished_at, deadline,
	       labels::text, erased_at, coalesce(forked_from, '')
	FROM towpath.run r WHERE pk = ANY (ARRAY(` + keys + `)) ORDER BY created_at DESC, pk DESC`
}

var (
	pageSQL     = listSQL(listing.Runs.Page())
	byIDSQL     = listSQL(listing.Runs.Among(`tenant = $1 AND id = $12`))
	labelledSQL = listSQL(listing.Runs.Labelled(`$12`, `($13::text = '' OR parent_pk = (SELECT pk FROM towpath.run WHERE tenant = $1 AND id = $13))`))
	childrenSQL = listSQL(listing.Runs.Among(`parent_pk = (SELECT pk FROM towpath.run WHERE tenant = $1 AND id = $12)`))
)

// List returns the runs that a filter selects.
func (s *Store) List(ctx context.Context, f Filter) (infos []Info, err error) {
	statement, args := pageSQL, listing.Args(listing.Filter{
		Tenant: f.Tenant, Name: f.Workflow, Statuses: f.Statuses, IDPrefix: f.IDPrefix,
		CreatedAfter: f.CreatedAfter, CreatedBefore: f.CreatedBefore, Before: f.Before, BeforeAt: f.BeforeAt, Limit: f.Limit,
	}, Statuses, f.Payloads)
	switch {
	case f.ID != "":
		statement, args = byIDSQL, append(args, f.ID)
	case f.Labels != nil:
		statement, args = labelledSQL, append(args, string(f.Labels), f.ParentID)
	case f.ParentID != "":
		statement, args = childrenSQL, append(args, f.ParentID)
	}
	err = s.db.Reader().Query(ctx, statement, args, func(row pg.Row) error {
		var i Info
		err := row.Scan(&i.PK, &i.Tenant, &i.ID, &i.Run.Workflow, (*string)(&i.Status), &i.Queue, &i.Priority, &i.Input, &i.Output,
			&i.Error, &i.Headers, &i.Note, &i.ParentID, &i.Worker, &i.Generation, &i.JournalFrom, &i.Cancelled,
			pg.Time(&i.CreatedAt), pg.Time(&i.ScheduledAt), pg.Time(&i.StartedAt), pg.Time(&i.FinishedAt), pg.Time(&i.Deadline),
			&i.Labels, pg.Time(&i.ErasedAt), &i.ForkedFrom)
		infos = append(infos, i)
		return err
	})
	if err != nil {
		return nil, err
	}
	return infos, s.noteMended(ctx, infos)
}

// Get returns one run, with its payloads.
func (s *Store) Get(ctx context.Context, key Key) (Info, error) {
	infos, err := s.List(ctx, Filter{Tenant: key.Tenant, ID: key.ID, Limit: 1, Payloads: true})
	if err != nil {
		return Info{}, err
	}
	if len(infos) == 0 {
		return Info{}, key.NotFound()
	}
	return infos[0], nil
}

// HistoryRow is one row of the history view.
type HistoryRow struct {
	replay.Entry

	Generation          int
	Worker, Actor, Note string
	RecordedAt          time.Time
	EffectID, PlanID    string
	PlanStep            int
}

// History returns all that has happened to a run, oldest first.
func (s *Store) History(ctx context.Context, key Key) (rows []HistoryRow, err error) {
	err = s.db.Reader().Query(ctx, `
		SELECT coalesce(h.generation, 0), coalesce(h.seq, 0), coalesce(h.branch, ''), h.name, coalesce(h.occurrence, 0), h.kind,
		       h.status, coalesce(h.attempt, 0), h.output::text, h.error::text, coalesce(h.worker, ''), coalesce(h.actor, ''),
		       coalesce(h.note, ''), h.due_at, h.started_at, h.recorded_at, coalesce(j.position, 0), coalesce(j.choice, 0),
		       coalesce(j.ref, 0), j.digest, coalesce(h.effect_id, ''), coalesce(h.plan_id, ''), coalesce(h.plan_step, 0), coalesce(j.origin, '')
		FROM towpath.history h
		LEFT JOIN towpath.journal j ON j.run_pk = (SELECT pk FROM towpath.run WHERE tenant = $1 AND id = $2) AND j.seq = h.seq
		WHERE h.tenant = $1 AND h.run_id = $2 ORDER BY h.recorded_at, h.seq`, []any{key.Tenant, key.ID}, func(row pg.Row) error {
		var h HistoryRow
		err := row.Scan(&h.Generation, &h.Seq, &h.Branch, &h.Name, &h.Occurrence, &h.Kind, (*string)(&h.Status), &h.Attempt,
			&h.Output, &h.Error, &h.Worker, &h.Actor, &h.Note, pg.Time(&h.DueAt), pg.Time(&h.StartedAt), pg.Time(&h.RecordedAt),
			&h.Position, &h.Choice, &h.Ref, &h.Digest, &h.EffectID, &h.PlanID, &h.PlanStep, (*string)(&h.Origin))
		rows = append(rows, h)
		return err
	})
	return rows, err
}
