package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

type checkoutBody = func(*engine.Context, string) (string, error)

// checkout starts the worker, and the run "order" on it.
func (r *cardEnv) checkout(body checkoutBody, more ...func(*engine.Engine)) *engine.Run[string] {
	r.T.Helper()
	wf := engine.NewWorkflow[string, string]("checkout")
	r.start(append(more, func(e *engine.Engine) { wf.Handle(e, body) })...)
	run, err := wf.Start(r.Ctx, r.Client, "order", "5 EUR")
	require.NoError(r.T, err)
	return run
}

func (r *cardEnv) chargeOnly(opts ...engine.CallOption) checkoutBody {
	return func(w *engine.Context, in string) (string, error) { return r.charge.Call(w, "charge", in, opts...) }
}

// cancelOrder returns once the run has given its charge up.
func (r *cardEnv) cancelOrder() {
	r.T.Helper()
	require.NoError(r.T, r.Client.CancelRun(r.Ctx, "order"))
	r.Until("the charge is given up", func() bool { return testenv.Value[bool](r.Env, `SELECT given_up FROM towpath.effect`) })
}

func (r *cardEnv) requireResult(run *engine.Run[string], want string) {
	r.T.Helper()
	got, err := run.Wait(r.Ctx)
	require.NoError(r.T, err)
	require.Equal(r.T, want, got)
}

func TestEffectCallWaitsThroughQuarantine(t *testing.T) {
	r := newCardEnv(t)
	run := r.checkout(r.chargeOnly())
	call := r.charges.Next()
	require.Equal(t, "order", call.RunID)
	call.Fail(testenv.ErrNoAnswer)
	r.Effect(call.EffectID, engine.EffectUnknown)
	r.charges.NoMore()
	r.Run("order", engine.RunWaiting)

	r.Resolve(call.EffectID, reconcile.Succeeded, `"ch_1"`)
	r.requireResult(run, "ch_1")
	r.charges.NoMore()
	require.Equal(t, 1, testenv.Value[int](r.Env, `SELECT count(*) FROM towpath.effects`))
	require.Equal(t, "operator", testenv.Value[string](r.Env, `SELECT actor FROM towpath.history WHERE kind = 'resolution'`))
}

func TestEffectSentByARunOutlivesIt(t *testing.T) {
	r := newCardEnv(t)
	run := r.checkout(func(w *engine.Context, in string) (string, error) { return "sent", r.charge.Send(w, "charge", in) })
	r.requireResult(run, "sent")
	r.charges.Next().Fail(engine.NotApplied(errors.New("busy")))
	r.charges.Next().Succeed("paid")
	r.EffectOf("order", engine.EffectSucceeded)
}

func TestEffectOfARunCancelledInMidCharge(t *testing.T) {
	t.Parallel()
	refundsOnce := func(r *cardEnv, charge testenv.ProviderCall) {
		refund := r.refunds.Next()
		require.Equal(r.T, "5 EUR ch_1", refund.Input)
		require.NotEqual(r.T, charge.Key, refund.Key)
		r.Run("order", engine.RunWaiting)
		refund.Succeed("")
		r.Effect(charge.EffectID, engine.EffectCompensated)
	}
	for name, then := range map[string]func(*cardEnv, testenv.ProviderCall){
		"is refunded once if it went through": func(r *cardEnv, charge testenv.ProviderCall) {
			charge.Succeed("ch_1")
			refundsOnce(r, charge)
		},
		"is refunded once if evidence says so": func(r *cardEnv, charge testenv.ProviderCall) {
			charge.Fail(testenv.ErrNoAnswer)
			r.refunds.NoMore()
			r.Run("order", engine.RunWaiting)
			r.Resolve(charge.EffectID, reconcile.Succeeded, `"ch_1"`)
			refundsOnce(r, charge)
		},
		"is not tried again if it did not": func(r *cardEnv, charge testenv.ProviderCall) {
			charge.Fail(engine.NotApplied(errors.New("busy")))
			r.Effect(charge.EffectID, engine.EffectCancelled)
		},
		"is not tried again if evidence says so": func(r *cardEnv, charge testenv.ProviderCall) {
			charge.Fail(testenv.ErrNoAnswer)
			r.Resolve(charge.EffectID, reconcile.NotApplied, "")
			r.Effect(charge.EffectID, engine.EffectCancelled)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCardEnv(t)
			r.checkout(r.chargeOnly(engine.CompensateOnFailure))
			charge := r.charges.Next()
			r.cancelOrder()
			r.Run("order", engine.RunWaiting)
			require.NoError(t, charge.Ctx.Err())
			then(r, charge)
			r.Run("order", engine.RunCancelled)
			r.charges.NoMore()
			r.refunds.NoMore()
		})
	}
}

