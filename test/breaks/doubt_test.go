//go:build unix

package breaks

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/scheduler"
)

func TestWithAWitnessKilledWhatCouldHaveBeenSentIsUnknown(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.openShop()
	repeatable, err := repeater.Enqueue(w.ctx, w.client, "repeatable", "repeatable")
	require.NoError(t, err)
	w.hire(isKilled)
	tomorrow, err := plain.charge.Enqueue(w.ctx, w.client, "tomorrow", "tomorrow", engine.StartAt(time.Now().Add(24*time.Hour)))
	require.NoError(t, err)
	outage := w.cluster.Prepare(pgtest.LaggingFailover)
	require.NoError(t, w.client.CancelEffect(w.ctx, "tomorrow")) // so that the lost time comes to rest
	w.trade()
	w.strike(outage, w.resumeEffectsAt)
	w.confirmOrders(midway)
	w.confirmOrders(quiet)
	w.startAll(fresh)

	// New work, what has a Check and what is safe to repeat all end, while the rest waits for a person.
	w.untilNone("only work with no Check is left, and it is unknown", func() []string {
		left := without(w.unfinished(midway, quiet, due, fresh), func(what string) bool {
			return strings.Contains(what, "tomorrow") || (strings.Contains(what, "-"+plain.name+"-") && !strings.Contains(what, string(fresh)))
		})
		return append(left, w.notYetUnknown()...)
	})
	reconciliation, err := scheduler.GetReconciliation(w.ctx, w.client)
	require.NoError(t, err)
	assert.False(t, reconciliation.Enabled)
	got, err := repeatable.Result(w.ctx)
	require.NoError(t, err)
	assert.Equal(t, receipt("repeatable", 2), got)
	info, err := tomorrow.Info(w.ctx)
	require.NoError(t, err)
	assert.Equal(t, engine.EffectPending, info.Status, "it was not due in the lost time")

	// Each resolution lets a run reach its next call, which is in doubt too.
	require.NoError(t, w.client.CancelEffect(w.ctx, "tomorrow"))
	w.finishWithAPerson(midway, quiet, due, fresh)
	w.assertNoRepeat(func(what string) bool { return what == "repeatable" })
	w.assertAllPaid(midway, quiet, due, fresh)
}

// notYetUnknown lists the calls with no Check that should be unknown, with a note, and are not.
// It ends the test if one has been made, since then it never will be.
func (w *world) notYetUnknown() (amiss []string) {
	unknown := map[string]bool{} // by the effect's id, its run's, or that of the effect that it refunds
	for _, e := range w.effects(engine.EffectUnknown) {
		require.NotEmpty(w.t, e.Note, "%s is unknown with no note", e.ID)
		unknown[e.ID], unknown[e.RunID], unknown[e.Compensates] = true, true, true
	}
	for _, plan := range w.plans(due) {
		if plan.Status == checkpoint.Unknown {
			require.NotEmpty(w.t, plan.Note+plan.Info.Note, "%s is unknown with no note", plan.ID)
			unknown[plan.ID] = true
		}
	}
	ledger := w.provider.ledger()
	for n := range each {
		for _, c := range []struct {
			id, call string
			sent     int // in the lost time
		}{
			{due.id(plain, "effect", n), "", 1},
			{due.id(plain, "plan", n), " label 1", 1},
			{due.id(plain, "order", n), " deposit", 1},
			{midway.id(plain, "effect", n), " refund", 1},
			{midway.id(plain, "order", n), " balance", 1},
			{quiet.id(plain, "order", n), " balance", 0},
		} {
			require.Len(w.t, ledger[c.id+c.call], c.sent, "%s was sent after the break, with no evidence", c.id+c.call)
			if !unknown[c.id] {
				amiss = append(amiss, fmt.Sprint(c.id, c.call, " is not unknown"))
			}
		}
	}
	return amiss
}

// The restored database has no lease to wait for, which must not count as every witness having reported.
func TestAWitnessThatJoinedInTheLostTimeAndWasKilledIsMissedToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.openShop()
	outage := w.cluster.Prepare(pgtest.LaggingFailover)
	w.hire(isKilled)
	w.trade()
	w.strike(outage, w.resumeEffectsAt)
	w.tradeAgain()
	w.finishWithAPerson(midway, quiet, due, lost)
	w.assertNoRepeat(leftNoTrace)
	w.assertAllPaid(midway, quiet, due, lost)
}
