//go:build unix

package worker_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestSIGTERMInAStepAndInAWaitHandsBothRunsOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	first := w.worker("--drain", "1h")
	waiting := start(w, waiter, "", struct{}{})
	w.Run(waiting.ID(), engine.RunWaiting)
	stepping, held := startUntil(w, threeSteps, struct{}{}, "b")

	first.drain(syscall.SIGTERM)
	require.Empty(t, w.visitors("hook"), "stop hooks wait for the drain")
	close(held.open)
	require.Zero(t, first.status())
	require.True(t, first.logged("worker stopped").Drained)
	w.requireVisitors("hook", first)
	w.requireHandedBack()

	second := w.worker()
	require.NoError(t, answer.Send(w.Ctx, w.Client, waiting.ID(), "yes"))
	requireResult(w, waiting, "yes")
	requireResult(w, stepping, "abc")
	w.requireVisitors("b", first)
	w.requireVisitors("c", second)
}

// requireHandedBack checks that the last worker left nothing for a reaper.
func (w *world) requireHandedBack() {
	w.T.Helper()
	require.Zero(w.T, testenv.Value[int](w.Env, "SELECT count(*) FROM towpath.worker_lease"))
	require.Zero(w.T, testenv.Value[int](w.Env, "SELECT count(*) FROM towpath.run WHERE status = 'running' OR crashes > 0"))
	require.Zero(w.T, testenv.Value[int](w.Env, "SELECT count(*) FROM towpath.effects WHERE status = 'running'"))
}

func TestSIGTERMLetsAnEffectsAttemptFinish(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	first := w.worker("--drain", "1h")
	run, held := startUntil(w, payer, false, "charge")

	first.drain(syscall.SIGTERM)
	close(held.open)
	require.Zero(t, first.status())
	w.requireHandedBack()
	w.EffectOf(run.ID(), engine.EffectSucceeded)

	w.worker()
	requireResult(w, run, receipt)
	w.requireVisitors("charge", first)
}

func TestWorkThatOutlastsTheDrainIsHandedBackAndItsEffectsAreUnknown(t *testing.T) {
	t.Parallel()
	for name, secondSignal := range map[string]bool{"the drain time passes": false, "a second signal": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			first := w.worker("--drain", map[bool]string{false: "200ms", true: "1h"}[secondSignal])
			stepping, _ := startUntil(w, threeSteps, struct{}{}, "b")
			paying, _ := startUntil(w, payer, false, "charge")
			deaf, _ := startUntil(w, stubborn, struct{}{}, "stubborn")

			if secondSignal {
				first.drain(syscall.SIGINT)
			}
			first.stop()
			require.False(t, first.logged("worker stopped").Drained)
			w.requireVisitors("hook", first)
			w.requireHandedBack()
			w.EffectOf(paying.ID(), engine.EffectUnknown)

			second := w.worker()
			requireResult(w, stepping, "abc")
			requireResult(w, deaf, struct{}{})
			w.Run(paying.ID(), engine.RunWaiting)
			w.Idle()
			w.requireVisitors("a", first)
			w.requireVisitors("b", first, second)
			w.requireVisitors("stubborn", first, second)
			w.requireVisitors("charge", first)
		})
	}
}

func TestASignalDuringSetupExitsCleanly(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	held := w.gate("setup")
	p := w.spawn([]string{quirkVariable + "=slow"}, "--listen", "127.0.0.1:0")
	testenv.Receive(w.Env, held.reached)
	p.stop()
	require.Empty(t, p.stderr.String())
}
