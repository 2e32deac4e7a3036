package cli

import "github.com/spf13/cobra"

func newInstallationsCommand(*globals) *cobra.Command {
	return newGroup("installations", "Say what a tenant may do with an adapter")
}
