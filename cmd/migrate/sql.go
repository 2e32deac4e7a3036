package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/migrations"
)

func newSQLCommand(db *cmdline.Database) *cobra.Command {
	var from migrations.Versions
	cmd := &cobra.Command{
		Use:     "sql",
		Short:   "Print the migrations as SQL; needs no database",
		Example: `  migrate sql | psql -v ON_ERROR_STOP=1 "$DATABASE_URL"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			script, err := migrations.SQL(migrations.Config{Schema: db.Schema}, from)
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), script)
			return cmdline.Failure(err)
		},
	}
	cmd.Flags().IntVar(&from.Towpath, "from", 0, "the Towpath version that the schema is at, as status shows it")
	cmd.Flags().IntVar(&from.River, "from-river", 0, "the River version that the schema is at, as status shows it")
	cmd.MarkFlagsRequiredTogether("from", "from-river")
	return cmd
}
