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

// Outlook is what a deploy would do to a run that does not simply go on.
type Outlook string

// The outlooks.
const (
	WouldBlock       Outlook = "would_block"
	WouldWaitForEver Outlook = "would_wait_for_ever"
	// Unchecked means that a new step must run before the rest of the journal can be reached. The run may go on, or block there.
	Unchecked Outlook = "unchecked"
)

var outlooks = map[replay.Outlook]Outlook{replay.Blocks: WouldBlock, replay.WaitsForEver: WouldWaitForEver, replay.Unchecked: Unchecked}

// RunCheck is what [Engine.CheckRuns] found.
type RunCheck struct {
	Checked int `json:"checked"`
	// Skipped counts the runs that ended meanwhile, and those of workflows that another program's workers handle.
	Skipped  int          `json:"skipped"`
	Findings []RunFinding `json:"findings"` // the worst and the commonest first
}

// Safe reports whether no run was found that would block or wait for ever.
func (c *RunCheck) Safe() bool {
	return !slices.ContainsFunc(c.Findings, func(f RunFinding) bool { return f.Outlook != Unchecked })
}

// RunFinding is the runs of one workflow that have one cause in common.
type RunFinding struct {
	Outlook  Outlook      `json:"outlook"`
	Workflow string       `json:"workflow"`
	Cause    string       `json:"cause"` // as it reads for the first example
	Runs     int          `json:"runs"`
	Examples []RunExample `json:"examples"` // up to five
}

// RunExample names a run.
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
	tenant, err := store.Enter(ctx, e, nil)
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
	rank := []Outlook{WouldBlock, WouldWaitForEver, Unchecked}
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
