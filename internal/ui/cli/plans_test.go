package cli

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func TestAPlanIsMovedOnByTheCommandsThatShowPrints(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	batch := engine.NewPlan[int, int]("batch")
	var funded atomic.Bool
	o.Worker(func(e *engine.Engine) {
		batch.Handle(e, func(_ context.Context, item int) (int, error) {
			if item == 20 {
				return 0, engine.Unknown(errors.New("no answer"))
			}
			return item + 1, nil
		}).Gate(func(_ context.Context, item int, _ []int) (checkpoint.Decision, error) {
			if item == 30 && !funded.Load() {
				return checkpoint.Pause("funding"), nil
			}
			return checkpoint.Go(), nil
		})
	})
	remedy := func(id string, status checkpoint.Status) []string {
		var d inspect.PlanDetail
		o.Until("the plan is "+string(status), func() bool {
			d = decode[inspect.PlanDetail](t, o.ok("plans", "show", id, "--json"))
			return d.Status == status
		})
		return strings.Fields(d.Remedy)[1:]
	}
	for id, items := range map[string][]int{"p": {10, 20, 30}, "q": {30}} {
		_, err := batch.Start(o.Ctx, o.Client, id, items)
		require.NoError(t, err)
	}
	remedy("q", checkpoint.Paused)
	require.Equal(t, "Plan q is now stopped, with 0 of 1 steps done.\n", o.ok("plans", "stop", "q", "--reason", "no longer wanted", "--actor", "dana"))
	o.ok("plans", "stop", "q", "--reason", "again") // it changes nothing, and so is not recorded
	o.run(2, "plans", "stop", "q", "--reason", "again", "--actor", " ")
	require.Regexp(t, `\nActions\nACTION .*\nstop +\S+ +dana +no longer wanted\n$`, o.ok("plans", "show", "q"))

	resolve := append(remedy("p", checkpoint.Unknown), "--as", "succeeded", "--result", "21")
	require.Regexp(t, `^ID .*\np +batch +unknown +1 of 3 .* no answer\n$`, o.ok("plans", "list", "--status", "unknown"))
	require.Contains(t, o.ok("plans", "show", "p"), "\nNext item\n20\n")
	require.Contains(t, o.fails(append(resolve, "--step", "0")...), "it is step 1")
	o.ok(resolve...)

	resume := remedy("p", checkpoint.Paused)
	require.Contains(t, o.fails(append(resume, "--revision", "1")...), "look at it again")
	funded.Store(true)
	stdout, _ := o.run(0, append(resume, "--wait")...)
	require.Equal(t, "Plan p is now completed, with 3 of 3 steps done.\n", stdout)
	require.Regexp(t, `\nResults\n0 +11\n1 +21\n2 +31\n\nResolutions\n.*\n1 +1 +succeeded +unknown -> pending `, o.ok("plans", "show", "p", "--results"))
	require.Regexp(t, `\nActions\nACTION .*\nresume +\S+ +`+osUser()+` +funding\n$`, o.ok("plans", "show", "p"))
	require.Contains(t, o.fails("plans", "stop", "p", "--reason", "late"), "already completed")
}

func TestTheDoctorWarnsOfAFlaggedPlanUntilItIsAcknowledged(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	batch := engine.NewPlan[int, int]("batch")
	o.Worker(func(e *engine.Engine) {
		batch.Handle(e, func(context.Context, int) (int, error) { return 0, engine.Unknown(errors.New("no answer")) })
	})
	plan, err := batch.Start(o.Ctx, o.Client, "p", []int{1})
	require.NoError(t, err)
	o.Until("the plan is unknown", func() bool {
		info, err := plan.Info(o.Ctx)
		return err == nil && info.Status == checkpoint.Unknown
	})
	o.ok("plans", "resolve", "p", "--step", "0", "--as", "dead-letter", "--evidence", "none", "--note", "given up")
	require.ErrorIs(t, o.Client.AcknowledgePlan(o.Ctx, "p", engine.Actor("dana"), engine.Reason("early")), engine.ErrConflict)
	require.NotContains(t, o.ok("doctor"), "1 flagged plan")

	stored, err := store.Of(o.Client).Plans.Load(o.Ctx, plans.Selector{PK: testenv.Value[int64](o.Env, `SELECT pk FROM towpath.plan`)})
	require.NoError(t, err)
	flagged, err := store.Of(o.Client).Plans.FlagSuccess(o.Ctx, stored, 0, 1, "inv-7")
	require.NoError(t, err)
	require.True(t, flagged)
	require.Contains(t, o.ok("doctor"), "1 flagged plan")
	readings, err := inspect.ReadGauges(o.Ctx, o.Client)
	require.NoError(t, err)
	require.Contains(t, readings, inspect.Reading{Gauge: "towpath.plans.stuck", Label: "status", Of: "flagged", Value: 1})

	for range 2 {
		o.ok("plans", "acknowledge", "p", "--reason", "credited")
	}
	require.NotContains(t, o.ok("doctor"), "1 flagged plan")
	require.Len(t, decode[inspect.PlanDetail](t, o.ok("plans", "show", "p", "--json")).Actions, 1)
}
