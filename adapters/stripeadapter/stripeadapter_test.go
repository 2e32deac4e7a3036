package stripeadapter_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/adapters/stripeadapter"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/fakestripe"
	"github.com/towpath-dev/towpath/internal/dev/standin"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func start(t *testing.T) (adapters.Adapter, *fakestripe.Account) {
	t.Helper()
	t.Parallel()
	account, err := fakestripe.Start()
	require.NoError(t, err)
	t.Cleanup(account.Close)
	a, err := stripeadapter.New(stripeadapter.Config{Currencies: []string{"usd"}, URL: account.URL, Lag: time.Nanosecond})
	require.NoError(t, err)
	return a, account
}

type shop struct {
	*testenv.Host

	account *fakestripe.Account
}

func newShop(t *testing.T) shop {
	t.Helper()
	a, account := start(t)
	return openShop(t, a, account)
}

func openShop(t *testing.T, a adapters.Adapter, account *fakestripe.Account) shop {
	t.Helper()
	s := shop{testenv.New(t).Host(adapters.Config{}, testenv.Vouched(a)), account}
	s.Vault.Put("key", account.Key)
	s.Vault.Put(stripeadapter.WebhookSecret, account.WebhookSecret)
	require.NoError(t, s.SetMandate(s.Ctx, adapters.Mandate{ID: "budget", Currency: "usd", Limit: 10_000}))
	s.TurnOn(adapters.Installation{
		Adapter: stripeadapter.ID, Secrets: map[string]string{stripeadapter.SlotKey: "key"}, Mandate: "budget", Currency: "usd", MaxAmount: 100,
	})
	t.Cleanup(func() {
		s.Ctx = context.WithoutCancel(s.Ctx)
		s.RequireHidden(account.Key, account.WebhookSecret[6:], "_secret_")
		mandates, err := s.ListMandates(s.Ctx)
		require.NoError(t, err)
		require.Equal(t, account.Balance(), mandates[0].Spent, "the ledger agrees with Stripe")
	})
	return s
}

func (s shop) charge(id string, status engine.EffectStatus, script ...adaptertest.Scenario) *engine.EffectInfo {
	s.T.Helper()
	s.account.Script(standin.Any, script...)
	_, err := stripeadapter.Charge.Enqueue(s.Ctx, s.Client, id, adapters.Envelope[stripeadapter.Payment]{
		Payload: stripeadapter.Payment{PaymentMethod: "pm_1", Metadata: map[string]string{"towpath_key": "forged"}},
		Amount:  100, Currency: "usd", Mandate: "budget",
	})
	require.NoError(s.T, err)
	return s.Effect(id, status)
}

func (s shop) last(kind string) fakestripe.Object {
	all := s.account.Objects(kind)
	return all[len(all)-1]
}

func (s shop) deliver(o fakestripe.Object) string { return s.post(fakestripe.Event(o)) }

func (s shop) post(body []byte) string {
	return s.Post("/webhooks/stripe/default", fakestripe.Sign(body, time.Now(), "whsec_rolled", s.account.WebhookSecret), body)
}

func TestTheDriverEarnsItsCertificate(t *testing.T) {
	a, _ := start(t)
	c, err := a.Certify(t.Context())
	require.NoError(t, err)
	require.NoError(t, c.Err())
}

func TestCuttingTheConnectionAtEachStageGivesTheRightClassAndOneCharge(t *testing.T) {
	s := newShop(t)
	attempts := map[adaptertest.Scenario]int{standin.CutRequest: 2, adaptertest.LoseReply: 1, standin.CutReply: 1, fakestripe.FailAfter: 1}
	for scenario := range attempts {
		s.charge("warm "+string(scenario), engine.EffectSucceeded, adaptertest.Busy)
		received, _ := s.account.Count(s.charge(string(scenario), engine.EffectUnknown, scenario).IdempotencyKey)
		require.Equal(t, 1, received)
	}
	s.account.ForgetKeys()
	require.Equal(t, reconcile.Counts{Succeeded: 3, NotApplied: 1}, s.Ask())
	for scenario, want := range attempts {
		done := s.Effect(string(scenario), engine.EffectSucceeded)
		_, applied := s.account.Count(done.IdempotencyKey)
		require.Equal(t, []int{want, 1}, []int{done.Attempts, applied}, scenario)
	}
}

