package pgtest

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
)

// Proxy stands between clients and a database on a loopback port, and fails as networks do.
type Proxy struct {
	url              string
	network, address string
	ctx              context.Context // ends with the test
	wg               sync.WaitGroup

	mu      sync.Mutex
	links   map[*link]struct{}
	flowing chan struct{} // open while the proxy is stalled
	trap    *Trap
	refused atomic.Pointer[[]byte]
}

// NewProxy starts a proxy that lasts until the test ends.
func NewProxy(t testing.TB, databaseURL string) *Proxy {
	t.Helper()
	target, err := pgconn.ParseConfig(databaseURL)
	require.NoError(t, err)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)

	through := url.URL{
		Scheme: "postgres", User: url.UserPassword(target.User, target.Password),
		Host: listener.Addr().String(), Path: "/" + target.Database, RawQuery: "sslmode=disable",
	}
	p := &Proxy{url: through.String(), ctx: t.Context(), links: map[*link]struct{}{}, flowing: make(chan struct{})}
	p.network, p.address = pgconn.NetworkAddress(target.Host, target.Port)
	close(p.flowing)

	var accepting sync.WaitGroup
	accepting.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.connect(client)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		p.Cut()
		p.wg.Wait()
	})
	return p
}

// URL connects through the proxy.
func (p *Proxy) URL() string { return p.url }

// Pool opens a pool through the proxy. It prepares nothing, so that a [Trap] finds
// a statement's text and its arguments in one request.
func (p *Proxy) Pool(t testing.TB) *pgxpool.Pool {
	t.Helper()
	return PoolAt(t, p.url, func(c *pgxpool.Config) { c.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec })
}

// Cut closes every connection. New ones are accepted as before.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.close()
	}
}

// Stall lets nothing through, not even a hang-up, until resume is called or the test ends.
func (p *Proxy) Stall() (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	flowing := make(chan struct{})
	p.flowing = flowing
	return sync.OnceFunc(func() { close(flowing) })
}

// Refuse cuts, from now on, every connection that sends the marker.
func (p *Proxy) Refuse(marker string) { p.refused.Store(new([]byte(marker))) }

// Trap catches one request on its way to the server, and holds it until the test decides its fate.
type Trap struct {
	markers []string
	caught  chan struct{}
	verdict chan bool // whether to deliver the request
	link    *link
}

// Catch sets a trap for the first connection to send the markers in order. It
// catches the request that holds the last of them.
func (p *Proxy) Catch(markers ...string) *Trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &Trap{markers: markers, caught: make(chan struct{}), verdict: make(chan bool, 1)}
	for l := range p.links {
		l.matched = 0
	}
	return p.trap
}

// Disarm takes a trap away, and reports whether that was before it had caught anything.
func (p *Proxy) Disarm(t *Trap) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.trap == t {
		p.trap = nil
	}
	return t.link == nil
}

// Caught is closed once the trap holds a request. The other methods wait for that.
func (t *Trap) Caught() <-chan struct{} { return t.caught }

// Pass lets the request and its answer through.
func (t *Trap) Pass() { t.decide(true) }

// HangUp cuts the client off. The server notices nothing, and the request stays held.
func (t *Trap) HangUp() {
	<-t.caught
	t.link.deaf.Store(true)
	_ = t.link.client.Close()
}

// LoseAnswer has the server carry the request out, and then cuts the client off in place of answering.
func (t *Trap) LoseAnswer() {
	<-t.caught
	t.link.deaf.Store(true)
	t.decide(true)
	<-t.link.done
}

// LoseRequest cuts both sides off, with the request undelivered.
func (t *Trap) LoseRequest() {
	t.decide(false)
	<-t.link.done
}

func (t *Trap) decide(deliver bool) {
	<-t.caught
	t.verdict <- deliver
}

// link is one client's connection, and the server's that goes with it.
type link struct {
	client, server net.Conn

	matched int         // how many of the trap's markers it has sent; the proxy's lock guards it
	deaf    atomic.Bool // answers are thrown away, and the first whole one ends the link
	done    chan struct{}
}

func (l *link) close() {
	_ = l.client.Close()
	_ = l.server.Close()
}

func (p *Proxy) connect(client net.Conn) {
	server, err := new(net.Dialer).DialContext(context.WithoutCancel(p.ctx), p.network, p.address)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server, done: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.links[l] = struct{}{}
	p.wg.Go(func() { p.requests(l) })
	p.wg.Go(func() { p.answers(l) })
}

func (p *Proxy) requests(l *link) {
	for buf := make([]byte, 64<<10); ; {
		request, ok := p.read(l.client, buf)
		if marker := p.refused.Load(); marker != nil && bytes.Contains(request, *marker) {
			ok = false
		}
		if trap := p.match(l, request); trap != nil {
			select {
			case ok = <-trap.verdict:
			case <-p.ctx.Done():
				ok = false
			}
		}
		if !ok || !write(l.server, request) {
			l.close()
			return
		}
		if l.deaf.Load() {
			return
		}
	}
}

func (p *Proxy) answers(l *link) {
	defer func() {
		l.close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
		close(l.done)
	}()
	const readyForQuery = "Z\x00\x00\x00\x05"
	for buf := make([]byte, 64<<10); ; {
		switch answer, ok := p.read(l.server, buf); {
		case !ok:
			return
		case l.deaf.Load():
			if bytes.Contains(answer, []byte(readyForQuery)) {
				return
			}
		case !write(l.client, answer):
			return
		}
	}
}

func (p *Proxy) read(from net.Conn, buf []byte) ([]byte, bool) {
	n, err := from.Read(buf)
	p.mu.Lock()
	flowing := p.flowing
	p.mu.Unlock()
	select {
	case <-flowing:
	case <-p.ctx.Done():
	}
	return buf[:n], err == nil
}

func write(to net.Conn, data []byte) bool {
	_, err := to.Write(data)
	return err == nil
}

// match returns the trap that a request springs, if any.
func (p *Proxy) match(l *link, request []byte) *Trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	trap := p.trap
	for trap != nil && bytes.Contains(request, []byte(trap.markers[l.matched])) {
		if l.matched++; l.matched == len(trap.markers) {
			p.trap, trap.link = nil, l
			close(trap.caught)
			return trap
		}
	}
	return nil
}
