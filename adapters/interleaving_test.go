package adapters_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

// slowVault stalls one caller for each stall that is put in a channel.
type slowVault struct {
	testenv.Vault

	checks, fetches chan func()
}

func passStall(stalls chan func()) {
	select {
	case stall := <-stalls:
		stall()
	default:
	}
}

func (v *slowVault) Check(ctx context.Context, tenant, alias string) error {
	passStall(v.checks)
	return v.Vault.Check(ctx, tenant, alias)
}

func (v *slowVault) Fetch(ctx context.Context, tenant, alias string) (adapters.Secret, error) {
	passStall(v.fetches)
	return v.Vault.Fetch(ctx, tenant, alias)
}

// stall returns once the worker that cause sets going is stalled.
func (s *shop) stall(stalls chan func(), cause func()) (release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	s.T.Cleanup(release)
	stalls <- func() { close(reached); <-released }
	cause()
	testenv.Receive(s.Env, reached)
	return release
}

func TestASlowWorkerCannotSpendAReservationThatLapsedBehindIt(t *testing.T) {
	vault := &slowVault{checks: make(chan func(), 1), fetches: make(chan func(), 1)}
	vault.Put("pay_key", apiKey)
	s := newShop(t, adapters.Config{Secrets: vault})
	goOn := s.stall(vault.fetches, func() { s.Send("pay.charge", "slow", chargeOf("", 100)) })
	s.requireMandate(0, 100)

	// A second delivery of its job makes it a dead letter, and others take its room.
	require.NoError(t, s.Uninstall(s.Ctx, "pay"))
	s.Exec(`SELECT towpath.add_job('towpath_effect', pk, queue, priority, towpath.clock()) FROM towpath.effect`)
	s.Effect("slow", engine.EffectDeadLetter)
	s.TurnOn(payInstallation())
	for _, id := range []string{"b", "c"} {
		s.Send("pay.charge", id, chargeOf("", 500))
		s.Effect(id, engine.EffectSucceeded)
	}

	s.stall(vault.checks, func() { require.NoError(t, s.Client.RetryEffect(s.Ctx, "slow")) })
	goOn()
	s.Until("it has ended", func() bool {
		return testenv.Value[bool](s.Env, `SELECT finished_at IS NOT NULL FROM towpath.effect WHERE id = 'slow'`)
	})
	s.requireMandate(1000, 0)
	require.Len(t, s.driver.calls, 2)
}

func TestALoweredLimitStopsTheRetryOfAnEffectThatHadReserved(t *testing.T) {
	s := newShop(t, adapters.Config{})
	s.charge("a", "vague", engine.EffectUnknown)
	s.charge("b", "vague", engine.EffectUnknown)
	require.NoError(t, s.SetMandate(s.Ctx, adapters.Mandate{ID: "budget", Currency: "usd", Limit: 150}))
	for _, id := range []string{"a", "b"} {
		s.resolve(id, reconcile.NotApplied, "")
		s.Until("it has ended", func() bool {
			return testenv.Value[bool](s.Env, `SELECT finished_at IS NOT NULL FROM towpath.effect WHERE id = $1`, id)
		})
	}
	s.requireMandate(100, 0)
	require.ErrorIs(t, s.Effect("a", engine.EffectDeadLetter).Error, adapters.ErrOverLimit)
}

func TestAnotherAccountCannotSayThatACallWasNotApplied(t *testing.T) {
	s := newShop(t, adapters.Config{})
	s.charge("a", "vague", engine.EffectUnknown)
	s.driver.answers(adapters.NotApplied)

	moved := payInstallation()
	moved.Secrets["key"] = "other_account"
	s.Vault.Put("other_account", "another key")
	require.NoError(t, s.Install(s.Ctx, moved))
	require.Equal(t, reconcile.Counts{Undecided: 1}, s.Ask())
	require.Equal(t, "moved", s.health("query").Code)

	require.NoError(t, s.Engine.Stop(s.Ctx))
	next := newPayDriver(func(d *adapters.Descriptor) { d.Destinations[0].URL = "https://eu.pay.example" })
	next.answers(adapters.NotApplied)
	deployed := s.Env.Host(adapters.Config{Secrets: s.Vault}, testenv.Vouched(adapters.Adapter{Driver: next}))
	deployed.TurnOn(payInstallation())
	require.Equal(t, reconcile.Counts{Undecided: 1}, deployed.Ask())

	next.answers(adapters.Succeeded)
	require.Equal(t, reconcile.Counts{Succeeded: 1}, deployed.Ask(), "only the place that got the call can have it")
	require.Equal(t, 1, s.Effect("a", engine.EffectSucceeded).Attempts)
}

func TestAnAliasThatIsGivenAnotherSecretCannotSayThatACallWasNotApplied(t *testing.T) {
	s := newShop(t, adapters.Config{})
	s.charge("a", "vague", engine.EffectUnknown)
	s.charge("b", "vague", engine.EffectUnknown)
	s.driver.answers(adapters.NotApplied)
	s.Vault.Put("pay_key", "another account's key")
	require.Equal(t, reconcile.Counts{Undecided: 2}, s.Ask())
	require.Equal(t, "moved", s.health("query").Code)

	// In a rotation, it is the answer to the secret that sent the call which counts.
	s.Vault.PutFor("default", "pay_key", adapters.NewRotatedSecret("another account's key", apiKey, time.Now()))
	s.driver.answer.Store(new(func(q adapters.Query) (adapters.Answer, error) {
		if q.EffectID == "a" && q.Secret.Reveal() == apiKey {
			return adapters.Answer{Outcome: adapters.Succeeded}, nil
		}
		return adapters.Answer{Outcome: adapters.NotApplied}, nil
	}))
	require.Equal(t, reconcile.Counts{Succeeded: 1, NotApplied: 1}, s.Ask())
	require.Equal(t, 1, s.Effect("a", engine.EffectSucceeded).Attempts)
}

