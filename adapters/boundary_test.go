package adapters_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

type countingVault struct {
	testenv.Vault

	fetched atomic.Int64
}

func (v *countingVault) Fetch(ctx context.Context, tenant, alias string) (adapters.Secret, error) {
	v.fetched.Add(1)
	return v.Vault.Fetch(ctx, tenant, alias)
}

func TestARequestThatBreaksThePolicyIsADeadLetterAndNoSecretIsFetched(t *testing.T) {
	vault := &countingVault{}
	vault.Put("pay_key", apiKey)
	s := newShop(t, adapters.Config{Secrets: vault})
	good := chargeOf("", 100)
	with := func(field string) string { return "{" + field + "," + good[1:] }
	cases := map[string]string{
		"is not an envelope":             `[1]`,
		`unknown field "amuont"`:         with(`"amuont": 1`),
		`has no installation "other"`:    with(`"installation": "other"`),
		`the envelope is for "pay.x"`:    with(`"effect": "pay.x"`),
		`declares no destination "moon"`: strings.Replace(good, `"api"`, `"moon"`, 1),
		`allow the destination "files"`:  strings.Replace(good, `"api"`, `"files"`, 1),
		"must name a destination":        strings.Replace(good, `"api"`, `""`, 1),
		`not "other"`:                    strings.Replace(good, `"budget"`, `"other"`, 1),
		`spends usd, not "eur"`:          strings.Replace(good, `"usd"`, `"EUR"`, 1),
		"the amount is 501":              chargeOf("", 501),
		"the amount is 0":                chargeOf("", 0),
		"the amount is -5":               chargeOf("", -5),
	}
	for want, input := range cases {
		s.Send("pay.charge", want, input)
	}
	s.Send("pay.payout", "does not allow the effect", good)
	cases["does not allow the effect"] = ""

	require.NoError(t, s.Disable(s.Ctx, "pay", "ops"))
	s.charge("has changed since it was accepted", "", engine.EffectHeld)
	s.Exec(`UPDATE towpath.effect SET input = $1 WHERE id LIKE 'has changed%'`, chargeOf("", 200))
	require.NoError(t, s.Enable(s.Ctx, "pay", "ops"))
	cases["has changed since it was accepted"] = ""

	for want := range cases {
		dead := s.Effect(want, engine.EffectDeadLetter)
		require.ErrorContains(t, dead.Error, want)
		require.ErrorIs(t, dead.Error, adapters.ErrPolicy)
		require.Zero(t, dead.Attempts)
	}
	require.Empty(t, s.driver.calls)
	require.Zero(t, vault.fetched.Load())
	s.requireMandate(0, 0)
}

func TestADriverGetsItsOwnDestinationsSecretsAndLeavesAStampedReference(t *testing.T) {
	s := newShop(t, adapters.Config{})
	done := s.charge("a", "busy", engine.EffectSucceeded)
	require.Equal(t, "pay:payco:ch_a", done.Reference)
	require.JSONEq(t, `{"resource_id": "ch_a", "amount": 100, "currency": "usd", "mandate": "budget"}`, string(done.Output))

	first, second := <-s.driver.calls, <-s.driver.calls
	require.Equal(t, adapters.Destination{Name: "api", URL: "https://api.pay.example"}, first.Destination)
	require.Len(t, first.Secrets, 1)
	require.Equal(t, apiKey, first.Secrets["key"].Reveal())
	require.Equal(t, first.Key, second.Key)
	require.Equal(t, []int{1, 0, 2, 1}, []int{first.Attempt, len(first.Earlier), second.Attempt, len(second.Earlier)})
	require.NotContains(t, fmt.Sprintf("%v %+v %#v", first, first, first), apiKey)
	s.requireMandate(100, 0)
}

func TestAPlantedSecretAppearsNowhereAfterEveryFailurePath(t *testing.T) {
	s := newShop(t, adapters.Config{})
	require.Contains(t, s.charge("vague", "vague", engine.EffectUnknown).Error.Message, "something about [secret]", "every adapter is strict")
	require.ErrorIs(t, s.charge("declined", "declined", engine.EffectDeadLetter).Error, engine.NewError("declined", ""))
	s.charge("busy", "busy", engine.EffectSucceeded)
	s.charge("panic", "panic", engine.EffectUnknown)
	echoed := s.charge("echo", "echo", engine.EffectSucceeded)
	require.Contains(t, string(echoed.Output), `{"kept":"yes","you_sent":"[secret]"}`)
	require.Empty(t, echoed.Reference)

	for _, fail := range []func(string) error{errors.New, func(key string) error { panic(key) }} {
		s.driver.answer.Store(new(func(q adapters.Query) (adapters.Answer, error) { return adapters.Answer{}, fail(q.Secret.Reveal()) }))
		require.Equal(t, 2, s.Ask().Undecided)
	}
	require.Contains(t, s.Post("/hooks/default/pay", signed("wrong"), []byte("{}")), "401")
	require.Contains(t, s.Post("/hooks/default/pay", signed(hookSecret), []byte("{")), "400 the delivery cannot be read: under [secret]")

	s.RequireHidden("planted", url.QueryEscape(apiKey), base64.StdEncoding.EncodeToString([]byte("user:" + apiKey))[8:24])
}
