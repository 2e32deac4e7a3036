package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/httpadapter"
	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
)

// night is an operator's browser and a shop of their own.
type night struct {
	*browser
	*shop
}

func (n night) visit(page string) { n.t.Helper(); n.open(n.address + page) }

// The cases share the browser, which is slow to start, and a shop where they do not get in each other's way.
func TestInChromiumATiredOperatorComesToNoHarm(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	for name, cases := range map[string][]func(night){
		"the quarantine": {backMovesNoForm, plansAreQuarantinedToo, askingShowsProgressAndAnswers, theListKeepsItsPlace},
		"runs":           {wrongResults, wrongSignals, searchFindsParts, aRunSaysWhatItIsDoing, aFailedChildIsLinked, aRefundThatFailed, forkingFromARow},
		"the rest": {
			onlyWhatCanSucceedIsOffered, plansSayWhatBecameOfAnAction, aCutAnswerTriggersOnce, nothingTypedIsLost, pausedQueuesShow, secretsAreNotJudged,
			twoConsolesKeepTheirSessions,
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := night{&browser{t, b.ctx}, newShop(t)}
			n.Ctx = t.Context()
			defer n.open("about:blank")
			for _, play := range cases {
				play(n)
			}
		})
	}
}

var notApplied = []string{"outcome", "not_applied", "evidence", "log", "note", "not there"}

func (n night) attempts(id string) int {
	n.Idle()
	return n.Effect(id, engine.EffectUnknown).Attempts
}

func backMovesNoForm(n night) {
	n.charge("first", order{Trouble: "timeout"}, engine.EffectUnknown)
	n.charge("second", order{Trouble: "timeout"}, engine.EffectUnknown)
	n.plan("steps", checkpoint.Unknown, "timeout", "timeout")
	n.visit("runs")

	// The cache is on: a page that is left by a link comes back just as it was.
	n.press(`#menu [data-go=q]`)
	n.set("#resolve", notApplied...)
	n.press(`#menu [data-go=r]`)
	n.user().open("effect", "id", "first").do("Resolve", notApplied...)
	require.Equal(n.t, 2, n.attempts("first"))
	n.going("history.back()")
	require.Equal(n.t, "not there", n.value("#resolve [name=note]"))
	n.sees("#resolve", "This has changed", "Effect first, unknown after attempt 1")
	n.send("#resolve")
	n.sees("#resolve", "Nothing was done")
	require.Equal(n.t, []int{2, 1}, []int{n.attempts("first"), n.attempts("second")})

	for page, filled := range map[string][]string{
		"quarantine": notApplied, "effect?id=first": notApplied, "plan?id=steps": {"outcome", "succeeded", "result", `"a"`, "evidence", "log", "note", "there"},
	} {
		n.visit(page)
		subject := n.eval(element("#resolve") + ".action")
		n.send("#resolve", filled...)
		n.Idle()
		const records = `SELECT count(*) FROM towpath.resolution`
		before := testenv.Value[int](n.Env, records)
		n.going("history.back()")
		require.Equal(n.t, subject, n.eval(element("#resolve")+".action"))
		if n.eval(element("#resolve")+".checkValidity()") == "true" { // it came out of the cache
			n.send("#resolve")
			n.sees("#notice", "had been sent already")
		} else {
			require.Empty(n.t, n.eval(`(`+element("#resolve :checked")+`?.value ?? "") + `+element("#resolve [name=note]")+".value"))
		}
		require.Equal(n.t, before, testenv.Value[int](n.Env, records))
	}
	for _, id := range []string{"first", "second"} {
		n.user().open("effect", "id", id).do("Resolve", "outcome", "dead_letter", "evidence", "log", "note", "enough")
	}
}

func plansAreQuarantinedToo(n night) {
	n.visit("quarantine")
	n.sees("#menu [data-go=q]", "1")
	n.sees("#groups", "calls.transcribe plan", "1 plan")
	n.sees("#resolve", "of step 1")
	n.send("#resolve", "outcome", "dead_letter", "evidence", "log", "note", "enough")
	n.sees("main", "Nothing is in doubt")

	table := store.Of(n.Client).Plans
	stored, err := table.Load(n.Ctx, plans.Selector{Key: plans.Key{Tenant: "default", ID: "steps"}})
	require.NoError(n.t, err)
	_, err = table.FlagSuccess(n.Ctx, stored, 1, 1, "inv-7")
	require.NoError(n.t, err)
	n.visit("quarantine")
	n.sees("#menu [data-go=q]", "1")
	n.sees("#open", "may have been paid for twice")
	n.send("#form-acknowledge", "reason", "refunded by hand")
	n.sees("main", "Nothing is in doubt")
}

