//go:build long && unix

package bounds_test

import (
	"context"
	"crypto/rand"
	"flag"
	"runtime"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/seedtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

const mostGrowth = 12

var rounds = flag.Int("rounds", 3, "how often each size is measured")

// A cost is seconds, the megabytes allocated, and the most megabytes of heap and stacks at any moment.
type cost [3]float64

var units = [3]string{"s", "MB-allocated", "MB-peak"}

func measure(work func()) cost {
	runtime.GC()
	done, peak := make(chan struct{}), make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
		var most uint64
		for tick := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()+samples[1].Value.Uint64())
			select {
			case <-tick:
			case <-done:
				peak <- most
				return
			}
		}
	}()
	began := time.Now()
	allocated := allocatedBy(work)
	took := time.Since(began)
	close(done)
	return cost{took.Seconds(), float64(allocated) / 1e6, float64(<-peak) / 1e6}
}

// compare takes turns at some work and at ten times as much, so that noise falls on both, and checks their medians.
func compare(b *testing.B, small, large func()) {
	b.Helper()
	small() // connections and plans are made once
	var smalls, larges []cost
	for b.Loop() {
		for range *rounds {
			smalls, larges = append(smalls, measure(small)), append(larges, measure(large))
		}
	}
	for i, unit := range units {
		median := func(costs []cost) float64 {
			return slices.Sorted(slices.Values(pg.Pluck(costs, func(c cost) float64 { return c[i] })))[len(costs)/2]
		}
		at1, at10 := median(smalls), median(larges)
		b.ReportMetric(at1, unit+"/n")
		b.ReportMetric(at10, unit+"/10n")
		b.ReportMetric(at10/at1, unit+"-growth")
		assert.LessOrEqual(b, at10/at1, float64(mostGrowth), "from %.3f to %.3f %s", at1, at10, unit)
	}
	b.ReportMetric(0, "ns/op")
}

var (
	stepper  = engine.NewWorkflow[int, int]("stepper", engine.Queue("scale"))
	receiver = engine.NewWorkflow[int, int]("receiver", engine.Queue("scale"))
	buyer    = engine.NewWorkflow[int, int]("buyer", engine.Queue("scale"))
	pay      = engine.NewEffect[int, int]("pay", engine.Queue("scale-effects"))
)

// bench is a worker whose queues are not those of the seeded backlog.
type bench struct{ *testenv.Env }

func newBench(b *testing.B, history int) bench {
	b.Helper()
	r := testenv.New(b)
	if r.Ctx = b.Context(); history > 0 {
		seedtest.Fill(r, history)
	}
	repeat := func(fn func(*engine.Context) error) func(*engine.Context, int) (int, error) {
		return func(w *engine.Context, n int) (_ int, err error) {
			for i := 0; i < n && err == nil; i++ {
				err = fn(w)
			}
			return n, err
		}
	}
	r.WorkerWith(engine.Config{Retention: 90 * 24 * time.Hour}, func(e *engine.Engine) {
		stepper.Handle(e, repeat(func(w *engine.Context) error { return engine.Do(w, "step", func(context.Context) error { return nil }) }))
		receiver.Handle(e, repeat(func(w *engine.Context) error { return errOf(paid.Receive(w)) }))
		buyer.Handle(e, repeat(func(w *engine.Context) error { return errOf(pay.Call(w, "pay", 1)) }))
		pay.Handle(e, func(_ context.Context, n int) (int, error) { return n, nil })
	})
	return bench{r}
}

// finish starts runs at once, and waits for them all.
func (s bench) finish(wf *engine.Workflow[int, int], runs, input int) {
	all := make([]engine.RunInput[int], runs)
	for i := range all {
		all[i] = engine.RunInput[int]{ID: rand.Text(), Input: input}
	}
	started, err := wf.StartMany(s.Ctx, s.Client, all)
	require.NoError(s.T, err)
	for _, run := range slices.Backward(started) {
		s.await(run, input)
	}
}

func (s bench) await(run *engine.Run[int], want int) {
	got, err := run.Wait(s.Ctx)
	require.NoError(s.T, err)
	require.Equal(s.T, want, got)
}

func tenfold(b *testing.B, n int, work func(s bench, n int)) {
	b.Helper()
	s := newBench(b, 0)
	compare(b, func() { work(s, n) }, func() { work(s, 10*n) })
}

// Runs of one step each, all started together.
func BenchmarkTenTimesTheRuns(b *testing.B) {
	tenfold(b, 500, func(s bench, n int) { s.finish(stepper, n, 1) })
}

// Steps of one run.
func BenchmarkTenTimesTheSteps(b *testing.B) {
	tenfold(b, 500, func(s bench, n int) { s.finish(stepper, 1, n) })
}

// Waits of one run. Each signal is sent only once the run is parked, so every wait is a real park and wake.
func BenchmarkTenTimesTheWaits(b *testing.B) {
	tenfold(b, 50, func(s bench, n int) {
		run, err := receiver.Start(s.Ctx, s.Client, "", n)
		require.NoError(b, err)
		var parked int64 // the epoch of the claim that last parked it
		for range n {
			for last := parked; parked == last; time.Sleep(500 * time.Microsecond) {
				parked = testenv.Value[int64](s.Env, `SELECT CASE status WHEN 'waiting' THEN epoch ELSE $2 END FROM towpath.run WHERE tenant = 'default' AND id = $1`, run.ID(), last)
			}
			require.NoError(b, paid.Send(s.Ctx, s.Client, run.ID(), 1))
		}
		s.await(run, n)
	})
}

// Signals that reach one mailbox in one commit.
func BenchmarkTenTimesTheSignals(b *testing.B) {
	tenfold(b, 200, func(s bench, n int) {
		run, err := receiver.Start(s.Ctx, s.Client, "", n)
		require.NoError(b, err)
		require.NoError(b, pgx.BeginFunc(s.Ctx, s.Pool, func(tx pgx.Tx) (err error) {
			for i := 0; i < n && err == nil; i++ {
				err = paid.SendTx(s.Ctx, s.Client, tx, run.ID(), i)
			}
			return err
		}))
		s.await(run, n)
	})
}

// The same work beside 5,000 and 50,000 stored runs and effects: 500 runs with an effect each, two lists and a clean-up.
func BenchmarkTenTimesTheHistory(b *testing.B) {
	beside := func(history int) func() {
		s := newBench(b, history)
		return func() {
			s.finish(buyer, 500, 1)
			runs, _, err := s.Client.ListRuns(s.Ctx, engine.RunFilter{})
			require.NoError(b, err)
			effects, _, err := s.Client.ListEffects(s.Ctx, engine.EffectFilter{})
			require.NoError(b, err)
			require.Equal(b, []int{100, 100}, []int{len(runs), len(effects)})
			require.NoError(b, errOf(s.Client.CleanUp(s.Ctx)))
		}
	}
	compare(b, beside(5000), beside(50_000))
}
