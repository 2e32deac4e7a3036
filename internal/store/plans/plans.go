// Package plans owns the table of the plans that the engine runs as jobs. What a
// plan does next is decided in package checkpoint; this is where that is stored and scheduled.
package plans

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/queue/notify"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/jobs"
)

// Key names a plan from outside.
type Key struct {
	Tenant, ID string
}

// Hint is the bus topic for the plan's end.
func (k Key) Hint() string { return "p" + payload.Hash(k.Tenant, k.ID)[:16] }

// IdempotencyKey is the same on every attempt of a step.
func (k Key) IdempotencyKey(step int) string {
	return "tp_" + payload.Hash("plan", k.Tenant, k.ID, strconv.Itoa(step))
}

func (k Key) notFound() error {
	return fault.New(fault.NotFound, "plan %q not found in tenant %q: check the id and the tenant, "+
		"and that the transaction which started it has committed", k.ID, k.Tenant)
}

const topicPrefix = "plan:"

// Topic is the topic on which a run hears of its plan's end.
func Topic(pk int64) string { return topicPrefix + strconv.FormatInt(pk, 10) }

// Store reads and writes plans.
type Store struct {
	db   *pg.DB
	bus  *notify.Bus
	jobs *dispatch.Client
}

// NewStore returns a Store.
func NewStore(db *pg.DB, bus *notify.Bus, client *dispatch.Client) *Store {
	return &Store{db, bus, client}
}

// Table describes the plan table to the reaper.
func (s *Store) Table() lease.Table {
	return lease.Table{Name: "plan", Kind: jobs.KindPlan, Key: "pk", Take: func(ctx context.Context, c lease.Claim, _ bool) error {
		p, err := Get(ctx, s.db, Selector{PK: c.PK})
		if err == nil {
			_, err = checkpoint.Abandon(ctx, s.Checkpoints(nil, p), p.ID, c.Epoch)
		}
		return err
	}}
}

// Plan is a plan as it was at one reading.
type Plan struct {
	Key

	PK       int64
	Name     string
	Queue    string
	Priority int
	Items    []byte // only if asked for
	Digest   []byte
	Headers  []byte
	Labels   []byte
	RunID    string
	RunPK    int64
	Note     string
	Line     int64 // the one that it last joined
	Turn     limits.Turn
	Saved    checkpoint.Saved
	Info     checkpoint.Info
	asked    time.Time // here, before Saved.Now was read

	CreatedAt, FinishedAt time.Time
}

// Selector picks one plan, by PK or else by Key.
type Selector struct {
	Key

	PK    int64
	Items bool // load the items too
	Lock  bool
}

// Get reads a plan.
func Get(ctx context.Context, q pg.Querier, which Selector) (p Plan, err error) {
	where, args := `pk = $2`, []any{which.Items, which.PK}
	if which.PK == 0 {
		where, args = `tenant = $2 AND id = $3`, []any{which.Items, which.Tenant, which.ID}
	}
	if which.Lock {
		where += ` FOR NO KEY UPDATE`
	}
	var steps int
	var due time.Time
	p.asked = time.Now()
	found, err := pg.One(ctx, q, `
		SELECT pk, tenant, id, name, queue, priority, CASE WHEN $1 THEN items::text END, steps, digest, headers::text, labels::text,
		       coalesce((SELECT id FROM towpath.run WHERE pk = run_pk), ''), coalesce(note, ''), state::text, epoch,
		       towpath.clock(), due_at, created_at, finished_at, coalesce(line_pk, 0), coalesce(turn, ''), coalesce(run_pk, 0)
		FROM towpath.plan WHERE `+where, args,
		&p.PK, &p.Tenant, &p.ID, &p.Name, &p.Queue, &p.Priority, &p.Items, &steps, &p.Digest, &p.Headers, &p.Labels,
		&p.RunID, &p.Note, (*[]byte)(&p.Saved.State), &p.Saved.Revision,
		pg.Time(&p.Saved.Now), pg.Time(&due), pg.Time(&p.CreatedAt), pg.Time(&p.FinishedAt), &p.Line, (*string)(&p.Turn), &p.RunPK)
	if err != nil {
		return p, err
	}
	if !found {
		return p, which.notFound()
	}
	p.Info, err = p.Saved.Info()
	p.Info.Steps, p.Info.NotBefore = steps, due
	return p, err
}

// ItemsSize returns how many bytes a plan's items take, or 0 if it is gone.
func (s *Store) ItemsSize(ctx context.Context, pk int64) (size int, err error) {
	_, err = pg.One(ctx, s.db, `SELECT coalesce(towpath.read_size(items), 0) FROM towpath.plan WHERE pk = $1`, []any{pk}, &size)
	return size, err
}

// Load is Get for a reading that outlasts lost connections.
func (s *Store) Load(ctx context.Context, which Selector) (p Plan, err error) {
	var refusal error
	err = pg.Retry(ctx, func() (err error) {
		if p, err = Get(ctx, s.db, which); errors.Is(err, fault.NotFound) {
			refusal, err = err, nil
		}
		return err
	})
	return p, cmp.Or(err, refusal)
}

// NoteUnhandled shows on a plan that it waits for a worker.
func (s *Store) NoteUnhandled(ctx context.Context, pk int64, note string) error {
	return pg.Exec(ctx, s.db, `UPDATE towpath.plan SET note = $2 WHERE pk = $1 AND due_at IS NOT NULL AND note IS DISTINCT FROM $2`, pk, note)
}

// StopAll asks the unfinished plans of a run to stop.
func (s *Store) StopAll(ctx context.Context, tx *pg.Tx, run int64, reason string) error {
	pks, err := pg.Column[int64](ctx, tx, `SELECT pk FROM towpath.plan WHERE run_pk = $1 AND finished_at IS NULL FOR NO KEY UPDATE`, run)
	for _, pk := range pks {
		var p Plan
		if err == nil {
			p, err = Get(ctx, tx, Selector{PK: pk})
		}
		if err == nil {
			_, err = checkpoint.AskToStop(ctx, s.Checkpoints(tx, p), p.ID, reason)
		}
	}
	return err
}
