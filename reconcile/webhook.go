package reconcile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

const (
	maxWebhookBody = 1 << 20
	webhookTimeout = 30 * time.Second
)

// MountWebhooks adds a route for the webhook of each adapter that has been registered on the engine.
//
// A delivery's raw body is verified with its tenant's secret before it is read. If it
// is about an effect of that tenant and that adapter, it goes to [Reconciler.Ingest].
//
//	200   it is stored, or was already, or is about nothing of Towpath's
//	400   it is genuine, but cannot be read
//	401   its signature or its age is wrong
//	403   the host's callbacks refused it
//	409   it does not fit what is known, as when its id was about another effect
//	413   its body is over 1 MiB
//	503   deliver it again later
func (r *Reconciler) MountWebhooks(mux *http.ServeMux) (err error) {
	if store.OneTenant(r.engine) {
		return fmt.Errorf("%w: webhooks serve all tenants, so they need the engine itself, not one tenant's view", ErrRefused)
	}
	defer func() {
		if p := recover(); p != nil { // how ServeMux reports a clash
			err = fault.New(fault.Conflict, "mount an adapter's webhook: %v", p)
		}
	}()
	for _, hook := range runner.Of(r.engine).Webhooks() {
		mux.HandleFunc("POST "+hook.Pattern, func(w http.ResponseWriter, req *http.Request) {
			status, text := r.serveWebhook(w, req, hook)
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, text+"\n") //nolint:gosec // it is served as plain text
		})
	}
	return nil
}

func (r *Reconciler) serveWebhook(w http.ResponseWriter, req *http.Request, hook runner.Webhook) (status int, text string) {
	tenant := req.PathValue("tenantId")
	if err := payload.CheckName("the tenant", tenant); errors.Is(err, fault.TooLarge) {
		return http.StatusNotFound, err.Error()
	} else if err != nil {
		return http.StatusNotFound, "no such tenant"
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(webhookTimeout)) // not every server can
	// It is read even if its declared length is too much. Left unread, the sender could get a reset in place of the answer.
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxWebhookBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d bytes", maxWebhookBody)
	}
	if err != nil {
		return http.StatusBadRequest, "the body could not be read"
	}

	ctx, cancel := context.WithTimeout(attempt.WithTenant(req.Context(), tenant), webhookTimeout)
	defer cancel()
	var verdict Verdict
	heeded, err := hook.Receive(ctx, tenant, req.Header, body, func(ctx context.Context, effectID string, v effects.Evidence) (err error) {
		verdict, err = r.Ingest(ctx, effectID, evidence(v))
		return err
	})
	switch {
	case err == nil && heeded:
		return http.StatusOK, string(verdict)
	case err == nil:
		return http.StatusOK, "ignored"
	}
	status, text = webhookRefusal(err)
	r.stores.Log.Info("a webhook was refused", zap.String("path", hook.Pattern), zap.String("tenant", tenant), zap.Int("status", status), zap.Error(err))
	return status, text
}

// webhookRefusal tells a stranger nothing, not even whether the tenant has a secret.
func webhookRefusal(err error) (status int, text string) {
	switch {
	case errors.Is(err, runner.ErrUnverified):
		return http.StatusUnauthorized, "the signature is wrong, or its timestamp is stale"
	case errors.Is(err, ErrRefused):
		return http.StatusForbidden, ErrRefused.Error()
	case errors.Is(err, fault.Conflict):
		return http.StatusConflict, err.Error()
	case errors.Is(err, fault.Invalid), errors.Is(err, fault.TooLarge):
		return http.StatusBadRequest, err.Error()
	}
	return http.StatusServiceUnavailable, "the delivery cannot be taken now: send it again later"
}
