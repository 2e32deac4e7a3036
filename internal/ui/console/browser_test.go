package console_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

// browser is a real Chromium. Its test fails on any script error, policy violation or warning.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	opts := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(pgtest.Program(t, "chromium")),
		chromedp.WindowSize(1440, 900), chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		opts = append(opts, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*testenv.Patience)
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, opts...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages := chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			// A refused form is an answer that the test asked for, and so is the sign-in page.
			if m.Type != "debug" && (m.Source != "network" || !refusal.MatchString(m.Text)) {
				t.Errorf("the browser reported: %s (%s)", m.Text, m.URL)
			}
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, chromedp.Cancel(ctx))
		closeTab()
		stopProcess()
		cancel()
		watching.Wait()
	})
	return &browser{t, ctx}
}

var refusal = regexp.MustCompile(`status of (401|409)`)

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// leave takes steps that lead to another page, and waits until that has loaded.
func (b *browser) leave(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, steps...)
	require.NoError(b.t, err)
}

func (b *browser) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b.t, err)
	return value
}

// sees waits until an element shows a text.
func (b *browser) sees(selector, text string) {
	b.t.Helper()
	shown := fmt.Sprintf(`document.querySelector(%s)?.innerText`, strconv.Quote(selector))
	for began := time.Now(); !strings.Contains(b.eval(shown), text); time.Sleep(30 * time.Millisecond) {
		require.Less(b.t, time.Since(began), testenv.Patience, "%s never showed %q, but: %s", selector, text, b.eval(shown))
	}
}

// refresh has the page refresh itself, as it does on coming back into view, in case its timer has only just fired.
func (b *browser) refresh() { b.eval(`document.dispatchEvent(new Event("visibilitychange"))`) }

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func fill(name, text string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS("form.card [name="+name+"]"), text)
}

func TestInChromiumAnOperatorFindsAStuckRunResolvesItsEffectAndSeesItFinish(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), newShop(t)
	const id = "order/42 ?%<b>"
	s.order(id, "timeout")
	s.order("another", "late")
	b.do(chromedp.Navigate(serve(t, newConsole(t, s.Client, console.Config{Token: token}))))
	b.leave(fill("actor", "dana"), fill("token", token+kb.Enter))
	b.sees("#findings", "1 unknown effect")
	b.sees("#findings", "Reconciliation is off")

	// By keyboard, to the second of the waiting runs.
	b.leave(chromedp.KeyEvent("gr"))
	b.leave(click(`.chip[href*="waiting"]`))
	b.leave(chromedp.KeyEvent("jj" + kb.Enter))
	b.sees("h1", id)
	b.sees("#waits", "may or may not have happened")

	// The workers stay off the run until its page is open again, so only the live refresh can show it finish.
	require.NoError(t, s.Client.PauseQueue(s.Ctx, "workflows"))
	b.leave(click("#waits .primary"))
	b.sees("#attempts", "no answer from the bank")
	b.leave(click(`[value="succeeded"]`), fill("result", `{"id": "ch_77"}`), fill("evidence", "ticket 7"), fill("note", "found under its key"),
		click("#resolve button"))
	b.sees("#resolutions", "dana")
	b.leave(click("#its-run"))
	require.NoError(t, s.Client.ResumeQueue(s.Ctx, "workflows"))
	b.sees("#status", "completed")
	b.sees("#payload-Output", "ch_77")
	require.JSONEq(t, `"ch_77"`, string(s.Run(id, engine.RunCompleted).Output))

	// These share the browser, which is slow to start.
	b.themeIsKept()
	b.pagesFitAPhone(s)
	b.refreshKeepsTheFocusAndOpenRows(s)
	b.refreshLeavesAFormWithTheAttemptThatWasLookedAt(s)
	b.goingBackFillsInNoOtherForm(s)
}

func (b *browser) themeIsKept() {
	const ground = `getComputedStyle(document.body).backgroundColor`
	before := b.eval(ground)
	b.do(chromedp.KeyEvent("m"), chromedp.Reload())
	require.NotEqual(b.t, before, b.eval(ground))
}

func (b *browser) pagesFitAPhone(s *shop) {
	b.do(chromedp.EmulateViewport(375, 700))
	for _, page := range []string{"", "runs", "run?id=another", "effect?id=" + url.QueryEscape(s.EffectOf("another", engine.EffectSucceeded).ID), "queues"} {
		b.do(chromedp.Navigate(s.address + page))
		require.Equal(b.t, "true", b.eval(`document.documentElement.scrollWidth <= 375`), page)
	}
	b.do(chromedp.EmulateReset())
}

func (b *browser) refreshKeepsTheFocusAndOpenRows(s *shop) {
	b.do(chromedp.Navigate(s.address+"run?id=another"), chromedp.KeyEvent("jj"+kb.Enter))
	require.NoError(b.t, shipped.For("box").Send(s.Ctx, s.Client, "another", 7))
	s.Run("another", engine.RunCompleted)
	b.refresh()
	b.sees("#status", "completed")
	b.sees("#lanes [open] > :focus", "invoice")
}

func (b *browser) refreshLeavesAFormWithTheAttemptThatWasLookedAt(s *shop) {
	s.charge("twice", order{Trouble: "timeout"}, engine.EffectUnknown)
	b.do(chromedp.Navigate(s.address+"quarantine"), click(`[value="not_applied"]`), fill("actor", "dana"), fill("evidence", "log"), fill("note", "not th"))
	s.user().open("effect", "id", "twice").do("Resolve", "outcome", "not_applied", "evidence", "log", "note", "somebody else was quicker")
	s.Until("the second attempt is unknown", func() bool {
		ef, err := s.Client.GetEffect(s.Ctx, "twice")
		return err == nil && ef.Attempts == 2 && ef.Status == engine.EffectUnknown
	})
	b.refresh()
	b.sees("#resolutions", "somebody else was quicker")
	b.sees("#resolve", "This has changed since you opened the page")
	b.leave(chromedp.KeyEvent("ere" + kb.Enter))
	b.sees("#resolve", "about attempt 1, but the last attempt is 2")
	require.Equal(b.t, "not there", b.eval(`document.querySelector("[name=note]").value`))
	require.Equal(b.t, 2, s.Effect("twice", engine.EffectUnknown).Attempts)
}

func (b *browser) goingBackFillsInNoOtherForm(s *shop) {
	s.charge("next", order{Trouble: "timeout"}, engine.EffectUnknown)
	const form = `document.querySelector("#resolve").action + " " + document.querySelector("#resolve").dataset.seen`
	for _, page := range []string{"quarantine", "effect?id=next"} {
		b.do(chromedp.Navigate(s.address + page))
		filled := b.eval(form)
		b.leave(click(`[value="not_applied"]`), fill("evidence", "log"), fill("note", "not there"), click("#resolve button"))
		s.Idle()
		b.eval(`void setTimeout(() => history.back())`)
		s.Until("the browser has gone back", func() bool {
			_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`performance.getEntriesByType("navigation")[0].type == "back_forward" && document.readyState == "complete" || undefined`))
			return err == nil
		})
		require.NotEqual(b.t, filled, b.eval(form), "the page should have been loaded again, for another attempt")
		require.Empty(b.t, b.eval(`(document.querySelector("#resolve :checked")?.value ?? "") + document.querySelector("[name=note]").value`))
	}
}
