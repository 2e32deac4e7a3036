//go:build unix && long

package chaos

import (
	"flag"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
)

var (
	soakTime = flag.Duration("soak", 10*time.Minute, "how long the soak lasts")
	soakRate = flag.Int("rate", 15, "orders a second during the soak")
)

// A worker keeps this much of its latest attempts, for a failover. Orders would take half an hour to fill that.
const remembered = 16 << 20

// What is watched, and how much it may grow without being a leak: its slack, and a tenth of all but its fixed part.
var vitals = []struct {
	name         string
	fixed, slack float64
}{
	{"live_heap_bytes", remembered, 1 << 20},
	{"go_memstats_heap_inuse_bytes", remembered, 2 << 20},
	{"process_resident_memory_bytes", remembered, 4 << 20},
	{"go_goroutines", 0, 10},
	{"process_open_fds", 0, 4},
	{"connections", 0, 2},
}

func TestSoak(t *testing.T) {
	w, _ := newWorldOnOwnServer(t, 1)
	w.lease = 30 * time.Second
	seat := w.hire(withParameter(t, w.url, "application_name", "soak"))
	seat.awaitWorker()
	w.fillMemoryOfAttempts()
	till, stopAudits := w.ownCounter(), w.scheduleAudits()

	var customers sync.WaitGroup
	habits, samples, placed := rand.New(rand.NewPCG(1, 2)), map[string][]float64{}, 0
	tick := time.NewTicker(time.Second / time.Duration(*soakRate))
	defer tick.Stop()
	for began := time.Now(); time.Since(began) < *soakTime; <-tick.C {
		v := newVisit(habits, placed)
		customers.Go(func() { till.serve(v) })
		if placed++; placed%*soakRate == 0 {
			w.sample(seat, samples)
		}
	}
	customers.Wait()
	stopAudits()
	w.requireNoRuleBroken()

	t.Logf("%d orders in %s; medians of the second and the last fifth:", placed, *soakTime)
	for _, vital := range vitals {
		all := samples[vital.name]
		fifth := len(all) / 5
		early, late := median(all[fifth:2*fifth]), median(all[4*fifth:])
		t.Logf("%-32s %10.0f %10.0f", vital.name, early, late)
		assert.LessOrEqual(t, late, early+(early-vital.fixed)/10+vital.slack, vital.name)
	}
}

func (w *world) fillMemoryOfAttempts() {
	const size = 64 << 10
	for i := range remembered / size {
		require.NoError(w.t, second(filler.Enqueue(w.ctx, w.client, strconv.Itoa(i), size)))
	}
	w.settle()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (w *world) sample(seat *seat, samples map[string][]float64) {
	var text string
	for _, path := range []string{"/metrics", "/heap"} {
		req, err := http.NewRequestWithContext(w.ctx, http.MethodGet, "http://"+seat.address()+path, nil)
		require.NoError(w.t, err)
		req.Close = true
		metrics, err := engine.DoHTTP(nil, req)
		require.NoError(w.t, err)
		text += string(metrics.Body)
	}
	pooled := value[int](w, `SELECT count(*) FROM pg_stat_activity WHERE application_name = 'soak'`)
	require.Positive(w.t, pooled, "the worker's pool is not counted")
	text += "connections " + strconv.Itoa(pooled+value[int](w, `SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'towpath %'`))
	for _, vital := range vitals {
		found := regexp.MustCompile(`(?m)^` + vital.name + ` (\S+)$`).FindStringSubmatch(text)
		require.NotNil(w.t, found, vital.name)
		n, err := strconv.ParseFloat(found[1], 64)
		require.NoError(w.t, err)
		samples[vital.name] = append(samples[vital.name], n)
	}
}
