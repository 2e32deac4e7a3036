package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

// refusingURL is a port of this test's on which nothing listens: the near end of an open connection.
func refusingURL(t *testing.T) string {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	conn, err := net.DialTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(listener.Addr().String())))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return "http://" + conn.LocalAddr().String()
}

func providerURL(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// hangUpOn reads a request and drops its connection, with a reset or without.
func hangUpOn(reset bool) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		conn, _, err := http.NewResponseController(w).Hijack()
		if tcp, ok := conn.(*net.TCPConn); err == nil && ok {
			if reset {
				_ = tcp.SetLinger(0)
			}
			_ = tcp.Close()
		}
	}
}

func answerHalf(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	_, _ = io.WriteString(w, "{")
}

func answerNever(_ http.ResponseWriter, req *http.Request) {
	_, _ = io.Copy(io.Discard, req.Body)
	<-req.Context().Done()
}

func TestEffectOutcomeTable(t *testing.T) {
	t.Parallel()
	type execute = func(context.Context, string) (string, error)
	failing := func(err error) execute { return func(context.Context, string) (string, error) { return "", err } }
	posting := func(url string, timeout time.Duration) execute {
		return func(ctx context.Context, _ string) (string, error) {
			req, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader("{}"))
			resp, err := (&http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}).Do(req)
			if err != nil {
				return "", fmt.Errorf("charge: %w", err)
			}
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			return string(body), err
		}
	}
	plain := errors.New("no")
	const dead, unknown = engine.EffectDeadLetter, engine.EffectUnknown
	type opts = []engine.EffectOption
	cases := []struct {
		name     string
		opts     opts
		execute  execute
		status   engine.EffectStatus
		attempts int
	}{
		{"result", nil, failing(nil), engine.EffectSucceeded, 1},
		{"not applied", nil, failing(engine.NotApplied(io.EOF)), dead, 3},
		{"not applied, of nil", nil, failing(engine.NotApplied(nil)), dead, 3},
		{"retry after", nil, failing(engine.RetryAfter(plain, time.Millisecond)), dead, 3},
		{"connection refused", nil, posting(refusingURL(t), 0), dead, 3},
		{"permanent", nil, failing(engine.Permanent(plain)), dead, 1},
		{"unknown", nil, failing(testenv.ErrNoAnswer), unknown, 1},
		{"unknown, wrapped", nil, failing(engine.NotApplied(fmt.Errorf("charge: %w", testenv.ErrNoAnswer))), unknown, 1},
		{"unknown, joined", nil, failing(errors.Join(engine.Permanent(plain), testenv.ErrNoAnswer)), unknown, 1},
		{"connection closed", opts{engine.Lenient}, posting(providerURL(t, hangUpOn(false)), 0), unknown, 1},
		{"connection reset", opts{engine.Lenient}, posting(providerURL(t, hangUpOn(true)), 0), unknown, 1},
		{"half an answer", opts{engine.Lenient}, posting(providerURL(t, answerHalf), 0), unknown, 1},
		{"client timeout", opts{engine.Lenient}, posting(providerURL(t, answerNever), 50*time.Millisecond), unknown, 1},
		{"other, lenient", opts{engine.Lenient}, failing(errors.New("nul \x00 and \xff")), dead, 3},
		{"other", nil, failing(plain), unknown, 1},
		{"other, strict again", opts{engine.Lenient, engine.Strict}, failing(plain), unknown, 1},
		{"other, repeat-safe", opts{engine.RepeatSafe(0)}, failing(plain), unknown, 3},
		{"panic", opts{engine.Lenient}, func(context.Context, string) (string, error) { panic("boom") }, unknown, 1},
		{"result too large", opts{engine.RepeatSafe(0)}, func(ctx context.Context, _ string) (string, error) {
			engine.SetReference(ctx, "ch_1")
			return strings.Repeat("x", 2000), nil
		}, unknown, 1},
		{"repeat-safe, broken", opts{engine.RepeatSafe(0)}, failing(io.EOF), unknown, 3},
		{"repeat-safe, window over", opts{engine.RepeatSafe(time.Microsecond)}, failing(io.EOF), unknown, 1},
		{"repeat-safe, explicit", opts{engine.RepeatSafe(0)}, failing(testenv.ErrNoAnswer), unknown, 1},
		{"repeat-safe, then permanent", opts{engine.RepeatSafe(time.Hour)}, func(ctx context.Context, _ string) (string, error) {
			if engine.Info(ctx).Attempt == 1 {
				return "", io.EOF
			}
			return "", engine.Permanent(plain)
		}, unknown, 2},
	}

	r := testenv.New(t)
	calls := make([]atomic.Int32, len(cases))
	r.WorkerWith(engine.Config{MaxPayload: 1000}, func(e *engine.Engine) {
		for i, c := range cases {
			ef := engine.NewEffect[string, string](c.name, append(c.opts, testenv.QuickRetry)...)
			ef.Handle(e, func(ctx context.Context, in string) (string, error) {
				calls[i].Add(1)
				return c.execute(ctx, in)
			})
			r.Enqueue(ef, c.name)
		}
	})
	r.Idle()
	for i, c := range cases {
		r.Effect(c.name, c.status)
		assert.EqualValues(t, c.attempts, calls[i].Load(), c.name)
		attempts, err := r.Client.EffectAttempts(r.Ctx, c.name)
		require.NoError(t, err)
		assert.Len(t, attempts, c.attempts, c.name)
	}
	require.Equal(t, "ch_1", r.Effect("result too large", unknown).Reference)
}

