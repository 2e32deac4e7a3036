package console_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// browser is a real Chromium. Its test fails on any script error, policy violation or warning.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	opts := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(pgtest.Program(t, "chromium")),
		chromedp.WindowSize(1280, 900), chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		// Even for pages that say no-store, as browsers have begun to do.
		chromedp.Flag("enable-features", "NetworkServiceInProcess,BackForwardCache,CacheControlNoStoreEnterBackForwardCache:level/restore-unless-cookie-change"),
		chromedp.Flag("disable-features", "Translate,BackForwardCacheMemoryControls"))
	// The sandbox refuses root, and other users in most containers. Only the test's own pages are loaded.
	opts = append(opts, chromedp.NoSandbox)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 10*time.Minute)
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

var refusal = regexp.MustCompile(`status of (400|401|409|503)|ERR_EMPTY_RESPONSE`)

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

// until waits for an expression to hold, on whichever page is there by then.
func (b *browser) until(expression string) {
	b.t.Helper()
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); err == nil && holds {
			return
		}
		if time.Since(began) > testenv.Patience {
			b.t.Fatalf("this never held: %s\nThe page at %s shows: %.3000s", expression, b.eval("location"), b.eval("document.body.innerText"))
		}
	}
}

func element(selector string) string {
	return "document.querySelector(" + strconv.Quote(selector) + ")"
}

// sees waits until an element shows some texts.
func (b *browser) sees(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(element(selector) + `?.innerText.replace(/\s+/g, " ").includes(` + strconv.Quote(text) + ")")
	}
}

func (b *browser) lacks(selector string) {
	b.t.Helper()
	require.Equal(b.t, "null", b.eval(element(selector)), selector)
}

func (b *browser) value(selector string) string { return b.eval(element(selector) + ".value") }

// going runs a script that leads to another page, and waits until that has loaded or has come out of the cache.
func (b *browser) going(script string) {
	b.t.Helper()
	mark := strconv.Quote(rand.Text())
	b.eval(`window.left = ` + mark + `, void setTimeout(() => { ` + script + ` })`)
	b.until(`window.left !== ` + mark + ` && document.readyState == "complete"`)
}

func (b *browser) open(address string) {
	b.t.Helper()
	b.going(`location.assign(` + strconv.Quote(address) + `)`)
}

func (b *browser) press(selector string) {
	b.t.Helper()
	b.until(element(selector))
	b.going(element(selector) + ".click()")
}

// set fills in a form, from pairs of a name and a value. A box or a radio button is clicked.
func (b *browser) set(form string, pairs ...string) {
	b.t.Helper()
	b.until(element(form))
	b.eval(element(form) + `.closest("details")?.setAttribute("open", "")`)
	for pair := range slices.Chunk(pairs, 2) {
		b.eval(fmt.Sprintf(`((fields, value) => {
			if (["radio", "checkbox"].includes(fields[0].type)) return fields.find((f) => value == "any" || f.value == value).click();
			fields[0].value = value;
			fields[0].dispatchEvent(new Event("input", { bubbles: true }));
		})([...%s.elements].filter((f) => f.name == %q), %q)`, element(form), pair[0], pair[1]))
	}
}

// send fills in a form and sends it, as dana.
func (b *browser) send(form string, pairs ...string) {
	b.t.Helper()
	b.set(form, pairs...)
	b.eval(`(` + element(form+" input[name=actor]:not([type=hidden])") + ` ?? {}).value = "dana"`)
	b.press(form + " .confirm button")
}

// refresh has the page refresh itself, as it does on coming back into view, in case its timer has only just fired.
func (b *browser) refresh() { b.eval(`document.dispatchEvent(new Event("visibilitychange"))`) }

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func fill(name, text string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS("form.card [name="+name+"]"), text)
}