func (n night) unknown(count int, customer string) {
	n.Exec(`SELECT towpath.enqueue_effect('card.charge', $2 || '-' || n, json_build_object('customer', $2::text, 'total', n, 'trouble', 'timeout'))
		FROM generate_series(1, $1::integer) n`, count, customer)
	n.Until("they are unknown", func() bool {
		require.NoError(n.T, n.Client.CloseBreaker(n.Ctx, "card.charge", "")) // which so many failures open
		return testenv.Value[int](n.Env, `SELECT count(*) FROM towpath.effect WHERE status = 'unknown' AND starts_with(id, $1)`, customer) == count
	})
}

func askingShowsProgressAndAnswers(n night) {
	n.unknown(20, "slow")
	n.visit("quarantine?id=slow-1")
	n.sees("#last-check", "has not been asked")
	n.send("#form-ask")
	n.sees("#progress", "0 of 20")
	for range 4 {
		n.held <- struct{}{}
	}
	n.sees("#progress", "4 of 20")
	for range 16 {
		n.held <- struct{}{}
	}
	n.sees("#status", "done")
	n.sees("#verdicts", "10 undecided", "10 succeeded")
	n.sees("#list", "No answer from the bank")
	n.visit("quarantine?id=slow-1")
	n.sees("#last-check", "was last asked", "no answer from the bank")
}

func theListKeepsItsPlace(n night) {
	n.unknown(30, "more")
	n.visit("quarantine")
	const row = "#list .item:nth-of-type(12)" // far from the end, where the window's height would set the place
	list := element("#list")
	place := n.eval(list + ".scrollTop = " + element(row) + ".offsetTop - 100, " + list + ".scrollTop")
	require.NotEqual(n.t, "0", place)
	n.press(row + " a")
	require.Equal(n.t, place, n.eval(list+".scrollTop"))

	// Ticks outlast a refusal, and the refresh that follows it.
	n.set("#selection", "item", "any")
	n.press("[value=resolve-some]")
	n.sees("#selection", "Choose what became")
	n.unknown(1, "newcomer")
	n.refresh()
	n.sees("#list", "newcomer")
	require.Equal(n.t, "1", n.eval(`document.querySelectorAll("[form=selection]:checked").length`))
}

func wrongResults(n night) {
	n.order("shape", "timeout")
	id := n.EffectOf("shape", engine.EffectUnknown).ID
	n.visit("run?id=shape")
	n.press("#waits .primary")
	require.JSONEq(n.t, `{"id": ""}`, n.value("#resolve [name=result]"))
	n.send("#resolve", "outcome", "succeeded", "result", `"ch_1"`, "evidence", "log", "note", "there")
	n.sees("#resolve", "does not fit", `It should look like {"id":""}`)

	// Go's own API stores what it is given.
	n.Resolve(id, reconcile.Succeeded, `"ch_1"`)
	n.Run("shape", engine.RunBlocked)
	n.visit("run?id=shape")
	n.sees("#waits", "has a result that the code cannot read")
	n.press("#waits .button")
	n.send("#correct", "result", `{"id": "ch_1"}`, "evidence", "log", "note", "the right shape")
	n.lacks("#correct")
	n.press("#its-run")
	n.send("#form-retry")
	require.JSONEq(n.t, `"ch_1"`, string(n.Run("shape", engine.RunCompleted).Output))
	n.visit("run?id=shape")
	n.lacks("#notice")
}

