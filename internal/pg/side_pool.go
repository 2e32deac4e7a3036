package pg

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The pools that Towpath opens give back what a burst made them open. pgx would keep it for half an hour.
const (
	CloseIdleAfter = 10 * time.Second
	CheckIdleEvery = 5 * time.Second
)

// SidePool returns a small pool like the application's, for a library whose statements Towpath does not send
// itself. Its sessions run the given SET statements, unless a pooler shares them. With none given, they are left as they are.
//
// As on Towpath's own connections, a frozen process keeps no lock there for longer than the idle limit.
func (db *DB) SidePool(size int32, settings string) (*pgxpool.Pool, error) {
	cfg := db.Pool.Config()
	cfg.MaxConns, cfg.MinConns, cfg.MinIdleConns = min(size, cfg.MaxConns), 0, 0
	cfg.MaxConnIdleTime, cfg.HealthCheckPeriod = min(cfg.MaxConnIdleTime, CloseIdleAfter), min(cfg.HealthCheckPeriod, CheckIdleEvery)
	cfg.ConnConfig.OnNotification = nil // with a hook, pgx keeps no notification for WaitForNotification

	tracers := []pgx.QueryTracer{beginTracer{db}}
	if theirs := cfg.ConnConfig.Tracer; theirs != nil {
		tracers = append(tracers, theirs)
	}
	cfg.ConnConfig.Tracer = multitracer.New(tracers...)

	if settings != "" {
		cfg.AfterConnect = db.applySettings(cfg.AfterConnect, settings)
	} else if cfg.ConnConfig.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		// A statement with no name is planned each time, so no plan outlives the small table that it was made for.
		cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	db.demotion.add(pool)
	return pool, err
}

type connectHook = func(context.Context, *pgx.Conn) error

func (db *DB) applySettings(first connectHook, settings string) connectHook {
	// See LimitSending.
	settings += fmt.Sprintf(`; SELECT set_config('tcp_user_timeout', '%d', false) WHERE version() LIKE '%%linux%%'`, db.idleLimit.Milliseconds())
	return func(ctx context.Context, conn *pgx.Conn) error {
		if first != nil {
			if err := first(ctx, conn); err != nil {
				return err
			}
		}
		pooler, err := db.Pooler(ctx)
		if err != nil || pooler.SharesSessions {
			return err
		}
		_, err = conn.Exec(ctx, settings)
		return err
	}
}

// beginTracer gives each transaction the settings of Towpath's own. Those last for that
// transaction only, so they work behind a pooler too. A tracer is pgx's only hook for this.
type beginTracer struct{ db *DB }

func (beginTracer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (t beginTracer) TraceQueryEnd(ctx context.Context, conn *pgx.Conn, query pgx.TraceQueryEndData) {
	t.db.ReplaceIfDemoted(query.Err)
	if query.Err == nil && query.CommandTag.String() == "BEGIN" {
		// If this fails, so does the transaction's next statement.
		_ = conn.PgConn().Exec(ctx, `SET TRANSACTION `+t.db.transactionSettings()).Close()
	}
}
