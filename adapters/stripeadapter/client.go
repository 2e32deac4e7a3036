package stripeadapter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/stripe/stripe-go/v85"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/retry"
)

// client returns a client that never retries and never logs.
func (d driver) client(to adapters.Destination, key adapters.Secret) *stripe.Client {
	return stripe.NewClient(key.Reveal(), stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{
		URL: &to.URL, HTTPClient: &http.Client{Transport: once{d.cfg.Client}},
		MaxNetworkRetries: new(int64(0)), EnableTelemetry: new(false), LeveledLogger: &stripe.LeveledLogger{Level: stripe.LevelNull},
	})))
}

// once sends each request at most once. Left to itself, net/http would send
// stripe-go's again when a reused connection dies, and would follow a redirect.
type once struct{ client *http.Client }

func (o once) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := engine.DoHTTP(o.client, req)
	// Only Stripe's own errors are left to stripe-go. Of a gateway's it would lose the status.
	var body struct{ Error struct{ Type string } }
	if err != nil && (resp.Status < 400 || json.Unmarshal(resp.Body, &body) != nil || body.Error.Type == "") {
		return nil, err
	}
	return &http.Response{StatusCode: resp.Status, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(resp.Body)), Request: req}, nil
}

// Stripe keeps a 500 under the idempotency header, and gives it again to every later request. Any other failure of
// its own counts as one once it has been given again. The error notes the header, so that the next attempt can use another.
const codeKept500 = "stripe_500"

type kept500 struct {
	Generation int `json:"generation"`
}

// generation goes up only past a 500 that Stripe kept, and that a person has since resolved as
// not applied. After any other attempt the header stays, since it is all that stops a late duplicate.
func generation(call adapters.Call) (n int) {
	for _, err := range call.Earlier {
		var spent kept500
		if err.Code == codeKept500 && json.Unmarshal(err.Details, &spent) == nil {
			n = max(n, spent.Generation+1)
		}
	}
	return n
}

func idempotencyHeader(call adapters.Call) *string {
	if n := generation(call); n > 0 {
		return new(fmt.Sprintf("%s-%d", call.Key, n))
	}
	return &call.Key
}

func replayed(resp *stripe.APIResponse) bool {
	return resp != nil && resp.Header.Get("Idempotent-Replayed") == "true"
}

// classify marks the error of a POST by what it proves.
func classify(call adapters.Call, err error) error {
	refusal, ok := errors.AsType[*stripe.Error](err)
	if !ok {
		return err // DoHTTP has marked it, or else the answer could not be read
	}
	// The rest of Stripe's error holds the PaymentIntent, and with it the client secret.
	status := refusal.HTTPStatusCode
	failure := engine.NewError("stripe_"+cmp.Or(string(refusal.Code), string(refusal.Type)), fmt.Sprintf("Stripe answered with %d: %s", status, refusal.Msg))
	if refusal.DeclineCode != "" {
		failure.Details, _ = json.Marshal(map[string]stripe.DeclineCode{"decline_code": refusal.DeclineCode})
	}
	stripesFault := status > 500 || status == http.StatusFailedDependency || refusal.Type == stripe.ErrorTypeAPI
	switch {
	case status == http.StatusInternalServerError, stripesFault && replayed(refusal.LastResponse):
		failure.Code = codeKept500
		failure.Details, _ = json.Marshal(kept500{generation(call)})
	case refusal.Type == stripe.ErrorTypeIdempotency: // another request with this key has been carried out
	case refusal.Type == stripe.ErrorTypeAPI: // Stripe's own failure, whatever its status
	case call.Undoes == nil && refusal.PaymentIntent != nil && ofIntent(refusal.PaymentIntent).outcome() != adapters.NotApplied:
		// The request failed, but its PaymentIntent has not.
	case status == http.StatusTooManyRequests, status == http.StatusUnauthorized, status == http.StatusForbidden:
		return retry.Later(failure, 0)
	case status == http.StatusBadRequest, status == http.StatusPaymentRequired, status == http.StatusNotFound:
		return engine.Permanent(failure)
	}
	return engine.Unknown(failure)
}

// readError describes the error of a GET, which proves nothing about any call.
func readError(err error) error {
	refusal, ok := errors.AsType[*stripe.Error](err)
	switch {
	case !ok:
		return errors.New(err.Error())
	case refusal.HTTPStatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%w: Stripe refused the key", adapters.ErrBadCredential)
	}
	return fmt.Errorf("the answer from Stripe was %d: %s", refusal.HTTPStatusCode, refusal.Msg)
}
