package main

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/migrations"
)

func newUpCommand(db *cmdline.Database) *cobra.Command {
	return &cobra.Command{
		Use:   "up",
		Short: "Apply the migrations that the schema lacks",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
				MessageKey: "message", EncodeDuration: zapcore.StringDurationEncoder,
			})
			logger := zap.New(zapcore.NewCore(encoder, zapcore.AddSync(cmd.ErrOrStderr()), zap.InfoLevel))
			return db.WithPool(ctx, func(pool *pgxpool.Pool) error {
				if err := migrations.Apply(ctx, pool, migrations.Config{Schema: db.Schema, Logger: logger}); err != nil {
					return err
				}
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "Schema %q is up to date.\n", db.Schema)
				return err
			})
		},
	}
}
