package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
)

func newAdaptersCommand(g *globals) *cobra.Command {
	return newGroup("adapters", "Inspect adapters, their certificates and their health",
		newAdaptersListCommand(g), newAdaptersShowCommand(g), newAdaptersHealthCommand(g), newAdaptersCertifyCommand(g),
		newAdaptersWithdrawCommand(g), newAdaptersChangesCommand(g),
		newAdapterOperation(g, "reinstate", "Undo a withdrawal", (*adapters.Registry).Reinstate),
		newAdapterOperation(g, "remove", "Forget an adapter that no worker has any more", (*adapters.Registry).Remove))
}

// withAdapters runs work that is about adapters themselves, which serve all tenants.
func (g *globals) withAdapters(cmd *cobra.Command, work func(context.Context, *adapters.Registry) error) error {
	if err := refuseTenant(cmd, "an adapter"); err != nil {
		return err
	}
	return g.withUnfencedEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
		return work(ctx, adapters.New(e, adapters.Config{}))
	})
}

func adapterState(st adapters.AdapterInfo) string {
	switch {
	case st.Problem != "":
		return "inactive"
	case st.Expiring:
		return "expiring"
	}
	return "active"
}

func newAdaptersListCommand(g *globals) *cobra.Command {
	return &cobra.Command{Use: "list", Short: "List the adapters that workers have registered", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return g.withAdapters(cmd, func(ctx context.Context, r *adapters.Registry) error {
			all, err := r.ListAdapters(ctx)
			if err != nil {
				return err
			}
			return printAll(g, cmd, all, []string{"ID", "VERSION", "STATUS", "CERTIFIED UNTIL", "EFFECTS", "PROBLEM"}, func(st adapters.AdapterInfo) []string {
				d := st.Descriptor
				return []string{d.ID, d.Version, adapterState(st), timeText(st.ExpiresAt), strings.Join(d.Effects, " "), st.Problem}
			})
		})
	}}
}

func newAdaptersShowCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Show an adapter, with the tenant's webhook path", Args: oneID("the adapter's id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				return g.showAdapter(ctx, cmd, adapters.New(e, adapters.Config{}), args[0])
			})
		},
	}
}

func (g *globals) showAdapter(ctx context.Context, cmd *cobra.Command, r *adapters.Registry, id string) error {
	all, err := r.ListAdapters(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(st adapters.AdapterInfo) bool { return st.Descriptor.ID == id })
	if i < 0 {
		return fmt.Errorf("adapter %q is not registered: check the id, or start a worker that has it", id)
	}
	st, d := all[i], all[i].Descriptor
	if g.json {
		return writeJSON(cmd.OutOrStdout(), st)
	}
	t := newTable(cmd.OutOrStdout())
	t.field("ID", d.ID)
	t.field("Version", d.Version)
	t.field("Digest", d.Digest())
	t.field("Status", adapterState(st))
	t.field("Problem", st.Problem)
	t.field("Effects", strings.Join(d.Effects, " "))
	for _, to := range d.Destinations {
		t.field("Destination", to.Name+" "+to.URL)
	}
	for _, slot := range d.Slots {
		t.field("Slot", slot.Name+" for "+slot.Destination)
	}
	t.field("Idempotent", strconv.FormatBool(d.Idempotent))
	t.field("Compensates", strconv.FormatBool(d.Compensates))
	t.field("Spends", strings.Join(d.Currencies, " "))
	t.field("Reconciliation", string(d.Reconciliation))
	if d.Webhook != nil {
		t.field("Webhook", d.CallbackPath(g.tenant)+", signed with the secret "+d.Webhook.Secret)
	}
	if c := st.Certificate; c != nil {
		t.field("Certified until", timeText(st.ExpiresAt))
		t.field("Evidence", c.Evidence)
		t.section("Checks")
		for _, check := range c.Checks {
			t.row(check.Name, cmp.Or(check.Problem, "passed"))
		}
	}
	return t.flush()
}

func newAdaptersHealthCommand(g *globals) *cobra.Command {
	return &cobra.Command{Use: "health", Short: "Show how the tenant's webhooks and queries are doing", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			all, err := adapters.New(e, adapters.Config{}).Health(ctx)
			if err != nil {
				return err
			}
			return printAll(g, cmd, all, []string{"ADAPTER", "SIGNAL", "STALE", "LAST", "SUCCESSES", "FAILURES", "LAST SUCCESS"}, func(h adapters.Health) []string {
				return []string{h.Adapter, h.Signal, strconv.FormatBool(h.Stale), h.Code, fmt.Sprint(h.Successes), fmt.Sprint(h.Failures), timeText(h.LastSuccessAt)}
			})
		})
	}}
}

func newAdaptersCertifyCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "certify --certificate @FILE", Short: "Store a certificate that a run of the adaptertest suite gave", Args: cobra.NoArgs}
	typed := cmd.Flags().String("certificate", "", "JSON, @FILE, or - for standard input")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		data, err := readJSON("--certificate", *typed, cmd.InOrStdin())
		if err != nil {
			return err
		}
		c, err := payload.DecodeStrictly[adapters.Certificate](data)
		if err != nil {
			return fmt.Errorf("--certificate is not a certificate: %w", err)
		}
		return g.withAdapters(cmd, func(ctx context.Context, r *adapters.Registry) error {
			if err := r.Certify(ctx, c); err != nil {
				return err
			}
			return g.reportDone(cmd, c.Adapter, "The certificate of adapter %q is stored.")
		})
	}
	return cmd
}

// reportDone tells of an action that leaves nothing to show.
func (g *globals) reportDone(cmd *cobra.Command, id, format string) error {
	if g.json {
		return writeJSON(cmd.OutOrStdout(), map[string]string{"id": id})
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), format+"\n", id)
	return err
}

func newAdapterOperation(g *globals, name, short string, operate func(*adapters.Registry, context.Context, string) error) *cobra.Command {
	return &cobra.Command{Use: name + " ID", Short: short, Args: oneID("the adapter's id"), RunE: func(cmd *cobra.Command, args []string) error {
		return g.withAdapters(cmd, func(ctx context.Context, r *adapters.Registry) error {
			if err := operate(r, ctx, args[0]); err != nil {
				return err
			}
			if name == "remove" {
				return g.reportDone(cmd, args[0], "Adapter %q is removed.")
			}
			return g.showAdapter(ctx, cmd, r, args[0])
		})
	}}
}

func newAdaptersWithdrawCommand(g *globals) *cobra.Command {
	var actor func() string
	var reason string
	cmd := newAdapterOperation(g, "withdraw", "Take back an adapter's evidence, so that every worker holds its calls",
		func(r *adapters.Registry, ctx context.Context, id string) error {
			return r.Withdraw(ctx, id, engine.Actor(actor()), engine.Reason(reason))
		})
	actor = addActorFlag(cmd)
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the record")
	return cmd
}
