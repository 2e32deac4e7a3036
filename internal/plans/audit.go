package plans

import (
	"context"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Word is a finding about a plan's step, with who gave it and how.
type Word struct {
	checkpoint.Finding

	Actor, Source, Proof, Note string
}

// Admit settles an unknown plan that is still at the given revision. One
// transaction changes its status, adds the audit record and inserts its next job.
func (s *Store) Admit(ctx context.Context, key Key, revision int64, w Word) error {
	return s.db.Transact(ctx, func(tx *pg.Tx) error {
		p, err := Get(ctx, tx, Selector{Key: key, Lock: true})
		if err != nil {
			return err
		}
		if p.Info.Revision != revision {
			return fault.New(fault.Conflict, "plan %q changed while it was being resolved, and is now %s: look at it again", p.ID, p.Info.Status)
		}
		after, err := checkpoint.Resolve(ctx, s.Checkpoints(tx, p), p.ID, w.Finding)
		if err != nil {
			return err
		}
		return pg.Exec(ctx, tx, `
			INSERT INTO towpath.resolution (tenant, plan_pk, subject_id, step, attempt, outcome, actor, source, evidence, note,
			                                from_status, to_status, flagged)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, false)`,
			p.Tenant, p.PK, p.ID, p.Info.Done, p.Info.Attempt, string(w.Outcome),
			fault.Text(w.Actor), fault.Text(w.Source), fault.Text(w.Proof), fault.Text(w.Note), string(p.Info.Status), string(after.Status))
	})
}
