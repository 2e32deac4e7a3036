package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/store"
)

func newQueuesCommand(g *globals) *cobra.Command {
	return newGroup("queues", "Pause and resume queues", newQueuesListCommand(g),
		newQueueOperation(g, "pause", "Have workers take no more jobs from a queue, for any tenant", (*engine.Engine).PauseQueue),
		newQueueOperation(g, "resume", "Have workers take jobs from a paused queue again", (*engine.Engine).ResumeQueue))
}

// refuseTenant keeps an operator from believing that only one tenant is affected.
func refuseTenant(cmd *cobra.Command, what string) error {
	if cmd.Flags().Changed("tenant") {
		return fmt.Errorf("%s is for all tenants: leave out --tenant", what)
	}
	return nil
}

func newQueuesListCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the queues, with their jobs and who paused them",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseTenant(cmd, "a queue"); err != nil {
				return err
			}
			return g.withUnfencedEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				all, err := e.ListQueues(ctx)
				switch {
				case err != nil:
					return fmt.Errorf("list queues: %w", err)
				case g.json:
					return writeJSON(cmd.OutOrStdout(), all)
				}
				return printQueues(ctx, cmd, e, all)
			})
		},
	}
}

func newQueueOperation(g *globals, name, short string, operate func(*engine.Engine, context.Context, string, ...engine.OperatorOption) error) *cobra.Command {
	cmd := &cobra.Command{
		Use:     name + " QUEUE",
		Short:   short,
		Example: "  towpath queues " + name + ` effects --reason "ticket 7"`,
	}
	readBy := addByWhomFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("give the queue as the one argument, not %d arguments", len(args))
		}
		queue := strings.ToLower(strings.TrimSpace(args[0])) // no queue's name has a capital or a space
		by, err := readBy()
		if err := errors.Join(dispatch.CheckRoute(queue, 1), refuseTenant(cmd, "a queue"), err); err != nil {
			return err
		}
		return g.withUnfencedEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			if err := operate(e, ctx, queue, by.options()...); err != nil {
				return fmt.Errorf("%s %q: %w", name, queue, err)
			}
			all, err := e.ListQueues(ctx)
			if err != nil {
				return fmt.Errorf("%s %q was accepted, but the queue could not be read back: %w", name, queue, err)
			}
			all = slices.DeleteFunc(all, func(q engine.QueueInfo) bool { return q.Name != queue })
			if g.json && len(all) == 1 {
				return writeJSON(cmd.OutOrStdout(), all[0])
			}
			return printQueues(ctx, cmd, e, all)
		})
	}
	return cmd
}

func printQueues(ctx context.Context, cmd *cobra.Command, e *engine.Engine, queues []engine.QueueInfo) error {
	later, err := store.Of(e).Limits.LaterPauses(ctx)
	if err != nil {
		return err
	}
	t := newTable(cmd.OutOrStdout())
	t.row("QUEUE", "STATUS", "DUE", "RUNNING", "CHANGED", "ACTOR", "REASON")
	for _, q := range queues {
		status := "active"
		if q.Paused {
			status = "paused"
		}
		t.row(q.Name, status, strconv.Itoa(q.Due), strconv.Itoa(q.Running), timeText(q.ChangedAt), q.Actor, q.Reason)
		for _, p := range later[q.Name] {
			t.row(q.Name, "paused too", "", "", timeText(p.At), p.Actor, p.Reason)
		}
	}
	return t.flush()
}
