package cli

import "github.com/spf13/cobra"

func newMandatesCommand(*globals) *cobra.Command {
	return newGroup("mandates", "Limit what a tenant may spend")
}