func TestEffectNotYetSentIsCancelledWithItsRun(t *testing.T) {
	r := newCardEnv(t)
	r.checkout(r.chargeOnly(engine.StartAt(time.Now().Add(time.Hour))))
	id := r.EffectOf("order", engine.EffectPending).ID
	r.cancelOrder()
	r.Run("order", engine.RunCancelled)
	require.Zero(t, r.Effect(id, engine.EffectCancelled).Attempts)
}

func TestEffectCompensationIsQuarantinedAndItsFailureIsShownOnTheRun(t *testing.T) {
	r := newCardEnv(t)
	run := r.checkout(func(w *engine.Context, in string) (string, error) {
		_, err := r.charge.Call(w, "charge", in, engine.CompensateOnFailure)
		return "", errors.Join(err, errors.New("out of stock"))
	})
	charge := r.charges.Next()
	charge.Succeed("ch_1")
	refund := r.refunds.Next()
	refund.Fail(testenv.ErrNoAnswer)
	require.Equal(t, charge.EffectID, r.Effect(refund.EffectID, engine.EffectUnknown).Compensates)
	r.refunds.NoMore()
	r.Effect(charge.EffectID, engine.EffectCompensating)
	r.Run("order", engine.RunWaiting)

	r.Resolve(refund.EffectID, reconcile.NotApplied, "")
	again := r.refunds.Next()
	require.Equal(t, refund.Key, again.Key)
	again.Fail(engine.Permanent(errors.New("the account is closed")))
	_, err := run.Wait(r.Ctx)
	require.ErrorContains(t, err, "out of stock")
	require.ErrorContains(t, err, "the account is closed")
	r.Effect(charge.EffectID, engine.EffectCompensationFailed)
	require.ErrorIs(t, r.Client.RetryRun(r.Ctx, "order"), engine.ErrConflict)
	require.ErrorIs(t, r.Client.CompensateEffect(r.Ctx, charge.EffectID), engine.ErrConflict)

	require.NoError(t, r.Client.RetryEffect(r.Ctx, charge.EffectID))
	r.Effect(charge.EffectID, engine.EffectCompensating)
	r.refunds.Next().Fail(testenv.ErrNoAnswer)
	r.Resolve(refund.EffectID, reconcile.Succeeded, "")
	require.JSONEq(t, `"ch_1"`, string(r.Effect(charge.EffectID, engine.EffectCompensated).Output))
	r.charges.NoMore()
}

