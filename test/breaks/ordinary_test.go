//go:build unix

package breaks

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// A crash with all workers killed is what a machine's sudden reboot looks like.
func TestAnOutageThatForgetsNothingPutsOnlyTheAttemptsUnderWayInDoubt(t *testing.T) {
	forScenarios(t, []scenario{{pgtest.Restart, leftRunning}, {pgtest.Crash, allKilled}, {pgtest.SyncFailover, oneKilled}}, func(t *testing.T, s scenario) {
		w := newWorld(t)
		outage := w.cluster.Prepare(s.Incident)
		w.openShop()

		// The first worker, which is killed if any is, has an attempt under way.
		w.hire(s.crew.fates[0])
		held := w.provider.hold("under way")
		slow, err := slowCharge.Enqueue(w.ctx, w.client, "under way", "under way")
		require.NoError(t, err)
		w.awaitHeld(held, 1)
		w.hireCrew(crew{fates: s.crew.fates[1:]})

		w.strike(outage, w.resumeEffectsAt)
		held.open()
		if s.Name == pgtest.SyncFailover.Name && !s.crew.has(survives) {
			w.carryOnInDoubt()
			return
		}
		w.carryOnAlone(slow)
	})
}

func TestAnOrderlyRebootPutsNothingInDoubt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.openShop()
	w.hire(isKilled)
	w.endDoomed(syscall.SIGTERM)
	w.strike(w.cluster.Prepare(pgtest.Restart), w.resumeEffectsAt)
	w.hire(survives)
	w.carryOnAlone(nil)
}

// carryOnAlone checks that all work ends with no person and no Check. Only the attempt that was under way may be unknown.
func (w *world) carryOnAlone(underWay *engine.EffectRef[string]) {
	w.confirmOrders(midway)
	w.confirmOrders(quiet)
	w.startAll(fresh)
	w.untilNone("all work has ended with no person", func() []string {
		w.resumeEffects() // a worker misses the news while it is not listening
		left := w.unfinished(midway, quiet, due, fresh)
		for _, e := range w.effects(engine.EffectUnknown) {
			require.True(w.t, underWay != nil && e.ID == underWay.ID(), "%s is unknown: %s", e.ID, e.Note)
			left = without(left, func(what string) bool { return strings.HasPrefix(what, "effect "+e.ID+" is unknown") })
		}
		return left
	})
	assert.Empty(w.t, w.provider.lookUps(), "the provider was asked about calls")
	w.assertNoRepeat(nothing)
	w.assertAllPaid(midway, quiet, due, fresh)
}

// carryOnInDoubt is the stated limit. With no witness, nothing shows that the standby which was promoted is the one that commits waited for.
func (w *world) carryOnInDoubt() {
	w.confirmOrders(midway)
	w.confirmOrders(quiet)
	w.startAll(fresh)
	w.finishWithAPerson(midway, quiet, due, fresh)
	assert.Equal(w.t, []string{"doubt"}, column[string](w, `SELECT verdict FROM towpath.break`))
	w.assertNoRepeat(nothing)
	w.assertAllPaid(midway, quiet, due, fresh)
}
