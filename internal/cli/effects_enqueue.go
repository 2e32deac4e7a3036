package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
)

type enqueueFlags struct {
	id, input, queue, startAt string
	priority                  int
	headers                   []string
}

func newEffectsEnqueueCommand(g *globals) *cobra.Command {
	var f enqueueFlags
	cmd := &cobra.Command{
		Use:     "enqueue NAME --input JSON",
		Short:   "Store an effect for a worker to send",
		Example: `  towpath effects enqueue card.charge --id charge-42 --input '{"total": 1999}'`,
		Args:    oneID("the effect's name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts, err := f.options(cmd)
			if err != nil {
				return err
			}
			input, err := readJSON("--input", f.input, cmd.InOrStdin())
			if err != nil {
				return err
			}
			return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) error {
				effect, err := e.LookupEffect(ctx, args[0])
				if err != nil {
					return err
				}
				ref, err := effect.Enqueue(ctx, e, f.id, input, opts...)
				if err != nil {
					return err
				}
				info, err := e.GetEffect(ctx, ref.ID())
				if err != nil {
					return fmt.Errorf("effect %q is enqueued, but could not be read back: %w", ref.ID(), err)
				}
				if !ref.Created() {
					return g.reportEffect(cmd, info, "was there already, and is")
				}
				return g.reportEffect(cmd, info, "was enqueued, and is")
			})
		},
	}
	cmd.Flags().StringVar(&f.input, "input", "", "the input: JSON, @FILE, or - for standard input")
	cmd.Flags().StringVar(&f.id, "id", "", "the effect's id, which makes this command safe to repeat (default a new one)")
	cmd.Flags().StringVar(&f.queue, "queue", "", "the queue (default the one that its workers recorded)")
	cmd.Flags().IntVar(&f.priority, "priority", 0, "from 1 (first, and the default) to 4")
	cmd.Flags().StringVar(&f.startAt, "start-at", "", "not before this time, such as 2030-01-31T09:00:00Z")
	cmd.Flags().StringArrayVar(&f.headers, "header", nil, "a header, as NAME=VALUE; may be repeated")
	return cmd
}

// options checks every flag but the input's value.
func (f enqueueFlags) options(cmd *cobra.Command) (opts []engine.EnqueueOption, err error) {
	given := cmd.Flags().Changed
	if !given("input") {
		return nil, errors.New("an effect needs --input")
	}
	// An unset shell variable must not make a new effect each time that a script is run.
	if given("id") {
		if err := payload.CheckName("--id", f.id); err != nil {
			return nil, err
		}
	}
	if given("queue") {
		if err := payload.CheckName("--queue", f.queue); err != nil {
			return nil, err
		}
		opts = append(opts, engine.Queue(f.queue))
	}
	if given("priority") {
		if f.priority < 1 || f.priority > 4 {
			return nil, fmt.Errorf("--priority is %d: use 1 (first) to 4", f.priority)
		}
		opts = append(opts, engine.Priority(f.priority))
	}
	if given("start-at") {
		at, err := time.Parse(time.RFC3339, f.startAt)
		if err != nil {
			return nil, fmt.Errorf("--start-at is %.40q: give a time with its zone, such as 2030-01-31T09:00:00Z", f.startAt)
		}
		opts = append(opts, engine.StartAt(at))
	}
	for _, header := range f.headers {
		name, value, found := strings.Cut(header, "=")
		if !found || name == "" {
			return nil, errors.New("give each --header as NAME=VALUE")
		}
		opts = append(opts, engine.Headers{name: value})
	}
	return opts, nil
}
