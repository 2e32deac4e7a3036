package runs

import (
	"context"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// Operator is who acts on a run from outside, and why.
type Operator = audit.Operator

// Cancel asks a run to stop. It only inserts: the run learns of it as of any other news.
func (s *Store) Cancel(ctx context.Context, q pg.Querier, key Key, by Operator) error {
	var status Status
	var queue string
	found, err := pg.One(ctx, q, `
		WITH target AS (SELECT pk, status, finished_at IS NULL AS live FROM towpath.run WHERE tenant = $1 AND id = $2),
		noted AS (`+audit.InsertRunAction+` SELECT pk, 'cancel', $3, $4 FROM target WHERE live)
		SELECT status, CASE WHEN live THEN towpath.wake_run(pk, '`+replay.TopicCancel+`') ELSE '' END FROM target`,
		[]any{key.Tenant, key.ID, by.Actor, by.Reason}, (*string)(&status), &queue)
	switch {
	case err != nil:
		return err
	case !found:
		return key.NotFound()
	case status.Finished() && status != Cancelled:
		return fault.New(fault.Conflict, "run %q is already %s, so it cannot be cancelled", key.ID, status)
	}
	s.jobs.AnnounceAfter(ctx, q, queue, 0)
	return nil
}

// CancelChildren cancels a run's unfinished children: those given, or with nil all of them.
func (s *Store) CancelChildren(ctx context.Context, q pg.Querier, parent int64, c replay.CancelChildren) error {
	which, arg := `parent_pk = $1`, any(parent)
	if c.Children != nil {
		which, arg = `pk = ANY ($1::bigint[])`, c.Children
	}
	return s.announce(ctx, q, `
		SELECT towpath.wake_run(pk, '`+replay.TopicCancel+`') FROM towpath.run
		WHERE `+which+` AND (NOT detached OR $2::boolean) AND NOT cancelled AND finished_at IS NULL`, arg, c.Detached)
}

// Locked is a run whose row the transaction holds.
type Locked struct {
	Key

	PK     int64
	Status Status
}

// Lock waits for a run's row. No owner can write until tx ends.
func Lock(ctx context.Context, tx *pg.Tx, key Key) (Locked, error) {
	run := Locked{Key: key}
	found, err := pg.One(ctx, tx, `SELECT pk, status FROM towpath.run WHERE tenant = $1 AND id = $2 FOR NO KEY UPDATE`,
		[]any{key.Tenant, key.ID}, &run.PK, (*string)(&run.Status))
	if err == nil && !found {
		err = key.NotFound()
	}
	return run, err
}

// Terminate ends an unfinished run at once, passes its turn on, and cancels its children.
func (s *Store) Terminate(ctx context.Context, tx *pg.Tx, run Locked, by Operator) error {
	why := "the run was terminated"
	if by.Reason != "" {
		why += ": " + by.Reason
	}
	tx.After(ctx, func() {
		s.bus.Publish(run.Hint())
		s.bus.Publish(OwnerHint(run.PK))
	})
	err := s.announce(ctx, tx, `
		WITH noted AS (`+audit.InsertRunAction+` VALUES ($1, 'terminate', $3, $4)),
		ended AS (
			UPDATE towpath.run SET status = 'terminated', error = $2::text::json, note = NULL, owner = NULL, epoch = epoch + 1,
			                       due_at = NULL, woken = '{}', finished_at = towpath.clock()
			WHERE pk = $1 RETURNING parent_pk, towpath.drop_job(job_id))
		SELECT towpath.wake_run(parent_pk, '`+replay.KindChild+`:' || $1::bigint) FROM ended`,
		run.PK, text(fault.Encode(fault.New(fault.Terminated, "%s", why))), by.Actor, by.Reason)
	if err != nil {
		return err
	}
	// One that only waited must not ask for its line's lock, whose holder may be waiting for this row.
	var called limits.Called
	if _, err := pg.One(ctx, tx, `SELECT towpath.advance_lines(ARRAY[line_pk], '{}')::text FROM towpath.run WHERE pk = $1 AND turn || '' = 'taken'`,
		[]any{run.PK}, &called); err != nil {
		return err
	}
	called.Announce(ctx, s.jobs, tx)
	return s.CancelChildren(ctx, tx, run.PK, replay.CancelChildren{})
}
