package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func newEventsCommand(g *globals) *cobra.Command {
	return newGroup("events", "Inspect and emit events", newEventsListCommand(g), newEventsShowCommand(g), newEventsEmitCommand(g))
}

func newEventsListCommand(g *globals) *cobra.Command {
	var f inspect.EventFilter
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List events, newest first and without their values",
		Example: "  towpath events list --event price.set --since today",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&f.Event, "event", "", "only events of this name")
	cmd.Flags().StringVar(&f.KeyPrefix, "key-prefix", "", "only those whose key begins with this")
	period, page := addPeriodFlags(cmd), addPageFlags(cmd, "key; needs --event")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		f.EmittedAfter, f.EmittedBefore, err = period()
		if page.after != "" && f.Event == "" {
			return errors.New("--after takes a key, so it needs --event")
		}
		if err := errors.Join(err, page.check(cmd), checkNameFlags(cmd, "event", "key-prefix")); err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) (err error) {
			var from string
			if page.after != "" {
				if from, err = inspect.CursorAfterEvent(ctx, e, f.Event, page.after); err != nil {
					return err
				}
			}
			return listView[inspect.EventInfo]{
				plural: "events", head: []string{"EVENT", "KEY", "EMITTED"},
				cells: func(v inspect.EventInfo) []string { return []string{v.Event, v.Key, timeText(v.EmittedAt)} },
				fetch: func(size int, cursor string) ([]inspect.EventInfo, string, error) {
					f.Limit, f.Cursor = size, cursor
					return inspect.Events(ctx, e, f)
				},
				goOn: func(last inspect.EventInfo) string {
					if f.Event == "" {
						return "--event NAME"
					}
					return "--after " + inspect.ShellWord(last.Key)
				},
			}.print(g, cmd, page, from)
		})
	}
	return cmd
}

func newEventsShowCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "show EVENT KEY",
		Short: "Show an event with its value",
		Args:  twoNames("the event's name", "its key"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				v, err := inspect.Event(ctx, e, args[0], args[1])
				if err != nil {
					return err
				}
				if g.json {
					return writeJSON(cmd.OutOrStdout(), v)
				}
				t := newTable(cmd.OutOrStdout())
				t.field("Event", v.Event)
				t.field("Key", v.Key)
				t.field("Tenant", v.Tenant)
				t.field("Emitted", timeText(v.EmittedAt))
				if !v.Delivered {
					t.field("Note", "no worker has woken the runs that await it yet")
				}
				t.payload("Value", v.Value)
				return t.flush()
			})
		},
	}
}

// emitted is what emitting an event did.
type emitted struct {
	Tenant  string `json:"tenant"`
	Event   string `json:"event"`
	Key     string `json:"key"`
	Emitted bool   `json:"emitted"` // false if the same value was there already
}

func newEventsEmitCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "emit EVENT KEY --value JSON",
		Short:   "Emit an event, for every run that awaits it now or later",
		Example: `  towpath events emit price.set sku-9 --value '{"cents": 500}'`,
		Args:    twoNames("the event's name", "its key"),
	}
	readValue := addJSONFlag(cmd, "value")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		value, err := readValue()
		if err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			isNew, err := ops.Emit(ctx, e, args[0], args[1], value)
			if err != nil {
				return err
			}
			verb := "had been emitted already, with the same value"
			if isNew {
				verb = "was emitted"
			}
			return say(g, cmd.OutOrStdout(), emitted{g.tenant, args[0], args[1], isNew}, "Event %s[%s] %s.", args[0], args[1], verb)
		})
	}
	return cmd
}
