package retention_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestFinishedWorkGoesAfterThirtyDaysWithAllItsRows(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(bodies{
		"all": func(w *engine.Context) (string, error) {
			assert.NoError(t, stage.Set(w, "begun"))
			_, _ = mail.Receive(w)
			_, _ = news.Await(w, "k")
			_, _ = charge.Call(w, "charge", "card", engine.CompensateOnFailure)
			_, _ = batch.Call(w, "batch", "", []string{"a", "b"})
			_, _ = flow.Child(w, "child", "child").Get(w)
			return "", errNo
		},
		"terminated": func(w *engine.Context) (string, error) { return news.Await(w, "never") },
	})
	r.run("all", engine.RunWaiting)
	r.run("terminated", engine.RunWaiting)
	require.NoError(t, r.Client.TerminateRun(r.Ctx, "terminated"))
	require.NoError(t, mail.Send(r.Ctx, r.Client, "all", "hello"))
	require.NoError(t, news.Emit(r.Ctx, r.Client, "k", "first"))
	r.Run("all", engine.RunFailed)
	r.Enqueue(charge, "cancelled", engine.StartAt(time.Now().Add(day)))
	require.NoError(t, r.Client.CancelEffect(r.Ctx, "cancelled"))

	tables := []string{"run", "journal", "signal", "event", "event_waiter", "run_state", "action", "attempt", "plan", "plan_result"}
	r.clean(29*day, engine.Cleaned{})
	for _, table := range tables {
		require.NotZero(t, r.count("towpath."+table), table)
	}
	r.clean(2*day, engine.Cleaned{Runs: 3, Effects: 3, Plans: 1, Events: 1})
	for _, table := range append(tables, "wake", "remains", "effects WHERE input IS NOT NULL") {
		require.Zero(t, r.count("towpath."+table), table)
	}
	r.clean(0, engine.Cleaned{})
	require.NoError(t, news.Emit(r.Ctx, r.Client, "k", "the key is free again"))
}

func TestWhatNeedsAnOperatorIsNeverDeleted(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(bodies{
		"waiting":           func(w *engine.Context) (string, error) { return mail.Receive(w) },
		"blocked":           func(*engine.Context) (string, error) { panic("bug") },
		"has a dead letter": func(w *engine.Context) (string, error) { return charge.Call(w, "charge", "dead") },
		"sent an unknown":   func(w *engine.Context) (string, error) { return "", charge.Send(w, "charge", "unknown") },
		"failed to undo": func(w *engine.Context) (string, error) {
			_, _ = charge.Call(w, "charge", "card")
			engine.OnFailure(w, "undo", func(*engine.Context) error { return errNo })
			return "", errNo
		},
	})
	r.run("waiting", engine.RunWaiting)
	r.run("blocked", engine.RunBlocked)
	r.run("has a dead letter", engine.RunFailed)
	r.run("sent an unknown", engine.RunCompleted)
	r.run("failed to undo", engine.RunFailed)
	r.effect("final sale", engine.EffectSucceeded)
	require.NoError(t, r.Client.CompensateEffect(r.Ctx, "final sale"))
	r.Effect("final sale", engine.EffectCompensationFailed)
	require.NoError(t, r.Client.CancelEffect(r.Ctx, r.ids(`towpath.effect WHERE compensates IS NOT NULL`)[0]))
	r.Enqueue(engine.NewEffect[string, string]("charge"), "pending", engine.StartAt(time.Now().Add(9000*day)))
	r.effect("flagged", engine.EffectSucceeded)
	verdict, err := testenv.Trusting(r.Client).Ingest(r.Ctx, "flagged", word("d1", reconcile.NotApplied))
	require.NoError(t, err)
	require.Equal(t, reconcile.Contradicts, verdict)
	for _, id := range []string{"unknown", "given up"} {
		_, err := batch.Start(r.Ctx, r.Client, id, []string{"unknown"})
		require.NoError(t, err)
	}
	r.Idle()
	res := testenv.Resolution("", reconcile.DeadLetter, "")
	res.PlanID = "given up"
	_, err = testenv.Trusting(r.Client).ResolvePlan(r.Ctx, res)
	require.NoError(t, err)

	r.clean(3650*day, engine.Cleaned{})
	cleaned, err := r.Engine(engine.Config{AuditRetention: day}).CleanUp(r.Ctx)
	require.NoError(t, err)
	require.Zero(t, cleaned)

	require.NoError(t, r.Client.CancelEffect(r.Ctx, r.EffectOf("has a dead letter", engine.EffectDeadLetter).ID))
	r.clean(29*day, engine.Cleaned{Runs: 1})
	require.Equal(t, 1, r.count(`towpath.action a JOIN towpath.effect e ON e.pk = a.effect_pk WHERE starts_with(e.id, 'has a dead letter')`), "who let it go, and why")
	r.clean(2*day, engine.Cleaned{Effects: 1})
}

