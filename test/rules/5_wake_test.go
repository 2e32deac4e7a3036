package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestEachWakeIsAFreshJob(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("a", 0)
	r.Exec(`UPDATE towpath.river_job SET state = 'running'`)
	for i := range 3 {
		require.NoError(t, mail.Send(r.Ctx, r.Client, "a", i))
	}
	require.Equal(t, 3, r.count(`towpath.river_job WHERE state = 'available' AND unique_key IS NULL`))
}

func TestWakeMarksAnOwnedRunWhichThenCannotPark(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	owner, other := r.byHand(), r.byHand()
	park := runs.Exit{Claim: owner.own("a"), Status: runs.Waiting}
	require.NoError(t, mail.Send(r.Ctx, r.Client, "a", 1))
	require.EqualValues(t, "marked", other.deliver("a").Verdict)

	// The mark stays until the owner says that it has seen it, so a lost answer loses nothing.
	for range 2 {
		left, err := owner.Runs.Leave(r.Ctx, park)
		require.NoError(t, err)
		require.Len(t, left.Marks, 1)
		r.Run("a", engine.RunRunning)
	}
	park.Seen = 1
	left, err := owner.Runs.Leave(r.Ctx, park)
	require.NoError(t, err)
	require.Empty(t, left.Marks)
	r.Run("a", engine.RunWaiting)
}

func TestABlockedRunKeepsItsSignalsButPilesUpNoMarks(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	h := r.byHand()
	_, err := h.Runs.Leave(r.Ctx, runs.Exit{Claim: h.own("a"), Status: runs.Blocked})
	require.NoError(t, err)
	for i := range 3 {
		require.NoError(t, mail.Send(r.Ctx, r.Client, "a", 7+i))
		require.NotEqual(t, runs.Owned, h.deliver("a").Verdict)
	}
	require.Zero(t, r.count(`towpath.wake`))
	require.Equal(t, 1, r.count(`towpath.run WHERE status = 'blocked' AND woken = '{}'`))

	require.NoError(t, r.Client.RetryRun(r.Ctx, "a"))
	r.work(receive)
	require.Equal(t, 7, r.result("a"))
}

func TestWakeThatOvertakesParkingIsNotLost(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	proxy := r.workBehindProxy(engine.Config{}, receive)
	parking := proxy.Catch("woken = d.marks")
	r.start("a", 0)
	testenv.Receive(r.Env, parking.Caught())
	r.untilCount(1, `towpath.journal`)

	require.NoError(t, mail.Send(r.Ctx, r.Client, "a", 7))
	r.untilCount(1, `towpath.run WHERE woken <> '{}'`)
	parking.Pass()
	require.Equal(t, 7, r.result("a"))
}

func TestWakeWaitsForALockedRun(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(receive)
	for _, id := range []string{"locked", "free"} {
		r.start(id, 0)
		r.Run(id, engine.RunWaiting)
	}
	r.Idle()
	lock := r.begin(`SELECT FROM towpath.run WHERE id = 'locked' FOR UPDATE`)
	require.NoError(t, mail.Send(r.Ctx, r.Client, "locked", 1))
	r.untilCount(1, `towpath.river_job WHERE state = 'running'`)
	require.NoError(t, mail.Send(r.Ctx, r.Client, "free", 2))
	require.Equal(t, 2, r.result("free"))
	r.commit(lock)
	require.Equal(t, 1, r.result("locked"))
}

func TestWaiterLooksAgainAfterRegistering(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	proxy := r.workBehindProxy(engine.Config{}, func(w *engine.Context, _ int) (int, error) { return news.Await(w, "key") })
	registering := proxy.Catch("event_waiter", "commit\x00")
	r.start("a", 0)
	testenv.Receive(r.Env, registering.Caught())

	// The event comes after the first look, and its fan-out finds no waiter.
	require.NoError(t, news.Emit(r.Ctx, r.Client, "key", 7))
	r.untilCount(0, `towpath.event WHERE due_at IS NOT NULL`)
	require.Zero(t, r.count(`towpath.wake`))
	registering.Pass()
	require.Equal(t, 7, r.result("a"))
}

func TestPollingAloneDoesTheWork(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]engine.Config{"hints off": {PollOnly: true}, "hints lost": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newEnv(t)
			require.NoError(t, r.Client.Stop(r.Ctx)) // from here on it neither sends hints nor hears any
			r.workWith(cfg, func(w *engine.Context, in int) (int, error) {
				if err := engine.Sleep(w, "nap", 100*time.Millisecond); err != nil {
					return 0, err
				}
				return receive(w, in)
			})
			r.start("a", 0)
			r.untilCount(1, `towpath.run WHERE status = 'waiting' AND due_at IS NULL`)
			require.NoError(t, mail.Send(r.Ctx, r.Client, "a", 7))
			require.Equal(t, 7, r.result("a"))
		})
	}
}

