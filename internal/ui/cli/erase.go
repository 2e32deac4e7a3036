package cli

import "github.com/spf13/cobra"

// newEraseCommand selects every status, so that what cannot be erased yet is reported, and not passed over.
func (k kind[Info]) newEraseCommand(g *globals, erase action) *cobra.Command {
	return operation[Info]{
		kind: k, verb: "erase", apply: erase, from: k.statuses, good: k.statuses,
		short: "Remove every payload, header, label and error text of a finished " + k.noun() + ", and of all that it started",
		report: func(cmd *cobra.Command, info *Info) error {
			return say(g, cmd.OutOrStdout(), info, "Erased %s %s.", k.noun(), k.sketch(*info).id)
		},
	}.newCommand(g)
}
