package effects

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
)

// CompensationOf returns the PK of an effect's compensation, or 0 if it has none.
func CompensationOf(ctx context.Context, q pg.Querier, pk int64) (compensation int64, err error) {
	_, err = pg.One(ctx, q, `SELECT pk FROM towpath.effect WHERE compensates = $1`, []any{pk}, &compensation)
	return compensation, err
}

// ToRetry returns an effect's PK and, if it has the given status, that of its compensation. It locks neither.
func ToRetry(ctx context.Context, q pg.Querier, key Key, status Status) (pk, compensation int64, err error) {
	found, err := pg.One(ctx, q, `
		SELECT pk, coalesce((SELECT pk FROM towpath.effect WHERE compensates = e.pk AND e.status = $3), 0)
		FROM towpath.effect e WHERE tenant = $1 AND id = $2`, []any{key.Tenant, key.ID, string(status)}, &pk, &compensation)
	if err == nil && !found {
		err = key.NotFound()
	}
	return pk, compensation, err
}

const compensateSQL = `
	WITH added AS (
		INSERT INTO towpath.effect (tenant, id, name, queue, priority, input, pieces, digest, headers, labels, run_pk, called, compensates,
		                            action_id, approved_digest, policy, job_id, created_at, due_at)
		SELECT tenant, $2, name, queue, priority, input, pieces, digest, headers, labels, run_pk, called, pk,
		       action_id, approved_digest, '{"no_result": true}', towpath.next_job_id(), towpath.clock(), towpath.clock()
		FROM towpath.effect WHERE pk = $1
		RETURNING pk, queue, priority, job_id, due_at)
	SELECT pk, towpath.add_job('towpath_effect', pk, queue, priority, due_at, job_id) FROM added`

// Compensate adds the effect that undoes a succeeded one, unless it has one
// already, and returns its PK. Being an effect, that has its own idempotency
// key, attempts and quarantine.
func (s *Store) Compensate(ctx context.Context, tx pg.Querier, which Selector) (int64, error) {
	e, err := Lock(ctx, tx, which)
	if err != nil {
		return 0, err
	}
	if e.Status.Applied() && e.Status != Succeeded {
		return CompensationOf(ctx, tx, e.PK)
	}
	if _, err := s.ApplyIn(ctx, tx, e, func(now time.Time, s *State) error { return s.BeginCompensation(now) }); err != nil {
		return 0, err
	}
	// The hash keeps the id clear of any that an application would choose.
	id := payload.Derive(e.ID, "/undo-"+payload.Hash("compensation", e.ID)[:12])
	var pk int64
	if _, err := pg.One(ctx, tx, compensateSQL, []any{e.PK, id}, &pk, new(int64)); err != nil {
		return 0, err
	}
	s.jobs.AnnounceAfter(ctx, tx, e.Queue, 0)
	return pk, nil
}

// GiveUpAll gives up the effects that a run has called, and the compensations that it has
// started, if they could yet be sent. A compensation that an operator asked for goes on, and so does an effect that another run wants.
func (s *Store) GiveUpAll(ctx context.Context, tx *pg.Tx, run int64) error {
	all, err := queryEffects(ctx, tx, lockSQL(`
		pk = ANY (ARRAY(SELECT pk FROM towpath.effect WHERE run_pk = $1 AND called UNION SELECT row_pk FROM towpath.follower WHERE run_pk + 0 = $1 AND wants))
		AND (finished_at IS NULL OR status = 'dead_letter')
		AND NOT EXISTS (SELECT FROM towpath.action a WHERE a.effect_pk = effect.compensates AND a.action = 'compensate' OFFSET 0)`), run)
	for _, e := range all {
		wanted := false
		if err == nil {
			wanted, err = LetGo(ctx, tx, e, run)
		}
		if err == nil && !wanted {
			_, err = s.ApplyIn(ctx, tx, e, func(now time.Time, s *State) error {
				s.GiveUp(now)
				return nil
			})
		}
	}
	return err
}
