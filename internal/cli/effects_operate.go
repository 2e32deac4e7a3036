package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
)

func newEffectsRetryCommand(g *globals) *cobra.Command {
	return newEffectOperation(g, "retry", "Give a dead letter, or a failed compensation, a fresh set of attempts", (*engine.Engine).RetryEffect)
}

func newEffectsCancelCommand(g *globals) *cobra.Command {
	return newEffectOperation(g, "cancel", "Withdraw an effect that is known not to have happened", (*engine.Engine).CancelEffect)
}

func newEffectsCompensateCommand(g *globals) *cobra.Command {
	return newEffectOperation(g, "compensate", "Have a succeeded effect undone", (*engine.Engine).CompensateEffect)
}

// newEffectOperation returns a command that acts on one effect in an operator's name.
func newEffectOperation(g *globals, name, short string, operate func(*engine.Engine, context.Context, string, ...engine.OperatorOption) error) *cobra.Command {
	cmd := &cobra.Command{
		Use:     name + " ID",
		Short:   short,
		Example: "  towpath effects " + name + ` charge-42 --reason "ticket 7"`,
		Args:    oneID("the effect id"),
	}
	actor := addActorFlag(cmd)
	reason := cmd.Flags().String("reason", "", "why, for the record")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id := args[0]
		if strings.TrimSpace(actor()) == "" {
			return errors.New("--actor is empty: give a name, or leave it out for the OS user")
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			if err := operate(e, ctx, id, engine.Actor(actor()), engine.Reason(*reason)); err != nil {
				return fmt.Errorf("%s %q: %w", name, id, err)
			}
			info, err := e.GetEffect(ctx, id)
			if err != nil {
				return fmt.Errorf("%s %q was accepted, but the effect could not be read back: %w", name, id, err)
			}
			return g.reportEffect(cmd, info, "is now")
		})
	}
	return cmd
}
