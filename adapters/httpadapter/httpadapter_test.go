package httpadapter_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/propagation"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/adapters/httpadapter"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/fakehttp"
	"github.com/towpath-dev/towpath/internal/dev/standin"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const token = "planted-token"

func newOutbox(t *testing.T, cfg httpadapter.Config) (*testenv.Host, *fakehttp.Receiver) {
	t.Helper()
	t.Parallel()
	receiver, err := fakehttp.Start()
	require.NoError(t, err)
	t.Cleanup(receiver.Close)
	cfg.ID, cfg.URL, cfg.Bearer = "crm", receiver.URL+"/calls", true
	a, err := httpadapter.New(cfg)
	require.NoError(t, err)
	h := testenv.New(t).Host(adapters.Config{}, testenv.Vouched(a))
	h.Vault.Put("signing", receiver.Secret)
	h.Vault.Put("token", token)
	h.Vault.Put("receipts", receiver.ReceiptSecret)
	h.TurnOn(adapters.Installation{Adapter: "crm", Secrets: map[string]string{httpadapter.SlotSigning: "signing", httpadapter.SlotToken: "token"}})
	return h, receiver
}

const hello = `{"payload": {"body": {"n": 9007199254740993}}}`

func TestTheDriverEarnsItsCertificateInEachMode(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]httpadapter.Config{
		"manual":  {NotApplied: []int{http.StatusUnprocessableEntity}},
		"webhook": {Bearer: true, ReceiptSecret: "receipts"},
		"query":   {Bearer: true, StatusPath: "/calls/{key}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg.ID, cfg.URL = "crm", "https://crm.example"
			a, err := httpadapter.New(cfg)
			require.NoError(t, err)
			c, err := a.Certify(t.Context())
			require.NoError(t, err)
			require.NoError(t, c.Err())
		})
	}
}

func TestACallIsSignedAndCarriesItsKeyAndItsExactBody(t *testing.T) {
	h, receiver := newOutbox(t, httpadapter.Config{})
	// The receiver still has the old secret.
	h.Vault.PutFor("default", "signing", adapters.NewRotatedSecret(standin.NewSigningSecret(), receiver.Secret, time.Now()))
	ref, err := httpadapter.Effect[json.RawMessage]("crm").Enqueue(h.Ctx, h.Client, "é/1", adapters.Envelope[httpadapter.Request[json.RawMessage]]{
		Payload: httpadapter.Request[json.RawMessage]{Body: json.RawMessage(`{"n":9007199254740993}`), Headers: map[string]string{"x-topic": "orders"}},
	})
	require.NoError(t, err)
	result, err := ref.Wait(h.Ctx)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, result.Output.Status)
	require.JSONEq(t, `{"accepted": true, "authorization": "Bearer [secret]"}`, string(result.Output.Body))

	key := h.Effect("é/1", engine.EffectSucceeded).IdempotencyKey
	call := receiver.Calls()[key]
	require.Contains(t, string(call.Body), "9007199254740993")
	for name, want := range map[string]string{
		"Webhook-Id": key, "Authorization": "Bearer " + token, "X-Topic": "orders", "Towpath-Effect-Id": "%C3%A9%2F1", "Towpath-Attempt": "1",
	} {
		require.Equal(t, want, call.Header.Get(name))
	}
	h.RequireHidden(token, receiver.Secret[6:])
}

func TestACallCarriesItsTrace(t *testing.T) {
	h, receiver := newOutbox(t, httpadapter.Config{})
	const traceID = "0af7651916cd43dd8448eb211c80319c"
	ctx := propagation.TraceContext{}.Extract(h.Ctx, propagation.MapCarrier{"traceparent": "00-" + traceID + "-b7ad6b7169203331-01"})
	sent := func(ctx context.Context, id string, headers map[string]string) string {
		_, err := httpadapter.Effect[int]("crm").Enqueue(ctx, h.Client, id, adapters.Envelope[httpadapter.Request[int]]{
			Payload: httpadapter.Request[int]{Headers: headers},
		})
		require.NoError(t, err)
		key := h.Effect(id, engine.EffectSucceeded).IdempotencyKey
		return receiver.Calls()[key].Header.Get("Traceparent")
	}
	require.Contains(t, sent(ctx, "traced", nil), traceID)
	require.Equal(t, "its own", sent(ctx, "own", map[string]string{"traceparent": "its own"}))
	require.Empty(t, sent(h.Ctx, "untraced", nil))
}

