package dispatch_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/jobs"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// startClient works plan jobs on the queue "q". There is no reaper, so all that happens to a job is River's doing.
func startClient(r *testenv.Env, handler dispatch.Handler) *dispatch.Client {
	r.T.Helper()
	parts := store.Of(r.Client)
	c, err := dispatch.New(parts.DB, parts.Bus, zap.NewNop(), "me", false, 0)
	require.NoError(r.T, err)
	r.T.Cleanup(c.Close)
	c.Handle(jobs.KindPlan, handler)
	require.NoError(r.T, c.Listen("q", 1))
	require.NoError(r.T, c.Start(r.Ctx))
	r.T.Cleanup(func() { require.NoError(r.T, c.Fetcher().StopAndCancel(context.Background())) })
	return c
}

// addJob adds a plan job for row 7 to the queue "q", due after an interval.
func addJob(r *testenv.Env, after string) int64 {
	r.T.Helper()
	return testenv.Value[int64](r, `SELECT towpath.add_job('towpath_plan', 7, 'q', 1::smallint, now() + $1::text::interval)`, after)
}

func awaitJob(r *testenv.Env, id int64, condition string) {
	r.T.Helper()
	r.Until("the job has "+condition, func() bool {
		return testenv.Value[bool](r, `SELECT EXISTS (SELECT FROM towpath.river_job WHERE id = $1 AND `+condition+`)`, id)
	})
}

func jobState(r *testenv.Env, id int64) string {
	r.T.Helper()
	return testenv.Value[string](r, `SELECT state::text FROM towpath.river_job WHERE id = $1`, id)
}
