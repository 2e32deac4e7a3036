package runner

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/towpath-dev/towpath/internal/store/effects"
)

// Boundary stands between the engine and an adapter's driver, in the place of a handler.
type Boundary struct {
	// Admit is asked before each attempt, and returns its call. With a *Hold the
	// effect waits, and with any other error it is a dead letter.
	Admit func(ctx context.Context, e effects.Effect) (Admission, error)
	// Settle records the spending of a call or a compensation that went through, and
	// returns the final result. It may be repeated. It is nil where nothing is spent.
	Settle func(ctx context.Context, e effects.Effect) (output []byte, err error)

	Compensates bool
	Checkers    map[effects.Subject]*effects.Checker
}

// Admission permits one attempt.
type Admission struct {
	Call    Call
	Account string // see effects.Policy
}

// Hold is a reason for an effect to wait without spending an attempt.
type Hold struct{ Reason error } //nolint:errname // it is no failure

func (h *Hold) Error() string { return h.Reason.Error() }

// Webhook is an adapter's inbound route.
type Webhook struct {
	// Pattern is a path for http.ServeMux, with the wildcard tenantId.
	Pattern string
	// Receive verifies a delivery, and passes what it says to ingest. It reports whether it said anything.
	Receive func(ctx context.Context, tenant string, header http.Header, body []byte, ingest Ingest) (heeded bool, err error)
}

// Ingest takes a provider's verified evidence about an effect down the path of all evidence.
type Ingest func(ctx context.Context, effectID string, v effects.Evidence) error

// ErrUnverified means that a delivery is not known to come from the provider.
var ErrUnverified = errors.New("the delivery could not be verified")

// AddWebhook registers an adapter's inbound route.
func (r *Runner) AddWebhook(hook Webhook) {
	r.registry.mu.Lock()
	defer r.registry.mu.Unlock()
	r.registry.webhooks = append(r.registry.webhooks, hook)
}

// Webhooks returns the routes of the adapters that are registered.
func (r *Runner) Webhooks() []Webhook {
	r.registry.mu.Lock()
	defer r.registry.mu.Unlock()
	return slices.Clone(r.registry.webhooks)
}
