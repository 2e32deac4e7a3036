// Package httpadapter posts JSON to one URL, signed as Standard Webhooks.
//
// A call is sent at most once per attempt, with its idempotency key, and follows
// no redirect. Its fate is classed as by [engine.DoHTTP]. A receiver that wants
// unknown calls settled without a person can send receipts, answer queries, or both.
package httpadapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/internal/dev/fakehttp"
)

// The slots of an installation.
const (
	SlotSigning = "signing" // whsec_ and then base64
	SlotToken   = "token"   // only with Config.Bearer
)

// Config describes one receiver.
type Config struct {
	// ID names the adapter, and its one effect.
	ID  string
	URL string
	// Bearer sends the secret in [SlotToken] as a bearer token.
	Bearer bool
	// NotApplied lists statuses by which this receiver promises that it did nothing, such as 503. They are retried.
	NotApplied []int

	// ReceiptSecret is the alias of the secret that signs the receiver's receipts, which it posts
	// to /webhooks/ID/TENANT. Without it there is no such route.
	ReceiptSecret string
	// StatusPath is a path on URL's host, with {key} in it, at which the receiver answers queries.
	StatusPath string
	// Lag is how far those answers may trail the truth. The default is 1 min.
	Lag time.Duration

	// Client defaults to http.DefaultClient.
	Client *http.Client
}

const destination = "receiver"

// New returns an adapter that certifies itself against a receiver on the loopback address.
func New(cfg Config) (adapters.Adapter, error) {
	if err := cfg.check(); err != nil {
		return adapters.Adapter{}, fmt.Errorf("adapter %q: %w", cfg.ID, err)
	}
	cfg.NotApplied = slices.Clone(cfg.NotApplied)
	d := driver{cfg}
	return adapters.Adapter{Driver: d, Certify: d.certify}, d.Descriptor().Validate()
}

func (cfg Config) check() error {
	if u, err := url.Parse(cfg.URL); err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("its URL must begin with https:// or http://")
	}
	if path := cfg.StatusPath; path != "" {
		if _, err := url.Parse(path); err != nil || !strings.HasPrefix(path, "/") || !strings.Contains(path, "{key}") {
			return fmt.Errorf("its status path is %.80q: use one such as /calls/{key}", path)
		}
	}
	for _, status := range cfg.NotApplied {
		if status < 400 || status > 599 {
			return fmt.Errorf("%d cannot mean that a call was not applied: use statuses from 400 to 599", status)
		}
	}
	return nil
}

type driver struct{ cfg Config }

func (d driver) Descriptor() adapters.Descriptor {
	cfg := d.cfg
	desc := adapters.Descriptor{
		ID: cfg.ID, Version: "1", Effects: []string{cfg.ID}, Idempotent: true, Reconciliation: adapters.Manual,
		Destinations: []adapters.Destination{{Name: destination, URL: cfg.URL}},
		Slots:        []adapters.Slot{{Name: SlotSigning, Destination: destination}},
	}
	if cfg.Bearer {
		desc.Slots = append(desc.Slots, adapters.Slot{Name: SlotToken, Destination: destination})
	}
	const day = 24 * time.Hour
	if cfg.ReceiptSecret != "" {
		desc.Reconciliation, desc.Webhook = adapters.ByWebhook, &adapters.WebhookContract{
			Provider: cfg.ID, Events: []string{eventSucceeded, eventNotApplied}, Path: "/webhooks/" + cfg.ID + "/{tenantId}",
			SignatureHeaders: []string{"Webhook-Id", "Webhook-Timestamp", "Webhook-Signature"}, Secret: cfg.ReceiptSecret,
			Rotation: adapters.Rotation{Overlap: day, Proof: "a receipt that is signed with the new secret"}, StaleAfter: day,
		}
	}
	if cfg.StatusPath != "" {
		desc.Reconciliation, desc.Query = adapters.ByQuery, &adapters.QueryContract{
			Provider: cfg.ID, Outcomes: []adapters.Outcome{adapters.Succeeded, adapters.NotApplied}, Slot: SlotSigning,
			Every: 10 * time.Second, Lag: cmp.Or(cfg.Lag, time.Minute), StaleAfter: time.Hour,
			Rotation: adapters.Rotation{Overlap: day, Proof: "an answer to a query that is signed with the new secret"},
		}
		if desc.Webhook != nil {
			desc.Reconciliation = adapters.ByWebhookAndQuery
		}
	}
	return desc
}

func (d driver) certify(ctx context.Context) (adapters.Certificate, error) {
	receiver, err := fakehttp.Start()
	if err != nil {
		return adapters.Certificate{}, err
	}
	defer receiver.Close()
	// What was promised of the real receiver's statuses does not hold for this one.
	d.cfg.NotApplied = nil
	return adaptertest.Run(ctx, d, receiver)
}
