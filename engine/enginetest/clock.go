package enginetest

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/schedules"
)

// A test that is still at it after this long is stuck.
const patience = 2 * time.Minute

func (env *Env) installClock() {
	env.t.Helper()
	_, err := env.Pool.Exec(env.t.Context(), env.stores.DB.SQL(`
		CREATE TABLE towpath.skipped AS SELECT interval '0' AS span;
		ALTER TABLE towpath.skipped REPLICA IDENTITY FULL;
		CREATE OR REPLACE FUNCTION towpath.clock_skip() RETURNS interval LANGUAGE sql STABLE
		AS $$ SELECT span FROM towpath.skipped $$`))
	env.check("install the clock", err)
}

// Now returns the time as workflows see it: the database's, plus all that has been skipped.
func (env *Env) Now() (now time.Time) {
	env.t.Helper()
	_, err := pg.One(env.t.Context(), env.stores.DB, `SELECT towpath.clock()`, nil, pg.Time(&now))
	env.check("read the clock", err)
	return now
}

// Settle returns once every run and effect has gone as far as it can without time passing.
func (env *Env) Settle() {
	env.t.Helper()
	ctx, cancel := context.WithTimeout(env.t.Context(), patience)
	defer cancel()
	env.settle(ctx)
}

// Skip moves the clock on by d. It stops at each timer and each tick of a schedule on
// the way, and lets the work that follows settle, so they fire in order and see their own time.
//
// The timeout of a step or an attempt that is running is real time, and is not skipped.
func (env *Env) Skip(d time.Duration) {
	env.t.Helper()
	ctx, cancel := context.WithTimeout(env.t.Context(), patience)
	defer cancel()
	next, _ := env.settle(ctx)
	target := env.Now().Add(d)
	for ; !next.IsZero() && next.Before(target); next, _ = env.settle(ctx) {
		env.jump(ctx, next)
	}
	env.jump(ctx, target)
	env.settle(ctx)
}

// Wait returns a run's result, skipping time whenever there is nothing else to do.
//
// It does not wait in vain. A run that is blocked gives the reason, and one that
// no timer will move, as when it waits for a signal, gives [engine.ErrPending].
// Schedules tick on the way to a timer, but their ticks, having no end, do not count as timers.
//
// A run that sets timers for ever, such as a subscription, has no result to wait for: use [Env.Skip].
func Wait[Out any](env *Env, run *engine.Run[Out]) (Out, error) {
	env.t.Helper()
	ctx, cancel := context.WithTimeout(env.t.Context(), patience)
	defer cancel()
	var zero Out
	for {
		next, timers := env.settle(ctx)
		info, err := run.Info(ctx)
		switch {
		case err != nil:
			return zero, err
		case !info.FinishedAt.IsZero():
			return run.Wait(ctx)
		case info.Status == engine.RunBlocked:
			return zero, info.Error
		case !timers:
			return zero, fault.New(fault.Pending, "run %q is %s, and no timer is left to skip to: "+
				"it needs a signal, an event or the resolution of an effect", info.ID, info.Status)
		}
		env.jump(ctx, next)
	}
}

// Work moves between rows only within a commit, so one snapshot of them cannot miss any.
const surveySQL = `
	WITH work (kind, name, busy, due_at) AS (
		SELECT 'towpath_run', workflow, status = 'running', due_at FROM towpath.run WHERE finished_at IS NULL
		UNION ALL SELECT 'towpath_effect', name, status = 'running', due_at FROM towpath.effect WHERE finished_at IS NULL
		UNION ALL SELECT 'towpath_plan', name, status = 'running', due_at FROM towpath.plan WHERE finished_at IS NULL
		UNION ALL SELECT NULL, name, false, due_at FROM towpath.pass
		UNION ALL SELECT NULL, 'news for a run', false, due_at FROM towpath.wake
		UNION ALL SELECT NULL, name, false, due_at FROM towpath.event
		UNION ALL SELECT NULL, id, true, NULL FROM (` + schedules.ReadySQL + `) ready),
	ticks AS (SELECT due_at FROM towpath.schedule UNION ALL SELECT due_at FROM towpath.reconcile_schedule),
	active AS (
		SELECT kind, name FROM work WHERE busy OR due_at <= (SELECT towpath.clock())
		UNION ALL SELECT NULL, 'reconciliation' FROM towpath.reconcile_schedule WHERE due_at <= (SELECT towpath.clock()))
	SELECT coalesce((SELECT name FROM active LIMIT 1), ''),
	       coalesce((SELECT name FROM active WHERE kind IS NOT NULL AND (kind, name) NOT IN (SELECT kind, name FROM towpath.definition) LIMIT 1), ''),
	       least((SELECT min(due_at) FROM work), (SELECT min(due_at) FROM ticks)),
	       EXISTS (SELECT FROM work WHERE due_at IS NOT NULL)`

// settle waits until nothing is running or due, and returns when something next will be, or zero.
// It also reports whether there is any timer besides those of schedules.
func (env *Env) settle(ctx context.Context) (next time.Time, timers bool) {
	env.t.Helper()
	for retry := 0; ; retry++ {
		var active, unhandled string
		_, err := pg.One(ctx, env.stores.DB.Reader(), surveySQL, nil, &active, &unhandled, pg.Time(&next), &timers)
		env.check("wait for work to settle", err)
		switch {
		case unhandled != "":
			env.t.Fatalf("enginetest: nothing handles %q: register or stub it in the set-up function", unhandled)
		case active == "":
			return next, timers
		}
		env.check(fmt.Sprintf("wait for %q to settle", active), pg.Pause(ctx, retry, 10*time.Millisecond))
	}
}

// River goes by the real clock, so its jobs are moved back as Towpath's clock is moved on.
const jumpSQL = `
	WITH jump AS (SELECT greatest($1::timestamptz - towpath.clock(), interval '0') AS gap),
	exact AS (SELECT extract(epoch FROM gap)::float8 * interval '1 s' + interval '1 microsecond' AS span FROM jump),
	skipped AS (UPDATE towpath.skipped s SET span = s.span + exact.span FROM exact),
	moved AS (
		UPDATE towpath.river_job
		SET scheduled_at = scheduled_at - span,
		    state = CASE WHEN scheduled_at - span <= clock_timestamp() + interval '10 s' THEN 'available' ELSE state END
		FROM exact WHERE state IN ('available', 'scheduled', 'retryable')
		RETURNING queue)
	SELECT DISTINCT queue FROM moved`

func (env *Env) jump(ctx context.Context, to time.Time) {
	env.t.Helper()
	queues, err := pg.Column[string](ctx, env.stores.DB.Reader(), jumpSQL, to)
	env.check("skip time", err)
	for _, queue := range queues {
		env.stores.Jobs.Announce(queue, 0)
	}
}
