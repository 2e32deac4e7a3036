//go:build unix

package worker_test

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

var successors = map[string]bool{"already up": true, "started afterwards": false}

func TestAKilledWorkersRunResumesBeforeItsLeaseRunsOut(t *testing.T) {
	t.Parallel()
	for name, alreadyUp := range successors {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			victim := w.worker()
			run, _ := startUntil(w, threeSteps, struct{}{}, "b")
			var successor *process
			if alreadyUp {
				successor = w.worker()
			}
			expiry := testenv.Value[time.Time](w.Env, "SELECT expires_at FROM towpath.worker_lease WHERE id = $1", victim.started.Worker)
			victim.kill()
			if !alreadyUp {
				successor = w.worker()
			}

			requireResult(w, run, "abc")
			require.Less(t, w.Run(run.ID(), engine.RunCompleted).FinishedAt, expiry)
			w.requireVisitors("a", victim)
			w.requireVisitors("b", victim, successor)
			w.requireVisitors("c", successor)
			require.Equal(t, []string{"a 1", "worker lost " + victim.started.Worker, "b 2", "c 1"}, testenv.Value[[]string](w.Env, `
				SELECT array_agg(concat_ws(' ', name, attempt, actor) ORDER BY recorded_at) FROM towpath.history`))
		})
	}
}

func TestAFrozenWorkersTransactionIsEndedAndItsSQLCommitsOnce(t *testing.T) {
	t.Parallel()
	for name, alone := range map[string]bool{"alone": true, "with another worker": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Exec("CREATE TABLE towpath.counter AS SELECT 0 AS n")
			unlocked := func() bool {
				return testenv.Value[bool](w.Env, "SELECT EXISTS (SELECT FROM towpath.counter FOR UPDATE SKIP LOCKED)")
			}
			frozen := w.worker("--lease", "3s")
			run, held := startUntil(w, counter, struct{}{}, "count")
			frozen.signal(syscall.SIGSTOP)
			require.False(t, unlocked(), "the step holds the row's lock")

			if alone {
				w.Until("the server ends the transaction", unlocked)
				w.Until("the lease runs out", func() bool {
					return testenv.Value[bool](w.Env, "SELECT bool_and(expires_at < now()) FROM towpath.worker_lease")
				})
				require.Zero(t, testenv.Value[int](w.Env, "SELECT n FROM towpath.counter"))
			} else {
				other := w.worker()
				requireResult(w, run, 1)
				w.requireVisitors("count", frozen, other)
				other.stop()
			}
			close(held.open)
			frozen.signal(syscall.SIGCONT)

			requireResult(w, run, 1)
			requireResult(w, start(w, counter, "", struct{}{}), 2)
			w.Until("the worker is healthy", func() bool { return frozen.get("/readyz") == "200 OK: ok\n" })
			frozen.stop()
			require.Equal(t, 2, testenv.Value[int](w.Env, "SELECT n FROM towpath.counter"))
		})
	}
}

func TestARunThatKillsEveryWorkerIsBlockedAfterTenCrashes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	run := start(w, crasher, "", struct{}{})
	var victims []*process
	for range 10 {
		p := w.spawn(nil, "--listen", "127.0.0.1:0")
		require.Equal(t, -1, p.status())
		victims = append(victims, p)
	}

	survivor := w.worker()
	require.ErrorContains(t, w.Run(run.ID(), engine.RunBlocked).Error, "interrupted 10 times")
	requireResult(w, start(w, threeSteps, "", struct{}{}), "abc")
	w.Idle()
	survivor.stop()
	w.requireVisitors("crash", victims...)
}

// BenchmarkResumeAfterSIGKILL times from the signal until another worker, on
// default settings, has begun the interrupted step again.
func BenchmarkResumeAfterSIGKILL(b *testing.B) {
	for name, alreadyUp := range successors {
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				times = append(times, timeResume(b, alreadyUp))
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op") // it would include the set-up
			b.ReportMetric(times[len(times)/2].Seconds(), "median-s")
			b.ReportMetric(times[len(times)-1].Seconds(), "max-s")
		})
	}
}

func timeResume(b *testing.B, alreadyUp bool) time.Duration {
	w := newWorld(b)
	victim := w.worker()
	run, _ := startUntil(w, threeSteps, struct{}{}, "b")
	again := w.gate("b")
	var successor *process
	if alreadyUp {
		successor = w.worker()
		// Otherwise every kill would fall just after the successor's first look at the leases.
		time.Sleep(rand.N(time.Second))
	}

	began := time.Now()
	victim.kill()
	if !alreadyUp {
		successor = w.worker()
	}
	testenv.Receive(w.Env, again.reached)
	took := time.Since(began)

	close(again.open)
	requireResult(w, run, "abc")
	successor.stop()
	// The clean-ups wait for the benchmark's end, and connections would run out before then.
	require.NoError(b, w.Client.Stop(w.Ctx))
	w.Pool.Close()
	return took
}
