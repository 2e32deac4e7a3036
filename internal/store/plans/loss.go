package plans

import (
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/losses"
)

// ErrServerChanged means that the server is not the one on which a step was saved as begun.
var ErrServerChanged = errors.New("the database changed servers just before it")

// Loss returns what breaks mean for a plan's next step.
//
// A step is put in doubt only once. If it comes up again, evidence has shown that it was not made. The plan
// cannot then have got further in the lost time, so its later steps are in no doubt either. But the step
// must wait for as long as the lost attempt could still land.
//
// Token is that of the server on which the step was saved as begun. Any other may not have been judged yet, and would
// say that nothing is lost. So it gives ErrServerChanged, and the notes below leave it alone.
func (s *Store) Loss(ctx context.Context, p Plan, step int, token int64) (l losses.Loss, wait time.Duration, err error) {
	var found, again bool
	var doubtedFor int64
	var landsBy, now time.Time
	err = pg.Retry(ctx, func() (err error) {
		found, err = pg.One(ctx, s.db, `
			SELECT towpath.plan_loss(pk, $3)::text, lost_step IS NOT DISTINCT FROM $3, lost_step_break, lost_step_lands_by, towpath.clock()
			FROM towpath.plan WHERE pk = $1 AND created_at = $2 AND towpath.call_token() = $4`,
			[]any{p.PK, p.CreatedAt, step, token}, &l, &again, &doubtedFor, pg.Time(&landsBy), &now)
		return err
	})
	if err == nil && !found {
		err = ErrServerChanged
	}
	if err != nil || !again || doubtedFor < l.Break || l.Recalled.Outcome == "succeeded" && l.Recalled.Output != "" && l.Recalled.SameInput {
		return l, 0, err
	}
	if landsBy.After(now) {
		return losses.Loss{}, landsBy.Sub(now), nil
	}
	return losses.Loss{}, 0, s.NoteSent(ctx, p, l.Break, token)
}

// NoteDoubt notes that a break is about to make a plan's step unknown.
func (s *Store) NoteDoubt(ctx context.Context, p Plan, step int, breakPK int64, landsBy time.Time, token int64) error {
	return pg.Retry(ctx, func() error {
		return pg.Exec(ctx, s.db, `
			UPDATE towpath.plan SET lost_step = $3, lost_step_break = $4, lost_step_lands_by = $5
			WHERE pk = $1 AND created_at = $2 AND towpath.call_token() = $6`,
			p.PK, p.CreatedAt, step, breakPK, pg.NullTime(landsBy), token)
	})
}

// NoteSent notes that a plan has come to a step which it had not made before a break.
func (s *Store) NoteSent(ctx context.Context, p Plan, breakPK, token int64) error {
	return pg.Retry(ctx, func() error {
		return pg.Exec(ctx, s.db, `UPDATE towpath.plan SET break_pk = $3 WHERE pk = $1 AND created_at = $2 AND break_pk < $3 AND towpath.call_token() = $4`,
			p.PK, p.CreatedAt, breakPK, token)
	})
}

// NoteNothingLost withdraws the time by which a lost attempt of the plan would have landed, since there was none.
func (s *Store) NoteNothingLost(ctx context.Context, p Plan) error {
	return pg.Exec(ctx, s.db, `UPDATE towpath.plan SET lost_step_lands_by = NULL WHERE pk = $1 AND created_at = $2`, p.PK, p.CreatedAt)
}