func TestEffectThatIsStillSettlingIsKeptWithItsRun(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(bodies{"spends": func(w *engine.Context) (string, error) { return "", charge.Send(w, "charge", "card") }})
	r.run("spends", engine.RunCompleted)
	r.EffectOf("spends", engine.EffectSucceeded)
	r.Exec(`UPDATE towpath.effect SET status = 'settling'`) // even with a time of finishing
	r.clean(3650*day, engine.Cleaned{})
	r.Exec(`UPDATE towpath.effect SET status = 'succeeded'`)
	r.clean(0, engine.Cleaned{Runs: 1, Effects: 1})
}

func TestRetryOrCompensationThatRacesTheCleanUpWinsOrLosesWhole(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	const count = 16
	var mended atomic.Bool
	var charged, refunded atomic.Int32
	r.Worker(func(e *engine.Engine) {
		charge.Handle(e, func(_ context.Context, in string) (string, error) { charged.Add(1); return in, nil }).
			Compensate(func(_ context.Context, in, receipt string) error {
				assert.NotEmpty(t, receipt)
				assert.Equal(t, in, receipt)
				refunded.Add(1)
				return nil
			})
		flow.Handle(e, func(w *engine.Context, in string) (string, error) {
			receipt, err := charge.Call(w, "charge", in)
			if !mended.Load() {
				return "", errNo
			}
			return receipt, err
		})
	})
	for i := range count {
		_, err := flow.Start(r.Ctx, r.Client, strconv.Itoa(i), strconv.Itoa(i))
		require.NoError(t, err)
		r.Enqueue(charge, strconv.Itoa(i))
	}
	r.Until("all have failed", func() bool { return r.count(`towpath.run WHERE status = 'failed'`) == count })
	r.skip(31 * day)
	mended.Store(true)

	var wg sync.WaitGroup
	var retried, undone [count]error
	for i := range count {
		if i == count/2 {
			wg.Go(func() {
				_, err := r.Client.CleanUp(r.Ctx)
				assert.NoError(t, err)
			})
		}
		wg.Go(func() { retried[i] = r.Client.RetryRun(r.Ctx, strconv.Itoa(i)) })
		wg.Go(func() { undone[i] = r.Client.CompensateEffect(r.Ctx, strconv.Itoa(i)) })
	}
	wg.Wait()
	var refunds int32
	for i := range count {
		id := strconv.Itoa(i)
		if retried[i] == nil {
			receipt, err := flow.Attach(r.Client, id).Wait(r.Ctx)
			require.NoError(t, err)
			require.Equal(t, id, receipt)
		} else {
			require.ErrorIs(t, retried[i], engine.ErrNotFound)
		}
		if undone[i] == nil {
			r.Effect(id, engine.EffectCompensated)
			refunds++
		} else {
			require.ErrorContains(t, undone[i], "retention has deleted")
		}
	}
	require.EqualValues(t, 2*count, charged.Load())
	require.Equal(t, refunds, refunded.Load())
}