func TestCuttingTheConnectionAtEachStageGivesTheRightClassAndNoSecondDelivery(t *testing.T) {
	h, receiver := newOutbox(t, httpadapter.Config{StatusPath: "/calls/{key}", Lag: time.Nanosecond})
	for _, c := range []struct {
		scenario          adaptertest.Scenario
		status            engine.EffectStatus
		received, applied int
	}{
		{adaptertest.Accept, engine.EffectSucceeded, 1, 1},
		{standin.CutRequest, engine.EffectUnknown, 1, 0},
		{standin.CutReply, engine.EffectSucceeded, 1, 1},
		{adaptertest.Busy, engine.EffectSucceeded, 2, 1},
		{adaptertest.LoseReply, engine.EffectUnknown, 1, 1},
		{fakehttp.Fail, engine.EffectUnknown, 1, 1},
		{adaptertest.Redirect, engine.EffectUnknown, 1, 0},
		{adaptertest.Reject, engine.EffectDeadLetter, 1, 0},
	} {
		receiver.Script(standin.Any, c.scenario)
		h.Send("crm", string(c.scenario), hello)
		received, applied := receiver.Count(h.Effect(string(c.scenario), c.status).IdempotencyKey)
		require.Equal(t, []int{c.received, c.applied}, []int{received, applied}, c.scenario)
	}

	require.Equal(t, reconcile.Counts{Succeeded: 2, NotApplied: 2}, h.Ask())
	for scenario, attempts := range map[adaptertest.Scenario]int{standin.CutRequest: 2, adaptertest.Redirect: 2, adaptertest.LoseReply: 1, fakehttp.Fail: 1} {
		require.Equal(t, attempts, h.Effect(string(scenario), engine.EffectSucceeded).Attempts)
	}
	h.RequireHidden(token, receiver.Secret[6:])
}

func TestAFailedHandshakeIsNotApplied(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a call arrived") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	cutter, err := standin.Listen()
	require.NoError(t, err)
	defer cutter.Close()
	go func() {
		if conn, err := cutter.Accept(); err == nil {
			_, _ = conn.Read(make([]byte, 1))
			conn.Close()
		}
	}()
	for _, url := range []string{server.URL, "https://" + cutter.Addr().String()} {
		a, err := httpadapter.New(httpadapter.Config{ID: "crm", URL: url})
		require.NoError(t, err)
		_, err = a.Driver.Execute(t.Context(), adapters.Call{
			Key: "k", Destination: adapters.Destination{URL: url}, Payload: []byte(`{"body": 1}`),
			Secrets: map[string]adapters.Secret{httpadapter.SlotSigning: adapters.NewSecret(standin.NewSigningSecret())},
		})
		class, _ := retry.Classify(err)
		require.Equal(t, retry.NotApplied, class, "%v", err)
	}
}

func TestAStatusThatTheReceiverVouchesForIsRetried(t *testing.T) {
	h, receiver := newOutbox(t, httpadapter.Config{NotApplied: []int{http.StatusUnprocessableEntity}})
	receiver.Script(standin.Any, adaptertest.Reject)
	h.Send("crm", "a", hello)
	require.Equal(t, 2, h.Effect("a", engine.EffectSucceeded).Attempts)
}

