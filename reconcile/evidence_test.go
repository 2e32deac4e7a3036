package reconcile_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func paid(delivery, resource string) reconcile.Evidence {
	return reconcile.Evidence{
		Provider: "bank", DeliveryID: delivery, EventType: "charge.paid", Outcome: reconcile.Succeeded,
		Proof: "events/" + delivery, ResourceID: resource, Verifier: "hmac", Result: json.RawMessage(`"result of ` + resource + `"`),
	}
}

func failed(delivery string, attempt int) reconcile.Evidence {
	return reconcile.Evidence{
		Provider: "bank", DeliveryID: delivery, EventType: "charge.failed", Outcome: reconcile.NotApplied,
		Attempt: attempt, Proof: "events/" + delivery, Verifier: "hmac",
	}
}

func (d *desk) ingest(id string, v reconcile.Evidence, want reconcile.Verdict) {
	d.T.Helper()
	verdict, err := d.Ingest(d.Ctx, id, v)
	require.NoError(d.T, err)
	require.Equal(d.T, want, verdict)
}

func TestDeliveryCountsOnceAndCannotBeRebound(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	d.quarantine("other")
	verdicts := make(chan string)
	for range 8 {
		go func() {
			verdict, err := d.Ingest(d.Ctx, "c", paid("evt_1", "ch_1"))
			verdicts <- fmt.Sprint(verdict, " ", err)
		}()
	}
	got := map[string]int{}
	for range 8 {
		got[testenv.Receive(d.Env, verdicts)]++
	}
	require.Equal(t, map[string]int{"applied <nil>": 1, "duplicate <nil>": 7}, got)
	require.Equal(t, "ch_1", d.Effect("c", engine.EffectSucceeded).Reference)
	require.Len(t, d.records("c"), 1)

	_, err := d.Ingest(d.Ctx, "other", paid("evt_1", "ch_1"))
	require.ErrorIs(t, err, engine.ErrConflict)
	_, err = d.Ingest(d.Ctx, "c", failed("evt_1", 1))
	require.ErrorIs(t, err, engine.ErrConflict)
	d.Effect("other", engine.EffectUnknown)
	require.Empty(t, d.evidence("other"))

	kept, want := d.evidence("c"), paid("evt_1", "ch_1")
	require.Len(t, kept, 1)
	want.ReceivedAt = kept[0].ReceivedAt
	require.Equal(t, want, kept[0])
}

func TestDeliveryThatFailedHalfwayIsFinishedByTheNext(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	d.Exec(`ALTER TABLE towpath.resolution ADD CONSTRAINT broken CHECK (false)`)
	_, err := d.Ingest(d.Ctx, "c", paid("evt_1", "ch_1"))
	require.ErrorContains(t, err, "broken")
	d.Effect("c", engine.EffectUnknown)
	d.Exec(`ALTER TABLE towpath.resolution DROP CONSTRAINT broken`)
	d.ingest("c", paid("evt_1", "ch_1"), reconcile.Applied)
}

func TestBadEvidenceIsNotStored(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	type evidence = reconcile.Evidence
	for reason, spoil := range map[string]func(*evidence){
		"the delivery id is empty":  func(v *evidence) { v.DeliveryID = "" },
		"the verifier is empty":     func(v *evidence) { v.Verifier = "" },
		"needs its evidence":        func(v *evidence) { v.Proof = "" },
		"use another name":          func(v *evidence) { v.Provider = "towpath" },
		"evidence cannot say":       func(v *evidence) { v.Outcome = reconcile.DeadLetter },
		"must carry the effect's":   func(v *evidence) { v.Result = nil },
		"but the last attempt is 1": func(v *evidence) { v.Attempt = 1 << 40 },
	} {
		v := paid("evt_1", "ch_1")
		spoil(&v)
		_, err := d.Ingest(d.Ctx, "c", v)
		require.ErrorContains(t, err, reason)
	}
	_, err := testenv.Trusting(d.Client.Tenant("acme")).Ingest(d.Ctx, "c", paid("evt_1", "ch_1"))
	require.ErrorIs(t, err, engine.ErrNotFound)
	require.Zero(t, testenv.Value[int](d.Env, `SELECT count(*) FROM towpath.evidence`))
}