func TestLiveRunKeepsWhatItAwaitsOrMayCompensate(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	all := bodies{
		"live": func(w *engine.Context) (string, error) {
			_, _ = charge.Call(w, "charge", "card", engine.CompensateOnFailure)
			_ = charge.Send(w, "independent", "letter")
			_, _ = batch.Call(w, "batch", "", []string{"a"})
			child := flow.Child(w, "child", "the child's result")
			fact, _ := news.Await(w, "k")
			result, _ := child.Get(w)
			return "", engine.NewError("no", fact+" and "+result)
		},
	}
	worker := r.work(all)
	r.run("live", engine.RunWaiting)
	r.Until("it awaits the event", func() bool { return r.count(`towpath.event_waiter`) == 1 })
	r.Idle()
	require.NoError(t, worker.Stop(r.Ctx))

	// The event is fanned out, but no worker takes the run up for a long time.
	r.Worker(func(*engine.Engine) {})
	require.NoError(t, news.Emit(r.Ctx, r.Client, "k", "the event"))
	r.Until("it is fanned out", func() bool { return r.count(`towpath.event WHERE due_at IS NULL`) == 1 })
	r.Exec(`UPDATE towpath.river_job SET scheduled_at = now() + interval '1 h' WHERE queue = 'workflows' AND state = 'available'`)
	r.clean(100*day, engine.Cleaned{Effects: 1})

	r.Exec(`UPDATE towpath.river_job SET scheduled_at = now() WHERE state = 'available'`)
	r.work(all)
	require.EqualError(t, r.Run("live", engine.RunFailed).Error, "the event and the child's result")
	r.EffectOf("live", engine.EffectCompensated)
	// The charge is as old as its refund.
	r.clean(0, engine.Cleaned{Runs: 1, Plans: 1, Events: 1})
	r.clean(31*day, engine.Cleaned{Runs: 1, Effects: 2})
}

func TestRunThatCanBeRetriedKeepsWhatItStarted(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(bodies{"failed": func(w *engine.Context) (string, error) {
		_, _ = charge.Call(w, "charge", "card")
		_, _ = flow.Child(w, "child", "child").Get(w)
		_, _ = mail.Receive(w)
		return "", errNo
	}})
	r.run("failed", engine.RunWaiting)
	r.skip(20 * day)
	require.NoError(t, mail.Send(r.Ctx, r.Client, "failed", ""))
	r.Run("failed", engine.RunFailed)
	r.clean(20*day, engine.Cleaned{})
	r.clean(20*day, engine.Cleaned{Runs: 1, Effects: 1})
	r.clean(0, engine.Cleaned{Runs: 1}) // the child, which was looked at before its parent
}

func TestRunThatContinuesForEverShedsItsOldGenerations(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	steps := 0
	loop := bodies{"loop": func(w *engine.Context) (string, error) {
		_, _ = engine.Step(w, "count", func(context.Context) (int, error) { steps++; return steps, nil })
		_, _ = charge.Call(w, "charge", "card", engine.CompensateOnFailure)
		_, _ = flow.Child(w, "child", "child").Get(w)
		if word, _ := mail.Receive(w); word == "stop" {
			return word, nil
		}
		return "", flow.ContinueAsNew(w, "loop")
	}}
	r.work(loop)
	r.run("loop", engine.RunWaiting)
	require.NoError(t, mail.Send(r.Ctx, r.Client, "loop", "", engine.DuplicateKey("once")))
	require.NoError(t, mail.Send(r.Ctx, r.Client, "loop", ""))
	r.clean(29*day, engine.Cleaned{})
	require.Equal(t, 3, r.count(`(SELECT DISTINCT generation FROM towpath.journal) g`))
	current := r.count(`towpath.journal WHERE generation = 3`)

	r.clean(2*day, engine.Cleaned{Runs: 2, Effects: 2})
	require.Equal(t, current, r.count(`towpath.journal`))
	require.Equal(t, 1, r.count(`towpath.signal`))
	require.NoError(t, mail.Send(r.Ctx, r.Client, "loop", "", engine.DuplicateKey("once")))
	require.NoError(t, mail.Send(r.Ctx, r.Client, "loop", "stop"))
	r.Run("loop", engine.RunCompleted)
	require.Equal(t, "3", testenv.Value[string](r.Env, `SELECT string_agg(output::text, ' ') FROM towpath.journal WHERE name = 'count'`))
}

