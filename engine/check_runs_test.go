package engine_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestCheckRunsGroupsRunsByCauseAndWritesNothing(t *testing.T) {
	f := newFlow(t)
	f.deploy(f.script("wait", "call charge", "wait"))
	for i := range 8 {
		f.start(strconv.Itoa(i))
		if i > 0 {
			f.send(strconv.Itoa(i), "")
		}
	}
	f.rest("7")
	acme := f.Client.Tenant("acme")
	_, err := engine.NewWorkflow[int, int]("dropped").Start(f.Ctx, acme, "orphan", 0)
	require.NoError(t, err)
	_, err = engine.NewWorkflow[int, int]("theirs", engine.Queue("theirs")).Start(f.Ctx, acme, "theirs", 0, engine.StartAt(time.Now().Add(never)))
	require.NoError(t, err)
	f.Worker(func(e *engine.Engine) {
		engine.NewWorkflow[int, int]("theirs", engine.Queue("theirs")).Handle(e, func(*engine.Context, int) (int, error) { return 0, nil })
	})

	e := f.EngineOn(pgtest.Pool(t, func(c *pgxpool.Config) { c.ConnConfig.RuntimeParams["default_transaction_read_only"] = "on" }), engine.Config{})
	f.handlers(f.script("wait", "call pay", "wait"))(e)
	calls, progress := len(f.notes()), ""
	check, err := e.CheckRuns(f.Ctx, func(done, total int) { progress = fmt.Sprint(done, " of ", total) })
	require.NoError(t, err)
	require.Equal(t, "10 of 10", progress)
	require.Equal(t, [2]int{9, 1}, [2]int{check.Checked, check.Skipped})
	require.False(t, check.Safe())
	require.Len(t, check.Findings, 2)
	renamed, orphaned := check.Findings[0], check.Findings[1]
	require.Equal(t, "would_block flow 7 5", fmt.Sprint(renamed.Outlook, " ", renamed.Workflow, " ", renamed.Runs, len(renamed.Examples)))
	require.Contains(t, renamed.Cause, `effect "charge"`)
	require.Equal(t, engine.OutlookWouldWaitForever, orphaned.Outlook)
	require.Equal(t, []engine.RunExample{{Tenant: "acme", ID: "orphan"}}, orphaned.Examples)
	require.Len(t, f.notes(), calls)

	check, err = e.Tenant("acme").CheckRuns(f.Ctx, nil)
	require.NoError(t, err)
	require.Equal(t, 1, check.Checked)
}

func TestCheckRunsSeesPastNewWorkThatReturnsNothing(t *testing.T) {
	f := newFlow(t)
	f.deploy(f.script("call charge", "wait"))
	f.park("r")
	require.Empty(t, f.forecast(f.script("step new", "sleep new", "call charge", "wait")))
	require.Contains(t, f.forecast(f.script("step new", "call pay", "wait")), "would_block")
	require.Equal(t, []string{"effect x"}, f.notes())
}

// BenchmarkCheckRuns reports the most heap in use, which must not grow with the number of runs.
func BenchmarkCheckRuns(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count, " runs of 20 entries"), func(b *testing.B) {
			r := testenv.New(b)
			register := func(e *engine.Engine) {
				flowWorkflow.Handle(e, func(w *engine.Context, _ string) (string, error) {
					for range 19 {
						_, _ = engine.Step(w, "price", func(context.Context) (invoiceV1, error) { return invoiceV1{"i", 1999}, nil })
					}
					return flowSignal.Receive(w)
				})
			}
			worker := r.Worker(register)
			_, err := flowWorkflow.StartMany(r.Ctx, worker, make([]engine.RunInput[string], count))
			require.NoError(b, err)
			r.Until("all wait", func() bool {
				return testenv.Value[int](r, `SELECT count(*) FROM towpath.run WHERE status = 'waiting'`) == count
			})
			require.NoError(b, worker.Stop(r.Ctx))
			e, peak := r.Engine(engine.Config{}), uint64(0)
			register(e)
			for b.Loop() {
				check, err := e.CheckRuns(r.Ctx, func(done, _ int) {
					if done%500 == 0 {
						var memory runtime.MemStats
						runtime.GC()
						runtime.ReadMemStats(&memory)
						peak = max(peak, memory.HeapAlloc)
					}
				})
				require.NoError(b, err)
				require.Equal(b, &engine.RunCheck{Checked: count, Findings: []engine.RunFinding{}}, check)
			}
			b.ReportMetric(float64(peak)/(1<<20), "live-MiB")
		})
	}
}
