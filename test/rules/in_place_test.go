package rules_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// Work that a worker begins in place has no job, and must keep every rule all the same.

const (
	ourJobs    = `towpath.river_job WHERE kind IN ('towpath_run', 'towpath_effect')`
	effectJobs = `towpath.river_job WHERE kind = 'towpath_effect'`
)

func callCharge(w *engine.Context, in int) (int, error) { return charge.Call(w, "charge", in) }

// shopOn starts a worker that works in place, or one that does not.
func (r env) shopOn(e *engine.Engine, inPlace bool, fn body, handler func(context.Context, int) (int, error)) *engine.Engine {
	r.T.Helper()
	runner.Of(e).JobsOnly = !inPlace
	flow.Handle(e, fn)
	charge.Handle(e, handler)
	require.NoError(r.T, e.Start(r.Ctx))
	return e
}

func (r env) shop(cfg engine.Config, fn body, handler func(context.Context, int) (int, error)) *engine.Engine {
	r.T.Helper()
	return r.shopOn(r.Engine(cfg), true, fn, handler)
}

func (r env) startOn(e *engine.Engine, id string, in int, opts ...engine.StartOption) {
	r.T.Helper()
	_, err := flow.Start(r.Ctx, e, id, in, opts...)
	require.NoError(r.T, err)
}

func double(_ context.Context, in int) (int, error) { return 2 * in, nil }

func TestAWorkersOwnRunAndItsCallBeginWithNoJob(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	seen := make(chan int, 1)
	e := r.shop(engine.Config{}, callCharge, func(ctx context.Context, in int) (int, error) {
		var stored int
		err := r.Pool.QueryRow(ctx, r.SQL(`
			SELECT count(*) FROM towpath.effect e JOIN towpath.attempt a ON a.effect_pk = e.pk JOIN towpath.journal j ON j.ref = e.pk
			WHERE e.status = 'running' AND e.xmin = a.xmin AND e.xmin = j.xmin AND NOT EXISTS (SELECT FROM `+ourJobs+`)`)).Scan(&stored)
		seen <- stored
		return 2 * in, err
	})
	r.startOn(e, "a", 21)
	require.Equal(t, 1, testenv.Receive(r.Env, seen), "the entry, the effect and its attempt commit together, before the call")
	require.Equal(t, 42, r.result("a"))
	require.Zero(t, r.count(effectJobs))
}

// The statements of the way in place write some of an effect's state themselves.
func TestBothWaysStoreTheSameRows(t *testing.T) {
	t.Parallel()
	const shapeSQL = `
		SELECT string_agg(concat(source, '.', key, '=', CASE
			WHEN value = 'null' THEN 'null'
			WHEN key ~ '_at$|deadline|epoch|token|worker|owner|^id$' THEN 'set' ELSE value::text END), E'\n' ORDER BY source, key)
		FROM (SELECT 'run', to_jsonb(r) - 'largest_result' FROM towpath.run r UNION ALL SELECT 'effect', to_jsonb(e) FROM towpath.effect e
		      UNION ALL SELECT 'attempt', to_jsonb(a) FROM towpath.attempt a
		      UNION ALL SELECT 'journal ' || seq, to_jsonb(j) FROM towpath.journal j) AS stored(source, fields), jsonb_each(fields)`
	for name, failure := range map[string]error{"success": nil, "refusal": engine.Permanent(errors.New("declined"))} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var shapes []string
			for _, inPlace := range []bool{true, false} {
				r := newEnv(t)
				e := r.shopOn(r.Engine(engine.Config{}), inPlace, func(w *engine.Context, in int) (int, error) {
					out, _ := callCharge(w, in)
					return out, nil
				}, func(ctx context.Context, in int) (int, error) {
					engine.SetReference(ctx, "ch_1")
					return in, failure
				})
				r.startOn(e, "a", 7, engine.Headers{"who": "me"})
				r.result("a")
				if failure != nil {
					r.untilCount(1, effectJobs+` AND state = 'discarded' AND errors[1] ->> 'error' LIKE '%declined%'`)
				}
				shapes = append(shapes, testenv.Value[string](r.Env, shapeSQL))
			}
			require.Equal(t, strings.Split(shapes[1], "\n"), strings.Split(shapes[0], "\n"))
		})
	}
}

