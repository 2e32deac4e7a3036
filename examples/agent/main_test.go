package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

func TestMain(m *testing.M) {
	sandbox.BeWorker(setUpWorker)
	os.Exit(m.Run())
}

// person uses the chat in a real Chromium.
type person struct {
	t   *testing.T
	ctx context.Context
}

func newPerson(ctx context.Context, t *testing.T) (_ person, leave func()) {
	t.Helper()
	opts := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(pgtest.Program(t, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true))
	// The sandbox refuses root, and other users in most containers. Only the test's own page is loaded.
	opts = append(opts, chromedp.NoSandbox)
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, opts...)
	ctx, closeTab := chromedp.NewContext(ctx)
	return person{t, ctx}, func() { _ = chromedp.Cancel(ctx); closeTab(); stopProcess() }
}

func (p person) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

func (p person) click(selector string) { p.t.Helper(); p.do(chromedp.Click(chromedp.CSS(selector))) }

func (p person) say(text string) {
	p.t.Helper()
	p.do(chromedp.WaitVisible(chromedp.CSS("#send")), chromedp.SendKeys(chromedp.CSS("input"), text))
	p.click("#send")
}

// sees waits until the chat has just these lines.
func (p person) sees(lines ...string) {
	p.t.Helper()
	var shown []string
	for began := time.Now(); !slices.Equal(shown, lines) && time.Since(began) < time.Minute; time.Sleep(20 * time.Millisecond) {
		shown, _ = chromedp.Run(p.ctx, chromedp.Evaluate[[]string](`[...document.querySelectorAll("#chat span")].map((line) => line.textContent)`))
	}
	require.Equal(p.t, lines, shown)
}

func TestInChromiumAChatSurvivesItsWorkerAndItsConnectionAndCanBeStoppedAndForked(t *testing.T) {
	t.Setenv("GORACE", "halt_on_error=1") // a worker that is killed would never report a race by its status
	t.Setenv(keyVariable, "")
	var words atomic.Int64 // that the model gets to say of each answer
	outside := &standIn{pace: func(ctx context.Context, word int) {
		for int64(word) >= words.Load() && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
	}}
	counts := func() string {
		outside.mu.Lock()
		defer outside.mu.Unlock()
		return fmt.Sprint(outside.asked, outside.refunds)
	}
	require.NoError(t, sandbox.Run(t.Context(), func(ctx context.Context, box *sandbox.Sandbox) error {
		address, err := open(ctx, box, outside)
		require.NoError(t, err)
		chat, err := url.Parse(address)
		require.NoError(t, err)
		network := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: chat.Scheme, Host: chat.Host}))
		defer network.Close()
		p, leave := newPerson(ctx, t)
		defer leave()
		p.do(chromedp.Navigate(network.URL + chat.Path))

		words.Store(2)
		p.say("<i>hello")
		p.sees("<i>hello", "You said ")
		network.CloseClientConnections()
		words.Store(4)
		p.sees("<i>hello", `You said "<i>hello", in `)
		words.Store(1)
		p.click("#kill")
		p.sees("<i>hello", "You ")
		network.CloseClientConnections()
		words.Store(1000)
		first := []string{"<i>hello", `You said "<i>hello", in message 1.` + filler}
		p.sees(first...)
		require.Equal(t, "2 []", counts())

		words.Store(2)
		p.say("go on")
		p.sees(append(first, "go on", "You said ")...)
		p.click("#stop")
		second := slices.Concat(first, []string{"go on", "You said ", "Stopped."})
		p.sees(second...)

		words.Store(1000)
		asking := []string{"refund order 1042", "I will ask for that refund.", "Refund order 1042?"}
		done := []string{"The order is refunded, under receipt 1.", "The shop says: The order is refunded, under receipt 1."}
		p.say(asking[0])
		p.sees(slices.Concat(second, asking)...)
		require.Equal(t, "4 []", counts())
		p.click("[name=approve]")
		p.sees(slices.Concat(second, asking, done)...)
		p.do(chromedp.Reload())
		p.sees(slices.Concat(second, asking, done)...)

		// The fork has the first turn for nothing, and cannot refund the order again.
		p.click("#chat p:nth-child(3) [name=fork]")
		p.sees(first...)
		p.say(asking[0])
		p.click("[name=approve]")
		p.sees(slices.Concat(first, asking, done)...)
		p.say("refund order 7")
		p.click("[name=decline]")
		const declined = "The refund of order 7 was not approved."
		p.sees(slices.Concat(first, asking, done, []string{"refund order 7", asking[1], "Refund order 7?", declined, "The shop says: " + declined})...)
		require.Equal(t, "9 [1042]", counts())
		return nil
	}))
}
