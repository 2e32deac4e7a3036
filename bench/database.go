package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/internal/dev/localpg"
)

const poolSize = 8

// database is one trial's. The engine has the pool, and the benchmark looks on through a connection of its own.
type database struct {
	url      string
	pool     *pgxpool.Pool
	observer *pgx.Conn
}

// durableVersion refuses a server that would flatter everybody.
func (b *bench) durableVersion(ctx context.Context) (version string, err error) {
	conn, err := pgx.Connect(ctx, b.server)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	var durable bool
	err = conn.QueryRow(ctx, `SELECT current_setting('server_version'),
		current_setting('fsync') = 'on' AND current_setting('synchronous_commit') = 'on'`).Scan(&version, &durable)
	if err == nil && !durable {
		err = errors.New("turn on the server's fsync and synchronous_commit")
	}
	return version, err
}

// withServer runs fn against a throwaway server with these settings, whatever DATABASE_URL says.
func (b *bench) withServer(ctx context.Context, fn func() error, settings ...string) (err error) {
	server, err := localpg.Start(ctx, settings...)
	if err != nil {
		return err
	}
	usual := b.server
	defer func() {
		b.server = usual
		err = errors.Join(err, server.Stop())
	}()
	b.server = server.URL()
	return fn()
}

// withDatabase gives fn an empty database, just after a checkpoint, and drops it afterwards.
func (b *bench) withDatabase(ctx context.Context, fn func(*database) error) (err error) {
	address, err := url.Parse(b.server)
	if err != nil || address.Scheme == "" {
		return errors.New("give DATABASE_URL as a URL")
	}
	admin, err := pgx.Connect(ctx, b.server)
	if err != nil {
		return err
	}
	defer admin.Close(ctx)
	name := "bench_" + strings.ToLower(rand.Text())
	if _, err := admin.Exec(ctx, "CREATE DATABASE "+name); err != nil {
		return err
	}
	defer func() {
		_, dropErr := admin.Exec(context.WithoutCancel(ctx), "DROP DATABASE "+name+" WITH (FORCE)")
		err = errors.Join(err, dropErr)
	}()
	if _, err := admin.Exec(ctx, "CHECKPOINT"); err != nil {
		return err
	}

	address.Path = "/" + name
	db := &database{url: address.String()}
	if db.pool, err = newPool(ctx, db.url, nil); err != nil {
		return err
	}
	defer db.pool.Close()
	if db.observer, err = pgx.Connect(ctx, db.url); err != nil {
		return err
	}
	defer db.observer.Close(ctx)
	if _, err := db.observer.Exec(ctx, `SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
		CREATE TABLE orders (id text PRIMARY KEY, seed integer NOT NULL)`); err != nil {
		return err
	}
	return fn(db)
}

func newPool(ctx context.Context, url string, tracer pgx.QueryTracer) (*pgxpool.Pool, error) {
	cfg, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	cfg.MaxConns, cfg.ConnConfig.Tracer = poolSize, tracer
	return pgxpool.NewWithConfig(ctx, cfg)
}

// awaitNone returns once a query finds no row. It adds about a hundredth to the time that it waits.
func (db *database) awaitNone(ctx context.Context, query string, args ...any) error {
	for began := time.Now(); ; time.Sleep(max(2*time.Millisecond, time.Since(began)/50)) {
		var some bool
		if err := db.observer.QueryRow(ctx, "SELECT EXISTS ("+query+")", args...).Scan(&some); err != nil || !some {
			return err
		}
	}
}

// expect checks a query's count.
func (db *database) expect(ctx context.Context, want int, query string, args ...any) error {
	var got int
	err := db.observer.QueryRow(ctx, query, args...).Scan(&got)
	if err == nil && got != want {
		err = fmt.Errorf("got %d, not %d, from %s", got, want, query)
	}
	return err
}
