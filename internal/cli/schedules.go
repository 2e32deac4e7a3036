package cli

import "github.com/spf13/cobra"

func newSchedulesCommand(*globals) *cobra.Command {
	return newGroup("schedules", "Inspect and control schedules")
}
