package console_test

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
	"github.com/towpath-dev/towpath/scheduler"
)

var pictures = flag.String("pictures", "", "a folder for pictures of every page: wide and narrow, light and dark, full and empty")

func TestInChromiumEveryPageFitsItsScreenAndCutsNoID(t *testing.T) {
	t.Parallel()
	n := night{newBrowser(t), newShop(t)}
	n.Ctx = t.Context()
	long := func(word string) string { return word + "-eu-west-" + strings.Repeat("0f3c9a71", 12) }
	n.order(long("order"), "timeout")
	n.order("order-17", "bug")
	n.order("order-18", "decline")
	n.start("refund-4", "refund", engine.RunFailed)
	n.start("news-9", "select", engine.RunWaiting)
	n.start("packing-2", "slow", engine.RunRunning)
	n.plan(long("plan"), checkpoint.Unknown, "a", "timeout", "c")
	n.unknown(3, "charge")
	require.NoError(t, scheduler.Set(n.Ctx, n.Client, long("nightly"), invoice, 1, scheduler.Spec{Cron: "30 2 1 1 *"}))
	require.NoError(t, n.Client.OpenBreaker(n.Ctx, "calls.transcribe", "", engine.Actor("eli"), engine.Reason("no funds")))
	effect := n.EffectOf(long("order"), engine.EffectUnknown).ID
	// One that its worker never reported on has the widest row of attempts.
	n.Exec(`UPDATE towpath.attempt SET ended_at = NULL WHERE effect_pk = (SELECT pk FROM towpath.effect WHERE id = $1)`, effect)
	quarantine := n.user().open("quarantine")
	batch := n.user().until(quarantine.submit("Resolve together…", "group", quarantine.choices("group")[0], "outcome", "not_applied"), "Nothing has been done yet")

	full := map[string]string{
		"run": "run?id=" + long("order"), "run-failed": "run?id=refund-4", "run-select": "run?id=news-9", "run-step": "run?id=packing-2",
		"effect": "effect?id=" + url.QueryEscape(effect), "effect-refund": "effect?id=" + url.QueryEscape(n.EffectOf("refund-4", engine.EffectCompensationFailed).ID),
		"plan": "plan?id=" + long("plan"), "quarantine-plan": "quarantine?kind=plan&id=" + long("plan"), "schedule": "schedule?id=" + long("nightly"),
		"search": "search?q=EU-west", "fork": "fork?at=3&id=" + long("order"), "batch": "batch?" + batch.url.RawQuery,
	}
	empty := map[string]string{"search": "search?q=nothing"}
	for page := range console.Actions() {
		if full[page] == "" && page != "find" && page != "payload" {
			full[page], empty[page] = page, page
		}
	}
	n.look("full", n.address, full)
	if *pictures != "" {
		n.look("empty", serve(t, newConsole(t, testenv.New(t).Client, console.Config{})), empty)
	}
}

// The page must not scroll sideways, nor at 1,280 px any table. No id is clipped.
const misfits = `[
	document.documentElement.scrollWidth > innerWidth ? "the page" : "",
	...[...document.querySelectorAll(innerWidth > 1000 ? ".scroll, td.id" : "td.id")].filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.innerText),
].join("")`

func (n night) look(data, address string, pages map[string]string) {
	for name, page := range pages {
		n.open(address + page)
		n.eval(`document.querySelector("#lanes details:last-of-type")?.setAttribute("open", "")`)
		for _, width := range []int64{1280, 390} {
			n.do(chromedp.EmulateViewport(width, 800))
			assert.Empty(n.t, n.eval(misfits), "%s at %d px", page, width)
			if *pictures == "" {
				continue
			}
			n.eval(`document.querySelector("#offer-signal")?.toggleAttribute("open", location.search.includes("news"))`)
			for _, theme := range []string{"light", "dark"} {
				n.eval(`document.documentElement.dataset.theme = "` + theme + `"`)
				picture, err := chromedp.Run(n.ctx, chromedp.FullScreenshot(100))
				require.NoError(n.t, err)
				require.NoError(n.t, os.WriteFile(filepath.Join(*pictures, fmt.Sprintf("%s-%d-%s-%s.png", data, width, theme, name)), picture, 0o600))
			}
		}
	}
}
