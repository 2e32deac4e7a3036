package stripeadapter_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/adapters/stripeadapter"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/fakestripe"
	"github.com/towpath-dev/towpath/internal/dev/standin"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestAReturnedDebitFailsItsChargeAndIsNotDebitedAgain(t *testing.T) {
	s := newShop(t)
	for id, hear := range map[string]func(){
		"by webhook": func() { require.Equal(t, "200 unplaced", s.deliver(s.last(fakestripe.Intent))) },
		"by query":   func() { require.Equal(t, 1, s.Ask().NotApplied) },
	} {
		s.charge(id, engine.EffectUnknown, fakestripe.Process)
		s.account.ForgetKeys()
		s.account.Finish(s.last(fakestripe.Intent).ID, false)
		hear()
		dead := s.Effect(id, engine.EffectDeadLetter)
		require.Equal(t, 1, dead.Attempts)
		require.ErrorIs(t, dead.Error, engine.NewError("stripe_requires_payment_method", ""))
		require.NotErrorIs(t, dead.Error, engine.ErrUnknown)
	}
	require.Len(t, s.account.Objects(fakestripe.Intent), 2)
}

func TestDebitsThatStripeIsProcessingOpenNoBreaker(t *testing.T) {
	s := newShop(t)
	for i := range 6 {
		s.charge(strconv.Itoa(i), engine.EffectUnknown, fakestripe.Process)
		open, err := s.Client.ListBreakers(s.Ctx)
		require.NoError(t, err)
		require.Empty(t, open)
	}
}

func TestARunHearsOfItsReturnedDebit(t *testing.T) {
	s := newShop(t)
	pay := engine.NewWorkflow[int64, string]("pay")
	s.Worker(func(e *engine.Engine) {
		pay.Handle(e, func(w *engine.Context, amount int64) (string, error) {
			paid, err := stripeadapter.Charge.Call(w, "debit", adapters.Envelope[stripeadapter.Payment]{
				Payload: stripeadapter.Payment{PaymentMethod: "pm_1"}, Amount: amount, Currency: "usd", Mandate: "budget",
			})
			return paid.ResourceID, err
		})
	})
	s.account.Script(standin.Any, fakestripe.Process)
	run, err := pay.Start(s.Ctx, s.Client, "r", 100)
	require.NoError(t, err)
	s.EffectOf("r", engine.EffectUnknown)
	s.account.Finish(s.last(fakestripe.Intent).ID, false)
	s.deliver(s.last(fakestripe.Intent))
	_, err = run.Wait(s.Ctx)
	require.ErrorIs(t, err, engine.NewError("stripe_requires_payment_method", ""))
}

func TestAPaymentThatStripeWillNotConfirmIsADeadLetter(t *testing.T) {
	s := newShop(t)
	dead := s.charge("a", engine.EffectDeadLetter, fakestripe.NoMandate)
	require.ErrorIs(t, dead.Error, engine.NewError("stripe_payment_intent_mandate_invalid", ""))
	mandates, err := s.ListMandates(s.Ctx)
	require.NoError(t, err)
	require.Zero(t, mandates[0].Reserved)
}

// refund compensates a new charge, and returns the compensation's id once that has the given status.
func (s shop) refund(id string, status engine.EffectStatus, scenario adaptertest.Scenario) string {
	s.T.Helper()
	s.charge(id, engine.EffectSucceeded)
	s.account.Script(standin.Any, scenario)
	require.NoError(s.T, s.Client.CompensateEffect(s.Ctx, id))
	return s.Effect(testenv.Value[string](s.Env, `SELECT id FROM towpath.effects WHERE compensates = $1`, id), status).ID
}

// failRefund fails the last refund, and returns it as it stood when it succeeded, and as it stands now.
func (s shop) failRefund() (succeeded, failed fakestripe.Object) {
	succeeded = s.last(fakestripe.Refund)
	succeeded.Status = "succeeded"
	s.account.Finish(succeeded.ID, false)
	return succeeded, s.last(fakestripe.Refund)
}

