package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

func TestSearchCoversAllTenantsAndSaysHowFarItLooked(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Exec(`
		SELECT towpath.start_workflow('w', id, '1', tenant => 'acme') FROM unnest(ARRAY['Ärger-ÖL', '50%_off', '50x-off', 'a\b', 'a.(b']) id;
		SELECT towpath.start_workflow('w', 'bulk-' || n, '1') FROM generate_series(101, 160) n;
		SELECT towpath.start_workflow('w', 'labelled', '1', tenant => 'zeta', labels => '{"customer": "42"}');
		SELECT towpath.enqueue_effect('e', 'pay-' || n, '1', tenant => 'zeta', labels => jsonb_build_object('customer', n::text)) FROM generate_series(31, 60) n;
		UPDATE towpath.effect SET reference = 'ch_Z9' WHERE id = 'pay-55'`)
	_, err := transcribe.Start(r.Ctx, r.Client.Tenant("acme"), "calls", []string{"a", "b", "c"})
	require.NoError(t, err)
	u := newUser(t, serve(t, newConsole(t, r.Client, console.Config{})))
	key := effects.Key{Tenant: "zeta", ID: "pay-59"}.IdempotencyKey()
	for typed, want := range map[string]string{
		"äRGER-öl": "Ärger-ÖL", "0%_": "50%_off", `\B`: `a\b`, ".(": "a.(b", "customer = 42": "labelled pay-42", "ch_Z9": "pay-55", "ALL": "calls",
		strings.ToUpper(key): "pay-59", plans.Key{Tenant: "acme", ID: "calls"}.IdempotencyKey(2): "calls", "ärger-ül": "",
	} {
		require.Equal(t, want, strings.Join(u.open("find", "id", typed).lacks("Look further").rows(), " "), typed)
	}
	u.try("search", "q", strings.Repeat("x", 600)).is(http.StatusRequestEntityTooLarge)
	u.try("search", "q", "a\x00").is(http.StatusBadRequest)

	page := u.open("search", "q", "bulk").says("stopped after bulk-150 of tenant default")
	require.Len(t, page.rows(), 50)
	require.Len(t, page.follow("Look further").lacks("Look further").rows(), 10)

	u = newUser(t, serve(t, console.Impatient(newConsole(t, r.Client, console.Config{}), 40)))
	page = u.open("search", "q", "bulk-159").says("This looked at 40 runs", "No match in this part").lacks("Nothing matches")
	require.Equal(t, []string{"bulk-159"}, page.follow("Look further").lacks("Look further").rows())
	u = newUser(t, serve(t, console.Impatient(newConsole(t, r.Client, console.Config{}), 20)))
	require.Equal(t, []string{"pay-59"}, u.open("search", "q", key).says("This looked at 20 effects").follow("Look further").rows())
}
