package adapters_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// requireHeldUntil shows that a charge waits with its reason and no attempt, and goes on once that is mended.
func (s *shop) requireHeldUntil(id, reason string, mend func() error) {
	s.T.Helper()
	held := s.charge(id, "", engine.EffectHeld)
	require.Contains(s.T, held.Note, reason)
	require.Zero(s.T, held.Attempts)
	require.Empty(s.T, s.driver.calls)
	require.NoError(s.T, mend())
	require.Equal(s.T, 1, s.Effect(id, engine.EffectSucceeded).Attempts)
	<-s.driver.calls
}

func (s *shop) status() adapters.AdapterInfo {
	s.T.Helper()
	all, err := s.ListAdapters(s.Ctx)
	require.NoError(s.T, err)
	return all[0]
}

func TestAnAdapterIsActiveOnlyUnderAPassingCertificateThatTheHostAccepts(t *testing.T) {
	var distrusted atomic.Bool
	s := newShop(t, adapters.Config{AcceptEvidence: func(context.Context, adapters.Certificate) error {
		if distrusted.Load() {
			return errors.New("that build is gone")
		}
		return nil
	}})
	// Another process makes each change, and this worker sees it at its next call.
	operator := adapters.New(s.Client, adapters.Config{})

	require.NoError(t, operator.Withdraw(s.Ctx, "pay", "ops", "a bad release"))
	require.NoError(t, operator.Certify(s.Ctx, testenv.CertificateFor(s.driver.d)), "a renewal must not undo it")
	s.requireHeldUntil("a", "withdrawn by ops: a bad release", func() error { return operator.Reinstate(s.Ctx, "pay") })

	failing := testenv.CertificateFor(s.driver.d)
	failing.Checks[0].Problem = "it resends"
	require.NoError(t, operator.Certify(s.Ctx, failing))
	older := testenv.CertificateFor(s.driver.d)
	older.IssuedAt = older.IssuedAt.Add(-time.Hour)
	require.NoError(t, operator.Certify(s.Ctx, older))
	s.requireHeldUntil("b", "it resends", func() error { return operator.Certify(s.Ctx, testenv.CertificateFor(s.driver.d)) })

	distrusted.Store(true)
	s.requireHeldUntil("c", "that build is gone", func() error { distrusted.Store(false); return nil })

	for want, edit := range map[string]func(*adapters.Certificate){
		"no evidence":   func(c *adapters.Certificate) { c.Evidence = "" },
		"in the future": func(c *adapters.Certificate) { c.IssuedAt = c.IssuedAt.Add(time.Hour) },
		"has expired":   func(c *adapters.Certificate) { c.IssuedAt = c.IssuedAt.Add(-8 * 24 * time.Hour) },
	} {
		c := testenv.CertificateFor(s.driver.d)
		edit(&c)
		require.ErrorContains(t, operator.Certify(s.Ctx, c), want)
	}
	require.ErrorContains(t, operator.Tenant("acme").Withdraw(s.Ctx, "pay", "ops", ""), "serves all tenants")
}

func TestACertificateIsWarnedOfThenExpiresAndIsRenewed(t *testing.T) {
	s := newShop(t, adapters.Config{})
	const day = 24 * time.Hour
	manual := adapters.New(s.Engine, adapters.Config{})
	require.NoError(t, manual.Register(s.Ctx, adapters.Adapter{Driver: s.driver}))
	warnings := func() int {
		require.NoError(t, manual.Renew(s.Ctx))
		return s.Logs.FilterMessageSnippet("certificate is expiring").Len()
	}

	s.SetClock(4 * day)
	require.False(t, s.status().Expiring)
	require.Zero(t, warnings())
	s.SetClock(5*day + time.Hour)
	require.True(t, s.status().Expiring)
	require.Empty(t, s.status().Problem)
	require.Equal(t, 1, warnings())

	s.SetClock(7*day + time.Hour)
	s.requireHeldUntil("a", "certificate expired", func() error { return s.Renew(s.Ctx) })
	require.False(t, s.status().Expiring)
}

func TestAChangedDescriptorStopsEveryWorkerUntilAllAgreeAgain(t *testing.T) {
	s := newShop(t, adapters.Config{})
	next := newPayDriver(func(d *adapters.Descriptor) { d.Version = "2" })
	e := s.Env.Engine(engine.Config{})
	newer := adapters.New(e, adapters.Config{Secrets: s.Vault})
	require.NoError(t, newer.Register(s.Ctx, adapters.Adapter{Driver: next}))
	heldFor := func(reason string) {
		s.Until("it is held because "+reason, func() bool { return strings.Contains(s.Effect("a", engine.EffectHeld).Note, reason) })
	}

	s.charge("a", "", engine.EffectHeld)
	heldFor("no certificate for its descriptor")
	require.NoError(t, newer.Certify(s.Ctx, testenv.CertificateFor(next.d)))
	heldFor("is not ready: it was made for another descriptor of the adapter (version 1)")
	require.NoError(t, newer.Install(s.Ctx, payInstallation()))
	heldFor("(version 1) is not the certified one (version 2)")

	require.NoError(t, s.Engine.Stop(s.Ctx))
	require.NoError(t, e.Start(s.Ctx))
	s.Effect("a", engine.EffectSucceeded)
	require.Empty(t, s.driver.calls)
	require.Len(t, next.calls, 1)
}