func TestTheHeaderChangesOnlyAfterAKept500ThatWasProvenNotApplied(t *testing.T) {
	a, account := start(t)
	a.Options = []engine.EffectOption{engine.Retry{Attempts: 5, Initial: 1, Max: 1}}
	s := openShop(t, a, account)
	key := s.charge("a", engine.EffectUnknown, fakestripe.FailBefore, adaptertest.Busy, standin.CutRequest, fakestripe.FailBefore).IdempotencyKey
	for _, attempts := range []int{1, 3, 4} {
		s.Until("it is unknown again", func() bool { return s.Effect("a", engine.EffectUnknown).Attempts == attempts })
		if attempts == 3 { // its request was cut
			require.Equal(t, 1, s.Ask().NotApplied)
			continue
		}
		require.Equal(t, reconcile.Counts{Undecided: 1}, s.Ask(), "after a 500, finding nothing proves nothing")
		_, err := s.Reconciler.Resolve(s.Ctx, reconcile.Resolution{
			EffectID: "a", Outcome: reconcile.NotApplied, Attempt: attempts, Actor: "ops", Source: "test", Evidence: "ticket", Note: "Stripe says so",
		})
		require.NoError(t, err)
	}
	s.Effect("a", engine.EffectSucceeded)
	require.Equal(t, []string{key, key + "-1", key + "-2"}, s.account.IdempotencyHeaders())
	require.Equal(t, key, s.last(fakestripe.Intent).Key())
}

func TestAnyFailureOfStripesOwnThatItHasKeptChangesTheHeader(t *testing.T) {
	a, account := start(t)
	for _, c := range []struct {
		status         int
		kind, replayed string
		want           string
	}{
		{503, "api_error", "true", "key-1"},
		{400, "api_error", "true", "key-1"},
		{424, "invalid_request_error", "true", "key-1"},
		{503, "api_error", "", "key"},
		{424, "invalid_request_error", "", "key"},
		{409, "invalid_request_error", "true", "key"},
		{400, "idempotency_error", "true", "key"},
	} {
		headers := make(chan string, 2)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			headers <- r.Header.Get("Idempotency-Key")
			w.Header().Set("Idempotent-Replayed", c.replayed)
			http.Error(w, fmt.Sprintf(`{"error": {"type": %q}}`, c.kind), c.status)
		}))
		t.Cleanup(server.Close)
		call := adapters.Call{Key: "key"}
		require.NoError(t, account.Prepare(adaptertest.Accept, &call))
		call.Destination.URL = server.URL
		for range cap(headers) {
			_, err := a.Driver.Execute(t.Context(), call)
			class, _ := retry.Classify(err)
			require.Equal(t, retry.Unknown, class, c)
			var failure *engine.Error
			require.ErrorAs(t, err, &failure)
			call.Earlier = append(call.Earlier, failure)
		}
		assert.Equal(t, []string{"key", c.want}, []string{<-headers, <-headers}, c)
	}
}

func TestAnAnswerAboutAnotherRequestWithTheSameKeyIsUnknown(t *testing.T) {
	a, account := start(t)
	call := adapters.Call{Key: "key"}
	require.NoError(t, account.Prepare(fakestripe.Stall, &call))
	class := func(ctx context.Context, call adapters.Call, want string) retry.Class {
		_, err := a.Driver.Execute(ctx, call)
		require.ErrorContains(t, err, want)
		class, _ := retry.Classify(err)
		return class
	}
	ctx, cancel := context.WithCancel(t.Context())
	frozen := make(chan error)
	go func() { _, err := a.Driver.Execute(ctx, call); frozen <- err }()
	for len(account.IdempotencyHeaders()) == 0 {
		time.Sleep(time.Millisecond)
	}
	require.Equal(t, retry.Unknown, class(ctx, call, "409"))
	changed := call
	changed.Amount++
	require.Equal(t, retry.Unknown, class(ctx, changed, "other parameters"))
	changed.Secrets = map[string]adapters.Secret{"key": adapters.NewSecret("sk_wrong")}
	require.Equal(t, retry.NotApplied, class(ctx, changed, "401"))
	cancel()
	require.Error(t, <-frozen)
}

