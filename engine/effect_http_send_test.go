package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// readingAhead reads each body before it sends it, as a transport that signs does.
type readingAhead struct{ http.RoundTripper }

func (r readingAhead) RoundTrip(req *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(req.Body)
	_ = req.Body.Close()
	req = req.Clone(req.Context())
	req.Body = io.NopCloser(bytes.NewReader(body))
	return r.RoundTripper.RoundTrip(req)
}

func TestDoHTTPDoesNotRaceAServerThatClosesIdleConnections(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		method, body string
		change       func(*http.Client, *http.Request)
	}{
		"a body":  {http.MethodPost, "{}", func(*http.Client, *http.Request) {}},
		"no body": {http.MethodPost, "", func(*http.Client, *http.Request) {}},
		"a GET":   {http.MethodGet, "", func(*http.Client, *http.Request) {}},
		"a body that cannot be rewound": {http.MethodPost, "{}", func(_ *http.Client, req *http.Request) {
			pipe, w := io.Pipe()
			go func() { _, _ = io.WriteString(w, "{}"); _ = w.Close() }()
			req.Body, req.GetBody = pipe, nil
		}},
		"a transport that reads ahead": {http.MethodPost, "{}", func(client *http.Client, _ *http.Request) {
			client.Transport = readingAhead{client.Transport}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The server always wins the race: it closes a used connection just as the next request comes.
			var used sync.Map
			var handled atomic.Int32
			url := providerURL(t, func(w http.ResponseWriter, req *http.Request) {
				if _, again := used.LoadOrStore(req.RemoteAddr, true); again {
					hangUpOn(false)(w, req)
				} else if body, _ := io.ReadAll(req.Body); req.URL.Path == "/charge" {
					assert.Equal(t, c.body, string(body))
					handled.Add(1)
				}
			})
			client := *ownHTTPClient(t)
			_, err := engine.DoHTTP(&client, keyedRequest(t.Context(), http.MethodGet, url+"/open", ""))
			require.NoError(t, err)
			time.Sleep(time.Second) // the connection's idle time is what is tested
			req := keyedRequest(t.Context(), c.method, url+"/charge", c.body)
			c.change(&client, req)
			_, err = engine.DoHTTP(&client, req)
			require.NoError(t, err)
			require.EqualValues(t, 1, handled.Load())
		})
	}
}

func TestDoHTTPSendsARefusedStreamAgain(t *testing.T) {
	t.Parallel()
	client := ownHTTP2Client(t)
	for method, body := range map[string]string{http.MethodPost: "{}", http.MethodPut: "", http.MethodDelete: ""} {
		var copies atomic.Int32
		_, err := engine.DoHTTP(client, keyedRequest(t.Context(), method, resettingURL(t, codeRefusedStream, &copies), body))
		require.NoError(t, err)
		require.EqualValues(t, 2, copies.Load())
	}

	req := keyedRequest(t.Context(), http.MethodPost, resettingURL(t, codeRefusedStream, new(atomic.Int32)), "{}")
	req.GetBody = nil
	_, err := engine.DoHTTP(client, req)
	class, _ := retry.Classify(err)
	require.Equal(t, retry.NotApplied, class, "a body that cannot be rewound waits for the next attempt: %v", err)
	require.False(t, retry.Denies(err))
}

const nginxConfig = `
	daemon off; master_process off; pid nginx.pid; error_log stderr;
	events {}
	http {
		client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
		log_format paths $uri;
		access_log access.log paths;
		server { listen unix:%s %s }
	}`

// startNginx returns a client that reaches a real nginx with these settings for its server, which go on
// from its listen line. Stop returns the paths that it served.
func startNginx(t *testing.T, settings string) (client *http.Client, stop func() []string) {
	t.Helper()
	program := pgtest.Program(t, "nginx")
	dir, err := os.MkdirTemp("", "nginx") //nolint:usetesting // a socket's path must be short
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, socket, settings), 0o600))
	cmd := exec.CommandContext(t.Context(), program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	wait := sync.OnceValue(cmd.Wait)
	t.Cleanup(func() { _ = wait() })

	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(strings.HasPrefix(settings, "http2"))
	transport.Protocols.SetHTTP1(!transport.Protocols.UnencryptedHTTP2())
	transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	t.Cleanup(transport.CloseIdleConnections)
	require.Eventually(t, func() bool {
		conn, err := transport.DialContext(t.Context(), "", "")
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond)
	return &http.Client{Transport: transport}, func() []string {
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		require.NoError(t, wait())
		log, err := os.ReadFile(filepath.Join(dir, "access.log"))
		require.NoError(t, err)
		return strings.Fields(string(log))
	}
}

func TestNoCallIsLeftUnknownWhenNginxEndsItsHTTP2Connections(t *testing.T) {
	t.Parallel()
	client, stop := startNginx(t, "http2; keepalive_requests 100; return 204;")
	const callers, callsEach = 64, 16
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() {
			for call := range callsEach {
				var err error
				for class := retry.NotApplied; class == retry.NotApplied && t.Context().Err() == nil; class, _ = retry.Classify(err) {
					_, err = engine.DoHTTP(client, keyedRequest(t.Context(), http.MethodPost, "http://localhost/"+strconv.Itoa(caller*callsEach+call), "{}"[:call%2*2]))
				}
				assert.NoError(t, err)
			}
		})
	}
	wg.Wait()
	served := stop()
	slices.Sort(served)
	require.Equal(t, []int{callers * callsEach, callers * callsEach}, []int{len(served), len(slices.Compact(served))}, "each was served once")
}

func TestNoCallIsLeftUnknownWhenNginxClosesIdleConnections(t *testing.T) {
	t.Parallel()
	client, stop := startNginx(t, "; keepalive_timeout 1s; return 204;")
	const callers, callsEach = 32, 4
	var wg sync.WaitGroup
	for caller := range callers {
		own := &http.Client{Transport: client.Transport.(*http.Transport).Clone()} //nolint:forcetypeassert // startNginx made it
		wg.Go(func() {
			defer own.CloseIdleConnections()
			for call := range callsEach {
				_, err := engine.DoHTTP(own, keyedRequest(t.Context(), http.MethodPost, "http://localhost/", "{}"[:call%2*2]))
				assert.NoError(t, err)
				time.Sleep(time.Second + time.Duration(caller-callers/2)*100*time.Microsecond) // just as it closes
			}
		})
	}
	wg.Wait()
	require.Len(t, stop(), callers*callsEach)
}

func TestNginxsRequestsToComeBackLaterAreRetried(t *testing.T) {
	t.Parallel()
	client, _ := startNginx(t, `;
		location /misdirected { return 421; }
		location /forbidden { return 403; }
		location /throttled { add_header Retry-After 7 always; return 403; }
		location /large { add_header Retry-After 7 always; return 413; }
		location /busy { add_header Retry-After 2000000000 always; return 429; }`)
	type verdict struct {
		class retry.Class
		after time.Duration
	}
	for path, want := range map[string]verdict{
		"misdirected": {retry.NotApplied, 0}, "forbidden": {retry.Permanent, 0}, "throttled": {retry.NotApplied, 7 * time.Second},
		"large": {retry.NotApplied, 7 * time.Second}, "busy": {retry.NotApplied, 24 * time.Hour},
	} {
		_, err := engine.DoHTTP(client, keyedRequest(t.Context(), http.MethodPost, "http://localhost/"+path, "{}"))
		class, after := retry.Classify(err)
		require.Equal(t, want, verdict{class, after}, path)
	}
}
