package schedules

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/jobs"
)

// One transaction starts this many runs. The next follows at once.
const startAtOnce = 100

// ReadySQL selects the pk and id of each schedule that has work to do now.
// It reads one waiting tick of each, however long their backlogs are. The ORDER BY keeps
// Postgres 18 from reading every schedule in the order that would suit the UNION.
const ReadySQL = `
	(SELECT pk, id FROM towpath.schedule WHERE due_at <= (SELECT towpath.clock()) ORDER BY due_at OFFSET 0)
	UNION
	SELECT pk, id FROM towpath.schedule s
	WHERE pk = ANY (ARRAY(
		WITH RECURSIVE waiting(pk) AS (
			SELECT 0::bigint
			UNION ALL
			SELECT next.schedule_pk FROM waiting, LATERAL (
				SELECT schedule_pk FROM towpath.schedule_waiting WHERE NOT held AND schedule_pk > waiting.pk ORDER BY schedule_pk LIMIT 1) next)
		SELECT pk FROM waiting))
	  AND NOT EXISTS (SELECT FROM towpath.run WHERE tenant = s.tenant AND schedule_id = s.id AND finished_at IS NULL OFFSET 0)`

// unfinishedRuns are those of the schedule with the tenant $1 and the id $2. There may be several
// under any policy: the policy may have changed, or an operator may have retried an old run.
const unfinishedRuns = `towpath.run WHERE tenant = $1 AND schedule_id = $2 AND finished_at IS NULL`

// work is a schedule's job: its timer, or the news that one of its runs has ended.
func (s Store) work(ctx context.Context, job dispatch.Job) error {
	if job.Periodic() {
		return errors.Join(s.promptReady(ctx), s.forgetDeleted(ctx))
	}
	return s.DB.Transact(ctx, func(tx *pg.Tx) error {
		l, found, err := s.lock(ctx, tx, `pk = $1`, job.Row)
		if err != nil || !found {
			return err
		}
		if err := l.open(); err != nil {
			return err
		}
		// An earlier tick whose turn has come goes first, or it would still count as waiting.
		if _, err := l.startWaiting(ctx); err != nil {
			return err
		}
		if err := l.advance(ctx); err != nil {
			return err
		}
		return l.save(ctx, job.ID)
	})
}

// promptReady backs up the timers, and the jobs that the ends of runs add.
func (s Store) promptReady(ctx context.Context) error {
	prompted, err := pg.One(ctx, s.DB, `
		SELECT towpath.add_job($1, pk, $2, 1::smallint, towpath.clock()) FROM (`+ReadySQL+`) ready LIMIT 1000`,
		[]any{string(jobs.KindSchedule), jobs.QueueMaintenance}, nil)
	if prompted {
		s.Jobs.Announce(jobs.QueueMaintenance, 0)
	}
	return err
}

// advance deals with the ticks that have come due: each waits for its turn, or is recorded as skipped.
func (l *locked) advance(ctx context.Context) error {
	missed, run, next := l.catchUp(l.nextTick, l.now)
	l.nextTick = next
	return l.dealWith(ctx, missed, run)
}

func (l *locked) dealWith(ctx context.Context, missed, run []time.Time) error {
	if l.paused {
		return l.recordSkips(ctx, skipAll(append(missed, run...), skipPaused))
	}
	if err := l.recordSkips(ctx, skipAll(missed, skipMissed)); err != nil || len(run) == 0 {
		return err
	}
	ahead, err := l.standing(ctx)
	if err != nil {
		return err
	}
	return l.apply(ctx, ahead.admit(l.Overlap, run))
}

