package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/scheduler"
)

func newSchedulesCommand(g *globals) *cobra.Command {
	return newGroup("schedules", "Inspect and control schedules",
		newSchedulesListCommand(g), newSchedulesShowCommand(g), newSchedulesSetCommand(g),
		newSchedulesPauseCommand(g), newSchedulesResumeCommand(g), newSchedulesTriggerCommand(g),
		newSchedulesBackfillCommand(g), newSchedulesPreviewCommand(g), newSchedulesDeleteCommand(g))
}

// scheduleView is a schedule as --json prints it, with its intervals as the flags take them.
type scheduleView struct {
	*scheduler.History

	Tenant        string            `json:"tenant"`
	ID            string            `json:"id"`
	Workflow      string            `json:"workflow"`
	Status        string            `json:"status"`
	Cron          string            `json:"cron,omitempty"`
	Every         string            `json:"every,omitempty"`
	Zone          string            `json:"zone,omitempty"`
	From          time.Time         `json:"from,omitzero"`
	Until         time.Time         `json:"until,omitzero"`
	Jitter        string            `json:"jitter,omitempty"`
	Overlap       scheduler.Overlap `json:"overlap,omitempty"`
	CatchUp       scheduler.CatchUp `json:"catch_up,omitempty"`
	CatchUpWindow string            `json:"catch_up_window,omitempty"`
	NextAt        time.Time         `json:"next_at,omitzero"`
	Waiting       int               `json:"waiting"`
	LastRunID     string            `json:"last_run_id,omitempty"`
	LastRunStatus engine.RunStatus  `json:"last_run_status,omitempty"`
	Input         json.RawMessage   `json:"input,omitempty"`
}

func viewSchedule(i scheduler.Info) scheduleView {
	s := i.Spec
	v := scheduleView{
		Tenant: i.Tenant, ID: i.ID, Workflow: i.Workflow, Status: "active", Cron: s.Cron, Every: intervalText(s.Every), Zone: s.Zone,
		From: s.From, Until: s.Until, Jitter: intervalText(s.Jitter), Overlap: s.Overlap, CatchUp: s.CatchUp,
		CatchUpWindow: intervalText(s.CatchUpWindow), NextAt: i.NextAt, Waiting: i.Waiting,
		LastRunID: i.LastRunID, LastRunStatus: i.LastRunStatus, Input: i.Input,
	}
	if i.Paused {
		v.Status = "paused"
	} else if i.NextAt.IsZero() {
		v.Status = "ended"
	}
	return v
}

// reportSchedule prints a schedule as a command left it.
func (g *globals) reportSchedule(ctx context.Context, cmd *cobra.Command, e *engine.Engine, id string) error {
	info, err := scheduler.Get(ctx, e, id)
	if err != nil {
		return fmt.Errorf("%s %q was accepted, but the schedule could not be read back: %w", cmd.Name(), id, err)
	}
	v := viewSchedule(*info)
	if g.json {
		return writeJSON(cmd.OutOrStdout(), v)
	}
	report := fmt.Sprintf("Schedule %s is %s.", cmdline.Text(id), v.Status)
	if v.Status == "active" {
		report += " Its next tick is at " + timeText(v.NextAt) + "."
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), report)
	return err
}

// printAll prints a list that is already in hand, as JSON or as a table.
func printAll[T any](g *globals, cmd *cobra.Command, all []T, head []string, cells func(T) []string) error {
	if g.json {
		return writeJSONArray(cmd.OutOrStdout(), paged(0, func(int, string) ([]T, string, error) { return all, "", nil }))
	}
	t := newTable(cmd.OutOrStdout())
	t.row(head...)
	for _, v := range all {
		t.row(cells(v)...)
	}
	return t.flush()
}

func newSchedulesListCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List schedules, without their inputs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				all, err := scheduler.List(ctx, e)
				if err != nil {
					return err
				}
				head := []string{"ID", "WORKFLOW", "STATUS", "WHEN", "ZONE", "NEXT", "WAITING", "LAST RUN"}
				return printAll(g, cmd, pg.Pluck(all, viewSchedule), head, func(v scheduleView) []string {
					return []string{
						v.ID, v.Workflow, v.Status, cmp.Or(v.Cron, "every "+v.Every), v.Zone, timeText(v.NextAt),
						strconv.Itoa(v.Waiting), string(v.LastRunStatus),
					}
				})
			})
		},
	}
}

func intervalText(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d == 0:
		return ""
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	}
	return d.String()
}
