package effects

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Runs share an effect by calling it with the same id. Each of them wants it until it is cancelled or compensates, and
// only the last to stop wanting it has it withdrawn or undone. Whoever made it in another way wants it for good.

// Share adds an effect that n's run calls, or has that run follow the one that has its id. It returns the effect's PK.
func (s *Store) Share(ctx context.Context, tx *pg.Tx, n New) (int64, error) {
	enqueued, err := s.Enqueue(ctx, tx, n)
	if err != nil {
		return 0, err
	}
	e, err := Lock(ctx, tx, Selector{PK: enqueued.PK})
	if err != nil {
		return 0, err
	}
	if e.Status.Undone() {
		return 0, fault.New(fault.Conflict, "effect %q was made, and has been undone since: to make it anew, use another EffectID", e.ID)
	}
	if err := s.reviveIfLetGo(ctx, tx, e); err != nil {
		return 0, err
	}
	return e.PK, pg.Exec(ctx, tx, `
		WITH marked AS (UPDATE towpath.effect SET watched = true WHERE pk = $1)
		INSERT INTO towpath.follower (kind, row_pk, run_pk, wants)
		SELECT 'effect', $1, who, true FROM unnest(ARRAY[$2::bigint, 0]) AS who
		WHERE who <> 0 OR NOT ($3::boolean OR EXISTS (SELECT FROM towpath.follower WHERE kind = 'effect' AND row_pk = $1 AND wants IS NOT NULL))
		ON CONFLICT (kind, row_pk, run_pk) DO UPDATE SET wants = true`, e.PK, n.RunPK, enqueued.Created)
}

// reviveIfLetGo gives an effect back its attempts if it was withdrawn, unsent, only because no run wanted it any more.
func (s *Store) reviveIfLetGo(ctx context.Context, tx *pg.Tx, e Effect) error {
	if e.Status != Cancelled || !e.Called || e.Marker || e.Flagged || e.DoubtFrom != 0 {
		return nil
	}
	byOperator, err := pg.One(ctx, tx, `SELECT FROM towpath.action WHERE effect_pk = $1 AND action = 'cancel' LIMIT 1`, []any{e.PK})
	if err != nil || byOperator {
		return err
	}
	if err := pg.Exec(ctx, tx, `UPDATE towpath.follower SET wants = false WHERE kind = 'effect' AND row_pk = $1 AND wants`, e.PK); err != nil {
		return err
	}
	_, err = s.ApplyIn(ctx, tx, e, func(now time.Time, s *State) error { return s.Reopen(now) })
	return err
}

// LetGo has a run stop wanting an effect that tx has locked, unless it is the last that does. It reports whether another still wants it.
func LetGo(ctx context.Context, tx *pg.Tx, e Effect, run int64) (wanted bool, err error) {
	if !e.Watched {
		return false, nil
	}
	return pg.One(ctx, tx, `
		WITH other AS MATERIALIZED (SELECT FROM towpath.follower WHERE kind = 'effect' AND row_pk = $1 AND run_pk <> $2 AND wants LIMIT 1),
		left_it AS (
			UPDATE towpath.follower SET wants = false WHERE kind = 'effect' AND row_pk = $1 AND run_pk = $2 AND wants AND EXISTS (SELECT FROM other))
		SELECT FROM other`, []any{e.PK, run})
}

// WantAgain undoes LetGo, for a run that is retried.
func WantAgain(ctx context.Context, tx *pg.Tx, effect, run int64) error {
	return pg.Exec(ctx, tx, `UPDATE towpath.follower SET wants = true WHERE kind = 'effect' AND row_pk = $1 AND run_pk = $2 AND NOT wants`, effect, run)
}
