package adapters_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestAHundredConcurrentEffectsCannotOverspendAMandate(t *testing.T) {
	s := newShop(t, adapters.Config{})
	s.Env.Host(adapters.Config{Secrets: s.Vault}, adapters.Adapter{Driver: s.driver})
	s.Exec(`SELECT towpath.enqueue_effect('pay.charge', n::text, $1::text::json) FROM generate_series(1, 100) n`, chargeOf("", 30))
	s.Until("all have ended", func() bool {
		return testenv.Value[int](s.Env, `SELECT count(*) FROM towpath.effects WHERE finished_at IS NOT NULL`) == 100
	})
	require.Len(t, s.driver.calls, 33)
	require.Equal(t, 67, testenv.Value[int](s.Env, `SELECT count(*) FROM towpath.effects WHERE error ->> 'code' = 'over_limit' AND attempts = 0`))
	s.requireMandate(990, 0)
}

func (s *shop) resolve(id string, outcome reconcile.Outcome, result string) {
	s.T.Helper()
	_, err := s.Reconciler.Resolve(s.Ctx, testenv.Resolution(id, outcome, result))
	require.NoError(s.T, err)
}

func TestAReservationLastsWhileTheMoneyMayHaveMoved(t *testing.T) {
	s := newShop(t, adapters.Config{})
	charge := func(id, behaviour string, status engine.EffectStatus) *engine.EffectInfo {
		s.Send("pay.charge", id, chargeOf(behaviour, 500))
		return s.Effect(id, status)
	}
	charge("unknown", "vague", engine.EffectUnknown)
	charge("declined", "declined", engine.EffectDeadLetter)
	s.requireMandate(0, 500)
	charge("fits", "", engine.EffectSucceeded)
	s.resolve("unknown", reconcile.DeadLetter, "")
	require.ErrorIs(t, charge("too much", "", engine.EffectDeadLetter).Error, adapters.ErrOverLimit)

	require.NoError(t, s.Client.RetryEffect(s.Ctx, "declined"))
	require.ErrorIs(t, s.Effect("declined", engine.EffectDeadLetter).Error, adapters.ErrOverLimit, "its room was given away")
	s.requireMandate(500, 500)
}

func TestEveryRoadToSuccessSettlesOnceUnderTheEnvelopesOwnMandate(t *testing.T) {
	s := newShop(t, adapters.Config{})
	for _, id := range []string{"person", "query", "webhook"} {
		s.charge(id, "vague", engine.EffectUnknown)
	}
	moved := payInstallation()
	moved.Mandate = "another"
	require.NoError(t, s.Install(s.Ctx, moved))
	require.NoError(t, s.Disable(s.Ctx, "pay", "ops"))
	s.charge("unsent", "", engine.EffectHeld)

	s.resolve("unsent", reconcile.Succeeded, `{}`)
	s.resolve("person", reconcile.Succeeded, `{"resource_id": "ch_person", "amount": 1}`)
	require.Equal(t, "200 applied", s.notify("webhook", "evt_1", adapters.Succeeded, 0))
	require.Equal(t, "200 confirmed", s.notify("webhook", "evt_2", adapters.Succeeded, 0))
	s.Effect("unsent", engine.EffectSucceeded)
	s.Exec(`UPDATE towpath.installation SET enabled = true`)
	s.driver.answers(adapters.Succeeded)
	require.Equal(t, 1, s.Ask().Succeeded)

	for _, id := range []string{"person", "query", "webhook"} {
		require.JSONEq(t, fmt.Sprintf(`{"resource_id": "ch_%s", "amount": 100, "currency": "usd", "mandate": "budget"}`, id),
			string(s.Effect(id, engine.EffectSucceeded).Output))
	}
	require.Len(t, s.driver.calls, 3)
	s.requireMandate(400, 0)
}

func TestARefundFollowsACompensationEvenUnderARevokedMandate(t *testing.T) {
	s := newShop(t, adapters.Config{})
	s.charge("a", "", engine.EffectSucceeded)
	require.NoError(t, s.RevokeMandate(s.Ctx, "budget"))
	require.NoError(t, s.Client.CompensateEffect(s.Ctx, "a"))
	s.Effect("a", engine.EffectCompensated)
	s.requireMandate(0, 0)

	charge, refund := <-s.driver.calls, <-s.driver.calls
	require.NotEqual(t, charge.Key, refund.Key)
	require.Equal(t, []string{charge.Key, "ch_a", "100"}, []string{refund.Undoes.Key, refund.Undoes.ResourceID, strconv.FormatInt(refund.Amount, 10)})
}

func agreeableLedger() *adapters.Ledger {
	agree := func(context.Context, adapters.Spend) error { return nil }
	return &adapters.Ledger{Check: func(context.Context, string, string, string) error { return nil }, Reserve: agree, Settle: agree, Refund: agree}
}

func TestAFailedSettlementIsRetriedByItselfAndNeverRepeatsTheCall(t *testing.T) {
	var mended atomic.Bool
	reserved := make(chan adapters.Spend, 10)
	ledger := agreeableLedger()
	ledger.Reserve = func(_ context.Context, spend adapters.Spend) error { reserved <- spend; return nil }
	ledger.Settle = func(context.Context, adapters.Spend) error {
		if !mended.Load() {
			return errors.New("the books are closed")
		}
		return nil
	}
	s := newShop(t, adapters.Config{Ledger: ledger})
	s.charge("a", "", engine.EffectSettling)
	s.Until("it says why", func() bool {
		return strings.Contains(s.Effect("a", engine.EffectSettling).Note, "the books are closed")
	})
	require.ErrorIs(t, s.Client.CancelEffect(s.Ctx, "a"), engine.ErrConflict)
	require.Equal(t, "200 confirmed", s.notify("a", "evt_1", adapters.Succeeded, 0))

	mended.Store(true)
	done := s.Effect("a", engine.EffectSucceeded)
	require.Len(t, s.driver.calls, 1)
	require.Equal(t, adapters.Spend{
		Tenant: "default", EffectID: "a", InputDigest: done.InputDigest, Mandate: "budget", Currency: "usd", Amount: 100,
	}, <-reserved)
}

func TestSpendWithNothingToSettleItIsRefused(t *testing.T) {
	ledger := agreeableLedger()
	ledger.Settle = nil
	s := newShop(t, adapters.Config{Ledger: ledger})
	require.ErrorContains(t, s.charge("a", "", engine.EffectDeadLetter).Error, "nothing may be spent")
	require.Empty(t, s.driver.calls)
}
