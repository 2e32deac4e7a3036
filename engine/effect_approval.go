package engine

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/wiring"
)

var errUnauthorized = &fault.Error{Code: "unauthorized", Message: "not authorized"}

func hexDigest(input []byte) string { return hex.EncodeToString(payload.Digest(input)) }

type (
	authorizer     func(context.Context, question) (approval, error)
	authorizerSlot = atomic.Pointer[authorizer]
)

const (
	authorizeTimeout = 30 * time.Second
	authorizeAgain   = 5 * time.Second
)

// question is an effect that the authorizer is asked about.
type question struct {
	effects.Key

	name, runID, digest string
	input, headers      []byte
}

type approval struct{ ActionID, InputDigest string }

// authorize asks a question. If there was no answer, again is how soon to ask once more.
func (c *core) authorize(ctx context.Context, q question) (actionID string, again time.Duration, err error) {
	fn := *c.authorizer.Load()
	r := attempt.Ask(attempt.WithTenant(ctx, q.Tenant), authorizeTimeout, func(ctx context.Context) (approval, error) { return fn(ctx, q) })
	class, after := retry.Classify(r.Err)
	refusal := r.Err
	switch {
	case r.Err == nil && !strings.EqualFold(r.Value.InputDigest, q.digest):
		refusal = fmt.Errorf("it approved the digest %.80q, but the input has %q", r.Value.InputDigest, q.digest)
	case r.Err == nil:
		refusal = payload.CheckName("its action id", r.Value.ActionID)
	case r.Cut, class == retry.NotApplied, class == retry.Doubtful:
		return "", cmp.Or(after, authorizeAgain), fmt.Errorf("the authorizer could not be asked about effect %q: %w", q.ID, r.Err)
	}
	if refusal != nil {
		return "", 0, fmt.Errorf("effect %q is %w: %w", q.ID, errUnauthorized, refusal)
	}
	return r.Value.ActionID, 0, nil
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
	n.ActionID, _, err = c.authorize(ctx, question{Key: n.Key, name: n.Name, input: n.Input, digest: hexDigest(n.Input), headers: n.Headers})
	n.ApprovedDigest = n.Digest
	return err
}

// authorizeStored asks about an effect at its first claim. An approval gives it a new job.
func (c *core) authorizeStored(ctx context.Context, e effects.Effect) (effects.Effect, error) {
	// Putting the effect off keeps a second delivery from asking too, and brings it back if this worker dies.
	token, mine := rand.Int64(), false
	e, err := c.Effects.Apply(ctx, e, func(now time.Time, s *effects.State) error {
		if s.Due(now) && s.ApprovedDigest == "" {
			s.Token, s.DueAt = token, now.Add(authorizeTimeout+attempt.Grace+attempt.SaveTime)
		}
		mine = s.Token == token
		return nil
	})
	if err != nil || !mine {
		return e, err
	}
	digest := hexDigest(e.Input)
	actionID, again, refusal := c.authorize(ctx, question{Key: e.Key, name: e.Name, runID: e.RunID, input: e.Input, digest: digest, headers: e.Headers})
	saveCtx, stop := attempt.Outlast(ctx, attempt.SaveTime)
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