func wrongSignals(n night) {
	n.start("news", "select", engine.RunWaiting)
	n.visit("run?id=news")
	n.set("#form-signal")
	n.sees("#form-signal", `returned awaited { "id": "" }`, "shipped[box] awaited 0")
	n.send("#form-signal", "value", `{"id": 7}`)
	n.sees("#form-signal", "does not fit")
	n.send("#form-signal", "signal", "shippd", "value", "7")
	n.sees("#form-signal", `a signal named "shippd"`)
	require.Zero(n.t, testenv.Value[int](n.Env, `SELECT count(*) FROM towpath.signal`))
	n.send("#form-signal", "sure", "any")
	n.sees("#mail", "shippd")
	n.set("#form-signal")
	n.eval(element(`[data-signal=shipped]`) + ".click()")
	require.Equal(n.t, "box", n.value("#form-signal [name=key]"))

	n.order("stored", "late")
	require.NoError(n.t, engine.NewSignal[string]("shipped").For("box").Send(n.Ctx, n.Client, "stored", "soon"))
	n.Run("stored", engine.RunBlocked)
	n.visit("run?id=stored")
	n.send("#form-discard")
	n.lacks("#form-discard")
	n.send("#form-retry")
	n.Run("stored", engine.RunWaiting)

	// A notice goes once its subject has moved on.
	n.visit("run?id=stored")
	require.NoError(n.t, n.Client.PauseQueue(n.Ctx, "workflows"))
	n.send("#form-cancel")
	n.sees("#notice", "was asked to stop")
	require.NoError(n.t, n.Client.ResumeQueue(n.Ctx, "workflows"))
	n.Run("stored", engine.RunCancelled)
	n.refresh()
	n.sees("#status", "cancelled")
	n.until("!" + element("#notice"))
}

func searchFindsParts(n night) {
	_, err := invoice.Start(n.Ctx, n.Client.Tenant("acme"), "order-2026-4073", 1)
	require.NoError(n.t, err)
	for _, typed := range []string{"4073", "ORDER-2026-4073", "order-2026-4073"} {
		n.set("#find", "id", typed)
		n.going(element("#find") + ".requestSubmit()")
		n.sees("#list", "order-2026-4073 invoice.issue acme")
	}
	n.press("#list [data-row]")
	n.sees("h1", "order-2026-4073")
}

func aRunSaysWhatItIsDoing(n night) {
	n.visit("run?id=news")
	n.sees("#waits", `signal "returned", signal "shipped[box]", timer`)

	n.start("packing", "slow", engine.RunRunning)
	n.visit("run?id=packing")
	n.sees("#waits", `step "pack the boxes", whose attempt 2 is running on worker `+n.Run("packing", engine.RunRunning).Worker, "It began")
	n.sees("#stream-words del", "a false start")
	n.sees("#stream-words span:not(.id, .aside)", "<b>one, two")
	n.held <- struct{}{}
	n.sees("#stream-words", "<b>one, two, three")
	n.sees("#status", "completed")
}

func aFailedChildIsLinked(n night) {
	n.start("parent", "many", engine.RunFailed)
	n.visit("run?id=parent")
	n.sees("#lanes", "[0] item", "[49] item")
	n.sees("#failure footer", "[37] item")
	n.press("#failure footer a")
	n.sees("#failure", "it does not fit")

	n.start("again", "broken", engine.RunFailed)
	n.visit("run?id=again")
	n.send("#form-retry")
	n.Idle()
	n.visit("run?id=again")
	require.Equal(n.t, "1,2,3,4,5,6", n.eval(`[...document.querySelectorAll("#lanes td:first-child")].map((cell) => cell.textContent)`))
}

func aRefundThatFailed(n night) {
	n.start("refund", "refund", engine.RunFailed)
	n.visit("run?id=refund")
	n.sees("#note", `"charge" failed: the card was declined`)
	n.sees("#lanes", "compensations begin")
	require.NotContains(n.t, n.eval(element("#lanes")+".innerText"), "failing")
	n.sees("#no-retry", "has run its compensations")
	n.lacks("#form-retry")

	n.press("#menu [data-go=d]")
	require.Equal(n.t, "1 1", n.eval(element("#menu [data-go=d] .count")+`.innerText + " " + document.querySelectorAll("#list [data-row]").length`))
	n.sees("#list", "compensation_failed", "the card was declined")
	n.press("#list [data-row]")
	n.sees("#compensation", "/undo-", "the card was declined")
	n.mended.Store(true)
	n.send("#form-retry")
	n.EffectOf("refund", engine.EffectCompensated)
	n.mended.Store(false)

	n.visit("run?id=refund")
	n.sees("#note", `"charge" has succeeded since, so its call is undone`)
	require.NotContains(n.t, n.eval(element("#failure")+".innerText"), "declined")
	n.lacks("#form-acknowledge")
	n.visit("")
	n.sees("#passed", "checks passed")
	require.NotContains(n.t, n.eval(element("#findings")+".innerText"), "compensat")
}

