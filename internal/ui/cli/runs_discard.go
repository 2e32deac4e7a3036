package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

type discarded struct {
	Mailbox string          `json:"mailbox"`
	Value   json.RawMessage `json:"value"`
}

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
			tenant, err := store.Enter(ctx, e, nil)
			if err != nil {
				return err
			}
			mailbox, value, err := store.Of(e).Runs.Discard(ctx, runs.Key{Tenant: tenant, ID: args[0]}, runs.Operator{Actor: by.actor, Reason: by.reason})
			if err != nil {
				return err
			}
			return say(g, cmd.OutOrStdout(), discarded{mailbox, value}, "Discarded %s, whose value was %s. Now retry the run.", mailbox, brief(string(value)))
		})
	}
	return cmd
}
