package cli

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func newRunsForkCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fork ID NEW_ID --at SEQ",
		Short: "Start a run that has another's journal up to a row, and repeats none of its side effects",
		Long: "Start a run that has another's journal up to a row, and repeats none of its side effects.\n\n" +
			"It first prints what the fork will inherit, reuse and do again. `towpath runs show` gives each row's SEQ.",
		Example:           "  towpath runs fork chat-1 chat-1b --at 12 --call-again model.ask",
		Args:              twoNames("the run id", "the fork's id"),
		ValidArgsFunction: g.completeIDs(runKind.ids),
	}
	by, wait := addByWhomFlags(cmd), addWaitFlags(cmd)
	at := cmd.Flags().Int64("at", 0, "the first row that the fork does not inherit")
	again := cmd.Flags().StringArray("call-again", nil, "the name of an effect, a plan, a workflow, a signal or a TxStep that the fork may repeat")
	dryRun := cmd.Flags().Bool("dry-run", false, "only show what it would inherit, reuse and do again")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		by, err := by()
		if !cmd.Flags().Changed("at") {
			err = errors.Join(err, errors.New("give --at, with a SEQ from `towpath runs show`"))
		}
		if err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			preview, err := inspect.PreviewFork(ctx, e, args[0], *at, *again)
			switch {
			case err != nil && *dryRun:
				return err
			case g.json && *dryRun:
				return writeJSON(cmd.OutOrStdout(), preview)
			case err == nil && !g.json: // otherwise the fork says what is wrong, or exists already
				if err := writeForkPreview(cmd.OutOrStdout(), preview); err != nil || *dryRun {
					return err
				}
			}
			if err := ops.ForkRun(ctx, e, args[0], args[1], *at, *again, ops.Operator{Actor: by.actor, Reason: by.reason}); err != nil {
				return err
			}
			return runKind.awaitAccepted(ctx, e, wait, args[1], completed, func(info *engine.RunInfo) error { return g.reportRun(cmd, info, "was forked, and is") })
		})
	}
	return cmd
}

func writeForkPreview(w io.Writer, p inspect.ForkPreview) error {
	t := newTable(w)
	t.row("THE FORK", "KIND", "NAME", "COUNT", "CALL")
	for _, part := range []struct {
		fate    string
		entries []inspect.ForkEntries
	}{{"inherits", p.Inherited}, {"reuses", p.Reused}, {"does again", p.Again}, {"is blocked at", p.Blocking}} {
		for _, e := range part.entries {
			t.row(part.fate, e.Kind, e.Name, strconv.Itoa(e.Count), e.Call)
		}
	}
	return t.flush()
}
