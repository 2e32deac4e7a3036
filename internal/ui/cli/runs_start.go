package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func newRunsStartCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "start WORKFLOW --input JSON",
		Short:             "Start a run",
		Example:           `  towpath runs start order.fulfil --id order-42 --input '{"total": 1999}' --wait`,
		Args:              oneID("the workflow's name"),
		ValidArgsFunction: g.completeNames(inspect.KindRun),
	}
	readWork, wait := addWorkFlags(cmd), addWaitFlags(cmd)
	typedTimeout := cmd.Flags().String("run-timeout", "", "cancel the run if it takes longer than this (default the one that its workers recorded)")
	reuse := cmd.Flags().Bool("reuse", false, "start a new run if the id's last has finished, and otherwise leave the live one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var runTimeout *time.Duration
		if cmd.Flags().Changed("run-timeout") {
			d, err := cmdline.Duration("--run-timeout", *typedTimeout)
			if runTimeout = &d; err != nil {
				return err
			}
		}
		work, err := readWork(args[0])
		if err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			id, created, err := ops.Start(ctx, e, work, runTimeout, *reuse)
			if err != nil {
				return err
			}
			verb := "was there already, and is"
			if created {
				verb = "was started, and is"
			}
			return runKind.awaitAccepted(ctx, e, wait, id, completed, func(info *engine.RunInfo) error {
				return cmp.Or(g.reportRun(cmd, info, verb), g.reportOutput(cmd, wait, info.Output))
			})
		})
	}
	return cmd
}
