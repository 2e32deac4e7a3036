package main

import (
	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/internal/ui/cmdline"
)

func newRootCommand() *cobra.Command {
	var db cmdline.Database
	up := newUpCommand(&db)
	root := &cobra.Command{
		Use:               "migrate",
		Short:             "Create and upgrade Towpath's schema. With no command, run up",
		Args:              cobra.NoArgs,
		RunE:              up.RunE,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return db.Resolve(cmd, "") },
	}
	db.AddFlags(root)
	root.AddCommand(up, newStatusCommand(&db), newSQLCommand(&db))
	return root
}
