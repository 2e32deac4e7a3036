package fakestripe

import (
	"cmp"
	"crypto/rand"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/adapters/adaptertest"
)

// The kinds of Object.
const (
	Intent = "payment_intent"
	Refund = "refund"
)

// Object is a PaymentIntent or a Refund.
type Object struct {
	ID           string            `json:"id"`
	Kind         string            `json:"object"`
	Amount       int64             `json:"amount"`
	Currency     string            `json:"currency"`
	Status       string            `json:"status"`
	Created      int64             `json:"created"`
	Metadata     map[string]string `json:"metadata"`
	Intent       string            `json:"payment_intent,omitempty"`
	ClientSecret string            `json:"client_secret,omitempty"`
}

// Key returns the key of the call that made the object.
func (o Object) Key() string { return o.Metadata["towpath_key"] }

func number(values url.Values, name string) int64 {
	n, _ := strconv.ParseInt(values.Get(name), 10, 64)
	return n
}

func invalid(code, message string) answer {
	return refusal(http.StatusBadRequest, "invalid_request_error", code, message)
}

// execute carries a request out, under the lock.
func (a *Account) execute(collection string, form url.Values, scenario adaptertest.Scenario) answer {
	failure := refusal(http.StatusInternalServerError, "api_error", "", "Something went wrong on our end.")
	o := &Object{
		Kind: strings.TrimSuffix(collection, "s"), Amount: number(form, "amount"), Currency: form.Get("currency"),
		Intent: form.Get("payment_intent"), Created: time.Now().Unix(), Metadata: map[string]string{},
	}
	for name := range form {
		if key, isMetadata := strings.CutPrefix(name, "metadata["); isMetadata {
			o.Metadata[strings.TrimSuffix(key, "]")] = form.Get(name)
		}
	}
	switch {
	case scenario == FailBefore:
		return failure
	case o.Kind == Intent && (o.Amount < 1 || o.Currency == "" || form.Get("payment_method") == "" || form.Get("confirm") != "true"):
		return invalid("parameter_missing", "An amount, a currency, a payment method and confirm are needed.")
	case o.Kind == Intent:
		o.ID, o.Status = "pi_"+rand.Text(), "processing"
		o.ClientSecret = o.ID + "_secret_" + rand.Text()
	case scenario == adaptertest.Reject, o.Amount > a.refundable(o.Intent):
		return invalid("charge_already_refunded", "That much is not left to refund.")
	default:
		o.ID, o.Status = "re_"+rand.Text(), "pending"
	}
	a.objects = append(a.objects, o)
	if scenario == NoMandate {
		o.Status = "requires_confirmation"
		return intentError{Type: "invalid_request_error", Code: "payment_intent_mandate_invalid", Message: "The mandate has ended.", Intent: o}.with(http.StatusBadRequest)
	}
	if scenario != Process {
		a.finish(o, scenario != adaptertest.Reject)
	}
	switch scenario {
	case FailAfter:
		return failure
	case adaptertest.Reject:
		return intentError{"card_error", "card_declined", "insufficient_funds", "The card was declined.", o}.with(http.StatusPaymentRequired)
	default:
		return ok(o)
	}
}

// intentError is an error that carries its PaymentIntent.
type intentError struct {
	Type        string  `json:"type"`
	Code        string  `json:"code"`
	DeclineCode string  `json:"decline_code,omitempty"`
	Message     string  `json:"message"`
	Intent      *Object `json:"payment_intent"`
}

func (e intentError) with(status int) answer {
	return answer{status, ok(map[string]intentError{"error": e}).body}
}

func (a *Account) finish(o *Object, succeeds bool) {
	switch {
	case succeeds:
		o.Status = "succeeded"
		a.Applied(o.Key())
	case o.Kind == Intent:
		o.Status = "requires_payment_method"
	default:
		o.Status = "failed"
	}
}

// Finish ends an object that was left processing. It can also fail a refund that had succeeded.
func (a *Account) Finish(id string, succeeds bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.finish(a.objects[a.index(id)], succeeds)
}

func (a *Account) index(id string) int {
	return slices.IndexFunc(a.objects, func(o *Object) bool { return o.ID == id })
}

func (a *Account) refundable(intent string) (left int64) {
	for _, o := range a.objects {
		if o.ID == intent && o.Status == "succeeded" {
			left += o.Amount
		} else if o.Intent == intent && o.Status != "failed" {
			left -= o.Amount
		}
	}
	return left
}

// Objects returns the objects of a kind, oldest first.
func (a *Account) Objects(kind string) (all []Object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, o := range a.objects {
		if o.Kind == kind {
			all = append(all, *o)
		}
	}
	return all
}

// Balance returns what was charged, less what was refunded.
func (a *Account) Balance() (sum int64) {
	for sign, kind := range map[int64]string{1: Intent, -1: Refund} {
		for _, o := range a.Objects(kind) {
			if o.Status == "succeeded" {
				sum += sign * o.Amount
			}
		}
	}
	return sum
}

func (a *Account) retrieve(w http.ResponseWriter, r *http.Request) {
	result := refusal(http.StatusNotFound, "invalid_request_error", "resource_missing", "No such object.")
	a.mu.Lock()
	if i := a.index(r.PathValue("id")); i >= 0 {
		result = ok(a.objects[i])
	}
	a.mu.Unlock()
	result.send(w, r, "")
}

// list gives a page, newest first.
func (a *Account) list(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	all := a.Objects(strings.TrimSuffix(r.PathValue("kind"), "s"))
	slices.Reverse(all)
	all = all[1+slices.IndexFunc(all, func(o Object) bool { return o.ID == q.Get("starting_after") }):]
	all = slices.DeleteFunc(all, func(o Object) bool {
		return o.Created < number(q, "created[gte]") || o.Created > cmp.Or(number(q, "created[lte]"), math.MaxInt64)
	})
	size := min(int(cmp.Or(number(q, "limit"), 10)), 100, len(all))
	ok(struct {
		Kind    string   `json:"object"`
		Data    []Object `json:"data"`
		HasMore bool     `json:"has_more"`
	}{"list", append([]Object{}, all[:size]...), size < len(all)}).send(w, r, "")
}
