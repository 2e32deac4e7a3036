package dispatch_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/jobs"
)

func TestJobAddedInSQLReachesItsHandlerWithNoDeadline(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	type delivery struct {
		id, row  int64
		deadline bool
	}
	delivered := make(chan delivery)
	c := startClient(r, func(ctx context.Context, job dispatch.Job) error {
		_, deadline := ctx.Deadline()
		delivered <- delivery{job.ID, job.Row, deadline}
		return nil
	})
	id := addJob(r, "0")
	r.Until("the row counts as worked", func() bool { return c.Working(dispatch.Name{Kind: jobs.KindPlan}, 7) })
	require.Equal(t, delivery{id: id, row: 7}, testenv.Receive(r, delivered))
	awaitJob(r, id, `state = 'completed'`)
	require.False(t, c.Working(dispatch.Name{Kind: jobs.KindPlan}, 7))
}

func TestErrorOrMissingHandlerPutsAJobBackWithNoAttemptSpent(t *testing.T) {
	t.Parallel()
	for _, handler := range []dispatch.Handler{nil, func(context.Context, dispatch.Job) error { return errors.New("down") }} {
		r := testenv.New(t)
		startClient(r, handler)
		awaitJob(r, addJob(r, "0"), `state = 'available' AND attempt = 0 AND (metadata ->> 'snoozes')::integer >= 2`)
	}
}

func TestDiscardEndsAJobWithItsReason(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	startClient(r, func(_ context.Context, job dispatch.Job) error { return job.Discard(errors.New("dead letter")) })
	awaitJob(r, addJob(r, "0"), `state = 'discarded' AND errors[1] ->> 'error' = 'dead letter'`)
}

func TestShutdownPutsAJobBackWithNoAttemptSpent(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	c := startClient(r, func(ctx context.Context, _ dispatch.Job) error {
		<-ctx.Done()
		return ctx.Err()
	})
	id := addJob(r, "0")
	r.Until("the job is being worked", func() bool { return c.Working(dispatch.Name{Kind: jobs.KindPlan}, 7) })
	require.NoError(t, c.Fetcher().StopAndCancel(r.Ctx))
	awaitJob(r, id, `state = 'available' AND attempt = 0`)
}

func TestAWorkerPromotesOnlyNearTimersOfOurKindsAndQueues(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Exec(`INSERT INTO towpath.river_leader (leader_id, elected_at, expires_at) VALUES ('absent', now(), now() + interval '1 day')`)
	c := startClient(r, func(context.Context, dispatch.Job) error { return nil })
	near, plain, elsewhere, far := addJob(r, "1 h"), addJob(r, "1 h"), addJob(r, "1 h"), addJob(r, "1 h")
	r.Exec(`UPDATE towpath.river_job SET scheduled_at = now() + interval '9 s' WHERE id <> $1`, far)
	r.Exec(`UPDATE towpath.river_job SET kind = 'plain' WHERE id = $1`, plain)
	r.Exec(`UPDATE towpath.river_job SET queue = 'other' WHERE id = $1`, elsewhere)

	require.NoError(t, c.Promote(r.Ctx))
	require.NotEqual(t, "scheduled", jobState(r, near))
	for _, id := range []int64{plain, elsewhere, far} {
		require.Equal(t, "scheduled", jobState(r, id))
	}
}
