package adapters

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

var (
	// Two slugs and a resource id make a reference, which must fit a name.
	slugShape     = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,47}$`)
	aliasShape    = regexp.MustCompile(`^[a-z0-9]+(_[a-z0-9]+)*$`)
	currencyShape = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{2,15}$`)
	headerShape   = regexp.MustCompile(`^[A-Za-z0-9-]+$`)
	segmentShape  = regexp.MustCompile(`^[A-Za-z0-9_~-][A-Za-z0-9._~-]*$`)
)

// faults gathers all that is wrong with something, so that it can be mended in one go.
type faults []error

func (f *faults) require(ok bool, format string, args ...any) {
	if !ok {
		*f = append(*f, fault.New(fault.Invalid, format, args...))
	}
}

func (f *faults) name(what, name string) {
	if err := payload.CheckName(what, name); err != nil {
		*f = append(*f, err)
	}
}

func (f *faults) slug(what, s string) {
	f.require(slugShape.MatchString(s), "%s is %.80q: use 1 to 48 lower-case letters, digits, dots, - and _", what, s)
}

func (f *faults) alias(what, s string) {
	f.require(len(s) <= 64 && aliasShape.MatchString(s),
		"%s is not the alias of a secret: use up to 64 lower-case letters and digits, joined by _, and never the secret itself", what)
}

// list requires names that are there, usable and distinct.
func (f *faults) list(what string, names []string) {
	f.require(len(names) > 0, "it lists no %s", what)
	seen := map[string]bool{}
	for _, name := range names {
		f.name("the name of one "+what, name)
		f.require(!seen[name], "it lists the %s %.80q twice", what, name)
		seen[name] = true
	}
}

func (f *faults) of(what string) error {
	if len(*f) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", what, errors.Join(*f...))
}

// Validate reports every rule that the descriptor breaks.
func (d Descriptor) Validate() error {
	var f faults
	f.slug("its id", d.ID)
	f.name("its version", d.Version)
	f.list("effect", d.Effects)
	f.list("destination", pg.Pluck(d.Destinations, func(to Destination) string { return to.Name }))
	for _, to := range d.Destinations {
		u, err := url.Parse(to.URL) // the URL is never quoted, since it may hold a password
		f.require(err == nil && u.Scheme != "" && u.Hostname() != "" && u.User == nil && u.Fragment == "",
			"the URL of destination %.80q needs a scheme and a host, and must have no user, password or fragment", to.Name)
	}
	if len(d.Slots) > 0 {
		f.list("slot", pg.Pluck(d.Slots, func(s Slot) string { return s.Name }))
	}
	for _, s := range d.Slots {
		_, declared := d.destination(s.Destination)
		f.require(declared, "slot %.80q belongs to %.80q, which is not one of its destinations", s.Name, s.Destination)
	}
	f.require(d.Spends == (len(d.Currencies) > 0), "an adapter lists currencies if it spends, and only then")
	for _, currency := range d.Currencies {
		f.require(currencyShape.MatchString(currency), "%.40q is not a currency: use a code such as usd", currency)
	}
	d.validateReconciliation(&f)
	return f.of(fmt.Sprintf("adapter %.80q", d.ID))
}

func (d Descriptor) validateReconciliation(f *faults) {
	mode := d.Reconciliation
	f.require(slices.Contains([]Mode{Unsupported, Manual, ByWebhook, ByQuery, ByWebhookAndQuery}, mode),
		"its reconciliation is %.40q: use unsupported, manual, webhook, query or webhook-query", mode)
	f.require(d.Idempotent || mode != Unsupported, "it has neither idempotency nor reconciliation, and needs one of them")
	f.require((d.Webhook != nil) == (mode == ByWebhook || mode == ByWebhookAndQuery),
		"it has a webhook contract if its reconciliation is webhook or webhook-query, and only then")
	f.require((d.Query != nil) == (mode == ByQuery || mode == ByWebhookAndQuery),
		"it has a query contract if its reconciliation is query or webhook-query, and only then")
	if d.Webhook != nil {
		d.Webhook.validate(f)
	}
	if d.Query != nil {
		d.Query.validate(f)
		_, declared := d.slot(d.Query.Slot)
		f.require(declared, "its query uses %.80q, which is not one of its slots", d.Query.Slot)
		f.require(d.Webhook == nil || d.Webhook.Provider == d.Query.Provider, "its webhook and its query name different providers")
	}
}

func (w WebhookContract) validate(f *faults) {
	validateSignal(f, "webhook", w.Provider, w.Rotation)
	f.list("webhook event", w.Events)
	f.list("signature header", w.SignatureHeaders)
	for _, name := range w.SignatureHeaders {
		f.require(headerShape.MatchString(name), "%.80q is not the name of a header", name)
	}
	f.alias("its webhook's secret", w.Secret)
	f.require(w.StaleAfter > 0, "its webhook must say when silence is unhealthy, in StaleAfter")

	tenants, plain := 0, !strings.Contains(w.Path, "..")
	for segment := range strings.SplitSeq(w.pattern()[1:], "/") {
		if segment == tenantSegment {
			tenants++
		} else {
			plain = plain && segmentShape.MatchString(segment)
		}
	}
	f.require(plain && tenants == 1, "its webhook's path is %.200q: use a relative one such as /webhooks/shop/%s, "+
		"which has that segment once, and no scheme, .., query or fragment", w.Path, tenantSegment)
}

func (q QueryContract) validate(f *faults) {
	validateSignal(f, "query", q.Provider, q.Rotation)
	f.list("query outcome", pg.Pluck(q.Outcomes, func(o Outcome) string { return string(o) }))
	for _, outcome := range q.Outcomes {
		f.require(outcome == Succeeded || outcome == NotApplied, "%.40q is not an outcome: use succeeded or not_applied", outcome)
	}
	f.require(q.Every > 0, "its query must say how often to ask, in Every")
	f.require(q.Lag >= 0, "its query's Lag is negative")
	f.require(q.StaleAfter > 0 && q.StaleAfter >= q.Every, "its query's StaleAfter must be at least its Every")
}

func validateSignal(f *faults, signal, provider string, r Rotation) {
	f.slug("its "+signal+"'s provider", provider)
	f.require(provider != effects.OwnProvider, "the provider %q is kept for Towpath's own evidence", provider)
	f.require(r.Overlap >= 0, "its %s's Rotation.Overlap is negative", signal)
	f.require(strings.TrimSpace(r.Proof) != "", "its %s must say what proves a new secret, in Rotation.Proof", signal)
}

func validateDriver(driver Driver, d Descriptor) error {
	var f faults
	_, compensates := driver.(Compensator)
	_, queries := driver.(Querier)
	_, reads := driver.(WebhookReader)
	f.require(compensates || !d.Compensates, "it offers compensation, but its driver is no Compensator")
	f.require(queries || d.Query == nil, "it has a query contract, but its driver is no Querier")
	f.require(reads || d.Webhook == nil, "it has a webhook contract, but its driver is no WebhookReader")
	return errors.Join(d.Validate(), f.of(fmt.Sprintf("adapter %.80q", d.ID)))
}
