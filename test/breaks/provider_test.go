//go:build unix

package breaks

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// provider carries out every call that reaches it, whatever its key.
type provider struct {
	url string

	mu       sync.Mutex
	keys     map[string][]string // of each call, by what it paid for
	receipts map[string]string   // the first, by key
	lookedUp []string            // what a Check has asked about
	gates    map[string]*gate    // by prefix
}

// A gate holds back the answers to calls, which have been carried out by then.
type gate struct {
	waiting atomic.Int64
	opened  chan struct{}
}

func (g *gate) open() { close(g.opened) }

func newProvider(t *testing.T) *provider {
	p := &provider{keys: map[string][]string{}, receipts: map[string]string{}, gates: map[string]*gate{}}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

// receipt is the answer to the nth call that pays for something.
func receipt(what string, n int) string { return fmt.Sprintf("%s #%d", what, n) }

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, g := p.take(r.URL.Path, r.FormValue("what"), r.FormValue("key"))
	if g != nil {
		g.waiting.Add(1)
		defer g.waiting.Add(-1)
		select {
		case <-g.opened:
		case <-r.Context().Done():
		}
	}
	_, _ = io.WriteString(w, answer)
}

func (p *provider) take(path, what, key string) (answer string, held *gate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch path {
	case "/find":
		p.lookedUp = append(p.lookedUp, what)
		return p.receipts[key], nil
	case "/echo":
		answer = what
	case "/pay":
		p.keys[what] = append(p.keys[what], key)
		if answer = receipt(what, len(p.keys[what])); p.receipts[key] == "" {
			p.receipts[key] = answer
		}
	}
	for prefix, g := range p.gates {
		if strings.HasPrefix(what, prefix) {
			held = g
		}
	}
	return answer, held
}

// hold puts a gate before the answers to all that begins with a prefix.
func (p *provider) hold(prefix string) *gate {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gates[prefix] = &gate{opened: make(chan struct{})}
	return p.gates[prefix]
}

// ledger returns the key of each call so far, by what it paid for.
func (p *provider) ledger() map[string][]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.keys)
}

// receiptFor is empty if no call had the key.
func (p *provider) receiptFor(key string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.receipts[key]
}

func (p *provider) lookUps() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.lookedUp)
}
