package adapters_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestADescriptorThatBreaksARuleIsRefusedWithTheRule(t *testing.T) {
	t.Parallel()
	type D = adapters.Descriptor
	require.NoError(t, payDescriptor().Validate())
	for _, c := range []struct {
		want string
		edit func(*D)
	}{
		{"its id is", func(d *D) { d.ID = "" }},
		{"its id is", func(d *D) { d.ID = "a:b" }},
		{"its version is empty", func(d *D) { d.Version = "" }},
		{"lists no effect", func(d *D) { d.Effects = nil }},
		{`effect "x" twice`, func(d *D) { d.Effects = []string{"x", "x"} }},
		{"lists no destination", func(d *D) { d.Destinations = nil }},
		{`destination "api" twice`, func(d *D) { d.Destinations[1].Name = "api" }},
		{"needs a scheme and a host", func(d *D) { d.Destinations[0].URL = "api.pay.example" }},
		{"no user, password", func(d *D) { d.Destinations[0].URL = "https://me:hunter2@api.pay.example" }},
		{"not one of its destinations", func(d *D) { d.Slots[0].Destination = "moon" }},
		{`slot "key" twice`, func(d *D) { d.Slots[1].Name = "key" }},
		{"neither idempotency nor reconciliation", func(d *D) {
			d.Idempotent, d.Reconciliation, d.Webhook, d.Query = false, adapters.Unsupported, nil, nil
		}},
		{"its reconciliation is", func(d *D) { d.Reconciliation = "" }},
		{"lists currencies if it spends", func(d *D) { d.Currencies = nil }},
		{"lists currencies if it spends", func(d *D) { d.Spends = false }},
		{"is not a currency", func(d *D) { d.Currencies = []string{"$"} }},
		{"has a webhook contract if", func(d *D) { d.Webhook = nil }},
		{"has a webhook contract if", func(d *D) { d.Reconciliation = adapters.ByQuery }},
		{"has a query contract if", func(d *D) { d.Query = nil }},
		{"has a query contract if", func(d *D) { d.Reconciliation = adapters.ByWebhook }},
		{"different providers", func(d *D) { d.Query.Provider = "other" }},
		{"Towpath's own evidence", func(d *D) { d.Webhook.Provider, d.Query.Provider = "towpath", "towpath" }},
		{"lists no webhook event", func(d *D) { d.Webhook.Events = nil }},
		{"lists no signature header", func(d *D) { d.Webhook.SignatureHeaders = nil }},
		{"not the name of a header", func(d *D) { d.Webhook.SignatureHeaders = []string{"a b"} }},
		{"not the alias of a secret", func(d *D) { d.Webhook.Secret = "whsec_hunter2+" }},
		{"Overlap is negative", func(d *D) { d.Webhook.Rotation.Overlap = -1 }},
		{"what proves a new secret", func(d *D) { d.Query.Rotation.Proof = " " }},
		{"when silence is unhealthy", func(d *D) { d.Webhook.StaleAfter = 0 }},
		{"lists no query outcome", func(d *D) { d.Query.Outcomes = nil }},
		{"is not an outcome", func(d *D) { d.Query.Outcomes = []adapters.Outcome{"maybe"} }},
		{"not one of its slots", func(d *D) { d.Query.Slot = "other" }},
		{"how often to ask", func(d *D) { d.Query.Every = 0 }},
		{"Lag is negative", func(d *D) { d.Query.Lag = -1 }},
		{"at least its Every", func(d *D) { d.Query.StaleAfter = time.Second }},
	} {
		d := payDescriptor()
		c.edit(&d)
		require.ErrorContains(t, d.Validate(), c.want)
		require.NotContains(t, d.Validate().Error(), "hunter2")
		require.NotEqual(t, payDescriptor().Digest(), d.Digest())
	}
	for _, path := range []string{
		"", "/hooks", "/{tenantId}/{tenantId}", "https://h.example/{tenantId}", "//h.example/{tenantId}", "/../{tenantId}",
		"/%2e%2e/{tenantId}", "/{tenantId}?a=b", "/{tenantId}#a", "/x{tenantId}", "/{tenantId}/{other}", "/{tenantId}/",
	} {
		d := payDescriptor()
		d.Webhook.Path = path
		require.ErrorContains(t, d.Validate(), "its webhook's path", path)
	}
}

func TestACallbackPathKeepsItsTenantToOneSegment(t *testing.T) {
	t.Parallel()
	d := payDescriptor()
	d.Webhook.Path = "hooks/{tenantId}/pay"
	require.Equal(t, "/hooks/a%2Fb%3Fc%20%23/pay", d.CallbackPath("a/b?c #"))
	require.Equal(t, "/hooks/%2E%2E/pay", d.CallbackPath(".."))
	d.Webhook = nil
	require.Empty(t, d.CallbackPath("a"))
}

type bareDriver struct{ adapters.Driver }

func TestRegistrationRefusesWhatWouldBeAmbiguousOrUnsafe(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	register := func(e *engine.Engine, d adapters.Driver, opts ...engine.EffectOption) error {
		return adapters.New(e, adapters.Config{}).Register(r.Ctx, adapters.Adapter{Driver: d, Options: opts})
	}
	require.ErrorContains(t, register(r.Client, newPayDriver(func(d *adapters.Descriptor) { d.Version = "" })), "version")
	require.ErrorContains(t, register(r.Client, bareDriver{newPayDriver()}), "no Compensator")
	require.ErrorContains(t, register(r.Client.Tenant("acme"), newPayDriver()), "serves all tenants")
	require.Zero(t, testenv.Value[int](r, `SELECT count(*) FROM towpath.adapter`))

	registry := adapters.New(r.Engine(engine.Config{}), adapters.Config{})
	require.NoError(t, registry.Register(r.Ctx, adapters.Adapter{Driver: newPayDriver()}))
	require.ErrorContains(t, registry.Register(r.Ctx, adapters.Adapter{Driver: newPayDriver()}), "registered twice")
	rival := newPayDriver(func(d *adapters.Descriptor) { d.ID = "rival" })
	require.ErrorContains(t, register(r.Engine(engine.Config{}), rival), `belongs to adapter "pay"`)
	require.NoError(t, registry.Remove(r.Ctx, "pay"))

	e := r.Engine(engine.Config{})
	require.NoError(t, register(e, rival, engine.RepeatSafe(0)))
	require.ErrorContains(t, e.Start(r.Ctx), "cannot be RepeatSafe")
	e = r.Engine(engine.Config{})
	require.NoError(t, register(e, rival, engine.Lenient))
	require.ErrorContains(t, e.Start(r.Ctx), "or Lenient")

	failing := adapters.Adapter{Driver: rival, Certify: func(context.Context) (adapters.Certificate, error) {
		c := testenv.CertificateFor(rival.d)
		c.Checks[0].Problem = "it resends"
		return c, nil
	}}
	require.ErrorContains(t, adapters.New(r.Engine(engine.Config{}), adapters.Config{}).Register(r.Ctx, failing), "it resends")
}
