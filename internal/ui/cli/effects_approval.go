package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

func newEffectsApprovalsCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "approvals",
		Short: "List the effects that need an authorizer, and who has lifted that need",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return g.withApprovals(cmd, func(context.Context, *engine.Engine) error { return nil })
		},
	}
}

func newEffectsLiftApprovalCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "lift-approval NAME --reason TEXT",
		Short:   "Let workers with no authorizer send the effects of a name again, for every tenant",
		Example: `  towpath effects lift-approval tool.call --reason "approval has moved to the gateway"`,
		Args:    oneID("the effect's name"),
	}
	readBy := addByWhomFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		by, err := readBy()
		if err := errors.Join(err, payload.CheckName("the effect's name", args[0])); err != nil {
			return err
		}
		if strings.TrimSpace(by.reason) == "" {
			return errors.New("lifting approval needs --reason: say why these effects may be sent unasked")
		}
		return g.withApprovals(cmd, func(ctx context.Context, e *engine.Engine) error {
			return e.LiftApproval(ctx, args[0], by.options()...)
		})
	}
	return cmd
}

// withApprovals makes a change, and then prints which effects need approval.
func (g *globals) withApprovals(cmd *cobra.Command, change func(context.Context, *engine.Engine) error) error {
	if err := refuseTenant(cmd, "the need for approval"); err != nil {
		return err
	}
	return g.withUnfencedEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
		if _, err := store.Enter(ctx, e, nil); err != nil {
			return err
		}
		parts := store.Of(e)
		if err := change(ctx, e); err != nil {
			return err
		}
		required, requiredErr := effects.Approvals(ctx, parts.DB)
		lifts, err := effects.Lifts(ctx, parts.DB)
		if err := errors.Join(requiredErr, err); err != nil {
			return fmt.Errorf("list the approvals: %w", err)
		}
		return g.printApprovals(cmd, approvals{required, lifts})
	})
}

type approvals struct {
	Required []effects.Approval `json:"required"`
	Lifts    []effects.Lift     `json:"lifts"`
}

func (g *globals) printApprovals(cmd *cobra.Command, all approvals) error {
	if g.json {
		return writeJSON(cmd.OutOrStdout(), all)
	}
	t := newTable(cmd.OutOrStdout())
	if len(all.Required) == 0 {
		t.row("No effect needs approval.")
	} else {
		t.row("EFFECT", "AUTHORIZER")
	}
	for _, a := range all.Required {
		state := "none is up"
		if a.AuthorizerUp {
			state = "up"
		}
		t.row(a.Effect, state)
	}
	if len(all.Lifts) > 0 {
		t.section("Lifted")
		t.row("EFFECT", "AT", "ACTOR", "REASON")
	}
	for _, l := range all.Lifts {
		t.row(l.Effect, timeText(l.At), l.Actor, l.Reason)
	}
	return t.flush()
}
