package engine_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

var byAnn = []engine.OperatorOption{engine.Actor("ann"), engine.Reason("ticket 7")}

func recordedActions(env *testenv.Env) []string {
	return testenv.Value[[]string](env, `SELECT ARRAY(SELECT concat_ws(', ', action, actor, reason) FROM towpath.action ORDER BY pk)`)
}

func TestListPlansFiltersAndPagesWithinATenant(t *testing.T) {
	f := newFlow(t)
	for _, id := range []string{"a-1", "a-2", "b-1"} {
		_, err := shoutPlan.Start(f.Ctx, f.Client, id, []string{"x"})
		require.NoError(t, err)
	}
	require.NoError(t, shoutPlan.Attach(f.Client, "b-1").Stop(f.Ctx, "not wanted"))
	list := func(e *engine.Engine, filter engine.PlanFilter) (ids []string, next string) {
		page, next, err := e.ListPlans(f.Ctx, filter)
		require.NoError(t, err)
		for _, p := range page {
			ids = append(ids, p.ID)
		}
		return ids, next
	}

	ids, next := list(f.Client, engine.PlanFilter{IDPrefix: "a-", Limit: 1})
	require.Equal(t, []string{"a-2"}, ids)
	ids, next = list(f.Client, engine.PlanFilter{IDPrefix: "a-", Limit: 1, Cursor: next})
	require.Equal(t, []string{"a-1"}, ids)
	require.Empty(t, next)
	ids, _ = list(f.Client, engine.PlanFilter{Statuses: []checkpoint.Status{checkpoint.Stopped}})
	require.Equal(t, []string{"b-1"}, ids)
	ids, _ = list(f.Client.Tenant("acme"), engine.PlanFilter{})
	require.Empty(t, ids)
	_, _, err := f.Client.ListPlans(f.Ctx, engine.PlanFilter{Statuses: []checkpoint.Status{"done"}})
	require.ErrorIs(t, err, engine.ErrInvalid)
}

func TestDiscardSignalUnblocksARunForItsRetry(t *testing.T) {
	f, count := newFlow(t), engine.NewWorkflow[int, int]("count")
	f.Worker(func(e *engine.Engine) {
		count.Handle(e, func(w *engine.Context, _ int) (int, error) { return engine.NewSignal[int]("n").Receive(w) })
	})
	run, err := count.Start(f.Ctx, f.Client, "r", 0)
	require.NoError(t, err)
	_, err = f.Client.DiscardSignal(f.Ctx, "r")
	require.ErrorIs(t, err, engine.ErrConflict)

	require.NoError(t, engine.NewSignal[string]("n").Send(f.Ctx, f.Client, "r", "seven"))
	f.Run("r", engine.RunBlocked)
	f.Exec(`SELECT towpath.send_signal('r', 'n', '7'::text)`)
	_, err = f.Client.Tenant("acme").DiscardSignal(f.Ctx, "r")
	require.ErrorIs(t, err, engine.ErrNotFound)
	dropped, err := f.Client.DiscardSignal(f.Ctx, "r", byAnn...)
	require.NoError(t, err)
	require.Equal(t, engine.DiscardedSignal{Mailbox: "n", Value: []byte(`"seven"`)}, dropped)
	require.Equal(t, []string{`discard n, ann, ticket 7; its value was "seven"`}, recordedActions(f.Env))

	require.NoError(t, f.Client.RetryRun(f.Ctx, "r"))
	n, err := run.Wait(f.Ctx)
	require.NoError(t, err)
	require.Equal(t, 7, n)
}

