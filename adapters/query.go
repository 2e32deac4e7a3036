package adapters

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

const queryTimeout = time.Minute

func (b *boundary) checkers() map[effects.Subject]*effects.Checker {
	q := b.d.Query
	if q == nil {
		return nil
	}
	checker := &effects.Checker{Ask: b.ask, Source: signalQuery, Provider: q.Provider, Timeout: queryTimeout, Every: q.Every, Lag: q.Lag}
	all := map[effects.Subject]*effects.Checker{}
	for _, name := range b.d.Effects {
		all[effects.Subject{Name: name}] = checker
		if b.d.Compensates {
			all[effects.Subject{Name: name, Compensations: true}] = checker
		}
	}
	return all
}

func (b *boundary) ask(ctx context.Context, e effects.Effect) effects.Answer {
	answer, code, err := b.query(ctx, e)
	if err != nil {
		b.stores.Log.Info("a query could not say what became of an effect", zap.String("tenant", e.Tenant), zap.String("effect", e.ID),
			zap.String("code", code), zap.Error(err))
	}
	if code != codeMoved && code != codeForeignReference { // those are about one effect, and say nothing of the provider
		answer.Err = err
	}
	if code != "" {
		b.noteHealth(ctx, e.Tenant, signalQuery, code)
	}
	return answer
}

// query returns no code for an effect that it skips.
func (b *boundary) query(ctx context.Context, e effects.Effect) (none effects.Answer, code string, err error) {
	contract := b.d.Query
	r, err := b.consult(ctx, e)
	if err == nil {
		err = b.isCertified(r.status)
	}
	if err != nil {
		return none, codeNotReady, err
	}
	// A destination that did not get the call would truly, and wrongly, say "not applied".
	slot, _ := b.d.slot(contract.Slot)
	sent, unstamped := b.d.unstamp(e.Reference)
	switch {
	case slot.Destination != r.to.Name, e.Reference == "" && contract.NeedsReference:
		return none, "", nil
	case e.Reference != "" && !unstamped:
		return none, codeForeignReference, errors.New("its reference is not this adapter's")
	}
	secret, err := b.fetch(ctx, e.Tenant, r.installation.Secrets[slot.Name])
	if err != nil {
		return none, codeNoSecret, err
	}

	q := Query{
		EffectID: e.ID, Key: e.IdempotencyKey(), InputDigest: hex.EncodeToString(e.Digest), Attempt: e.Attempt,
		FirstSentAt: e.FirstSentAt, Deadline: e.Deadline, ResourceID: sent, Compensation: e.Compensates != 0, Destination: r.to,
	}
	if e.Error != "" {
		q.Error = fault.Decode([]byte(e.Error))
	}
	secrets := newRedactor(secret)
	ask := func(s Secret) (Answer, error) {
		q.Secret = s
		return b.Driver.(Querier).Query(ctx, q) //nolint:forcetypeassert // Register checked it
	}
	candidates := secret.candidates(contract.Rotation, r.status.readAt)
	answer, code, err := trySecrets(secrets, candidates, ask)
	foundNothing := err == nil && answer.Outcome == NotApplied && answer.Failure == nil
	if foundNothing && !r.gotCall(e, q.Secret) {
		// During a rotation, the secret that the call was sent with may still be at hand.
		candidates = slices.DeleteFunc(candidates, func(s Secret) bool { return !r.gotCall(e, s) })
		if len(candidates) == 0 {
			return none, codeMoved, errors.New("it was sent to another URL or under another secret, so not finding it proves nothing: resolve it by hand")
		}
		answer, _, err = trySecrets(secrets, candidates, ask)
		if err != nil {
			return none, codeMoved, fmt.Errorf("ask with the previous secret, under which it was sent: %w", err)
		}
	}
	if err != nil || ctx.Err() != nil || !slices.Contains(contract.Outcomes, answer.Outcome) { // a search that was cut short has found nothing
		return none, code, err
	}
	if answer.Outcome == NotApplied {
		return effects.Answer{Outcome: effects.OutcomeNotApplied, Failure: encodeFailure(answer.Failure, secrets)}, code, nil
	}
	output, reference := b.d.keep(answer.Reply, secrets, b.stores.MaxPayload)
	return effects.Answer{Outcome: effects.OutcomeSucceeded, Output: string(output), Reference: reference}, code, nil
}

// trySecrets falls back on the previous secret if the current one is refused, and says how that went.
func trySecrets[T any](r redactor, candidates []Secret, use func(Secret) (T, error)) (v T, code string, err error) {
	for i, secret := range candidates {
		v, err = shielded(r, func() (T, error) { return use(secret) })
		switch {
		case errors.Is(err, ErrBadCredential):
		case err != nil:
			return v, codeFailed, err
		case i > 0:
			return v, codePreviousSecret, nil
		default:
			return v, codeOK, nil
		}
	}
	return v, codeBadCredential, err
}
