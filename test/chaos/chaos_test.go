//go:build unix

package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/dev/localpg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

var (
	seeds      = flag.String("seeds", "1", "the seeds of the rounds, joined by commas")
	orderCount = flag.Int("orders", 100, "how many orders a round has")
	faultCount = flag.Int("faults", 14, "how many faults strike in a round")
	patience   = flag.Duration("patience", 90*time.Second, "how long nothing may finish before work counts as stuck")
	pooler     = flag.String("pgbouncer", "", "put PgBouncer in front of Postgres, in session or transaction mode")
	showLogs   = flag.Bool("logs", false, "show the workers' logs")
)

// Customers wait while this many orders are open, so that faults strike a moving system and not a backlog.
const mostOpen = 600

const openOrdersSQL = `SELECT count(*) FROM towpath.runs WHERE workflow = 'fulfil' AND status IN ('pending', 'running', 'waiting')`

// forSeeds plays a round for each of the seeds.
func forSeeds(t *testing.T, round func(t *testing.T, seed uint64)) {
	for text := range strings.SplitSeq(*seeds, ",") {
		seed, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
		require.NoError(t, err)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { round(t, seed) })
	}
}

func TestOrdersSurviveFaults(t *testing.T) {
	t.Parallel()
	forSeeds(t, func(t *testing.T, seed uint64) {
		began := time.Now()
		w, server := newWorldOnOwnServer(t, seed)
		struck := w.playRound(server, *orderCount, *faultCount)
		v := w.requireNoRuleBroken()
		require.Equal(t, *orderCount, len(w.promises.accepted), "the orders stopped moving") //nolint:testifylint // Len would print them all
		if *faultCount >= 10*len(faults) {                                                   // in a short round, one may never find a target
			require.Len(t, struck, len(faults), "a kind of fault never struck")
		}
		t.Logf("seed %d: %d orders broke no rule in %s, with %d late sends by frozen workers\nfaults: %v\n%s", seed, *orderCount,
			time.Since(began).Round(time.Second), v.lateSends, struck, w.summary())
	})
}

// playRound has three workers serve orders under faults, and returns how many of each struck.
func (w *world) playRound(server *localpg.Server, orders, faults int) map[string]int {
	t, seed := w.t, w.provider.seed
	s := &saboteur{world: w, rand: rand.New(rand.NewPCG(seed, 1)), server: server, struck: map[string]int{}}
	target := w.url
	if *pooler != "" {
		target = pgtest.PgBouncer(t, w.url, *pooler)
	}
	connect := func() string { // each party has a proxy of its own
		s.proxies = append(s.proxies, pgtest.NewProxy(t, target))
		return forPooler(t, s.proxies[len(s.proxies)-1].URL(), *pooler)
	}
	for i := range 3 {
		s.seats = append(s.seats, w.fill(&seat{url: connect(), args: []string{fmt.Sprint("--poll-only=", *pooler == "transaction")}, jobsOnly: i == 0}))
	}
	till := w.counterAt(pgtest.PoolAt(t, connect(), func(c *pgxpool.Config) { c.MaxConns = 16 }))
	var customers sync.WaitGroup
	t.Cleanup(customers.Wait)
	t.Cleanup(s.lasting.Wait)
	stopAudits := w.scheduleAudits()
	for _, seat := range s.seats {
		seat.awaitWorker()
	}

	habits, placed := rand.New(rand.NewPCG(seed, 2)), 0
	var atCounter atomic.Int64
	open := func() int {
		return int(atCounter.Load()) + value[int](w, openOrdersSQL)
	}
	for n := 1; n <= faults && w.drain(mostOpen, open); n++ {
		for ; placed < orders*n/faults; placed++ {
			v := newVisit(habits, placed)
			if placed%3 == 0 {
				v.desks = s.seats
			}
			atCounter.Add(1)
			customers.Go(func() {
				defer atCounter.Add(-1)
				till.serve(v)
			})
		}
		w.pause(between(habits, 50*time.Millisecond, 500*time.Millisecond))
		if s.strike(); n%100 == 0 {
			t.Logf("%d faults and %d orders so far", n, placed)
		}
	}
	s.lasting.Wait()
	customers.Wait()
	stopAudits()
	return s.struck
}

func forPooler(t *testing.T, url, mode string) string {
	if mode != "transaction" {
		return url
	}
	return withParameter(t, url, "default_query_exec_mode", "exec")
}

// summary shows that the faults reached the work.
func (w *world) summary() string {
	w.mu.Lock()
	revived := w.revived
	w.mu.Unlock()
	return value[string](w, `
		SELECT concat('orders: ', (SELECT json_object_agg(status, n) FROM (SELECT status, count(*) n FROM towpath.runs WHERE workflow = 'fulfil' GROUP BY 1) s),
		       E'\nresolutions: ', (SELECT json_object_agg(outcome, n) FROM (SELECT outcome, count(*) n FROM towpath.resolution GROUP BY 1) s),
		       '; attempts that never reported back: ', (SELECT count(*) FROM towpath.attempt WHERE ended_at IS NULL),
		       '; flagged effects: ', (SELECT count(*) FROM towpath.effects WHERE flagged),
		       '; runs that crashes blocked: ', $1::integer)`, revived)
}
