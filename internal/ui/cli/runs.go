package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

var runKind = kind[engine.RunInfo]{
	of: inspect.KindRun, nameFlag: "workflow", statuses: convert[string](runs.Statuses),
	ownFlags: func(cmd *cobra.Command, s *selection) []string {
		cmd.Flags().StringVar(&s.owner, "parent", "", "only the children of this run")
		return []string{"parent"}
	},
	get: (*engine.Engine).GetRun,
	list: func(ctx context.Context, e *engine.Engine, s selection, size int, cursor string) ([]engine.RunInfo, string, error) {
		return e.ListRuns(ctx, engine.RunFilter{
			Workflow: s.name, Statuses: convert[engine.RunStatus](s.statuses), ParentID: s.owner,
			IDPrefix: s.idPrefix, Labels: s.labels, CreatedAfter: s.since, CreatedBefore: s.until, Limit: size, Cursor: cursor,
		})
	},
	sketch: func(r engine.RunInfo) sketch {
		return sketch{r.ID, string(r.Status), runs.Status(r.Status).Finished(), r.Error}
	},
}

var (
	completed      = []string{"completed"}
	unfinishedRuns = []string{"pending", "running", "waiting", "blocked"}
)

func newRunsCommand(g *globals) *cobra.Command {
	list := runKind.newListCommand(g, "--status blocked,failed --since 2h", []string{"ID", "WORKFLOW", "STATUS", "CREATED", "TOOK", "NOTE"},
		func(r engine.RunInfo) []string {
			var took string
			if !r.FinishedAt.IsZero() && !r.StartedAt.IsZero() {
				took = spanText(r.FinishedAt.Sub(r.StartedAt))
			}
			return []string{r.ID, r.Workflow, string(r.Status), timeText(r.CreatedAt), took, brief(cmp.Or(r.Note, errorText(r.Error)))}
		})
	commands := []*cobra.Command{
		list, newRunsShowCommand(g), newRunsStartCommand(g), newRunsSignalCommand(g), newRunsDiscardCommand(g),
		newRunsTailCommand(g), newRunsForkCommand(g), newRunsExportCommand(g), newRunsAcknowledgeCommand(g),
		runKind.newEraseCommand(g, (*engine.Engine).EraseRun),
	}
	for _, o := range []operation[engine.RunInfo]{{
		verb: "cancel", short: "Ask a run to stop, and to run its compensations", apply: (*engine.Engine).CancelRun,
		from: unfinishedRuns, good: []string{"cancelled"},
	}, {
		verb: "terminate", short: "Stop a run at once, with no compensation", apply: (*engine.Engine).TerminateRun,
		from: unfinishedRuns, good: []string{"terminated"},
	}, {
		verb: "retry", short: "Resume a blocked or failed run", apply: (*engine.Engine).RetryRun,
		from: []string{"blocked", "failed"}, good: completed,
	}, {
		verb: "try-now", short: "End the pause of a run's steps that are backing off", apply: (*engine.Engine).TryRunNow,
		from: []string{"waiting"}, good: completed,
	}} {
		o.kind = runKind
		o.report = func(cmd *cobra.Command, info *engine.RunInfo) error {
			if o.verb == "cancel" && info.FinishedAt.IsZero() {
				return g.reportRun(cmd, info, "was asked to stop, and is still")
			}
			return g.reportRun(cmd, info, "is now")
		}
		commands = append(commands, o.newCommand(g))
	}
	return newGroup("runs", "Inspect, start, signal and repair workflow runs", commands...)
}

// reportRun prints a run as a command left it. In text, the verb leads up to its status.
func (g *globals) reportRun(cmd *cobra.Command, info *engine.RunInfo, verb string) error {
	return say(g, cmd.OutOrStdout(), info, "Run %s %s %s.", info.ID, verb, info.Status)
}

func newRunsExportCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "export ID",
		Short:             "Print a run's whole history as JSON, for enginetest to replay",
		Example:           "  towpath runs export order-42 > testdata/order-42.json",
		Args:              oneID("the run id"),
		ValidArgsFunction: g.completeIDs(runKind.ids),
		RunE: func(cmd *cobra.Command, args []string) error {
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				history, err := e.History(ctx, args[0])
				if err != nil {
					return err
				}
				return writeJSON(cmd.OutOrStdout(), history)
			})
		},
	}
}