// advanceFully is advance for a change that must come after every tick that is due.
func (l *locked) advanceFully(ctx context.Context) error {
	for !l.nextTick.IsZero() && !l.dueAt(l.nextTick).After(l.now) {
		if err := l.advance(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *locked) standing(ctx context.Context) (s standing, err error) {
	_, err = pg.One(ctx, l.tx, `
		SELECT EXISTS (SELECT FROM `+unfinishedRuns+`), count(*), count(*) FILTER (WHERE backlog)
		FROM towpath.schedule_waiting WHERE schedule_pk = $3 AND NOT held`, []any{l.Tenant, l.ID, l.pk}, &s.unfinished, &s.waiting, &s.backlog)
	return s, err
}

func (l *locked) apply(ctx context.Context, a admission) error {
	if a.replace {
		if err := l.dropWaiting(ctx, skipReplaced, false); err != nil {
			return err
		}
	}
	if a.cancel {
		if err := l.cancelRuns(ctx, a.wait[0]); err != nil {
			return err
		}
	}
	if err := l.recordSkips(ctx, a.skips); err != nil || len(a.wait) == 0 {
		return err
	}
	return pg.Exec(ctx, l.tx, `
		INSERT INTO towpath.schedule_waiting (schedule_pk, tick, backlog) SELECT $1, unnest($2::timestamptz[]), $3
		ON CONFLICT DO NOTHING`, l.pk, a.wait, a.backlog)
}

func (l *locked) dropWaiting(ctx context.Context, reason string, backlogToo bool) error {
	dropped, err := pg.Column[time.Time](ctx, l.tx, `
		WITH dropped AS (DELETE FROM towpath.schedule_waiting WHERE schedule_pk = $1 AND ($2 OR NOT backlog) RETURNING tick)
		SELECT tick FROM dropped ORDER BY tick`, l.pk, backlogToo)
	if err != nil {
		return err
	}
	return l.recordSkips(ctx, skipAll(dropped, reason))
}

func (l *locked) cancelRuns(ctx context.Context, by time.Time) error {
	live, err := pg.Column[string](ctx, l.tx, `SELECT id FROM `+unfinishedRuns+` AND NOT cancelled`, l.Tenant, l.ID)
	if err != nil {
		return err
	}
	for _, id := range live {
		err := l.Runs.Cancel(ctx, l.tx, runs.Key{Tenant: l.Tenant, ID: id},
			runs.Operator{Actor: "schedule " + l.ID, Reason: "to make way for " + l.RunID(by)})
		if err != nil && !refusal(err) { // a refusal says that it has just ended by itself
			return err
		}
	}
	return nil
}

// startWaiting starts the oldest waiting tick if every run has ended, or many
// if they may overlap. It reports whether to go on without waiting for a run's end.
func (l *locked) startWaiting(ctx context.Context) (more bool, err error) {
	allow, limit := l.Overlap == overlapAllow, 1
	if allow {
		limit = startAtOnce
	}
	ticks, err := pg.Column[time.Time](ctx, l.tx, `
		WITH taken AS (
			DELETE FROM towpath.schedule_waiting WHERE schedule_pk = $3 AND tick = ANY (ARRAY(
				SELECT tick FROM towpath.schedule_waiting
				WHERE schedule_pk = $3 AND NOT held AND ($4 OR NOT EXISTS (SELECT FROM `+unfinishedRuns+`))
				ORDER BY tick LIMIT $5))
			RETURNING tick)
		SELECT tick FROM taken ORDER BY tick`, l.Tenant, l.ID, l.pk, allow, limit)
	if err != nil || len(ticks) == 0 {
		return false, err
	}
	created, err := l.start(ctx, ticks)
	return len(ticks) == limit && (allow || !created), err
}

// start starts the runs of some ticks, and reports whether any is new.
func (l *locked) start(ctx context.Context, ticks []time.Time) (created bool, err error) {
	template, err := l.template(ctx)
	if err != nil {
		return false, err
	}
	if template.Queue == "" {
		// On a guessed queue the run might never be seen, and would hold up every later tick.
		if handled, err := Route(ctx, l.tx, &template); err != nil || !handled {
			return false, cmp.Or(err, l.recordSkips(ctx, skipAll(ticks, skipUnhandled)))
		}
	}
	news := pg.Pluck(ticks, func(tick time.Time) runs.New {
		n := template
		n.Key, n.StartAt = runs.Key{Tenant: l.Tenant, ID: l.RunID(tick)}, tick
		return n
	})
	results, err := l.Runs.StartMany(ctx, l.tx, news)
	if err != nil {
		return false, err
	}
	var taken []time.Time
	var own []int64
	for i, r := range results {
		if r.Err != nil {
			taken = append(taken, ticks[i])
			continue
		}
		l.lastRunPK, l.lastRunID, created = r.Value.PK, news[i].ID, created || r.Value.Created
		own = append(own, r.Value.PK)
	}
	if err := pg.Exec(ctx, l.tx, `UPDATE towpath.run SET schedule_id = $2 WHERE pk = ANY ($1::bigint[])`, own, l.ID); err != nil {
		return false, err
	}
	return created, l.recordSkips(ctx, skipAll(taken, skipConflict))
}

// Route gives a run the queue and defaults that its workflow's workers recorded, if any ever has.
func Route(ctx context.Context, q pg.Querier, n *runs.New) (handled bool, err error) {
	return pg.One(ctx, q, `
		SELECT queue, priority, headers::text, coalesce(run_timeout, '0') FROM towpath.definition WHERE kind = $1 AND name = $2`,
		[]any{string(jobs.KindRun), n.Workflow}, &n.Queue, &n.Priority, &n.Headers, &n.Timeout)
}
