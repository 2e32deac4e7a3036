package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
)

// addWorkFlags gives a command what starting a run and enqueueing an effect both take, and returns a way to read it.
func addWorkFlags(cmd *cobra.Command) func(name string) (ops.Work, error) {
	var w ops.Work
	input := addJSONFlag(cmd, "input")
	cmd.Flags().StringVar(&w.ID, "id", "", "its id, which makes this command safe to repeat (default a new one)")
	cmd.Flags().StringVar(&w.Queue, "queue", "", "the queue (default the one that its workers recorded)")
	cmd.Flags().IntVar(&w.Priority, "priority", 0, "from 1 (first) to 4 (default the one that its workers recorded)")
	startAt := cmd.Flags().String("start-at", "", `not before this time, such as "2030-01-31 09:00 UTC" or 2h (from now)`)
	headers := cmd.Flags().StringArray("header", nil, "a header, as NAME=VALUE; may be repeated")

	labels := addLabelFlag(cmd, "a label")
	return func(name string) (_ ops.Work, err error) {
		given := cmd.Flags().Changed
		if given("priority") && (w.Priority < 1 || w.Priority > 4) {
			return w, fmt.Errorf("--priority is %d: use 1 (first) to 4", w.Priority)
		}
		if given("start-at") {
			w.StartAt, err = cmdline.FutureTime("--start-at", *startAt, time.Now())
		}
		if given("queue") {
			err = errors.Join(err, dispatch.CheckRoute(w.Queue, 1))
		}
		w.Name, w.Headers = name, map[string]string{}
		for _, header := range *headers {
			name, value, found := strings.Cut(header, "=")
			if w.Headers[name] = value; !found || name == "" {
				return w, errors.New("give each --header as NAME=VALUE")
			}
		}
		var badLabel error
		w.Labels, badLabel = labels()
		if err = errors.Join(err, badLabel, checkNameFlags(cmd, "id")); err == nil {
			w.Input, err = input()
		}
		return w, err
	}
}