func TestEveryProcessGoesByTheSettingsThatWorkersStored(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	deploy := func(cfg engine.Config, forFlow time.Duration) {
		e := r.WorkerWith(cfg, func(e *engine.Engine) {
			engine.NewWorkflow[string, string]("flow", engine.Retention(forFlow)).Handle(e, func(*engine.Context, string) (string, error) { return "", nil })
			engine.NewEffect[string, string]("charge", engine.Retention(day)).Handle(e, provider)
			engine.NewPlan[string, string]("batch", engine.Retention(3*day)).Handle(e, provider)
			news.Retain(e, 5*day)
		})
		r.Idle()
		require.NoError(t, e.Stop(r.Ctx))
	}
	_, err := flow.Start(r.Ctx, r.Client.Tenant("acme"), "", "")
	require.NoError(t, err)
	_, err = batch.Start(r.Ctx, r.Client, "", []string{"a"})
	require.NoError(t, err)
	r.Enqueue(charge, "a")
	require.NoError(t, news.Emit(r.Ctx, r.Client, "k", ""))
	require.NoError(t, engine.NewEvent[string]("other").Emit(r.Ctx, r.Client, "k", ""))
	deploy(engine.Config{Retention: 90 * day}, engine.Forever)
	deploy(engine.Config{}, engine.Forever)

	r.clean(2*day, engine.Cleaned{Effects: 1})
	r.clean(2*day, engine.Cleaned{Plans: 1})
	r.clean(2*day, engine.Cleaned{Events: 1})
	r.clean(80*day, engine.Cleaned{})
	r.skip(5 * day)
	cleaned, err := r.Engine(engine.Config{Retention: engine.Forever}).CleanUp(r.Ctx)
	require.NoError(t, err)
	require.Zero(t, cleaned)
	r.clean(0, engine.Cleaned{Events: 1})
	r.clean(36500*day, engine.Cleaned{})
	deploy(engine.Config{}, 0)
	r.clean(0, engine.Cleaned{Runs: 1})
}

func TestCleanUpsWorkPastKeptAndLockedRowsAndShareTheRest(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	// The oldest 450 must stay. The last has more journal rows than one statement deletes.
	r.Exec(`
		INSERT INTO towpath.run (tenant, id, workflow, status, queue, priority, input, digest, note, created_at, scheduled_at, finished_at)
		SELECT 'default', n, 'flow', 'failed', 'workflows', 1, '1', '', CASE WHEN n <= 450 THEN 'compensation failed' END, now(), now(), now()
		FROM generate_series(1, 1000) n;
		INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, position, kind, status, attempt, choice, started_at, recorded_at)
		SELECT 1000, n, 1, '', 'step', n, n, 'step', 'completed', 1, 0, now(), now() FROM generate_series(1, 5000) n`)
	r.skip(31 * day)
	tx := r.begin()
	_, err := tx.Exec(r.Ctx, r.SQL(`SELECT FROM towpath.run WHERE id = '500' FOR NO KEY UPDATE`))
	require.NoError(t, err)

	var wg sync.WaitGroup
	var shares [3]engine.Cleaned
	for i := range shares {
		wg.Go(func() {
			var err error
			shares[i], err = r.Client.CleanUp(r.Ctx)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	require.Equal(t, 549, shares[0].Runs+shares[1].Runs+shares[2].Runs)
	require.Zero(t, r.count(`towpath.journal`))
	require.NoError(t, tx.Rollback(r.Ctx))
	r.clean(0, engine.Cleaned{Runs: 1})
	_, err = r.Client.GetRun(r.Ctx, strconv.Itoa(450))
	require.NoError(t, err)
}

func TestAnyStartedEngineWorksThePeriodicJob(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	worker := r.work(nil)
	r.run("a", engine.RunCompleted)
	require.NoError(t, worker.Stop(r.Ctx))
	r.skip(31 * day)
	r.Exec(`SELECT towpath.add_job('towpath_cleanup', 0, 'maintenance', 1::smallint, towpath.clock())`)
	r.Worker(func(*engine.Engine) {})
	r.Until("the run is gone", func() bool { return r.count(`towpath.run`) == 0 })
}

func TestBadRetentionIsNamed(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	_, err := engine.New(pool, engine.Config{Retention: 30, AuditRetention: -day})
	require.ErrorContains(t, err, "Config.Retention is 30ns")
	require.ErrorContains(t, err, "Config.AuditRetention is -24h")
	e, err := engine.New(pool, engine.Config{})
	require.NoError(t, err)
	engine.NewEffect[string, string]("charge", engine.Retention(7)).Handle(e, provider)
	news.Retain(e, day)
	news.Retain(e, day)
	err = e.Start(t.Context())
	require.ErrorContains(t, err, `effect "charge": Retention is 7ns`)
	require.ErrorContains(t, err, `event "news": it has two retentions`)
	_, err = e.Tenant("acme").CleanUp(t.Context())
	require.ErrorContains(t, err, "for all tenants")
}
