package httpadapter_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/httpadapter"
	"github.com/towpath-dev/towpath/internal/testutil/fuzztest"
)

// Headers pass only if they hold the MAC of this id and body at a time near now, and the genuine ones always do.
// In a header, N stands for now and O for an hour ago, and < and > for the MACs at those times.
func FuzzOnlyASignedAndFreshWebhookIsRead(f *testing.F) {
	const receipt = `{"type": "call.succeeded", "data": {"effect_id": "a%2F1", "key": "k", "attempt": "12", "body": {"n": 1}}}`
	bodies := fuzztest.Corpus(receipt)
	for i, headers := range fuzztest.Corpus("msg_1|N|v1,<", "msg_1|O|v1,>", "msg_1|N|v2,< v1,> v1,<", "msg_1|N|v1,", "|N|v1,<") {
		f.Add(headers, []byte(bodies[i%len(bodies)]))
	}
	a, err := httpadapter.New(httpadapter.Config{ID: "crm", URL: "https://crm.example/calls", ReceiptSecret: "receipts"})
	require.NoError(f, err)
	reader, ok := a.Driver.(adapters.WebhookReader)
	require.True(f, ok)
	key := []byte("0123456789abcdef0123456789abcdef")

	f.Fuzz(func(t *testing.T, headers string, body []byte) {
		mac := func(id string, at int64) string {
			h := hmac.New(sha256.New, key)
			fmt.Fprintf(h, "%s.%d.%s", id, at, body)
			return base64.StdEncoding.EncodeToString(h.Sum(nil))
		}
		read := func(id, at, signature string) (adapters.Notice, error) {
			return reader.ReadWebhook(http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {at}, "Webhook-Signature": {signature}},
				body, adapters.NewSecret("whsec_"+base64.StdEncoding.EncodeToString(key)))
		}
		now := time.Now().Unix()
		genuine, err := read("msg_1", fmt.Sprint(now), "v1,"+mac("msg_1", now))
		require.NotErrorIs(t, err, adapters.ErrBadCredential)
		if genuine.Outcome != "" {
			require.True(t, genuine.DeliveryID == "msg_1" && genuine.EffectID != "" && genuine.Key != "" && genuine.Attempt >= 0, "%+v", genuine)
		}

		id, rest, _ := strings.Cut(headers, "|")
		at, signature, _ := strings.Cut(strings.NewReplacer(
			"N", fmt.Sprint(now), "O", fmt.Sprint(now-3600), "<", mac("msg_1", now), ">", mac("msg_1", now-3600)).Replace(rest), "|")
		notice, err := read(id, at, signature)
		if errors.Is(err, adapters.ErrBadCredential) {
			require.Zero(t, notice)
			return
		}
		seconds, err := strconv.ParseInt(at, 10, 64)
		require.NoError(t, err)
		require.InDelta(t, now, seconds, 600)
		require.Contains(t, signature, "v1,"+mac(id, seconds))
		require.Equal(t, genuine, notice)
	})
}
