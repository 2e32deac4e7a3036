package engine_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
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
	r.charges.Next().Fail(engine.NotApplied(errors.New("busy")))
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
	r.charges.Next().Fail(engine.NotApplied(errors.New("busy")))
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

func refuseAll(e *engine.Engine) {
	e.AuthorizeEffects(func(context.Context, engine.EffectRequest) (engine.Approval, error) {
		return engine.Approval{}, errors.New("no")
	})
}

func approveAll(e *engine.Engine) {
	e.AuthorizeEffects(func(_ context.Context, req engine.EffectRequest) (engine.Approval, error) {
		return engine.Approval{ActionID: "act-1", InputDigest: req.InputDigest}, nil
	})
}

func TestWorkerWithNoAuthorizerLeavesEffectsToOneThatHas(t *testing.T) {
	r := newCardEnv(t)
	wf := engine.NewWorkflow[string, string]("checkout")
	var calls atomic.Int32
	handle := func(e *engine.Engine) {
		wf.Handle(e, r.chargeOnly())
		r.charge.Handle(e, func(context.Context, string) (string, error) { return fmt.Sprint(calls.Add(1)), nil })
	}
	r.Worker(handle) // it is running already when the other starts
	r.Worker(func(e *engine.Engine) {
		handle(e)
		refuseAll(e)
	})
	var all []*engine.Run[string]
	for range 30 {
		run, err := wf.Start(r.Ctx, r.Client, "", "5 EUR")
		require.NoError(t, err)
		all = append(all, run)
	}
	for _, run := range all {
		_, err := run.Wait(r.Ctx)
		require.ErrorIs(t, err, engine.ErrUnauthorized)
	}
	require.Zero(t, calls.Load())
}

func TestEffectsAreHeldWhileNoWorkerHasTheirAuthorizer(t *testing.T) {
	r := newCardEnv(t, engine.AtOnce(1)).start(approveAll)
	r.Enqueue(r.charge, "paid")
	r.charges.Next().Succeed("ch_1")
	r.Effect("paid", engine.EffectSucceeded)
	require.NoError(t, r.worker.Stop(r.Ctx))

	r.Enqueue(r.charge, "unasked")
	approveAll(r.Client)
	r.Enqueue(r.charge, "approved")
	require.NoError(t, r.Client.CompensateEffect(r.Ctx, "paid"))
	r.start() // as after a rollback
	r.Until("all three are held, or one is sent", func() bool {
		return r.charges.Waiting()+r.refunds.Waiting() > 0 ||
			testenv.Value[int](r.Env, `SELECT count(*) FROM towpath.effects WHERE status = 'held' AND note LIKE '%authorizer%'`) == 3
	})
	require.Zero(t, r.charges.Waiting()+r.refunds.Waiting())

	r.Worker(func(e *engine.Engine) {
		approveAll(e)
		r.charge.Handle(e, func(context.Context, string) (string, error) { return "ch_2", nil }).
			Compensate(func(context.Context, string, string) error { return nil })
	})
	r.Effect("unasked", engine.EffectSucceeded)
	r.Effect("approved", engine.EffectSucceeded)
	r.Effect("paid", engine.EffectCompensated)
	require.Zero(t, r.charges.Waiting()+r.refunds.Waiting())
}

func TestAuthorizerThatAppearsWhileAnAttemptIsBeingPreparedStopsIt(t *testing.T) {
	r := newCardEnv(t)
	var once sync.Once
	preparing, proceed := make(chan struct{}), make(chan struct{})
	slow := engine.NewEffect[slowInput, string]("charge")
	decoding = func() {
		once.Do(func() {
			close(preparing)
			<-proceed
		})
	}
	var calls atomic.Int32
	handle := func(e *engine.Engine) {
		slow.Handle(e, func(context.Context, slowInput) (string, error) { return fmt.Sprint(calls.Add(1)), nil })
	}
	r.Worker(handle)
	r.Enqueue(r.charge, "c")
	testenv.Receive(r.Env, preparing)
	r.Worker(func(e *engine.Engine) {
		handle(e)
		refuseAll(e)
	})
	close(proceed)
	_, err := slow.Attach(r.Client, "c").Wait(r.Ctx)
	require.ErrorIs(t, err, engine.ErrUnauthorized)
	require.Zero(t, calls.Load())
}

// slowInput calls decoding as a worker decodes it, which is after the effect was read and before its attempt starts.
type slowInput struct{}

var decoding func()

func (*slowInput) UnmarshalJSON([]byte) error {
	decoding()
	return nil
}

func TestAuthorizerInstalledAfterStartAlsoBindsOtherWorkers(t *testing.T) {
	r := newCardEnv(t).start()
	refuseAll(r.worker)
	r.Enqueue(r.charge, "first")
	r.Effect("first", engine.EffectDeadLetter)
	require.NoError(t, r.worker.Stop(r.Ctx))

	r.start().Enqueue(r.charge, "second")
	r.Until("it is held, or sent", func() bool {
		return testenv.Value[bool](r.Env, `SELECT status <> 'pending' FROM towpath.effects WHERE id = 'second'`)
	})
	require.Empty(t, r.attempts("second"))
}
