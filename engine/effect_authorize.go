package engine

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/runner"
)

// ErrUnauthorized means that the authorizer refused an effect, or approved another input. Nothing was sent.
var ErrUnauthorized error = runner.ErrUnauthorized

// EffectRequest is an effect that has not been sent yet, as the authorizer sees it.
type EffectRequest struct {
	Tenant      string
	EffectID    string
	Effect      string // its name
	RunID       string // empty for an effect that no run made
	Input       json.RawMessage
	InputDigest string // see [InputDigest]
	Headers     Headers
}

// Approval is the authorizer's yes.
type Approval struct {
	// ActionID is the host's own id for the decision. The handler finds it in [Info].
	ActionID string
	// InputDigest is that of the input that was approved. An input with another one is never sent.
	InputDigest string
}

// InputDigest returns the digest of an effect's input: SHA-256 in hex, over its
// JSON with sorted keys and numbers kept exact.
func InputDigest[In any](in In) (string, error) {
	data, err := payload.Encode("the input", in, math.MaxInt)
	if err != nil {
		return "", err
	}
	return runner.HexDigest(data), nil
}

// AuthorizeEffects installs the function that decides, for every tenant, whether an
// effect may be sent. Call it before [Engine.Start], in every worker that handles effects.
//
// Once this engine has started, no worker without an authorizer sends an effect with a name
// that this one handles. Only [Engine.LiftApproval] ends that.
//
// It is asked once per effect: by [Effect.Enqueue] on this engine, or else by the
// worker before the first attempt. A compensation goes under its effect's approval.
// An error refuses, with [ErrUnauthorized]: Enqueue then stores nothing, and a
// stored effect becomes a dead letter. But after [NotApplied], [RetryAfter], a
// timeout or a failed connection, a stored effect is held and asked about again.
func (e *Engine) AuthorizeEffects(fn func(context.Context, EffectRequest) (Approval, error)) {
	if fn == nil {
		fn = func(context.Context, EffectRequest) (Approval, error) {
			return Approval{}, errors.New("the authorizer is nil")
		}
	}
	runner.Of(e).SetAuthorizer(func(ctx context.Context, q runner.Question) (runner.Approval, error) {
		a, err := fn(ctx, EffectRequest{
			Tenant: q.Tenant, EffectID: q.ID, Effect: q.Name, RunID: q.RunID,
			Input: slices.Clone(q.Input), InputDigest: q.Digest, Headers: runner.DecodeHeaders(q.Headers),
		})
		return runner.Approval(a), err
	})
}
