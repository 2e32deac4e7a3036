package engine

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/wiring"
)

// ErrUnauthorized means that the authorizer refused an effect, or approved another input. Nothing was sent.
var ErrUnauthorized error = errUnauthorized

var errUnauthorized = &Error{Code: "unauthorized", Message: "not authorized"}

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
	return hexDigest(data), nil
}

func hexDigest(input []byte) string { return hex.EncodeToString(payload.Digest(input)) }

type (
	authorizer     func(context.Context, EffectRequest) (Approval, error)
	authorizerSlot = atomic.Pointer[authorizer]
)

const (
	authorizeTimeout = 30 * time.Second
	authorizeAgain   = 5 * time.Second
)

// AuthorizeEffects installs the function that decides, for every tenant, whether an
// effect may be sent. Call it before [Engine.Start], in every worker that handles effects.
//
// Once this engine has started, no worker without an authorizer sends an effect with a name
// that this one handles. Only the command `towpath effects lift-approval` ends that.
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
	e.core.authorizer.Store(new(authorizer(fn)))
	r := &e.core.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hasAuthorizer = true
}

// authorize asks about a request. If there was no answer, again is how soon to ask once more.
func (c *core) authorize(ctx context.Context, req EffectRequest) (actionID string, again time.Duration, err error) {
	fn := *c.authorizer.Load()
	req.Input = slices.Clone(req.Input)
	var approval Approval
	r, late := invoke(wiring.WithTenant(ctx, req.Tenant), time.Now().Add(authorizeTimeout), ctx.Done(), func(ctx context.Context) (_ []byte, err error) {
		approval, err = fn(ctx, req)
		return nil, err
	})
	if late != nil {
		r = returned{cut: true, err: cmp.Or(ctx.Err(), context.DeadlineExceeded)}
	}
	switch class, after := retry.Classify(r.err); {
	case r.err == nil && !strings.EqualFold(approval.InputDigest, req.InputDigest):
		r.err = fmt.Errorf("it approved the digest %.80q, but the input has %q", approval.InputDigest, req.InputDigest)
	case r.err == nil:
		if r.err = payload.CheckName("its action id", approval.ActionID); r.err == nil {
			return approval.ActionID, 0, nil
		}
	case r.cut, class == retry.NotApplied, class == retry.Doubtful:
		return "", cmp.Or(after, authorizeAgain), fmt.Errorf("the authorizer could not be asked about effect %q: %w", req.EffectID, r.err)
	}
	return "", 0, fmt.Errorf("effect %q is %w: %w", req.EffectID, ErrUnauthorized, r.err)
}

// authorizeNew asks about an effect that is being enqueued, unless its id is taken already.
func (c *core) authorizeNew(ctx context.Context, q pg.Querier, n *effects.New) error {
	if c.authorizer.Load() == nil {
		return nil
	}
	exists, err := c.Effects.Exists(ctx, q, n.Key)
	if err != nil || exists {
		return err
	}
	n.ActionID, _, err = c.authorize(ctx, EffectRequest{
		Tenant: n.Tenant, EffectID: n.ID, Effect: n.Name, Input: n.Input, InputDigest: hexDigest(n.Input), Headers: decodeHeaders(n.Headers),
	})
	n.ApprovedDigest = n.Digest
	return err
}

// authorizeStored asks about an effect at its first claim. An approval gives it a new job.
func (c *core) authorizeStored(ctx context.Context, e effects.Effect) (effects.Effect, error) {
	// Putting the effect off keeps a second delivery from asking too, and brings it back if this worker dies.
	token, mine := rand.Int64(), false
	e, err := c.Effects.Apply(ctx, e, func(now time.Time, s *effects.State) error {
		if s.Due(now) && s.ApprovedDigest == "" {
			s.Token, s.DueAt = token, now.Add(authorizeTimeout+grace+lastWordTime)
		}
		mine = s.Token == token
		return nil
	})
	if err != nil || !mine {
		return e, err
	}
	digest := hexDigest(e.Input)
	actionID, again, refusal := c.authorize(ctx, EffectRequest{
		Tenant: e.Tenant, EffectID: e.ID, Effect: e.Name, RunID: e.RunID, Input: e.Input, InputDigest: digest, Headers: decodeHeaders(e.Headers),
	})
	saveCtx, stop := outlast(ctx, lastWordTime)
	defer stop()
	return c.Effects.Apply(saveCtx, e, func(now time.Time, s *effects.State) error {
		switch {
		case s.Token != token:
		case refusal == nil:
			s.Approve(now, actionID, digest)
		case again > 0:
			s.Hold(now, now.Add(min(again, longestTimeout)), refusal.Error())
		default:
			s.Refuse(now, refusal)
		}
		return nil
	})
}

// leaveToAuthorizer is what a worker with no authorizer does with an effect that needs one.
func (c *core) leaveToAuthorizer(ctx context.Context, job dispatch.Job, e effects.Effect) error {
	up, err := c.Effects.AuthorizerIsUp(ctx, e.Name)
	if err != nil {
		return err
	}
	if !up {
		_, err := c.hold(ctx, e, &wiring.Hold{Reason: fmt.Errorf("effect %q needs a worker with an authorizer, and none is up: "+
			"start one that calls AuthorizeEffects, or use `towpath effects lift-approval`", e.Name)})
		return err
	}
	_, err = c.Effects.Apply(ctx, e, func(_ time.Time, s *effects.State) error {
		if s.Status.Queued() {
			s.Note = "waiting for a worker with an authorizer"
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, snooze := job.PutBack(ctx, e.Name)
	return snooze
}

// checkApproved hashes the input again before every attempt, on a worker with an authorizer or without.
func checkApproved(e effects.Effect) error {
	if e.ApprovedDigest == "" || e.ApprovedDigest == hexDigest(e.Input) {
		return nil
	}
	return fault.New(errUnauthorized, "the input of effect %q is not the one that was approved, so it is not sent", e.ID)
}
