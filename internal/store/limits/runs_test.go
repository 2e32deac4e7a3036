package limits_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestRunsPastTheLimitWaitWithNoJobAndSayWhy(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("a/1", "a/2")
	r.Exec(`SELECT towpath.start_workflow('flow', id, to_json(id)) FROM unnest(ARRAY['a/3', 'a/4', 'b/1']) id`)
	_, err := plainFlow.Start(r.Ctx, r.Client.Tenant("other"), "a/9", "a/9")
	require.NoError(t, err)
	r.work(perKey(2))
	r.begin("a/1", "a/2", "b/1", "a/9")

	held := r.Run("a/3", engine.RunPending)
	require.Equal(t, `waiting for its turn under the limit of "flow" for key "a"`, held.Note)
	require.Zero(t, held.StartedAt)
	require.Zero(t, r.count(liveJobs))

	r.tell("a/4", "done") // news gives it no turn, and is kept
	r.begin()
	r.tell("a/2", "done")
	r.begin("a/3")
	require.Empty(t, r.Run("a/3", engine.RunWaiting).Note)
	r.tell("a/1", "fail")
	r.begin("a/4")
	r.Run("a/4", engine.RunCompleted)
	r.tell("a/3", "done")
	r.untilCount(2, `towpath.line`) // those of b, and of the other tenant
}

func TestRunsOfAKeyBeginInTheOrderOfTheirStarts(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	var mu sync.Mutex
	got, want := map[string][]string{}, map[string][]string{}
	var all []engine.RunInput[string]
	for i := range 300 { // more than a worker lines up at once
		id := fmt.Sprintf("%d/%d", i%10, i)
		all, want[keyOf(id)] = append(all, engine.RunInput[string]{ID: id, Input: id}), append(want[keyOf(id)], id)
	}
	for range 2 {
		r.Worker(func(e *engine.Engine) {
			perKey(1).Handle(e, func(_ *engine.Context, id string) (string, error) {
				mu.Lock()
				defer mu.Unlock()
				got[keyOf(id)] = append(got[keyOf(id)], id)
				return id, nil
			})
		})
	}
	_, err := plainFlow.StartMany(r.Ctx, r.Client, all)
	require.NoError(t, err)
	r.untilCount(len(all), `towpath.runs WHERE status = 'completed'`)
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, want, got)
	require.Zero(t, r.count(`towpath.line`))
}

func TestRunDoesNotOvertakeOneWhoseJobIsLateOrWhoseRowIsLocked(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("a/1", "a/2", "b/1")
	r.Exec(`UPDATE towpath.river_job SET scheduled_at = now() + interval '1 h' WHERE id = (SELECT job_id FROM towpath.run WHERE id = 'a/1')`)
	release := r.hold(`SELECT FROM towpath.run WHERE id = 'a/1' FOR UPDATE`)
	r.work(perKey(1))
	require.Equal(t, "b/1", testenv.Receive(r.Env, r.began))
	release()
	r.begin()
	require.NotEmpty(t, r.Run("a/2", engine.RunPending).Note)
	r.Exec(`UPDATE towpath.river_job SET scheduled_at = now() WHERE state = 'available'`)
	r.begin("a/1")
}

func TestLockedLineHoldsUpOnlyItsOwnKey(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(perKey(1))
	r.start("a/1")
	r.begin("a/1")
	release := r.hold(`SELECT FROM towpath.line FOR UPDATE`)
	r.tell("a/1", "done")
	r.start("a/2", "b/1")
	require.Equal(t, "b/1", testenv.Receive(r.Env, r.began))
	r.tell("b/1", "done")
	r.Run("b/1", engine.RunCompleted)
	release()
	r.begin("a/2")
}

func TestHeldRunEndsWithoutRunningOrFreeingATurn(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("a/1", "a/cancelled", "a/terminated")
	_, err := plainFlow.Start(r.Ctx, r.Client, "a/late", "a/late", engine.RunTimeout(time.Hour))
	require.NoError(t, err)
	r.start("a/2", "a/3")
	r.work(perKey(1))
	r.begin("a/1")

	require.NoError(t, r.Client.CancelRun(r.Ctx, "a/cancelled"))
	require.NoError(t, r.Client.TerminateRun(r.Ctx, "a/terminated"))
	r.skip(2 * time.Hour)
	r.Run("a/cancelled", engine.RunCancelled)
	require.ErrorIs(t, r.Run("a/late", engine.RunCancelled).Error, engine.ErrTimeout)
	r.begin()

	require.NoError(t, r.Client.TerminateRun(r.Ctx, "a/1"))
	r.begin("a/2")
	require.NoError(t, r.Client.CancelRun(r.Ctx, "a/2"))
	r.begin("a/3")
}

