package limits_test

import (
	"context"
	"slices"
	"testing"

	"github.com/riverqueue/river"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/jobs"
)

func (r env) queue(name string) engine.QueueInfo {
	r.T.Helper()
	all, err := r.Client.ListQueues(r.Ctx)
	require.NoError(r.T, err)
	i := slices.IndexFunc(all, func(q engine.QueueInfo) bool { return q.Name == name })
	require.GreaterOrEqual(r.T, i, 0)
	return all[i]
}

var probe = engine.NewWorkflow[string, string]("probe", engine.Queue("probes"))

// requireStill takes a run through another queue, twice, and requires that the paused one has given out no job meanwhile.
func (r env) requireStill(due int) {
	r.T.Helper()
	for range 2 {
		run, err := probe.Start(r.Ctx, r.Client, "", "")
		require.NoError(r.T, err)
		r.Run(run.ID(), engine.RunCompleted)
	}
	r.untilCount(0, `towpath.river_job WHERE state = 'running'`)
	require.Equal(r.T, due, r.queue("workflows").Due)
}

func (r env) workWithProbe(cfg engine.Config) *engine.Engine {
	return r.WorkerWith(cfg, func(e *engine.Engine) {
		probe.Handle(e, func(*engine.Context, string) (string, error) { return "", nil })
		plainFlow.Handle(e, func(w *engine.Context, id string) (string, error) {
			for i := 0; id == "warm" && i < 70; i++ { // long enough to be kept in memory
				if err := engine.Do(w, "step", func(context.Context) error { return nil }); err != nil {
					return "", err
				}
			}
			return verdict.Receive(w)
		})
	})
}

func TestPausedQueueGivesOutNoJobUntilItIsResumed(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]engine.Config{"listening": {}, "polling": {PollOnly: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newEnv(t)
			worker := r.workWithProbe(cfg)
			heard, cancel := worker.River().Subscribe(river.EventKindQueuePaused)
			defer cancel()
			r.start("warm")
			r.Run("warm", engine.RunWaiting)

			require.NoError(t, r.Client.PauseQueue(r.Ctx, "workflows", engine.Actor("on-call"), engine.Reason("ticket 7")))
			require.NoError(t, r.Client.PauseQueue(r.Ctx, "workflows", engine.Actor("second")))
			testenv.Receive(r.Env, heard)
			r.tell("warm", "done")
			r.start("new", "terminated")
			require.NoError(t, r.Client.TerminateRun(r.Ctx, "terminated"))
			for table, key := range map[string]string{"run": "pk", "wake": "run_pk"} {
				_, err := store.Of(r.Client).Jobs.Sweep(r.Ctx, jobs.KindRun, table, key)
				require.NoError(t, err)
			}
			r.requireStill(2)
			q := r.queue("workflows")
			require.NotZero(t, q.ChangedAt)
			require.Equal(t, engine.QueueInfo{Name: "workflows", Paused: true, Actor: "on-call", Reason: "ticket 7", ChangedAt: q.ChangedAt, Due: 2}, q)

			require.NoError(t, r.Client.ResumeQueue(r.Ctx, "workflows", engine.Actor("day shift")))
			r.Run("warm", engine.RunCompleted)
			r.Run("new", engine.RunWaiting)
			q = r.queue("workflows")
			require.False(t, q.Paused)
			require.Equal(t, "day shift", q.Actor)
		})
	}
}

func TestPauseHoldsForAQueueThatNoWorkerHasOpen(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	require.ErrorIs(t, r.Client.River().QueuePause(r.Ctx, "workflows", nil), river.ErrNotFound)
	require.NoError(t, r.Client.PauseQueue(r.Ctx, "workflows"))
	r.Exec(`DELETE FROM towpath.river_queue`) // as River's leader does after a day
	require.True(t, r.queue("workflows").Paused)

	r.start("a")
	r.workWithProbe(engine.Config{})
	r.requireStill(1)

	// River's own tools have the last word, also over a later start.
	require.NoError(t, r.Client.River().QueueResume(r.Ctx, "workflows", nil))
	r.workWithProbe(engine.Config{})
	r.Run("a", engine.RunWaiting)
	q := r.queue("workflows")
	require.False(t, q.Paused)
	require.Zero(t, q.ChangedAt)
}

func TestPauseRefusesAnUnknownQueueAndATenantsView(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	require.ErrorIs(t, r.Client.PauseQueue(r.Ctx, "efects"), engine.ErrNotFound)
	require.ErrorContains(t, r.Client.PauseQueue(r.Ctx, "*"), "not usable")
	view := r.Client.Tenant("acme")
	require.ErrorContains(t, view.PauseQueue(r.Ctx, "effects"), "for all tenants")
	require.ErrorContains(t, view.ResumeQueue(r.Ctx, "effects"), "for all tenants")
	_, err := view.ListQueues(r.Ctx)
	require.ErrorContains(t, err, "for all tenants")
	require.False(t, r.queue("effects").Paused)

	r.Enqueue(plainEffect, "a", engine.Queue("efects"))
	require.NoError(t, r.Client.PauseQueue(r.Ctx, "efects"))
}
