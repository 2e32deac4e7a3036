package console_test

import (
	"bytes"
	"flag"
	"fmt"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

var uploaded = flag.Int("uploaded", 100, "how many unknown effects are resolved from a file")

// until reloads a page until it has a text.
func (u *user) until(page *screen, text string) *screen {
	u.t.Helper()
	for began := time.Now(); !strings.Contains(page.is(http.StatusOK).text(), text); page = u.send(http.MethodGet, page.url, nil) {
		require.Less(u.t, time.Since(began), testenv.Patience, "%s never said %q, but: %.2000s", page.url, text, page.text())
		time.Sleep(30 * time.Millisecond)
	}
	return page
}

func (s *screen) upload(content, taken string) *screen {
	form, fields := s.form("Upload records")
	fields.Set("taken", taken)
	fields.Del("file")
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	for name := range fields {
		require.NoError(s.user.t, parts.WriteField(name, fields.Get(name)))
	}
	file, err := parts.CreateFormFile("file", "bank.csv")
	require.NoError(s.user.t, err)
	_, err = file.Write([]byte(content))
	require.NoError(s.user.t, err)
	require.NoError(s.user.t, parts.Close())
	return s.user.request(http.MethodPost, s.resolve(attr(form, "action")), parts.FormDataContentType(), &body)
}

func TestInChromiumAFileResolvesManyWithOneUploadAndOneConfirmation(t *testing.T) {
	t.Parallel()
	n, count := night{newBrowser(t), newShop(t)}, *uploaded
	n.Ctx = t.Context()
	n.unknown(count, "charge")
	records := []string{"\uFEFFStatement of the bank", "Idempotency Key;Outcome;Reference;Result"}
	for i := range count {
		key := effects.Key{Tenant: "default", ID: fmt.Sprint("charge-", i+1)}.IdempotencyKey()
		records = append(records, fmt.Sprintf(`%s;Succeeded;ch_%d;"{""id"": ""ch_%[2]d""}"`, key, i+1))
	}
	path := filepath.Join(t.TempDir(), "bank.csv")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(records, "\r\n")), 0o600))

	n.visit("quarantine")
	n.sees("#groups", "card.charge no answer from the bank")
	n.do(click("#offer-upload summary"), chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{path}))
	n.send("#form-upload")
	n.sees("#confirm", "Nothing has been done yet", "went through")
	require.Zero(t, testenv.Value[int](n.Env, `SELECT count(*) FROM towpath.resolution`))

	// A lock on one effect keeps the batch in sight.
	tx, err := n.Pool.Begin(n.Ctx)
	require.NoError(t, err)
	_, err = tx.Exec(n.Ctx, n.SQL(`SELECT FROM towpath.effect WHERE id = 'charge-41' FOR UPDATE`))
	require.NoError(t, err)
	began := time.Now()
	n.send("#confirm", "evidence", "the statement", "note", "all there")
	n.sees("#progress", "40 of ")
	require.NoError(t, tx.Rollback(n.Ctx))
	n.sees("#status", "done")
	t.Logf("%d took %s from the confirmation", count, time.Since(began))
	require.Equal(t, count, testenv.Value[int](n.Env, `
		SELECT count(DISTINCT e.pk) FROM towpath.resolution r JOIN towpath.effect e ON e.pk = r.effect_pk
		WHERE actor = 'dana' AND source = 'console' AND e.status = 'succeeded' AND e.output ->> 'id' = r.reference AND r.reference = 'ch_' || substr(e.id, 8)`))
	require.Equal(t, []int{count, 0}, []int{
		testenv.Value[int](n.Env, `SELECT count(*) FROM towpath.resolution`), testenv.Value[int](n.Env, `SELECT count(result) FROM towpath.batch_row`),
	})
}

