package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
)

func newEffectsAcknowledgeCommand(g *globals) *cobra.Command {
	return effectKind.newAcknowledgeCommand(g, "Say that you have dealt with the evidence that flagged an effect",
		(*engine.Engine).AcknowledgeEffect)
}

func newRunsAcknowledgeCommand(g *globals) *cobra.Command {
	return runKind.newAcknowledgeCommand(g, "Say that you have undone what a run's failed compensations did not",
		(*engine.Engine).AcknowledgeRun)
}

func newPlansAcknowledgeCommand(g *globals) *cobra.Command {
	return planKind.newAcknowledgeCommand(g, "Say that you have dealt with a step that succeeded after it was resolved otherwise",
		(*engine.Engine).AcknowledgePlan)
}

// It takes no filters, since each case is money that somebody has to have looked at.
func (k kind[Info]) newAcknowledgeCommand(g *globals, short string, apply action) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "acknowledge ID --reason TEXT",
		Short:             short,
		Example:           "  towpath " + k.noun() + `s acknowledge order-42 --reason "refunded by hand, ticket 7"`,
		Args:              oneID("the " + k.noun() + " id"),
		ValidArgsFunction: g.completeIDs(k.ids),
	}
	readBy := addByWhomFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		by, err := readBy()
		if err != nil {
			return err
		}
		if strings.TrimSpace(by.reason) == "" {
			return errors.New("an acknowledgement needs --reason: say what was done about it")
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			if err := apply(e, ctx, args[0], by.options()...); err != nil {
				return fmt.Errorf("acknowledge %q: %w", args[0], err)
			}
			return k.awaitAccepted(ctx, e, &waitFlags{}, args[0], nil, func(info *Info) error {
				return say(g, cmd.OutOrStdout(), info, "Acknowledged. The %s stays %s.", k.noun(), k.sketch(*info).status)
			})
		})
	}
	return cmd
}
