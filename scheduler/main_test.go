package scheduler_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/scheduler"
)

func TestMain(m *testing.M) {
	if schema := os.Getenv(workerSchema); schema != "" {
		fmt.Fprintln(os.Stderr, runWorkerProcess(schema))
		os.Exit(1)
	}
	pgtest.Main(m)
}

var (
	// A run of job returns its tick's time. With the input true it waits for release first.
	job     = engine.NewWorkflow[bool, time.Time]("job")
	release = engine.NewSignal[int]("release")

	// The tests' clock starts half an hour before this Monday's midnight.
	epoch  = time.Date(2101, 1, 3, 0, 0, 0, 0, time.UTC)
	hourly = scheduler.Spec{Cron: "@hourly"}
)

func hour(n int) time.Time { return epoch.Add(time.Duration(n) * time.Hour) }

func runAt(n int) string { return "s@" + hour(n).Format(time.RFC3339) }

func awaitRelease(w *engine.Context, wait bool) (_ time.Time, err error) {
	if wait {
		_, err = release.Receive(w)
	}
	return w.ScheduledAt(), err
}

func handleJob(e *engine.Engine) { job.Handle(e, awaitRelease) }

// env has a clock that can jump, with or without a worker up. Its schedule is called "s".
type env struct {
	*testenv.Env

	tenant string
}

func newEnv(t *testing.T) env {
	t.Helper()
	t.Parallel()
	r := env{testenv.New(t), "default"}
	r.Exec(`CREATE TABLE towpath.skipped AS SELECT interval '0' AS span;
		CREATE OR REPLACE FUNCTION towpath.clock_skip() RETURNS interval LANGUAGE sql STABLE AS $$ SELECT span FROM towpath.skipped $$`)
	t.Cleanup(func() { // so that the schema can be used again
		_, err := r.Pool.Exec(context.WithoutCancel(r.Ctx), r.SQL(`DROP TABLE towpath.skipped`))
		require.NoError(t, err)
	})
	r.jump(epoch.Add(-30 * time.Minute))
	return r
}

// of is a tenant's view, so that several cases can share a schema, its clock and its workers.
func (r env) of(tenant string) env {
	view := *r.Env
	view.Client = r.Client.Tenant(tenant)
	return env{&view, tenant}
}

// jump first waits for whoever holds a schedule, since a timer that is not committed yet would be left behind.
func (r env) jump(to time.Time) {
	r.T.Helper()
	var all pgx.Batch // one transaction
	all.Queue(r.SQL(`SELECT FROM towpath.schedule FOR UPDATE`))
	all.Queue(r.SQL(`SELECT FROM towpath.reconcile_schedule FOR UPDATE`))
	all.Queue(r.SQL(`
		WITH jump AS (SELECT extract(epoch FROM $1::timestamptz - towpath.clock())::float8 * interval '1 s' + interval '1 ms' AS gap),
		skipped AS (UPDATE towpath.skipped SET span = span + gap FROM jump)
		UPDATE towpath.river_job SET scheduled_at = scheduled_at - gap, state = 'available' FROM jump WHERE state IN ('available', 'scheduled')`), to)
	all.Queue(`SELECT pg_notify($1 || '.river_insert', '{"queue": "maintenance"}')`, r.Schema)
	require.NoError(r.T, r.Pool.SendBatch(r.Ctx, &all).Close())
}

// tick goes to an hour, and waits until a worker has dealt with its tick.
func (r env) tick(n int) {
	r.T.Helper()
	r.jump(hour(n))
	r.awaitTick(hour(n))
}

func (r env) awaitTick(at time.Time) {
	r.T.Helper()
	r.Until("the schedule is past "+at.String(), func() bool {
		next := r.info().NextAt
		return next.IsZero() || next.After(at)
	})
}

func (r env) set(wait bool, spec scheduler.Spec) {
	r.T.Helper()
	require.NoError(r.T, scheduler.Set(r.Ctx, r.Client, "s", job, wait, spec))
}

func (r env) info() *scheduler.Info {
	r.T.Helper()
	info, err := scheduler.Get(r.Ctx, r.Client, "s")
	require.NoError(r.T, err)
	return info
}

func (r env) history() *scheduler.History {
	r.T.Helper()
	history, err := scheduler.GetHistory(r.Ctx, r.Client, "s")
	require.NoError(r.T, err)
	return history
}

// started returns the hours of the ticks that have runs, in the order of their starts.
func (r env) started() []int {
	r.T.Helper()
	return testenv.Value[[]int](r.Env, `
		SELECT ARRAY(SELECT (extract(epoch FROM scheduled_at - $1) / 3600)::integer FROM towpath.run WHERE tenant = $2 ORDER BY pk)`, epoch, r.tenant)
}

// skipped returns the skip records as "hour reason".
func (r env) skipped() (all []string) {
	r.T.Helper()
	for _, s := range r.history().Skips {
		all = append(all, fmt.Sprint(s.At.Sub(epoch).Hours(), " ", s.Reason))
	}
	return all
}

func (r env) finish(n int) {
	r.T.Helper()
	r.Run(runAt(n), engine.RunWaiting)
	require.NoError(r.T, release.Send(r.Ctx, r.Client, runAt(n), 0))
	r.Run(runAt(n), engine.RunCompleted)
}

func (r env) requireNoOverlap() {
	r.T.Helper()
	require.Zero(r.T, testenv.Value[int](r.Env, `
		SELECT count(*) FROM towpath.run a JOIN towpath.run b ON a.pk < b.pk
		WHERE a.tenant = $1 AND b.tenant = $1 AND b.created_at < coalesce(a.finished_at, 'infinity')`, r.tenant))
}

// withoutLeader has a worker that is gone hold River's leadership.
func withoutLeader(r *testenv.Env) {
	r.Exec(`INSERT INTO towpath.river_leader (leader_id, elected_at, expires_at) VALUES ('dead', now(), now() + interval '1 day')`)
}

func column[T any](r *testenv.Env, statement string) []T {
	r.T.Helper()
	rows, _ := r.Pool.Query(context.Background(), r.SQL(statement))
	all, err := pgx.CollectRows(rows, pgx.RowTo[T])
	require.NoError(r.T, err)
	return all
}
