package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

type paymentDriver struct {
	adapters.Driver
	adapters.WebhookReader
}

func (paymentDriver) Descriptor() adapters.Descriptor {
	return adapters.Descriptor{
		ID: "pay", Version: "1", Effects: []string{"pay.charge"}, Spends: true, Currencies: []string{"usd"},
		Destinations: []adapters.Destination{{Name: "api", URL: "https://pay.example"}}, Slots: []adapters.Slot{{Name: "key", Destination: "api"}},
		Reconciliation: adapters.ByWebhook, Webhook: &adapters.WebhookContract{
			Provider: "pay", Events: []string{"paid"}, Path: "/pay/{tenantId}", SignatureHeaders: []string{"Signature"}, Secret: "hook",
			Rotation: adapters.Rotation{Proof: "a delivery"}, StaleAfter: 1,
		},
	}
}

func TestAnOperatorTakesAnAdapterFromRegisteredToReady(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	require.Equal(t, "[]\n", o.ok("adapters", "list", "--json"))
	require.NoError(t, adapters.New(o.Client, adapters.Config{}).Register(o.Ctx, adapters.Adapter{Driver: paymentDriver{}}))
	require.Contains(t, o.ok("adapters", "list"), "it has no certificate")
	certificate, err := json.Marshal(testenv.CertificateFor(paymentDriver{}.Descriptor()))
	require.NoError(t, err)
	o.ok("adapters", "certify", "--certificate", string(certificate))
	acme := func(args ...string) []string { return append(args, "--tenant", "a b") }
	require.Regexp(t, `(?s)Status +active.*/pay/a%20b, signed`, o.ok(acme("adapters", "show", "pay")...))
	require.Contains(t, o.fails("adapters", "show", "other"), "is not registered")

	set := acme("installations", "set", "pay", "--secret", "key=pay_key", "--mandate", "q1", "--currency", "USD")
	require.Contains(t, o.fails(set...), "the most that one effect may cost")
	_, usage := o.run(2, append(set, "--max-amount", "19.99")...)
	require.Contains(t, usage, "such as 1999")
	require.Equal(t, []string{"it is off"}, decode[adapters.InstallationInfo](t, o.ok(append(set, "--max-amount", "0100", "--json")...)).Reasons)

	refusal := o.fails(acme("installations", "enable", "pay")...)
	require.Contains(t, refusal, `set TOWPATH_SECRET_A_20B__PAY_KEY; tenant "a b" has no mandate "q1"`)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a_20b__pay_key"), []byte("sk"), 0o600))
	o.ok(acme("mandates", "set", "q1", "--currency", "usd", "--limit", "500", "--expires", "90d")...)
	require.Regexp(t, `(?s)Status +ready.*up to 100 usd.* by ops`, o.ok(acme("installations", "enable", "pay", "--secrets-dir", dir, "--actor", "ops")...))
	require.Regexp(t, `q1 +valid +usd +500 +0 +0`, o.ok(acme("mandates", "list")...))
	o.ok(acme("mandates", "set", "q1", "--currency", "usd", "--limit", "500", "--actor", "nobody")...)
	o.ok(acme("mandates", "set", "q1", "--currency", "usd", "--limit", "550", "--actor", "eli", "--reason", "a sale")...)
	require.Regexp(t, `^AT .*\n.* mandate +q1 +set +eli +a sale .*"limit":550.*\n.* installation +pay +enable +ops .*\n.* mandate +q1 +set .*\n.* installation +pay +set .*\n$`,
		o.ok(acme("adapters", "changes")...))
	require.Equal(t, "[]\n", o.ok("adapters", "changes", "--json"))
	expiry := func(flags ...string) time.Time {
		set := acme("mandates", "set", "q1", "--currency", "usd", "--limit", "600", "--json")
		return decode[adapters.MandateInfo](t, o.ok(append(set, flags...)...)).ExpiresAt
	}
	require.NotZero(t, expiry(), "raising the limit must not make it last for ever")
	require.Zero(t, expiry("--expires", "never"))
	require.Regexp(t, `pay +webhook +true`, o.ok(acme("adapters", "health")...))
	require.Equal(t, "[]\n", o.ok("installations", "list", "--json"), "another tenant sees none of it")

	require.Contains(t, o.ok(acme("installations", "disable", "pay")...), "it is off")
	o.ok(acme("installations", "enable", "pay", "--leave-to-workers")...)
	require.True(t, decode[adapters.MandateInfo](t, o.ok(acme("mandates", "revoke", "q1", "--json")...)).Revoked)
	require.Contains(t, o.ok("adapters", "withdraw", "pay", "--actor", "ops", "--reason", "a \x1b[2Jbug"), `withdrawn by ops: a \x1b[2Jbug`)
	require.Regexp(t, `not ready .*withdrawn.*"q1" is revoked`, o.ok(acme("installations", "list")...))
	require.Regexp(t, `Status +active`, o.ok("adapters", "reinstate", "pay"))

	o.ok(acme("installations", "remove", "pay")...)
	o.ok("adapters", "remove", "pay")
	require.Contains(t, o.fails(acme("installations", "show", "pay")...), "has no installation")
	require.Contains(t, o.fails("adapters", "remove", "pay"), "is not registered")
}
