package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// authorizeBy has a provider decide: its result is the input that is approved.
func authorizeBy(p *testenv.Provider) func(*engine.Engine) {
	return func(e *engine.Engine) {
		e.AuthorizeEffects(func(ctx context.Context, req engine.EffectRequest) (engine.Approval, error) {
			approved, err := p.Execute(ctx, req.EffectID+" "+req.RunID)
			digest, _ := engine.InputDigest(approved)
			return engine.Approval{ActionID: "act-1", InputDigest: digest}, err
		})
	}
}

func TestEffectAuthorizerIsAskedOnceAtEnqueue(t *testing.T) {
	r := newCardEnv(t)
	asked := r.Provider()
	r.start(authorizeBy(asked))
	authorizeBy(asked)(r.Client)
	enqueued := make(chan error)
	enqueue := func() {
		_, err := r.charge.Enqueue(r.Ctx, r.Client, "c", "5 EUR")
		enqueued <- err
	}

	go enqueue()
	asked.Next().Fail(errCardDeclined)
	err := testenv.Receive(r.Env, enqueued)
	require.ErrorIs(t, err, engine.ErrUnauthorized)
	require.ErrorIs(t, err, errCardDeclined)
	go enqueue()
	asked.Next().Succeed("4 EUR")
	require.ErrorIs(t, testenv.Receive(r.Env, enqueued), engine.ErrUnauthorized)
	require.Zero(t, testenv.Value[int](r.Env, `SELECT count(*) FROM towpath.effects`))

	go enqueue()
	asked.Next().Succeed("5 EUR")
	require.NoError(t, testenv.Receive(r.Env, enqueued))
	go enqueue()
	require.NoError(t, testenv.Receive(r.Env, enqueued))
	r.charges.Next().Fail(errors.New("busy"))
	call := r.charges.Next()
	digest, err := engine.InputDigest("5 EUR")
	require.NoError(t, err)
	require.Equal(t, []string{"act-1", digest}, []string{call.ActionID, call.InputDigest})
	call.Succeed("paid")
	r.Effect("c", engine.EffectSucceeded)

	require.NoError(t, r.Client.CompensateEffect(r.Ctx, "c"))
	r.refunds.Next().Succeed("")
	asked.NoMore()
}

func TestEffectNotYetAuthorizedIsAskedAboutAtItsFirstClaim(t *testing.T) {
	r := newCardEnv(t)
	asked := r.Provider()
	r.Enqueue(r.charge, "c")
	r.RedeliverEffect("c")
	r.start(authorizeBy(asked))

	asked.Next().Fail(engine.RetryAfter(errors.New("nobody is in"), time.Millisecond))
	question := asked.Next()
	held := r.Effect("c", engine.EffectHeld)
	require.Contains(t, held.Note, "nobody is in")
	question.Succeed("another input")
	info := r.Effect("c", engine.EffectDeadLetter)
	require.ErrorIs(t, info.Error, engine.ErrUnauthorized)
	require.Zero(t, info.Attempts)
	asked.NoMore()
	r.charges.NoMore()

	require.NoError(t, r.Client.RetryEffect(r.Ctx, "c"))
	asked.Next().Succeed("c")
	r.charges.Next().Fail(errors.New("busy"))
	r.charges.Next().Succeed("paid")
	require.Equal(t, "act-1", r.Effect("c", engine.EffectSucceeded).ActionID)
	asked.NoMore()
}

func TestEffectCalledByARunIsAuthorizedToo(t *testing.T) {
	r := newCardEnv(t)
	asked := r.Provider()
	run := r.checkout(r.chargeOnly(), authorizeBy(asked))
	question := asked.Next()
	require.Contains(t, question.Input, " order")
	question.Fail(errors.New("over the budget"))
	_, err := run.Wait(r.Ctx)
	require.ErrorIs(t, err, engine.ErrUnauthorized)
	r.charges.NoMore()
}

func TestEffectWhoseInputChangedAfterApprovalIsNeverSent(t *testing.T) {
	r := newCardEnv(t)
	r.Client.AuthorizeEffects(func(_ context.Context, req engine.EffectRequest) (engine.Approval, error) {
		return engine.Approval{ActionID: "act-1", InputDigest: req.InputDigest}, nil
	})
	r.Enqueue(r.charge, "c")
	r.Exec(`UPDATE towpath.effect SET input = '"much more"'`)
	r.start() // with no authorizer of its own
	require.ErrorIs(t, r.Effect("c", engine.EffectDeadLetter).Error, engine.ErrUnauthorized)
	r.charges.NoMore()

	r.Client.AuthorizeEffects(nil)
	_, err := r.charge.Enqueue(r.Ctx, r.Client, "d", "d")
	require.ErrorIs(t, err, engine.ErrUnauthorized)
}
