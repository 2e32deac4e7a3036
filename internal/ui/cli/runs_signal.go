package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
)

// signalled is a run to which a signal was sent.
type signalled struct {
	*engine.RunInfo

	Sent bool `json:"sent"` // false for a duplicate
}

func newRunsSignalCommand(g *globals) *cobra.Command {
	var m ops.Message
	cmd := &cobra.Command{
		Use:               "signal ID SIGNAL --value JSON",
		Short:             "Send a signal to a run",
		Example:           `  towpath runs signal order-42 shipped --value '{"tracking": "1Z"}'`,
		Args:              twoNames("the run id", "the signal's name"),
		ValidArgsFunction: g.completeIDs(runKind.ids, unfinishedRuns...),
	}
	value, by, wait := addJSONFlag(cmd, "value"), addByWhomFlags(cmd), addWaitFlags(cmd)
	cmd.Flags().StringVar(&m.Key, "key", "", "the mailbox's key, for a signal that is received with For")
	cmd.Flags().StringVar(&m.DuplicateKey, "duplicate-key", "", "drop the signal if one with this key was sent, which makes this command safe to repeat")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		by, err := by()
		if err := errors.Join(err, checkNameFlags(cmd, "key", "duplicate-key")); err != nil {
			return err
		}
		m.RunID, m.Signal, m.Actor, m.Reason = args[0], args[1], by.actor, by.reason
		if m.Value, err = value(); err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			sent, err := ops.Signal(ctx, e, m)
			if err != nil {
				return err
			}
			verb := "had been sent already"
			if sent {
				verb = "was sent"
			}
			return runKind.awaitAccepted(ctx, e, wait, m.RunID, completed, func(info *engine.RunInfo) error {
				// A moment after the send, "waiting" would read as if the signal had not been enough.
				status := ", which is " + string(info.Status)
				if !wait.given() && (info.Status == engine.RunWaiting || info.Status == engine.RunRunning) {
					status = ""
				}
				err := say(g, cmd.OutOrStdout(), signalled{info, sent}, "Signal %s %s to run %s%s.", m.Signal, verb, info.ID, status)
				return cmp.Or(err, g.reportOutput(cmd, wait, info.Output))
			})
		})
	}
	return cmd
}
