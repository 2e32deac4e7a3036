package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
)

func newCleanupCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "cleanup",
		Short: "Delete what has outlived its retention, as workers do each minute",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseTenant(cmd, "a clean-up"); err != nil {
				return err
			}
			return g.withUnfencedEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				n, err := e.CleanUp(ctx)
				switch {
				case err != nil:
					return fmt.Errorf("the clean-up did not finish, and can be run again: %w", err)
				case g.json:
					return writeJSON(cmd.OutOrStdout(), n)
				}
				t := newTable(cmd.OutOrStdout())
				t.field("Runs deleted", strconv.Itoa(n.Runs))
				t.field("Effects deleted", strconv.Itoa(n.Effects))
				t.field("Plans deleted", strconv.Itoa(n.Plans))
				t.field("Events deleted", strconv.Itoa(n.Events))
				return t.flush()
			})
		},
	}
}
