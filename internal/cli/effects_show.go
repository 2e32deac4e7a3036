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

	AttemptHistory []engine.Attempt      `json:"attempt_history"`
	Resolutions    []reconcile.Record    `json:"resolutions"`
	Evidence       []reconcile.Evidence  `json:"evidence"`
	Actions        []engine.EffectAction `json:"actions"`
}

func newEffectsShowCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "show ID",
		Short: "Show an effect with its input, output, attempts, evidence, and what operators did",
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

func loadEffect(ctx context.Context, e *engine.Engine, id string) (d effectDetail, err error) {
	if d.EffectInfo, err = e.GetEffect(ctx, id); err != nil {
		return d, err
	}
	if d.AttemptHistory, err = e.EffectAttempts(ctx, id); err != nil {
		return d, err
	}
	r := reconcile.New(e, reconcile.Config{})
	if d.Evidence, err = r.Evidence(ctx, id); err != nil {
		return d, err
	}
	if d.Resolutions, err = r.Records(ctx, id); err != nil {
		return d, err
	}
	d.Actions, err = e.EffectActions(ctx, id)
	return d, err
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
	d.writeHistory(t)
	return t.flush()
}

func (d effectDetail) writeHistory(t table) {
	if len(d.AttemptHistory) > 0 {
		t.section("Attempts")
		t.row("ATTEMPT", "OUTCOME", "STARTED", "DEADLINE", "ENDED", "WORKER", "ERROR")
	}
	for _, a := range d.AttemptHistory {
		t.row(strconv.Itoa(a.Number), a.Outcome, timeText(a.StartedAt), timeText(a.Deadline), timeText(a.EndedAt), a.Worker, errorText(a.Error))
	}
	if len(d.Evidence) > 0 {
		t.section("Evidence")
		t.row("ATTEMPT", "OUTCOME", "RECEIVED", "PROVIDER", "EVENT", "RESOURCE", "REFERENCE", "VERIFIER")
	}
	for _, v := range d.Evidence {
		t.row(attemptText(v.Attempt), string(v.Outcome), timeText(v.ReceivedAt), v.Provider, v.EventType, v.ResourceID, v.Reference, v.Verifier)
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
	if len(d.Actions) > 0 {
		t.section("Actions")
		t.row("ACTION", "AT", "ACTOR", "REASON")
	}
	for _, a := range d.Actions {
		t.row(a.Action, timeText(a.At), a.Actor, a.Reason)
	}
}

// attemptText is empty for evidence that names no attempt.
func attemptText(number int) string {
	if number == 0 {
		return ""
	}
	return strconv.Itoa(number)
}
