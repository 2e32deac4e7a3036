// Package smtpadapter sends mail through one server, from one address.
//
// SMTP has no idempotency, so the outcome goes by how far the dialogue got.
// Before the final dot nothing was sent. After it a 4xx is retried and a 5xx is
// permanent, while silence is unknown: a person then looks for the Message-ID,
// which is the same on every attempt, in the server's log.
package smtpadapter

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"strings"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/internal/dev/fakesmtp"
)

// SlotPassword is the slot of an installation, if the server has a Username.
const SlotPassword = "password"

// Config describes one mail server.
type Config struct {
	// ID names the adapter, and its one effect.
	ID string
	// URL is smtp://HOST for STARTTLS (port 587 by default), smtps://HOST for TLS
	// from the start (465), or smtp+insecure://HOST for a local relay with none (25).
	URL string
	// From is the sender, such as "Shop <orders@shop.example>". A payload cannot change it.
	From string
	// Username turns on authentication, which needs TLS.
	Username string
	// TLS is optional, for a private authority or a client's certificate.
	TLS *tls.Config
}

const (
	schemeStartTLS = "smtp"
	schemeTLS      = "smtps"
	schemeInsecure = "smtp+insecure"
)

var defaultPorts = map[string]string{schemeStartTLS: "587", schemeTLS: "465", schemeInsecure: "25"}

// New returns an adapter that certifies itself against a mail server on the loopback address.
func New(cfg Config) (adapters.Adapter, error) {
	d := driver{cfg: cfg}
	if err := d.read(); err != nil {
		return adapters.Adapter{}, fmt.Errorf("adapter %q: %w", cfg.ID, err)
	}
	return adapters.Adapter{Driver: d, Certify: d.certify}, d.Descriptor().Validate()
}

type driver struct {
	cfg    Config
	scheme string
	domain string // the sender's
}

func (d *driver) read() error {
	u, err := url.Parse(d.cfg.URL)
	if err != nil || defaultPorts[u.Scheme] == "" {
		return errors.New("its URL must begin with smtp://, smtps:// or smtp+insecure://")
	}
	if d.scheme = u.Scheme; d.scheme == schemeInsecure && d.cfg.Username != "" {
		return errors.New("a password is never sent without TLS: use smtp:// or smtps://, or leave out the username")
	}
	from, err := mail.ParseAddress(d.cfg.From)
	if err != nil || hasControl(d.cfg.From) {
		return fmt.Errorf("its sender is %.80q: use an address such as orders@shop.example", d.cfg.From)
	}
	d.domain = from.Address[strings.LastIndexByte(from.Address, '@')+1:]
	if !isASCII(d.domain) { // it goes into EHLO and the Message-ID
		return fmt.Errorf("its sender's domain is %.80q: use the form that begins with xn--", d.domain)
	}
	return nil
}

func (d driver) Descriptor() adapters.Descriptor {
	const destination = "server"
	desc := adapters.Descriptor{
		ID: d.cfg.ID, Version: "1", Effects: []string{d.cfg.ID}, Reconciliation: adapters.Manual,
		Destinations: []adapters.Destination{{Name: destination, URL: d.cfg.URL}},
	}
	if d.cfg.Username != "" {
		desc.Slots = []adapters.Slot{{Name: SlotPassword, Destination: destination}}
	}
	return desc
}

func (d driver) certify(ctx context.Context) (adapters.Certificate, error) {
	server, err := fakesmtp.Start(d.scheme, d.cfg.Username)
	if err != nil {
		return adapters.Certificate{}, err
	}
	defer server.Close()
	d.cfg.TLS = server.ClientTLS
	return adaptertest.Run(ctx, d, server)
}
