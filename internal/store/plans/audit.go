package plans

import (
	"context"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/audit"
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
	return audit.RecordResolution(ctx, tx, audit.Resolution{
		Tenant: p.Tenant, SubjectID: p.ID, PlanPK: p.PK, Step: p.Info.Done, Attempt: p.Info.Attempt, Outcome: string(v.Outcome),
		Actor: v.Actor, Source: v.Source, Evidence: v.Proof, Note: v.Note, Reference: v.Reference,
		From: string(p.Info.Status), To: string(after.Status),
	})
}

// Operate makes a change to a locked plan and, if that altered it, records the action in the same commit.
func (s *Store) Operate(ctx context.Context, key Key, action string, by audit.Operator, change func(checkpoint.Store) (checkpoint.Info, error)) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		p, err := Get(ctx, tx, Selector{Key: key, Lock: true})
		if err != nil {
			return err
		}
		after, err := change(s.Checkpoints(tx, p))
		if err != nil || after.Revision == p.Info.Revision {
			return err
		}
		return audit.RecordPlanAction(ctx, tx, p.PK, action, by)
	})
}

// FlagSuccess puts an attempt's success on record, once, if it contradicts a resolution.
func (s *Store) FlagSuccess(ctx context.Context, p Plan, step, attempt int, reference string) (flagged bool, err error) {
	err = pg.Retry(ctx, func() (err error) {
		flagged, err = audit.FlagPlanSuccess(ctx, s.db, p.PK, p.CreatedAt, step, attempt, s.jobs.River.ID(), reference)
		return err
	})
	return flagged, err
}

// Contradicted reports whether the step at which a plan has ended succeeded after all.
func (s *Store) Contradicted(ctx context.Context, p Plan) (bool, error) {
	return pg.One(ctx, s.db, `SELECT FROM towpath.resolution WHERE plan_pk = $1 AND step = $2 AND flagged LIMIT 1`, []any{p.PK, p.Info.Done})
}
