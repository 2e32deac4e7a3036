package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/scheduler"
)

func newReconcileEnableCommand(g *globals) *cobra.Command {
	var every time.Duration
	cmd := newReconcileSetting(g, "enable", "Run a pass over all tenants at an interval, whatever the workers' settings say",
		func(ctx context.Context, e *engine.Engine, by ...engine.OperatorOption) error {
			return scheduler.EnableReconciliation(ctx, e, every, by...)
		})
	typed := cmd.Flags().String("every", "30s", "the interval, of 1s or more")
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if every, err = cmdline.Duration("--every", *typed); err == nil && every < time.Second {
			err = fmt.Errorf("--every is %s: use 1s or more", every)
		}
		return err
	}
	return cmd
}

func newReconcileDisableCommand(g *globals) *cobra.Command {
	return newReconcileSetting(g, "disable", "Begin no more scheduled passes, whatever the workers' settings say", scheduler.DisableReconciliation)
}

func newReconcileResetCommand(g *globals) *cobra.Command {
	return newReconcileSetting(g, "reset", "Withdraw an enable or disable, so that the next worker to start applies its setting",
		scheduler.ResetReconciliation)
}

func newReconcileSetting(g *globals, name, short string, change func(context.Context, *engine.Engine, ...engine.OperatorOption) error) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	operator := addByWhomFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		by, err := operator()
		if err != nil {
			return err
		}
		return g.reportReconciliation(cmd, func(ctx context.Context, e *engine.Engine) error { return change(ctx, e, by.options()...) })
	}
	return cmd
}

func newReconcileStatusCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show whether passes are scheduled, and how the last one went",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return g.reportReconciliation(cmd, func(context.Context, *engine.Engine) error { return nil })
		},
	}
}

type reconciliationView struct {
	Enabled   bool            `json:"enabled"`
	Every     string          `json:"every,omitempty"`
	NextAt    time.Time       `json:"next_at,omitzero"`
	ChosenAt  time.Time       `json:"chosen_at,omitzero"`
	Actor     string          `json:"actor,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	Holder    string          `json:"holder,omitempty"`
	HeldSince time.Time       `json:"held_since,omitzero"`
	LastPass  *scheduler.Pass `json:"last_pass,omitempty"`
	Unknown   int             `json:"unknown"`
}

// reportReconciliation makes a change to the managed schedule, and prints it as it then is.
func (g *globals) reportReconciliation(cmd *cobra.Command, change func(context.Context, *engine.Engine) error) error {
	if cmd.Flags().Changed("tenant") {
		return errors.New("the reconciliation schedule covers every tenant: leave --tenant out")
	}
	return g.withUnfencedEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
		if err := change(ctx, e); err != nil {
			return err
		}
		r, err := scheduler.GetReconciliation(ctx, e)
		if err != nil {
			return err
		}
		v := reconciliationView{r.Enabled, intervalText(r.Every), r.NextAt, r.ChosenAt, r.Actor, r.Reason, r.Holder, r.HeldSince, r.LastPass, r.Unknown}
		if g.json {
			return writeJSON(cmd.OutOrStdout(), v)
		}
		return v.print(newTable(cmd.OutOrStdout()))
	})
}

func (v reconciliationView) print(t table) error {
	if v.Enabled {
		t.field("Schedule", "on, every "+v.Every)
	} else {
		t.field("Schedule", "off")
	}
	t.field("Next pass", timeText(v.NextAt))
	if !v.ChosenAt.IsZero() {
		t.field("Chosen at", timeText(v.ChosenAt))
		t.field("Chosen by", v.Actor)
		t.field("Reason", v.Reason)
	}
	if v.Holder != "" {
		t.field("Under way", "since "+timeText(v.HeldSince)+", begun by "+v.Holder)
	}
	if p := v.LastPass; p != nil {
		t.field("Last pass", fmt.Sprintf("%s at %s: %d succeeded, %d not applied, %d undecided, %d skipped, %d unserved",
			p.Code, timeText(p.EndedAt), p.Succeeded, p.NotApplied, p.Undecided, p.Skipped, p.Unserved))
	}
	t.field("Unknown effects", strconv.Itoa(v.Unknown))
	if !v.Enabled && v.Unknown > 0 {
		t.section("No pass will check them until you use `towpath reconcile enable` or `towpath reconcile run`.")
	}
	return t.flush()
}
