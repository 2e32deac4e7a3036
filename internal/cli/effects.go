package cli

import "github.com/spf13/cobra"

func newEffectsCommand(g *globals) *cobra.Command {
	return newGroup("effects", "Inspect effects, and resolve those whose outcome is unknown",
		newEffectsListCommand(g), newEffectsShowCommand(g), newEffectsResolveCommand(g))
}
