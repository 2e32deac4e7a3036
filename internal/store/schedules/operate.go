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
	State string // started, waiting, skipped, or exists if its run was there already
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
		if l.paused == paused {
			return nil
		}
		// Ticks that came due before now belong to the state that it had then, even if no worker was up.
		if err := l.advanceFully(ctx); err != nil {
			return err
		}
		action := "resume"
		if l.paused = paused; paused {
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

// Backfill adds the past ticks of a range, both ends included, that have no run.
func (s Store) Backfill(ctx context.Context, key Key, from, to time.Time, by runs.Operator) (all []Tick, err error) {
	if from.IsZero() || to.Before(from) {
		return nil, invalid("a backfill needs a start, and an end that is not before it")
	}
	if err := cmp.Or(checkTime("the backfill's start", from), checkTime("the backfill's end", to)); err != nil {
		return nil, err
	}
	span := from.UTC().Format(time.RFC3339) + " to " + to.UTC().Format(time.RFC3339)
	err = s.with(ctx, key, func(l *locked) error {
		// A tick that is due is left to its policies first, so that it is not dealt with twice.
		if err := l.advanceFully(ctx); err != nil {
			return err
		}
		past := l.now
		if !l.nextTick.IsZero() && !l.nextTick.After(past) {
			past = l.nextTick.Add(-time.Nanosecond)
		}
		ticks := between(l.next.Within(from, past), from, to, MaxTicks+1)
		if len(ticks) == 0 {
			return invalid("schedule %q has no past tick from %s", l.ID, span)
		}
		if all, err = l.describe(ctx, ticks, "exists"); err != nil {
			return err
		}
		a := admission{backlog: true}
		for _, tick := range all {
			if tick.State == "skipped" {
				a.wait = append(a.wait, tick.At)
			}
		}
		var waiting int
		if _, err := pg.One(ctx, l.tx, `SELECT count(*) FROM towpath.schedule_waiting WHERE schedule_pk = $1`, []any{l.pk}, &waiting); err != nil {
			return err
		}
		if len(ticks) > MaxTicks || waiting+len(a.wait) > MaxTicks {
			return fault.New(fault.TooLarge, "a backfill from %s, with the %d ticks that wait already, is over the limit of %d ticks: do it in parts",
				span, waiting, MaxTicks)
		}
		added, err := l.add(ctx, a, "backfill", span, by)
		for i := range all {
			if len(added) > 0 && all[i].At.Equal(added[0].At) {
				all[i], added = added[0], added[1:]
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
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
func (l *locked) describe(ctx context.Context, ticks []time.Time, withRun string) ([]Tick, error) {
	all := pg.Pluck(ticks, func(at time.Time) Tick { return Tick{At: at, RunID: l.RunID(at)} })
	states, err := pg.Column[string](ctx, l.tx, `
		SELECT coalesce((SELECT $5::text FROM towpath.run WHERE tenant = $1 AND id = t.id),
		                (SELECT 'waiting' FROM towpath.schedule_waiting WHERE schedule_pk = $2 AND tick = t.tick), 'skipped')
		FROM unnest($3::text[], $4::timestamptz[]) WITH ORDINALITY AS t(id, tick, n) ORDER BY n`,
		l.Tenant, l.pk, pg.Pluck(all, func(t Tick) string { return t.RunID }), ticks, withRun)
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
