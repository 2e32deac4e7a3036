package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/internal/pg"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// A failure comes from work that a valid command line asked for. Every other
// error is a mistake in the command line.
type failure struct{ error }

// A database URL can land in any argument, and usage errors quote arguments.
var mayHoldPassword = regexp.MustCompile(`(?s)["']?\S*(://|@|(?i:password)).*`)

type options struct {
	databaseURL string
	schema      string
}

func run(ctx context.Context) int {
	cmd, err := newRootCommand().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if _, failed := errors.AsType[failure](err); failed {
		fmt.Fprintln(os.Stderr, "migrate:", err)
		return exitFailure
	}
	fmt.Fprintf(os.Stderr, "migrate: %s\nRun `%s --help` for usage.\n",
		mayHoldPassword.ReplaceAllString(err.Error(), "(hidden; a database URL goes in --database-url)"), cmd.CommandPath())
	return exitUsage
}

func newRootCommand() *cobra.Command {
	var opts options
	up := newUpCommand(&opts)
	root := &cobra.Command{
		Use:               "migrate",
		Short:             "Create and upgrade Towpath's schema. With no command, run up",
		Args:              cobra.NoArgs,
		RunE:              up.RunE,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return opts.resolve(cmd) },
	}
	// The environment is not the flag's default, because --help prints defaults.
	root.PersistentFlags().StringVar(&opts.databaseURL, "database-url", "", "Postgres URL (default $DATABASE_URL)")
	root.PersistentFlags().StringVar(&opts.schema, "schema", "", `schema (default $TOWPATH_SCHEMA, or "towpath")`)
	root.AddCommand(up, newStatusCommand(&opts), newSQLCommand(&opts))
	return root
}

func (o *options) resolve(cmd *cobra.Command) error {
	// An empty flag is usually an unset shell variable. It must not fall through
	// to whichever database the environment names.
	if !cmd.Flags().Changed("database-url") {
		o.databaseURL = os.Getenv("DATABASE_URL")
	}
	schema, err := pg.ParseSchema(cmp.Or(o.schema, os.Getenv("TOWPATH_SCHEMA")))
	o.schema = string(schema)
	return err
}

// withPool runs work on the database. Whatever goes wrong is a failure.
func (o *options) withPool(ctx context.Context, work func(*pgxpool.Pool) error) error {
	pool, err := pg.Connect(ctx, o.databaseURL)
	if err != nil {
		return failure{err}
	}
	defer pool.Close()
	if err := work(pool); err != nil {
		return failure{err}
	}
	return nil
}