func TestALostMessageOfACallInPlaceNeitherRepeatsNorQuarantinesIt(t *testing.T) {
	t.Parallel()
	for write, marker := range map[string]string{"beginning": "AS begun", "success": "status = 'succeeded', owner = NULL"} {
		for loss, lose := range map[string]func(env, *pgtest.Trap){
			"request": func(_ env, trap *pgtest.Trap) { trap.LoseRequest() },
			"answer":  func(_ env, trap *pgtest.Trap) { trap.LoseAnswer() },
			"request that lands after its repeat": func(r env, trap *pgtest.Trap) {
				trap.HangUp()
				r.result("a")
				trap.LoseAnswer()
			},
		} {
			t.Run(write+" "+loss, func(t *testing.T) {
				t.Parallel()
				r := newEnv(t)
				var calls atomic.Int32
				proxy := pgtest.NewProxy(t, pgtest.URL())
				r.shopOn(r.EngineOn(proxy.Pool(t), engine.Config{}), true, callCharge, func(_ context.Context, in int) (int, error) {
					calls.Add(1)
					return in, nil
				})
				trap := proxy.Catch(marker)
				r.start("a", 7)
				testenv.Receive(r.Env, trap.Caught())
				lose(r, trap)
				require.Equal(t, 7, r.result("a"))
				require.EqualValues(t, 1, calls.Load())
				require.Equal(t, 2, r.count(`towpath.journal`))
				require.Equal(t, 1, r.count(`towpath.attempt WHERE outcome = 'succeeded'`))
			})
		}
	}
}

func TestARunStartedInPlaceWhoseAnswerWasLostStillRuns(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	proxy := pgtest.NewProxy(t, pgtest.URL())
	e := r.shopOn(r.EngineOn(proxy.Pool(t), engine.Config{}), true, callCharge, double)
	trap := proxy.Catch("INSERT INTO " + r.SQL("towpath.run") + " AS r")
	first := background(func() error {
		_, err := flow.Start(r.Ctx, e, "a", 4)
		return err
	})
	testenv.Receive(r.Env, trap.Caught())
	trap.LoseAnswer()
	require.Error(t, testenv.Receive(r.Env, first))
	require.Equal(t, 8, r.result("a"))
}

func TestOneIDStartedInPlaceByManyAtOnceMakesOneRun(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	var calls, created, conflicts atomic.Int32
	e := r.shop(engine.Config{}, callCharge, func(_ context.Context, in int) (int, error) {
		calls.Add(1)
		return in, nil
	})
	var winner atomic.Int32
	var all sync.WaitGroup
	for i := range int32(20) {
		all.Go(func() {
			switch run, err := flow.Start(r.Ctx, e, "a", int(i%2)); {
			case errors.Is(err, engine.ErrConflict):
				conflicts.Add(1)
			case err == nil && run.Created():
				created.Add(1)
				winner.Store(i % 2)
			}
		})
	}
	all.Wait()
	require.EqualValues(t, winner.Load(), r.result("a"))
	require.Equal(t, []int32{1, 1, 10}, []int32{calls.Load(), created.Load(), conflicts.Load()})
}

func TestAPauseStopsWorkInPlace(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	e := r.shop(engine.Config{}, func(w *engine.Context, in int) (int, error) {
		if _, err := mail.Receive(w); err != nil {
			return 0, err
		}
		return callCharge(w, in)
	}, double)
	r.startOn(e, "waits", 1)
	r.startOn(e, "calls", 2)
	r.Run("waits", engine.RunWaiting)
	r.Run("calls", engine.RunWaiting)

	// Not through River, so that only the statements that work in place can know of it.
	pause := func(queue string) { r.Exec(`UPDATE towpath.river_queue SET paused_at = now() WHERE name = $1`, queue) }
	pause("effects")
	require.NoError(t, mail.Send(r.Ctx, e, "calls", 0))
	r.untilCount(1, effectJobs)

	require.NoError(t, e.PauseQueue(r.Ctx, "workflows"))
	r.startOn(e, "new", 3)
	require.Equal(t, 1, r.count(`towpath.river_job WHERE kind = 'towpath_run' AND args ->> 'id' = (SELECT pk::text FROM towpath.run WHERE id = 'new')`))

	stores := r.byHand()
	require.NoError(t, mail.Send(r.Ctx, r.Client, "waits", 0))
	claimed, err := stores.Runs.Claim(r.Ctx, runs.ClaimRequest{PK: testenv.Value[int64](r.Env, `SELECT pk FROM towpath.run WHERE id = 'waits'`), Job: runs.NoJob()})
	require.NoError(t, err)
	require.NotEqual(t, runs.Owned, claimed.Verdict)
}