func TestBusyRunFindsAMarkWhoseHintWasLost(t *testing.T) {
	t.Parallel()
	r, g := newEnv(t), newGate()
	r.work(func(w *engine.Context, in int) (int, error) {
		engine.Go(w, "busy", func(w *engine.Context) (int, error) { return g.flow(w, in) })
		return receive(w, in)
	})
	r.start("a", 0)
	testenv.Receive(r.Env, g.entered)
	r.untilCount(1, `towpath.journal WHERE kind = 'signal'`)

	tx := r.begin()
	require.NoError(t, mail.SendTx(r.Ctx, r.Client, tx, "a", 7))
	_, err := tx.Exec(r.Ctx, r.SQL(`WITH w AS (DELETE FROM towpath.wake RETURNING topic) UPDATE towpath.run SET woken = ARRAY(TABLE w)`))
	require.NoError(t, err)
	r.commit(tx)
	require.Equal(t, 7, r.result("a"))
}

func TestTimerJobIsRemovedWhenItsWaitEnds(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(func(w *engine.Context, _ int) (int, error) { return mail.Receive(w, engine.Timeout(time.Hour)) })
	r.start("a", 0)
	r.untilCount(1, `towpath.river_job WHERE state = 'scheduled'`)
	require.NoError(t, mail.Send(r.Ctx, r.Client, "a", 7))
	require.Equal(t, 7, r.result("a"))
	require.Zero(t, r.count(`towpath.river_job WHERE scheduled_at > now()`))
}

func TestFarTimerIsScheduledAndThenPromotedWithNoLeader(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.Exec(`INSERT INTO towpath.river_leader (leader_id, elected_at, expires_at) VALUES ('absent', now(), now() + interval '1 day')`)
	r.work(func(w *engine.Context, in int) (int, error) { return in, engine.Sleep(w, "nap", time.Hour) })
	r.start("a", 7)
	r.untilCount(1, `towpath.river_job WHERE state = 'scheduled'`)

	r.SetClock(time.Hour)
	r.Exec(`UPDATE towpath.river_job SET scheduled_at = scheduled_at - interval '1 h' WHERE state = 'scheduled'`)
	require.Equal(t, 7, r.result("a"))
	require.Equal(t, 1, r.count(`towpath.river_leader WHERE leader_id = 'absent'`))
}

func TestNearTimerIsAvailableAndDoesNotFireEarly(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	at := testenv.Value[time.Time](r.Env, `SELECT now() + interval '1 s'`)
	_, err := flow.Start(r.Ctx, r.Client, "a", 0, engine.StartAt(at))
	require.NoError(t, err)
	require.Equal(t, 1, r.count(`towpath.river_job WHERE state = 'available' AND scheduled_at = $1`, at))
	r.work(echo)
	require.False(t, r.Run("a", engine.RunCompleted).StartedAt.Before(at))
}

func TestParkingThatLandsLateParksNothing(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	owner, other := r.byHand(), r.byHand()
	park := runs.Exit{Claim: owner.own("a"), Status: runs.Waiting}
	require.NoError(t, mail.Send(r.Ctx, r.Client, "a", 1))
	other.deliver("a")

	// The first try at parking is stuck in the network. The second finds the mark, and the owner goes back to work.
	left, err := owner.Runs.Leave(r.Ctx, park)
	require.NoError(t, err)
	require.Len(t, left.Marks, 1)
	_, err = owner.Runs.Leave(r.Ctx, runs.Exit{Claim: park.Claim, Status: runs.Running, Seen: 1})
	require.NoError(t, err)

	_, err = owner.Runs.Leave(r.Ctx, park)
	require.NoError(t, err)
	require.Equal(t, 1, r.count(`towpath.run WHERE status = 'running'`), "parked, with nothing left to wake it")
}

func TestBusyRunHearsNewsThoughItsQueueIsFull(t *testing.T) {
	t.Parallel()
	r, g := newEnv(t), newGate()
	r.workWith(engine.Config{Queues: map[string]int{"workflows": 1}}, func(w *engine.Context, in int) (int, error) {
		engine.Go(w, "busy", func(w *engine.Context) (int, error) { return g.flow(w, in) })
		return receive(w, in)
	})
	r.start("signalled", 0)
	testenv.Receive(r.Env, g.entered)
	r.untilCount(1, `towpath.journal WHERE kind = 'signal'`)
	require.NoError(t, mail.Send(r.Ctx, r.Client, "signalled", 7))
	require.Equal(t, 7, r.result("signalled"))

	r.start("cancelled", 0)
	testenv.Receive(r.Env, g.entered)
	require.NoError(t, r.Client.CancelRun(r.Ctx, "cancelled"))
	r.Run("cancelled", engine.RunCancelled)
}

func TestCancellationThatAnOwnerCollectedOutlivesIt(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	owner := r.byHand()
	claim := owner.own("a")
	require.NoError(t, r.Client.CancelRun(r.Ctx, "a"))
	for range 2 { // as after a lost answer
		left, err := owner.Runs.Leave(r.Ctx, runs.Exit{Claim: claim, Status: runs.Running})
		require.NoError(t, err)
		require.Equal(t, []string{replay.TopicCancel}, left.Marks)
	}
	require.NoError(t, owner.Runs.Crashed(r.Ctx, claim, runs.Interruption{Action: runs.WorkerLost, How: "killed"}))
	require.True(t, r.byHand().deliver("a").Run.Cancelled)
}
