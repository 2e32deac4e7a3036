// Package batches stores the console's actions on many subjects: see 71_operators.sql. Package bulk carries them out.
package batches

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Phase is how far a batch is.
type Phase string

// The phases, in order.
const (
	Checking Phase = "checking"
	Ready    Phase = "ready" // its preview waits to be confirmed
	Applying Phase = "applying"
	Done     Phase = "done"
)

// A runner says this often that it is still there. After three silences, another may take its place.
const (
	Pulse     = 5 * time.Second
	attended  = `runner IS NOT NULL AND alive_at > now() - interval '15 s'`
	forgotten = `created_at < towpath.clock() - interval '7 days'`
)

// Batch is one action on many subjects.
type Batch struct {
	ID, Tenant   string
	Verb, Origin string
	WrittenAt    time.Time
	Phase        Phase

	Actor, Evidence, Note string

	Attended  bool   // somebody is working on it
	Halted    string // why nobody is, if that is known
	CreatedAt time.Time
}

// Unfinished reports whether there is work left that needs no confirmation.
func (b Batch) Unfinished() bool { return b.Phase == Checking || b.Phase == Applying }

// Add stores a batch with its rows, and deletes those that are over a week old.
func Add(ctx context.Context, db *pg.DB, b Batch, rows []Row) error {
	return db.Transact(ctx, func(tx *pg.Tx) error {
		err := pg.Exec(ctx, tx, `
			WITH old AS (DELETE FROM towpath.batch WHERE id = ANY (ARRAY(SELECT id FROM towpath.batch WHERE `+forgotten+` FOR UPDATE SKIP LOCKED)) RETURNING id),
			old_rows AS (DELETE FROM towpath.batch_row WHERE batch = ANY (ARRAY(SELECT id FROM old)))
			INSERT INTO towpath.batch (id, tenant, verb, origin, written_at, phase, actor) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			b.ID, b.Tenant, b.Verb, fault.Text(b.Origin), pg.NullTime(b.WrittenAt), string(b.Phase), fault.Text(b.Actor))
		if err != nil {
			return err
		}
		return addRows(ctx, tx, b, rows)
	})
}

func query(ctx context.Context, q pg.Querier, where string, args ...any) (all []Batch, err error) {
	err = q.Query(ctx, `
		SELECT id, tenant, verb, origin, written_at, phase, actor, evidence, note, `+attended+`, halted, created_at
		FROM towpath.batch WHERE tenant = $1 AND NOT `+forgotten+where, args, func(row pg.Row) error {
		var b Batch
		err := row.Scan(&b.ID, &b.Tenant, &b.Verb, &b.Origin, pg.Time(&b.WrittenAt), (*string)(&b.Phase), &b.Actor, &b.Evidence, &b.Note,
			&b.Attended, &b.Halted, pg.Time(&b.CreatedAt))
		all = append(all, b)
		return err
	})
	return all, err
}

// Get reads one of a tenant's batches.
func Get(ctx context.Context, q pg.Querier, tenant, id string) (Batch, error) {
	all, err := query(ctx, q, ` AND id = $2`, tenant, fault.Text(id))
	switch {
	case err != nil:
		return Batch{}, err
	case len(all) == 0:
		return Batch{}, fault.New(fault.NotFound, "tenant %q has no batch %.40q: they are kept for a week", tenant, id)
	}
	return all[0], nil
}

// Latest returns the last five that have been confirmed, newest first.
func Latest(ctx context.Context, q pg.Querier, tenant string) ([]Batch, error) {
	return query(ctx, q, ` AND phase IN ('applying', 'done') ORDER BY created_at DESC LIMIT 5`, tenant)
}

// Confirm lets a batch that is ready be applied, with the actor, evidence and note that b has.
func Confirm(ctx context.Context, q pg.Querier, b Batch) error {
	found, err := pg.One(ctx, q, `UPDATE towpath.batch SET phase = 'applying', actor = $2, evidence = $3, note = $4 WHERE id = $1 AND phase = 'ready' RETURNING true`,
		[]any{b.ID, fault.Text(b.Actor), fault.Text(b.Evidence), fault.Text(b.Note)}, nil)
	if err == nil && !found {
		err = fault.New(fault.Conflict, "this batch is not waiting to be confirmed")
	}
	return err
}

// Take makes runner the one that works on an unfinished batch, unless another does.
func Take(ctx context.Context, q pg.Querier, id, runner string) (taken bool, err error) {
	return pg.One(ctx, q, `
		UPDATE towpath.batch SET runner = $2, alive_at = now(), halted = '' WHERE id = $1 AND phase IN ('checking', 'applying') AND NOT (`+attended+`)
		RETURNING true`, []any{id, runner}, nil)
}

// Keep says that a runner is still there, and reports whether the batch is still its own.
func Keep(ctx context.Context, q pg.Querier, id, runner string) (own bool, err error) {
	return pg.One(ctx, q, `UPDATE towpath.batch SET alive_at = now() WHERE id = $1 AND runner = $2 RETURNING true`, []any{id, runner}, nil)
}

// Advance ends a runner's work, and the batch's phase.
func Advance(ctx context.Context, q pg.Querier, id, runner string) error {
	return pg.Exec(ctx, q, `
		UPDATE towpath.batch SET runner = NULL, phase = CASE phase WHEN 'checking' THEN 'ready' ELSE 'done' END WHERE id = $1 AND runner = $2`, id, runner)
}

// Halt takes an unfinished batch from a runner or, with none given, from whoever has it.
func Halt(ctx context.Context, q pg.Querier, id, runner, why string) error {
	return pg.Exec(ctx, q, `
		UPDATE towpath.batch SET runner = NULL, halted = $3 WHERE id = $1 AND phase IN ('checking', 'applying') AND $2 IN ('', runner)`, id, runner, fault.Text(why))
}
