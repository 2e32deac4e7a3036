package stripeadapter_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/stripeadapter"
	"github.com/towpath-dev/towpath/internal/testutil/fuzztest"
)

// A header passes only if it holds the MAC of this body at the present time, and the genuine one always does.
// In a header, N stands for now and O for an hour ago, and < and > for the MACs at those times.
func FuzzOnlyASignedAndFreshWebhookIsRead(f *testing.F) {
	const secret = "whsec_fuzz"
	bodies := fuzztest.Corpus(`{"id": "evt_1", "type": "payment_intent.succeeded", "created": 1700000000,
		"data": {"object": {"id": "pi_1", "object": "payment_intent", "status": "succeeded", "metadata": {"a": "b"}}}}`)
	for i, header := range fuzztest.Corpus("t=N,v1=<", "t=O,v1=>", "t=O,t=N,v1=>", "t=N,v0=<,v1=>,v1=<", "t=N,v1=") {
		f.Add(header, []byte(bodies[i%len(bodies)]))
	}
	a, err := stripeadapter.New(stripeadapter.Config{Currencies: []string{"usd"}})
	require.NoError(f, err)
	reader, ok := a.Driver.(adapters.WebhookReader)
	require.True(f, ok)

	f.Fuzz(func(t *testing.T, header string, body []byte) {
		mac := func(at int64) string {
			h := hmac.New(sha256.New, []byte(secret))
			fmt.Fprintf(h, "%d.%s", at, body)
			return hex.EncodeToString(h.Sum(nil))
		}
		now := time.Now().Unix()
		fill := strings.NewReplacer("N", fmt.Sprint(now), "O", fmt.Sprint(now-3600), "<", mac(now), ">", mac(now-3600)).Replace
		read := func(header string) (adapters.Notice, error) {
			return reader.ReadWebhook(http.Header{"Stripe-Signature": {fill(header)}}, body, adapters.NewSecret(secret))
		}
		genuine, err := read("t=N,v1=<")
		require.NotErrorIs(t, err, adapters.ErrBadCredential)

		notice, err := read(header)
		if errors.Is(err, adapters.ErrBadCredential) {
			require.Zero(t, notice)
			return
		}
		require.Contains(t, fill(header), fmt.Sprint(now))
		require.Contains(t, strings.ToLower(fill(header)), "v1="+mac(now))
		require.Equal(t, genuine, notice)
	})
}
