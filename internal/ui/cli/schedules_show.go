package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/scheduler"
)

// The text shows this many of each kind of record. JSON has them all.
const scheduleRecordsShown = 20

func newSchedulesShowCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "show ID",
		Short: "Show a schedule, the ticks that it skipped, and what was done to it",
		Args:  oneID("the schedule id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				history, err := scheduler.GetHistory(ctx, e, args[0])
				if err != nil {
					return err
				}
				v := scheduleView{Tenant: g.tenant, ID: args[0], Status: "deleted"}
				if info, err := scheduler.Get(ctx, e, args[0]); err == nil {
					v = viewSchedule(*info)
				} else if !errors.Is(err, engine.ErrNotFound) {
					return err
				}
				if v.History = history; g.json {
					return writeJSON(cmd.OutOrStdout(), v)
				}
				return v.print(newTable(cmd.OutOrStdout()))
			})
		},
	}
}

func (v scheduleView) print(t table) error {
	for _, f := range [][2]string{
		{"ID", v.ID}, {"Tenant", v.Tenant}, {"Workflow", v.Workflow}, {"Status", v.Status}, {"Cron", v.Cron}, {"Every", v.Every},
		{"Zone", v.Zone}, {"From", timeText(v.From)}, {"Until", timeText(v.Until)}, {"Jitter", v.Jitter},
		{"Overlap", string(v.Overlap)}, {"Catch-up", string(v.CatchUp)}, {"Catch-up window", v.CatchUpWindow},
		{"Next tick", timeText(v.NextAt)}, {"Waiting", strconv.Itoa(v.Waiting)},
		{"Last run", v.LastRunID}, {"Its status", string(v.LastRunStatus)},
	} {
		t.field(f[0], f[1])
	}
	t.payload("Input", v.Input)
	for _, s := range recordSection(t, "Skipped ticks", v.Skips, "TICK", "REASON", "RECORDED") {
		tick := timeText(s.At)
		if s.Count > 1 {
			tick = fmt.Sprintf("%s to %s (%d ticks)", tick, timeText(s.Through), s.Count)
		}
		t.row(tick, string(s.Reason), timeText(s.RecordedAt))
	}
	for _, a := range recordSection(t, "Actions", v.Actions, "TIME", "ACTION", "DETAIL", "ACTOR", "REASON") {
		t.row(timeText(a.At), a.Action, a.Detail, a.Actor, a.Reason)
	}
	return t.flush()
}

// recordSection begins a section if there are any records, and returns those to show.
func recordSection[T any](t table, title string, records []T, head ...string) []T {
	if len(records) > scheduleRecordsShown {
		title += fmt.Sprintf(" (the last %d of %d records; --json has all)", scheduleRecordsShown, len(records))
		records = records[len(records)-scheduleRecordsShown:]
	}
	if len(records) > 0 {
		t.section(title)
		t.row(head...)
	}
	return records
}