func TestEffectIsCompensatedOnceAndOnlyIfItsHandlerOffersThat(t *testing.T) {
	r := newCardEnv(t)
	email := engine.NewEffect[string, string]("email")
	r.start(func(e *engine.Engine) { email.Handle(e, r.charges.Execute) })
	r.Enqueue(email, "mail")
	r.charges.Next().Succeed("sent")
	r.Effect("mail", engine.EffectSucceeded)
	require.ErrorContains(t, r.Client.CompensateEffect(r.Ctx, "mail"), "offers no compensation")

	r.Enqueue(r.charge, "c")
	charge := r.charges.Next()
	require.ErrorIs(t, r.Client.CompensateEffect(r.Ctx, "c"), engine.ErrConflict)
	charge.Succeed("ch_1")
	r.Effect("c", engine.EffectSucceeded)
	errs := make(chan error)
	for range 8 {
		go func() { errs <- r.Client.CompensateEffect(r.Ctx, "c") }()
	}
	for range 8 {
		require.NoError(t, testenv.Receive(r.Env, errs))
	}
	refund := r.refunds.Next()
	refund.Fail(engine.RetryAfter(errors.New("busy"), time.Hour))
	r.Effect(refund.EffectID, engine.EffectRetrying)
	require.NoError(t, r.Client.CancelEffect(r.Ctx, refund.EffectID))
	r.Effect("c", engine.EffectCompensationFailed)

	// Through the effect and through its compensation at once, which must not deadlock.
	for i := range 8 {
		go func() { errs <- r.Client.RetryEffect(r.Ctx, []string{"c", refund.EffectID}[i%2]) }()
	}
	revived := 0
	for range 8 {
		if err := testenv.Receive(r.Env, errs); !errors.Is(err, engine.ErrConflict) {
			require.NoError(t, err)
			revived++
		}
	}
	require.Equal(t, 1, revived)
	r.refunds.Next().Succeed("")
	r.Effect("c", engine.EffectCompensated)
	require.ErrorIs(t, r.Client.CompensateEffect(r.Ctx, refund.EffectID), engine.ErrConflict)
	r.refunds.NoMore()
}

func TestEffectDeadLetterThatARunActedOnTakesRetryRun(t *testing.T) {
	r := newCardEnv(t)
	run := r.checkout(r.chargeOnly())
	first := r.charges.Next()
	first.Fail(engine.Permanent(errCardDeclined))
	_, err := run.Wait(r.Ctx)
	require.ErrorIs(t, err, errCardDeclined)
	require.ErrorContains(t, r.Client.RetryEffect(r.Ctx, first.EffectID), "retry the run")

	require.NoError(t, r.Client.RetryRun(r.Ctx, "order"))
	second := r.charges.Next()
	require.Equal(t, first.Key, second.Key)
	second.Succeed("ch_1")
	r.requireResult(run, "ch_1")
}

func TestEffectNeverEstablishedIsNotRetriedWithoutEvidence(t *testing.T) {
	r := newCardEnv(t)
	run := r.checkout(r.chargeOnly())
	call := r.charges.Next()
	call.Fail(testenv.ErrNoAnswer)
	r.Resolve(call.EffectID, reconcile.DeadLetter, "")
	failure := r.Run("order", engine.RunFailed).Error
	require.ErrorContains(t, failure, "outcome unknown")
	require.ErrorIs(t, failure, engine.ErrUnknown, "the workflow could take it for a decline, and charge again")
	require.ErrorContains(t, r.Client.RetryRun(r.Ctx, "order"), "never established")
	require.ErrorIs(t, r.Client.RetryEffect(r.Ctx, call.EffectID), engine.ErrConflict)
	r.charges.NoMore()
	r.Run("order", engine.RunFailed)

	info, err := testenv.Trusting(r.Client).Resolve(r.Ctx, testenv.Resolution(call.EffectID, reconcile.NotApplied, ""))
	require.NoError(t, err)
	require.NotErrorIs(t, info.Error, engine.ErrUnknown)
	r.charges.NoMore()
	require.NoError(t, r.Client.RetryRun(r.Ctx, "order"))
	r.charges.Next().Succeed("ch_1")
	r.requireResult(run, "ch_1")

	history, err := r.Client.History(r.Ctx, "order")
	require.NoError(t, err)
	var kinds []string
	for _, event := range history.Events {
		if event.EffectID == call.EffectID {
			kinds = append(kinds, event.Kind)
		}
	}
	require.Equal(t, []string{"attempt", "resolution", "resolution", "attempt"}, kinds)
}

