//go:build unix

package breaks

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestMain(m *testing.M) {
	if providerURL := os.Getenv(providerVariable); providerURL != "" {
		beShop(providerURL)
	}
	goleak.VerifyTestMain(m)
}

// world is a cluster, a provider, some workers, and the application's client.
type world struct {
	t        *testing.T
	ctx      context.Context
	cluster  *pgtest.Cluster
	provider *provider
	pool     *pgxpool.Pool
	client   *engine.Engine
	workers  []*process
}

func newWorld(t *testing.T) *world {
	t.Helper()
	return newWorldWith(t, newProvider(t))
}

func newWorldWith(t *testing.T, p *provider) *world {
	t.Helper()
	w := &world{t: t, ctx: t.Context(), cluster: pgtest.NewCluster(t), provider: p}
	w.pool = pgtest.PoolAt(t, w.cluster.URL()+poolParameter)
	w.client = w.engineOn(w.pool)
	return w
}

func (w *world) engineOn(pool *pgxpool.Pool) *engine.Engine {
	e, err := engine.New(pool, engine.Config{})
	require.NoError(w.t, err)
	w.t.Cleanup(func() { _ = testenv.Interrupt(e) })
	return e
}

// strike has an outage happen. The doomed workers are killed while the database is
// away, and others take their places once it is back. First is as in [pgtest.Outage.End].
func (w *world) strike(outage *pgtest.Outage, first ...func(url string)) {
	outage.Begin()
	killed := w.killDoomed()
	outage.End(first...)
	w.pool.Reset()
	for range killed {
		w.hire(survives)
	}
}

// ageSignsOfLife makes a restored copy look ten minutes old. With no worker to
// bear witness, only its age tells a base backup from a crash.
func (w *world) ageSignsOfLife(url string) {
	conn, err := pgx.Connect(w.ctx, url)
	require.NoError(w.t, err)
	defer conn.Close(w.ctx)
	require.NoError(w.t, second(conn.Exec(w.ctx, `
		ALTER TABLE towpath.worker_lease DISABLE TRIGGER USER;
		UPDATE towpath.worker_lease SET expires_at = expires_at - interval '10 min', renewed_at = renewed_at - interval '10 min';
		ALTER TABLE towpath.worker_lease ENABLE TRIGGER USER;
		UPDATE towpath.server SET alive_at = alive_at - interval '10 min'`)))
}

func column[T any](w *world, query string, args ...any) []T {
	w.t.Helper()
	rows, err := w.pool.Query(w.ctx, query, args...)
	require.NoError(w.t, err)
	all, err := pgx.CollectRows(rows, pgx.RowTo[T])
	require.NoError(w.t, err)
	return all
}

func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	w.untilNone(what, func() []string {
		if holds() {
			return nil
		}
		return []string{"it does not hold"}
	})
}

// untilNone waits until a list of what is amiss is empty.
func (w *world) untilNone(what string, amiss func() []string) {
	w.t.Helper()
	for began := time.Now(); ; time.Sleep(min(50*time.Millisecond+time.Since(began)/5, time.Second)) {
		left := amiss()
		if len(left) == 0 {
			return
		}
		if time.Since(began) > patience {
			w.t.Fatalf("gave up waiting until %s: %s", what, some(left))
		}
	}
}

func (w *world) awaitHeld(g *gate, calls int) {
	w.t.Helper()
	w.until("the calls are at the gate", func() bool { return g.waiting.Load() == int64(calls) })
}
