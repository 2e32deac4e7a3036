//go:build unix

package chaos

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/migrations"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestMain(m *testing.M) {
	if providerURL := os.Getenv(providerVariable); providerURL != "" {
		beShop(providerURL)
	}
	pgtest.Main(m)
}

// world is a database, a provider, some workers, and the people around them.
type world struct {
	t      *testing.T
	ctx    context.Context
	url    string
	schema pg.Schema
	pool   *pgxpool.Pool
	client *engine.Engine

	provider    *provider
	providerURL string
	program     string // a build of these tests, to run as the workers
	lease       time.Duration
	patience    time.Duration // how long nothing may finish before the world is stuck
	unattended  bool          // no person is on call
	background  sync.WaitGroup
	voids       atomic.Int64 // that readers of streams have seen

	mu       sync.Mutex
	promises promises
	frozen   map[int]bool // the processes that were ever stopped
	mishaps  []string     // what a worker did that no fault explains
	revived  int          // runs that crashes had blocked
}

// newWorld makes a world in a schema of the package's database.
func newWorld(t *testing.T, seed uint64) *world {
	t.Helper()
	pool := pgtest.Pool(t)
	w := populate(t, seed, pgtest.URL(), pool, pg.Schema(pgtest.Schema(t, pool)))
	w.background.Go(w.operate)
	return w
}

// newWorldOnOwnServer makes a world whose Postgres may be restarted.
func newWorldOnOwnServer(t *testing.T, seed uint64) (*world, *localpg.Server) {
	t.Helper()
	server, err := localpg.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	pool := pgtest.PoolAt(t, server.URL())
	require.NoError(t, migrations.Apply(t.Context(), pool, migrations.Config{}))
	w := populate(t, seed, server.URL(), pool, pg.DefaultSchema)
	w.background.Go(w.operate)
	require.Equal(t, "on on", value[string](w, `SELECT current_setting('fsync') || ' ' || current_setting('synchronous_commit')`))
	return w, server
}

func populate(t *testing.T, seed uint64, url string, pool *pgxpool.Pool, schema pg.Schema) *world {
	t.Helper()
	w := &world{
		t: t, ctx: t.Context(), url: url, schema: schema, pool: pool, program: os.Args[0], lease: 2 * time.Second, patience: *patience,
		provider: &provider{seed: seed, lossy: true, ledger: map[string][]line{}}, frozen: map[int]bool{},
	}
	server := httptest.NewServer(w.provider)
	t.Cleanup(server.Close)
	w.providerURL, w.client = server.URL, w.clientOn(pool)
	w.exec(shopSQL)
	t.Cleanup(w.background.Wait)
	return w
}

func (w *world) clientOn(pool *pgxpool.Pool) *engine.Engine {
	e, err := engine.New(pool, engine.Config{Schema: string(w.schema)})
	require.NoError(w.t, err)
	w.t.Cleanup(func() { _ = testenv.Interrupt(e) })
	return e
}

// insist repeats what is safe to repeat through any outage. It gives up only when the test ends or an error lasts.
func (w *world) insist(try func(ctx context.Context) error) (err error) {
	for began := time.Now(); w.ctx.Err() == nil && time.Since(began) < 2*time.Minute; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(w.ctx, 30*time.Second)
		err = try(ctx)
		if cancel(); err == nil {
			return nil
		}
	}
	return cmp.Or(err, w.ctx.Err())
}

func (w *world) exec(statement string, args ...any) {
	w.t.Helper()
	require.NoError(w.t, second(w.pool.Exec(w.ctx, w.schema.SQL(statement), args...)))
}

func value[T any](w *world, statement string, args ...any) (v T) {
	w.t.Helper()
	require.NoError(w.t, w.insist(func(ctx context.Context) error {
		return w.pool.QueryRow(ctx, w.schema.SQL(statement), args...).Scan(&v)
	}))
	return v
}

// pause sleeps, and reports whether the test is still going.
func (w *world) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-w.ctx.Done():
		return false
	}
}

func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	for began := time.Now(); !holds(); w.pause(10 * time.Millisecond) {
		require.Less(w.t, time.Since(began), w.patience, "gave up waiting until "+what)
	}
}

func (w *world) mishap(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mishaps = append(w.mishaps, fmt.Sprintf(format, args...))
}

const unfinishedSQL = `
	SELECT (SELECT count(*) FROM towpath.runs WHERE status IN ('pending', 'running', 'waiting', 'blocked'))
	     + (SELECT count(*) FROM towpath.effects WHERE status IN ('pending', 'held', 'running', 'retrying', 'unknown', 'compensating'))
	     + (SELECT count(*) FROM towpath.plan WHERE finished_at IS NULL)`

const finishedSQL = `
	SELECT (SELECT count(finished_at) FROM towpath.run) + (SELECT count(finished_at) FROM towpath.effect) + (SELECT count(finished_at) FROM towpath.plan)`

// settle waits until nothing is unfinished, or until work has stopped finishing.
// The unfinished count cannot show the latter, since it rises for as long as orders start more than they finish.
func (w *world) settle() {
	most, since := 0, time.Now()
	for {
		left := value[int](w, unfinishedSQL)
		if finished := value[int](w, finishedSQL); finished > most {
			most, since = finished, time.Now()
		}
		if left == 0 || time.Since(since) > w.patience || !w.pauseFor(left) {
			return
		}
	}
}

// pauseFor sleeps between two counts, and for longer the more work is left.
func (w *world) pauseFor(left int) bool {
	return w.pause(50*time.Millisecond + time.Duration(left)*time.Millisecond/4)
}

// drain waits until a count is down to a level. It reports false once it has stopped falling.
func (w *world) drain(level int, count func() int) bool {
	least, since := math.MaxInt, time.Now()
	for {
		left := count()
		if left < least {
			least, since = left, time.Now()
		}
		if left <= level || time.Since(since) > w.patience || !w.pauseFor(left) {
			return left <= level
		}
	}
}

// operate is the person on call. They look up a plan's unknown step once its call can
// no longer be on its way, and retry a run that ten crashes in a row have blocked.
func (w *world) operate() {
	type step struct {
		key     string
		attempt int
	}
	seen, desk := map[step]time.Time{}, testenv.Trusting(w.client)
	for w.pause(250 * time.Millisecond) {
		// An error is an outage, and the next round tries again.
		ctx, cancel := context.WithTimeout(w.ctx, 10*time.Second)
		unknown, _, _ := w.client.ListPlans(ctx, engine.PlanFilter{Statuses: []checkpoint.Status{checkpoint.Unknown}})
		for _, p := range unknown {
			s := step{p.IdempotencyKey, p.Attempt}
			if seen[s].IsZero() {
				seen[s] = time.Now()
			}
			r := testenv.Resolution("", reconcile.NotApplied, "")
			if r.PlanID, r.Step, r.Attempt = p.ID, p.Done, p.Attempt; time.Since(seen[s]) < callTimeout+providerLag {
				continue
			}
			if w.provider.lookUp(s.key, s.attempt) {
				r.Outcome, r.Result = reconcile.Succeeded, []byte(`""`)
			}
			_, _ = desk.ResolvePlan(ctx, r)
		}
		blocked, _, _ := w.client.ListRuns(ctx, engine.RunFilter{Statuses: []engine.RunStatus{engine.RunBlocked}})
		for _, run := range blocked {
			if strings.Contains(run.Error.Message, "times in a row with no progress") && w.client.RetryRun(ctx, run.ID) == nil {
				w.mu.Lock()
				w.revived++
				w.mu.Unlock()
			}
		}
		cancel()
	}
}
