package rules_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/jobs"
)

func TestRowAndItsJobCommitTogether(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	tx := r.begin()
	_, err := flow.StartTx(r.Ctx, r.Client, tx, "a", 1)
	require.NoError(t, err)
	_, err = charge.EnqueueTx(r.Ctx, r.Client, tx, "a", 1)
	require.NoError(t, err)
	require.Zero(t, r.count(`towpath.river_job`))

	r.commit(tx)
	for _, table := range []string{"run", "effect"} {
		require.Equal(t, 1, r.count(`towpath.`+table+` t JOIN towpath.river_job j ON j.id = t.job_id
			WHERE j.kind = $1 AND j.args -> 'id' = to_jsonb(t.pk) AND j.state = 'available'`, "towpath_"+table))
	}
}

func TestFinishedJobDeliveredAgainRunsNothing(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	var passes, charges atomic.Int32
	r.Worker(func(e *engine.Engine) {
		flow.Handle(e, func(w *engine.Context, in int) (int, error) {
			passes.Add(1)
			return charge.Call(w, "charge", in)
		})
		charge.Handle(e, func(context.Context, int) (int, error) { return int(charges.Add(1)), nil })
	})
	r.start("a", 0)
	require.Equal(t, 1, r.result("a"))
	r.Idle()
	before := passes.Load()

	r.Exec(`UPDATE towpath.river_job SET state = 'available', finalized_at = NULL, attempt = 0`)
	r.Idle()
	require.Equal(t, before, passes.Load())
	require.EqualValues(t, 1, charges.Load())
}

func TestSpareJobsDoNothing(t *testing.T) {
	t.Parallel()
	r, g := newEnv(t), newGate()
	r.work(func(w *engine.Context, in int) (int, error) {
		if in == 0 {
			return 0, engine.Sleep(w, "nap", time.Hour)
		}
		return g.flow(w, in)
	})
	r.start("asleep", 0)
	r.start("busy", 1)
	r.Run("asleep", engine.RunWaiting)
	testenv.Receive(r.Env, g.entered)
	claims := r.epochs()

	r.Exec(`SELECT towpath.add_job('towpath_run', pk, 'workflows', 2::smallint, now())
		FROM (SELECT pk FROM towpath.run UNION SELECT 999) AS and_a_missing_run`)
	r.untilCount(3, `towpath.river_job WHERE priority = 2 AND state = 'completed'`)
	require.Equal(t, claims, r.epochs())
	close(g.open)
	require.Equal(t, 1, r.result("busy"))
	require.EqualValues(t, 1, g.calls.Load())
}

func TestSweepReplacesLostJobsOfRunsWakesAndEffects(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	first := r.work(receive)
	r.start("woken", 0)
	r.Run("woken", engine.RunWaiting)
	require.NoError(t, first.Stop(r.Ctx))

	require.NoError(t, mail.Send(r.Ctx, r.Client, "woken", 7))
	r.Exec(`DELETE FROM towpath.river_job`)
	r.start("new", 0)
	r.Exec(`UPDATE towpath.river_job SET state = 'cancelled', finalized_at = now()`)
	_, err := charge.Enqueue(r.Ctx, r.Client, "effect", 0)
	require.NoError(t, err)
	r.Exec(`UPDATE towpath.river_job SET state = 'discarded', finalized_at = now() WHERE finalized_at IS NULL`)

	r.Worker(func(e *engine.Engine) {
		flow.Handle(e, receive)
		charge.Handle(e, func(context.Context, int) (int, error) { return 0, nil })
	})
	require.Equal(t, 7, r.result("woken"))
	r.Run("new", engine.RunWaiting)
	r.Effect("effect", engine.EffectSucceeded)
}

func TestSweepSkipsLiveJobsAndLockedRows(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	h := r.byHand()
	r.start("lost", 0)
	r.start("locked", 0)
	r.Exec(`DELETE FROM towpath.river_job`)
	r.start("fine", 0)

	lock := r.begin(`SELECT FROM towpath.run WHERE id = 'locked' FOR UPDATE`)
	_, err := h.Jobs.Sweep(r.Ctx, jobs.KindRun, "run", "pk")
	require.NoError(t, err)
	require.Equal(t, 2, r.count(`towpath.river_job`))

	r.commit(lock)
	_, err = h.Jobs.Sweep(r.Ctx, jobs.KindRun, "run", "pk")
	require.NoError(t, err)
	require.Equal(t, 3, r.count(`towpath.river_job`))
	require.Equal(t, 3, r.count(`towpath.run r JOIN towpath.river_job j ON j.id = r.job_id`))
}

func TestSweepGetsPastABacklog(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	h := r.byHand()
	r.start("a", 0)
	r.Exec(`SELECT towpath.wake_run(pk, 'x') FROM towpath.run, generate_series(1, 5001)`)
	r.Exec(`DELETE FROM towpath.river_job WHERE id = (SELECT max(job_id) FROM towpath.wake)`)
	for range 2 {
		_, err := h.Jobs.Sweep(r.Ctx, jobs.KindRun, "wake", "run_pk")
		require.NoError(t, err)
	}
	require.Equal(t, 5001, r.count(`towpath.wake w JOIN towpath.river_job j ON j.id = w.job_id`))
}
