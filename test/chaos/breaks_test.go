//go:build unix && long

package chaos

import (
	"flag"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

var breakCount = flag.Int("breaks", 20, "how many failovers and restores strike in a round of breaks")

// A breakFault is a failover or a restore, and whether some workers die in it.
type breakFault struct {
	pgtest.Incident

	kills bool
}

func (f breakFault) String() string {
	if f.kills {
		return f.Name + ", with workers killed"
	}
	return f.Name
}

// breakFaults returns each incident once for each value of kills.
func breakFaults(kills ...bool) (all []breakFault) {
	for _, incident := range []pgtest.Incident{
		pgtest.SyncFailover, pgtest.LaggingFailover, pgtest.BaseBackup, pgtest.PointInTime, pgtest.DumpIntoNewCluster, pgtest.DumpInPlace,
	} {
		for _, k := range kills {
			all = append(all, breakFault{incident, k})
		}
	}
	return all
}

// Every call has a Check here, and nobody is on call. So "everything finishes" also means that it does with no person.
func TestOrdersSurviveBreaks(t *testing.T) {
	t.Parallel()
	forSeeds(t, func(t *testing.T, seed uint64) {
		began := time.Now()
		w, cluster := newWorldOnCluster(t, seed)
		struck := w.playBreaks(cluster, *orderCount, *breakCount, breakFaults(false, true))
		w.requireNoRuleBroken()
		require.Equal(t, *orderCount, len(w.promises.accepted), "the orders stopped moving") //nolint:testifylint // Len would print them all
		t.Logf("seed %d: %d orders broke no rule in %s\nbreaks: %v\n%s", seed, *orderCount, time.Since(began).Round(time.Second), struck, w.summary())
	})
}

// newWorldOnCluster makes a world whose Postgres may fail over or be restored. No person is on call in it.
func newWorldOnCluster(t *testing.T, seed uint64) (*world, *pgtest.Cluster) {
	t.Helper()
	cluster := pgtest.NewCluster(t)
	w := populate(t, seed, cluster.URL(), pgtest.PoolAt(t, cluster.URL()), pg.DefaultSchema)
	w.unattended = true
	return w, cluster
}

// playBreaks has three workers serve orders through breaks from a shuffled deck, and returns how many of each struck.
// Half of each break's share of the orders is placed before the point that it goes back to, and half in the lost time.
func (w *world) playBreaks(cluster *pgtest.Cluster, orders, breaks int, kinds []breakFault) map[string]int {
	luck, struck := rand.New(rand.NewPCG(w.provider.seed, 1)), map[string]int{}
	seats := []*seat{w.hire(w.url), w.hire(w.url), w.hire(w.url)}
	c := &crowd{
		till:   w.counterAt(pgtest.PoolAt(w.t, w.url, func(c *pgxpool.Config) { c.MaxConns = 16 })),
		habits: rand.New(rand.NewPCG(w.provider.seed, 2)),
	}
	w.t.Cleanup(c.customers.Wait)
	stopAudits := w.scheduleAudits()
	open := func() int { return int(c.atCounter.Load()) + value[int](w, openOrdersSQL) }

	var deck []breakFault
	for n := 1; n <= breaks && w.drain(mostOpen, open); n++ {
		if len(deck) == 0 {
			deck = slices.Clone(kinds)
			luck.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		f := deck[0]
		deck = deck[1:]
		for _, s := range seats {
			s.awaitWorker()
		}

		c.admit(orders * (2*n - 1) / (2 * breaks))
		w.pause(between(luck, 50*time.Millisecond, time.Second))
		safe := c.standing()
		outage := cluster.Prepare(f.Incident)
		calls := w.provider.calls()
		c.admit(orders * n / breaks)
		// A break that loses no call proves little. If the calls have stopped, the checker will say why.
		w.drain(0, func() int { return calls + orders/breaks/4 + 1 - w.provider.calls() })
		w.pause(between(luck, 50*time.Millisecond, 2*time.Second))

		outage.Begin()
		// One worker always lives: with none, a base backup so recent cannot be told from a crash.
		victims := luck.Perm(len(seats))[:1+luck.IntN(len(seats)-1)]
		for _, i := range victims {
			require.True(w.t, !f.kills || seats[i].end(syscall.SIGKILL))
		}
		if f.Forgets {
			outage.End(w.provider.noteBreak)
			c.comeBack(safe)
		} else {
			outage.End()
		}
		struck[f.String()]++
		w.t.Logf("break %d, after %d orders: %s", n, len(c.visits), f)
	}
	w.drain(0, func() int { return int(c.atCounter.Load()) })
	stopAudits()
	return struck
}

// calls counts the provider's calls so far.
func (p *provider) calls() (n int) {
	for _, lines := range p.books() {
		for _, l := range lines {
			if l.Fate != denied {
				n++
			}
		}
	}
	return n
}
