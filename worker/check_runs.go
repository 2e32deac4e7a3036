package worker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/migrations"
)

const progressEvery = 2 * time.Second

// checkRuns is --check-runs. It takes the place of run, and neither listens nor works.
func (p *process) checkRuns() (err error) {
	ctx := p.stopping
	pool, err := connect(ctx, p.flags.database.URL)
	if err != nil {
		return err
	}
	defer closePool(pool)
	if err := migrations.Check(ctx, pool, migrations.Config{Schema: p.flags.database.Schema}); err != nil {
		return err
	}
	app, err := newApp(pool, p.settings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, app.Stop(p.hurrying)) }()
	app.CheckOnly, store.Of(app.Engine).CheckOnly = true, true
	if err := p.prepare(app); err != nil {
		return err
	}

	shown := time.Now()
	check, err := app.Engine.CheckRuns(ctx, func(done, total int) {
		if done == 1 || time.Since(shown) >= progressEvery {
			shown = time.Now()
			fmt.Fprintf(os.Stderr, "checking: %d of %d runs\n", done, max(done, total))
		}
	})
	if err != nil {
		return err
	}
	printCheck(os.Stdout, check)
	if !check.Safe() {
		return errors.New("this build would stop some runs, so do not deploy it as it is")
	}
	return nil
}

var outlookText = map[engine.Outlook]string{
	engine.OutlookWouldBlock:       "would block",
	engine.OutlookWouldWaitForever: "would wait for ever",
	engine.OutlookUnchecked:        "could not be checked to the end",
}

func printCheck(out io.Writer, check *engine.RunCheck) {
	fine := check.Checked
	for _, f := range check.Findings {
		fine -= f.Runs
		examples := make([]string, len(f.Examples))
		for i, run := range f.Examples {
			if examples[i] = run.ID; run.Tenant != store.DefaultTenant {
				examples[i] += " (tenant " + run.Tenant + ")"
			}
		}
		fmt.Fprintf(out, "%s of %q %s:\n  %s\n  For example: %s\n\n", inspect.Counted(f.Runs, "run"), f.Workflow, outlookText[f.Outlook],
			cmdline.Text(f.Cause), cmdline.Text(strings.Join(examples, ", ")))
	}
	fmt.Fprintf(out, "Checked %s, of which %d would go on.\n", inspect.Counted(check.Checked, "unfinished run"), fine)
	if check.Skipped > 0 {
		fmt.Fprintf(out, "Skipped %d that have ended since, or that another program's workers handle.\n", check.Skipped)
	}
}
