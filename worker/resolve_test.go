//go:build unix

package worker_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
)

// killedInCharge is a run whose worker was killed in its effect, and the worker that took over.
type killedInCharge struct {
	*world

	towpath           string
	victim, successor *process
	run               *engine.Run[int64]
	effectID          string
}

func killInCharge(t *testing.T, towpath string, brief bool) killedInCharge {
	t.Helper()
	k := killedInCharge{world: newWorld(t), towpath: towpath}
	k.victim = k.worker()
	k.run, _ = startUntil(k.world, payer, brief, "charge")
	k.victim.kill()
	k.successor = k.worker()
	k.effectID = k.EffectOf(k.run.ID(), engine.EffectUnknown).ID
	k.Run(k.run.ID(), engine.RunWaiting)
	k.Idle()
	k.requireVisitors("charge", k.victim)

	var listed []struct{ ID, Status string }
	require.NoError(t, json.Unmarshal(k.effects("list", "--status", "unknown", "--json"), &listed))
	require.Equal(t, []struct{ ID, Status string }{{k.effectID, "unknown"}}, listed)
	return k
}

func (k killedInCharge) effects(args ...string) []byte {
	k.T.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(k.Ctx, k.towpath, append([]string{"effects"}, args...)...)
	cmd.Env, cmd.Stderr = k.env(), &stderr
	output, err := cmd.Output()
	require.NoError(k.T, err, stderr.String())
	return output
}

func (k killedInCharge) resolve(args ...string) {
	k.T.Helper()
	k.effects(append([]string{"resolve", k.effectID, "--evidence", "ticket 7", "--note", "looked it up"}, args...)...)
	require.Equal(k.T, "[]\n", string(k.effects("list", "--status", "unknown", "--json")))
}

func TestAnEffectWhoseWorkerIsKilledIsUnknownUntilItIsResolved(t *testing.T) {
	t.Parallel()
	towpath := build(t, "towpath")

	t.Run("succeeded", func(t *testing.T) {
		t.Parallel()
		k := killInCharge(t, towpath, false)
		k.resolve("--as", "succeeded", "--result", "9007199254740993")
		requireResult(k.world, k.run, 9007199254740993)
		k.Idle()
		k.requireVisitors("charge", k.victim)
	})
	t.Run("not-applied", func(t *testing.T) {
		t.Parallel()
		k := killInCharge(t, towpath, true)
		k.resolve("--as", "not-applied")
		requireResult(k.world, k.run, receipt)
		k.requireVisitors("charge", k.victim, k.successor)
		attempts, err := k.Client.EffectAttempts(k.Ctx, k.effectID)
		require.NoError(t, err)
		require.Len(t, attempts, 2)
		require.False(t, attempts[1].StartedAt.Before(attempts[0].Deadline), "the first call might still have been on its way")
	})
	t.Run("dead-letter", func(t *testing.T) {
		t.Parallel()
		k := killInCharge(t, towpath, false)
		k.resolve("--as", "dead-letter")
		require.ErrorContains(t, k.Run(k.run.ID(), engine.RunFailed).Error, "looked it up")
		k.Effect(k.effectID, engine.EffectDeadLetter)
		k.Idle()
		k.requireVisitors("charge", k.victim)
	})
}