func TestHeldRunWhoseCancellationIsInterruptedStillRunsNoCode(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("a/1", "a/2")
	r.Worker(func(e *engine.Engine) {
		perKey(1).Handle(e, func(w *engine.Context, id string) (string, error) {
			r.began <- id
			return verdict.Receive(w)
		})
	})
	r.begin("a/1")
	// As a worker leaves it that claimed it, and died.
	r.Exec(`UPDATE towpath.run SET status = 'running', epoch = 1, owner = 'dead', cancelled = true WHERE id = 'a/2'`)
	r.Run("a/2", engine.RunCancelled)
	r.begin()
}

func TestLateRequestForATurnLeavesACancelledRunItsJob(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("a/1")
	first := r.work(perKey(1))
	r.begin("a/1")
	require.NoError(t, first.Stop(r.Ctx))
	// One worker read the run and stalled. Another claimed it to cancel it, and handed it back.
	r.start("a/2")
	r.Exec(`UPDATE towpath.run SET epoch = 1, cancelled = true WHERE id = 'a/2'`)
	r.Exec(`SELECT towpath.join_lines(l.kind, ARRAY[r.pk], ARRAY[l.id], ARRAY[l.name], '{waiting}') FROM towpath.line l, towpath.run r WHERE r.id = 'a/2'`)
	require.Equal(t, 1, r.count(liveJobs))
	r.work(perKey(1))
	r.Run("a/2", engine.RunCancelled)
}

func TestWorkThatIsRoutedWhileItWaitsGetsItsSettingsAndItsTimer(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("a/1")
	r.Enqueue(plainEffect, "b/1")
	tx, err := pgtest.Pool(t).Begin(r.Ctx)
	require.NoError(t, err)
	defer tx.Rollback(r.Ctx)
	_, err = tx.Exec(r.Ctx, r.SQL(`SELECT towpath.start_workflow('flow', 'a/2', '"a/2"'), towpath.enqueue_effect('call', 'b/2', '"b/2"')`))
	require.NoError(t, err)
	r.work(engine.NewWorkflow[string, string]("flow", engine.AtOnce(1), engine.RunTimeout(time.Hour)))
	p := r.provide(limitedEffect(engine.AtOnce(1), engine.Priority(3)))
	require.Equal(t, "a/1", testenv.Receive(r.Env, r.began))
	first := r.next(p, "b/1")
	require.NoError(t, tx.Commit(r.Ctx))
	r.untilCount(1, `towpath.run WHERE turn = 'waiting'`)
	r.Effect("b/2", engine.EffectHeld)

	r.Exec(`SELECT towpath.reroute(10)`)
	r.untilCount(0, `towpath.unrouted`)
	require.Equal(t, 1, r.count(`towpath.effect WHERE id = 'b/2' AND priority = 3 AND job_id IS NULL`))
	require.Equal(t, 1, r.count(`towpath.run WHERE id = 'a/2' AND due_at = deadline AND job_id IS NOT NULL`))
	first.Succeed("")
	r.next(p, "b/2").Succeed("")
	r.Effect("b/2", engine.EffectSucceeded)
	r.skip(2 * time.Hour)
	require.ErrorIs(t, r.Run("a/2", engine.RunCancelled).Error, engine.ErrTimeout)
}

func TestBlockedOrContinuedRunKeepsItsTurnAndAFailedOneQueuesAgain(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("a/1", "a/2", "b/1", "b/2")
	r.work(perKey(1))
	r.begin("a/1", "b/1")
	r.tell("b/1", "panic")
	r.Run("b/1", engine.RunBlocked)
	require.NoError(t, r.Client.RetryRun(r.Ctx, "b/1"))
	r.Run("b/1", engine.RunBlocked)
	r.tell("a/1", "continue")
	r.begin("other/a/1")

	r.tell("a/1", "done")
	r.begin("a/2")
	r.tell("a/2", "fail")
	r.Run("a/2", engine.RunFailed)
	r.start("a/3")
	r.begin("a/3")
	require.NoError(t, r.Client.RetryRun(r.Ctx, "a/2"))
	r.begin()
	require.Contains(t, r.Run("a/2", engine.RunPending).Note, "waiting for its turn")
	r.tell("a/3", "done")
	r.Run("a/2", engine.RunFailed)
}

func TestChildrenAndDelayedRunsJoinWhenTheyAreDue(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	_, err := plainFlow.Start(r.Ctx, r.Client, "a/later", "a/later", engine.StartAt(time.Now().Add(time.Hour)))
	require.NoError(t, err)
	r.work(perKey(1))
	parent := engine.NewWorkflow[string, string]("parent", engine.Queue("parents"))
	r.Worker(func(e *engine.Engine) {
		parent.Handle(e, func(w *engine.Context, _ string) (string, error) {
			plainFlow.Child(w, "first", "a/1", engine.ChildID("a/1"))
			return plainFlow.Child(w, "second", "a/2", engine.ChildID("a/2")).Get(w)
		})
	})
	_, err = parent.Start(r.Ctx, r.Client, "p", "")
	require.NoError(t, err)
	r.Run("p", engine.RunWaiting)
	r.begin("a/1")
	r.skip(2 * time.Hour)
	r.tell("a/1", "done")
	r.begin("a/2")
	r.tell("a/2", "done")
	r.begin("a/later")
}