func TestBatches(t *testing.T) {
	t.Parallel()
	n := night{shop: newShop(t)}
	u := n.user()
	const ready = "Nothing has been done yet"
	confirm := func(preview *screen, pairs ...string) *screen {
		return u.until(u.until(preview, ready).do("Confirm", pairs...), "together done")
	}
	attempts := func() string {
		n.Idle()
		return testenv.Value[string](n.Env, `SELECT string_agg(id || ':' || attempt, ' ' ORDER BY id) FROM towpath.effect WHERE status = 'unknown'`)
	}

	// What is applied is what was on the page, and then in the preview.
	n.unknown(3, "a")
	n.plan("p", checkpoint.Unknown, "timeout")
	page := u.open("quarantine").says("card.charge no answer from the bank 3 effects", "1 plan")
	n.unknown(1, "later")
	page.submit("Resolve together…", "outcome", "not_applied").is(http.StatusBadRequest).says("Tick a group or some rows")
	_, kept := page.submit("Resolve together…", "item", "effect@0.1:a-2").is(http.StatusBadRequest).says("Choose what became").form("Resolve together…")
	require.Equal(t, "effect@0.1:a-2", kept.Get("item"))
	u.until(page.submit("Resolve together…", "item", "effect@0.1:a-2", "outcome", "succeeded"), "nothing to confirm").says("must carry the effect's result")
	preview := u.until(page.submit("Resolve together…", "group", page.choices("group")[0], "item", "plan@0.1:p", "outcome", "not_applied"), ready).
		says("4 did not happen").lacks("later-1")
	require.Equal(t, "a-1:1 a-2:1 a-3:1 later-1:1", attempts())
	u.open("effect", "id", "a-1").do("Resolve", notApplied...)
	n.Idle()
	second := u.send(http.MethodGet, preview.url, nil)
	preview.submit("Confirm", "actor", "dana").is(http.StatusBadRequest).says("needs its evidence")
	confirm(preview, "evidence", "log", "note", "not there").says("3 done", "1 skipped")
	second.submit("Confirm", "evidence", "log", "note", "again", "actor", "eli").is(http.StatusConflict).lacks(ready)
	require.Equal(t, "a-1:2 a-2:2 a-3:2 later-1:1", attempts())
	plan, err := n.Client.GetPlan(n.Ctx, "p")
	require.NoError(t, err)
	require.Equal(t, 2, plan.Attempt)

	// Only those that were ticked are asked about.
	asked := u.until(u.open("quarantine").submit("Ask the providers…", "item", "effect@0.2:a-2", "item", "plan@0.2:p", "item", "effect@0.1:a-3"), ready).do("Confirm")
	u.until(asked, "providers done").says("2 undecided", "1 skipped")
	u.open("plan", "id", "p").says("was last asked", "the bank is busy")
	u.open("effect", "id", "a-3").says("has not been asked")

	// A file speaks only for the time before it was taken.
	page = u.open("quarantine")
	page.upload("id,outcome\n", "1m").is(http.StatusBadRequest).says("no rows")
	page.upload("just words", "1m").is(http.StatusBadRequest).says("CSV header")
	page.upload("id,outcome\nlater-1,not applied", "").is(http.StatusBadRequest).says("when the records were taken")
	page.upload("id,outcome\nlater-1,not applied", "2099-01-01").is(http.StatusBadRequest).says("still to come")
	u.until(page.upload("id,outcome,fee\nlater-1,not applied,1\n<s>,succeeded\na-1,not applied", "1h"), "nothing to confirm").
		says("1 refused", "1 unmatched", "1 skipped", "ignoring its columns fee", "after the file was written").follow("1 unmatched").says("<s>").lacks("<s>")

	// A batch whose process has gone away is taken up by another.
	preview = u.until(u.open("quarantine").submit("Resolve together…", "item", "effect@0.2:a-3", "outcome", "succeeded", "result", `{"id": "ch_3"}`), ready)
	n.Exec(`UPDATE towpath.batch SET phase = 'applying', actor = 'eli', evidence = 'log', note = 'there', runner = 'gone', alive_at = now() - interval '1 min' WHERE id = $1`,
		preview.url.Query().Get("id"))
	elsewhere := newUser(t, serve(t, newConsole(t, n.Engine(engine.Config{}), console.Config{})))
	elsewhere.try("batch", "id", preview.url.Query().Get("id"), "tenant", "acme").is(http.StatusNotFound)
	elsewhere.until(elsewhere.open("batch", "id", preview.url.Query().Get("id")).says("has stopped with 1 to go").do("Go on"), "together done")
	n.Effect("a-3", engine.EffectSucceeded)
	u.until(u.open("quarantine").upload("id,outcome,attempt\na-3,not applied,2", "0s"), ready).says("1 are not unknown").lacks("can be sent again</b>")

	// Dead letters and blocked runs.
	n.charge("own", order{Trouble: "decline"}, engine.EffectDeadLetter)
	n.order("declined", "decline")
	n.order("bug-1", "bug")
	n.order("bug-2", "bug")
	page = u.open("dead-letters").says("the card was declined 2 effects")
	preview = u.until(page.submit("Retry together…", "item", "effect:own"), ready)
	u.open("effect", "id", "own").do("Retry")
	n.Idle()
	confirm(preview).says("has been retried since the preview")
	require.Equal(t, 2, n.Effect("own", engine.EffectDeadLetter).Attempts)
	n.mended.Store(true)
	page = u.open("dead-letters")
	preview = u.until(page.submit("Retry together…", "group", page.choices("group")[0]), ready).says("1 selected", "1 refused")
	n.Idle()
	n.Effect("own", engine.EffectDeadLetter)
	confirm(preview, "reason", "the bank is back").says("retry the run instead")
	n.Effect("own", engine.EffectSucceeded)
	page = u.open("blocked").says("2 runs")
	confirm(page.submit("Retry together…", "group", page.choices("group")[0]), "reason", "deployed").says("2 done")
	n.Run("bug-2", engine.RunCompleted)
	require.Equal(t, "retry by dana: deployed", n.recorded("bug-1"))
}
