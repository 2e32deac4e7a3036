package cli

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/operate"
)

type discarded struct {
	Value json.RawMessage `json:"value"`
}

func newRunsDiscardCommand(g *globals) *cobra.Command {
	var m operate.Message
	cmd := &cobra.Command{
		Use:               "discard ID SIGNAL",
		Short:             "Drop the oldest signal of a name from a run that it has blocked",
		Example:           `  towpath runs discard order-42 shipped --reason "sent with the wrong shape"`,
		Args:              twoNames("the run id", "the signal's name"),
		ValidArgsFunction: g.completeIDs(runKind.ids, string(engine.RunBlocked)),
	}
	by := addByWhomFlags(cmd)
	cmd.Flags().StringVar(&m.Key, "key", "", "the mailbox's key, for a signal that is received with For")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		by, err := by()
		if err := errors.Join(err, checkNameFlags(cmd, "key")); err != nil {
			return err
		}
		m.RunID, m.Signal, m.Actor, m.Reason = args[0], args[1], by.actor, by.reason
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			value, err := operate.Discard(ctx, e, m)
			if err != nil {
				return err
			}
			return say(g, cmd.OutOrStdout(), discarded{value}, "Discarded signal %s, whose value was %s. Now retry the run.", m.Signal, brief(string(value)))
		})
	}
	return cmd
}
