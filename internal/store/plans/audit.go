package plans

import (
	"context"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Evidence is a finding about a plan's step, with who gave it and how.
type Evidence struct {
	checkpoint.Finding

	Actor, Source, Proof, Note, Reference string
}

// Admit settles an unknown plan that is still at the given revision. One
// transaction changes its status, adds the audit record and inserts its next job.
func (s *Store) Admit(ctx context.Context, key Key, revision int64, v Evidence) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		p, err := Get(ctx, tx, Selector{Key: key, Lock: true})
		if err != nil {
			return err
		}
		if p.Info.Revision != revision {
			return fault.New(fault.Conflict, "plan %q changed while it was being resolved, and is now %s: look at it again", p.ID, p.Info.Status)
		}
		return s.admit(ctx, tx, p, v)
	})
}

// admit is Admit on a plan that tx has locked.
func (s *Store) admit(ctx context.Context, tx *pg.Tx, p Plan, v Evidence) error {
	after, err := checkpoint.Resolve(ctx, s.Checkpoints(tx, p), p.ID, v.Finding)
	if err != nil {
		return err
	}
	return pg.Exec(ctx, tx, `
		INSERT INTO towpath.resolution (tenant, plan_pk, subject_id, step, attempt, outcome, actor, source, evidence, note,
		                                from_status, to_status, flagged, reference)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, false, $13)`,
		p.Tenant, p.PK, p.ID, p.Info.Done, p.Info.Attempt, string(v.Outcome),
		fault.Text(v.Actor), fault.Text(v.Source), fault.Text(v.Proof), fault.Text(v.Note),
		string(p.Info.Status), string(after.Status), fault.Text(v.Reference))
}

// Action is something that an operator does to a plan.
type Action struct{ Name, Actor, Reason string }

// Operate makes a change to a locked plan and, if that altered it, records the action in the same commit.
func (s *Store) Operate(ctx context.Context, pk int64, a Action, change func(checkpoint.Store) (checkpoint.Info, error)) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		p, err := Get(ctx, tx, Selector{PK: pk, Lock: true})
		if err != nil {
			return err
		}
		after, err := change(s.Checkpoints(tx, p))
		if err != nil || after.Revision == p.Info.Revision {
			return err
		}
		return pg.Exec(ctx, tx, `INSERT INTO towpath.action (plan_pk, action, actor, reason) VALUES ($1, $2, $3, $4)`,
			pk, a.Name, a.Actor, fault.Text(a.Reason))
	})
}

// Only a resolution lets a plan move on without an attempt's answer, so that is all that a success can contradict.
const flagSQL = `
	INSERT INTO towpath.resolution (tenant, plan_pk, subject_id, step, attempt, outcome, actor, source, evidence, note,
	                                from_status, to_status, flagged, reference)
	SELECT tenant, pk, id, $2, $3, 'succeeded', $4, 'late_success', 'the handler''s own report',
	       'the step succeeded after it had been resolved otherwise', status, status, true, $5
	FROM towpath.plan WHERE pk = $1 AND (
		SELECT bool_or(outcome <> 'succeeded') AND NOT bool_or(flagged)
		FROM towpath.resolution WHERE plan_pk = $1 AND step = $2 AND attempt = $3)
	RETURNING true`

// FlagSuccess puts an attempt's success on record, once, if it contradicts a resolution.
func (s *Store) FlagSuccess(ctx context.Context, pk int64, step, attempt int, reference string) (flagged bool, err error) {
	err = pg.Insist(ctx, func() (err error) {
		flagged, err = pg.One(ctx, s.db, flagSQL, []any{pk, step, attempt, s.jobs.River.ID(), fault.Text(reference)}, nil)
		return err
	})
	return flagged, err
}

// Contradicted reports whether the step at which a plan has ended succeeded after all.
func (s *Store) Contradicted(ctx context.Context, p Plan) (bool, error) {
	return pg.One(ctx, s.db, `SELECT FROM towpath.resolution WHERE plan_pk = $1 AND step = $2 AND flagged LIMIT 1`, []any{p.PK, p.Info.Done})
}