func TestAQueryIsNeverGivenTheResourceOfAnAttemptThatWasRuledOut(t *testing.T) {
	s := newShop(t, adapters.Config{})
	s.charge("a", "fails, then nameless", engine.EffectUnknown)
	s.driver.answers("")
	s.Ask()
	q := <-s.driver.queries
	require.Equal(t, 2, q.Attempt)
	require.Empty(t, q.ResourceID, "that one has truly failed, which would release the second attempt")
}

func TestWordThatTheVeryResourceFailedAfterAllFlagsItsEffect(t *testing.T) {
	s := newShop(t, adapters.Config{})
	s.charge("a", "", engine.EffectSucceeded)
	require.Equal(t, "200 unplaced", s.Post(hookPath, signed(hookSecret),
		notice("a", "evt_1", adapters.NotApplied, func(n *adapters.Notice) { n.ResourceID = "ch_earlier" })))
	require.False(t, s.Effect("a", engine.EffectSucceeded).Flagged)
	require.Equal(t, "200 contradicts", s.notify("a", "evt_2", adapters.NotApplied, 0))
	require.True(t, s.Effect("a", engine.EffectSucceeded).Flagged)
	require.Len(t, s.driver.calls, 1)
}

func TestAnOldWorkerHoldsACompensationThatOnlyTheNewDescriptorOffers(t *testing.T) {
	s := newShop(t, adapters.Config{}, func(d *adapters.Descriptor) { d.Compensates = false })
	s.charge("a", "", engine.EffectSucceeded)
	e := s.Env.Engine(engine.Config{})
	newer := adapters.New(e, adapters.Config{Secrets: s.Vault})
	require.NoError(t, newer.Register(s.Ctx, testenv.Vouched(adapters.Adapter{Driver: newPayDriver()})))
	require.NoError(t, newer.Install(s.Ctx, payInstallation()))
	require.NoError(t, e.Start(s.Ctx))
	require.NoError(t, e.Stop(s.Ctx))

	require.NoError(t, s.Client.CompensateEffect(s.Ctx, "a"))
	status := "pending"
	s.Until("the old worker has taken it up", func() bool {
		status = testenv.Value[string](s.Env, `SELECT status FROM towpath.effect WHERE compensates IS NOT NULL`)
		return status != "pending"
	})
	require.Equal(t, "held", status)
}

func TestASettlingEffectHoldsNoTurnAndItsCancelledRunWaitsToRefundIt(t *testing.T) {
	t.Parallel()
	var open atomic.Bool
	booked := make(chan string, 100)
	ledger := agreeableLedger()
	ledger.Settle = func(_ context.Context, spend adapters.Spend) error {
		if spend.EffectID != "next" && !open.Load() {
			return errors.New("the books are closed")
		}
		booked <- "settled"
		return nil
	}
	ledger.Refund = func(context.Context, adapters.Spend) error { booked <- "refunded"; return nil }
	driver := newPayDriver()
	h := testenv.New(t).Host(adapters.Config{Ledger: ledger},
		testenv.Vouched(adapters.Adapter{Driver: driver, Options: []engine.EffectOption{engine.AtOnce(1)}}))
	h.Vault.Put("pay_key", apiKey)
	h.TurnOn(payInstallation())

	order := engine.NewWorkflow[json.RawMessage, json.RawMessage]("order")
	h.Worker(func(e *engine.Engine) {
		order.Handle(e, func(w *engine.Context, in json.RawMessage) (json.RawMessage, error) {
			return engine.NewEffect[json.RawMessage, json.RawMessage]("pay.charge").Call(w, "charge", in, engine.CompensateOnFailure)
		})
	})
	_, err := order.Start(h.Ctx, h.Client, "order", json.RawMessage(chargeOf("", 100)))
	require.NoError(t, err)
	charge := h.EffectOf("order", engine.EffectSettling)
	require.NoError(t, h.Client.CancelRun(h.Ctx, "order"))
	h.Send("pay.charge", "next", chargeOf("", 100))
	h.Effect("next", engine.EffectSucceeded)
	h.Run("order", engine.RunWaiting)

	open.Store(true)
	h.Run("order", engine.RunCancelled)
	h.Effect(charge.ID, engine.EffectCompensated)
	require.Equal(t, []string{"settled", "settled", "refunded"}, []string{<-booked, <-booked, <-booked})
	require.Len(t, driver.calls, 3)
}

func TestAWebhookDuringTheAttemptSettlesACallWhoseReplyIsLost(t *testing.T) {
	s := newShop(t, adapters.Config{})
	goOn := s.stall(s.driver.stalls, func() { s.Send("pay.charge", "a", chargeOf("nameless", 100)) })
	require.Equal(t, "200 kept", s.notify("a", "evt_1", adapters.Succeeded, 0))
	s.requireMandate(0, 100)
	goOn()
	require.Equal(t, "pay:payco:ch_a", s.Effect("a", engine.EffectSucceeded).Reference)
	s.requireMandate(100, 0)
	require.Len(t, s.driver.calls, 1)
}
