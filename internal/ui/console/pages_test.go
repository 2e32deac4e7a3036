package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/httpadapter"
	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
)

// crawl opens every page that links lead to, but those of other filters, and returns them by address.
func crawl(u *user) map[string]*screen {
	seen := map[string]*screen{}
	filtered := regexp.MustCompile(`status=|to=|period=|name=`)
	for queue := []*screen{u.open("")}; len(queue) > 0; queue = queue[1:] {
		for _, n := range append(queue[0].having("href"), queue[0].having("src")...) {
			reference := attr(n, "href") + attr(n, "src")
			to := queue[0].resolve(reference)
			require.True(u.t, strings.HasPrefix(to.String(), u.base.String()), "%s leads out of the console", to)
			if seen[to.String()] == nil && reference[0] != '#' && !filtered.MatchString(to.RawQuery) {
				seen[to.String()] = u.send(http.MethodGet, to, nil).is(http.StatusOK)
				queue = append(queue, seen[to.String()])
			}
		}
	}
	return seen
}

func TestPages(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for id, trouble := range map[string]string{"fine": "", "stuck": "timeout", "late": "late", "declined": "decline", "buggy": "bug"} {
		s.order(id, trouble)
	}
	s.plan("poor", checkpoint.Paused, "a", "costly")
	s.plan("lost", checkpoint.Unknown, "a", "timeout", "c")
	require.NoError(t, scheduler.Set(s.Ctx, s.Client, "nightly", invoice, 1, scheduler.Spec{Cron: "30 2 1 1 *", Zone: "Europe/Paris"}))
	s.charge("second", order{Customer: "a private name", Trouble: "decline"}, engine.EffectDeadLetter)
	_, err := testenv.Trusting(s.Client).Ingest(s.Ctx, "second", reconcile.Evidence{
		Provider: "bank", DeliveryID: "evt_1", EventType: "charged", Outcome: reconcile.Succeeded, Proof: "the bank's event 1", Verifier: "hmac",
		Result: json.RawMessage(`{"id": "a private result"}`),
	})
	require.NoError(t, err)

	t.Run("the overview leads with what needs a person", func(t *testing.T) {
		page := newUser(t, s.address).open("").says("1 blocked run", "Deploy a fix", "1 unknown effect", "1 paused plan", "Reconciliation is off",
			"1 did not complete", "Effects succeeded2 ", "Backlog")
		require.Less(t, strings.Index(page.text(), "1 unknown effect"), strings.Index(page.text(), "1 paused plan"))
		require.Equal(t, []string{"buggy"}, page.follow("Open blocked runs").rows())
		page.follow("24h").says("in 1d, by 24m")
	})
	t.Run("a run says what it waits for, and draws what it did", func(t *testing.T) {
		u := newUser(t, s.address)
		page := u.open("run", "id", "stuck").says("Waiting for effect", "This needs a person", "the warehouse is busy")
		lanes := strings.Join(strings.Fields(strings.Join(page.rows(), " ")), " ")
		require.Regexp(t, `stepreserve stock completed ×2 .*Attempt 1: failed.*Attempt 2: succeeded.* childinvoice completed .* effectcharge unknown`, lanes)
		page.follow("Look into it").says("may or may not have happened", "no answer from the bank", "Resolve attempt 1")
		u.open("run", "id", "late").says(`Waiting for signal "shipped[box]"`)
		u.open("run", "id", "buggy").says("its code to be repaired", "a bug in the tax table")
		page = u.open("run", "id", "fine").lacks("Waiting for", "Terminate")
		require.Len(t, page.follow("Its children").rows(), 1)
		require.Len(t, page.follow("Its effects").rows(), 1)
	})
	t.Run("the quarantine shows evidence, and no payload", func(t *testing.T) {
		u := newUser(t, s.address)
		page := u.open("quarantine").says("Reconciliation is off", "the bank's event 1", "Evidence contradicts").lacks("a private")
		require.Len(t, page.rows(), 3)
		page.follow("Open with its payloads").says("a private name", "a private result")
	})
	t.Run("the other lists", func(t *testing.T) {
		u := newUser(t, s.address)
		require.Len(t, u.open("dead-letters").says("the card was declined").rows(), 2)
		require.Equal(t, []string{"second"}, u.open("effects", "flagged", "1").rows())
		u.open("plans").says("1 of 2", "funding").follow("lost").says("Resolve attempt 1 of step 1", `"timeout"`)
		u.open("schedules").says("30 2 1 1 * Europe/Paris").follow("nightly").says("02:30:00 CET", "None has been skipped")
		require.Len(t, u.open("queues").says("workflows active").choices("do"), 3)
		u.open("workers").says("errand.run invoice.issue order.fulfil", "card.charge", "calls.transcribe")
	})
	t.Run("an id leads to its page", func(t *testing.T) {
		u := newUser(t, s.address)
		for id, page := range map[string]string{"fine": "run", "second": "effect", "poor": "plan", "nightly": "schedule", "fi": "search"} {
			require.Equal(t, mount+page, u.open("find", "id", " "+id+" ").url.Path)
		}
		u.try("run", "id", "absent").is(http.StatusNotFound).says(`"absent" not found`)
		u.try("nonsense").is(http.StatusNotFound)
		u.try("run", "id", "a\x00b").is(http.StatusBadRequest)
	})
	t.Run("every link works, and nothing is inline or from outside", func(t *testing.T) {
		pages := crawl(newUser(t, s.address))
		require.Greater(t, len(pages), 40)
		for address, page := range pages {
			require.Contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'", address)
			require.NotRegexp(t, ` style=| on[a-z]+=|<style|<script>|ZgotmplZ`, page.source, address)
		}
	})
	t.Run("a read-only console has no form that changes anything", func(t *testing.T) {
		for _, page := range crawl(newUser(t, serve(t, newConsole(t, s.Client, console.Config{ReadOnly: true})))) {
			page.lacks(`method="post"`)
		}
	})
}

