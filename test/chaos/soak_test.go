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

// What is watched, and how much it may grow beyond a tenth without being a leak.
var vitals = []struct {
	name  string
	slack float64
}{{"go_memstats_heap_inuse_bytes", 2 << 20}, {"process_resident_memory_bytes", 4 << 20}, {"go_goroutines", 10}, {"process_open_fds", 4}, {"connections", 2}}

func TestSoak(t *testing.T) {
	w, _ := newWorldOnOwnServer(t, 1)
	w.lease = 30 * time.Second
	seat := w.hire(withParameter(t, w.url, "application_name", "towpath soak"))
	seat.awaitWorker()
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
		assert.LessOrEqual(t, late, early*1.1+vital.slack, vital.name)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (w *world) sample(seat *seat, samples map[string][]float64) {
	req, err := http.NewRequestWithContext(w.ctx, http.MethodGet, "http://"+seat.address()+"/metrics", nil)
	require.NoError(w.t, err)
	req.Close = true
	metrics, err := engine.DoHTTP(nil, req)
	require.NoError(w.t, err)
	connections := value[int](w, `SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'towpath %'`)
	text := string(metrics.Body) + "connections " + strconv.Itoa(connections)
	for _, vital := range vitals {
		found := regexp.MustCompile(`(?m)^` + vital.name + ` (\S+)$`).FindStringSubmatch(text)
		require.NotNil(w.t, found, vital.name)
		n, err := strconv.ParseFloat(found[1], 64)
		require.NoError(w.t, err)
		samples[vital.name] = append(samples[vital.name], n)
	}
}