func TestSecondSuccessOrContradictionOnlyFlags(t *testing.T) {
	d := newDesk(t)
	for id, contrary := range map[string]reconcile.Evidence{"twice": paid("evt_a", "ch_2"), "denied": failed("evt_b", 1)} {
		d.quarantine(id)
		d.ingest(id, paid(id+"_1", "ch_1"), reconcile.Applied)
		d.ingest(id, paid(id+"_2", "ch_1"), reconcile.Confirmed)
		require.False(t, d.Effect(id, engine.EffectSucceeded).Flagged)
		d.ingest(id, contrary, reconcile.Contradicts)
		info := d.Effect(id, engine.EffectSucceeded)
		require.True(t, info.Flagged)
		require.JSONEq(t, `"result of ch_1"`, string(info.Output))
	}
}

func TestEvidenceDuringAnAttemptIsUsedIfThatEndsUnknown(t *testing.T) {
	d := newDesk(t)
	d.Enqueue(d.charge, "c")
	first := d.calls.Next()
	d.ingest("c", failed("evt_1", 1), reconcile.Kept)
	d.Effect("c", engine.EffectRunning)
	first.Fail(testenv.ErrNoAnswer)

	second := d.calls.Next()
	d.ingest("c", paid("evt_2", "ch_1"), reconcile.Kept)
	d.Effect("c", engine.EffectRunning)
	second.Fail(testenv.ErrNoAnswer)
	require.JSONEq(t, `"result of ch_1"`, string(d.Effect("c", engine.EffectSucceeded).Output))
	d.calls.NoMore()
}

func TestProvidersNotAppliedNeverReleasesALaterAttempt(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	d.ingest("c", failed("evt_1", 1), reconcile.Applied)
	d.calls.Next().Fail(testenv.ErrNoAnswer)
	d.Effect("c", engine.EffectUnknown)
	d.ingest("c", failed("evt_1", 1), reconcile.Duplicate)
	d.ingest("c", failed("evt_2", 1), reconcile.Stale)
	d.calls.NoMore()
	require.Len(t, d.evidence("c"), 2)
}

func TestNotAppliedThatNamesNoAttemptOnlyPromptsAQuery(t *testing.T) {
	d := newDesk(t)
	d.quarantine("other")
	d.quarantine("c")
	d.ingest("c", failed("evt_1", 0), reconcile.Unplaced)
	query := d.checks.Next()
	require.Equal(t, "c", query.EffectID)
	d.Effect("c", engine.EffectUnknown)
	query.Succeed("ch_1")
	d.Effect("c", engine.EffectSucceeded)
	d.checks.NoMore()
	d.calls.NoMore()
}

func TestInventoryShowsUnknownAndFlaggedEffectsWithoutPayloads(t *testing.T) {
	d := newDesk(t)
	for _, id := range []string{"fine", "flagged", "unknown"} {
		_, err := d.charge.Enqueue(d.Ctx, d.Client, id, "secret input", engine.Headers{"token": "secret header"})
		require.NoError(t, err)
		d.calls.Next().Fail(testenv.ErrNoAnswer)
		d.Effect(id, engine.EffectUnknown)
	}
	d.ingest("fine", paid("evt_1", "ch_1"), reconcile.Applied)
	d.ingest("flagged", paid("evt_2", "ch_2"), reconcile.Applied)
	d.ingest("flagged", paid("evt_3", "ch_3"), reconcile.Contradicts)

	items, next, err := d.Inventory(d.Ctx, "")
	require.NoError(t, err)
	require.Empty(t, next)
	require.Len(t, items, 2)
	require.Equal(t, []string{"unknown", "flagged"}, []string{items[0].ID, items[1].ID})
	require.Len(t, items[0].Attempts, 1)
	require.Len(t, items[1].Resolutions, 2)
	require.Len(t, items[1].Evidence, 2)
	shown, err := json.Marshal(items)
	require.NoError(t, err)
	require.NotContains(t, string(shown), "secret")
	require.NotContains(t, string(shown), "result of")

	items, _, err = testenv.Trusting(d.Client.Tenant("acme")).Inventory(d.Ctx, "")
	require.NoError(t, err)
	require.Empty(t, items)
	_, _, err = d.Inventory(d.Ctx, "x")
	require.ErrorContains(t, err, "not a cursor")

	d.Exec(`INSERT INTO towpath.effect (tenant, id, name, status, queue, priority, input, digest, created_at)
		SELECT 'default', n, 'charge', 'unknown', 'effects', 1, '1', '', now() FROM generate_series(1, 99) n`)
	_, next, err = d.Inventory(d.Ctx, "")
	require.NoError(t, err)
	items, next, err = d.Inventory(d.Ctx, next)
	require.NoError(t, err)
	require.Empty(t, next)
	require.Len(t, items, 1)
	require.Equal(t, "flagged", items[0].ID)
}
