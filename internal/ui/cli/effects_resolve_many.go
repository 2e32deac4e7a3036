package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/bulkresolve"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func (f *resolveFlags) batch() *bulkresolve.Batch {
	return &bulkresolve.Batch{Actor: f.actor(), Source: "cli", Evidence: f.evidence, Note: f.note}
}

// resolveFiltered gives one resolution to all that the filters select.
func (g *globals) resolveFiltered(cmd *cobra.Command, f *resolveFlags, s selection, bulk *bulkFlags) error {
	if cmd.Flags().Changed("reference") {
		return errors.New("--reference names one call, so it does not go with filters: give each effect its own in a --file")
	}
	res, err := f.resolution(cmd)
	if err != nil {
		return err
	}
	if len(s.statuses) == 0 {
		s.statuses = []string{string(engine.EffectUnknown)}
	}
	return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
		b := f.batch()
		b.Engine, b.Statuses = e, convert[engine.EffectStatus](s.statuses)
		for info, err := range paged(0, func(size int, cursor string) ([]engine.EffectInfo, string, error) {
			return effectKind.list(ctx, e, s, size, cursor)
		}) {
			if err != nil {
				return err
			}
			b.Rows = append(b.Rows, bulkresolve.Row{ID: info.ID, Outcome: res.Outcome, Attempt: res.Attempt, Result: res.Result})
		}
		slices.Reverse(b.Rows) // oldest first
		return g.runBatch(ctx, cmd, b, "effect", bulk)
	})
}

// resolveFile applies a provider's records.
func (g *globals) resolveFile(cmd *cobra.Command, f *resolveFlags, path string, bulk *bulkFlags) error {
	if slices.ContainsFunc([]string{"as", "attempt", "result", "reference"}, cmd.Flags().Changed) {
		return errors.New("--as, --attempt, --result and --reference do not go with --file, in which each row has its own")
	}
	if err := f.checkRequired(); err != nil {
		return err
	}
	if stat, err := os.Stat(path); path == "-" || (err == nil && !stat.Mode().IsRegular()) {
		return errors.New("--file must be a saved file, since its time says which attempts it can speak for")
	}
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	stat, err := from.Stat()
	if err != nil {
		return err
	}
	file, err := bulkresolve.Read(from)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(file.Ignored) > 0 {
		cmd.PrintErrln(cmdline.Text("These columns are ignored: " + brief(strings.Join(file.Ignored, ", "))))
	}
	return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
		b := f.batch()
		b.Engine, b.Rows, b.WrittenAt = e, file.Rows, stat.ModTime()
		return g.runBatch(ctx, cmd, b, "row", bulk)
	})
}

// runBatch previews a batch and, once that is confirmed, applies it. Noun is what the summary counts.
func (g *globals) runBatch(ctx context.Context, cmd *cobra.Command, b *bulkresolve.Batch, noun string, f *bulkFlags) error {
	progress := newProgress(cmd.ErrOrStderr(), "check", len(b.Rows))
	results, err := b.Preview(ctx, progress.reach)
	progress.end()
	if err != nil {
		return err
	}
	count := func(verdict bulkresolve.Verdict) (n int) {
		for _, r := range results {
			if r.Verdict == verdict {
				n++
			}
		}
		return n
	}
	others := func() string {
		return fmt.Sprintf("%d refused, %d matched nothing, and %d skipped since there was nothing to do.",
			count(bulkresolve.Refused), count(bulkresolve.Unmatched), count(bulkresolve.Skipped))
	}
	selected, all := count(bulkresolve.Selected), inspect.Counted(len(results), noun)
	what := fmt.Sprintf("resolve %d of %s in tenant %q, with %s", selected, all, g.tenant, others())
	if f.dryRun {
		return g.printBatch(cmd, results, "This would "+what+" Nothing was changed.")
	}
	if selected > 0 && !f.yes && !confirm(ctx, cmd, "This will "+what+" Go on?") {
		return errors.New("not confirmed, so nothing was changed")
	}

	progress = newProgress(cmd.ErrOrStderr(), "resolve", len(results))
	err = b.Apply(ctx, results, progress.reach)
	progress.end()
	if failed := count(bulkresolve.Refused) + count(bulkresolve.Unmatched); err == nil && failed > 0 {
		err = fmt.Errorf("could not resolve %s", inspect.Counted(failed, noun))
	}
	return errors.Join(g.printBatch(cmd, results, fmt.Sprintf("Of %s: %d done, %s", all, count(bulkresolve.Done), others())), err)
}

// printBatch prints every result as JSON, or as text those that still need something.
func (g *globals) printBatch(cmd *cobra.Command, results []bulkresolve.Result, summary string) error {
	if g.json {
		return writeJSONArray(cmd.OutOrStdout(), paged(0, func(int, string) ([]bulkresolve.Result, string, error) { return results, "", nil }))
	}
	t := newTable(cmd.OutOrStdout())
	for _, r := range results {
		if r.Verdict == bulkresolve.Done || (r.Verdict == bulkresolve.Skipped && r.Status != engine.EffectUnknown) {
			continue
		}
		cells := []string{brief(cmp.Or(r.ID, r.Key)), string(r.Verdict), cmp.Or(r.Why, fmt.Sprintf("%s, to be resolved as %s", r.Status, r.As))}
		if r.Line != 0 {
			cells = slices.Insert(cells, 0, fmt.Sprint("line ", r.Line))
		}
		t.row(cells...)
	}
	t.line(summary)
	return t.flush()
}
