// Package stripeadapter charges saved payment methods through Stripe's PaymentIntents, and refunds them.
//
// It was written from Stripe's documentation, and is tested against a stand-in
// that keeps the documented rules. It has not met the live API.
package stripeadapter

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/fakestripe"
)

const (
	// ID is the adapter's id.
	ID = "stripe"
	// SlotKey is the slot of an installation, for a secret or restricted API key.
	SlotKey = "key"
	// WebhookSecret is the alias of each tenant's secret for the endpoint at /webhooks/stripe/TENANT.
	WebhookSecret = "stripe_webhook"
)

// Charge takes the envelope's amount off session. Compensating it refunds all of it.
// The result's ResourceID is the PaymentIntent's id.
var Charge = engine.NewEffect[adapters.Envelope[Payment], adapters.Result[struct{}]]("stripe.charge")

// Payment is the payload of a [Charge].
type Payment struct {
	PaymentMethod string            `json:"payment_method"`
	Customer      string            `json:"customer,omitempty"`
	Description   string            `json:"description,omitempty"`
	ReceiptEmail  string            `json:"receipt_email,omitempty"`
	Metadata      map[string]string `json:"metadata,omitempty"`
}

// Config adjusts the adapter.
type Config struct {
	// Currencies are those that it may charge in.
	Currencies []string
	// Lag is how long after an attempt Stripe may still act on it. Only then does finding
	// nothing count as "not applied", and never after a 500. The default is 1 h.
	Lag time.Duration
	// QueryEvery is the least time between two queries about one charge. The default is 1 min.
	QueryEvery time.Duration

	// URL defaults to https://api.stripe.com, and Client to http.DefaultClient.
	URL    string
	Client *http.Client
}

// New returns an adapter that certifies itself against a stand-in on the loopback address.
func New(cfg Config) (adapters.Adapter, error) {
	cfg.Currencies = slices.Clone(cfg.Currencies)
	d := driver{cfg}
	// An endpoint takes 25 requests a second. The rest is room for the network to bunch them.
	rate := engine.Rate{Attempts: 20, Per: time.Second}
	return adapters.Adapter{Driver: d, Certify: d.certify, DefaultRate: rate}, d.Descriptor().Validate()
}

type driver struct{ cfg Config }

func (d driver) Descriptor() adapters.Descriptor {
	const destination, day = "api", 24 * time.Hour
	every := cmp.Or(d.cfg.QueryEvery, time.Minute)
	return adapters.Descriptor{
		ID: ID, Version: "1", Effects: []string{Charge.Name()},
		Destinations: []adapters.Destination{{Name: destination, URL: cmp.Or(d.cfg.URL, "https://api.stripe.com")}},
		Slots:        []adapters.Slot{{Name: SlotKey, Destination: destination}},
		Idempotent:   true, Compensates: true, Spends: true, Currencies: d.cfg.Currencies,

		Reconciliation: adapters.ByWebhookAndQuery,
		Webhook: &adapters.WebhookContract{
			Provider: ID, Path: "/webhooks/stripe/{tenantId}", SignatureHeaders: []string{signatureHeader}, Secret: WebhookSecret,
			Events: []string{
				"payment_intent.succeeded", "payment_intent.payment_failed", "payment_intent.canceled",
				"refund.created", "refund.updated", "refund.failed",
			},
			Rotation: adapters.Rotation{Overlap: day, Proof: "an event that is signed with the new secret"}, StaleAfter: 3 * day,
		},
		Query: &adapters.QueryContract{
			Provider: ID, Outcomes: []adapters.Outcome{adapters.Succeeded, adapters.NotApplied}, Slot: SlotKey,
			Every: every, Lag: cmp.Or(d.cfg.Lag, time.Hour), StaleAfter: max(time.Hour, every),
			Rotation: adapters.Rotation{Proof: "a query that is made with the new key"},
		},
	}
}

func (d driver) certify(ctx context.Context) (adapters.Certificate, error) {
	account, err := fakestripe.Start()
	if err != nil {
		return adapters.Certificate{}, err
	}
	defer account.Close()
	return adaptertest.Run(ctx, d, account)
}
