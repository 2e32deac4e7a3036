package dispatch_test

// These tests pin the behaviour of River that Towpath relies on or works around,
// so that an upgrade which changes it fails here.

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/jobs"
)

type plainArgs struct{}

func (plainArgs) Kind() string { return "plain" }

func plainClient(r *testenv.Env, cfg river.Config) *river.Client[pgx.Tx] {
	r.T.Helper()
	cfg.Schema, cfg.Logger = r.Schema, slog.New(slog.DiscardHandler)
	c, err := river.NewClient(riverpgxv5.New(r.Pool), &cfg)
	require.NoError(r.T, err)
	return c
}

func TestRiverFetchHonoursAnAvailableJobsTimeAndPriority(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	last, first, future := addJob(r, "-2 s"), addJob(r, "-1 s"), addJob(r, "0")
	r.Exec(`UPDATE towpath.river_job SET priority = 4 WHERE id = $1`, last)
	r.Exec(`UPDATE towpath.river_job SET scheduled_at = now() + interval '1 h' WHERE id = $1`, future)
	order := make(chan int64, 3)
	startClient(r, func(_ context.Context, job dispatch.Job) error {
		order <- job.ID
		return nil
	})
	require.Equal(t, []int64{first, last}, []int64{testenv.Receive(r, order), testenv.Receive(r, order)})
	require.Equal(t, "available", jobState(r, future))
}

func TestRiverFetchesOnOurNotify(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	c := startClient(r, func(context.Context, dispatch.Job) error { return nil })
	require.NoError(t, c.Fetcher().Queues().Add("unpolled", river.QueueConfig{MaxWorkers: 10, FetchPollInterval: time.Hour}))
	// The first job may be found by the fetch with which a queue starts. The last is announced by another process.
	for _, from := range []*dispatch.Client{c, c, store.Of(r.Engine(engine.Config{})).Jobs} {
		id := testenv.Value[int64](r, `SELECT towpath.add_job('towpath_plan', 7, 'unpolled', 1::smallint, now())`)
		r.Until("the job is done", func() bool {
			from.Announce("unpolled", time.Millisecond)
			return jobState(r, id) == "completed"
		})
	}
}

func TestRiverNamesTheFetchingClientLastAndLeavesARunningJobAlone(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	id := addJob(r, "0")
	r.Exec(`UPDATE towpath.river_job SET attempted_by = '{earlier}'`)
	c := startClient(r, func(ctx context.Context, _ dispatch.Job) error {
		<-ctx.Done()
		return nil
	})
	awaitJob(r, id, `state = 'running' AND attempted_by = '{earlier,me}'`)

	retried, err := c.Fetcher().JobRetry(r.Ctx, id)
	require.NoError(t, err)
	require.Equal(t, rivertype.JobStateRunning, retried.State)
	_, err = c.Fetcher().JobDelete(r.Ctx, id)
	require.ErrorIs(t, err, rivertype.ErrJobRunning)
	cancelled, err := c.Fetcher().JobCancel(r.Ctx, id)
	require.NoError(t, err)
	require.Equal(t, rivertype.JobStateRunning, cancelled.State)
}

func TestRiverGuardsCompletionByStateAlone(t *testing.T) {
	t.Parallel()
	for meanwhile, want := range map[string]string{
		`attempt = 2, max_attempts = 2, attempted_by = '{me,another}'`: "completed",
		`state = 'cancelled', finalized_at = now()`:                    "cancelled",
	} {
		r, finish := testenv.New(t), make(chan struct{})
		c := startClient(r, func(context.Context, dispatch.Job) error {
			<-finish
			return nil
		})
		id := addJob(r, "0")
		awaitJob(r, id, `state = 'running'`)
		r.Exec(`UPDATE towpath.river_job SET ` + meanwhile)
		close(finish)
		require.NoError(t, c.Fetcher().Stop(r.Ctx))
		require.Equal(t, want, jobState(r, id))
	}
}

func TestRiverRescuerSparesEveryKindOfOursAndDiscardsUnknownOnes(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Exec(`SELECT towpath.add_job(kind, 1, 'idle', 1::smallint, now()) FROM unnest($1::text[]) kind`,
		[]jobs.Kind{jobs.KindRun, jobs.KindEffect, jobs.KindEvent, jobs.KindPlan, jobs.KindReconcile, "unknown"})
	r.Exec(`UPDATE towpath.river_job SET state = 'running', attempt = 1, attempted_at = now() - interval '1 day'`)
	startClient(r, nil)
	awaitJob(r, 6, `state = 'discarded'`)
	require.Equal(t, 5, testenv.Value[int](r, `SELECT count(*) FROM towpath.river_job WHERE state = 'running'`))
}

func TestRiverSkipsAUniqueInsertWhileItsTwinRuns(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	c, unique := plainClient(r, river.Config{}), &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}}
	_, err := c.Insert(r.Ctx, plainArgs{}, unique)
	require.NoError(t, err)
	r.Exec(`UPDATE towpath.river_job SET state = 'running'`)
	twin, err := c.Insert(r.Ctx, plainArgs{}, unique)
	require.NoError(t, err)
	require.True(t, twin.UniqueSkippedAsDuplicate)
}

func TestRiverInsertsAnyTimerAsScheduledAndSharesOurIDs(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	ours := addJob(r, "1 s")
	require.Equal(t, "available", jobState(r, ours))
	theirs, err := plainClient(r, river.Config{}).Insert(r.Ctx, plainArgs{}, &river.InsertOpts{ScheduledAt: time.Now().Add(time.Second)})
	require.NoError(t, err)
	require.Equal(t, rivertype.JobStateScheduled, theirs.Job.State)
	require.Equal(t, ours+1, theirs.Job.ID)
}

func TestRiverSetsFinalizedAtInFinalStatesOnly(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	addJob(r, "0")
	for _, state := range rivertype.JobStates() {
		final := state == rivertype.JobStateCancelled || state == rivertype.JobStateCompleted || state == rivertype.JobStateDiscarded
		for _, stamped := range []bool{true, false} {
			_, err := r.Pool.Exec(r.Ctx, r.SQL(`UPDATE towpath.river_job SET state = $1, finalized_at = CASE WHEN $2 THEN now() END`), string(state), stamped)
			require.Equal(t, final == stamped, err == nil, "%s: %v", state, err)
		}
	}
}

func TestRiverClientBuiltWithNoQueueCannotBeGivenOne(t *testing.T) {
	t.Parallel()
	c := plainClient(testenv.New(t), river.Config{Workers: river.NewWorkers()})
	require.Error(t, c.Queues().Add("q", river.QueueConfig{MaxWorkers: 1}))
	require.Panics(t, func() { c.PeriodicJobs() })
}

func TestRiverTakesEveryRouteThatCheckRouteDoes(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	c := plainClient(r, river.Config{})
	for _, route := range []struct {
		queue    string
		priority int
		valid    bool
	}{
		{"a", 1, true}, {"a_b-0", 4, true}, {strings.Repeat("a", 64), 1, true},
		{strings.Repeat("a", 65), 1, false}, {"A", 1, false}, {"a--b", 1, false}, {"_a", 1, false}, {`a"`, 1, false}, {"a", 5, false},
	} {
		_, err := c.Insert(r.Ctx, plainArgs{}, &river.InsertOpts{Queue: route.queue, Priority: route.priority})
		require.Equal(t, route.valid, err == nil, "%+v: %v", route, err)
		require.Equal(t, route.valid, dispatch.CheckRoute(route.queue, route.priority) == nil, "%+v", route)
	}
}