func TestABadRequestIsRefusedAndNothingIsSent(t *testing.T) {
	h, receiver := newOutbox(t, httpadapter.Config{})
	headers := func(name, value string) string {
		return fmt.Sprintf(`{"payload": {"body": 1, "headers": {%q: %q}}}`, name, value)
	}
	cases := map[string]string{
		"holds a line break":      headers("X-A", "a\r\nX-B: b"),
		"not the name of":         headers("X-A\r\nX-B", "b"),
		`"host" is the adapter's`: headers("host", "elsewhere.example"),
		`"Webhook-Id" is the`:     headers("Webhook-Id", "mine"),
		"over the limit of 32768": headers("X-A", strings.Repeat("a", 40_000)),
		"it has no body":          `{}`,
		`unknown field "url"`:     `{"payload": {"body": 1, "url": "http://elsewhere.example"}}`,
		"declares no destination": `{"destination": "http://elsewhere.example", "payload": {"body": 1}}`,
	}
	for want, input := range cases {
		h.Send("crm", want, input)
	}
	for want := range cases {
		require.ErrorContains(t, h.Effect(want, engine.EffectDeadLetter).Error, want)
	}
	h.Vault.Put("signing", "not base64!")
	h.Send("crm", "bad secret", hello)
	require.ErrorContains(t, h.Effect("bad secret", engine.EffectDeadLetter).Error, "must be whsec_")
	received, _ := receiver.Count(standin.Any)
	require.Zero(t, received)
}

func TestAReceiptSettlesACallOnlyIfItIsSignedAndFresh(t *testing.T) {
	h, receiver := newOutbox(t, httpadapter.Config{ReceiptSecret: "receipts"})
	receiver.Script(standin.Any, adaptertest.LoseReply)
	h.Send("crm", "a b", hello)
	key := h.Effect("a b", engine.EffectUnknown).IdempotencyKey
	const path = "/webhooks/crm/default"

	header, body, _ := receiver.Webhook(key, time.Now().Add(-6*time.Minute))
	require.Contains(t, h.Post(path, header, body), "401")
	require.Contains(t, h.Post(path, fakehttp.Sign(receiver.Secret, "id", time.Now(), body), body), "401")
	post := func(id, body string) string {
		return h.Post(path, fakehttp.Sign(receiver.ReceiptSecret, id, time.Now(), []byte(body)), []byte(body))
	}
	require.Equal(t, "200 ignored", post("1", `{"type": "other", "data": 1}`))
	require.Contains(t, post("2", `{"type": "call.succeeded", "data": {}}`), "400 the delivery cannot be read: its data must echo")
	require.Zero(t, testenv.Value[int](h.Env, `SELECT count(*) FROM towpath.evidence`))

	require.Equal(t, "200 applied", post("3", fmt.Sprintf(
		`{"type": "call.succeeded", "data": {"effect_id": "a%%20b", "key": %q, "attempt": "1", "resource_id": "c7", "body": [1]}}`, key)))
	require.JSONEq(t, `{"resource_id": "c7", "output": {"body": [1]}}`, string(h.Effect("a b", engine.EffectSucceeded).Output))
	h.RequireHidden(receiver.ReceiptSecret[6:])
}

func TestABadConfigIsRefused(t *testing.T) {
	t.Parallel()
	for want, cfg := range map[string]httpadapter.Config{
		"must begin with https://": {ID: "a", URL: "crm.example"},
		"no user, password":        {ID: "a", URL: "https://me:pw@crm.example"},
		"its status path":          {ID: "a", URL: "https://crm.example", StatusPath: "@elsewhere.example/{key}"},
		"use statuses from 400":    {ID: "a", URL: "https://crm.example", NotApplied: []int{200}},
		"its id is":                {URL: "https://crm.example"},
	} {
		_, err := httpadapter.New(cfg)
		require.ErrorContains(t, err, want)
	}
}

func TestAQueryIsNeverTakenForARepeatOfAnEarlierOne(t *testing.T) {
	t.Parallel()
	asked := make(chan http.Header, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header
		fmt.Fprint(w, `{"outcome": "not_applied"}`)
	}))
	defer server.Close()
	a, err := httpadapter.New(httpadapter.Config{ID: "crm", URL: server.URL, StatusPath: "/calls/{key}"})
	require.NoError(t, err)
	querier, _ := a.Driver.(adapters.Querier)
	seen := []string{"key"}
	for range cap(asked) {
		_, err := querier.Query(t.Context(), adapters.Query{
			Key: "key", Destination: adapters.Destination{URL: server.URL}, Secret: adapters.NewSecret(standin.NewSigningSecret()),
		})
		require.NoError(t, err)
		header := <-asked
		require.NotContains(t, seen, header.Get("Webhook-Id"))
		require.Equal(t, "no-cache", header.Get("Cache-Control"))
		seen = append(seen, header.Get("Webhook-Id"))
	}
}
