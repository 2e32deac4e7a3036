package retention_test

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func word(delivery string, outcome reconcile.Outcome) reconcile.Evidence {
	v := reconcile.Evidence{Provider: "bank", DeliveryID: delivery, EventType: "e", Outcome: outcome, Attempt: 1, Proof: "r", Verifier: "v"}
	if outcome == reconcile.Succeeded {
		v.Result = json.RawMessage(`"paid"`)
	}
	return v
}

func TestMarkerSendsNothingAndInventsNothing(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	p := r.Provider()
	notify := engine.NewEffect[string, struct{}]("notify")
	r.Worker(func(e *engine.Engine) {
		charge.Handle(e, p.Execute).Compensate(p.Undo)
		notify.Handle(e, func(context.Context, string) (struct{}, error) { return struct{}{}, nil })
	})
	r.Enqueue(charge, "paid", engine.Headers{"card": "4242"})
	p.Next().Succeed("receipt")
	r.Enqueue(charge, "cancelled", engine.StartAt(time.Now().Add(day)))
	require.NoError(t, r.Client.CancelEffect(r.Ctx, "cancelled"))
	notified, err := notify.Enqueue(r.Ctx, r.Client, "notified", "")
	require.NoError(t, err)
	r.clean(31*day, engine.Cleaned{Effects: 3})

	info := r.Effect("paid", engine.EffectSucceeded)
	require.Contains(t, info.Note, "retention")
	require.Empty(t, info.Input)
	require.Empty(t, info.Headers)

	again := r.Enqueue(charge, "paid")
	require.False(t, again.Created())
	_, err = again.Wait(r.Ctx)
	require.ErrorIs(t, err, engine.ErrResultDeleted)
	_, err = notified.Wait(r.Ctx)
	require.NoError(t, err)
	_, err = r.Enqueue(charge, "cancelled").Wait(r.Ctx)
	require.ErrorIs(t, err, engine.ErrCancelled)
	_, err = charge.Enqueue(r.Ctx, r.Client, "paid", "another input")
	require.ErrorIs(t, err, engine.ErrConflict)
	require.ErrorContains(t, r.Client.CompensateEffect(r.Ctx, "paid"), "retention has deleted")
	require.ErrorIs(t, r.Client.RetryEffect(r.Ctx, "cancelled"), engine.ErrConflict)
	r.Exec(`SELECT towpath.enqueue_effect('charge', 'paid', '"paid"')`)
	r.RedeliverEffect("paid")
	p.NoMore()

	for id, want := range map[string]reconcile.Verdict{"paid": reconcile.Confirmed, "cancelled": reconcile.Contradicts} {
		v := word(id, reconcile.Succeeded)
		v.Attempt = 0
		verdict, err := testenv.Trusting(r.Client).Ingest(r.Ctx, id, v)
		require.NoError(t, err)
		require.Equal(t, want, verdict)
	}
}

func TestEnqueueThatRacesTheCleanUpSendsNothing(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	const count = 60
	var sent atomic.Int32
	r.Worker(func(e *engine.Engine) {
		charge.Handle(e, func(context.Context, string) (string, error) { sent.Add(1); return "", nil })
	})
	for i := range count {
		r.Enqueue(charge, strconv.Itoa(i))
	}
	r.skip(31 * day)

	// One application's transaction enqueues before the clean-up and after it, and others during it.
	tx := r.begin()
	again := func(id string, tx engine.Tx) {
		ref, err := charge.EnqueueTx(r.Ctx, r.Client, tx, id, id)
		if assert.NoError(t, err) {
			assert.False(t, ref.Created())
		}
	}
	again("0", tx)
	var wg sync.WaitGroup
	for lane := range 3 {
		tx := r.begin()
		wg.Go(func() {
			for i := lane; i < count; i += 3 {
				again(strconv.Itoa(i), tx)
			}
			assert.NoError(t, tx.Commit(r.Ctx))
		})
	}
	r.clean(0, engine.Cleaned{Effects: count})
	wg.Wait()
	again("1", tx)
	require.NoError(t, tx.Commit(r.Ctx))
	r.Idle()
	require.EqualValues(t, count, sent.Load())
}

func TestRunThatReusesAnIDMakesItsOwnEffects(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	p := r.Provider()
	r.Worker(func(e *engine.Engine) {
		charge.Handle(e, p.Execute)
		flow.Handle(e, func(w *engine.Context, in string) (string, error) { return charge.Call(w, "charge", in) })
	})
	order := func(result string) testenv.ProviderCall {
		run, err := flow.Start(r.Ctx, r.Client, "order", "card")
		require.NoError(t, err)
		require.True(t, run.Created())
		call := p.Next()
		call.Succeed(result)
		got, err := run.Wait(r.Ctx)
		require.NoError(t, err)
		require.Equal(t, result, got)
		return call
	}
	first := order("first")
	r.clean(31*day, engine.Cleaned{Runs: 1, Effects: 1})
	second := order("second")
	require.NotEqual(t, first.EffectID, second.EffectID)
	require.NotEqual(t, first.Key, second.Key)
	require.Equal(t, []string{second.EffectID}, r.ids(`towpath.effects WHERE run_id = 'order'`))
}

func TestAuditRecordsAndTheirEvidenceGoOnlyByTheirOwnSetting(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(nil)
	for id, status := range map[string]engine.EffectStatus{"unknown": engine.EffectUnknown, "plain": engine.EffectSucceeded} {
		r.effect(id, status)
		_, err := testenv.Trusting(r.Client).Ingest(r.Ctx, id, word(id, reconcile.Succeeded))
		require.NoError(t, err)
	}
	require.Equal(t, 2, r.count(`towpath.evidence`))
	auditor := r.Engine(engine.Config{AuditRetention: 5 * day})
	audit := func(after time.Duration, e *engine.Engine, want int) {
		t.Helper()
		r.skip(after)
		cleaned, err := e.CleanUp(r.Ctx)
		require.NoError(t, err)
		require.Equal(t, engine.Cleaned{Resolutions: want}, cleaned)
	}
	audit(10*day, auditor, 0) // its effect is still there

	r.clean(3650*day, engine.Cleaned{Effects: 2})
	audit(0, r.Engine(engine.Config{AuditRetention: 4000 * day}), 0)
	records, err := testenv.Trusting(r.Client).Records(r.Ctx, "unknown")
	require.NoError(t, err)
	require.Len(t, records, 1)
	require.Equal(t, "unknown", testenv.Value[string](r.Env, `SELECT string_agg(delivery_id, ' ') FROM towpath.evidence`))

	audit(0, auditor, 1)
	require.Zero(t, r.count(`towpath.evidence`)+r.count(`towpath.resolution`))
	for _, conn := range r.Pool.AcquireAllIdle(r.Ctx) {
		_, err := conn.Exec(r.Ctx, r.SQL(`DELETE FROM towpath.resolution`))
		conn.Release()
		assert.ErrorContains(t, err, "cannot be changed or removed")
	}
}
