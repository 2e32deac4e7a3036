// Package cli is the towpath command. Each command has a file of its own. It
// checks its arguments first, and then does its work inside withEngine.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/migrations"
)

// Run runs one command line, and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	var g globals
	root := newGroup("towpath", "Inspect and repair Towpath's work",
		newRunsCommand(&g), newEffectsCommand(&g), newEventsCommand(&g), newPlansCommand(&g), newDoctorCommand(&g),
		newRecoverCommand(&g), newReconcileCommand(&g), newSchedulesCommand(&g), newQueuesCommand(&g), newBreakersCommand(&g),
		newDefinitionsCommand(&g), newCleanupCommand(&g), newAdaptersCommand(&g), newInstallationsCommand(&g), newMandatesCommand(&g))
	g.addFlags(root)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletionCommand(root)
	return cmdline.Execute(ctx, root)
}

// newGroup returns a command that only holds others. Left to itself, cobra
// would answer a mistyped one with help and status 0.
func newGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: name, Short: short}
	group.AddCommand(commands...)
	requireSubcommand(group)
	return group
}

func requireSubcommand(group *cobra.Command) {
	group.Args, group.SuggestionsMinimumDistance = cobra.ArbitraryArgs, 2
	group.RunE = func(_ *cobra.Command, args []string) error {
		names := strings.Join(pg.Pluck(group.Commands(), (*cobra.Command).Name), ", ")
		if len(args) == 0 {
			return fmt.Errorf("name a command: %s", names)
		}
		if near := group.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("unknown command %q: did you mean %s?", args[0], strings.Join(near, " or "))
		}
		return fmt.Errorf("unknown command %q: use one of %s", args[0], names)
	}
}

// twoNames accepts two arguments, each an id or a name.
func twoNames(first, second string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 2 {
			return fmt.Errorf("give %s and %s as the two arguments, not %d", first, second, len(args))
		}
		return errors.Join(payload.CheckName(first, args[0]), payload.CheckName(second, args[1]))
	}
}

// checkNameFlags checks those of the flags that were given. An empty one is usually an unset
// shell variable, which must not select everything, or make new work each time a script is run.
func checkNameFlags(cmd *cobra.Command, names ...string) (err error) {
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed {
			err = errors.Join(err, payload.CheckName("--"+name, flag.Value.String()))
		}
	}
	return err
}

// oneID accepts a single argument, which is an id.
func oneID(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("give %s as the one argument, not %d arguments", what, len(args))
		}
		return payload.CheckName(what, args[0])
	}
}

// globals are the flags that every command takes.
type globals struct {
	database cmdline.Database
	tenant   string
	json     bool
}

func (g *globals) addFlags(root *cobra.Command) {
	g.database.AddFlags(root)
	root.PersistentFlags().StringVar(&g.tenant, "tenant", store.DefaultTenant, "the tenant to act for")
	root.PersistentFlags().BoolVar(&g.json, "json", false, "print JSON")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		return errors.Join(g.database.Resolve(cmd, ""), payload.CheckName("--tenant", g.tenant))
	}
}

// withEngine runs work on the tenant's view of an engine. Whatever goes wrong is a failure.
func (g *globals) withEngine(cmd *cobra.Command, work func(context.Context, *engine.Engine) error) error {
	return g.withUnfencedEngine(cmd, func(ctx context.Context, e *engine.Engine) error { return work(ctx, e.Tenant(g.tenant)) })
}

// withUnfencedEngine is withEngine for work that spans tenants.
func (g *globals) withUnfencedEngine(cmd *cobra.Command, work func(context.Context, *engine.Engine) error) error {
	ctx := cmd.Context()
	return g.database.WithPool(ctx, func(pool *pgxpool.Pool) error {
		if err := migrations.Check(ctx, pool, migrations.Config{Schema: g.database.Schema}); err != nil {
			return err
		}
		e, err := engine.New(pool, engine.Config{Schema: g.database.Schema})
		if err != nil {
			return err
		}
		err = work(ctx, e)
		// Stopping sends the notifications that wake workers without a poll.
		return errors.Join(err, e.Stop(context.WithoutCancel(ctx)))
	})
}
