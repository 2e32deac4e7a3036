package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/jobs"
)

const (
	checkPage   = 500
	checkAtOnce = 4
	// Replay is quick, so code that takes this long is waiting for something that is no durable call.
	checkPatience = time.Minute
)

// CheckJournal checks a journal against the registered code. It runs no step and touches no database.
func (r *Runner) CheckJournal(ctx context.Context, run replay.Run, rows []replay.Entry) error {
	if err := r.registry.problems(); err != nil {
		return err
	}
	if r.registry.workflows[run.Workflow] == nil {
		return fault.New(fault.NotFound, "no handler is registered for workflow %q", run.Workflow)
	}
	f := replay.Check(ctx, r.replayConfig(run), rows, nil)
	if f.Outlook == replay.GoesOn || (f.Outlook == replay.Unchecked && !f.HidesSideEffect) {
		return f.Err
	}
	return fault.New(fault.Blocked, "%s", f.Why)
}

// CheckRuns replays each unfinished run of a tenant, or of all, against the registered code, and writes nothing. It calls report
// for one run at a time. The forecast is nil for a run that has ended meanwhile, or whose workflow is another program's.
func (r *Runner) CheckRuns(ctx context.Context, tenant string, report func(*replay.Run, *replay.Forecast)) error {
	if err := r.registry.problems(); err != nil {
		return err
	}
	others, err := r.othersWorkflows(ctx)
	if err != nil {
		return err
	}
	var reporting sync.Mutex
	for after := int64(0); ; {
		page, err := r.Runs.UnfinishedPage(ctx, tenant, after, checkPage)
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1]
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(checkAtOnce)
		for _, pk := range page {
			group.Go(func() error {
				run, f, err := r.checkRun(ctx, pk, others)
				if err == nil {
					reporting.Lock()
					defer reporting.Unlock()
					report(&run, f)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
}

// othersWorkflows returns those of the workers that are up and have no workflow in common with this build, which will not replace them.
func (r *Runner) othersWorkflows(ctx context.Context) (map[string]bool, error) {
	names, err := definitions.HandledApartFrom(ctx, r.DB.Reader(), jobs.KindRun, r.registry.workflowNames())
	others := map[string]bool{}
	for _, name := range names {
		others[name] = true
	}
	return others, err
}

func (r *Runner) checkRun(ctx context.Context, pk int64, others map[string]bool) (replay.Run, *replay.Forecast, error) {
	run, rows, found, err := r.Runs.Snapshot(ctx, pk)
	switch {
	case err != nil, !found, others[run.Workflow]:
		return run, nil, err
	case r.registry.workflows[run.Workflow] == nil:
		return run, &replay.Forecast{Outlook: replay.WaitsForEver, Why: fmt.Sprintf(
			"this build does not handle workflow %q, and no other program's worker that is up does: keep its handler until its runs have ended", run.Workflow)}, nil
	}
	patient, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	f := replay.Check(patient, r.replayConfig(run), rows, lookout{r, pk, &run}.Look)
	if errors.Is(f.Err, context.DeadlineExceeded) && ctx.Err() == nil {
		f = replay.Forecast{Outlook: replay.Unchecked, Why: "its replay took over " + checkPatience.String() + ": the body may wait for something outside a step"}
	}
	return run, &f, f.Err
}
