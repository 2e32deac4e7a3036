package console_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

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
	b.leave(click(`.chip[value="waiting"]`))
	b.leave(chromedp.KeyEvent("jj" + kb.Enter))
	b.sees("h1", id)
	b.sees("#waits", "may or may not have happened")

	// The workers stay off the run until its page is open again, so only the live refresh can show it finish.
	require.NoError(t, s.Client.PauseQueue(s.Ctx, "workflows"))
	b.leave(click("#waits .primary"))
	b.sees("#attempts", "no answer from the bank")
	b.set("#resolve", "result", `{"id": "ch_77"}`)
	b.leave(click(`#resolve [value="succeeded"]`), fill("evidence", "ticket 7"), fill("note", "found under its key"),
		click("#resolve button"))
	b.sees("#resolutions", "dana")
	b.leave(click("#its-run"))
	require.NoError(t, s.Client.ResumeQueue(s.Ctx, "workflows"))
	b.sees("#status", "completed")
	b.sees("#payload-Output", "ch_77")
	require.JSONEq(t, `"ch_77"`, string(s.Run(id, engine.RunCompleted).Output))

	// These share the browser, which is slow to start.
	b.themeIsKept()
	b.refreshKeepsTheFocusAndOpenRows(s)
	b.refreshLeavesAFormWithTheAttemptThatWasLookedAt(s)
}

func (b *browser) themeIsKept() {
	const ground = `getComputedStyle(document.body).backgroundColor`
	before := b.eval(ground)
	b.do(chromedp.KeyEvent("m"), chromedp.Reload())
	require.NotEqual(b.t, before, b.eval(ground))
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
	b.do(chromedp.Navigate(s.address+"quarantine"), click(`#resolve [value="not_applied"]`), fill("actor", "dana"), fill("evidence", "log"), fill("note", "not th"))
	s.user().open("effect", "id", "twice").do("Resolve", "outcome", "not_applied", "evidence", "log", "note", "somebody else was quicker")
	s.Until("the second attempt is unknown", func() bool {
		ef, err := s.Client.GetEffect(s.Ctx, "twice")
		return err == nil && ef.Attempts == 2 && ef.Status == engine.EffectUnknown
	})
	b.refresh()
	b.sees("#resolutions", "somebody else was quicker")
	b.sees("#resolve", "This has changed since you opened the page")
	b.leave(chromedp.KeyEvent("ere" + kb.Enter))
	b.sees("#resolve", "opened on effect twice, unknown after attempt 1, and there is now effect twice, unknown after attempt 2")
	require.Equal(b.t, "not there", b.eval(`document.querySelector("[name=note]").value`))
	require.Equal(b.t, 2, s.Effect("twice", engine.EffectUnknown).Attempts)
}
