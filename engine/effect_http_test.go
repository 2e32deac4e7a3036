package engine_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func ownHTTPClient(t *testing.T) *http.Client {
	t.Helper()
	client := &http.Client{Transport: &http.Transport{}}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func keyedRequest(ctx context.Context, method, url, body string) *http.Request {
	req, _ := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	req.Header.Set("Idempotency-Key", "k")
	return req
}

func TestDoHTTPClassesEachStatusAndFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	url := providerURL(t, func(w http.ResponseWriter, req *http.Request) {
		status, _ := strconv.Atoi(req.URL.Path[1:])
		w.Header().Set("Location", "/200")
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "body")
	})
	client := ownHTTPClient(t)
	for status, want := range map[int]retry.Class{
		200: retry.Succeeded, 201: retry.Succeeded, 303: retry.Doubtful, 307: retry.Doubtful, 400: retry.Permanent, 402: retry.Permanent,
		403: retry.NotApplied, 413: retry.NotApplied, 421: retry.NotApplied,
		408: retry.NotApplied, 409: retry.Doubtful, 429: retry.NotApplied, 500: retry.Doubtful, 503: retry.Doubtful,
	} {
		resp, err := engine.DoHTTP(client, keyedRequest(t.Context(), http.MethodPost, url+"/"+strconv.Itoa(status)+"?token=secret", "{}"))
		class, after := retry.Classify(err)
		require.Equal(t, want, class, status)
		require.Equal(t, status, resp.Status)
		require.Equal(t, "body", string(resp.Body))
		require.False(t, retry.Denies(err), "a Check must not take %d for \"not applied\"", status)
		if status == 429 {
			require.Equal(t, 7*time.Second, after)
		}
		if err != nil {
			require.ErrorIs(t, err, engine.NewError("http_"+strconv.Itoa(status), ""))
			require.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestDoHTTPReadsRetryAfter(t *testing.T) {
	t.Parallel()
	url := providerURL(t, func(w http.ResponseWriter, req *http.Request) {
		status, _ := strconv.Atoi(req.URL.Path[1:])
		w.Header()["Retry-After"] = req.Header["Echo"]
		w.WriteHeader(status)
	})
	client := ownHTTPClient(t)
	for _, c := range []struct {
		status string
		header []string
		class  retry.Class
		after  time.Duration
	}{
		{"403", nil, retry.Permanent, 0},
		{"413", nil, retry.Permanent, 0},
		{"421", nil, retry.NotApplied, 0},
		{"403", []string{"0"}, retry.NotApplied, 0},
		{"429", []string{"2000000000"}, retry.NotApplied, 24 * time.Hour},
		{"429", []string{"99999999999999999999999"}, retry.NotApplied, 24 * time.Hour},
		{"503", []string{"Fri, 31 Dec 9999 23:59:59 GMT"}, retry.Doubtful, 24 * time.Hour},
	} {
		req := keyedRequest(t.Context(), http.MethodPost, url+"/"+c.status, "{}")
		req.Header["Echo"] = c.header
		_, err := engine.DoHTTP(client, req)
		class, after := retry.Classify(err)
		assert.Equal(t, c.class, class, c)
		assert.Equal(t, c.after, after, c)
	}
}

type untracedTransport struct{}

func (untracedTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("failed, somewhere")
}

func TestDoHTTPKnowsWhetherARequestLeft(t *testing.T) {
	t.Parallel()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	broken := providerURL(t, hangUpOn(true))
	for name, c := range map[string]struct {
		ctx    context.Context
		client *http.Client
		url    string
		want   retry.Class
	}{
		"refused":            {t.Context(), ownHTTPClient(t), refusingURL(t), retry.NotApplied},
		"cancelled before":   {ended, ownHTTPClient(t), broken, retry.NotApplied},
		"failed handshake":   {t.Context(), ownHTTPClient(t), strings.Replace(broken, "http", "https", 1), retry.NotApplied},
		"reset":              {t.Context(), ownHTTPClient(t), broken, retry.Doubtful},
		"half an answer":     {t.Context(), ownHTTPClient(t), providerURL(t, answerHalf), retry.Doubtful},
		"untraced transport": {t.Context(), &http.Client{Transport: untracedTransport{}}, broken, retry.Doubtful},
	} {
		_, err := engine.DoHTTP(c.client, keyedRequest(c.ctx, http.MethodPost, c.url+"?token=secret", "{}"))
		class, _ := retry.Classify(err)
		require.Equal(t, c.want, class, "%s: %v", name, err)
		require.False(t, retry.Denies(err), name)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestDoHTTPNeverResendsWhereNetHTTPDoes(t *testing.T) {
	t.Parallel()
	// Received counts the copies of a request whose reused connection dies.
	received := func(send func(*http.Client, *http.Request), method, body string) int32 {
		var copies atomic.Int32
		url := providerURL(t, func(w http.ResponseWriter, req *http.Request) {
			assert.Equal(t, "k", req.Header.Get("Idempotency-Key"))
			assert.Empty(t, req.TransferEncoding)
			if req.URL.Path == "/charge" && copies.Add(1) == 1 {
				hangUpOn(false)(w, req)
			}
		})
		client := ownHTTPClient(t)
		send(client, keyedRequest(t.Context(), http.MethodGet, url+"/open", ""))
		send(client, keyedRequest(t.Context(), method, url+"/charge", body))
		return copies.Load()
	}
	require.EqualValues(t, 2, received(func(client *http.Client, req *http.Request) {
		if resp, err := client.Do(req); err == nil {
			_ = resp.Body.Close()
		}
	}, http.MethodPost, "{}"), "net/http no longer resends")
	for _, c := range [][2]string{{http.MethodPost, "{}"}, {http.MethodPost, ""}, {http.MethodPut, ""}, {http.MethodDelete, ""}, {http.MethodGet, ""}} {
		require.EqualValues(t, 1, received(func(client *http.Client, req *http.Request) { _, _ = engine.DoHTTP(client, req) }, c[0], c[1]), c)
	}
}

// HTTP/2's error codes.
const (
	codeProtocolError = 1
	codeRefusedStream = 7
)

func ownHTTP2Client(t *testing.T) *http.Client {
	t.Helper()
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// resettingURL speaks HTTP/2. It resets the first request with an error code, and answers the rest with 200.
func resettingURL(t *testing.T, code byte, copies *atomic.Int32) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	const headers, reset, settings, preface = 1, 3, 4, 24
	serve := func(conn net.Conn) {
		context.AfterFunc(t.Context(), func() { _ = conn.Close() })
		_, _ = io.CopyN(io.Discard, conn, preface)
		_, _ = conn.Write([]byte{0, 0, 0, settings, 0, 0, 0, 0, 0})
		for frame := make([]byte, 9); ; {
			if _, err := io.ReadFull(conn, frame); err != nil {
				return
			}
			_, _ = io.CopyN(io.Discard, conn, int64(frame[1])<<8|int64(frame[2]))
			switch stream := frame[8]; {
			case frame[3] != headers:
			case copies.Add(1) == 1:
				_, _ = conn.Write([]byte{0, 0, 4, reset, 0, 0, 0, 0, stream, 0, 0, 0, code})
			default:
				_, _ = conn.Write([]byte{0, 0, 1, headers, 5, 0, 0, 0, stream, 0x88})
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return "http://" + listener.Addr().String()
}

func TestDoHTTPNeverResendsWhereHTTP2Does(t *testing.T) {
	t.Parallel()
	client := ownHTTP2Client(t)

	var plain atomic.Int32
	resp, err := client.Do(keyedRequest(t.Context(), http.MethodPost, resettingURL(t, codeProtocolError, &plain), ""))
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.EqualValues(t, 2, plain.Load(), "net/http no longer resends")

	for _, c := range [][3]string{
		{http.MethodPost, "/charge", "{}"}, {http.MethodPost, "", ""}, {http.MethodPut, "/a%2Fb?c", ""}, {http.MethodDelete, "/charge", ""},
	} {
		var copies atomic.Int32
		url := resettingURL(t, codeProtocolError, &copies) + c[1]
		_, err := engine.DoHTTP(client, keyedRequest(t.Context(), c[0], url, c[2]))
		class, _ := retry.Classify(err)
		require.Equal(t, retry.Doubtful, class, "%v: %v", c, err)
		_, err = engine.DoHTTP(client, keyedRequest(t.Context(), c[0], url, c[2]))
		require.NoError(t, err)
		require.EqualValues(t, 2, copies.Load(), "%v: one copy for each call", c)
	}
}

func TestDoHTTPSendsTheEffectsKey(t *testing.T) {
	r := newCardEnv(t).start()
	keys := make(chan string, 1)
	url := providerURL(t, func(_ http.ResponseWriter, req *http.Request) { keys <- req.Header.Get("Idempotency-Key") })
	r.Enqueue(r.charge, "c")
	call := r.charges.Next()
	req, err := http.NewRequestWithContext(call.Ctx, http.MethodPost, url, nil)
	require.NoError(t, err)
	_, err = engine.DoHTTP(ownHTTPClient(t), req)
	require.NoError(t, err)
	require.Equal(t, call.Key, testenv.Receive(r.Env, keys))
	require.Empty(t, req.Header, "the caller's request was changed")
}
