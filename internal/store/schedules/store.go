// Package schedules owns the tables of schedules, and works their jobs.
//
// Whatever changes a schedule does so in one transaction, under its row's lock:
// it deals with ticks, starts their runs and sets the timer. So a schedule has no
// owner, and a crash leaves nothing half done.
package schedules

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/store/schedules/cron"
	"github.com/towpath-dev/towpath/jobs"
)

// Store reads and writes schedules. It keeps no state of its own.
type Store struct {
	DB      *pg.DB
	Jobs    *dispatch.Client
	Runs    *runs.Store
	Effects *effects.Store
}

// Register has this process work the jobs of schedules, and describes their tables to the reaper.
func (s Store) Register() []lease.Table {
	s.Jobs.Handle(jobs.KindSchedule, s.work)
	s.Jobs.Handle(jobs.KindReconcileTick, s.workReconciliation)
	return []lease.Table{
		{Name: "schedule", Kind: jobs.KindSchedule, Key: "pk"},
		{Name: "reconcile_schedule", Kind: jobs.KindReconcileTick, Key: "pk"},
	}
}

func (k Key) notFound() error {
	return fault.New(fault.NotFound, "schedule %q not found in tenant %q: check the id and the tenant", k.ID, k.Tenant)
}

// timer is a row's next job.
type timer struct {
	job int64
	due time.Time
}

// reset moves a timer to a time, or with zero stops it. The job being worked, if any, is spent.
func (s Store) reset(ctx context.Context, tx *pg.Tx, t *timer, kind jobs.Kind, pk, spent int64, due, now time.Time) error {
	if due.Equal(t.due) && t.job != spent {
		return nil
	}
	t.due = due
	if !due.IsZero() {
		s.Jobs.AnnounceAfter(ctx, tx, jobs.QueueMaintenance, due.Sub(now))
	}
	_, err := pg.One(ctx, tx, `
		SELECT towpath.drop_job($1), CASE WHEN $5::timestamptz IS NULL THEN 0 ELSE towpath.add_job($2, $3, $4, 1::smallint, $5) END`,
		[]any{t.job, string(kind), pk, jobs.QueueMaintenance, pg.NullTime(due)}, nil, &t.job)
	return err
}

const specColumns = `cron, every, zone, starts_at, ends_at, jitter, overlap, catch_up, catch_up_window`

func (s *Spec) targets() []any {
	return []any{&s.Cron, &s.Every, &s.Zone, pg.Time(&s.From), pg.Time(&s.Until), &s.Jitter, &s.Overlap, &s.CatchUp, &s.CatchUpWindow}
}

// locked is a schedule whose row a transaction holds.
type locked struct {
	Store
	calendar

	tx  *pg.Tx
	now time.Time

	pk        int64
	paused    bool
	nextTick  time.Time
	lastRunPK int64
	lastRunID string
	timer     timer
}

const lockSQL = `
	SELECT ` + specColumns + `, pk, tenant, id, paused, next_tick, coalesce(last_run_pk, 0), last_run_id, coalesce(job_id, 0), due_at
	FROM towpath.schedule WHERE `

// lock waits for the row that a condition selects. Its calendar has no ticks until open.
func (s Store) lock(ctx context.Context, tx *pg.Tx, where string, args ...any) (l *locked, found bool, err error) {
	l = &locked{Store: s, tx: tx}
	found, err = pg.One(ctx, tx, lockSQL+where+` FOR NO KEY UPDATE`, args, append(l.targets(), &l.pk, &l.Tenant, &l.ID, &l.paused,
		pg.Time(&l.nextTick), &l.lastRunPK, &l.lastRunID, &l.timer.job, pg.Time(&l.timer.due))...)
	if err == nil && found {
		l.Cron = cron.Stored(l.Cron)
		l.now, err = clock(ctx, tx)
	}
	return l, found, err
}

// clock is a statement of its own, so that it is read after any wait for a lock.
func clock(ctx context.Context, q pg.Querier) (now time.Time, err error) {
	_, err = pg.One(ctx, q, `SELECT towpath.clock()`, nil, pg.Time(&now))
	return now, err
}

// open works out the ticks. It fails only if this build cannot read what another stored.
func (l *locked) open() (err error) {
	if _, l.next, err = l.Check(); err != nil {
		return invalid("schedule %q cannot be read by this build: %v", l.ID, err)
	}
	return nil
}

// save starts the waiting ticks whose turn it is, writes the row and sets its timer.
func (l *locked) save(ctx context.Context, spentJob int64) error {
	more, err := l.startWaiting(ctx)
	if err != nil {
		return err
	}
	due := l.dueAt(l.nextTick)
	if more {
		due = l.now
	}
	if err := l.reset(ctx, l.tx, &l.timer, jobs.KindSchedule, l.pk, spentJob, due, l.now); err != nil {
		return err
	}
	return pg.Exec(ctx, l.tx, `
		UPDATE towpath.schedule
		SET paused = $2, next_tick = $3, last_run_pk = nullif($4::bigint, 0), last_run_id = $5, job_id = nullif($6::bigint, 0), due_at = $7
		WHERE pk = $1`, l.pk, l.paused, pg.NullTime(l.nextTick), l.lastRunPK, l.lastRunID, l.timer.job, pg.NullTime(l.timer.due))
}
