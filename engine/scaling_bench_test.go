package engine_test

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// BenchmarkWaitsInOneRun compares a run with 10,000 waits to one with 1,000.
// Each signal is sent only once the run is parked, so every wait is a real park and wake.
func BenchmarkWaitsInOneRun(b *testing.B) {
	r := testenv.New(b)
	waiter := engine.NewWorkflow[int, int]("waiter")
	e := r.Worker(func(e *engine.Engine) {
		waiter.Handle(e, func(w *engine.Context, waits int) (int, error) {
			for range waits {
				if _, err := flowSignal.Receive(w); err != nil {
					return 0, err
				}
			}
			return waits, nil
		})
	})
	cost := func(waits int) time.Duration {
		began := time.Now()
		run, err := waiter.Start(b.Context(), e, "", waits)
		require.NoError(b, err)
		var parked int64 // the epoch of the claim that last parked it
		for range waits {
			for last := parked; parked == last; time.Sleep(200 * time.Microsecond) {
				parked = testenv.Value[int64](r, `SELECT CASE status WHEN 'waiting' THEN epoch ELSE $2 END FROM towpath.run WHERE tenant = 'default' AND id = $1`, run.ID(), last)
			}
			require.NoError(b, flowSignal.Send(b.Context(), e, run.ID(), ""))
		}
		got, err := run.Wait(b.Context())
		require.NoError(b, err)
		require.Equal(b, waits, got)
		return time.Since(began)
	}
	for b.Loop() {
		short, long := cost(1000), cost(10_000)
		b.ReportMetric(short.Seconds(), "s/1000-waits")
		b.ReportMetric(long.Seconds(), "s/10000-waits")
		b.ReportMetric(float64(long)/float64(short), "ratio")
		require.LessOrEqual(b, long, 12*short)
	}
}

// BenchmarkSleepingRuns reports what 100,000 sleeping runs add to the worker that put them to sleep.
func BenchmarkSleepingRuns(b *testing.B) {
	const runs = 100_000
	for b.Loop() {
		r := testenv.New(b)
		r.Worker(func(e *engine.Engine) {
			flowWorkflow.Handle(e, func(w *engine.Context, _ string) (string, error) { return "", engine.Sleep(w, "long", never) })
		})
		// The least of several readings, since polls come and go.
		footprint := func() (goroutines int, heap float64) {
			r.Idle()
			goroutines = runtime.NumGoroutine()
			for range 50 {
				time.Sleep(20 * time.Millisecond)
				goroutines = min(goroutines, runtime.NumGoroutine())
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return goroutines, float64(stats.HeapAlloc) / 1e6
		}
		sleep := func(from, to int) {
			var all []engine.RunInput[string]
			for n := from; n < to; n++ {
				all = append(all, engine.RunInput[string]{ID: strconv.Itoa(n)})
			}
			_, err := flowWorkflow.StartMany(r.Ctx, r.Client, all)
			require.NoError(b, err)
			r.Run(strconv.Itoa(to-1), engine.RunWaiting)
		}

		// By then River's leader has started its own goroutines.
		r.Until("River has a leader", func() bool { return testenv.Value[bool](r, `SELECT EXISTS (SELECT FROM towpath.river_leader)`) })
		time.Sleep(5 * time.Second)
		goroutines, heap := footprint()
		for from := 0; from < runs; from += 10_000 {
			sleep(from, from+10_000)
		}
		goroutinesAfter, heapAfter := footprint()
		require.Equal(b, runs, testenv.Value[int](r, `SELECT count(*) FROM towpath.runs WHERE status = 'waiting'`))
		b.ReportMetric(float64(goroutinesAfter-goroutines), "goroutines-added")
		b.ReportMetric(heapAfter-heap, "MB-added")
		require.LessOrEqual(b, goroutinesAfter, goroutines)
	}
}
