package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/cli/cmdline"
	"github.com/towpath-dev/towpath/internal/effects"
)

func newEffectsListCommand(g *globals) *cobra.Command {
	var (
		filter   engine.EffectFilter
		statuses []string
		limit    int
	)
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List effects, newest first and without their payloads",
		Example: "  towpath effects list --status unknown --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("limit") && limit < 1 {
				return fmt.Errorf("--limit is %d: use 1 or more, or leave it out for all", limit)
			}
			if cmd.Flags().Changed("status") && len(statuses) == 0 {
				statuses = []string{""} // an unset shell variable must not select everything
			}
			for _, typed := range statuses {
				status, err := cmdline.Choose("--status", typed, effects.Statuses...)
				if err != nil {
					return err
				}
				filter.Statuses = append(filter.Statuses, engine.EffectStatus(status))
			}
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				all := paged(limit, func(size int, cursor string) ([]engine.EffectInfo, string, error) {
					filter.Limit, filter.Cursor = size, cursor
					return e.ListEffects(ctx, filter)
				})
				if g.json {
					return writeJSONArray(cmd.OutOrStdout(), all)
				}
				t := newTable(cmd.OutOrStdout())
				t.row("ID", "EFFECT", "STATUS", "ATTEMPTS", "RUN", "CREATED")
				for ef, err := range all {
					if err != nil {
						return err
					}
					t.row(ef.ID, ef.Effect, effectStatus(ef), strconv.Itoa(ef.Attempts), ef.RunID, timeText(ef.CreatedAt))
				}
				return t.flush()
			})
		},
	}
	cmd.Flags().StringSliceVar(&statuses, "status", nil, "only these statuses, separated by commas")
	cmd.Flags().StringVar(&filter.Effect, "effect", "", "only effects of this name")
	cmd.Flags().StringVar(&filter.RunID, "run", "", "only the effects of this run")
	cmd.Flags().BoolVar(&filter.Flagged, "flagged", false, "only effects whose evidence contradicts their status")
	cmd.Flags().IntVar(&limit, "limit", 0, "at most this many (default all)")
	return cmd
}

func effectStatus(ef engine.EffectInfo) string {
	if ef.Flagged {
		return string(ef.Status) + " (flagged)"
	}
	return string(ef.Status)
}
