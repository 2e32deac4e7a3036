package engine

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
)

// Outlook is what [Engine.CheckRuns] expects of a run that would not simply go on after a deploy.
type Outlook string

// The outlooks.
const (
	// OutlookWouldBlock means that the new code does not fit the run's journal, so the run would need repair.
	OutlookWouldBlock Outlook = "would_block"
	// OutlookWouldWaitForever means that the run would wait for something that will not come, such as a renamed signal.
	OutlookWouldWaitForever Outlook = "would_wait_for_ever"
	// OutlookUnchecked means that a new step must run before the rest of the journal can be reached.
	// The run may go on, or block there.
	OutlookUnchecked Outlook = "unchecked"
)

var outlooks = map[replay.Outlook]Outlook{
	replay.Blocks:       OutlookWouldBlock,
	replay.WaitsForEver: OutlookWouldWaitForever,
	replay.Unchecked:    OutlookUnchecked,
}

// RunCheck is what [Engine.CheckRuns] found.
type RunCheck struct {
	// Checked counts the runs that were replayed.
	Checked int `json:"checked"`
	// Skipped counts the runs that ended meanwhile, and those of workflows that another program's workers handle.
	Skipped  int          `json:"skipped"`
	Findings []RunFinding `json:"findings"` // the worst and the commonest first
}

// Safe reports whether no run was found that would block or wait for ever.
func (c *RunCheck) Safe() bool {
	return !slices.ContainsFunc(c.Findings, func(f RunFinding) bool { return f.Outlook != OutlookUnchecked })
}

// RunFinding is a group of one workflow's runs that have the same outlook, for the same cause.
type RunFinding struct {
	Outlook  Outlook      `json:"outlook"`
	Workflow string       `json:"workflow"`
	Cause    string       `json:"cause"`    // as it reads for the first example
	Runs     int          `json:"runs"`     // how many
	Examples []RunExample `json:"examples"` // up to five
}

// RunExample names one of the runs of a [RunFinding].
type RunExample struct {
	Tenant string `json:"tenant"`
	ID     string `json:"id"`
}

const (
	maxCauses   = 100
	maxExamples = 5
)

// CheckRuns replays every unfinished run against the workflows that this engine handles, and says which would not go on.
// Call it on a new build before deploying that. The engine need not be started. It runs no step and no handler, and writes
// nothing, so a read-only role will do. A tenant's view checks that tenant's runs, and any other engine those of all.
//
// Progress, unless it is nil, is called after each run. The total is as it was when the check began.
func (e *Engine) CheckRuns(ctx context.Context, progress func(done, total int)) (*RunCheck, error) {
	tenant, err := store.EnterToCheck(ctx, e, nil)
	if err != nil {
		return nil, err
	}
	if !store.OneTenant(e) {
		tenant = ""
	}
	total, err := e.stores().Runs.CountUnfinished(ctx, tenant)
	if err != nil {
		return nil, fmt.Errorf("check the runs: %w", err)
	}
	check, places := &RunCheck{Findings: []RunFinding{}}, map[string]int{}
	err = runner.Of(e).CheckRuns(ctx, tenant, func(run *replay.Run, f *replay.Forecast) {
		if f == nil {
			check.Skipped++
		} else {
			check.Checked++
			check.add(places, run, f)
		}
		if progress != nil {
			progress(check.Checked+check.Skipped, total)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("check the runs: %w", err)
	}
	rank := []Outlook{OutlookWouldBlock, OutlookWouldWaitForever, OutlookUnchecked}
	slices.SortFunc(check.Findings, func(a, b RunFinding) int {
		return cmp.Or(slices.Index(rank, a.Outlook)-slices.Index(rank, b.Outlook), b.Runs-a.Runs, strings.Compare(a.Cause, b.Cause))
	})
	return check, nil
}

// particulars are what differs between runs that have one cause: rounds, indexes, keys and derived ids.
var particulars = regexp.MustCompile(` \(number \d+ of that name\)|\[[^]]*]|"[^"]*-[0-9a-f]{16}"|\d+`)

// add counts a run under its cause. Places holds the index of each cause's finding.
func (c *RunCheck) add(places map[string]int, run *replay.Run, f *replay.Forecast) {
	if f.Outlook == replay.GoesOn {
		return
	}
	cause, _, _ := strings.Cut(f.Why, "\n") // a panic goes on with its stack
	finding := RunFinding{Outlook: outlooks[f.Outlook], Workflow: run.Workflow, Cause: cause}
	group := string(finding.Outlook) + "\t" + run.Workflow + "\t"
	key := group + particulars.ReplaceAllString(cause, "")
	if _, known := places[key]; !known && len(places) >= maxCauses {
		key, finding.Cause = group, "other causes, such as: "+cause
	}
	if _, known := places[key]; !known {
		places[key], c.Findings = len(c.Findings), append(c.Findings, finding)
	}
	found := &c.Findings[places[key]]
	found.Runs++
	if len(found.Examples) < maxExamples {
		found.Examples = append(found.Examples, RunExample{run.Tenant, run.ID})
	}
}
