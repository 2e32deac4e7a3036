//go:build unix

package worker_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestABusyWorkerHasTenConnectionsAtMostAndThenClosesWhatIsIdle(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Exec(`CREATE TABLE towpath.counter AS SELECT 0 AS n`)
	// Those outside the pools are named for the schema too.
	w.spawn([]string{"PGAPPNAME=" + w.Schema}, "--listen", "127.0.0.1:0").ready()
	const its = `SELECT count(*) FROM pg_stat_activity WHERE starts_with(application_name, $1)`
	peak := 0
	open := func() int {
		n := testenv.Value[int](w.Env, its, w.Schema)
		peak = max(peak, n)
		return n
	}
	untilCompleted := func(runs int) {
		w.Until("the runs have completed", func() bool {
			open()
			return testenv.Value[int](w.Env, `SELECT count(*) FROM towpath.runs WHERE status = 'completed'`) == runs
		})
	}

	// One TxStep holds the counter's row, and the others would take every connection that they could to wait for it.
	const each = 20
	_, holder := startUntil(w, counter, struct{}{}, "count")
	for i := range each {
		start(w, counter, "count-"+strconv.Itoa(i), struct{}{})
		start(w, threeSteps, "steps-"+strconv.Itoa(i), struct{}{})
	}
	w.Until("three more TxSteps have begun", func() bool {
		return testenv.Value[int](w.Env, its+` AND wait_event_type = 'Lock'`, w.Schema) >= 3
	})
	untilCompleted(each)
	close(holder.open)
	untilCompleted(2*each + 1)
	require.LessOrEqual(t, peak, 10)

	w.Until("the worker has closed idle connections", func() bool { return open() < peak })
}
