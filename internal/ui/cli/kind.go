package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// kind is what the commands for runs, effects and plans have in common. Info is the engine's view of one.
type kind[Info any] struct {
	of       inspect.Kind
	nameFlag string   // that selects by name
	statuses []string // all of them
	// ownFlags adds the filters that only this kind has, and returns their names.
	ownFlags func(*cobra.Command, *selection) []string

	get  func(*engine.Engine, context.Context, string) (*Info, error)
	list func(ctx context.Context, e *engine.Engine, s selection, size int, cursor string) ([]Info, string, error)
	// sketch says where one stands.
	sketch func(Info) sketch
}

type sketch struct {
	id, status string
	ended      bool
	err        *engine.Error
}

func (k kind[Info]) noun() string { return string(k.of) }

func (k kind[Info]) ids(ctx context.Context, e *engine.Engine, s selection) ([]string, error) {
	page, _, err := k.list(ctx, e, s, defaultRows, "")
	return pg.Pluck(page, func(info Info) string { return k.sketch(info).id }), err
}

func convert[To, From ~string](all []From) []To {
	return pg.Pluck(all, func(s From) To { return To(s) })
}

// selection is what a command's filters select.
type selection struct {
	name, idPrefix string
	statuses       []string
	labels         engine.Labels
	since, until   time.Time

	owner   string // the id of a run's parent, or of an effect's run
	flagged bool
}

// addPeriodFlags gives a command --since and --until, and returns a way to read them.
func addPeriodFlags(cmd *cobra.Command) func() (since, until time.Time, err error) {
	from := cmd.Flags().String("since", "", `only from this time on, such as 2030-01-31, "2030-01-31 09:00" (UTC) or 2h (ago)`)
	to := cmd.Flags().String("until", "", "only from before this time")
	return func() (since, until time.Time, err error) {
		if cmd.Flags().Changed("since") {
			since, err = cmdline.PastTime("--since", *from, time.Now())
		}
		if err == nil && cmd.Flags().Changed("until") {
			if until, err = cmdline.PastTime("--until", *to, time.Now()); err == nil && !until.After(since) {
				err = fmt.Errorf("--until (%s) is not after --since (%s), so nothing could match", timeText(until), timeText(since))
			}
		}
		return since, until, err
	}
}

// addLabelFlag gives a command --label, and returns a way to read it.
func addLabelFlag(cmd *cobra.Command, usage string) func() (engine.Labels, error) {
	typed := cmd.Flags().StringArray("label", nil, usage+", as NAME=VALUE; may be repeated")
	return func() (engine.Labels, error) { return payload.ParseLabels(*typed) }
}

// addFilterFlags gives a command the kind's filters. It returns a way to read them, which also reports whether any was given.
func (k kind[Info]) addFilterFlags(g *globals, cmd *cobra.Command) func() (selection, bool, error) {
	var s selection
	cmd.Flags().StringSliceVar(&s.statuses, "status", nil, "only these, separated by commas: "+strings.Join(k.statuses, ", "))
	cmd.Flags().StringVar(&s.name, k.nameFlag, "", "only those of this "+k.nameFlag)
	cmd.Flags().StringVar(&s.idPrefix, "id-prefix", "", "only those whose id begins with this")
	period, labels := addPeriodFlags(cmd), addLabelFlag(cmd, "only those with this label")
	flags := []string{k.nameFlag, "id-prefix"}
	if k.ownFlags != nil {
		flags = append(flags, k.ownFlags(cmd, &s)...)
	}
	completeFlag(cmd, "status", k.statuses...)
	_ = cmd.RegisterFlagCompletionFunc(k.nameFlag, g.completeNames(k.of)) // it fails only for a flag that is not there

	return func() (_ selection, given bool, err error) {
		if cmd.Flags().Changed("status") && len(s.statuses) == 0 {
			s.statuses = []string{""} // an unset shell variable must not select everything
		}
		for i, typed := range s.statuses {
			if s.statuses[i], err = cmdline.Choose("--status", typed, k.statuses...); err != nil {
				return s, true, err
			}
		}
		if s.labels, err = labels(); err != nil {
			return s, true, err
		}
		s.since, s.until, err = period()
		given = s.flagged || slices.ContainsFunc(append([]string{"status", "since", "until", "label"}, flags...), cmd.Flags().Changed)
		return s, given, errors.Join(err, checkNameFlags(cmd, flags...))
	}
}