func TestAcknowledgeRunRecordsOnceThatAFailedCompensationWasDealtWith(t *testing.T) {
	f := newFlow(t)
	order, charge, provider := engine.NewWorkflow[int, int]("order"), engine.NewEffect[string, string]("charge"), f.Provider()
	f.Worker(func(e *engine.Engine) {
		charge.Handle(e, provider.Execute).Compensate(provider.Undo)
		order.Handle(e, func(w *engine.Context, _ int) (int, error) {
			_, err := charge.Call(w, "charge", "card", engine.CompensateOnFailure)
			return 0, errors.Join(err, errors.New("out of stock"))
		})
	})
	_, err := order.Start(f.Ctx, f.Client, "r", 0)
	require.NoError(t, err)
	require.ErrorIs(t, f.Client.AcknowledgeRun(f.Ctx, "r"), engine.ErrConflict)
	provider.Next().Succeed("ch_1")
	provider.Next().Fail(engine.Permanent(errors.New("no refunds")))
	f.Run("r", engine.RunFailed)

	require.ErrorIs(t, f.Client.Tenant("acme").AcknowledgeRun(f.Ctx, "r"), engine.ErrNotFound)
	require.NoError(t, f.Client.AcknowledgeRun(f.Ctx, "r", byAnn...))
	require.NoError(t, f.Client.AcknowledgeRun(f.Ctx, "r", engine.Actor("bob")))
	require.Equal(t, []string{"acknowledge, ann, ticket 7"}, recordedActions(f.Env))
}

func TestAcknowledgePlanRecordsOnceThatALateSuccessWasDealtWith(t *testing.T) {
	f, release := newFlow(t), make(chan struct{})
	worker := f.Worker(func(e *engine.Engine) { shoutPlan.Handle(e, f.deaf(release)) })
	_, err := shoutPlan.Start(f.Ctx, f.Client, "p", []string{"slow"})
	require.NoError(t, err)
	f.untilNoted("slow")
	require.NoError(t, testenv.Interrupt(worker))
	f.plan("p", checkpoint.Unknown)
	f.resolvePlan(0, reconcile.DeadLetter, "")
	require.ErrorIs(t, f.Client.AcknowledgePlan(f.Ctx, "p"), engine.ErrConflict)

	close(release)
	f.Until("the late success can be acknowledged", func() bool { return f.Client.AcknowledgePlan(f.Ctx, "p", byAnn...) == nil })
	require.NoError(t, f.Client.AcknowledgePlan(f.Ctx, "p", engine.Actor("bob")))
	require.ErrorIs(t, f.Client.Tenant("acme").AcknowledgePlan(f.Ctx, "p"), engine.ErrNotFound)
	require.Equal(t, []string{"acknowledge, ann, ticket 7"}, recordedActions(f.Env))
}

func TestLiftApprovalNeedsAReasonAndIsNotOneTenantsToDo(t *testing.T) {
	f := newFlow(t)
	tool, provider := engine.NewEffect[string, string]("tool"), f.Provider()
	asking := f.Worker(func(e *engine.Engine) {
		tool.Handle(e, provider.Execute)
		e.AuthorizeEffects(func(context.Context, engine.EffectRequest) (engine.Approval, error) {
			return engine.Approval{}, errors.New("no")
		})
	})
	require.ErrorIs(t, f.Client.LiftApproval(f.Ctx, "tool", byAnn...), engine.ErrConflict)
	require.NoError(t, asking.Stop(f.Ctx))
	f.Worker(func(e *engine.Engine) { tool.Handle(e, provider.Execute) })
	f.Enqueue(tool, "t")
	f.Effect("t", engine.EffectHeld)

	require.ErrorIs(t, f.Client.LiftApproval(f.Ctx, "tool"), engine.ErrInvalid)
	require.ErrorIs(t, f.Client.Tenant("default").LiftApproval(f.Ctx, "tool", byAnn...), engine.ErrInvalid)
	require.ErrorIs(t, f.Client.LiftApproval(f.Ctx, "tol", byAnn...), engine.ErrNotFound)
	provider.NoMore()
	require.NoError(t, f.Client.LiftApproval(f.Ctx, "tool", byAnn...))
	provider.Next().Succeed("done")
	f.Effect("t", engine.EffectSucceeded)
	require.Equal(t, "tool, ann, ticket 7", testenv.Value[string](f.Env, `SELECT concat_ws(', ', name, actor, reason) FROM towpath.approval_lift`))
}
