package pgtest

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// address is a loopback port that can be pointed at one server after another, as a host name is in a failover.
type address struct {
	host string

	mu     sync.Mutex
	target string // empty while it leads nowhere
	open   map[net.Conn]struct{}
	wg     sync.WaitGroup
}

func newAddress(t testing.TB) *address {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	a := &address{host: listener.Addr().String(), open: map[net.Conn]struct{}{}}
	a.wg.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			a.connect(client)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		a.disconnect()
		a.wg.Wait()
	})
	return a
}

// pointAt sends new connections to a server.
func (a *address) pointAt(server *url.URL) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.target = server.Host
}

// disconnect closes every connection, and hangs up on new ones.
func (a *address) disconnect() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.target = ""
	for conn := range a.open {
		_ = conn.Close()
	}
}

// connect dials under the lock, so that no connection to the old server slips past a disconnect.
func (a *address) connect(client net.Conn) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.target == "" {
		_ = client.Close()
		return
	}
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", a.target)
	if err != nil {
		_ = client.Close()
		return
	}
	a.open[client], a.open[server] = struct{}{}, struct{}{}
	a.wg.Go(func() { a.forward(client, server) })
	a.wg.Go(func() { a.forward(server, client) })
}

func (a *address) forward(from, to net.Conn) {
	_, _ = io.Copy(to, from) // however it ends, the connection is over
	_, _ = from.Close(), to.Close()
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.open, from)
}
