package engine_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// behindBadGateway returns an ordinary handler, whose provider makes each charge and whose gateway then answers 502.
func behindBadGateway(t *testing.T) (handler func(context.Context, string) (string, error), charges *atomic.Int32) {
	t.Helper()
	charges = new(atomic.Int32)
	url := providerURL(t, func(w http.ResponseWriter, _ *http.Request) {
		charges.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	})
	return postTo(url), charges
}

// postTo returns a handler that uses Go's default client, and marks no error.
func postTo(url string) func(context.Context, string) (string, error) {
	return func(ctx context.Context, in string) (string, error) {
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(in))
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return "", err
		}
		defer resp.Body.Close()
		return "", fmt.Errorf("status %s", resp.Status)
	}
}

func TestEffectWithNoOptionsIsChargedOnceBehindABadGateway(t *testing.T) {
	t.Parallel()
	r, charge := testenv.New(t), engine.NewEffect[string, string]("charge")
	handler, charges := behindBadGateway(t)
	r.Worker(func(e *engine.Engine) { charge.Handle(e, handler) })
	r.Enqueue(charge, "c")
	r.Idle()
	info, err := r.Client.GetEffect(r.Ctx, "c")
	require.NoError(t, err)
	require.Equal(t, engine.EffectUnknown, info.Status)
	require.EqualValues(t, 1, charges.Load())
	require.ErrorContains(t, info.Error, "502")
	require.Contains(t, info.Note, "engine.NotApplied")
}

func TestEffectIsChargedOnceIfItsRedirectLeadsToARefusedConnection(t *testing.T) {
	t.Parallel()
	r, charge := testenv.New(t), engine.NewEffect[string, string]("charge")
	closed := httptest.NewServer(http.NotFoundHandler())
	var charges atomic.Int32
	url := providerURL(t, func(w http.ResponseWriter, req *http.Request) {
		charges.Add(1)
		closed.Close()
		http.Redirect(w, req, closed.URL, http.StatusSeeOther)
	})
	r.Worker(func(e *engine.Engine) { charge.Handle(e, postTo(url)) })
	r.Enqueue(charge, "c")
	r.Idle()
	info, err := r.Client.GetEffect(r.Ctx, "c")
	require.NoError(t, err)
	require.Equal(t, engine.EffectUnknown, info.Status)
	require.EqualValues(t, 1, charges.Load())
	require.ErrorContains(t, info.Error, "refused")
}

func TestPlanWithNoOptionsIsChargedOnceBehindABadGateway(t *testing.T) {
	t.Parallel()
	r, batch := testenv.New(t), engine.NewPlan[string, string]("batch")
	handler, charges := behindBadGateway(t)
	r.Worker(func(e *engine.Engine) { batch.Handle(e, handler) })
	ref, err := batch.Start(r.Ctx, r.Client, "p", []string{"a", "b"})
	require.NoError(t, err)
	r.Idle()
	info, err := ref.Info(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, checkpoint.Unknown, info.Status)
	require.EqualValues(t, 1, charges.Load())
	require.Contains(t, info.Note, "engine.NotApplied")
}

func TestCompensationsUnmarkedErrorQuarantines(t *testing.T) {
	r := newCardEnv(t).start()
	r.Enqueue(r.charge, "c")
	r.charges.Next().Succeed("paid")
	r.Effect("c", engine.EffectSucceeded)
	require.NoError(t, r.Client.CompensateEffect(r.Ctx, "c"))
	refund := r.refunds.Next()
	refund.Fail(errors.New("status 502"))
	r.Until("the refund's attempt has ended", func() bool { return r.attempts(refund.EffectID)[0].Outcome != "running" })
	require.Equal(t, "unknown", r.attempts(refund.EffectID)[0].Outcome)
	require.Contains(t, r.Effect(refund.EffectID, engine.EffectUnknown).Note, "engine.NotApplied")
	r.refunds.NoMore()
}

// retryingRefund cancels a run whose charge went through, and returns the refund once that waits for its second attempt.
func (r *cardEnv) retryingRefund(byOperator bool) (charge, refund string) {
	r.T.Helper()
	r.checkout(func(w *engine.Context, in string) (string, error) {
		if _, err := r.charge.Call(w, "charge", in, engine.CompensateOnFailure); err != nil {
			return "", err
		}
		return "", engine.Sleep(w, "shipping", time.Hour)
	})
	paid := r.charges.Next()
	paid.Succeed("ch_1")
	r.Effect(paid.EffectID, engine.EffectSucceeded)
	if byOperator {
		require.NoError(r.T, r.Client.CompensateEffect(r.Ctx, paid.EffectID))
	} else {
		require.NoError(r.T, r.Client.CancelRun(r.Ctx, "order"))
	}
	call := r.refunds.Next()
	call.Fail(engine.RetryAfter(errors.New("the bank is down"), time.Hour))
	r.Effect(call.EffectID, engine.EffectRetrying)
	return paid.EffectID, call.EffectID
}

func TestTerminatingARunStopsItsRetryingRefund(t *testing.T) {
	r := newCardEnv(t)
	charge, refund := r.retryingRefund(false)
	require.NoError(t, r.Client.TerminateRun(r.Ctx, "order"))
	info, err := r.Client.GetEffect(r.Ctx, refund)
	require.NoError(t, err)
	require.Equal(t, engine.EffectCancelled, info.Status)
	r.Effect(charge, engine.EffectCompensationFailed)
	r.RedeliverEffect(refund)
	r.refunds.NoMore()

	require.NoError(t, r.Client.RetryEffect(r.Ctx, charge), "an operator can still have it made")
	r.refunds.Next().Succeed("")
	r.Effect(charge, engine.EffectCompensated)
}

func TestTerminatingARunLeavesARefundThatAnOperatorAskedFor(t *testing.T) {
	r := newCardEnv(t)
	_, refund := r.retryingRefund(true)
	require.NoError(t, r.Client.TerminateRun(r.Ctx, "order"))
	info, err := r.Client.GetEffect(r.Ctx, refund)
	require.NoError(t, err)
	require.Equal(t, engine.EffectRetrying, info.Status)
}

func TestStoredEffectFollowsItsHandlersPresentOption(t *testing.T) {
	r := newCardEnv(t, engine.Lenient, engine.Retry{Initial: time.Hour}).start()
	r.Enqueue(r.charge, "c")
	r.charges.Next().Fail(errors.New("status 502"))
	r.Effect("c", engine.EffectRetrying)
	require.NoError(t, r.worker.Stop(r.Ctx))

	r.charge = engine.NewEffect[string, string]("charge")
	r.Exec(`UPDATE towpath.effect SET due_at = towpath.clock()`)
	r.start().RedeliverEffect("c")
	r.charges.Next().Fail(errors.New("status 502"))
	require.Equal(t, 2, r.Effect("c", engine.EffectUnknown).Attempts)
}

func TestLenientPlanRetriesAnUnmarkedError(t *testing.T) {
	t.Parallel()
	r, batch := testenv.New(t), engine.NewPlan[string, string]("batch", engine.Lenient, testenv.QuickRetry)
	handler, charges := behindBadGateway(t)
	r.Worker(func(e *engine.Engine) { batch.Handle(e, handler) })
	ref, err := batch.Start(r.Ctx, r.Client, "p", []string{"a"})
	require.NoError(t, err)
	_, err = ref.Wait(r.Ctx)
	require.ErrorContains(t, err, "502")
	require.EqualValues(t, 3, charges.Load())
}