func TestASlowCallInPlaceLetsItsRunParkAndOutlivesIt(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	answer := make(chan struct{})
	e := r.shop(engine.Config{}, callCharge, func(_ context.Context, in int) (int, error) {
		<-answer
		return in, nil
	})
	r.startOn(e, "parks", 1)
	r.startOn(e, "is terminated", 2)
	r.untilCount(2, `towpath.effect WHERE status = 'running'`)
	require.NoError(t, e.TerminateRun(r.Ctx, "is terminated"))
	r.Run("parks", engine.RunWaiting)

	queues, err := e.ListQueues(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, []any{"effects", 2}, []any{queues[0].Name, queues[0].Running})

	stopped := background(func() error { return e.Stop(r.Ctx) })
	r.Until("it is draining", func() bool { return testenv.Draining(e) })
	close(answer)
	require.NoError(t, testenv.Receive(r.Env, stopped))
	require.Equal(t, 2, r.count(`towpath.effect WHERE status = 'succeeded'`), "Stop waits for calls in place")
	r.shop(engine.Config{}, callCharge, double)
	require.Equal(t, 1, r.result("parks"))
}

func TestWorkInPlaceAndJobsShareAQueuesSlotsAndKeepItsOrder(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	began, finish := make(chan int, 16), make(chan struct{})
	e := r.shop(engine.Config{Queues: map[string]int{"workflows": 4}}, func(w *engine.Context, in int) (int, error) {
		return engine.Step(w, "hold", func(ctx context.Context) (int, error) {
			began <- in
			select {
			case <-finish:
			case <-ctx.Done():
			}
			return in, nil
		})
	}, double)
	for i := range 4 {
		r.startOn(e, fmt.Sprint(i), i)
		require.Equal(t, i, testenv.Receive(r.Env, began))
	}
	require.Equal(t, 1, r.count(ourJobs), "the last slot is left to a job")
	for i := 4; i < 10; i++ {
		r.startOn(e, fmt.Sprint(i), i)
	}

	// River has room for three more, which must find no slot, and go back to where they stood.
	r.Until("jobs have been put back", func() bool { return r.count(ourJobs) >= 10 })
	require.Empty(t, began)
	require.Equal(t, "4 5 6 7 8 9", testenv.Value[string](r.Env, `
		SELECT string_agg(r.id, ' ' ORDER BY j.scheduled_at) FROM towpath.run r JOIN towpath.river_job j ON j.id = r.job_id WHERE r.status = 'pending'`))
	close(finish)
	for i := range 10 {
		require.Equal(t, i, r.result(fmt.Sprint(i)))
	}
}

func bothWays(t *testing.T, test func(r env, inPlace bool)) {
	t.Helper()
	for name, inPlace := range map[string]bool{"in place": true, "by jobs": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newEnv(t), inPlace)
		})
	}
}

func callTwice(w *engine.Context, in int) (int, error) {
	if _, err := callCharge(w, in); err != nil {
		return 0, err
	}
	return callCharge(w, in+1)
}

func TestARunMakesNoFurtherCallOnceItIsCancelled(t *testing.T) {
	t.Parallel()
	bothWays(t, func(r env, inPlace bool) {
		var calls atomic.Int32
		r.shopOn(r.Engine(engine.Config{}), inPlace, callTwice, func(ctx context.Context, in int) (int, error) {
			calls.Add(1)
			// As CancelRun does, but with no job, like one that is stuck behind a backlog.
			_, err := r.Pool.Exec(ctx, r.SQL(`
				INSERT INTO towpath.wake (run_pk, topic, queue, priority, job_id, due_at) SELECT pk, 'cancel', queue, priority, 0, now() FROM towpath.run`))
			return in, err
		})
		r.start("a", 1)
		r.Run("a", engine.RunCancelled)
		require.Equal(r.T, []int{1, 1}, []int{int(calls.Load()), r.count(`towpath.effect`)})
	})
}

func TestPausingARunsQueueStopsItAtItsNextCall(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	e := r.shop(engine.Config{}, callTwice, func(ctx context.Context, in int) (int, error) {
		_, err := r.Pool.Exec(ctx, r.SQL(`UPDATE towpath.river_queue SET paused_at = now() WHERE name = 'workflows'`))
		return in, err
	})
	r.startOn(e, "a", 1)
	r.untilCount(1, effectJobs)
}

func TestAHandlerSeesTheValuesOfStartsContextAndMayReturnANilPointer(t *testing.T) {
	t.Parallel()
	type key struct{}
	bothWays(t, func(r env, inPlace bool) {
		seen := make(chan bool, 1)
		r.Ctx = context.WithValue(r.Ctx, key{}, true)
		r.shopOn(r.Engine(engine.Config{}), inPlace, callCharge, func(ctx context.Context, _ int) (int, error) {
			seen <- ctx.Value(key{}) != nil
			return 0, (*url.Error)(nil)
		})
		r.start("a", 1)
		require.True(r.T, testenv.Receive(r.Env, seen))
		require.ErrorContains(r.T, r.EffectOf("a", engine.EffectUnknown).Error, "*url.Error")
	})
}
