package bounds_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/adapters/httpadapter"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/fakehttp"
	"github.com/towpath-dev/towpath/internal/dev/standin"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

const (
	maxWebhook = 1 << 20
	hooks      = "/webhooks/crm/"
)

// outbox is a worker whose calls all lose their replies, so that each waits for a receipt.
type outbox struct {
	*testenv.Host

	secret string
}

func newOutbox(t *testing.T) outbox {
	t.Helper()
	receiver, err := fakehttp.Start()
	require.NoError(t, err)
	t.Cleanup(receiver.Close)
	a, err := httpadapter.New(httpadapter.Config{ID: "crm", URL: receiver.URL + "/calls", ReceiptSecret: "receipts"})
	require.NoError(t, err)
	h := testenv.New(t).Host(adapters.Config{}, testenv.Vouched(a))
	h.Vault.Put("signing", receiver.Secret)
	h.Vault.Put("receipts", receiver.ReceiptSecret)
	h.TurnOn(adapters.Installation{Adapter: "crm", Secrets: map[string]string{httpadapter.SlotSigning: "signing"}})
	receiver.Script(standin.Any, slices.Repeat([]adaptertest.Scenario{adaptertest.LoseReply}, 10)...)
	return outbox{h, receiver.ReceiptSecret}
}

// receipt returns a new effect, and a receipt for it that holds an output.
func (o outbox) receipt(output raw) (id string, body []byte) {
	id = rand.Text()
	o.Send("crm", id, `{"payload": {"body": 1}}`)
	key := o.Effect(id, engine.EffectUnknown).IdempotencyKey
	return id, fmt.Appendf(nil, `{"type": "call.succeeded", "data": {"effect_id": %q, "key": %q, "body": %s}}`, id, key, output)
}

func (o outbox) deliver(tenant, delivery string, body []byte) string {
	return o.Post(hooks+tenant, fakehttp.Sign(o.secret, delivery, time.Now(), body), body)
}

// spaces has no end, and counts what is read of it.
type spaces struct{ read int }

func (s *spaces) Read(p []byte) (int, error) {
	s.read += len(p)
	return copy(p, bytes.Repeat([]byte(" "), len(p))), nil
}

func (o outbox) requireSizeLimit(t *testing.T) {
	_, body := o.receipt(one)
	require.Equal(t, "200 applied", o.deliver("default", "full", append(body, bytes.Repeat([]byte(" "), maxWebhook-len(body))...)))

	mux := http.NewServeMux()
	require.NoError(t, o.Reconciler.MountWebhooks(mux))
	for _, size := range []int64{maxWebhook + 1, 100 * maxWebhook} {
		for _, declared := range []int64{size, -1} {
			var body spaces
			req, answer := httptest.NewRequestWithContext(o.Ctx, http.MethodPost, hooks+"default", io.LimitReader(&body, size)), httptest.NewRecorder()
			req.ContentLength = declared
			mux.ServeHTTP(answer, req)
			require.Equal(t, http.StatusRequestEntityTooLarge, answer.Code)
			require.Contains(t, answer.Body.String(), "limit of 1048576 bytes")
			require.Equal(t, maxWebhook+1, body.read)
		}
	}
}

func (o outbox) requireNameLimit(t *testing.T) {
	longest := strings.Repeat("n", 255)
	_, body := o.receipt(one)
	for _, name := range []string{longest + "n", strings.Repeat(longest, 100)} {
		require.Regexp(t, `^400 .{1,100} over the limit of 255.{0,100}$`, o.deliver("default", name, body))
		require.Regexp(t, `^404 .{1,100} over the limit of 255.{0,100}$`, o.deliver(name, "id", body))
	}
	require.Equal(t, "200 applied", o.deliver("default", longest, body))
	o.Vault.PutFor(longest, "receipts", adapters.NewSecret(o.secret))
	require.Equal(t, "200 ignored", o.deliver(longest, "id", body), "it is verified, and about another tenant's effect")
}

// The call did go through, so a receipt counts even if its output is too deep to keep.
func (o outbox) requireDepthLimit(t *testing.T) {
	const wrappers = 2
	for depth, want := range map[int]string{1000 - wrappers: `{"output":{"body":` + string(ofDepth(1000-wrappers)) + `}}`, 1001 - wrappers: `{}`} {
		id, body := o.receipt(ofDepth(depth))
		require.Equal(t, "200 applied", o.deliver("default", id, body))
		require.Equal(t, want, string(o.Effect(id, engine.EffectSucceeded).Output))
	}
	id, body := o.receipt(ofDepth(100_000))
	require.Regexp(t, `^400 .* limit of 1000 levels`, o.deliver("default", id, body))
}

func TestAWebhookIsTakenUpToEachLimitAndNoFurther(t *testing.T) {
	t.Parallel()
	o := newOutbox(t)
	t.Run("size", o.requireSizeLimit)
	t.Run("names", o.requireNameLimit)
	t.Run("depth", o.requireDepthLimit)
}
