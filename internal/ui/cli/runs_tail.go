package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/store/streams"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
)

func newRunsTailCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tail ID [STREAM]",
		Short: "Print a run's stream as it is written, until the run has ended",
		Long: "Print a run's stream as it is written, until the run has ended. Its name may be left out if the run has only one.\n\n" +
			"Strings are printed as running text, and other values one to a line. With --json each chunk is one line.",
		Example:           "  towpath runs tail chat-1 tokens --after 120",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: g.completeIDs(runKind.ids),
	}
	after := cmd.Flags().Int64("after", 0, "the last offset that was seen")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) (err error) {
			if len(args) == 1 {
				name, err := onlyStream(ctx, e, args[0])
				if args = append(args, name); err != nil {
					return err
				}
			}
			out := &tailPrinter{w: cmd.OutOrStdout(), asJSON: g.json}
			defer out.endLine()
			for chunk, err := range engine.NewStream[json.RawMessage](args[1]).Read(ctx, e, args[0], *after) {
				if err == nil {
					err = out.print(chunk)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return cmd
}

func onlyStream(ctx context.Context, e *engine.Engine, id string) (string, error) {
	run, err := e.GetRun(ctx, id)
	if err != nil {
		return "", err
	}
	heads, err := store.Of(e).Streams.Heads(ctx, runs.Key{Tenant: run.Tenant, ID: id})
	switch {
	case err != nil:
		return "", err
	case len(heads) == 0:
		return "", fmt.Errorf("run %q has written to no stream: to wait for one, give its name", id)
	case len(heads) > 1:
		return "", fmt.Errorf("run %q has the streams %q: give the name of one", id, pg.Pluck(heads, func(h streams.Head) string { return h.Name }))
	}
	return heads[0].Name, nil
}

type tailPrinter struct {
	w       io.Writer
	asJSON  bool
	midLine bool
	last    engine.Chunk[json.RawMessage]
}

func (p *tailPrinter) endLine() {
	if p.midLine {
		_, _ = io.WriteString(p.w, "\n") // the next write reports it
	}
	p.midLine = false
}

func (p *tailPrinter) print(c engine.Chunk[json.RawMessage]) error {
	if p.asJSON {
		return writeJSON(p.w, c)
	}
	var text string
	isText := len(c.Value) > 0 && c.Value[0] == '"' && json.Unmarshal(c.Value, &text) == nil
	if !isText || c.Step != p.last.Step || c.Attempt != p.last.Attempt {
		p.endLine()
	}
	switch p.last = c; {
	case c.Void:
		text = cmdline.Text(fmt.Sprintf("[withdrawn: all that attempt %d of %s wrote]", c.Attempt, c.Step)) + "\n"
	case isText:
		text = strings.Join(pg.Pluck(strings.Split(text, "\n"), cmdline.Text), "\n")
	default:
		text = cmdline.JSON(c.Value) + "\n"
	}
	if text != "" {
		p.midLine = !strings.HasSuffix(text, "\n")
	}
	_, err := io.WriteString(p.w, text)
	return err
}
