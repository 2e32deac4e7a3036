//go:build unix && long

package chaos

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// Each mutant is Towpath with one of its safeguards taken out, and the rule that should notice.
var mutants = []struct{ name, file, safeguard, without, rule string }{
	{
		"the fence", "internal/store/runs/fence.go",
		" AND epoch = request.epoch AND owner = coalesce(request.owner, ($3::text[])[1])", "", ruleTxStep,
	},
	{
		"the attempt's commit before the call", "internal/runner/effect_attempt.go", "	starter := effects.Starter{", `
		if next := e; refusal == nil {
			next.Attempt++
			output, callErr := call(effectCall(&next).Context(ctx))
			call = func(context.Context) ([]byte, error) { return output, callErr }
		}
		starter := effects.Starter{`, ruleEvidence,
	},
	{
		"the same for a call in place", "internal/runner/effect_in_place.go", "		// Once the commit is under way", `
		output, callErr := fn(effectCall(&effects.Effect{Key: n.Key, State: effects.State{Attempt: 1}}).Context(p.ctx))
		fn = func(context.Context) ([]byte, error) { return output, callErr }
		// Once the commit is under way`, ruleEvidence,
	},
	{"the wake mark", "internal/store/runs/claim.go", "woken = r.woken || d.topics", "woken = r.woken", ruleFinished},
}

func TestTheCheckerCatchesAWorkerThatLacks(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			program := buildMutant(t, ".", m.file, m.safeguard, m.without)
			// A fault must strike at the right instant, which a seed does not decide alone.
			caught := false
			for seed := uint64(1); seed <= 5 && !caught; seed++ {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					w, server := newWorldOnOwnServer(t, seed)
					w.program, w.patience = program, 30*time.Second
					w.playRound(server, 1500, 100)
					w.settle()
					v := w.testimony().check()
					t.Log(v)
					caught = len(v.broken[m.rule]) > 0
				})
			}
			require.True(t, caught, "it never broke the rule that %s", m.rule)
		})
	}
}

func TestTheCheckerCatchesABreak(t *testing.T) {
	for name, cripple := range map[string]func(*testing.T, *world){
		"that no worker remembers": func(t *testing.T, w *world) {
			t.Helper()
			// The attempt is still weighed. Otherwise the worker would know that it forgets, and the break would end safely in doubt.
			w.program = buildMutant(t, ".", "internal/runner/witness.go", "	w.attempts = append(w.attempts, m)\n", "")
		},
		"that goes unnoticed": func(_ *testing.T, w *world) {
			for _, function := range []string{"notice_server", "call_token", "server_token"} {
				w.exec(`CREATE OR REPLACE FUNCTION towpath.` + function + `() RETURNS bigint LANGUAGE sql AS 'SELECT 1::bigint'`)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, cluster := newWorldOnCluster(t, 1)
			w.patience = 30 * time.Second
			cripple(t, w)
			w.playBreaks(cluster, 200, 2, []breakFault{{Incident: pgtest.LaggingFailover}})
			w.settle()
			v := w.testimony().check()
			t.Log(v)
			require.NotEmpty(t, v.broken[ruleEvidence])
		})
	}
}

// Each of these is replay with one fault.
var replayMutants = []struct{ name, file, right, wrong string }{
	{"the first ready case loses a Select", "winner.go", "best.index < 0 || found.At.Before(best.At)", "best.index < 0"},
	{"a Select trusts news that it has not caught up with", "winner.go", "until.After(t.caughtUp)", "false && until.After(t.caughtUp)"},
	{"a call that went through after a cancellation is not undone", "effect.go", " || e.Choice == appliedAnyway", ""},
	{"a run parks on news that came while it was busy", "activation.go", "	if w.Disturbed {\n		a.pokeAll()", "	if false {\n		a.pokeAll()"},
	{"compensations begin before the children have ended", "compensation.go", "		b.awaitChildren()\n", ""},
}

func TestTheSimulatorCatches(t *testing.T) {
	for _, m := range replayMutants {
		t.Run(m.name, func(t *testing.T) {
			program := buildMutant(t, "../../internal/replay", "internal/replay/"+m.file, m.right, m.wrong)
			output, err := exec.CommandContext(t.Context(), program, "-test.run", "Simulated", "-histories", "20000").CombinedOutput()
			require.Error(t, err)
			problem, _, found := strings.Cut(string(output), "Repeat it with -seed")
			require.True(t, found, "it failed, but not on a rule: %s", output)
			t.Log(problem)
		})
	}
}

// buildMutant builds a package's tests with one piece of the source replaced. The checkout is not touched.
func buildMutant(t *testing.T, pkg, file, piece, replacement string) (program string) {
	t.Helper()
	original, err := filepath.Abs(filepath.Join("../..", file))
	require.NoError(t, err)
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), piece), "%s has changed: bring the mutant up to date", file)

	dir := t.TempDir()
	mutated, overlay, program := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "mutant")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {original: mutated}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(mutated, []byte(strings.Replace(string(source), piece, replacement, 1)), 0o600))
	require.NoError(t, os.WriteFile(overlay, replace, 0o600))
	output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", program, pkg).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program
}
