package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
)

// action is a method of the engine that acts on one id.
type action func(*engine.Engine, context.Context, string, ...engine.OperatorOption) error

// operation is something that an operator does to one run or effect, or to all that a filter selects.
type operation[Info any] struct {
	kind[Info]

	verb, short string
	apply       action
	// from are the statuses that a filter selects unless it names others, and good those that --wait hopes for.
	from, good []string
	report     func(*cobra.Command, *Info) error
}

func (o operation[Info]) newCommand(g *globals) *cobra.Command {
	group := "  towpath " + o.noun() + "s " + o.verb
	cmd := &cobra.Command{
		Use:   o.verb + " {ID | FILTERS}",
		Short: o.short,
		Long: o.short + ".\n\nWith filters in place of an id it acts on all that match, once you have confirmed that.\n" +
			"Unless --status says otherwise, it takes those that are " + strings.Join(o.from, ", ") + ".",
		Example:           group + ` order-42 --reason "ticket 7"` + "\n" + group + " --" + o.nameFlag + " NAME --since 2h --dry-run",
		ValidArgsFunction: g.completeIDs(o.ids, o.from...),
	}
	by, wait, filters, bulk := addByWhomFlags(cmd), addWaitFlags(cmd), o.addFilterFlags(g, cmd), addBulkFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, filtered, filterErr := filters()
		by, err := by()
		if err := errors.Join(err, filterErr); err != nil {
			return err
		}
		if len(args) == 0 && filtered {
			if err := bulk.check(cmd, wait); err != nil {
				return err
			}
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error { return o.applyToAll(ctx, g, cmd, e, s, bulk, by) })
		}
		switch {
		case len(args) == 0:
			return fmt.Errorf("give the %s id, or filters such as --status and --%s", o.noun(), o.nameFlag)
		case filtered || bulk.dryRun:
			return errors.New("filters and --dry-run do not go with an id")
		}
		if err := oneID("the "+o.noun()+" id")(cmd, args); err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			if err := o.apply(e, ctx, args[0], by.options()...); err != nil {
				return fmt.Errorf("%s %q: %w", o.verb, args[0], err)
			}
			return o.awaitAccepted(ctx, e, wait, args[0], o.good, func(info *Info) error { return o.report(cmd, info) })
		})
	}
	return cmd
}

// awaitAccepted is await after a change. If that cannot be read back, the error says that it was made all the same.
func (k kind[Info]) awaitAccepted(ctx context.Context, e *engine.Engine, f *waitFlags, id string, good []string, report func(*Info) error) error {
	reported := false
	err := k.await(ctx, e, f, id, good, func(info *Info) error {
		reported = true
		return report(info)
	})
	if err != nil && !reported {
		return fmt.Errorf("the command was accepted for %s %q, but then: %w", k.noun(), id, err)
	}
	return err
}