func TestADeclineIsADeadLetterWithItsCode(t *testing.T) {
	s := newShop(t)
	dead := s.charge("a", engine.EffectDeadLetter, adaptertest.Reject)
	require.ErrorIs(t, dead.Error, engine.NewError("stripe_card_declined", ""))
	require.JSONEq(t, `{"decline_code": "insufficient_funds"}`, string(dead.Error.Details))
	require.Equal(t, "200 unplaced", s.deliver(s.last(fakestripe.Intent)))
	require.False(t, s.Effect("a", engine.EffectDeadLetter).Flagged)

	s.Vault.Put("key", "sk_planted_wrong")
	require.ErrorContains(t, s.charge("b", engine.EffectDeadLetter).Error, "Invalid API Key provided: [secret]")
	s.RequireHidden("sk_planted_wrong")
}

func TestAMetadataKeyWithABracketIsNeverSent(t *testing.T) {
	a, account := start(t)
	for _, key := range []string{"towpath_key]", "[towpath_key", "items[0]"} {
		call := adapters.Call{Key: "key"}
		require.NoError(t, account.Prepare(adaptertest.Accept, &call))
		call.Payload = fmt.Appendf(nil, `{"payment_method": "pm_1", "metadata": {%q: "forged"}}`, key)
		_, err := a.Driver.Execute(t.Context(), call)
		require.ErrorContains(t, err, "square bracket")
		class, _ := retry.Classify(err)
		require.Equal(t, retry.Permanent, class)
	}
	require.Empty(t, account.IdempotencyHeaders())
}

func TestARefusalCountsOnlyIfNothingInItSaysThatMoneyMayHaveMoved(t *testing.T) {
	a, account := start(t)
	intent := func(status string) string {
		return fmt.Sprintf(`"type": "card_error", "payment_intent": {"id": "pi_1", "status": %q, "metadata": {"towpath_key": "key"}}`, status)
	}
	for _, c := range []struct {
		status int
		fields string
		want   retry.Class
	}{
		{402, intent("requires_payment_method"), retry.Permanent},
		{402, intent("processing"), retry.Unknown},
		{402, intent("requires_action"), retry.Unknown},
		{400, intent("succeeded"), retry.Unknown},
		{429, intent("processing"), retry.Unknown},
		{400, `"type": "api_error"`, retry.Unknown},
		{400, `"type": "invalid_request_error", "code": "amount_too_small"`, retry.Permanent},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprintf(w, `{"error": {%s}}`, c.fields)
		}))
		call := adapters.Call{Key: "key"}
		require.NoError(t, account.Prepare(adaptertest.Accept, &call))
		call.Destination.URL = server.URL
		_, err := a.Driver.Execute(t.Context(), call)
		server.Close()
		class, _ := retry.Classify(err)
		assert.Equal(t, c.want, class, "%d %s", c.status, c.fields)
	}
}

func TestAListThatIsNotReadToItsEndProvesNothing(t *testing.T) {
	a, _ := start(t)
	querier, _ := a.Driver.(adapters.Querier)
	for _, secondPage := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("starting_after") {
				http.Error(w, `{"error": {"type": "api_error"}}`, secondPage)
				return
			}
			fmt.Fprint(w, `{"object": "list", "has_more": true, "data": [{"id": "pi_1", "status": "succeeded"}]}`)
		}))
		answer, err := querier.Query(t.Context(), adapters.Query{
			Key: "key", Destination: adapters.Destination{URL: server.URL}, Secret: adapters.NewSecret("sk_test"),
		})
		server.Close()
		require.ErrorContains(t, err, strconv.Itoa(secondPage))
		require.Empty(t, answer.Outcome)
	}
}

func TestARefundFindsAChargeThatStripeMadeLate(t *testing.T) {
	_, account := start(t)
	a, err := stripeadapter.New(stripeadapter.Config{Currencies: []string{"usd"}})
	require.NoError(t, err)
	call := adapters.Call{Key: "charge"}
	require.NoError(t, account.Prepare(adaptertest.Accept, &call))
	_, err = a.Driver.Execute(t.Context(), call)
	require.NoError(t, err)

	sent := time.Now().Add(-45 * time.Minute)
	call.Key, call.Undoes = "refund", &adapters.Original{Key: "charge", FirstSentAt: sent, Deadline: sent}
	compensator, _ := a.Driver.(adapters.Compensator)
	_, err = compensator.Compensate(t.Context(), call)
	require.NoError(t, err)
	require.Zero(t, account.Balance())
}

