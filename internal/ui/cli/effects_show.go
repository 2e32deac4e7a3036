package cli

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/reconcile"
)

func newEffectsShowCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Show an effect with its input, output, attempts, evidence, and what operators did",
		Args:              oneID("the effect id"),
		ValidArgsFunction: g.completeIDs(effectKind.ids),
	}
	wait := addWaitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			return effectKind.await(ctx, e, wait, args[0], applied, func(*engine.EffectInfo) error {
				detail, err := inspect.Effect(ctx, e, args[0])
				if err != nil {
					return err
				}
				if g.json {
					return writeJSON(cmd.OutOrStdout(), detail)
				}
				return writeEffect(cmd.OutOrStdout(), detail)
			})
		})
	}
	return cmd
}

func writeEffect(w io.Writer, d inspect.EffectDetail) error {
	t := newTable(w)
	t.field("ID", d.ID)
	t.field("Tenant", d.Tenant)
	t.field("Effect", d.Effect)
	t.field("Status", effectStatus(*d.EffectInfo))
	t.field("Error", errorText(d.Error))
	t.field("Note", d.Note)
	t.field("Run", d.RunID)
	t.field("Compensates", d.Compensates)
	if c := d.Compensation; c != nil {
		t.field("Compensation", strings.TrimSuffix(c.ID+", which is "+c.Status+": "+errorText(c.Error), ": "))
	}
	t.field("Idempotency key", d.IdempotencyKey)
	t.field("Reference", d.Reference)
	t.field("Action", d.ActionID)
	t.field("Queue", d.Queue)
	t.labels(d.Labels)
	t.headers(d.Headers)
	t.field("Created", timeText(d.CreatedAt))
	t.field("Next attempt", timeText(d.NextAttemptAt))
	t.field("Unknown since", timeText(d.UnknownSince))
	t.field("Last asked", d.LastCheck.String())
	t.field("Finished", timeText(d.FinishedAt))
	t.payload("Input", d.Input)
	t.payload("Output", d.Output)
	writeEffectHistory(t, d)
	return t.flush()
}

func writeEffectHistory(t table, d inspect.EffectDetail) {
	if len(d.AttemptHistory) > 0 {
		t.section("Attempts")
		t.row("ATTEMPT", "OUTCOME", "STARTED", "DEADLINE", "ENDED", "WORKER", "ERROR")
	}
	for _, a := range d.AttemptHistory {
		t.row(strconv.Itoa(a.Number), a.Outcome, timeText(a.StartedAt), timeText(a.Deadline), timeText(a.EndedAt), a.Worker, errorText(a.Error))
	}
	if len(d.Evidence) > 0 {
		t.section("Evidence")
		t.row("ATTEMPT", "OUTCOME", "RECEIVED", "PROVIDER", "EVENT", "RESOURCE", "PROOF", "VERIFIER")
	}
	for _, v := range d.Evidence {
		t.row(attemptText(v.Attempt), string(v.Outcome), timeText(v.ReceivedAt), v.Provider, v.EventType, v.ResourceID, v.Proof, v.Verifier)
	}
	if len(d.Resolutions) > 0 {
		t.section("Resolutions")
		t.row("ATTEMPT", "OUTCOME", "CHANGE", "AT", "ACTOR", "SOURCE", "EVIDENCE", "NOTE")
	}
	for _, r := range d.Resolutions {
		t.row(resolutionCells(r)...)
	}
	writeActions(t, d.Actions)
}

func resolutionCells(r reconcile.Record) []string {
	change := string(r.From) + " -> " + string(r.To)
	if r.Flagged {
		change = "none (flagged)"
	}
	return []string{strconv.Itoa(r.Attempt), string(r.Outcome), change, timeText(r.At), r.Actor, r.Source, r.Evidence, r.Note}
}

// attemptText is empty for no attempt.
func attemptText(number int) string {
	if number == 0 {
		return ""
	}
	return strconv.Itoa(number)
}
