package engine

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// requestFate is what is known of a request that got no answer.
type requestFate int

const (
	mayHaveArrived requestFate = iota
	notConnected
	keptOffIdleConnection // nothing was written, and its body is at its start
	streamRefused         // the server promises that it did nothing with it
)

const (
	// A server may close an idle HTTP/1 connection just as a request sets out on it, which cannot be told from
	// a lost answer. So a connection is not used once it has been idle for half of the shortest usual timeout.
	longestIdle = 500 * time.Millisecond
	// How often a refused stream is sent again at once. After that it waits for the next attempt.
	resendsOfRefused = 3
)

// HTTP/2 has two ways to say that a stream was not processed: a GOAWAY with a lower id, and
// REFUSED_STREAM (RFC 9113, section 8.7). net/http tells of them only in text, which tests pin. It gives
// the last of these when a connection went away before the stream was opened, and no other was at hand.
var refusedStreamError = regexp.MustCompile(
	`cannot retry err \[(http2: Transport received Server's graceful shutdown GOAWAY|stream error: stream ID \d+; REFUSED_STREAM[^]]*)]` +
		`|net/http: cannot rewind body after connection loss`)

// deliver sends a request, and sends it again only where the server cannot have acted on it.
func deliver(client *http.Client, original *http.Request) (*http.Response, requestFate, error) {
	req := original.WithContext(original.Context()) // a copy, whose body may be replaced
	for refusals := 0; ; {
		resp, fate, err := sendOnce(client, req)
		if err == nil || req.Context().Err() != nil {
			return resp, fate, err
		}
		if fate == streamRefused {
			refusals++
		}
		switch {
		case fate == keptOffIdleConnection: // each round uses up one idle connection
		case fate == streamRefused && refusals <= resendsOfRefused && rewind(req):
		default:
			return nil, fate, err
		}
	}
}

func hasBody(req *http.Request) bool { return req.Body != nil && req.Body != http.NoBody }

// rewind reports whether the request can be sent again from its start.
func rewind(req *http.Request) bool {
	if !hasBody(req) {
		return true
	}
	if req.GetBody == nil {
		return false
	}
	body, err := req.GetBody()
	if err != nil {
		return false
	}
	req.Body = body
	return true
}

func sendOnce(client *http.Client, original *http.Request) (*http.Response, requestFate, error) {
	var watch connectionWatch
	req := unrepeatable(httptrace.WithClientTrace(original.Context(), watch.trace()), original)
	closeBody := func() error { return nil }
	if hasBody(original) {
		closeBody = sync.OnceValue(original.Body.Close)
		req.Body = sparedBody{original.Body, &watch, closeBody}
	}
	resp, err := client.Do(req) //nolint:gosec // the destination is the handler's own choice
	if err == nil {
		return resp, mayHaveArrived, nil
	}
	_, standard := cmp.Or(client.Transport, http.DefaultTransport).(*http.Transport)
	fate := watch.end(standard)
	if fate == mayHaveArrived && refusedStreamError.MatchString(err.Error()) {
		fate = streamRefused
	}
	// A transport may read the body before it asks for a connection, as to sign it.
	if fate == keptOffIdleConnection && watch.bodyRead.Load() {
		_ = closeBody()
		if !rewind(original) {
			fate = notConnected
		}
	}
	if fate != keptOffIdleConnection || original.Context().Err() != nil {
		_ = closeBody()
	}
	return nil, fate, err
}

// sparedBody is a body that stays open, for the next connection, when its request is kept off an idle one.
type sparedBody struct {
	body  io.Reader
	watch *connectionWatch
	close func() error
}

func (b sparedBody) Read(p []byte) (int, error) {
	if b.watch.onIdleConnection() {
		return 0, net.ErrClosed // it is kept whole
	}
	b.watch.bodyRead.Store(true)
	return b.body.Read(p)
}

func (b sparedBody) Close() error {
	if b.watch.onIdleConnection() {
		return nil
	}
	return b.close()
}

// connectionWatch follows one request, and keeps it off an HTTP/1 connection that has been idle for too long.
type connectionWatch struct {
	mu     sync.Mutex
	traced bool     // the transport calls these hooks
	idle   net.Conn // the last connection that it was given, if that had been idle for too long
	used   bool     // it had a connection that may have carried it
	ended  bool

	bodyRead atomic.Bool
}

func (w *connectionWatch) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{GetConn: w.getConn, GotConn: w.gotConn, WroteHeaderField: w.wroteHeaderField}
}

func (w *connectionWatch) getConn(string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.traced = true
}

// Having a connection is the sign that counts, since the hooks for writing can fire after the call has returned.
func (w *connectionWatch) gotConn(info httptrace.GotConnInfo) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.used && info.WasIdle && info.IdleTime > longestIdle {
		w.idle = info.Conn
	} else {
		w.idle, w.used = nil, true
	}
}

// The first header is still in a buffer, and shows the protocol: HTTP/2 has no "Host". Its connection
// is shared, and its server says which streams it took, so that one is left open.
func (w *connectionWatch) wroteHeaderField(name string, _ []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.idle == nil:
	case name == "Host", w.ended: // once it has been reported as not sent, that must stay true
		_ = w.idle.Close()
	case strings.HasPrefix(name, ":"):
		w.idle, w.used = nil, true
	}
}

func (w *connectionWatch) onIdleConnection() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.idle != nil
}

// end returns the fate of a request that has failed. Of a transport that is not standard and calls no hook, nothing is known.
func (w *connectionWatch) end(standard bool) requestFate {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
	switch {
	case w.used, !standard && !w.traced:
		return mayHaveArrived
	case w.idle != nil:
		return keptOffIdleConnection
	}
	return notConnected
}

// unrepeatable returns a copy of a request that net/http will not send again by itself. It does that to one whose body
// is absent or can be rewound: when a reused connection dies, and after some of HTTP/2's resets that promise nothing.
func unrepeatable(ctx context.Context, original *http.Request) *http.Request {
	req := original.Clone(ctx)
	req.GetBody = nil
	if req.Header == nil {
		req.Header = http.Header{}
	}
	if key := IdempotencyKey(ctx); key != "" && req.Header.Get("Idempotency-Key") == "" {
		req.Header.Set("Idempotency-Key", key)
	}
	if hasBody(req) {
		return req
	}
	req.Body = io.NopCloser(strings.NewReader(""))
	if req.Method == http.MethodPost || req.Method == http.MethodPut || req.Method == http.MethodPatch {
		// HTTP/1 would send that body chunked, which some servers refuse. It passes on a length that is spelled this way.
		req.TransferEncoding = []string{"identity"}
		req.Header["content-length"] = []string{"0"} // the canonical spelling is dropped
	}
	return req
}
