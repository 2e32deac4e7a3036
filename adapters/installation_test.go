package adapters_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
)

func TestAnInstallationMustFitItsAdapter(t *testing.T) {
	s := newShop(t, adapters.Config{})
	type I = adapters.Installation
	for want, edit := range map[string]func(*I){
		"is not registered":               func(in *I) { in.Adapter = "other" },
		"lists no effect":                 func(in *I) { in.Effects = nil },
		"not an effect of the adapter":    func(in *I) { in.Effects = []string{"pay.steal"} },
		"not a destination":               func(in *I) { in.Destinations = []string{"moon"} },
		`no secret for slot "key"`:        func(in *I) { in.Secrets = nil },
		"not a slot of its destinations":  func(in *I) { in.Secrets["upload"] = "other" },
		"never the secret itself":         func(in *I) { in.Secrets["key"] = apiKey },
		"its mandate is empty":            func(in *I) { in.Mandate = "" },
		"use one of usd, eur":             func(in *I) { in.Currency = "gbp" },
		"the most that one effect may":    func(in *I) { in.MaxAmount = 0 },
		"a single effect and destination": func(in *I) { in.Effects = []string{"pay.charge", "pay.payout"} },
	} {
		in := payInstallation()
		edit(&in)
		err := s.Install(s.Ctx, in)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), apiKey)
	}
	stored, err := s.GetInstallation(s.Ctx, "pay")
	require.NoError(t, err)
	require.Empty(t, stored.Reasons)
	require.EqualValues(t, 500, stored.MaxAmount)
	require.Equal(t, s.driver.d.Digest(), stored.Digest)
}

func TestANewInstallationIsOffAndSaysWhatItLacks(t *testing.T) {
	s := newShop(t, adapters.Config{})
	acme := s.Tenant("acme")
	require.NoError(t, acme.Install(s.Ctx, payInstallation()))
	all, err := acme.ListInstallations(s.Ctx)
	require.NoError(t, err)
	require.Len(t, all, 1)
	require.Equal(t, []string{"it is off", `secret "pay_key" is missing: not found`, `tenant "acme" has no mandate "budget"`}, all[0].Reasons)
	require.ErrorContains(t, acme.Enable(s.Ctx, "pay", "ops"), "is missing")

	s.Vault.PutFor("acme", "pay_key", adapters.NewSecret("other"))
	require.NoError(t, acme.SetMandate(s.Ctx, adapters.Mandate{ID: "budget", Currency: "EUR", Limit: 1}))
	require.ErrorContains(t, acme.Enable(s.Ctx, "pay", "ops"), `is for eur, not "usd"`)
	require.ErrorIs(t, acme.SetMandate(s.Ctx, adapters.Mandate{ID: "budget", Currency: "usd"}), engine.ErrConflict)
	require.ErrorIs(t, s.Tenant("other").Disable(s.Ctx, "pay", "ops"), engine.ErrNotFound)
}

func TestWhatAnOperatorCanMendHoldsAnEffectWithoutSpendingAnAttempt(t *testing.T) {
	s := newShop(t, adapters.Config{})
	require.NoError(t, s.Disable(s.Ctx, "pay", "ops"))
	require.NoError(t, s.Install(s.Ctx, payInstallation()), "installing again must not turn it on")
	s.requireHeldUntil("a", "it is off", func() error { return s.Enable(s.Ctx, "pay", "ops") })

	s.Vault.Remove("pay_key")
	s.requireHeldUntil("b", `"pay_key" is missing`, func() error { s.Vault.Put("pay_key", apiKey); return nil })

	budget := adapters.Mandate{ID: "budget", Currency: "usd", Limit: 1000}
	expired := budget
	expired.ExpiresAt = time.Now().Add(-time.Hour)
	require.NoError(t, s.SetMandate(s.Ctx, expired))
	s.requireHeldUntil("c", "expired at", func() error { return s.SetMandate(s.Ctx, budget) })

	require.NoError(t, s.RevokeMandate(s.Ctx, "budget"))
	require.NoError(t, s.SetMandate(s.Ctx, budget))
	require.Contains(t, s.charge("d", "", engine.EffectHeld).Note, "is revoked")
	require.NoError(t, s.Client.CancelEffect(s.Ctx, "d"))
}
