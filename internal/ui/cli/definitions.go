package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/definitions"
)

func newDefinitionsCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "definitions [NAME]",
		Short:   "Print the JSON Schemas of what workflows, signals, effects and plans take and give",
		Example: "  towpath definitions order.fulfil --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseTenant(cmd, "a definition"); err != nil {
				return err
			}
			return g.withUnfencedEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				all, err := definitions.List(ctx, store.Of(e).DB.Reader())
				if err != nil {
					return fmt.Errorf("list definitions: %w", err)
				}
				if len(args) == 1 {
					if all = slices.DeleteFunc(all, func(d definitions.Published) bool { return d.Name != args[0] && d.Workflow != args[0] }); len(all) == 0 {
						return fmt.Errorf("no worker has ever handled %q: leave the name out to see what they have", args[0])
					}
				}
				if g.json {
					return writeJSON(cmd.OutOrStdout(), append([]definitions.Published{}, all...))
				}
				return printDefinitions(cmd, all)
			})
		},
	}
}

func printDefinitions(cmd *cobra.Command, all []definitions.Published) error {
	if len(all) == 0 {
		cmd.Println("No worker has started yet, so there are no definitions.")
	}
	for i, d := range all {
		if i > 0 {
			cmd.Println()
		}
		t := newTable(cmd.OutOrStdout())
		t.field("Name", d.Name)
		t.field("Kind", d.Kind)
		t.field("Workflow", d.Workflow)
		t.payload("Input", d.Input)
		t.payload("Result", d.Result)
		if err := t.flush(); err != nil {
			return err
		}
	}
	return nil
}
