package adapters

import (
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
)

// Descriptor says what an adapter can do. Its certificate and its installations
// name its digest, so after any change they must be made again.
type Descriptor struct {
	ID      string   `json:"id"`
	Version string   `json:"version"`
	Effects []string `json:"effects"`

	// Destinations are the only places that it may reach.
	Destinations []Destination `json:"destinations"`
	Slots        []Slot        `json:"slots,omitempty"`

	// Idempotent says that the provider acts once on calls with the same key.
	// An adapter that is not needs a Reconciliation other than [Unsupported].
	Idempotent     bool             `json:"idempotent"`
	Reconciliation Mode             `json:"reconciliation"`
	Webhook        *WebhookContract `json:"webhook,omitempty"`
	Query          *QueryContract   `json:"query,omitempty"`

	Compensates bool `json:"compensates"`

	// Spends says that each call costs money, under a mandate and in one of Currencies.
	Spends     bool     `json:"spends"`
	Currencies []string `json:"currencies,omitempty"`
}

// Destination is a place that an adapter may reach. Its URL is stored, so keep secrets out of it.
type Destination struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

// Slot is a credential that calls to one destination need.
type Slot struct {
	Name        string `json:"name"`
	Destination string `json:"destination"`
}

// Mode is how an adapter's unknown effects are settled.
type Mode string

// The modes.
const (
	Unsupported       Mode = "unsupported"
	Manual            Mode = "manual"
	ByWebhook         Mode = "webhook"
	ByQuery           Mode = "query"
	ByWebhookAndQuery Mode = "webhook-query" // one provider; the query is the fallback
)

// WebhookContract says how a provider tells what became of a call.
type WebhookContract struct {
	Provider string   `json:"provider"`
	Events   []string `json:"events"` // any other, unless it is a dispute, is acknowledged and ignored
	// Path is where it is posted. It is relative, and has {tenantId} as one of its segments.
	Path string `json:"path"`
	// SignatureHeaders sign the raw body. The driver is shown no others.
	SignatureHeaders []string `json:"signature_headers"`
	// Secret is the alias of each tenant's signing secret.
	Secret   string   `json:"secret_alias"`
	Rotation Rotation `json:"rotation"`
	// StaleAfter is when silence counts as unhealthy.
	StaleAfter time.Duration `json:"stale_after"`
}

// QueryContract says how a provider is asked what became of a call.
type QueryContract struct {
	Provider string    `json:"provider"`
	Outcomes []Outcome `json:"outcomes"` // any other answer means "ask later"
	Slot     string    `json:"slot"`
	// Every is the least time between two queries about one effect.
	Every time.Duration `json:"every"`
	// Lag is how far the answers may trail the truth. "Not applied" counts only that long after the attempt.
	Lag      time.Duration `json:"lag"`
	Rotation Rotation      `json:"rotation"`
	// StaleAfter is how long unknown effects may wait with no query getting through.
	StaleAfter time.Duration `json:"stale_after"`
	// NeedsReference skips an effect for which the provider gave no resource id.
	NeedsReference bool `json:"needs_reference"`
}

// Rotation says how a secret is changed.
type Rotation struct {
	// Overlap is how long the old secret still counts. With 0 the new one replaces it.
	Overlap time.Duration `json:"overlap"`
	// Proof tells an operator what shows that the new secret works.
	Proof string `json:"proof"`
}

// Outcome is whether a call went through, according to its provider.
type Outcome string

// The outcomes.
const (
	Succeeded  Outcome = "succeeded"
	NotApplied Outcome = "not_applied"
)

const tenantSegment = "{tenantId}"

// Digest returns the descriptor's SHA-256, in hex.
func (d Descriptor) Digest() string { return hex.EncodeToString(payload.Digest(encode(d))) }

// CallbackPath returns the path to which a tenant's webhooks are posted, or "" for an adapter with none.
func (d Descriptor) CallbackPath(tenant string) string {
	if d.Webhook == nil {
		return ""
	}
	segment := url.PathEscape(tenant)
	if tenant == "." || tenant == ".." {
		segment = strings.Repeat("%2E", len(tenant))
	}
	return strings.Replace(d.Webhook.pattern(), tenantSegment, segment, 1)
}

func (w WebhookContract) pattern() string { return "/" + strings.TrimPrefix(w.Path, "/") }

func (d Descriptor) destination(name string) (Destination, bool) {
	i := slices.IndexFunc(d.Destinations, func(to Destination) bool { return to.Name == name })
	if i < 0 {
		return Destination{}, false
	}
	return d.Destinations[i], true
}

func (d Descriptor) slot(name string) (Slot, bool) {
	i := slices.IndexFunc(d.Slots, func(s Slot) bool { return s.Name == name })
	if i < 0 {
		return Slot{}, false
	}
	return d.Slots[i], true
}

// provider is who the adapter's references come from.
func (d Descriptor) provider() string {
	switch {
	case d.Query != nil:
		return d.Query.Provider
	case d.Webhook != nil:
		return d.Webhook.Provider
	}
	return d.ID
}

func (d Descriptor) pays(currency string) bool {
	return slices.ContainsFunc(d.Currencies, func(c string) bool { return strings.EqualFold(c, currency) })
}

// encode is for this package's own types, which always can be.
func encode[T any](v T) []byte {
	data, _ := json.Marshal(v)
	return data
}
