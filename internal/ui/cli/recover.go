package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/store/breaks"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
)

func newRecoverCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Show what a failover or a restore has lost, or correct that",
		Long: "Show the breaks: failovers and restores that may have lost commits. With no flag it only reads.\n\n" +
			"--nothing-lost has everything sent that is unknown only because of the latest break.\n" +
			"If that break did lose commits, calls are repeated. Both flags are for all tenants.",
		Example: `  towpath recover
  towpath recover --nothing-lost --reason "planned move, with the workers stopped"
  towpath recover --declare --since "2030-01-31 09:00" --reason "started from a disk snapshot"`,
		Args: cobra.NoArgs,
	}
	nothingLost := cmd.Flags().Bool("nothing-lost", false, "say that the latest break lost no commit")
	declare := cmd.Flags().Bool("declare", false, "declare a break that went unseen")
	from := cmd.Flags().String("since", "", "with --declare: the time from which commits may be lost")
	readBy := addByWhomFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		who, err := readBy()
		if err := errors.Join(err, refuseTenant(cmd, "a break"), checkRecoverFlags(cmd, *nothingLost, *declare, who)); err != nil {
			return err
		}
		var since time.Time
		if *declare {
			if since, err = cmdline.PastTime("--since", *from, time.Now()); err != nil {
				return err
			}
		}
		by := ops.Operator{Actor: who.actor, Reason: who.reason}
		return g.withUnfencedEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			switch {
			case *declare:
				if err := ops.DeclareBreak(ctx, e, since, by); err != nil {
					return fmt.Errorf("declare a break: %w", err)
				}
			case *nothingLost:
				released, err := ops.DismissBreak(ctx, e, by)
				if err != nil && released != (breaks.Unknown{}) {
					return fmt.Errorf("stopped after resolving %s as not applied: %w", unknownText(released), err)
				}
				if err != nil {
					return fmt.Errorf("say that nothing was lost: %w", err)
				}
				return g.showRecovery(ctx, cmd, e, &released)
			}
			return g.showRecovery(ctx, cmd, e, nil)
		})
	}
	return cmd
}

func checkRecoverFlags(cmd *cobra.Command, nothingLost, declare bool, by byWhom) error {
	given := cmd.Flags().Changed
	switch {
	case nothingLost && declare:
		return errors.New("--nothing-lost and --declare say opposite things: give one of them")
	case declare && !given("since"):
		return errors.New("--declare needs --since: the time from which commits may be lost, such as when the backup was taken")
	case !declare && given("since"):
		return errors.New("--since goes only with --declare")
	case !nothingLost && !declare && (given("reason") || given("actor")):
		return errors.New("--reason and --actor go only with --nothing-lost or --declare")
	case (nothingLost || declare) && strings.TrimSpace(by.reason) == "":
		return errors.New("give --reason: say how you know, for the audit record")
	}
	return nil
}
