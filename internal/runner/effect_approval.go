package runner

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// ErrUnauthorized is engine.ErrUnauthorized.
var ErrUnauthorized = &fault.Error{Code: "unauthorized", Message: "not authorized"}

// HexDigest is the digest of an input, as an authorizer sees it.
func HexDigest(input []byte) string { return hex.EncodeToString(payload.Digest(input)) }

// Authorizer decides whether an effect may be sent.
type Authorizer func(context.Context, Question) (Approval, error)

// SetAuthorizer installs the authorizer.
func (r *Runner) SetAuthorizer(fn Authorizer) {
	r.authorizer.Store(&fn)
	r.registry.mu.Lock()
	defer r.registry.mu.Unlock()
	r.registry.hasAuthorizer = true
}

const (
	authorizeTimeout = 30 * time.Second
	authorizeAgain   = 5 * time.Second
)

// Question is an effect that the authorizer is asked about.
type Question struct {
	effects.Key

	Name, RunID, Digest string
	Input, Headers      []byte
}

// Approval is engine.Approval.
type Approval struct{ ActionID, InputDigest string }

// authorize asks a question. If there was no answer, again is how soon to ask once more.
func (r *Runner) authorize(ctx context.Context, q Question) (actionID string, again time.Duration, err error) {
	fn := *r.authorizer.Load()
	result := attempt.Ask(attempt.WithTenant(ctx, q.Tenant), authorizeTimeout, func(ctx context.Context) (Approval, error) { return fn(ctx, q) })
	class, after := retry.Classify(result.Err)
	refusal := result.Err
	switch {
	case result.Err == nil && !strings.EqualFold(result.Value.InputDigest, q.Digest):
		refusal = fmt.Errorf("it approved the digest %.80q, but the input has %q", result.Value.InputDigest, q.Digest)
	case result.Err == nil:
		refusal = payload.CheckName("its action id", result.Value.ActionID)
	case result.Cut, class == retry.NotApplied, class == retry.Doubtful:
		return "", cmp.Or(after, authorizeAgain), fmt.Errorf("the authorizer could not be asked about effect %q: %w", q.ID, result.Err)
	}
	if refusal != nil {
		return "", 0, fmt.Errorf("effect %q is %w: %w", q.ID, ErrUnauthorized, refusal)
	}
	return result.Value.ActionID, 0, nil
}

// AuthorizeNew asks about an effect that is being enqueued, unless its id is taken already.
func (r *Runner) AuthorizeNew(ctx context.Context, q pg.Querier, n *effects.New) error {
	if r.authorizer.Load() == nil {
		return nil
	}
	exists, err := r.Effects.Exists(ctx, q, n.Key)
	if err != nil || exists {
		return err
	}
	n.ActionID, _, err = r.authorize(ctx, Question{Key: n.Key, Name: n.Name, Input: n.Input, Digest: HexDigest(n.Input), Headers: n.Headers})
	n.ApprovedDigest = n.Digest
	return err
}

// authorizeStored asks about an effect at its first claim. An approval gives it a new job.
func (r *Runner) authorizeStored(ctx context.Context, e effects.Effect) (effects.Effect, error) {
	// Putting the effect off keeps a second delivery from asking too, and brings it back if this worker dies.
	token, mine := rand.Int64(), false
	e, err := r.Effects.Apply(ctx, e, func(now time.Time, s *effects.State) error {
		if s.Due(now) && s.ApprovedDigest == "" {
			s.Token, s.DueAt = token, now.Add(authorizeTimeout+attempt.Grace+attempt.SaveTime)
		}
		mine = s.Token == token
		return nil
	})
	if err != nil || !mine {
		return e, err
	}
	digest := HexDigest(e.Input)
	actionID, again, refusal := r.authorize(ctx, Question{Key: e.Key, Name: e.Name, RunID: e.RunID, Input: e.Input, Digest: digest, Headers: e.Headers})
	saveCtx, stop := attempt.Outlast(ctx, attempt.SaveTime)
	defer stop()
	return r.Effects.Apply(saveCtx, e, func(now time.Time, s *effects.State) error {
		switch {
		case s.Token != token:
		case refusal == nil:
			s.Approve(now, actionID, digest)
		case again > 0:
			s.Hold(now, now.Add(min(again, LongestTimeout)), refusal.Error())
		default:
			s.Refuse(now, refusal)
		}
		return nil
	})
}

// leaveToAuthorizer is what a worker with no authorizer does with an effect that needs one.
func (r *Runner) leaveToAuthorizer(ctx context.Context, job leasedJob, e effects.Effect) error {
	up, err := r.Effects.AuthorizerIsUp(ctx, e.Name)
	if err != nil {
		return err
	}
	if !up {
		_, err := r.hold(ctx, e, &Hold{Reason: fmt.Errorf("effect %q needs a worker with an authorizer, and none is up: "+
			"start one that calls AuthorizeEffects, or use `towpath effects lift-approval`", e.Name)})
		return err
	}
	_, err = r.Effects.Apply(ctx, e, func(_ time.Time, s *effects.State) error {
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
	if e.ApprovedDigest == "" || e.ApprovedDigest == HexDigest(e.Input) {
		return nil
	}
	return fault.New(ErrUnauthorized, "the input of effect %q is not the one that was approved, so it is not sent", e.ID)
}
