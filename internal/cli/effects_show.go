package cli

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/reconcile"
)

// effectDetail is all that is known of one effect.
type effectDetail struct {
	*engine.EffectInfo

	AttemptHistory []engine.Attempt   `json:"attempt_history"`
	Resolutions    []reconcile.Record `json:"resolutions"`
}

func newEffectsShowCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "show ID",
		Short: "Show an effect with its input, output, attempts and audit records",
		Args:  oneID("the effect id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				detail, err := loadEffect(ctx, e, args[0])
				if err != nil {
					return err
				}
				if g.json {
					return writeJSON(cmd.OutOrStdout(), detail)
				}
				return detail.write(cmd.OutOrStdout())
			})
		},
	}
}

func loadEffect(ctx context.Context, e *engine.Engine, id string) (effectDetail, error) {
	info, err := e.GetEffect(ctx, id)
	if err != nil {
		return effectDetail{}, err
	}
	attempts, err := e.EffectAttempts(ctx, id)
	if err != nil {
		return effectDetail{}, err
	}
	records, err := reconcile.New(e, reconcile.Config{}).Records(ctx, id)
	return effectDetail{EffectInfo: info, AttemptHistory: attempts, Resolutions: records}, err
}

func (d effectDetail) write(w io.Writer) error {
	t := newTable(w)
	t.field("ID", d.ID)
	t.field("Tenant", d.Tenant)
	t.field("Effect", d.Effect)
	t.field("Status", effectStatus(*d.EffectInfo))
	t.field("Error", errorText(d.Error))
	t.field("Note", d.Note)
	t.field("Run", d.RunID)
	t.field("Compensates", d.Compensates)
	t.field("Idempotency key", d.IdempotencyKey)
	t.field("Reference", d.Reference)
	t.field("Action", d.ActionID)
	t.field("Queue", d.Queue)
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		t.field("Header", name+": "+d.Headers[name])
	}
	t.field("Created", timeText(d.CreatedAt))
	t.field("Next attempt", timeText(d.NextAttemptAt))
	t.field("Unknown since", timeText(d.UnknownSince))
	t.field("Finished", timeText(d.FinishedAt))
	t.payload("Input", d.Input)
	t.payload("Output", d.Output)

	if len(d.AttemptHistory) > 0 {
		t.section("Attempts")
		t.row("ATTEMPT", "OUTCOME", "STARTED", "DEADLINE", "ENDED", "WORKER", "ERROR")
	}
	for _, a := range d.AttemptHistory {
		t.row(strconv.Itoa(a.Number), a.Outcome, timeText(a.StartedAt), timeText(a.Deadline), timeText(a.EndedAt), a.Worker, errorText(a.Error))
	}
	if len(d.Resolutions) > 0 {
		t.section("Resolutions")
		t.row("ATTEMPT", "OUTCOME", "CHANGE", "AT", "ACTOR", "SOURCE", "EVIDENCE", "NOTE")
	}
	for _, r := range d.Resolutions {
		change := string(r.From) + " -> " + string(r.To)
		if r.Flagged {
			change = "none (flagged)"
		}
		t.row(strconv.Itoa(r.Attempt), string(r.Outcome), change, timeText(r.At), r.Actor, r.Source, r.Evidence, r.Note)
	}
	return t.flush()
}
