package plans

import (
	"context"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/losses"
)

// Loss returns what breaks mean for a plan's next step.
//
// A step is put in doubt only once. If it comes up again, evidence has shown that it was not made. The plan
// cannot then have got further in the lost time, so its later steps are in no doubt either.
func (s *Store) Loss(ctx context.Context, p Plan, step int) (l losses.Loss, err error) {
	var again bool
	var doubtedFor int64
	err = pg.Retry(ctx, func() error {
		_, err := pg.One(ctx, s.db, `
			SELECT towpath.plan_loss(pk, $3)::text, lost_step IS NOT DISTINCT FROM $3, lost_step_break
			FROM towpath.plan WHERE pk = $1 AND created_at = $2`, []any{p.PK, p.CreatedAt, step}, &l, &again, &doubtedFor)
		return err
	})
	if err != nil || !again || doubtedFor < l.Break || l.Recalled.Outcome == "succeeded" && l.Recalled.Output != "" && l.Recalled.SameInput {
		return l, err
	}
	return losses.Loss{}, s.NoteSent(ctx, p, l.Break)
}

// NoteDoubt notes that a break is about to make a plan's step unknown.
func (s *Store) NoteDoubt(ctx context.Context, p Plan, step int, breakPK int64) error {
	return pg.Retry(ctx, func() error {
		return pg.Exec(ctx, s.db, `UPDATE towpath.plan SET lost_step = $3, lost_step_break = $4 WHERE pk = $1 AND created_at = $2`, p.PK, p.CreatedAt, step, breakPK)
	})
}

// NoteSent notes that a plan has come to a step which it had not made before a break.
func (s *Store) NoteSent(ctx context.Context, p Plan, breakPK int64) error {
	return pg.Retry(ctx, func() error {
		return pg.Exec(ctx, s.db, `UPDATE towpath.plan SET break_pk = $3 WHERE pk = $1 AND created_at = $2 AND break_pk < $3`, p.PK, p.CreatedAt, breakPK)
	})
}
