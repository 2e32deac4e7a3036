package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
)

// onRecord makes a change to an installation or a mandate in the name that the flags give.
func onRecord(r *adapters.Registry, flags func() (byWhom, error), change func(*adapters.Registry) error) error {
	by, err := flags()
	if err != nil {
		return err
	}
	return change(r.By(engine.Actor(by.actor), engine.Reason(by.reason)))
}

func newAdaptersChangesCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "changes", Short: "List who changed the tenant's installations and mandates, newest first", Args: cobra.NoArgs}
	limit := cmd.Flags().Int("limit", defaultRows, "how many to list")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *limit < 1 {
			return fmt.Errorf("--limit is %d: use 1 or more", *limit)
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			all, err := adapters.New(e, adapters.Config{}).ListChanges(ctx, *limit)
			if err != nil {
				return err
			}
			return printAll(g, cmd, all, []string{"AT", "KIND", "ID", "ACTION", "ACTOR", "REASON", "TERMS"}, func(c adapters.Change) []string {
				return []string{timeText(c.At), c.Kind, c.ID, c.Action, c.Actor, c.Reason, string(c.Terms)}
			})
		})
	}
	return cmd
}
