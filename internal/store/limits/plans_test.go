package limits_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

var plainPlan = engine.NewPlan[string, string]("batch")

func (r env) workPlans(execute func(context.Context, string) (string, error), opts ...engine.PlanOption) *engine.Engine {
	return r.Worker(func(e *engine.Engine) {
		engine.NewPlan[string, string]("batch", opts...).Handle(e, execute).
			Gate(func(_ context.Context, next string, _ []string) (checkpoint.Decision, error) {
				if next == "pause" {
					return checkpoint.Pause("funding"), nil
				}
				return checkpoint.Go(), nil
			})
	})
}

func (r env) startPlan(id string, items ...string) *engine.PlanRef[string] {
	r.T.Helper()
	ref, err := plainPlan.Start(r.Ctx, r.Client, id, items)
	require.NoError(r.T, err)
	return ref
}

const waitingPlans = `towpath.plan WHERE status = 'pending' AND turn = 'waiting' AND job_id IS NULL AND note LIKE '%limit of "batch"'`

func TestPlansStepsKeepToAtOnceAcrossWorkers(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	var mu sync.Mutex
	var now, most, calls int
	full := make(chan struct{})
	execute := func(_ context.Context, in string) (string, error) {
		mu.Lock()
		now, calls = now+1, calls+1
		most = max(most, now)
		if calls == 2 {
			close(full)
		}
		mu.Unlock()
		<-full
		time.Sleep(time.Millisecond) // so that a third would overlap
		mu.Lock()
		defer mu.Unlock()
		now--
		return in, nil
	}
	r.workPlans(execute, engine.AtOnce(2))
	r.workPlans(execute, engine.AtOnce(2))
	var refs []*engine.PlanRef[string]
	for _, steps := range []int{40, 40, 4, 4, 4, 4} { // the long ones wait for their turns in memory, and the short ones as rows
		refs = append(refs, r.startPlan("", make([]string, steps)...))
	}
	for _, ref := range refs {
		_, err := ref.Wait(r.Ctx)
		require.NoError(t, err)
	}
	require.Equal(t, []int{2, 96}, []int{most, calls})
	require.Zero(t, r.count(`towpath.plan WHERE turn IS NOT NULL`)+r.count(`towpath.line`))
}

func TestAPlanPassesItsTurnOnHoweverItsStepEnds(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	p := r.Provider()
	r.workPlans(p.Execute, engine.AtOnce(1))
	r.startPlan("first", "first")
	call := p.Next()
	for i, id := range []string{"pause", "stopped", "backs off", "fails", "lost", "last"} {
		r.startPlan(id, id)
		r.untilCount(i+1, waitingPlans)
	}
	require.NoError(t, plainPlan.Attach(r.Client, "stopped").Stop(r.Ctx, "not wanted"))
	r.Exec(`SELECT towpath.add_job('towpath_plan', pk, queue, priority, towpath.clock()) FROM towpath.plan`) // duplicates jump no line

	_, err := plainPlan.Start(r.Ctx, r.Client.Tenant("other"), "", []string{"another tenant's"})
	require.NoError(t, err)
	other := p.Next()
	require.Equal(t, "other", other.Tenant)
	other.Succeed("")

	next := func(want string) {
		t.Helper()
		call = p.Next()
		require.Equal(t, want, call.PlanID)
	}
	call.Fail(testenv.ErrNoAnswer)
	next("backs off")
	call.Fail(engine.RetryAfter(errors.New("busy"), time.Hour))
	next("fails")
	call.Fail(engine.Permanent(errors.New("no")))
	next("lost")
	lost := call
	r.Exec(`UPDATE towpath.plan SET owner = 'a worker with no lease' WHERE id = 'lost'`)
	next("last")
	call.Succeed("")
	lost.Succeed("")
	p.NoMore()
	require.Zero(t, r.count(`towpath.plan WHERE turn IS NOT NULL`)+r.count(`towpath.line`))
}

func TestPlansStepsKeepToARateAcrossWorkers(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	p := r.Provider()
	hourly := engine.Rate{Attempts: 2, Per: time.Hour}
	r.workPlans(p.Execute, hourly, testenv.QuickRetry)
	r.workPlans(p.Execute, hourly, testenv.QuickRetry)
	first := r.startPlan("first", "a", "b")
	p.Next().Fail(engine.NotApplied(errors.New("busy"))) // a retry counts too
	p.Next().Succeed("a")
	r.untilCount(1, `towpath.plan WHERE status = 'pending' AND due_at > towpath.clock() + interval '50 min'`)
	second := r.startPlan("second", "c", "d")
	r.untilCount(1, waitingPlans)
	p.NoMore()

	r.skip(time.Hour)
	r.Exec(`UPDATE towpath.river_job SET state = 'available', scheduled_at = now() WHERE id IN (SELECT job_id FROM towpath.plan)`)
	p.Next().Succeed("")
	p.Next().Succeed("")
	_, err := first.Wait(r.Ctx)
	require.NoError(t, err)
	r.untilCount(1, `towpath.plan WHERE status = 'pending' AND due_at > towpath.clock() + interval '50 min'`)
	p.NoMore()

	r.workPlans(p.Execute) // the limit is removed, also for the plan whose turn had its time
	p.Next().Succeed("")
	_, err = second.Wait(r.Ctx)
	require.NoError(t, err)
}
