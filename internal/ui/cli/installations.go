package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func newInstallationsCommand(g *globals) *cobra.Command {
	return newGroup("installations", "Say what a tenant may do with an adapter",
		newInstallationsListCommand(g), newInstallationCommand(g, "show ID", "Show an installation, and why it is not ready", nil),
		newInstallationsSetCommand(g), newInstallationsEnableCommand(g), newInstallationsDisableCommand(g), newInstallationsRemoveCommand(g))
}

func readiness(p adapters.InstallationInfo) string {
	if len(p.Reasons) == 0 {
		return "ready"
	}
	return "not ready"
}

func newInstallationsListCommand(g *globals) *cobra.Command {
	return &cobra.Command{Use: "list", Short: "List the tenant's installations", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			all, err := inspect.Unasked(e).ListInstallations(ctx)
			if err != nil {
				return err
			}
			return printAll(g, cmd, all, []string{"ID", "ADAPTER", "STATUS", "MANDATE", "REASONS"}, func(p adapters.InstallationInfo) []string {
				return []string{p.ID, p.Adapter, readiness(p), p.Mandate, strings.Join(p.Reasons, "; ")}
			})
		})
	}}
}

// newInstallationCommand returns a command that acts on an installation, if act is not nil, and then shows it.
func newInstallationCommand(g *globals, use, short string, act func(ctx context.Context, e *engine.Engine, id string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: oneID("the installation's id"), RunE: func(cmd *cobra.Command, args []string) error {
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			if act != nil {
				if err := act(ctx, e, args[0]); err != nil {
					return err
				}
			}
			p, err := inspect.Unasked(e).GetInstallation(ctx, args[0])
			if err != nil {
				return err
			}
			return g.printInstallation(cmd, *p)
		})
	}}
}

func (g *globals) printInstallation(cmd *cobra.Command, p adapters.InstallationInfo) error {
	if g.json {
		return writeJSON(cmd.OutOrStdout(), p)
	}
	t := newTable(cmd.OutOrStdout())
	t.field("ID", p.ID)
	t.field("Adapter", p.Adapter+", version "+p.Version)
	t.field("Status", readiness(p))
	for _, reason := range p.Reasons {
		t.field("Reason", reason)
	}
	t.field("Effects", strings.Join(p.Effects, " "))
	t.field("Destinations", strings.Join(p.Destinations, " "))
	for _, slot := range slices.Sorted(maps.Keys(p.Secrets)) {
		t.field("Secret", slot+"="+p.Secrets[slot])
	}
	if p.Mandate != "" {
		t.field("Mandate", fmt.Sprintf("%s, up to %d %s an effect", p.Mandate, p.MaxAmount, p.Currency))
	}
	if p.SwitchedBy != "" {
		t.field("Switched", timeText(p.SwitchedAt)+" by "+p.SwitchedBy)
	}
	return t.flush()
}

func newInstallationsSetCommand(g *globals) *cobra.Command {
	var in adapters.Installation
	var by func() (byWhom, error)
	cmd := newInstallationCommand(g, "set ID", "Make an installation, which is off, or replace one's terms",
		func(ctx context.Context, e *engine.Engine, id string) error {
			in.ID, in.Adapter = id, cmp.Or(in.Adapter, id)
			return onRecord(inspect.Unasked(e), by, func(r *adapters.Registry) error { return r.Install(ctx, in) })
		})
	by = addByWhomFlags(cmd)
	cmd.Example = "  towpath installations set stripe --tenant acme --secret key=stripe_key --mandate q1 --currency usd --max-amount 50000"
	set := cmd.Flags()
	set.StringVar(&in.Adapter, "adapter", "", "the adapter's id (default the installation's)")
	set.StringArrayVar(&in.Effects, "effect", nil, "an effect that it allows; may be left out if the adapter has one")
	set.StringArrayVar(&in.Destinations, "destination", nil, "a destination that it allows; likewise")
	secrets := set.StringArray("secret", nil, "SLOT=ALIAS, never the secret itself")
	set.StringVar(&in.Mandate, "mandate", "", "the mandate that it spends under")
	set.StringVar(&in.Currency, "currency", "", "the currency that it spends")
	set.Var((*amount)(&in.MaxAmount), "max-amount", "the most that one effect may cost, in the currency's smallest unit")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		in.Secrets = map[string]string{}
		for _, pair := range *secrets {
			slot, alias, found := strings.Cut(pair, "=")
			if !found || strings.HasSuffix(pair, "=") { // as base64 does
				return errors.New("--secret takes SLOT=ALIAS, such as key=stripe_key")
			}
			in.Secrets[strings.TrimSpace(slot)] = strings.TrimSpace(alias)
		}
		return nil
	}
	return cmd
}

func newInstallationsEnableCommand(g *globals) *cobra.Command {
	var actor func() string
	var local adapters.LocalSecrets
	var leave bool
	cmd := newInstallationCommand(g, "enable ID", "Check an installation and turn it on", func(ctx context.Context, e *engine.Engine, id string) error {
		if leave {
			return inspect.Unasked(e).Enable(ctx, id, engine.Actor(actor()))
		}
		err := adapters.New(e, adapters.Config{Secrets: local}).Enable(ctx, id, engine.Actor(actor()))
		if errors.Is(err, engine.ErrConflict) {
			err = fmt.Errorf("%w\nIf only the workers can see its secrets or its mandate, add --leave-to-workers.", err) //nolint:revive,staticcheck // a line for a person
		}
		return err
	})
	actor = addActorFlag(cmd)
	cmd.Flags().StringVar(&local.Dir, "secrets-dir", os.Getenv("TOWPATH_SECRETS_DIR"), "the workers' folder of secrets")
	cmd.Flags().BoolVar(&leave, "leave-to-workers", false, "do not look for its secrets and mandate here; workers check them at each use")
	return cmd
}

func newInstallationsDisableCommand(g *globals) *cobra.Command {
	var actor func() string
	cmd := newInstallationCommand(g, "disable ID", "Turn an installation off, so that its effects are held",
		func(ctx context.Context, e *engine.Engine, id string) error {
			return inspect.Unasked(e).Disable(ctx, id, engine.Actor(actor()))
		})
	actor = addActorFlag(cmd)
	return cmd
}

func newInstallationsRemoveCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "remove ID", Short: "Remove an installation, so that its unsent effects become dead letters", Args: oneID("the installation's id")}
	by := addByWhomFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			if err := onRecord(inspect.Unasked(e), by, func(r *adapters.Registry) error { return r.Uninstall(ctx, args[0]) }); err != nil {
				return err
			}
			return g.reportDone(cmd, args[0], "Installation %q is removed.")
		})
	}
	return cmd
}
