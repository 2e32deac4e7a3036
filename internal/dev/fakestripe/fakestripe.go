// Package fakestripe stands in for one Stripe account. It keeps the idempotency rules that Stripe documents:
//
//   - Once a request begins to be carried out its answer is kept under its key, even a 500.
//   - The same key with other parameters gets a 400, and while the first is under way a 409.
//   - A request that is turned away before that, with 401 or 429, leaves nothing under its key.
//   - A key may be forgotten, and is then carried out anew.
//
// It can also return a bank debit, fail a refund that had succeeded, open a dispute and limit the rate of requests.
package fakestripe

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/internal/dev/standin"
)

// The scenarios that only this stand-in knows.
const (
	FailBefore adaptertest.Scenario = "fail_before" // a 500, with nothing done
	FailAfter  adaptertest.Scenario = "fail_after"  // a 500, though the money moved
	Process    adaptertest.Scenario = "process"     // the object is made, and waits for Account.Finish
	Stall      adaptertest.Scenario = "stall"       // the request stays under way until its client goes
	NoMandate  adaptertest.Scenario = "no_mandate"  // a 400, whose PaymentIntent is left in requires_confirmation
)

// Account is the stand-in. A call's key is the one in its metadata.
type Account struct {
	*standin.Server
	standin.Book

	Key, WebhookSecret string

	mu      sync.Mutex
	objects []*Object
	kept    map[string]*keptAnswer
	headers []string

	perSecond int         // 0 is no limit
	taken     []time.Time // the requests that were let through in the last second
}

type answer struct {
	status int
	body   []byte
}

type keptAnswer struct {
	answer // zero while the request is under way

	request string
}

// Start starts an Account.
func Start() (a *Account, err error) {
	a = &Account{Key: "sk_test_" + rand.Text(), WebhookSecret: standin.NewSigningSecret(), kept: map[string]*keptAnswer{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/{kind}", a.create)
	mux.HandleFunc("GET /v1/{kind}", a.list)
	mux.HandleFunc("GET /v1/{kind}/{id}", a.retrieve)
	a.Server, err = standin.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); key != a.Key {
			// Stripe shows a part of a wrong key. This shows all of it.
			refusal(http.StatusUnauthorized, "invalid_request_error", "", "Invalid API Key provided: "+key).send(w, r, "")
			return
		}
		mux.ServeHTTP(w, r)
	}))
	return a, err
}

func ok[T any](v T) answer {
	body, _ := json.Marshal(v)
	return answer{http.StatusOK, body}
}

func refusal(status int, kind, code, message string) answer {
	return answer{status, ok(map[string]map[string]string{"error": {"type": kind, "code": code, "message": message}}).body}
}

func (a answer) send(w http.ResponseWriter, r *http.Request, scenario adaptertest.Scenario) {
	standin.Answer(w, r, scenario, a.status, a.body)
}

func (a *Account) create(w http.ResponseWriter, r *http.Request) {
	if r.ParseForm() != nil {
		standin.Cut()
	}
	scenario := a.Receive(r.PostForm.Get("metadata[towpath_key]"))
	if a.overRate() {
		scenario = adaptertest.Busy
	}
	switch scenario {
	case standin.CutRequest:
		standin.Cut()
	case adaptertest.Busy:
		refusal(http.StatusTooManyRequests, "invalid_request_error", "rate_limit", "Too many requests.").send(w, r, "")
		return
	case adaptertest.Redirect:
		http.Redirect(w, r, "/v1/payment_intents?moved", http.StatusTemporaryRedirect)
		return
	default:
	}

	kept, earlier, first := a.begin(r.Header.Get("Idempotency-Key"), r.URL.Path+"?"+r.PostForm.Encode())
	if !first {
		if kept != nil {
			w.Header().Set("Idempotent-Replayed", "true")
		}
		earlier.send(w, r, scenario)
		return
	}
	if scenario == Stall {
		<-r.Context().Done()
	}
	a.mu.Lock()
	result := a.execute(r.PathValue("kind"), r.PostForm, scenario)
	kept.answer = result
	a.mu.Unlock()
	result.send(w, r, scenario)
}

// begin takes an idempotency key, or else returns the answer that its reuse gets, with kept set if that is a replay.
func (a *Account) begin(key, request string) (kept *keptAnswer, earlier answer, first bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.headers = append(a.headers, key)
	switch kept = a.kept[key]; {
	case kept == nil || key == "":
		a.kept[key] = &keptAnswer{request: request}
		return a.kept[key], answer{}, true
	case kept.request != request:
		return nil, refusal(http.StatusBadRequest, "idempotency_error", "", "This key was first used with other parameters."), false
	case kept.status == 0:
		return nil, refusal(http.StatusConflict, "invalid_request_error", "idempotency_key_in_use", "A request with this key is under way."), false
	}
	return kept, kept.answer, false
}

// LimitRate has the account answer 429 to the POSTs beyond so many in any second. Stripe's own default is 25 for each endpoint.
func (a *Account) LimitRate(perSecond int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.perSecond = perSecond
}

func (a *Account) overRate() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.perSecond == 0 {
		return false
	}
	a.taken = slices.DeleteFunc(a.taken, func(at time.Time) bool { return time.Since(at) >= time.Second })
	if len(a.taken) >= a.perSecond {
		return true
	}
	a.taken = append(a.taken, time.Now())
	return false
}

// ForgetKeys does what Stripe may do after 24 hours.
func (a *Account) ForgetKeys() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.kept)
}

// IdempotencyHeaders returns the header of each request that got as far as that, in order.
func (a *Account) IdempotencyHeaders() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.headers)
}
