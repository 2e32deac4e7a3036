package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
)

// waitFlags are --wait and --timeout.
type waitFlags struct {
	cmd     *cobra.Command
	wait    bool
	timeout time.Duration
}

// addWaitFlags takes the command's PreRunE, to check them.
func addWaitFlags(cmd *cobra.Command) *waitFlags {
	f := &waitFlags{cmd: cmd}
	cmd.Flags().BoolVar(&f.wait, "wait", false, "wait for the outcome, and exit with 1 if it is a bad one")
	typed := cmd.Flags().String("timeout", "", "--wait, but give up after this long, such as 30s, and exit with 3")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if cmd.Flags().Changed("timeout") {
			if f.timeout, err = cmdline.Duration("--timeout", *typed); err == nil && f.timeout == 0 {
				err = errors.New("--timeout is 0: give a longer time, or use --wait for no limit")
			}
		}
		return err
	}
	return f
}

func (f *waitFlags) given() bool { return f.wait || f.timeout > 0 }

const slowestPoll = 500 * time.Millisecond

// await reports one of the kind: at once or, if asked to wait, once it has ended or the time is up.
// An ending whose status is not among the good ones is then an error.
func (k kind[Info]) await(ctx context.Context, e *engine.Engine, f *waitFlags, id string, good []string, report func(*Info) error) error {
	began, told := time.Now(), ""
	info, err := k.get(e, ctx, id)
	if err != nil {
		return err
	}
	for retry := 4; f.given(); retry++ {
		switch now := k.sketch(*info); {
		case now.ended && slices.Contains(good, now.status):
			return report(info)
		case now.ended:
			return cmp.Or(report(info), errors.New(strings.TrimSuffix(fmt.Sprintf("%s %q is %s: %s", k.noun(), id, now.status, errorText(now.err)), ": ")))
		case f.timeout > 0 && time.Since(began) >= f.timeout:
			return cmp.Or(report(info), fmt.Errorf("%w after %s: %s %q is %s, and goes on", cmdline.ErrGaveUp, f.timeout, k.noun(), id, now.status))
		case now.status != told && slices.Contains([]string{"blocked", "unknown", "paused"}, now.status):
			told = now.status
			f.cmd.PrintErrln(cmdline.Text(fmt.Sprintf("Still waiting: %s %q is %s, which may need a person.", k.noun(), id, told)))
		}
		if err := pg.Pause(ctx, retry, slowestPoll); err != nil {
			return fmt.Errorf("stopped waiting for %s %q, which goes on: %w", k.noun(), id, err)
		}
		// The wait outlasts a lost connection.
		switch latest, err := k.get(e, ctx, id); {
		case err == nil:
			info = latest
		case errors.Is(err, engine.ErrNotFound), pg.Permanent(err):
			return err
		}
	}
	return report(info)
}

// reportOutput adds the result that was waited for to a report in text.
func (g *globals) reportOutput(cmd *cobra.Command, f *waitFlags, output json.RawMessage) error {
	t := newTable(cmd.OutOrStdout())
	if f.given() && !g.json {
		t.payload("Output", output)
	}
	return t.flush()
}