func TestAPaymentThatIsProcessingWaitsForItsEnd(t *testing.T) {
	s := newShop(t)
	s.charge("pays", engine.EffectUnknown, fakestripe.Process)
	require.Equal(t, 1, s.Ask().Undecided)
	require.Equal(t, "200 ignored", s.deliver(s.last(fakestripe.Intent)))
	s.account.Finish(s.last(fakestripe.Intent).ID, true)
	require.Equal(t, "200 applied", s.deliver(s.last(fakestripe.Intent)))
	require.Equal(t, "200 duplicate", s.deliver(s.last(fakestripe.Intent)))
	s.Effect("pays", engine.EffectSucceeded)

	// A person is quicker than the webhook. The retry gets Stripe's kept "processing" again, and must look at how things stand now.
	s.charge("fails", engine.EffectUnknown, fakestripe.Process)
	s.account.Finish(s.last(fakestripe.Intent).ID, false)
	s.Resolve("fails", reconcile.NotApplied, "")
	require.Equal(t, 2, s.Effect("fails", engine.EffectDeadLetter).Attempts)
	require.Len(t, s.account.Objects(fakestripe.Intent), 2)
}

func TestAWebhookMustBeSignedAndFresh(t *testing.T) {
	s := newShop(t)
	s.charge("a", engine.EffectUnknown, adaptertest.LoseReply)
	body := fakestripe.Event(s.last(fakestripe.Intent))
	for _, header := range []http.Header{
		{}, {"Stripe-Signature": {"t=x,v1"}}, fakestripe.Sign(body, time.Now(), "whsec_other"),
		fakestripe.Sign(body, time.Now().Add(-301*time.Second), s.account.WebhookSecret),
	} {
		require.Contains(t, s.Post("/webhooks/stripe/default", header, body), "401")
	}
	body = []byte(strings.Replace(string(body), "payment_intent.succeeded", "charge.succeeded", 1))
	require.Equal(t, "200 ignored", s.Post("/webhooks/stripe/default", fakestripe.Sign(body, time.Now(), s.account.WebhookSecret), body))
	require.Zero(t, testenv.Value[int](s.Env, `SELECT count(*) FROM towpath.evidence`))
	require.Equal(t, "200 applied", s.deliver(s.last(fakestripe.Intent)))
	s.Effect("a", engine.EffectSucceeded)
}

func TestAQueryReadsEveryPage(t *testing.T) {
	a, account := start(t)
	var call adapters.Call
	for i := range 205 {
		call.Key = fmt.Sprint("key", i)
		require.NoError(t, account.Prepare(adaptertest.Accept, &call))
		_, err := a.Driver.Execute(t.Context(), call)
		require.NoError(t, err)
	}
	querier, _ := a.Driver.(adapters.Querier)
	q := adapters.Query{FirstSentAt: time.Now(), Deadline: time.Now(), Destination: call.Destination, Secret: call.Secrets["key"]}
	for key, want := range map[string]adapters.Outcome{"key0": adapters.Succeeded, "other": adapters.NotApplied} {
		q.Key, q.ResourceID = key, account.Objects(fakestripe.Intent)[1].ID // another call's
		answer, err := querier.Query(t.Context(), q)
		require.NoError(t, err)
		require.Equal(t, want, answer.Outcome)
		require.NotEqual(t, q.ResourceID, answer.ResourceID)
	}
	q.Secret = adapters.NewSecret("sk_wrong")
	_, err := querier.Query(t.Context(), q)
	require.ErrorIs(t, err, adapters.ErrBadCredential)
}

func TestARefundIsMadeOnceWhateverBecomesOfItsReply(t *testing.T) {
	s := newShop(t)
	for id, settle := range map[string]func(){
		"by query":   func() { require.Equal(t, 1, s.Ask().Succeeded) },
		"by webhook": func() { require.Equal(t, "200 applied", s.deliver(s.last(fakestripe.Refund))) },
	} {
		// A person resolves the charge, and does not name its PaymentIntent.
		s.charge(id, engine.EffectUnknown, adaptertest.LoseReply, adaptertest.LoseReply)
		s.Resolve(id, reconcile.Succeeded, `{}`)
		s.Effect(id, engine.EffectSucceeded)
		require.NoError(t, s.Client.CompensateEffect(s.Ctx, id))
		s.Until("the refund is unknown", func() bool {
			return testenv.Value[bool](s.Env, `SELECT status = 'unknown' FROM towpath.effects WHERE compensates = $1`, id)
		})
		settle()
		s.Effect(id, engine.EffectCompensated)
	}
	require.Len(t, s.account.Objects(fakestripe.Refund), 2)
	require.Zero(t, s.account.Balance())
}
