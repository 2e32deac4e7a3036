package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

var planKind = kind[engine.PlanInfo]{
	of: inspect.KindPlan, nameFlag: "plan", statuses: convert[string](plans.Statuses),
	get: (*engine.Engine).GetPlan,
	list: func(ctx context.Context, e *engine.Engine, s selection, size int, cursor string) ([]engine.PlanInfo, string, error) {
		return e.ListPlans(ctx, engine.PlanFilter{
			Plan: s.name, Statuses: convert[checkpoint.Status](s.statuses),
			IDPrefix: s.idPrefix, Labels: s.labels, CreatedAfter: s.since, CreatedBefore: s.until, Limit: size, Cursor: cursor,
		})
	},
	sketch: func(p engine.PlanInfo) sketch { return sketch{p.ID, string(p.Status), p.Status.Final(), p.Error} },
}

func newPlansCommand(g *globals) *cobra.Command {
	list := planKind.newListCommand(g, "--status paused,unknown", []string{"ID", "PLAN", "STATUS", "DONE", "RUN", "CREATED", "NOTE"},
		func(p engine.PlanInfo) []string {
			return []string{p.ID, p.Plan, string(p.Status), planProgress(p), p.RunID, timeText(p.CreatedAt), brief(cmp.Or(p.Reason, p.Note, errorText(p.Error)))}
		})
	return newGroup("plans", "Inspect, resume and repair plans",
		list, newPlansShowCommand(g), newPlansResumeCommand(g), newPlansTryNowCommand(g), newPlansStopCommand(g),
		newPlansResolveCommand(g), newPlansAcknowledgeCommand(g), planKind.newEraseCommand(g, (*engine.Engine).ErasePlan))
}

func planProgress(p engine.PlanInfo) string { return fmt.Sprintf("%d of %d", p.Done, p.Steps) }

func newPlansShowCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Show a plan: how far it is, its next item, and how to move it on",
		Args:              oneID("the plan id"),
		ValidArgsFunction: g.completeIDs(planKind.ids),
	}
	wait, withResults := addWaitFlags(cmd), cmd.Flags().Bool("results", false, "show the results so far too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			return planKind.await(ctx, e, wait, args[0], completed, func(*engine.PlanInfo) error {
				detail, err := inspect.Plan(ctx, e, args[0], *withResults)
				if err != nil {
					return err
				}
				if g.json {
					return writeJSON(cmd.OutOrStdout(), detail)
				}
				return writePlan(cmd.OutOrStdout(), detail)
			})
		})
	}
	return cmd
}

func writePlan(w io.Writer, d inspect.PlanDetail) error {
	t := newTable(w)
	t.field("ID", d.ID)
	t.field("Tenant", d.Tenant)
	t.field("Plan", d.Plan)
	if d.Flagged {
		d.Status += " (flagged)"
	}
	t.field("Status", string(d.Status))
	if d.Stopping != nil {
		t.field("Asked to stop", cmp.Or(*d.Stopping, "yes"))
	}
	t.field("Last asked", d.LastCheck.String())
	t.field("Reason", d.Reason)
	t.field("Error", errorText(d.Error))
	t.field("Note", d.Note)
	t.field("Run", d.RunID)
	t.labels(d.Labels)
	t.field("Steps done", planProgress(d.PlanInfo))
	t.field("Revision", strconv.FormatInt(d.Revision, 10))
	if d.NextItem != nil {
		t.field("Next step", fmt.Sprintf("%d, with %s so far", d.Done, inspect.Counted(d.Attempt, "attempt")))
		t.field("Idempotency key", d.IdempotencyKey)
	}
	t.field("Created", timeText(d.CreatedAt))
	t.field("Not before", timeText(d.NotBefore))
	t.field("Finished", timeText(d.FinishedAt))
	t.field("To move it on", d.Remedy)
	t.payload("Next item", d.NextItem)
	if len(d.Results) > 0 {
		t.section("Results")
	}
	for step, result := range d.Results {
		t.row(strconv.Itoa(step), cmdline.JSON(result))
	}
	if len(d.Resolutions) > 0 {
		t.section("Resolutions")
		t.row("STEP", "ATTEMPT", "OUTCOME", "CHANGE", "AT", "ACTOR", "SOURCE", "EVIDENCE", "NOTE")
	}
	for _, r := range d.Resolutions {
		t.row(append([]string{strconv.Itoa(r.Step)}, resolutionCells(r)...)...)
	}
	writeActions(t, d.Actions)
	return t.flush()
}