func TestEffectWaitsOutRetryAfterAndCanBeCancelledMeanwhile(t *testing.T) {
	r := newCardEnv(t).start()
	r.Enqueue(r.charge, "c")
	call := r.charges.Next()
	require.ErrorIs(t, r.Client.CancelEffect(r.Ctx, "c"), engine.ErrConflict)
	call.Fail(engine.RetryAfter(errors.New("slow down"), time.Hour))
	info := r.Effect("c", engine.EffectRetrying)
	require.WithinDuration(t, r.attempts("c")[0].EndedAt.Add(time.Hour), info.NextAttemptAt, time.Millisecond)

	require.NoError(t, r.Client.CancelEffect(r.Ctx, "c"))
	require.NoError(t, r.Client.CancelEffect(r.Ctx, "c"))
	require.ErrorIs(t, r.Client.RetryEffect(r.Ctx, "c"), engine.ErrConflict)
	actions, err := r.Client.EffectActions(r.Ctx, "c")
	require.NoError(t, err)
	require.Len(t, actions, 1)
	r.RedeliverEffect("c")
	r.charges.NoMore()
}

func TestEffectThatFailsOnceItsContextHasEndedIsUnknown(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		timeout time.Duration
		end     func(*cardEnv)
	}{
		"timeout":    {time.Second, func(*cardEnv) {}},
		"shutdown":   {time.Hour, func(r *cardEnv) { go testenv.Interrupt(r.worker) }}, //nolint:errcheck // the clean-up waits for it
		"lost lease": {time.Hour, func(r *cardEnv) { r.Exec(`DELETE FROM towpath.worker_lease`) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCardEnv(t, engine.Timeout(c.timeout))
			r.worker = r.WorkerWith(engine.Config{Lease: 3 * time.Second}, func(e *engine.Engine) { r.charge.Handle(e, r.charges.Execute) })
			ref := r.Enqueue(r.charge, "c")
			call := r.charges.Next()
			c.end(r)
			testenv.Receive(r.Env, call.Ctx.Done())
			call.Fail(engine.NotApplied(call.Ctx.Err()))
			r.Until("the handler's word is in", func() bool { return !r.attempts("c")[call.Attempt-1].EndedAt.IsZero() })
			_, err := ref.Result(r.Ctx)
			require.ErrorIs(t, err, engine.ErrPending)
			require.ErrorIs(t, err, engine.ErrUnknown)
		})
	}
}

func TestEffectAttemptFinishesDuringAShutdown(t *testing.T) {
	r := newCardEnv(t).start()
	r.Enqueue(r.charge, "c")
	call := r.charges.Next()
	stopped := make(chan error)
	go func() { stopped <- r.worker.Stop(r.Ctx) }()
	r.Until("the worker is stopping", func() bool { return runner.Of(r.worker).Healthy() != nil })
	require.NoError(t, call.Ctx.Err())
	call.Succeed("paid")
	require.NoError(t, testenv.Receive(r.Env, stopped))
	r.Effect("c", engine.EffectSucceeded)
}

// lose takes the worker's lease away under a call, which then has to report late.
func (r *cardEnv) lose(id string) testenv.ProviderCall {
	r.T.Helper()
	r.Enqueue(r.charge, id)
	call := r.charges.Next()
	// As if a worker that is long gone had made the attempt, and its deadline had passed.
	r.Exec(`UPDATE towpath.effect SET owner = 'gone', deadline = towpath.clock(), epoch = epoch + 1 WHERE id = $1`, id)
	r.Effect(id, engine.EffectUnknown)
	return call
}

func TestEffectLateReportSettlesItWhileNothingHasFollowed(t *testing.T) {
	r := newCardEnv(t).start()
	r.lose("c").Succeed("paid")
	info := r.Effect("c", engine.EffectSucceeded)
	require.JSONEq(t, `"paid"`, string(info.Output))
	require.False(t, info.Flagged)
	r.charges.NoMore()
}

func TestEffectLateSuccessIsOnlyEvidenceOnceALaterAttemptExists(t *testing.T) {
	r := newCardEnv(t).start()
	first := r.lose("c")
	r.Resolve("c", reconcile.NotApplied, "")
	second := r.charges.Next()
	first.Succeed("first")
	var kept []reconcile.Evidence
	r.Until("the late success is kept", func() bool {
		kept, _ = testenv.Trusting(r.Client).Evidence(r.Ctx, "c")
		return len(kept) > 0
	})
	require.Equal(t, 1, kept[0].Attempt)
	require.JSONEq(t, `"first"`, string(kept[0].Result))
	info := r.Effect("c", engine.EffectRunning)
	require.True(t, info.Flagged)
	require.Empty(t, info.Output)

	second.Fail(engine.NotApplied(errors.New("busy")))
	r.Effect("c", engine.EffectUnknown) // a third attempt would be a second charge
	r.charges.NoMore()
}

func TestEffectLateSuccessOnlyFlagsAFinalStatus(t *testing.T) {
	r := newCardEnv(t).start()
	call := r.lose("c")
	r.Resolve("c", reconcile.DeadLetter, "")
	call.Succeed("paid")
	r.Until("it is flagged", func() bool { return r.Effect("c", engine.EffectDeadLetter).Flagged })
	require.ErrorIs(t, r.Client.RetryEffect(r.Ctx, "c"), engine.ErrConflict)
	require.ErrorIs(t, r.Client.CancelEffect(r.Ctx, "c"), engine.ErrConflict)
}

func TestEffectWhoseInputDoesNotDecodeIsNeverSent(t *testing.T) {
	r := newCardEnv(t).start()
	_, err := engine.NewEffect[int, string]("charge").Enqueue(r.Ctx, r.Client, "c", 7)
	require.NoError(t, err)
	require.ErrorContains(t, r.Effect("c", engine.EffectDeadLetter).Error, "does not decode")
	require.Empty(t, r.attempts("c"))
}
