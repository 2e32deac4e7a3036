package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/migrations"
)

// ForExample gives an Example function, which has no testing.T, an engine on a
// schema of its own. The engine is not started. It panics if anything fails.
func ForExample() (pool *pgxpool.Pool, e *engine.Engine, stop func()) {
	ctx, schema := context.Background(), "example_"+strings.ToLower(rand.Text()[:16])
	pool, err := pgxpool.New(ctx, pgtest.URL())
	if err == nil {
		err = migrations.Apply(ctx, pool, migrations.Config{Schema: schema})
	}
	if err == nil {
		e, err = engine.New(pool, engine.Config{Schema: schema})
	}
	if err != nil {
		panic(err)
	}
	return pool, e, func() {
		defer pool.Close()
		if err := errors.Join(e.Stop(ctx), pg.DropSchema(ctx, pool, schema)); err != nil {
			panic(err)
		}
	}
}
