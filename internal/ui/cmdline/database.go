package cmdline

import (
	"cmp"
	"context"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/internal/pg"
)

// Database is where a program finds Towpath's tables.
type Database struct {
	URL    string
	Schema string
}

// AddFlags gives a command, and all below it, --database-url and --schema.
func (d *Database) AddFlags(cmd *cobra.Command) {
	// The environment is not the flag's default, because --help prints defaults.
	cmd.PersistentFlags().StringVar(&d.URL, "database-url", "", "Postgres URL (default $DATABASE_URL)")
	cmd.PersistentFlags().StringVar(&d.Schema, "schema", "", `schema (default $TOWPATH_SCHEMA, or "towpath")`)
}

// Resolve fills in what the flags left out, from the environment and then from
// the program's own schema, which may be empty.
func (d *Database) Resolve(cmd *cobra.Command, ownSchema string) error {
	// An empty flag is usually an unset shell variable. It must not fall through
	// to whichever database the environment names.
	if !cmd.Flags().Changed("database-url") {
		d.URL = os.Getenv("DATABASE_URL")
	}
	schema, err := pg.ParseSchema(cmp.Or(d.Schema, os.Getenv("TOWPATH_SCHEMA"), ownSchema))
	d.Schema = string(schema)
	return err
}

// WithPool runs work on the database. Whatever goes wrong is a [Failure].
func (d *Database) WithPool(ctx context.Context, work func(*pgxpool.Pool) error) error {
	pool, err := pg.Connect(ctx, d.URL)
	if err != nil {
		return Failure(err)
	}
	defer pool.Close()
	return Failure(work(pool))
}