func TestRunWithNoKeyBlocksAndTakesNoTurn(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	_, err := engine.NewWorkflow[int, string]("flow").Start(r.Ctx, r.Client, "number", 7)
	require.NoError(t, err)
	odd := "\x00" + strings.Repeat("é", 5000)
	for _, id := range []string{"odd-1", "odd-2"} {
		_, err = plainFlow.Start(r.Ctx, r.Client, id, odd)
		require.NoError(t, err)
	}
	r.start("a/bad", "a/1")
	first := r.work(engine.NewWorkflow[string, string]("flow", engine.AtOnce(1)).PerKey(func(id string) string {
		if id == "a/bad" {
			panic("no key")
		}
		return keyOf(id)
	}))
	r.begin("a/1", odd)
	require.Contains(t, r.Run("odd-2", engine.RunPending).Note, `for key "\x00éé`)
	require.ErrorContains(t, r.Run("number", engine.RunBlocked).Error, "cannot be worked out from its input")
	require.ErrorContains(t, r.Run("a/bad", engine.RunBlocked).Error, "panicked: no key")

	require.NoError(t, first.Stop(r.Ctx))
	r.work(perKey(1))
	require.NoError(t, r.Client.RetryRun(r.Ctx, "a/bad"))
	r.begin()
	r.tell("a/1", "done")
	r.begin("a/bad")
}

func TestChangedLimitAppliesToRunsThatAlreadyWait(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("1", "2", "3", "4", "5", "6")
	for _, deploy := range []struct {
		opts  []engine.WorkflowOption
		end   []string
		begin []string
	}{
		{[]engine.WorkflowOption{engine.AtOnce(1)}, nil, []string{"1"}},
		{[]engine.WorkflowOption{engine.AtOnce(3)}, nil, []string{"2", "3"}},
		{[]engine.WorkflowOption{engine.AtOnce(2)}, []string{"1", "2"}, []string{"4"}},
		{nil, nil, []string{"5", "6"}},
	} {
		e := r.work(engine.NewWorkflow[string, string]("flow", deploy.opts...))
		for _, id := range deploy.end {
			r.tell(id, "done")
		}
		r.begin(deploy.begin...)
		require.NoError(t, e.Stop(r.Ctx))
	}
}

func TestCleanUpFreesTheTurnOfARunThatWasDeletedByHand(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.start("a/1", "a/2")
	r.work(perKey(1))
	r.begin("a/1")
	r.Exec(`DELETE FROM towpath.run WHERE id = 'a/1'`)
	_, err := r.Client.CleanUp(r.Ctx)
	require.NoError(t, err)
	r.begin("a/2")
}

func TestStartNamesABadLimit(t *testing.T) {
	t.Parallel()
	e, err := engine.New(pgtest.Pool(t), engine.Config{})
	require.NoError(t, err)
	flow := func(*engine.Context, string) (string, error) { return "", nil }
	call := func(context.Context, string) (string, error) { return "", nil }
	engine.NewWorkflow[string, string]("zero", engine.AtOnce(0)).Handle(e, flow)
	engine.NewWorkflow[string, string]("keyed").PerKey(keyOf).Handle(e, flow)
	engine.NewWorkflow[string, string]("nil", engine.AtOnce(1)).PerKey(nil).Handle(e, flow)
	engine.NewEffect[string, string]("twice", engine.AtOnce(1)).PerKey(keyOf).PerKey(keyOf).Handle(e, call)
	engine.NewEffect[string, string]("many", engine.AtOnce(10_001)).Handle(e, call)
	engine.NewEffect[string, string]("unitless", engine.Rate{Attempts: 5, Per: 60}).Handle(e, call)
	engine.NewEffect[string, string]("two rates", engine.Rate{Attempts: 5, Per: time.Second}, engine.Rate{Attempts: 99, Per: time.Hour}).Handle(e, call)
	engine.NewWorkflow[string, string]("two numbers", engine.AtOnce(100), engine.AtOnce(1)).PerKey(keyOf).Handle(e, flow)
	err = e.Start(t.Context())
	for _, text := range []string{
		`"zero": AtOnce is 0`, `"keyed": PerKey has no limit`, `"nil": PerKey takes a function`, `"twice": PerKey takes a function`,
		`"many": AtOnce is 10001`, `"unitless": its Rate is 5 per 60ns`,
		`"two rates": it has more than one Rate`, `"two numbers": it has more than one AtOnce`,
	} {
		require.ErrorContains(t, err, text)
	}
}
