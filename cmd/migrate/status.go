package main

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/migrations"
)

func newStatusCommand(db *cmdline.Database) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the schema's versions, and fail if a worker would refuse it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			cfg := migrations.Config{Schema: db.Schema}
			return db.WithPool(ctx, func(pool *pgxpool.Pool) error {
				applied, latest, err := migrations.Status(ctx, pool, cfg)
				if err != nil {
					return err
				}
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Schema   %s\nTowpath  %d (latest %d)\nRiver    %d (latest %d)\n",
					db.Schema, applied.Towpath, latest.Towpath, applied.River, latest.River)
				if err != nil {
					return err
				}
				return migrations.Check(ctx, pool, cfg)
			})
		},
	}
}
