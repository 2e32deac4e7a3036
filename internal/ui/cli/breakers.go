package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func newBreakersCommand(g *globals) *cobra.Command {
	list := &cobra.Command{
		Use:   "list",
		Short: "List the tenant's circuit breakers that are holding calls",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error { return g.printBreakers(ctx, cmd, e, "") })
		},
	}
	return newGroup("breakers", "Open and close circuit breakers", list,
		newBreakerOperation(g, "open", "Hold the tenant's calls of an effect or a plan, until the breaker is closed", (*engine.Engine).OpenBreaker),
		newBreakerOperation(g, "close", "Let the calls that a breaker holds go now", (*engine.Engine).CloseBreaker))
}

func newBreakerOperation(g *globals, verb, short string, operate func(*engine.Engine, context.Context, string, string, ...engine.OperatorOption) error) *cobra.Command {
	cmd := &cobra.Command{
		Use:               verb + " NAME",
		Short:             short,
		Example:           "  towpath breakers " + verb + ` card.charge --reason "ticket 7"`,
		Args:              oneID("the name of the effect or plan"),
		ValidArgsFunction: g.completeNames(inspect.KindEffect),
	}
	key := cmd.Flags().String("key", "", "which of the breakers of an effect that has a PerKey")
	readBy := addByWhomFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		by, err := readBy()
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("key") && *key == "" { // an unset shell variable must not close them all
			return errors.New("--key is empty: give the key, or leave the flag out")
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			if err := operate(e, ctx, args[0], *key, by.options()...); err != nil {
				return fmt.Errorf("%s the breaker of %q: %w", verb, args[0], err)
			}
			return g.printBreakers(ctx, cmd, e, args[0])
		})
	}
	return cmd
}

// printBreakers prints those of one name or, with none, all.
func (g *globals) printBreakers(ctx context.Context, cmd *cobra.Command, e *engine.Engine, name string) error {
	all, err := e.ListBreakers(ctx)
	if err != nil {
		return fmt.Errorf("list breakers: %w", err)
	}
	all = slices.DeleteFunc(all, func(b engine.BreakerInfo) bool { return name != "" && b.Name != name })
	if g.json {
		return writeJSON(cmd.OutOrStdout(), all)
	}
	t := newTable(cmd.OutOrStdout())
	switch {
	case len(all) > 0:
		t.row("NAME", "KEY", "STATE", "WAITING", "OPENED", "NEXT TRY", "ACTOR", "REASON")
	case name != "":
		t.line(fmt.Sprintf("The breaker of %q is closed in tenant %q.", name, g.tenant))
	default:
		t.line(fmt.Sprintf("Every breaker is closed in tenant %q.", g.tenant))
	}
	for _, b := range all {
		t.row(b.Name, b.Key, string(b.State), strconv.Itoa(b.Waiting), timeText(b.OpenedAt), timeText(b.RetryAt), b.Actor, b.Reason)
	}
	return t.flush()
}