func TestEffectThatFailedAndThenProvedToHaveHappenedMatchesErrUnknown(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	provider, charge, order := r.Provider(), engine.NewEffect[string, string]("charge", engine.Queue("cards")), engine.NewWorkflow[int, string]("order")
	register := func(e *engine.Engine) {
		order.Handle(e, func(w *engine.Context, _ int) (string, error) { return charge.Call(w, "charge", "card") })
	}
	worker := r.Worker(register)
	run, err := order.Start(r.Ctx, r.Client, "order", 0)
	require.NoError(t, err)
	r.Run("order", engine.RunWaiting)
	require.NoError(t, worker.Stop(r.Ctx))

	r.Worker(func(e *engine.Engine) { charge.Handle(e, provider.Execute) })
	call, declined := provider.Next(), engine.NewError("declined", "declined")
	call.Fail(engine.Permanent(declined))
	ref := charge.Attach(r.Client, call.EffectID)
	_, err = ref.Wait(r.Ctx)
	require.ErrorIs(t, err, declined)
	require.NotErrorIs(t, err, engine.ErrUnknown)

	_, err = testenv.Trusting(r.Client).Resolve(r.Ctx, testenv.Resolution(call.EffectID, reconcile.Succeeded, `"ch_1"`))
	require.ErrorIs(t, err, engine.ErrConflict)
	r.Worker(register)
	for _, wait := range []func(context.Context) (string, error){ref.Wait, run.Wait} {
		_, err = wait(r.Ctx)
		require.ErrorIs(t, err, declined)
		require.ErrorIs(t, err, engine.ErrUnknown, "its caller could go on to charge another card")
		require.NotErrorIs(t, err, engine.ErrPending)
	}
}

func TestEffectGivenUpByFailIfUnknown(t *testing.T) {
	t.Parallel()
	giveUp := func(t *testing.T) (*cardEnv, *engine.Run[string], string) {
		t.Helper()
		r := newCardEnv(t)
		run := r.checkout(r.chargeOnly(engine.FailIfUnknown(10 * time.Millisecond)))
		call := r.charges.Next()
		call.Fail(testenv.ErrNoAnswer)
		_, err := run.Wait(r.Ctx)
		require.ErrorIs(t, err, engine.ErrUnknown)
		require.ErrorContains(t, r.Client.RetryRun(r.Ctx, "order"), "never established")
		return r, run, call.EffectID
	}
	t.Run("is not tried again on evidence alone", func(t *testing.T) {
		r, run, id := giveUp(t)
		r.Resolve(id, reconcile.NotApplied, "")
		r.Effect(id, engine.EffectCancelled)
		r.charges.NoMore()
		require.NoError(t, r.Client.RetryRun(r.Ctx, "order"))
		r.charges.Next().Succeed("ch_2")
		r.requireResult(run, "ch_2")
	})
	t.Run("gives a retried run its proven result", func(t *testing.T) {
		r, run, id := giveUp(t)
		r.Resolve(id, reconcile.Succeeded, `"ch_1"`)
		require.NoError(t, r.Client.RetryRun(r.Ctx, "order"))
		r.requireResult(run, "ch_1")
		r.charges.NoMore()
	})
	t.Run("cannot also be compensated", func(t *testing.T) {
		r := newCardEnv(t)
		_, err := r.checkout(r.chargeOnly(engine.FailIfUnknown(0), engine.CompensateOnFailure)).Wait(r.Ctx)
		require.ErrorContains(t, err, "drop one")
		r.charges.NoMore()
	})
}

func TestEffectOfATerminatedRunIsNeitherRetriedNorCompensated(t *testing.T) {
	r := newCardEnv(t)
	r.checkout(func(w *engine.Context, in string) (string, error) {
		if _, err := r.charge.Call(w, "deposit", in, engine.CompensateOnFailure); err != nil {
			return "", err
		}
		return r.charge.Call(w, "rest", in)
	})
	r.charges.Next().Succeed("ch_1")
	rest := r.charges.Next()
	require.NoError(t, r.Client.TerminateRun(r.Ctx, "order"))
	rest.Fail(engine.NotApplied(errors.New("busy")))
	r.Effect(rest.EffectID, engine.EffectCancelled)
	r.charges.NoMore()
	r.refunds.NoMore()
}

