package adapters_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

const hookPath = "/hooks/default/pay"

func signed(secret string) http.Header {
	return http.Header{"Signature": {secret}, "Cookie": {"not for the driver"}}
}

func notice(effectID, deliveryID string, outcome adapters.Outcome, edits ...func(*adapters.Notice)) []byte {
	n := adapters.Notice{
		Answer:     adapters.Answer{Outcome: outcome, Reply: adapters.Reply{ResourceID: "ch_" + effectID}},
		DeliveryID: deliveryID, EventType: "done", EffectID: effectID, Key: effects.Key{Tenant: "default", ID: effectID}.IdempotencyKey(),
	}
	for _, edit := range edits {
		edit(&n)
	}
	body, _ := json.Marshal(n)
	return bytes.Replace(body, []byte(`"Output":null,`), nil, 1)
}

func (s *shop) notify(effectID, deliveryID string, outcome adapters.Outcome, attempt int) string {
	return s.Post(hookPath, signed(hookSecret), notice(effectID, deliveryID, outcome, func(n *adapters.Notice) { n.Attempt = attempt }))
}

func (s *shop) evidenceRows() int {
	return testenv.Value[int](s.Env, `SELECT count(*) FROM towpath.evidence`)
}

func TestADeliveryThatIsNotGenuineOrNotOursStoresNothing(t *testing.T) {
	s := newShop(t, adapters.Config{})
	s.charge("a", "vague", engine.EffectUnknown)
	s.Send("plain", "plain", "{}")
	s.Vault.PutFor("a/..", "hook", adapters.NewSecret("theirs"))
	good := notice("a", "evt", adapters.Succeeded)
	const unverified = "401 the signature is wrong, or its timestamp is stale"

	require.Equal(t, unverified, s.Post(hookPath, signed("theirs"), good))
	require.Equal(t, unverified, s.Post("/hooks/nobody/pay", signed(hookSecret), good))
	require.Equal(t, "404 no such tenant", s.Post("/hooks/%00/pay", signed(hookSecret), good))
	require.Equal(t, "200 ignored", s.Post(s.driver.d.CallbackPath("a/.."), signed("theirs"), good), "another tenant speaks of it")
	for _, body := range [][]byte{
		notice("missing", "evt", adapters.Succeeded), notice("plain", "evt", adapters.Succeeded), notice("", "evt", adapters.Succeeded),
		notice("a", "evt", ""),
		notice("a", "evt", adapters.Succeeded, func(n *adapters.Notice) { n.Key = "another" }),
		notice("a", "evt", adapters.Succeeded, func(n *adapters.Notice) { n.EventType = "undeclared" }),
	} {
		require.Equal(t, "200 ignored", s.Post(hookPath, signed(hookSecret), body), "%s", body)
	}
	padded := func(size int) []byte { return append(bytes.Repeat([]byte(" "), size-len(good)), good...) }
	require.Equal(t, "413 the body is over the limit of 1048576 bytes", s.Post(hookPath, signed(hookSecret), padded(1<<20+1)))

	require.NoError(t, s.Withdraw(s.Ctx, "pay", "ops", ""))
	require.Contains(t, s.Post(hookPath, signed(hookSecret), good), "503")
	require.NoError(t, s.Reinstate(s.Ctx, "pay"))

	mux := http.NewServeMux()
	refuse := func(context.Context, reconcile.Resolution, engine.EffectInfo) error { return errors.New("no") }
	require.NoError(t, reconcile.New(s.Engine, reconcile.Config{Authorize: refuse}).MountWebhooks(mux))
	require.ErrorIs(t, s.Reconciler.MountWebhooks(mux), engine.ErrConflict)
	for size, want := range map[int]int{len(good): http.StatusForbidden, 1<<20 + 1: http.StatusRequestEntityTooLarge} {
		req, answer := httptest.NewRequestWithContext(s.Ctx, http.MethodPost, hookPath, bytes.NewReader(padded(size))), httptest.NewRecorder()
		req.Header, req.ContentLength = signed(hookSecret), -1
		mux.ServeHTTP(answer, req)
		require.Equal(t, want, answer.Code)
	}

	require.Zero(t, s.evidenceRows())
	require.Equal(t, 1, testenv.Value[int](s.Env, `SELECT count(*) FROM towpath.adapter_health`), "strangers add no row")
	require.Equal(t, "200 applied", s.Post(hookPath, signed(hookSecret), padded(1<<20)))
}

func TestADeliveryCountsOnceAndForOneEffect(t *testing.T) {
	s := newShop(t, adapters.Config{})
	s.charge("a", "vague", engine.EffectUnknown)
	s.charge("b", "vague", engine.EffectUnknown)
	require.Equal(t, "200 applied", s.notify("a", "evt", adapters.Succeeded, 0))
	require.Equal(t, "200 duplicate", s.notify("a", "evt", adapters.Succeeded, 0))
	require.Contains(t, s.notify("b", "evt", adapters.Succeeded, 0), "409")
	require.Equal(t, 1, s.evidenceRows())
	require.False(t, s.Effect("a", engine.EffectSucceeded).Flagged)

	// One that names no attempt only prompts a query.
	s.driver.answers("")
	require.Equal(t, "200 unplaced", s.notify("b", "evt_2", adapters.NotApplied, 0))
	require.Equal(t, "b", testenv.Receive(s.Env, s.driver.queries).EffectID)
	s.Effect("b", engine.EffectUnknown)
	require.Equal(t, "200 applied", s.notify("b", "evt_3", adapters.NotApplied, 1))
	require.Equal(t, 2, s.Effect("b", engine.EffectSucceeded).Attempts)
}

func TestAPreviousSecretCountsOnlyWhileItsOverlapLasts(t *testing.T) {
	s := newShop(t, adapters.Config{})
	post := func(secret string) string {
		return s.Post(hookPath, signed(secret), []byte("{}"))[:3] + " " + s.health("webhook").Code
	}
	require.False(t, s.health("webhook").Stale)
	s.Vault.PutFor("default", "hook", adapters.NewRotatedSecret("new", "old", time.Now()))
	require.Equal(t, "200 previous_secret", post("old"))
	require.Equal(t, "200 ok", post("new"))

	s.SetClock(61 * time.Minute)
	require.Equal(t, "401 bad_credential", post("old"))
	h := s.health("webhook")
	require.Equal(t, adapters.Health{
		Adapter: "pay", Signal: "webhook", Successes: 2, Failures: 1, Code: "bad_credential", LastSuccessAt: h.LastSuccessAt, Stale: true,
	}, h)
	require.Equal(t, "200 ok", post("new"))
	require.False(t, s.health("webhook").Stale)
}

func TestANewSecretThatReplacesTheOldEndsItAtOnce(t *testing.T) {
	s := newShop(t, adapters.Config{}, func(d *adapters.Descriptor) { d.Webhook.Rotation.Overlap = 0 })
	s.Vault.PutFor("default", "hook", adapters.NewRotatedSecret("new", "old", time.Now().Add(time.Minute)))
	require.Contains(t, s.Post(hookPath, signed("old"), []byte("{}")), "401")
}
