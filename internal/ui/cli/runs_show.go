package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func newRunsShowCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Show a run: what it is waiting for, its input and output, and its timeline",
		Args:              oneID("the run id"),
		ValidArgsFunction: g.completeIDs(runKind.ids),
	}
	wait := addWaitFlags(cmd)
	limit := cmd.Flags().Int("limit", defaultRows, "how many of the timeline's latest entries to show")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *limit < 1 {
			return fmt.Errorf("--limit is %d: use 1 or more", *limit)
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			return runKind.await(ctx, e, wait, args[0], completed, func(*engine.RunInfo) error {
				detail, err := inspect.Run(ctx, e, args[0], *limit)
				if err != nil {
					return err
				}
				if g.json {
					return writeJSON(cmd.OutOrStdout(), detail)
				}
				return writeRun(cmd.OutOrStdout(), detail)
			})
		})
	}
	return cmd
}

func writeRun(w io.Writer, d inspect.RunDetail) error {
	t := newTable(w)
	t.field("ID", d.ID)
	t.field("Tenant", d.Tenant)
	t.field("Workflow", d.Workflow)
	if d.Cancelling {
		d.Status += " (being cancelled)"
	}
	t.field("Status", string(d.Status))
	t.field("Note", d.Note)
	t.field("Parent", d.ParentID)
	t.field("Forked from", d.ForkedFrom)
	t.field("Worker", d.Worker)
	t.field("Queue", d.Queue)
	if d.Generation > 1 {
		t.field("Generation", strconv.Itoa(d.Generation))
	}
	t.labels(d.Labels)
	t.headers(d.Headers)
	t.field("Created", timeText(d.CreatedAt))
	t.field("Started", timeText(d.StartedAt))
	t.field("Deadline", timeText(d.Deadline))
	t.field("Finished", timeText(d.FinishedAt))
	if d.Error != nil {
		t.section("Error")
		for line := range strings.SplitSeq(d.Error.Message, "\n") { // it may hold a stack
			t.line("  " + strings.ReplaceAll(line, "\t", "    "))
		}
		t.payload("Error details", d.Error.Details)
	}
	if len(d.Failures) > 0 {
		t.section("What failed")
	}
	for _, f := range d.Failures {
		t.row(f.Entry, f.Status, f.Command("show"))
	}
	writeWaits(t, d)
	t.payload("Input", d.Input)
	t.payload("Output", d.Output)
	for _, name := range slices.Sorted(maps.Keys(d.State)) {
		t.payload("State "+cmdline.Text(name), d.State[name])
	}
	writeTimeline(t, d)
	if len(d.Mail) > 0 {
		t.section("Sent but not received")
		t.row("KIND", "NAME", "KEY", "COUNT", "OLDEST")
	}
	for _, m := range d.Mail {
		t.row(m.Kind, m.Name, m.Key, strconv.Itoa(m.Count), timeText(m.Oldest))
	}
	writeActions(t, d.Actions)
	return t.flush()
}

func writeWaits(t table, d inspect.RunDetail) {
	if len(d.WaitingFor) > 0 {
		t.section("Waiting for")
	}
	for _, w := range d.WaitingFor {
		t.line("  " + w.Summary)
		var times []string
		if !w.Since.IsZero() {
			times = append(times, "for "+spanText(d.ReadAt.Sub(w.Since))+" so far")
		}
		if w.Until.After(d.ReadAt) {
			times = append(times, "until "+timeText(w.Until)+" (in "+spanText(w.Until.Sub(d.ReadAt))+")")
		}
		for _, line := range []string{strings.Join(times, ", "), w.Remedy} {
			if line != "" {
				t.line("    " + line)
			}
		}
	}
	if d.MoreWaits > 0 {
		t.line(fmt.Sprintf("  and %d more", d.MoreWaits))
	}
}

func writeTimeline(t table, d inspect.RunDetail) {
	if len(d.Timeline) == 0 {
		return
	}
	t.section("Timeline")
	if d.EarlierSpans > 0 {
		t.line(fmt.Sprintf("(after %d earlier entries: raise --limit to see them)", d.EarlierSpans))
	}
	t.row("SEQ", "STARTED", "TOOK", "KIND", "NAME", "STATUS", "ATTEMPTS", "RESULT")
	for _, s := range d.Timeline {
		name, status, took := strings.TrimPrefix(s.Branch+"/"+s.Name, "/"), s.Status, ""
		if s.Kind == replay.KindFailing {
			name = s.Label()
		} else if s.Occurrence > 0 {
			name += "#" + strconv.Itoa(s.Occurrence)
		}
		if !s.EndedAt.IsZero() {
			took = spanText(s.EndedAt.Sub(s.StartedAt))
		} else if s.Ref != nil {
			status = s.Ref.Status
		}
		t.row(strings.TrimPrefix(strconv.FormatInt(s.Seq, 10), "0"), timeText(s.StartedAt), took, s.Kind, name, status, attemptText(len(s.Attempts)), brief(cmp.Or(errorText(s.Error), s.Preview)))
	}
}
