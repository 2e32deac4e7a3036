package fakestripe

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
)

// Prepare implements adaptertest.Sandbox.
func (a *Account) Prepare(s adaptertest.Scenario, call *adapters.Call) error {
	a.Script(call.Key, s)
	call.Destination = adapters.Destination{Name: "api", URL: a.URL}
	call.Secrets = map[string]adapters.Secret{"key": adapters.NewSecret(a.Key)}
	call.Payload, call.Amount, call.Currency = json.RawMessage(`{"payment_method": "pm_card_visa"}`), 1999, "usd"
	return nil
}

// Webhook implements adaptertest.WebhookSandbox.
func (a *Account) Webhook(key string, at time.Time) (http.Header, []byte, adapters.Secret) {
	var last Object
	for _, o := range slices.Concat(a.Objects(Intent), a.Objects(Refund)) {
		if o.Key() == key {
			last = o
		}
	}
	body := Event(last)
	return Sign(body, at, a.WebhookSecret), body, adapters.NewSecret(a.WebhookSecret)
}

// Event returns the event that tells how an object stands. It is the same each time.
func Event(o Object) []byte {
	kind := "refund.updated"
	if o.Status == "failed" {
		kind = "refund.failed"
	}
	if o.Kind == Intent {
		kind = "payment_intent." + o.Status
		if o.Status == "requires_payment_method" {
			kind = "payment_intent.payment_failed"
		}
	}
	return fmt.Appendf(nil, `{"id":"evt_%s_%s","object":"event","api_version":"2020-08-27","type":%q,"created":%d,"data":{"object":%s}}`,
		o.ID, o.Status, kind, o.Created, ok(o).body)
}

// Dispute returns the event of a dispute about a PaymentIntent. That stays succeeded, and the dispute has none of its metadata.
func Dispute(intent Object) []byte {
	return fmt.Appendf(nil, `{"id":"evt_du_%[1]s","object":"event","type":"charge.dispute.created","created":%d,"data":{"object":`+
		`{"id":"du_%[1]s","object":"dispute","payment_intent":%[1]q,"reason":"insufficient_funds","status":"lost","metadata":{}}}}`,
		intent.ID, intent.Created)
}

// Sign returns a delivery's headers, with a signature for each secret.
func Sign(body []byte, at time.Time, secrets ...string) http.Header {
	value := fmt.Appendf(nil, "t=%d", at.Unix())
	for _, secret := range secrets {
		mac := hmac.New(sha256.New, []byte(secret))
		_, _ = fmt.Fprintf(mac, "%d.%s", at.Unix(), body)
		value = fmt.Appendf(value, ",v1=%x", mac.Sum(nil))
	}
	return http.Header{"Stripe-Signature": {string(value)}}
}