func TestAnEmptySchemaSaysHowToBeginAndAdaptersAppear(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	u := newUser(t, serve(t, newConsole(t, r.Client, console.Config{})))
	for page, text := range map[string]string{
		"": "No worker is up", "runs": "No runs yet", "effects": "No effects yet", "quarantine": "Nothing is in doubt", "dead-letters": "No dead letters",
		"plans": "No plans yet", "schedules": "No schedules yet", "adapters": "No adapters", "workers": "No worker is up", "tenants": "No tenant has",
	} {
		u.open(page).says(text)
	}

	crm, err := httpadapter.New(httpadapter.Config{ID: "http.crm", URL: u.base.String(), ReceiptSecret: "receipts"})
	require.NoError(t, err)
	host := r.Host(adapters.Config{}, testenv.Vouched(crm))
	host.Vault.Put("crm", "a planted secret")
	host.Vault.Put("receipts", "another planted secret")
	host.TurnOn(adapters.Installation{Adapter: "http.crm", Secrets: map[string]string{httpadapter.SlotSigning: "crm"}})
	handler, err := console.New(host.Engine, host.Registry, console.Config{})
	require.NoError(t, err)
	u = newUser(t, serve(t, handler))
	u.open("").says("Nothing needs you")
	u.open("adapters").says("http.crm active", "in 6d 23h", "http.crm ready", "webhook none yet", "/webhooks/http.crm/default").lacks("planted")
	u.open("adapters", "tenant", "acme").says("has not installed it")
	require.NoError(t, host.Withdraw(r.Ctx, "http.crm", "dana", "a bad build"))
	u.open("").follow("Open adapters").says("http.crm inactive", "a bad build", "not ready")

	r.Exec(`ALTER TABLE towpath.definition RENAME TO gone`)
	u.try("runs").is(http.StatusServiceUnavailable).says("The database did not answer")
	r.Exec(`ALTER TABLE towpath.gone RENAME TO definition`)
}

