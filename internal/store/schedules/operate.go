package schedules

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/jobs"
)

// Tick is what a trigger or a backfill made of one time.
type Tick struct {
	At    time.Time
	RunID string
	State string // started, waiting, skipped; exists if its run was there already; expired if that was deleted
}

func refusal(err error) bool {
	_, refused := errors.AsType[*fault.Error](err)
	return refused
}

// with runs fn while it holds a schedule's lock.
func (s Store) with(ctx context.Context, key Key, fn func(*locked) error) error {
	return s.DB.Transact(ctx, func(tx *pg.Tx) error {
		l, found, err := s.lock(ctx, tx, `tenant = $1 AND id = $2`, key.Tenant, key.ID)
		if err != nil || !found {
			return cmp.Or(err, key.notFound())
		}
		if err := l.open(); err != nil {
			return err
		}
		return fn(l)
	})
}

// SetPaused pauses a schedule, holding the ticks that wait, or resumes it.
func (s Store) SetPaused(ctx context.Context, key Key, paused bool, by runs.Operator) error {
	return s.with(ctx, key, func(l *locked) error {
		switch {
		case l.paused && paused:
			return l.recordAction(ctx, "pause", "it was paused already", by) // whoever resumes it should know of both
		case l.paused == paused:
			return nil
		}
		// Ticks that came due before now belong to the state that it had then, even if no worker was up.
		if err := l.advanceFully(ctx); err != nil {
			return err
		}
		action := "resume"
		l.paused = paused
		if paused {
			action = "pause"
		}
		if err := pg.Exec(ctx, l.tx, `UPDATE towpath.schedule_waiting SET held = $2 WHERE schedule_pk = $1`, l.pk, paused); err != nil {
			return err
		}
		if err := l.recordAction(ctx, action, "", by); err != nil {
			return err
		}
		return l.save(ctx, 0)
	})
}

// Trigger adds a tick at this instant. It is refused where the overlap policy would skip it.
func (s Store) Trigger(ctx context.Context, key Key, by runs.Operator) (tick Tick, err error) {
	err = s.with(ctx, key, func(l *locked) error {
		if _, err := l.startWaiting(ctx); err != nil {
			return err
		}
		ahead, err := l.standing(ctx)
		if err != nil {
			return err
		}
		a := ahead.admit(l.Overlap, []time.Time{l.now})
		if len(a.wait) == 0 {
			return l.refuseTrigger(ctx, ahead)
		}
		ticks, err := l.add(ctx, a, "trigger", l.RunID(l.now), by)
		if err == nil {
			tick = ticks[0]
		}
		return err
	})
	return tick, err
}

func (l *locked) refuseTrigger(ctx context.Context, ahead standing) error {
	oldest := l.lastRunID // if it has ended this instant
	if _, err := pg.One(ctx, l.tx, `SELECT id FROM `+unfinishedRuns+` ORDER BY pk + 0 LIMIT 1`, []any{l.Tenant, l.ID}, &oldest); err != nil {
		return err
	}
	return fault.New(fault.Conflict, "schedule %q was not triggered: run %q is unfinished, %d ticks wait, and its overlap policy is %s",
		l.ID, oldest, ahead.waiting, l.Overlap)
}

// add puts an operator's ticks in line, and says what became of them.
func (l *locked) add(ctx context.Context, a admission, action, detail string, by runs.Operator) ([]Tick, error) {
	if err := l.apply(ctx, a); err != nil {
		return nil, err
	}
	if err := l.recordAction(ctx, action, detail, by); err != nil {
		return nil, err
	}
	if err := l.save(ctx, 0); err != nil {
		return nil, err
	}
	return l.describe(ctx, a.wait, "started")
}

// describe says where ticks stand. Those that have a run get the state given.
// It is one statement, so a run that is being deleted is seen either as a run or as expired.
func (l *locked) describe(ctx context.Context, ticks []time.Time, withRun string) ([]Tick, error) {
	all := pg.Pluck(ticks, func(at time.Time) Tick { return Tick{At: at, RunID: l.RunID(at)} })
	states, err := pg.Column[string](ctx, l.tx, `
		SELECT coalesce((SELECT $5::text FROM towpath.run WHERE tenant = $1 AND id = t.id),
		                (SELECT 'waiting' FROM towpath.schedule_waiting WHERE schedule_pk = $2 AND tick = t.tick),
		                (SELECT 'expired' FROM towpath.expired_tick WHERE tenant = $1 AND run_id = t.id),
		                (SELECT 'expired' FROM towpath.expired_period WHERE tenant = $1 AND schedule_id = $6 AND times @> t.tick),
		                'skipped')
		FROM unnest($3::text[], $4::timestamptz[]) WITH ORDINALITY AS t(id, tick, n) ORDER BY n`,
		l.Tenant, l.pk, pg.Pluck(all, func(t Tick) string { return t.RunID }), ticks, withRun, l.ID)
	for i, state := range states {
		all[i].State = state
	}
	return all, err
}

// Delete removes a schedule, and skips its ticks that are due or waiting. Its runs go on.
func (s Store) Delete(ctx context.Context, key Key, by runs.Operator) error {
	return s.DB.Transact(ctx, func(tx *pg.Tx) error {
		l, found, err := s.lock(ctx, tx, `tenant = $1 AND id = $2`, key.Tenant, key.ID)
		if err != nil || !found {
			return cmp.Or(err, key.notFound())
		}
		if err := l.dropWaiting(ctx, skipDeleted, true); err != nil {
			return err
		}
		if l.open() == nil && !l.nextTick.IsZero() { // one that this build cannot read must still go
			if err := l.recordSkips(ctx, skipAll(between(l.next, l.nextTick, l.now, scanAtOnce), skipDeleted)); err != nil {
				return err
			}
		}
		if err := l.recordAction(ctx, "delete", "", by); err != nil {
			return err
		}
		if err := l.reset(ctx, tx, &l.timer, jobs.KindSchedule, l.pk, 0, time.Time{}, l.now); err != nil {
			return err
		}
		return pg.Exec(ctx, tx, `DELETE FROM towpath.schedule WHERE pk = $1`, l.pk)
	})
}
