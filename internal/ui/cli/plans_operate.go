package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/reconcile"
)

type planChange func(context.Context, *engine.Engine, *engine.PlanInfo) error

// changesPlan makes cmd apply a change to the plan that it names. Prepare checks the flags, before anything connects.
func (g *globals) changesPlan(cmd *cobra.Command, from, good []string, prepare func() (planChange, error)) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = oneID("the plan id"), g.completeIDs(planKind.ids, from...)
	wait := addWaitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		change, err := prepare()
		if err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			plan, err := e.GetPlan(ctx, args[0])
			if err != nil {
				return err
			}
			if err := change(ctx, e, plan); err != nil {
				return fmt.Errorf("%s %q: %w", cmd.Name(), plan.ID, err)
			}
			return planKind.awaitAccepted(ctx, e, wait, plan.ID, good, func(p *engine.PlanInfo) error {
				return say(g, cmd.OutOrStdout(), p, "Plan %s is now %s, with %s steps done.", p.ID, p.Status, planProgress(*p))
			})
		})
	}
	return cmd
}

func attachPlan(e *engine.Engine, p *engine.PlanInfo) *engine.PlanRef[json.RawMessage] {
	return engine.NewPlan[json.RawMessage, json.RawMessage](p.Plan).Attach(e, p.ID)
}

func newPlansResumeCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume ID --revision N --reason REASON",
		Short:   "Let a paused plan go on; its gate is asked again",
		Example: "  towpath plans resume batch-7 --revision 12 --reason funding",
	}
	revision := cmd.Flags().Int64("revision", 0, "the revision that you saw")
	reason := cmd.Flags().String("reason", "", "the reason for the pause, which you have dealt with")
	actor := addActorFlag(cmd)
	return g.changesPlan(cmd, []string{"paused"}, completed, func() (planChange, error) {
		if !cmd.Flags().Changed("revision") || !cmd.Flags().Changed("reason") {
			return nil, errors.New("resuming needs the --revision and the --reason that `towpath plans show` gives")
		}
		return func(ctx context.Context, e *engine.Engine, p *engine.PlanInfo) error {
			return attachPlan(e, p).Resume(ctx, *revision, *reason, engine.Actor(actor()))
		}, checkActor(actor())
	})
}

func newPlansTryNowCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "try-now ID", Short: "End the pause of a plan whose step is backing off", Example: "  towpath plans try-now batch-7"}
	readBy := addByWhomFlags(cmd)
	return g.changesPlan(cmd, []string{"pending"}, completed, func() (planChange, error) {
		by, err := readBy()
		return func(ctx context.Context, e *engine.Engine, p *engine.PlanInfo) error {
			return e.TryPlanNow(ctx, p.ID, by.options()...)
		}, err
	})
}

func newPlansStopCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stop ID --reason TEXT",
		Short:   "End a plan for good, once any step that is running or unknown is settled",
		Example: `  towpath plans stop batch-7 --reason "the customer left"`,
	}
	reason := cmd.Flags().String("reason", "", "why; it stays on the plan")
	actor := addActorFlag(cmd)
	return g.changesPlan(cmd, []string{"pending", "running", "paused", "unknown"}, []string{"stopped"}, func() (planChange, error) {
		if strings.TrimSpace(*reason) == "" {
			return nil, errors.New("stopping a plan needs --reason")
		}
		return func(ctx context.Context, e *engine.Engine, p *engine.PlanInfo) error {
			if p.Status.Final() && p.Status != checkpoint.Stopped {
				return fmt.Errorf("it is already %s", p.Status)
			}
			return attachPlan(e, p).Stop(ctx, *reason, engine.Actor(actor()))
		}, checkActor(actor())
	})
}

func newPlansResolveCommand(g *globals) *cobra.Command {
	var f resolveFlags
	cmd := &cobra.Command{
		Use:     "resolve ID --step N --as succeeded|not-applied|dead-letter --evidence REF --note TEXT",
		Short:   "Say what became of the step that made a plan unknown",
		Example: `  towpath plans resolve batch-7 --step 3 --as not-applied --evidence "ticket 7" --note "not in the provider's log"`,
	}
	f.add(cmd)
	step := cmd.Flags().Int("step", 0, "the step that you looked into, counted from 0")
	return g.changesPlan(cmd, []string{"unknown"}, completed, func() (planChange, error) {
		if !cmd.Flags().Changed("step") {
			return nil, errors.New("a plan's resolution needs the --step that `towpath plans show` gives")
		}
		res, err := f.resolution(cmd)
		return func(ctx context.Context, e *engine.Engine, p *engine.PlanInfo) error {
			if err := ops.CheckStepResult(ctx, e, p.ID, res.Result); err != nil {
				return err
			}
			// Whoever holds the database's credentials could write the rows anyway.
			accept := func(context.Context, reconcile.Resolution, engine.EffectInfo) error { return nil }
			res.PlanID, res.Step = p.ID, *step
			_, err := reconcile.New(e, reconcile.Config{Authorize: accept, Verify: accept}).ResolvePlan(ctx, res)
			return err
		}, err
	})
}
