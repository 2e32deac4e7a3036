//go:build unix

package breaks

import (
	"strings"
	"testing"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// scenario is an incident, and the workers that it meets.
type scenario struct {
	pgtest.Incident

	crew crew
}

// forScenarios runs a test for a few scenarios or, in the long suite, for each of their incidents with every crew.
func forScenarios(t *testing.T, few []scenario, test func(*testing.T, scenario)) {
	t.Parallel()
	all := few
	if everything {
		all = nil
		seen := map[string]bool{}
		for _, s := range few {
			if !seen[s.Name] {
				all = append(all, scenario{s.Incident, leftRunning}, scenario{s.Incident, oneKilled}, scenario{s.Incident, allKilled})
			}
			seen[s.Name] = true
		}
	}
	for _, s := range all {
		t.Run(s.Name+"/"+s.crew.name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

func TestAFailoverToAStandbyThatIsBehindRepeatsNoCall(t *testing.T) {
	forScenarios(t, []scenario{{pgtest.LaggingFailover, leftRunning}}, repeatsNoCall)
}

func TestARestoreRepeatsNoCall(t *testing.T) {
	few := []scenario{
		{pgtest.BaseBackup, leftRunning}, {pgtest.BaseBackup, allKilled}, {pgtest.PointInTime, oneKilled},
		{pgtest.DumpIntoNewCluster, allKilled}, {pgtest.DumpInPlace, leftRunning},
	}
	if everything {
		few = append(few, scenario{Incident: pgtest.DumpUnderClients})
	}
	forScenarios(t, few, repeatsNoCall)
}

// Effects, refunds and plans' steps are paid for in the lost time, with a Check and without.
// Some were due before it, some come next in a run, and of some no trace is left.
func repeatsNoCall(t *testing.T, s scenario) {
	w := newWorld(t)
	w.openShop()
	w.hireCrew(s.crew)
	outage := w.cluster.Prepare(s.Incident)
	w.trade()

	first := []func(string){w.resumeEffectsAt}
	if s.Name == pgtest.BaseBackup.Name && !s.crew.has(survives) {
		first = []func(string){w.ageSignsOfLife, w.resumeEffectsAt}
	}
	w.strike(outage, first...)
	w.tradeAgain()

	if s.crew.has(isKilled) {
		w.finishWithAPerson(midway, quiet, due, lost)
		w.assertNoRepeat(leftNoTrace)
	} else {
		w.finishAlone(midway, quiet, due, lost)
		w.assertNoRepeat(nothing)
	}
	w.assertAllPaid(midway, quiet, due, lost)
}

// leftNoTrace is the stated limit. If a call has no Check, and its row and its
// witness are both gone, nothing tells it from new work but the key that it keeps.
func leftNoTrace(what string) bool { return strings.HasPrefix(what, string(lost)+"-"+plain.name) }
