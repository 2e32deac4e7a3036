package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/store/schedules"
	"github.com/towpath-dev/towpath/internal/store/schedules/cron"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/jobs"
	"github.com/towpath-dev/towpath/scheduler"
)

var timingFlags = []string{"cron", "every", "zone", "from", "until"}

func addTimingFlags(cmd *cobra.Command) {
	cmd.Flags().String("cron", "", `a crontab line, such as "30 2 * * mon-fri" or @daily`)
	cmd.Flags().String("every", "", "or an interval, such as 90s, 6h or 2w")
	cmd.Flags().String("zone", "", "an IANA zone, such as Europe/Paris (default UTC)")
	cmd.Flags().String("from", "", "no tick before this time, from which --every is counted")
	cmd.Flags().String("until", "", "no tick after this time")
}

// readSpec reads and checks whichever of a spec's flags the command has.
func readSpec(cmd *cobra.Command) (spec scheduler.Spec, err error) {
	given := cmd.Flags().Changed
	text := func(name string) string {
		value, _ := cmd.Flags().GetString(name) // a flag that the command lacks is empty
		return value
	}
	if given("cron") == given("every") {
		return spec, errors.New("give either --cron or --every")
	}
	// An unset shell variable must not quietly mean the default.
	for _, name := range []string{"cron", "zone", "overlap", "catch-up"} {
		if given(name) && text(name) == "" {
			return spec, fmt.Errorf("--%s is empty", name)
		}
	}
	spec = scheduler.Spec{
		Cron: text("cron"), Zone: text("zone"), Overlap: scheduler.Overlap(text("overlap")), CatchUp: scheduler.CatchUp(text("catch-up")),
	}
	for name, d := range map[string]*time.Duration{"every": &spec.Every, "jitter": &spec.Jitter, "catch-up-window": &spec.CatchUpWindow} {
		if given(name) && text(name) != "0" { // none needs no unit
			if *d, err = cmdline.Duration("--"+name, text(name)); err != nil {
				return spec, err
			}
		}
	}
	for name, t := range map[string]*time.Time{"from": &spec.From, "until": &spec.Until} {
		if given(name) {
			if *t, err = timeInZone("--"+name, text(name), spec.Zone, name == "until"); err != nil {
				return spec, err
			}
		}
	}
	_, err = scheduler.Preview(spec, time.Now(), 1)
	return spec, err
}

// timeInZone is cmdline.LocalTime in a schedule's zone.
func timeInZone(flag, typed, zoneName string, end bool) (time.Time, error) {
	zone, err := cron.Zone(zoneName)
	if err != nil {
		return time.Time{}, fmt.Errorf("--zone is %.70q: %w", zoneName, err)
	}
	return cmdline.LocalTime(flag, typed, zone, end)
}

func newSchedulesSetCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set ID --workflow NAME (--cron LINE | --every INTERVAL)",
		Short:   "Add a schedule, or replace all that one says; a pause stays",
		Example: `  towpath schedules set nightly --workflow report --input '"sales"' --cron "30 2 * * *" --zone Europe/Paris`,
		Args:    oneID("the schedule id"),
	}
	workflow := cmd.Flags().String("workflow", "", "the workflow's name")
	typedInput := cmd.Flags().String("input", "", "each run's input: JSON, @FILE, or - for standard input (default null)")
	addTimingFlags(cmd)
	cmd.Flags().String("jitter", "", "delay each run by up to this much")
	cmd.Flags().String("overlap", "", "while an earlier run is unfinished: skip (the default), keep-one, keep-all, allow or cancel")
	cmd.Flags().String("catch-up", "", "which missed ticks to run: latest (the default), all or none")
	cmd.Flags().String("catch-up-window", "", "how far back --catch-up all goes")
	operator := addByWhomFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		spec, specErr := readSpec(cmd)
		by, err := operator()
		if err := errors.Join(payload.CheckName("--workflow", *workflow), specErr, err); err != nil {
			return err
		}
		var input json.RawMessage
		if cmd.Flags().Changed("input") {
			if input, err = readJSON("--input", *typedInput, cmd.InOrStdin()); err != nil {
				return err
			}
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			handled, err := schedules.Route(ctx, store.Of(e).DB, &runs.New{Workflow: *workflow})
			if err != nil {
				return err
			}
			if !handled {
				return fmt.Errorf("no worker has ever handled workflow %q: check the name, or start one that does", *workflow)
			}
			if err := definitions.CheckInput(ctx, store.Of(e).DB.Reader(), jobs.KindRun, *workflow, "--input", input); err != nil {
				return err
			}
			if err := scheduler.SetByName(ctx, e, args[0], *workflow, input, spec, by.options()...); err != nil {
				return err
			}
			return g.reportSchedule(ctx, cmd, e, args[0])
		})
	}
	return cmd
}

func newSchedulesPreviewCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "preview (ID | --cron LINE | --every INTERVAL)",
		Short:   "Print the coming ticks of a schedule, or with no database those of a line or an interval",
		Example: `  towpath schedules preview --cron "0 6 1 */3 *" --zone America/New_York`,
	}
	addTimingFlags(cmd)
	count := cmd.Flags().Int("count", 10, "how many ticks")
	typedAfter := cmd.Flags().String("after", "", "the ticks after this time (default now)")
	preview := func(spec scheduler.Spec) (err error) {
		after := time.Now()
		if cmd.Flags().Changed("after") {
			if after, err = timeInZone("--after", *typedAfter, spec.Zone, false); err != nil {
				return err
			}
		}
		ticks, err := scheduler.Preview(spec, after, *count)
		if err != nil {
			return err
		}
		return printAll(g, cmd, ticks, []string{"LOCAL", "UTC"}, func(t time.Time) []string {
			return []string{t.Format("Mon 2006-01-02 15:04:05 MST"), timeText(t)}
		})
	}
	cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 { // no database is needed
			return nil
		}
		return cmd.Root().PersistentPreRunE(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.ContainsFunc(timingFlags, cmd.Flags().Changed) {
			if len(args) > 0 {
				return errors.New("give a schedule's id or its flags, not both; a cron line needs quotes around it")
			}
			spec, err := readSpec(cmd)
			if err != nil {
				return err
			}
			return preview(spec)
		}
		if err := oneID("the schedule id")(cmd, args); err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
			info, err := scheduler.Get(ctx, e, args[0])
			if err != nil {
				return err
			}
			return preview(info.Spec)
		})
	}
	return cmd
}
