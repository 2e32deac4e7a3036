//go:build unix

package chaos

import (
	"errors"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

// serveAll has some customers come at once, and returns when they have all left.
func (c counter) serveAll(from, count int, edits ...func(*visit)) {
	var customers sync.WaitGroup
	habits := rand.New(rand.NewPCG(c.provider.seed, uint64(from)))
	for n := range count {
		v := newVisit(habits, from+n)
		for _, edit := range edits {
			edit(&v)
		}
		customers.Go(func() { c.serve(v) })
	}
	customers.Wait()
}

// holdFacts keeps every order in its first TxStep, so that a worker owns each run.
func (w *world) holdFacts() (release func()) {
	conn, err := pgx.Connect(w.ctx, w.url)
	require.NoError(w.t, err)
	require.NoError(w.t, second(conn.Exec(w.ctx, w.schema.SQL(`BEGIN; LOCK towpath.shop_fact IN SHARE MODE`))))
	release = func() { pg.HangUp(conn) }
	w.t.Cleanup(release)
	return release
}

func (w *world) awaitOwned(count int) {
	w.until("a worker has them all", func() bool {
		return value[int](w, `SELECT count(*) FROM towpath.runs WHERE status = 'running'`) == count
	})
}

func staying(v *visit) { v.cancels, v.hesitates, v.dawdle = false, false, 0 }

func TestAWorkerWith250RunsIsKilledAndPostgresRestartsDuringRecovery(t *testing.T) {
	t.Parallel()
	w, server := newWorldOnOwnServer(t, 1)
	w.provider.lossy, w.lease = false, 5*time.Second
	w.holdFacts()
	seat := w.hire(w.url)
	w.ownCounter().serveAll(0, 250, staying, func(v *visit) { v.Labels = 0 })
	w.awaitOwned(250)
	victim := value[string](w, `SELECT min(worker) FROM towpath.runs`)

	// The lock on one run keeps the recovery from ending before the restart.
	pin, err := w.pool.Begin(w.ctx)
	require.NoError(t, err)
	defer pin.Rollback(w.ctx)
	require.NoError(t, second(pin.Exec(w.ctx, `SELECT FROM towpath.run ORDER BY pk DESC LIMIT 1 FOR UPDATE`)))
	require.True(t, seat.end(syscall.SIGKILL))
	w.until("the recovery has begun", func() bool { return value[int](w, `SELECT count(*) FROM towpath.runs WHERE worker = $1`, victim) < 250 })
	require.NoError(t, server.Restart(w.ctx))
	_ = pin.Rollback(w.ctx) // its session is gone

	w.requireNoRuleBroken()
	require.Len(t, w.promises.accepted, 250)
}

func TestAWorkerThatIsFrozenPastItsLeaseWritesNothingStaleAndKeepsRunning(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.provider.lossy = false
	till, release, sleeper := w.ownCounter(), w.holdFacts(), w.hire(w.url)
	till.serveAll(0, 10, staying)
	w.awaitOwned(10)
	name := value[string](w, `SELECT min(worker) FROM towpath.runs`)
	sleeper.awaitWorker()
	thaw := sleeper.freeze()
	release()

	other := w.hire(w.url)
	w.requireNoRuleBroken()
	const historySQL = `SELECT array_agg(h::text ORDER BY h::text) FROM towpath.history h WHERE run_id ~ '^order-\d(/|$)'`
	before := value[[]string](w, historySQL)
	thaw()
	require.NotNil(t, other.freeze(), "so that only the thawed worker can do what follows")

	till.serveAll(100, 5, staying)
	w.requireNoRuleBroken()
	require.Equal(t, before, value[[]string](w, historySQL))
	require.Equal(t, name, value[string](w, `SELECT min(worker) FROM towpath.history WHERE run_id = 'order-100'`))
}

func TestASignalWakesItsRunWhileTheListenConnectionsAreDown(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.provider.lossy = false
	proxy := pgtest.NewProxy(t, w.url)
	w.hire(withParameter(t, proxy.URL(), "application_name", string(w.schema)))
	till := w.ownCounter()
	require.NoError(t, till.place(order{ID: "a", Amount: 1}, true))
	w.until("it waits for nothing but its notes", func() bool {
		return value[bool](w, `SELECT array_agg(status ORDER BY id) = '{waiting,completed}' IS TRUE FROM towpath.runs`)
	})

	proxy.Refuse("LISTEN ")
	// A listener that has been idle shows a ping as its last query, so every connection goes but the lease's.
	require.Positive(t, value[int](w, `
		SELECT count(pg_terminate_backend(pid, 60000)) FROM pg_stat_activity
		WHERE split_part(application_name, ' ', 1) = $1 AND application_name <> $1 || ' lease'`, string(w.schema)))
	require.NoError(t, errors.Join(till.tell("a", 1, true), till.tell("a", 2, true)))
	w.requireNoRuleBroken()
	const listenersSQL = `SELECT count(*) FROM pg_stat_activity WHERE query ILIKE 'LISTEN%' AND strpos(query, $1) > 0`
	require.Zero(t, value[int](w, listenersSQL, string(w.schema)), "nothing but a poll can have found it")
	require.Equal(t, "completed", value[string](w, `SELECT status FROM towpath.runs WHERE id = 'a'`))
}

func TestOrdersAndAKillThroughPgBouncer(t *testing.T) {
	t.Parallel()
	for mode, args := range map[string][]string{"session": nil, "transaction": {"--poll-only"}} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1)
			url := forPooler(t, pgtest.PgBouncer(t, w.url, mode), mode)
			release, seat := w.holdFacts(), w.hire(url, args...)
			stopAudits := w.scheduleAudits()
			w.counterAt(pgtest.PoolAt(t, url)).serveAll(0, 15, func(v *visit) { v.cancels = false })
			w.until("a worker has some", func() bool {
				return value[bool](w, `SELECT EXISTS (SELECT FROM towpath.runs WHERE status = 'running')`)
			})
			require.True(t, seat.end(syscall.SIGKILL))
			release()
			stopAudits()
			w.requireNoRuleBroken()
			require.Len(t, w.promises.accepted, 15)
		})
	}
}
