package adapters_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestAQueryIsMadeOnlyWhenAllAgreeAndLearnsNoPayload(t *testing.T) {
	s := newShop(t, adapters.Config{}, func(d *adapters.Descriptor) { d.Query.NeedsReference = true })
	s.driver.answers(adapters.Succeeded)
	s.charge("nameless", "nameless", engine.EffectUnknown)
	s.Ask()
	require.Empty(t, s.health("query").Code, "it is skipped")

	unknown := s.charge("a", "vague", engine.EffectUnknown)
	require.NoError(t, s.Disable(s.Ctx, "pay", "ops"))
	s.Ask()
	require.Equal(t, "not_ready", s.health("query").Code)
	require.NoError(t, s.Enable(s.Ctx, "pay", "ops"))

	s.Exec(`UPDATE towpath.effect SET reference = 'rival:payco:ch_a' WHERE id = 'a'`)
	s.Ask()
	require.Equal(t, "foreign_reference", s.health("query").Code)
	require.Empty(t, s.driver.queries)

	s.Exec(`UPDATE towpath.effect SET reference = $1 WHERE id = 'a'`, unknown.Reference)
	require.Equal(t, reconcile.Counts{Succeeded: 1, Undecided: 1}, s.Ask())
	q := <-s.driver.queries
	require.Equal(t, []string{"a", "ch_a", unknown.InputDigest, apiKey, "api"},
		[]string{q.EffectID, q.ResourceID, q.InputDigest, q.Secret.Reveal(), q.Destination.Name})
	require.True(t, q.FirstSentAt.Before(q.Deadline))

	evidence, err := s.Reconciler.Evidence(s.Ctx, "a")
	require.NoError(t, err)
	require.Equal(t, []string{"payco", "query"}, []string{evidence[0].Provider, evidence[0].EventType})
}

func TestAQueryKeepsToItsIntervalAndItsLag(t *testing.T) {
	s := newShop(t, adapters.Config{}, func(d *adapters.Descriptor) { d.Query.Lag = 10 * time.Minute })
	s.driver.answers(adapters.NotApplied)
	s.charge("a", "vague", engine.EffectUnknown)
	pass := func() reconcile.Counts {
		counts, err := s.Reconciler.Run(s.Ctx)
		require.NoError(t, err)
		return counts
	}
	require.Equal(t, reconcile.Counts{Undecided: 1}, pass())
	require.Equal(t, reconcile.Counts{Skipped: 1}, pass())
	s.SetClock(2 * time.Minute)
	require.Equal(t, reconcile.Counts{Undecided: 1}, pass())
	s.SetClock(11 * time.Minute)
	require.Equal(t, reconcile.Counts{NotApplied: 1}, pass())
	require.Equal(t, 2, s.Effect("a", engine.EffectSucceeded).Attempts)
}

func TestAnOutcomeThatTheContractLacksMeansAskLater(t *testing.T) {
	s := newShop(t, adapters.Config{}, func(d *adapters.Descriptor) { d.Query.Outcomes = []adapters.Outcome{adapters.Succeeded} })
	s.driver.answers(adapters.NotApplied)
	s.charge("a", "vague", engine.EffectUnknown)
	require.Equal(t, reconcile.Counts{Undecided: 1}, s.Ask())
	require.Zero(t, s.evidenceRows())
}

func TestQueriesAreStaleOnlyWhileAnEffectWaitsOnThem(t *testing.T) {
	s := newShop(t, adapters.Config{})
	s.driver.answer.Store(new(func(q adapters.Query) (adapters.Answer, error) {
		if q.Secret.Reveal() != "old" {
			return adapters.Answer{}, adapters.ErrBadCredential
		}
		return adapters.Answer{}, nil
	}))
	s.SetClock(2 * time.Hour)
	require.False(t, s.health("query").Stale)
	s.charge("a", "vague", engine.EffectUnknown)
	require.False(t, s.health("query").Stale)

	s.SetClock(4 * time.Hour)
	s.Ask()
	require.Equal(t, "bad_credential", s.health("query").Code)
	require.True(t, s.health("query").Stale)

	s.Vault.PutFor("default", "pay_key", adapters.NewRotatedSecret("new", "old", time.Now().Add(4*time.Hour)))
	s.Ask()
	require.Equal(t, "previous_secret", s.health("query").Code)
	require.False(t, s.health("query").Stale)
}
