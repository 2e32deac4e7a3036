package worker

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/internal/pg"
)

// pgx's default of four connections on a small machine would leave three for
// all TxSteps. With this, five workers still fit in a stock server's 100.
const defaultPoolSize = 13

// connect opens a pool of the size that the URL sets, or else the default.
func connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	pool, err := pg.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	config := pool.Config()
	// The pool's own parser has removed the setting by now. This one keeps it.
	if plain, err := pgconn.ParseConfig(config.ConnString()); err == nil && plain.RuntimeParams["pool_max_conns"] != "" {
		return pool, nil
	}
	pool.Close()
	config.MaxConns = max(defaultPoolSize, config.MinConns, config.MinIdleConns)
	return pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
}

// closePool does not wait long for a connection that an abandoned step still holds.
func closePool(pool *pgxpool.Pool) {
	closed := make(chan struct{})
	go func() {
		pool.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
}
