package engine_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func echoFlow(_ *engine.Context, in string) (string, error) { return in, nil }

func TestStartManyStartsAllInOneCommitAndReportsConflictsByPlace(t *testing.T) {
	f := newFlow(t)
	f.start("same")
	f.start("taken")
	all := []engine.RunInput[string]{{ID: "same", Input: "same"}, {ID: "taken", Input: "other"}, {Input: "generated"}, {ID: "twice"}, {ID: "twice"}}
	for n := range 1200 {
		all = append(all, engine.RunInput[string]{ID: strconv.Itoa(n)})
	}
	count := func() int { return testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.runs`) }

	_, err := flowWorkflow.StartMany(f.Ctx, f.Client, append(all, engine.RunInput[string]{ID: "bad\n"}))
	require.ErrorContains(t, err, "run 1206 of 1206")
	tx, err := f.Pool.Begin(f.Ctx)
	require.NoError(t, err)
	_, err = flowWorkflow.StartManyTx(f.Ctx, f.Client, tx, all[2:])
	require.NoError(t, err)
	require.NoError(t, tx.Rollback(f.Ctx))
	require.Equal(t, 2, count())

	started, err := flowWorkflow.StartMany(f.Ctx, f.Client, all)
	require.ErrorIs(t, err, engine.ErrConflict)
	require.Nil(t, started[1])
	require.Equal(t, []bool{false, true, true, false}, []bool{started[0].Created(), started[2].Created(), started[3].Created(), started[4].Created()})
	require.Equal(t, 1204, count())
	f.deploy(echoFlow)
	f.requireResult(started[2].ID(), "generated")
}

func TestADelayedStartWaitsForItsTimeWhateverArrivesMeanwhile(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		v, err := flowSignal.Receive(w)
		return fmt.Sprint(v, " ", !engine.Now(w).Before(w.ScheduledAt())), err
	})
	far := time.Now().Add(never).Truncate(time.Second)
	f.start("far", engine.StartAt(far))
	f.start("near", engine.StartAt(time.Now().Add(time.Second)))
	f.send("far", "early")
	f.send("near", "early")
	f.requireResult("near", "early true")
	f.Idle()
	require.True(t, f.Run("far", engine.RunPending).ScheduledAt.Equal(far))

	require.NoError(t, f.Client.CancelRun(f.Ctx, "far"))
	f.Run("far", engine.RunCancelled)
	require.Equal(t, []string{"go undelivered"}, f.events("far", "signal"))
}

func TestRunsAreTakenByPriorityFromTheirOwnQueue(t *testing.T) {
	f := newFlow(t)
	for _, priority := range []int{3, 1, 4, 2} {
		f.start(strconv.Itoa(priority), engine.Priority(priority), engine.Queue("slow"))
	}
	f.start("elsewhere", engine.Queue("unheard"))
	f.WorkerWith(engine.Config{Queues: map[string]int{"slow": 1}}, f.handlers(func(w *engine.Context, id string) (string, error) { return "", f.do(w, id) }))
	f.requireResult("4", "")
	require.Equal(t, []string{"1", "2", "3", "4"}, f.notes())
	f.Run("elsewhere", engine.RunPending)

	for _, bad := range []engine.StartOption{engine.Priority(5), engine.Queue("No Spaces"), engine.RunTimeout(-1), engine.StartAt(time.Unix(1<<50, 0))} {
		_, err := flowWorkflow.Start(f.Ctx, f.Client, "bad", "", bad)
		require.ErrorContains(t, err, "use ")
	}
}

func TestListRunsFiltersAndPages(t *testing.T) {
	f := newFlow(t)
	f.deploy(echoFlow)
	for n := range 5 {
		f.start(fmt.Sprint("done-", n))
		f.requireResult(fmt.Sprint("done-", n), fmt.Sprint("done-", n))
	}
	f.start("d%_", engine.StartAt(time.Now().Add(never)))
	_, err := flowChild.Start(f.Ctx, f.Client, "other workflow", "")
	require.NoError(t, err)
	_, err = flowWorkflow.Start(f.Ctx, f.Client.Tenant("acme"), "other tenant", "")
	require.NoError(t, err)
	third := f.Run("done-3", engine.RunCompleted).CreatedAt

	list := func(filter engine.RunFilter) string {
		var pages []string
		for {
			page, next, err := f.Client.ListRuns(f.Ctx, filter)
			require.NoError(t, err)
			var ids []string
			for _, run := range page {
				ids = append(ids, run.ID)
			}
			if pages = append(pages, strings.Join(ids, ",")); next == "" {
				return strings.Join(pages, " | ")
			}
			filter.Cursor = next
		}
	}
	require.Equal(t, "other workflow,d%_,done-4 | done-3,done-2,done-1 | done-0", list(engine.RunFilter{Limit: 3}))
	require.Equal(t, "other workflow | d%_", list(engine.RunFilter{Statuses: []engine.RunStatus{engine.RunPending, engine.RunFailed}, Limit: 1}))
	require.Equal(t, "other workflow", list(engine.RunFilter{Workflow: "flow.child"}))
	require.Equal(t, "d%_", list(engine.RunFilter{IDPrefix: "d%"}))
	require.Equal(t, "done-4,done-3", list(engine.RunFilter{IDPrefix: "done", CreatedAfter: third}))
	require.Equal(t, "done-2,done-1,done-0", list(engine.RunFilter{CreatedBefore: third}))

	for _, bad := range []engine.RunFilter{{Cursor: "x"}, {Limit: 1001}, {Statuses: []engine.RunStatus{"done"}}, {IDPrefix: "\x00"}} {
		_, _, err := f.Client.ListRuns(f.Ctx, bad)
		require.ErrorIs(t, err, engine.NewError("invalid", ""))
	}
}
