package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func newDoctorCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Look for whatever needs a person, and say what to do about it",
		Long:  "Look for whatever needs a person, and say what to do about it.\n\nIt covers every tenant unless --tenant names one, and exits with 1 if it finds a problem.",
		Args:  cobra.NoArgs,
	}
	strict := cmd.Flags().Bool("strict", false, "exit with 1 for a warning too")
	backlogAge := cmd.Flags().String("backlog-age", "1m", "how long a job may be due")
	transactionAge := cmd.Flags().String("transaction-age", "5m", "how long a transaction may be open")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		backlog, backlogErr := cmdline.Duration("--backlog-age", *backlogAge)
		transaction, err := cmdline.Duration("--transaction-age", *transactionAge)
		if err := errors.Join(backlogErr, err); err != nil {
			return err
		}
		// Not withEngine, which would refuse a schema that the doctor is to report on.
		return g.database.WithPool(cmd.Context(), func(pool *pgxpool.Pool) error {
			e, err := engine.New(pool, engine.Config{Schema: g.database.Schema})
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("tenant") {
				e = e.Tenant(g.tenant)
			}
			findings, err := inspect.Doctor(cmd.Context(), e, inspect.Thresholds{BacklogAge: max(backlog, 1), TransactionAge: max(transaction, 1)})
			if err := errors.Join(err, e.Stop(cmd.Context())); err != nil {
				return err
			}
			return cmp.Or(g.printFindings(cmd, findings), verdict(findings, *strict))
		})
	}
	return cmd
}

func (g *globals) printFindings(cmd *cobra.Command, findings []inspect.Finding) error {
	if g.json {
		return writeJSON(cmd.OutOrStdout(), findings)
	}
	t := newTable(cmd.OutOrStdout())
	for _, f := range findings {
		if f.Level == inspect.OK {
			t.line("ok       " + f.Summary)
			continue
		}
		const indent = "         "
		t.line(fmt.Sprintf("%-9s%s", strings.ToUpper(string(f.Level)), f.Summary))
		t.line(indent + f.Remedy)
		for _, example := range f.Examples {
			t.line(indent + "  " + example.Command("show"))
		}
		t.line("")
	}
	return t.flush()
}

func verdict(findings []inspect.Finding, strict bool) error {
	counts := map[inspect.Level]int{}
	for _, f := range findings {
		counts[f.Level]++
	}
	if counts[inspect.Problem] == 0 && (!strict || counts[inspect.Warning] == 0) {
		return nil
	}
	return fmt.Errorf("found %s and %s", inspect.Counted(counts[inspect.Problem], "problem"), inspect.Counted(counts[inspect.Warning], "warning"))
}
