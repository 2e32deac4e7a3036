package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// moveAway replaces the engine's pool with one that goes through a proxy, which adds a delay each way.
func (db *database) moveAway(ctx context.Context, delay time.Duration) (undo func(), err error) {
	address, err := url.Parse(db.url)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := db.observer.Config()
	p := &proxy{delay: delay}
	p.network, p.address = pgconn.NetworkAddress(server.Host, server.Port)
	go p.serve(ctx, listener)

	address.Host = listener.Addr().String()
	far, err := newPool(ctx, address.String(), nil)
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	near := db.pool
	db.pool = far
	undo = func() {
		db.pool = near
		far.Close()
		_ = listener.Close()
	}
	if err := db.checkDistance(ctx, 2*delay); err != nil {
		undo()
		return nil, err
	}
	return undo, nil
}

func (db *database) checkDistance(ctx context.Context, roundTrip time.Duration) error {
	ms, err := medianOf(50, func(int) (time.Duration, error) {
		began := time.Now()
		err := db.pool.Ping(ctx)
		return time.Since(began), err
	})
	if err != nil {
		return err
	}
	progress("A ping through the proxy takes %s ms", figure(ms))
	if ms < millis(roundTrip) {
		return fmt.Errorf("the pool does not go through the proxy: a ping takes under %s", roundTrip)
	}
	return nil
}

// proxy delays bytes as distance does: it goes on reading while earlier ones are on their way.
type proxy struct {
	network, address string
	delay            time.Duration
}

func (p *proxy) serve(ctx context.Context, listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			server, err := new(net.Dialer).DialContext(ctx, p.network, p.address)
			if err != nil {
				return
			}
			var both sync.WaitGroup
			both.Go(func() { p.forward(server, client) })
			both.Go(func() { p.forward(client, server) })
			both.Wait()
		}()
	}
}

// forward copies until from ends, and then closes to.
func (p *proxy) forward(to, from net.Conn) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	onTheWay := make(chan chunk, 1024)
	go func() {
		defer close(onTheWay)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			onTheWay <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(p.delay)}
		}
	}()
	for c := range onTheWay {
		time.Sleep(time.Until(c.due))
		_, _ = to.Write(c.data) // if it is broken, the other direction ends and closes from
	}
	_ = to.Close()
}
