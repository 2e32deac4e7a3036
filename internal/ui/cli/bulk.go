package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

type bulkFlags struct{ dryRun, yes bool }

func addBulkFlags(cmd *cobra.Command) *bulkFlags {
	var f bulkFlags
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "when acting on many: list what matches, and change nothing")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "when acting on many: do not ask first")
	return &f
}

func (f *bulkFlags) check(cmd *cobra.Command, wait *waitFlags) error {
	switch {
	case wait.given():
		return errors.New("--wait and --timeout go only with an id")
	case !f.dryRun && !f.yes && !isTerminal(cmd.InOrStdin()):
		return errors.New("there is no terminal on which to confirm this: see what matches with --dry-run, then add --yes")
	}
	return nil
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	null, _ := os.Stat(os.DevNull)
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && !os.SameFile(info, null)
}

// bulkResult is what became of one that a filter selected.
type bulkResult struct {
	ID     string `json:"id"`
	Status string `json:"status"` // when it was selected
	// Outcome is "selected" until it is dealt with, and then "done", "skipped" or "refused".
	Outcome string `json:"outcome"`
	Error   string `json:"error,omitempty"`
}

// applyToAll selects first and acts after, so it acts on nothing but what was confirmed.
func (o operation[Info]) applyToAll(ctx context.Context, g *globals, cmd *cobra.Command, e *engine.Engine, s selection, f *bulkFlags, by byWhom) error {
	if len(s.statuses) == 0 {
		s.statuses = o.from
	}
	var all []bulkResult
	for info, err := range paged(0, func(size int, cursor string) ([]Info, string, error) { return o.list(ctx, e, s, size, cursor) }) {
		if err != nil {
			return err
		}
		all = append(all, bulkResult{ID: o.sketch(info).id, Status: o.sketch(info).status, Outcome: "selected"})
	}
	slices.Reverse(all) // oldest first, as they would have been worked
	what := fmt.Sprintf("%s %s in tenant %q", o.verb, inspect.Counted(len(all), o.noun()), g.tenant)
	if f.dryRun || len(all) == 0 {
		return printBulk(g, cmd, all, "selected", "This would "+what+". Nothing was changed.")
	}
	if !f.yes && !confirm(ctx, cmd, fmt.Sprintf("This will %s, from %q to %q. Go on?", what, all[0].ID, all[len(all)-1].ID)) {
		return errors.New("not confirmed, so nothing was changed")
	}

	counts, progress := map[string]int{}, newProgress(cmd.ErrOrStderr(), o.verb, len(all))
	var err error
	for i := 0; i < len(all) && err == nil; i++ {
		err = o.applyTo(ctx, e, &all[i], s.statuses, by)
		counts[all[i].Outcome]++
		progress.reach(i + 1)
	}
	progress.end()
	summary := fmt.Sprintf("Of %s: %d done, %d refused, and %d skipped since they had moved on.",
		inspect.Counted(len(all), o.noun()), counts["done"], counts["refused"], counts["skipped"])
	if err == nil && counts["refused"] > 0 {
		err = fmt.Errorf("could not %s %s", o.verb, inspect.Counted(counts["refused"], o.noun()))
	}
	return errors.Join(printBulk(g, cmd, all, "refused", summary), err)
}

// applyTo returns an error only for trouble that the next one would meet too.
func (o operation[Info]) applyTo(ctx context.Context, e *engine.Engine, r *bulkResult, statuses []string, by byWhom) error {
	// A blocked run that somebody has mended since must not be terminated as one.
	info, err := o.get(e, ctx, r.ID)
	if errors.Is(err, engine.ErrNotFound) || (err == nil && !slices.Contains(statuses, o.sketch(*info).status)) {
		r.Outcome = "skipped"
		return nil
	}
	if err == nil {
		err = o.apply(e, ctx, r.ID, by.options()...)
	}
	if _, refused := errors.AsType[*engine.Error](err); refused {
		r.Outcome, r.Error = "refused", err.Error()
		return nil
	}
	if err != nil {
		return fmt.Errorf("stopped at %q, which may or may not be done: %w", r.ID, err)
	}
	r.Outcome = "done"
	return nil
}

// printBulk prints every result as JSON, or as text those with one outcome.
func printBulk(g *globals, cmd *cobra.Command, all []bulkResult, outcome, summary string) error {
	if g.json {
		return writeJSONArray(cmd.OutOrStdout(), paged(0, func(int, string) ([]bulkResult, string, error) { return all, "", nil }))
	}
	t := newTable(cmd.OutOrStdout())
	for _, r := range all {
		if r.Outcome == outcome {
			t.row(r.ID, cmp.Or(r.Error, r.Status))
		}
	}
	t.line(summary)
	return t.flush()
}

func confirm(ctx context.Context, cmd *cobra.Command, question string) bool {
	cmd.PrintErr(cmdline.Text(question), " [y/N] ")
	// Ctrl-C ends the context, and does not end the read.
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case typed := <-answer:
		return typed == "y" || typed == "yes"
	case <-ctx.Done():
		return false
	}
}

// progress shows how far a long action has got: in place on a terminal, and otherwise a line a second.
type progress struct {
	out          io.Writer
	label, after string
	total        int
	every        time.Duration
	last         time.Time
	shown        bool
}

func newProgress(out io.Writer, label string, total int) *progress {
	p := &progress{out: out, label: label, after: "\n", total: total, every: time.Second, last: time.Now()}
	if isTerminal(out) {
		p.after, p.every = "\r", 100*time.Millisecond
	}
	return p
}

func (p *progress) reach(n int) {
	if time.Since(p.last) >= p.every || (p.shown && n == p.total) {
		_, _ = fmt.Fprintf(p.out, "%s: %d of %d (%d%%)%s", p.label, n, p.total, 100*n/p.total, p.after)
		p.last, p.shown = time.Now(), true
	}
}

func (p *progress) end() {
	if p.shown && p.after == "\r" {
		_, _ = fmt.Fprintln(p.out)
	}
}
