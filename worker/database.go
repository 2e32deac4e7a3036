package worker

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/internal/pg"
)

// With River's two, the lease's and the two listeners, a worker has ten connections
// at most. So eight workers leave a stock server's 100 room for the application.
const defaultPoolSize = 5

// connect opens a pool with the settings that the URL gives, and a worker's defaults for the rest.
func connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	pool, err := pg.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	config := pool.Config()
	pool.Close()
	// The pool's own parser has removed its settings by now. This one keeps them.
	plain, err := pgconn.ParseConfig(config.ConnString())
	unset := func(setting string) bool { return err != nil || plain.RuntimeParams[setting] == "" }
	if unset("pool_max_conns") {
		config.MaxConns = max(defaultPoolSize, config.MinConns, config.MinIdleConns)
	}
	if unset("pool_max_conn_idle_time") {
		config.MaxConnIdleTime = pg.CloseIdleAfter
	}
	if unset("pool_health_check_period") {
		config.HealthCheckPeriod = pg.CheckIdleEvery
	}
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
