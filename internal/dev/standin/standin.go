// Package standin holds what the stand-ins for providers have in common. They
// run on the loopback address, for certification, tests and examples.
package standin

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/adapters/adaptertest"
)

// The scenarios that the stand-ins know beyond the suite's.
const (
	CutRequest adaptertest.Scenario = "cut_request" // the connection closes before the call is carried out
	CutReply   adaptertest.Scenario = "cut_reply"   // it closes partway through the answer
)

// Book is a stand-in's script, and its record of what it did. Both go by a call's key.
type Book struct {
	mu      sync.Mutex
	next    map[string][]adaptertest.Scenario
	tallies map[string]tally
}

type tally struct{ received, applied int }

// Any is the key of a script for whichever calls come next.
const Any = ""

// Script says how the next calls with a key are met. Those after them are accepted.
func (b *Book) Script(key string, scenarios ...adaptertest.Scenario) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == nil {
		b.next = map[string][]adaptertest.Scenario{}
	}
	b.next[key] = scenarios
}

// Receive counts a call, and returns how to meet it.
func (b *Book) Receive(key string) adaptertest.Scenario {
	b.count(key, tally{received: 1})
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range []string{key, Any} {
		if script := b.next[key]; len(script) > 0 {
			b.next[key] = script[1:]
			return script[0]
		}
	}
	return adaptertest.Accept
}

// Applied counts a call as carried out.
func (b *Book) Applied(key string) { b.count(key, tally{applied: 1}) }

func (b *Book) count(key string, add tally) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tallies == nil {
		b.tallies = map[string]tally{}
	}
	for _, key := range []string{key, Any} {
		b.tallies[key] = tally{b.tallies[key].received + add.received, b.tallies[key].applied + add.applied}
	}
}

// Count says how many calls with a key, or with Any, have arrived and been carried out.
func (b *Book) Count(key string) (received, applied int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.tallies[key].received, b.tallies[key].applied
}

// Listen binds a free port on the loopback address.
func Listen() (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
}

// Server is an HTTP server.
type Server struct {
	URL string

	server *http.Server
	ended  chan struct{}
}

// Serve starts a Server.
func Serve(handler http.Handler) (*Server, error) {
	listener, err := Listen()
	if err != nil {
		return nil, err
	}
	s := &Server{
		URL: "http://" + listener.Addr().String(), ended: make(chan struct{}),
		server: &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute},
	}
	go func() {
		defer close(s.ended)
		_ = s.server.Serve(listener)
	}()
	return s, nil
}

// Close stops the server, and cuts its connections.
func (s *Server) Close() {
	_ = s.server.Close()
	<-s.ended
}

// Answer sends the answer to a call that was carried out, as far as the scenario lets it get.
func Answer(w http.ResponseWriter, r *http.Request, scenario adaptertest.Scenario, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	switch scenario {
	case adaptertest.Hang:
		<-r.Context().Done()
	case CutReply:
		w.WriteHeader(status)
		_, _ = w.Write(body[:len(body)/2])
		_ = http.NewResponseController(w).Flush()
	case adaptertest.LoseReply:
	default:
		w.WriteHeader(status)
		_, _ = w.Write(body)
		return
	}
	Cut()
}

// Cut closes the connection of the request that is being served.
func Cut() { panic(http.ErrAbortHandler) }

// NewSigningSecret returns a secret in the form of Standard Webhooks, which Stripe accepts too.
func NewSigningSecret() string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text()))
}
