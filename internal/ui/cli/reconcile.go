package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/reconcile"
)

func newReconcileCommand(g *globals) *cobra.Command {
	return newGroup("reconcile", "Ask providers what became of unknown effects", newReconcileRunCommand(g),
		newReconcileEnableCommand(g), newReconcileDisableCommand(g), newReconcileResetCommand(g), newReconcileStatusCommand(g))
}

func newReconcileRunCommand(g *globals) *cobra.Command {
	var allTenants bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Have the workers check each unknown effect, and print the counts",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			with, pass := g.withEngine, (*reconcile.Reconciler).Run
			if allTenants {
				if cmd.Flags().Changed("tenant") {
					return errors.New("give --tenant or --all-tenants, not both")
				}
				with, pass = g.withUnfencedEngine, (*reconcile.Reconciler).RunAllTenants
			}
			return with(cmd, func(ctx context.Context, e *engine.Engine) error {
				counts, err := pass(reconcile.New(e, reconcile.Config{}), ctx)
				if err != nil {
					return fmt.Errorf("did not see the pass to its end (if it had begun, the workers go on with it): %w", err)
				}
				err = g.reportPass(cmd, counts)
				if err == nil && !g.json && !allTenants && counts.Undecided+counts.Unserved > 0 {
					err = g.reportStillUnknown(ctx, e, cmd)
				}
				return errors.Join(err, nothingChecked(counts))
			})
		},
	}
	cmd.Flags().BoolVar(&allTenants, "all-tenants", false, "check every tenant's effects")
	return cmd
}

const whyUnserved = "no live worker has their Check"

func (g *globals) reportPass(cmd *cobra.Command, c reconcile.Counts) error {
	if g.json {
		return writeJSON(cmd.OutOrStdout(), c)
	}
	t := newTable(cmd.OutOrStdout())
	t.field("Succeeded", strconv.Itoa(c.Succeeded))
	t.field("Not applied", strconv.Itoa(c.NotApplied))
	t.field("Undecided", strconv.Itoa(c.Undecided))
	t.field("Skipped", strconv.Itoa(c.Skipped))
	t.field("Unserved", strconv.Itoa(c.Unserved))
	switch {
	case c == reconcile.Counts{}:
		t.section("No effect was unknown.")
	case c.Unserved > 0 && nothingChecked(c) == nil:
		t.section("Some effects were not checked: " + whyUnserved + ".")
	}
	return t.flush()
}

const mostStillUnknown = 10

// reportStillUnknown names the newest effects that a pass has not settled, each with what its Check last said.
func (g *globals) reportStillUnknown(ctx context.Context, e *engine.Engine, cmd *cobra.Command) error {
	unknown, more, err := e.ListEffects(ctx, engine.EffectFilter{Statuses: []engine.EffectStatus{engine.EffectUnknown}, Limit: mostStillUnknown})
	if err != nil || len(unknown) == 0 {
		return err
	}
	t := newTable(cmd.OutOrStdout())
	t.section("Still unknown")
	t.row("ID", "EFFECT", "LAST ANSWER")
	for _, ef := range unknown {
		check, err := inspect.LastCheck(ctx, e, inspect.KindEffect, ef.ID)
		if err != nil {
			return err
		}
		t.row(ef.ID, ef.Effect, check.Answer)
	}
	if more != "" {
		t.line("These are the newest. For the rest, use `towpath effects list --status unknown" + inspect.TenantFlag(g.tenant) + "`.")
	}
	return t.flush()
}

// nothingChecked is an error if effects were unknown and no worker could ask about any, so that a cron job shows it.
func nothingChecked(c reconcile.Counts) error {
	if c.Unserved == 0 || c != (reconcile.Counts{Unserved: c.Unserved}) {
		return nil
	}
	return errors.New("none of the unknown effects was checked: " + whyUnserved +
		"; start a worker whose handlers have a Check, or use `towpath effects resolve`")
}
