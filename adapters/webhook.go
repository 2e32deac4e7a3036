package adapters

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// receive takes one delivery. An installation that is off or gone does not stop it: what it says has happened anyway.
func (b *boundary) receive(ctx context.Context, tenant string, header http.Header, body []byte, ingest runner.Ingest) (heeded bool, err error) {
	notice, secrets, code, err := b.verify(ctx, tenant, header, body)
	if err == nil {
		if heeded, err = b.heed(ctx, tenant, notice, secrets, ingest); err != nil {
			code = codeRefused
		}
	}
	b.noteHealth(ctx, tenant, signalWebhook, code)
	return heeded, err
}

func (b *boundary) verify(ctx context.Context, tenant string, header http.Header, body []byte) (n Notice, _ redactor, code string, err error) {
	contract := b.d.Webhook
	st, err := b.status(ctx, b.d.ID)
	switch {
	case err != nil:
	case st.Problem != "":
		err = fmt.Errorf("adapter %q is not active: %s", b.d.ID, st.Problem)
	default:
		err = b.isCertified(st)
	}
	if err != nil {
		return n, redactor{}, codeNotReady, errors.New(err.Error()) // no fault of the delivery's
	}
	secret, err := b.fetch(ctx, tenant, contract.Secret)
	if errors.Is(err, fault.NotFound) {
		return n, redactor{}, codeNoSecret, fmt.Errorf("%w: %w", runner.ErrUnverified, err)
	}
	if err != nil {
		return n, redactor{}, codeNoSecret, errors.New(err.Error())
	}

	signing := http.Header{}
	for _, name := range contract.SignatureHeaders {
		signing[http.CanonicalHeaderKey(name)] = header.Values(name)
	}
	secrets := newRedactor(secret)
	n, code, err = trySecrets(secrets, secret.candidates(contract.Rotation, st.readAt), func(s Secret) (Notice, error) {
		return b.Driver.(WebhookReader).ReadWebhook(signing, body, s) //nolint:forcetypeassert // Register checked it
	})
	switch {
	case code == codeBadCredential:
		err = fmt.Errorf("%w: %w", runner.ErrUnverified, err)
	case err != nil:
		if deep := payload.Check("it", body, len(body)); errors.Is(deep, fault.TooLarge) { // a decoder does not name the limit
			err = deep
		}
		err = fault.New(fault.Invalid, "the delivery cannot be read: %v", err)
	}
	return n, secrets, code, err
}

// heed passes a notice on if it is about an effect of this tenant and this adapter. A provider
// also tells of what others did in the same account, and would deliver that again for days if it were refused.
func (b *boundary) heed(ctx context.Context, tenant string, n Notice, secrets redactor, ingest runner.Ingest) (bool, error) {
	e, found, err := b.subjectOf(ctx, tenant, n)
	if !found {
		return false, err
	}
	delivery := secrets.text(n.DeliveryID)
	v := effects.Evidence{
		Provider: b.d.Webhook.Provider, DeliveryID: delivery, EventType: n.EventType, Outcome: effects.Outcome(n.Outcome),
		Attempt: n.Attempt, Proof: "webhook:" + delivery, Verifier: b.d.ID, OccurredAt: n.OccurredAt,
	}
	result, reference := b.d.keep(n.Reply, secrets, b.stores.MaxPayload)
	switch {
	case n.Disputed:
		v.Outcome, v.ResourceID, v.Disputed = effects.OutcomeNotApplied, reference, true
		return true, ingest(ctx, e.ID, v)
	case n.Outcome == Succeeded:
		v.Result, v.ResourceID = result, reference
	case n.Failure != nil:
		v.ResourceID, v.Failure = reference, encodeFailure(n.Failure, secrets)
		if err := ingest(ctx, e.ID, v); err != nil {
			return true, err
		}
		return true, b.takeBackRefund(ctx, e, reference)
	}
	// A call can fail after it succeeded. Naming the attempt makes that a contradiction, which is flagged.
	wentThrough := e.Status.Applied() || e.Status == effects.Settling
	if n.Outcome == NotApplied && n.Attempt == 0 && wentThrough && e.Reference != "" && e.Reference == b.d.stamp(n.ResourceID) {
		v.Attempt = e.Attempt
	}
	return true, ingest(ctx, e.ID, v)
}

// subjectOf finds the effect of this tenant and this adapter that a notice says something about.
func (b *boundary) subjectOf(ctx context.Context, tenant string, n Notice) (e effects.Effect, found bool, err error) {
	key := effects.Key{Tenant: tenant, ID: n.EffectID}
	switch {
	case n.Disputed && b.d.stamp(n.ResourceID) != "": // a person who resolved the call may have given the bare id
		key.ID, err = b.stores.Effects.IDByReference(ctx, tenant, b.d.Effects, b.d.stamp(n.ResourceID), n.ResourceID)
		if err != nil {
			return e, false, err
		}
	case n.Key != key.IdempotencyKey(), n.Outcome == "", !slices.Contains(b.d.Webhook.Events, n.EventType):
		return e, false, nil
	}
	if payload.CheckName("", key.ID) != nil {
		return e, false, nil //nolint:nilerr // no effect has such an id
	}
	e, err = b.stores.Effects.Get(ctx, key)
	if errors.Is(err, fault.NotFound) {
		return e, false, nil
	}
	return e, err == nil && slices.Contains(b.d.Effects, e.Name), err
}

// encodeFailure returns what is stored of an [Answer]'s Failure.
func encodeFailure(failure *fault.Error, secrets redactor) string {
	if failure == nil {
		return ""
	}
	return string(secrets.json(fault.Encode(failure)))
}