// Each shop also checks, as it closes, that its ledger agrees with Stripe.
func TestARefundThatFailsCountsAsFailedInWhateverOrderItsEventsCome(t *testing.T) {
	s := newShop(t)
	s.refund("pending", engine.EffectUnknown, fakestripe.Process)
	succeeded, failed := s.failRefund()
	require.Equal(t, "200 applied", s.deliver(failed))
	require.Equal(t, "200 stale", s.deliver(succeeded))
	s.Effect("pending", engine.EffectCompensationFailed)

	s.refund("lost", engine.EffectUnknown, adaptertest.LoseReply)
	succeeded, failed = s.failRefund()
	require.Equal(t, "200 unplaced", s.deliver(failed))
	require.Equal(t, "200 stale", s.deliver(succeeded))
	s.Effect("lost", engine.EffectCompensationFailed)

	// Stripe has kept the answer "succeeded", and gives it to the retry.
	id := s.refund("replayed", engine.EffectUnknown, adaptertest.LoseReply)
	s.failRefund()
	s.Resolve(id, reconcile.NotApplied, "")
	s.Effect("replayed", engine.EffectCompensationFailed)

	id = s.refund("in order", engine.EffectSucceeded, adaptertest.Accept)
	_, failed = s.failRefund()
	require.Equal(t, "200 contradicts", s.deliver(failed))
	require.Equal(t, "200 duplicate", s.deliver(failed))
	require.True(t, s.Effect(id, engine.EffectSucceeded).Flagged)
	require.EqualValues(t, 400, s.account.Balance())
}

func TestADisputeFlagsItsCharge(t *testing.T) {
	s := newShop(t)
	s.charge("other", engine.EffectSucceeded)
	s.charge("a", engine.EffectSucceeded)
	dispute := fakestripe.Dispute(s.last(fakestripe.Intent))
	require.Equal(t, "200 contradicts", s.post(dispute))
	require.Equal(t, "200 duplicate", s.post(dispute))
	require.True(t, s.Effect("a", engine.EffectSucceeded).Flagged)

	s.charge("early", engine.EffectUnknown, fakestripe.Process)
	s.account.Finish(s.last(fakestripe.Intent).ID, true)
	require.Equal(t, "200 contradicts", s.post(fakestripe.Dispute(s.last(fakestripe.Intent))))
	require.Equal(t, "200 applied", s.deliver(s.last(fakestripe.Intent)))
	require.True(t, s.Effect("early", engine.EffectSucceeded).Flagged)

	s.charge("lost", engine.EffectUnknown, adaptertest.LoseReply)
	dispute = fakestripe.Dispute(s.last(fakestripe.Intent))
	require.Regexp(t, "^503", s.post(dispute), "it cannot be placed yet")
	require.Equal(t, "200 applied", s.deliver(s.last(fakestripe.Intent)))
	require.Equal(t, "200 contradicts", s.post(dispute))
	require.True(t, s.Effect("lost", engine.EffectSucceeded).Flagged)

	require.Equal(t, "200 ignored", s.post(fakestripe.Dispute(fakestripe.Object{ID: "pi_of_another_program"})))
	require.False(t, s.Effect("other", engine.EffectSucceeded).Flagged)
}

func TestABurstOfChargesKeepsToStripesRateLimit(t *testing.T) {
	a, account := start(t)
	// With no backoff to spread them, only the rate can keep these from using up their attempts.
	a.Options = []engine.EffectOption{engine.Retry{Attempts: 3, Initial: 1, Max: 1}}
	s := openShop(t, a, account)
	account.LimitRate(25)
	var refs []*engine.EffectRef[adapters.Result[struct{}]]
	for i := range 70 {
		ref, err := stripeadapter.Charge.Enqueue(s.Ctx, s.Client, strconv.Itoa(i), adapters.Envelope[stripeadapter.Payment]{
			Payload: stripeadapter.Payment{PaymentMethod: "pm_1"}, Amount: 100, Currency: "usd", Mandate: "budget",
		})
		require.NoError(t, err)
		refs = append(refs, ref)
	}
	for _, ref := range refs {
		_, err := ref.Wait(s.Ctx)
		require.NoError(t, err)
	}
	require.Len(t, account.Objects(fakestripe.Intent), len(refs))
}