func forkingFromARow(n night) {
	n.order("source", "")
	n.visit("run?id=source")
	n.press("#lanes details:nth-of-type(2) [href^=fork]")
	n.sees("#inherited", "reserve stock")
	n.sees("#reused", "invoice invoice.issue", "charge card.charge")
	n.send("#fork", "new-id", "branch", "call-again", "invoice.issue")
	n.sees("h1", "branch")
	n.sees("#facts", "Forked from source")
	n.Run("branch", engine.RunCompleted)
	require.Equal(n.t, "1 0", testenv.Value[string](n.Env, `
		SELECT (SELECT count(*) FROM towpath.runs WHERE parent_id = 'branch') || ' ' || (SELECT count(*) FROM towpath.effects WHERE run_id = 'branch')`))

	// Its charge has been undone, so only the row of that is offered.
	n.visit("run?id=refund")
	require.Equal(n.t, "1", n.eval(`document.querySelectorAll("[href^=fork]").length`))
}

func onlyWhatCanSucceedIsOffered(n night) {
	offers := func(page string) string {
		n.visit(page)
		return n.eval(`[...document.querySelectorAll("main form [name=do]")].map((field) => field.value)`)
	}
	n.order("declined", "decline")
	require.Equal(n.t, "cancel", offers("effect?id="+n.EffectOf("declined", engine.EffectDeadLetter).ID))
	n.sees("#no-retry", "retry the run instead")
	require.Equal(n.t, "retry", offers("run?id=declined"))

	n.charge("own", order{Trouble: "decline"}, engine.EffectDeadLetter)
	require.Equal(n.t, "retry,cancel", offers("effect?id=own"))
	n.charge("given-up", order{Trouble: "timeout"}, engine.EffectUnknown)
	n.Resolve("given-up", reconcile.DeadLetter, "")
	require.Equal(n.t, "resolve", offers("effect?id=given-up"))

	// Looking has changed nothing.
	n.Idle()
	require.Equal(n.t, 1, n.Effect("own", engine.EffectDeadLetter).Attempts)
	n.Run("declined", engine.RunFailed)
	require.Zero(n.t, testenv.Value[int](n.Env, `SELECT count(*) FROM towpath.action`))
}

func plansSayWhatBecameOfAnAction(n night) {
	n.plan("busy", checkpoint.Running, "slow", "b")
	n.Until("its step has begun", func() bool {
		p, err := n.Client.GetPlan(n.Ctx, "busy")
		return err == nil && p.Begun
	})
	n.visit("plan?id=busy")
	n.send("#form-stop", "reason", "the customer left")
	n.going("location.reload()")
	n.sees("#stopping", "has been asked to stop", "the customer left")
	n.lacks("#form-stop")
	n.held <- struct{}{}
	n.planIs("busy", checkpoint.Stopped)

	n.plan("poor", checkpoint.Paused, "costly")
	n.visit("plan?id=poor")
	n.send("#form-resume")
	n.Idle()
	n.refresh()
	n.sees("#reason", "dana resumed it", "its gate has paused it again", "funding")
}

func aCutAnswerTriggersOnce(n night) {
	spec := scheduler.Spec{Every: 90*time.Minute + 30*time.Second, Overlap: scheduler.OverlapAllow}
	require.NoError(n.t, scheduler.Set(n.Ctx, n.Client, "often", invoice, 1, spec))
	var cutting atomic.Bool
	handler := newConsole(n.t, n.Client, console.Config{})
	n.open(serve(n.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || !cutting.Load() {
			handler.ServeHTTP(w, r)
			return
		}
		handler.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})) + "schedule?id=often")
	n.sees("#facts", "every 1h 30m 30s")
	cutting.Store(true)
	n.send("#form-trigger")
	n.sees("body", "ERR_EMPTY_RESPONSE")
	cutting.Store(false)
	n.leave(chromedp.Reload())
	n.sees("#notice", "had been sent already")
	require.Equal(n.t, 1, testenv.Value[int](n.Env, `SELECT count(*) FROM towpath.schedule_action WHERE action = 'trigger'`))
}

