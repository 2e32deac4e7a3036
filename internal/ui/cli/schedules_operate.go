package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/scheduler"
)

type scheduleOperation func(ctx context.Context, cmd *cobra.Command, e *engine.Engine, id string, by []engine.OperatorOption) error

// newScheduleOperation returns a command that acts on one schedule in an operator's name.
func newScheduleOperation(g *globals, use, short string, operate scheduleOperation) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: oneID("the schedule id")}
	operator := addByWhomFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		by, err := operator()
		if err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error { return operate(ctx, cmd, e, args[0], by.options()) })
	}
	return cmd
}

func (g *globals) thenReport(change func(context.Context, *engine.Engine, string, ...engine.OperatorOption) error) scheduleOperation {
	return func(ctx context.Context, cmd *cobra.Command, e *engine.Engine, id string, by []engine.OperatorOption) error {
		if err := change(ctx, e, id, by...); err != nil {
			return err
		}
		return g.reportSchedule(ctx, cmd, e, id)
	}
}

func newSchedulesPauseCommand(g *globals) *cobra.Command {
	return newScheduleOperation(g, "pause ID", "Skip a schedule's ticks, and hold those that wait", g.thenReport(scheduler.Pause))
}

func newSchedulesResumeCommand(g *globals) *cobra.Command {
	return newScheduleOperation(g, "resume ID", "End a pause, without running the ticks that fell in it", g.thenReport(scheduler.Resume))
}

func newSchedulesDeleteCommand(g *globals) *cobra.Command {
	return newScheduleOperation(g, "delete ID", "Remove a schedule; the runs that it started go on",
		func(ctx context.Context, cmd *cobra.Command, e *engine.Engine, id string, by []engine.OperatorOption) error {
			if err := scheduler.Delete(ctx, e, id, by...); err != nil {
				return err
			}
			if g.json {
				return writeJSON(cmd.OutOrStdout(), map[string]string{"tenant": g.tenant, "id": id, "status": "deleted"})
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Schedule %s is deleted.\n", cmdline.Text(id))
			return err
		})
}

func newSchedulesTriggerCommand(g *globals) *cobra.Command {
	return newScheduleOperation(g, "trigger ID", "Add a tick now, under the schedule's overlap policy",
		func(ctx context.Context, cmd *cobra.Command, e *engine.Engine, id string, by []engine.OperatorOption) error {
			tick, err := scheduler.Trigger(ctx, e, id, by...)
			switch {
			case err != nil:
				return err
			case g.json:
				return writeJSON(cmd.OutOrStdout(), tick)
			}
			return g.printTicks(cmd, []scheduler.Tick{tick})
		})
}

func newSchedulesBackfillCommand(g *globals) *cobra.Command {
	var typedFrom, typedTo string
	var includeExpired bool
	cmd := newScheduleOperation(g, "backfill ID --from TIME --to TIME", "Run the past ticks of a range that have had no run",
		func(ctx context.Context, cmd *cobra.Command, e *engine.Engine, id string, by []engine.OperatorOption) error {
			info, err := scheduler.Get(ctx, e, id)
			if err != nil {
				return err
			}
			from, fromErr := timeInZone("--from", typedFrom, info.Spec.Zone, false)
			to, toErr := timeInZone("--to", typedTo, info.Spec.Zone, true)
			if err := errors.Join(fromErr, toErr); err != nil {
				return err
			}
			backfill := scheduler.Backfill
			if includeExpired {
				backfill = scheduler.BackfillIncludingExpired
			}
			ticks, err := backfill(ctx, e, id, from, to, by...)
			if err != nil {
				return err
			}
			if err := g.printTicks(cmd, ticks); err != nil {
				return err
			}
			if slices.ContainsFunc(ticks, func(t scheduler.Tick) bool { return t.State == scheduler.TickExpired }) {
				cmd.PrintErrln("Expired ticks were left out, since they may have had runs that retention has deleted. " +
					"--include-expired runs them again, and sends their effects again.")
			}
			return nil
		})
	cmd.Example = "  towpath schedules backfill nightly --from 2030-01-01 --to 2030-01-31"
	cmd.Flags().StringVar(&typedFrom, "from", "", "the first day or time, in the schedule's zone unless it has an offset")
	cmd.Flags().StringVar(&typedTo, "to", "", "the last day or time, which is included")
	cmd.Flags().BoolVar(&includeExpired, "include-expired", false, "also run ticks whose runs retention has deleted; their effects are sent again")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("from") || !cmd.Flags().Changed("to") {
			return errors.New("a backfill needs --from and --to")
		}
		return nil
	}
	return cmd
}

func (g *globals) printTicks(cmd *cobra.Command, ticks []scheduler.Tick) error {
	return printAll(g, cmd, ticks, []string{"TICK", "RUN", "STATE"}, func(t scheduler.Tick) []string {
		return []string{timeText(t.At), t.RunID, string(t.State)}
	})
}