func TestSearchingAndUsersText(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.order("first", "")
	later := engine.StartAt(time.Now().Add(time.Hour))
	start := func(e *engine.Engine, id, input string) {
		_, err := engine.NewWorkflow[json.RawMessage, string]("order.fulfil").Start(s.Ctx, e, id, json.RawMessage(input), later)
		require.NoError(t, err)
	}

	t.Run("filters and pages", func(t *testing.T) {
		s.Exec(`SELECT towpath.start_workflow('order.fulfil', 'bulk-' || n, '{}', start_at => now() + interval '1 h') FROM generate_series(1, 60) n`)
		runs := newUser(t, s.address).open("runs")
		page := runs.submit("Search", "prefix", " bulk- ", "name", "Order.Fulfil", "since", "2 hours ago").is(http.StatusOK).submit("pending")
		next := page.follow("Next page").lacks("Next page")
		require.Equal(t, "bulk-60", page.rows()[0])
		require.Len(t, append(page.rows(), next.rows()...), 60)
		require.Equal(t, "bulk-1", next.rows()[9])
		require.Equal(t, page.rows(), next.follow("First page").rows())
		require.Equal(t, []string{"first"}, runs.submit("completed").submit("Search", "name", "order.fulfil").rows())
		runs.submit("Search", "until", "31 Jan 2001").says("Nothing matches")

		refused := runs.submit("Search", "since", "03/04/2030", "prefix", "kept").is(http.StatusBadRequest).says("ambiguous: write 2030-04-03 or 2030-03-04")
		_, fields := refused.form("Search")
		require.Equal(t, []string{"03/04/2030", "kept"}, []string{fields.Get("since"), fields.Get("prefix")})
		runs.submit("Search", "since", "1h", "until", "2h").is(http.StatusBadRequest).says("must be earlier")
	})
	t.Run("ids and tenants of any shape link to their own pages", func(t *testing.T) {
		const tenant = "a/b &c?\u202e"
		ids := []string{"..", ".", "a/b", "a//b/", "a b", " a", "a+b", "a?b=c&id=d#e", "100%", "%2F", "javascript:alert(1)", `<i id="x">'`, "ünï\u202ecode"}
		for i, id := range ids {
			start(s.Client.Tenant(tenant), id, fmt.Sprintf(`"input %d."`, i))
		}
		u := newUser(t, s.address)
		u.try("run", "id", "a/b").is(http.StatusNotFound)
		list := u.open("tenants").follow(`a/b &c?\u202e`).submit("Search").lacks("\u202e", `<i id="x">`, "bulk-")
		require.Len(t, list.having("data-row"), len(ids))
		for i, row := range list.having("data-row") {
			n := len(ids) - 1 - i
			page := u.send(http.MethodGet, list.resolve(attr(row, "href")), nil).is(http.StatusOK).says(fmt.Sprintf("input %d.", n))
			page.do("Terminate").says("terminated").lacks("\u202e", `<i id="x">`)
			run, err := s.Client.Tenant(tenant).GetRun(s.Ctx, ids[n])
			require.NoError(t, err)
			require.Equal(t, engine.RunTerminated, run.Status)
		}
	})
	t.Run("payloads are text, and exact", func(t *testing.T) {
		u := newUser(t, s.address)
		start(s.Client, "odd", `{"n":123456789012345678901234567890,"<b>":"</pre><script>x</script>\u001b[2J`+"\u202e\u009b"+`","e":{},"f":1.50}`)
		u.open("run", "id", "odd").lacks("<script>x", "\u202e", "\u009b").
			says(`{ "n": 123456789012345678901234567890, "<b>": "</pre><script>x</script>\u001b[2J\u202e\u009b", "e": {}, "f": 1.50 }`)
		u.open("run", "id", "odd").do("Terminate", "reason", "<u>\x1b[31m\x00").lacks("<u>", "\x1b").says(`<u>\u001b[31m`)

		deep := strings.Repeat("[", 900) + strings.Repeat("1,", 500_000) + "1" + strings.Repeat("]", 900)
		start(s.Client, "deep", deep)
		page := u.open("run", "id", "deep").says("This is the start of 1,001,801 bytes")
		require.Less(t, len(page.source), 2*len(deep))
		require.Equal(t, deep, page.follow("Download").source)
	})
	t.Run("a long journal is cut", func(t *testing.T) {
		start(s.Client, "long", "{}")
		addJournal(s.Env, "long", 1500)
		page := newUser(t, s.address).open("run", "id", "long").says("1,401 earlier entries", `signal "early"`, "step-1500")
		require.Len(t, page.rows(), 100)
		require.Len(t, page.follow("Show more").says("1,001 earlier entries").rows(), 500)
	})
}

// addJournal gives a run a wait that is still open, and then many steps.
func addJournal(r *testenv.Env, id string, steps int) {
	r.Exec(`
		INSERT INTO towpath.journal (run_pk, seq, generation, branch, name, occurrence, position, kind, status, attempt, choice, output, started_at, recorded_at)
		SELECT pk, n + 1, 1, '', CASE n WHEN 0 THEN 'early' ELSE 'step-' || n END, 0, n, CASE n WHEN 0 THEN 'signal' ELSE 'step' END,
		       CASE n WHEN 0 THEN 'started' ELSE 'completed' END, 1, 0, '1', at, at
		FROM towpath.run, generate_series(0, $2::integer) AS n, LATERAL (SELECT now() - interval '1 h' + n * interval '1 ms') AS t(at)
		WHERE tenant = 'default' AND id = $1`, id, steps)
}