func TestEffectDeadLetterThatATerminatedRunNeverSawIsNotRevived(t *testing.T) {
	r := newCardEnv(t)
	wf := engine.NewWorkflow[string, string]("checkout")
	caller := r.start().Worker(func(e *engine.Engine) { wf.Handle(e, r.chargeOnly()) })
	_, err := wf.Start(r.Ctx, r.Client, "order", "5 EUR")
	require.NoError(t, err)
	call := r.charges.Next()
	require.NoError(t, caller.Stop(r.Ctx))
	call.Fail(engine.Permanent(errCardDeclined))
	r.Effect(call.EffectID, engine.EffectDeadLetter)
	require.NoError(t, r.Client.TerminateRun(r.Ctx, "order"))
	require.ErrorContains(t, r.Client.RetryEffect(r.Ctx, call.EffectID), "given it up")
}

func TestEffectResultThatDoesNotDecodeBlocksItsRunUntilCorrected(t *testing.T) {
	r := newCardEnv(t)
	run := r.checkout(r.chargeOnly())
	call := r.charges.Next()
	call.Fail(testenv.ErrNoAnswer)
	r.Resolve(call.EffectID, reconcile.Succeeded, `{"id": "ch_1"}`)
	require.ErrorContains(t, r.Run("order", engine.RunBlocked).Error, "resolve the effect again")

	_, err := testenv.Trusting(r.Client).Resolve(r.Ctx, testenv.Resolution(call.EffectID, reconcile.Succeeded, `"ch_1"`))
	require.NoError(t, err)
	require.NoError(t, r.Client.RetryRun(r.Ctx, "order"))
	r.requireResult(run, "ch_1")
	_, err = testenv.Trusting(r.Client).Resolve(r.Ctx, testenv.Resolution(call.EffectID, reconcile.Succeeded, `"ch_2"`))
	require.ErrorIs(t, err, engine.ErrConflict, "a result that decodes was overwritten")
}

func TestEffectResultWithAMistypedKeyIsNotTakenForAnEmptyOne(t *testing.T) {
	t.Parallel()
	type payment struct{ ID string }
	r, charge := testenv.New(t), engine.NewEffect[int, payment]("charge")
	r.Worker(func(e *engine.Engine) {
		charge.Handle(e, func(context.Context, int) (payment, error) { return payment{}, testenv.ErrNoAnswer })
	})
	ref, err := charge.Enqueue(r.Ctx, r.Client, "c", 1)
	require.NoError(t, err)
	r.Resolve("c", reconcile.Succeeded, `{"charge_id": "ch_1"}`)
	_, err = ref.Result(r.Ctx)
	require.ErrorContains(t, err, `unknown key "charge_id"`)

	_, err = testenv.Trusting(r.Client).Resolve(r.Ctx, testenv.Resolution("c", reconcile.Succeeded, `{"id": "ch_1"}`))
	require.NoError(t, err)
	paid, err := ref.Result(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, payment{"ch_1"}, paid)
}

func TestEffectResultThatItsCompensationCannotDecodeCanBeCorrected(t *testing.T) {
	r := newCardEnv(t).start()
	r.Enqueue(r.charge, "c")
	r.charges.Next().Fail(testenv.ErrNoAnswer)
	r.Resolve("c", reconcile.Succeeded, `7`)
	require.NoError(t, r.Client.CompensateEffect(r.Ctx, "c"))
	r.Effect("c", engine.EffectCompensationFailed)

	_, err := testenv.Trusting(r.Client).Resolve(r.Ctx, testenv.Resolution("c", reconcile.Succeeded, `"ch_1"`))
	require.NoError(t, err)
	require.NoError(t, r.Client.RetryEffect(r.Ctx, "c"))
	require.Equal(t, "c ch_1", r.refunds.Next().Input)
}
