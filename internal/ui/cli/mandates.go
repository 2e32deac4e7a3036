package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func newMandatesCommand(g *globals) *cobra.Command {
	list := newMandateCommand(g, "list", "List the tenant's mandates, with what is spent and reserved", nil)
	list.Args = cobra.NoArgs
	return newGroup("mandates", "Limit what a tenant may spend", list, newMandatesSetCommand(g),
		newMandateCommand(g, "revoke ID", "End a mandate for good", (*adapters.Registry).RevokeMandate))
}

// amount is a flag for money. pflag's own integers would read 0100 as 64.
type amount int64

func (*amount) Type() string     { return "amount" }
func (a *amount) String() string { return strconv.FormatInt(int64(*a), 10) }

func (a *amount) Set(text string) error {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 63)
	if *a = amount(n); err != nil {
		return errors.New("give a whole number of the currency's smallest unit, such as 1999 for 19.99")
	}
	return nil
}

// newMandateCommand returns a command that acts on a mandate and shows it, or with no act shows them all.
func newMandateCommand(g *globals, use, short string, act func(*adapters.Registry, context.Context, string) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: oneID("the mandate's id")}
	var by func() (byWhom, error)
	if act != nil {
		by = addByWhomFlags(cmd)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			r := adapters.New(e, adapters.Config{})
			if act != nil {
				if err := onRecord(r, by, func(r *adapters.Registry) error { return act(r, ctx, args[0]) }); err != nil {
					return err
				}
			}
			all, err := r.ListMandates(ctx)
			if err != nil {
				return err
			}
			if act != nil {
				if all = slices.DeleteFunc(all, func(m adapters.MandateInfo) bool { return m.ID != args[0] }); g.json {
					return writeJSON(cmd.OutOrStdout(), all[0])
				}
			}
			return printAll(g, cmd, all, []string{"ID", "STATUS", "CURRENCY", "LIMIT", "SPENT", "RESERVED", "EXPIRES"}, func(m adapters.MandateInfo) []string {
				return []string{m.ID, inspect.MandateState(m), m.Currency, fmt.Sprint(m.Limit), fmt.Sprint(m.Spent), fmt.Sprint(m.Reserved), timeText(m.ExpiresAt)}
			})
		})
	}
	return cmd
}

func newMandatesSetCommand(g *globals) *cobra.Command {
	var m adapters.Mandate
	var keepExpiry bool
	cmd := newMandateCommand(g, "set ID --currency CODE --limit AMOUNT", "Make a mandate, or change its limit and expiry",
		func(r *adapters.Registry, ctx context.Context, id string) error {
			all, err := r.ListMandates(ctx)
			if err != nil {
				return err
			}
			if i := slices.IndexFunc(all, func(old adapters.MandateInfo) bool { return old.ID == id }); i >= 0 && keepExpiry {
				m.ExpiresAt = all[i].ExpiresAt
			}
			m.ID = id
			return r.SetMandate(ctx, m)
		})
	cmd.Example = "  towpath mandates set q1 --tenant acme --currency usd --limit 1000000 --expires 90d"
	cmd.Flags().StringVar(&m.Currency, "currency", "", "its currency, such as usd")
	cmd.Flags().Var((*amount)(&m.Limit), "limit", "the most that may be spent in all, in the currency's smallest unit")
	expires := cmd.Flags().String("expires", "", "when it ends: a time with its zone, a duration, or never (default as it is, or never)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if m.Currency == "" || !cmd.Flags().Changed("limit") {
			return errors.New("give --currency and --limit")
		}
		if keepExpiry = !cmd.Flags().Changed("expires"); !keepExpiry && !strings.EqualFold(*expires, "never") {
			m.ExpiresAt, err = cmdline.FutureTime("--expires", *expires, time.Now())
		}
		return err
	}
	return cmd
}