func (n night) signIn(token string) {
	n.set("form", "actor", "dana", "token", token)
	n.press("button")
}

func nothingTypedIsLost(n night) {
	n.charge("late-night", order{Trouble: "timeout"}, engine.EffectUnknown)
	n.open(serve(n.t, newConsole(n.t, n.Client, console.Config{Token: token})) + "effect?id=late-night")
	n.signIn(token)
	n.set("#resolve", "outcome", "succeeded", "result", "{\n\"id\": \"<ch_5>\"}", "evidence", "ticket 7", "note", "a long story")
	n.eval(`void fetch("sign-out", { method: "POST", redirect: "manual" }).then(() => window.out = true)`)
	n.until("window.out")
	n.send("#resolve")
	n.sees("body", "What you typed is kept")
	n.signIn(token)
	n.sees("#unsent", "a long story", "Effect late-night, unknown after attempt 1")
	n.Effect("late-night", engine.EffectUnknown)

	n.Exec(`ALTER TABLE towpath.sign_out RENAME TO away`)
	n.send("#unsent")
	n.sees("main", "The database did not answer", "a long story")
	n.Exec(`ALTER TABLE towpath.away RENAME TO sign_out; ALTER TABLE towpath.sent_form RENAME TO away`)
	n.send("#unsent")
	n.sees("main", "Nothing was done", "a long story")
	n.Exec(`ALTER TABLE towpath.away RENAME TO sent_form`)
	n.send("#unsent")
	require.JSONEq(n.t, `{"id": "<ch_5>"}`, string(n.Effect("late-night", engine.EffectSucceeded).Output))

	n.visit("runs")
	n.set("#filters", "prefix", "decl")
	n.press(`.chip[value=failed]`)
	require.Equal(n.t, "decl", n.value("#filters [name=prefix]"))
	n.sees(".chip[aria-pressed=true]", "failed")
}

func pausedQueuesShow(n night) {
	n.visit("queues")
	n.set("#form-pause-effects", "reason", "the bank is down")
	for _, queue := range []string{"workflows", "effects"} {
		require.NoError(n.t, n.Client.PauseQueue(n.Ctx, queue, engine.Actor("eli")))
	}
	n.send("#form-pause-effects")
	n.sees("#row-effects", "by eli", "Also paused", "by dana: the bank is down")
	require.NoError(n.t, n.Client.OpenBreaker(n.Ctx, "card.charge", "", engine.Actor("eli")))
	n.visit("")
	n.sees("#findings", `Queue "effects" is paused`, `Queue "workflows" is paused`)
	n.sees("#open-breakers", "card.charge of tenant default", "by eli")
	_, err := invoice.Start(n.Ctx, n.Client.Tenant("acme"), "waits", 1)
	require.NoError(n.t, err)
	n.refresh()
	n.sees("#backlogs", "acme 1")
}

func secretsAreNotJudged(n night) {
	crm, err := httpadapter.New(httpadapter.Config{ID: "http.crm", URL: n.address})
	require.NoError(n.t, err)
	host := n.Host(adapters.Config{}, testenv.Vouched(crm))
	host.Vault.Put("crm", "a planted secret")
	host.TurnOn(adapters.Installation{Adapter: "http.crm", Secrets: map[string]string{httpadapter.SlotSigning: "crm"}})
	require.NoError(n.t, host.By("eli", "a new quarter").SetMandate(n.Ctx, adapters.Mandate{ID: "q1", Currency: "usd", Limit: 500}))
	n.visit("adapters")
	n.sees("main", "http.crm on", "cannot see its secrets", "set mandate q1 eli a new quarter")
	require.NotContains(n.t, n.eval(element("main table")+".innerText"), "missing")
}

func twoConsolesKeepTheirSessions(n night) {
	tokens := []string{strings.Repeat("a", 16), strings.Repeat("b", 16)}
	var addresses []string
	for _, token := range tokens {
		addresses = append(addresses, serve(n.t, newConsole(n.t, n.Client, console.Config{Token: token}))+"workers")
		n.open(addresses[len(addresses)-1])
		n.signIn(token)
	}
	for _, address := range addresses {
		n.open(address)
		n.sees("h1", "Workers")
	}
}
