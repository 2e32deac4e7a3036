package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
)

func newRunsDiscardCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "discard ID",
		Short:             "Drop the signal or update that has blocked a run, since it does not decode",
		Example:           `  towpath runs discard order-42 --reason "sent with the wrong shape"`,
		Args:              oneID("the run id"),
		ValidArgsFunction: g.completeIDs(runKind.ids, string(engine.RunBlocked)),
	}
	by := addByWhomFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		by, err := by()
		if err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			dropped, err := e.DiscardSignal(ctx, args[0], by.options()...)
			if err != nil {
				return err
			}
			return say(g, cmd.OutOrStdout(), dropped, "Discarded %s, whose value was %s. Now retry the run.", dropped.Mailbox, brief(string(dropped.Value)))
		})
	}
	return cmd
}
