//go:build unix

package breaks

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/scheduler"
)

// Its calls are a deposit, a balance and its refund, a child's postage, and two steps of a plan whose id is made from the run's.
var fullOrder = order{Returned: true, NoPlanName: true}

const fullOrderCalls = 6

func ofFullOrder(what string) bool { return strings.HasPrefix(what, "order ") }

// placeFullOrder starts a new run under the one id that these tests use, and waits until it has ended.
func (w *world) placeFullOrder() {
	w.t.Helper()
	run, err := plain.order.Start(w.ctx, w.client, "order", fullOrder)
	require.NoError(w.t, err)
	require.True(w.t, run.Created())
	w.confirm("order")
	w.finishWithAPerson()
	calls := slices.Collect(maps.Keys(w.provider.ledger()))
	require.Len(w.t, without(calls, func(what string) bool { return !ofFullOrder(what) }), fullOrderCalls)
}

// assertSentUnderNewKeys checks that each call of the full order was made so many times, and never under the same key.
func (w *world) assertSentUnderNewKeys(times int) {
	w.t.Helper()
	for what, keys := range w.provider.ledger() {
		assert.Len(w.t, keys, times, what)
		assert.Len(w.t, slices.Compact(slices.Sorted(slices.Values(keys))), len(keys), "%s kept a key", what)
	}
}

func (w *world) effectKeys() (keys []string) {
	for _, e := range w.effects() {
		keys = append(keys, e.IdempotencyKey)
	}
	return keys
}

// With its witness dead and no Check, the order's calls are made again, which shows their keys.
// The ticks' calls are not: their schedule has survived, so they are in doubt.
func TestALostRunItsChildItsPlanAndATickGetTheKeysThatTheyHad(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hire(isKilled)
	spec := scheduler.Spec{Every: time.Second, Overlap: scheduler.OverlapAllow, CatchUp: scheduler.CatchUpAll, CatchUpWindow: time.Hour}
	require.NoError(t, scheduler.Set(w.ctx, w.client, "billing", bill, struct{}{}, spec))
	outage := w.cluster.Prepare(pgtest.LaggingFailover)
	lostFrom := column[time.Time](w, `SELECT now()`)[0]

	var ticks []string
	w.until("two ticks have been paid for in the lost time", func() bool {
		ticks = column[string](w, `SELECT id FROM towpath.runs WHERE scheduled_at > $1 AND status = 'completed'`, lostFrom)
		return len(ticks) >= 2
	})
	require.NoError(t, scheduler.Pause(w.ctx, w.client, "billing"))
	w.placeFullOrder()
	before := w.effectKeys()
	w.strike(outage)

	w.until("those ticks have been started again", func() bool {
		return len(column[string](w, `SELECT id FROM towpath.runs WHERE id = ANY ($1)`, ticks)) == len(ticks)
	})
	w.until("the schedule has caught up", func() bool {
		info, err := scheduler.Get(w.ctx, w.client, "billing")
		require.NoError(t, err)
		return info.Waiting == 0 && info.NextAt.After(time.Now())
	})
	require.NoError(t, scheduler.Pause(w.ctx, w.client, "billing"))
	w.placeFullOrder()
	w.assertNoRepeat(ofFullOrder)
	after := w.effectKeys()
	assert.Empty(t, without(before, func(key string) bool { return slices.Contains(after, key) }), "keys that no effect has any more")
}

func TestAnIDThatIsReusedAfterRetentionGetsNewKeysAndKeepsThoseThroughABreak(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hire(survives, "--retention", "1s")
	w.placeFullOrder()
	w.until("retention has deleted the order and its child", func() bool {
		require.NoError(t, second(w.client.CleanUp(w.ctx)))
		_, err := w.client.GetRun(w.ctx, "order")
		return errors.Is(err, engine.ErrNotFound) && len(column[string](w, `SELECT id FROM towpath.runs`)) == 0
	})

	outage := w.cluster.Prepare(pgtest.LaggingFailover)
	w.placeFullOrder()
	w.assertSentUnderNewKeys(2)
	require.False(t, t.Failed(), "before the break")

	w.strike(outage)
	w.placeFullOrder()
	w.assertSentUnderNewKeys(2)
}

func TestTheSameIDInAnUnrelatedDatabaseGetsOtherKeys(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	var w *world
	for range 2 {
		w = newWorldWith(t, p)
		w.hire(survives)
		w.placeFullOrder()
	}
	w.assertSentUnderNewKeys(2)
}
