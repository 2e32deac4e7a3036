package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/cli/cmdline"
)

func newEffectsCommand(g *globals) *cobra.Command {
	return newGroup("effects", "Inspect, enqueue and repair effects",
		newEffectsListCommand(g), newEffectsShowCommand(g), newEffectsEnqueueCommand(g), newEffectsResolveCommand(g),
		newEffectsRetryCommand(g), newEffectsCancelCommand(g), newEffectsCompensateCommand(g))
}

// reportEffect prints an effect as a command left it. In text, the verb leads up to its status.
func (g *globals) reportEffect(cmd *cobra.Command, info *engine.EffectInfo, verb string) error {
	if g.json {
		return writeJSON(cmd.OutOrStdout(), info)
	}
	report := fmt.Sprintf("Effect %s %s %s.", cmdline.Text(info.ID), verb, info.Status)
	if !info.NextAttemptAt.IsZero() {
		report += " Its next attempt is due at " + timeText(info.NextAttemptAt) + "."
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), report)
	return err
}
