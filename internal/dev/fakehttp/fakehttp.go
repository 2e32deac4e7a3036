// Package fakehttp stands in for the receiver of the HTTP adapter's calls.
package fakehttp

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/internal/dev/standin"
)

// Fail is the scenario in which a call is carried out, and answered with 500.
const Fail adaptertest.Scenario = "fail"

// Receiver verifies each call, and acts once on each key. It answers any GET as a query.
type Receiver struct {
	*standin.Server
	standin.Book

	// Secret signs the calls, and ReceiptSecret the receipts.
	Secret, ReceiptSecret string

	mu    sync.Mutex
	calls map[string]Call
}

// Call is a call that was carried out.
type Call struct {
	Header http.Header
	Body   []byte
}

// Start starts a Receiver.
func Start() (r *Receiver, err error) {
	r = &Receiver{
		Secret: standin.NewSigningSecret(), ReceiptSecret: standin.NewSigningSecret(),
		calls: map[string]Call{},
	}
	r.Server, err = standin.Serve(r)
	return r, err
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		standin.Cut()
	}
	verifier, _ := webhooks.NewWebhook(r.Secret)
	if verifier.Verify(body, req.Header) != nil {
		http.Error(w, "bad signature", http.StatusUnauthorized)
		return
	}
	if req.Method == http.MethodGet {
		r.serveStatus(w, req)
		return
	}

	key := req.Header.Get("Idempotency-Key")
	scenario := r.Receive(key)
	// It echoes the credential, as a careless receiver would.
	status, answer := http.StatusOK, fmt.Appendf(nil, `{"accepted":true,"authorization":%q}`, req.Header.Get("Authorization"))
	switch scenario {
	case standin.CutRequest:
		standin.Cut()
	case adaptertest.Reject:
		status = http.StatusUnprocessableEntity
	case adaptertest.Busy:
		status = http.StatusTooManyRequests
	case adaptertest.Redirect:
		w.Header().Set("Location", "/elsewhere")
		status = http.StatusTemporaryRedirect
	case Fail:
		status = http.StatusInternalServerError
		fallthrough
	default:
		r.apply(key, Call{req.Header, body})
	}
	standin.Answer(w, req, scenario, status, answer)
}

func (r *Receiver) apply(key string, call Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, done := r.calls[key]; !done {
		r.calls[key] = call
		r.Applied(key)
	}
}

func (r *Receiver) serveStatus(w http.ResponseWriter, req *http.Request) {
	outcome := adapters.NotApplied
	for key := range r.Calls() {
		if strings.Contains(req.URL.RequestURI(), key) {
			outcome = adapters.Succeeded
		}
	}
	_ = json.NewEncoder(w).Encode(map[string]adapters.Outcome{"outcome": outcome})
}

// Calls returns the calls that were carried out, by key.
func (r *Receiver) Calls() map[string]Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.calls)
}

// Prepare implements adaptertest.Sandbox.
func (r *Receiver) Prepare(s adaptertest.Scenario, call *adapters.Call) error {
	r.Script(call.Key, s)
	call.Destination = adapters.Destination{Name: "receiver", URL: r.URL + "/calls"}
	call.Secrets = map[string]adapters.Secret{"signing": adapters.NewSecret(r.Secret)}
	call.Payload = json.RawMessage(`{"body": {"hello": "world"}}`)
	return nil
}

// Webhook implements adaptertest.WebhookSandbox.
func (r *Receiver) Webhook(key string, at time.Time) (http.Header, []byte, adapters.Secret) {
	call := r.Calls()[key].Header
	body := fmt.Appendf(nil, `{"type":"call.succeeded","data":{"effect_id":%q,"key":%q,"attempt":%s}}`,
		call.Get("Towpath-Effect-Id"), key, call.Get("Towpath-Attempt"))
	return Sign(r.ReceiptSecret, "receipt_"+key, at, body), body, adapters.NewSecret(r.ReceiptSecret)
}

// Sign returns the headers of a delivery.
func Sign(secret, id string, at time.Time, body []byte) http.Header {
	signer, _ := webhooks.NewWebhook(secret)
	signature, _ := signer.Sign(id, at, body)
	return http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, "Webhook-Signature": {signature}}
}
