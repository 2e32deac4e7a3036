package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/runner"
)

// HTTPResponse is an answer that has been read to its end.
type HTTPResponse struct {
	Status int
	Header http.Header
	Body   []byte
}

const maxHTTPBody = 16 << 20

// DoHTTP sends a handler's request at most once, and marks the error by what is
// known of its fate. Make the request with the handler's context. A nil client is the default one.
//
// It sets Idempotency-Key unless the request has one, and follows no redirect.
//
//	2xx                                  no error
//	no connection was made; 408, 425     it did not happen, and is tried again
//	429                                  the same, after Retry-After
//	any other 4xx but 409                [Permanent]
//	3xx, 409, 5xx, no whole answer       it may have happened, like a timeout
//
// A response comes back with its error too, for a handler that knows its provider
// better. The error of a status has the code "http_" and that status, as in "http_402".
// In a Check, none of these errors counts as "not applied".
func DoHTTP(client *http.Client, req *http.Request) (HTTPResponse, error) {
	once := *cmp.Or(client, http.DefaultClient)
	once.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	// Having a connection is the sign that counts. The hooks for writing can fire after the call has returned.
	var traced, connected atomic.Bool
	_, standard := cmp.Or(once.Transport, http.DefaultTransport).(*http.Transport)
	ctx, release := withOneStream(req)
	defer release()
	req = unrepeatable(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { traced.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}), req)

	// Errors are stored, and the rest of a URL may hold a secret.
	call := cmp.Or(req.Method, http.MethodGet) + " " + cmp.Or(req.URL, &url.URL{}).Host
	resp, err := once.Do(req) //nolint:gosec // the destination is the handler's own choice
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		if (standard || traced.Load()) && !connected.Load() {
			return HTTPResponse{}, retry.Later(fmt.Errorf("%s was not sent: %w", call, err), 0)
		}
		return HTTPResponse{}, retry.Mark(fmt.Errorf("%s got no answer: %w", call, err), retry.Doubtful, 0)
	}
	defer resp.Body.Close()

	answer := HTTPResponse{Status: resp.StatusCode, Header: resp.Header}
	if answer.Body, err = io.ReadAll(io.LimitReader(resp.Body, maxHTTPBody+1)); len(answer.Body) > maxHTTPBody {
		err = fmt.Errorf("its body is over the limit of %d bytes", maxHTTPBody)
	}
	switch {
	case answer.Status/100 != 2:
		return answer, answer.failure(call)
	case err != nil:
		return answer, retry.Mark(fmt.Errorf("%s was answered with %d, but: %w", call, answer.Status, err), retry.Doubtful, 0)
	}
	return answer, nil
}

// unrepeatable returns a copy of a request that net/http will not send again by
// itself. It does that when a reused connection dies, if the body is absent or can be
// rewound, and the method is a safe one or there is an idempotency key.
func unrepeatable(ctx context.Context, original *http.Request) *http.Request {
	req := original.Clone(ctx)
	req.GetBody = nil
	if req.Header == nil {
		req.Header = http.Header{}
	}
	if key := IdempotencyKey(ctx); key != "" && req.Header.Get("Idempotency-Key") == "" {
		req.Header.Set("Idempotency-Key", key)
	}
	switch {
	case req.Body != nil && req.Body != http.NoBody:
	case req.Method == http.MethodPost, req.Method == http.MethodPut, req.Method == http.MethodPatch:
		// An empty body would go out chunked. The transport knows these headers by one spelling only.
		for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
			if values, ok := req.Header[name]; ok {
				delete(req.Header, name)
				req.Header[strings.ToLower(name)] = values
			}
		}
	default:
		req.Body = io.NopCloser(strings.NewReader(""))
	}
	return req
}

var errStreamReset = errors.New("the server reset the stream")

// withOneStream returns a context that ends if HTTP/2 sets out to send a request again. It does that to one with
// no body, whatever its method, even after a PROTOCOL_ERROR, which does not promise that nothing was done.
func withOneStream(req *http.Request) (_ context.Context, release func()) {
	if req.URL == nil || (req.Body != nil && req.Body != http.NoBody) {
		return req.Context(), func() {}
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	own := cmp.Or(req.URL.EscapedPath(), "/") // a transport may make other requests first, as for a token
	var opened atomic.Bool
	stopResend := func() {
		if opened.Load() {
			cancel(errStreamReset)
		}
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaderField: func(name string, values []string) {
			if name != ":path" {
				return
			}
			if path, _, _ := strings.Cut(values[0], "?"); path == own {
				opened.Store(true)
			}
		},
		GetConn: func(string) { stopResend() },
		GotConn: func(httptrace.GotConnInfo) { stopResend() },
	}), func() { cancel(nil) }
}

func (r HTTPResponse) failure(call string) error {
	err := NewError("http_"+strconv.Itoa(r.Status), fmt.Sprintf("%s was answered with %d %s", call, r.Status, http.StatusText(r.Status)))
	switch {
	case r.Status == http.StatusRequestTimeout, r.Status == http.StatusTooEarly, r.Status == http.StatusTooManyRequests:
		return retry.Later(err, r.retryAfter())
	case r.Status/100 == 4 && r.Status != http.StatusConflict: // 409 can mean that a twin is being carried out
		return Permanent(err)
	}
	return retry.Mark(err, retry.Doubtful, r.retryAfter())
}

func (r HTTPResponse) retryAfter() time.Duration {
	value := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return min(max(time.Until(at), 0), runner.LongestTimeout)
	}
	return 0
}
