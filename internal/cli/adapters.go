package cli

import "github.com/spf13/cobra"

func newAdaptersCommand(*globals) *cobra.Command {
	return newGroup("adapters", "Inspect adapters and their certificates")
}
