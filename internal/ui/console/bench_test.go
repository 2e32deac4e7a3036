package console_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/seedtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
	"github.com/towpath-dev/towpath/scheduler"
)

// BenchmarkMillion fails if the median time of any page is over 200 ms, or of a search 1 s, with a million runs and a million effects stored.
func BenchmarkMillion(b *testing.B) {
	const bound = 200 * time.Millisecond
	r := testenv.New(b)
	seedtest.Fill(r, 1_000_000)
	r.Ctx = b.Context() // the seeding may have outlasted its own
	// A day of finished jobs, which the backlog's chart reads.
	r.Exec(`
		INSERT INTO towpath.river_job (kind, args, queue, max_attempts, state, scheduled_at, attempted_at, finalized_at)
		SELECT 'towpath_run', '{}', 'workflows', 1, 'completed', at - interval '20 s', at, at
		FROM generate_series(now() - interval '1 day', now(), interval '0.5 s') AS at`)
	r.Exec(`SELECT towpath.start_workflow('name-1', 'long', '{}')`)
	addJournal(r, "long", 10_000)
	r.Exec(`ANALYZE towpath.river_job`)
	r.Exec(`
		INSERT INTO towpath.batch (id, tenant, verb, origin, phase, actor) VALUES ('large', 'default', 'retry', 'a seed', 'ready', '');
		INSERT INTO towpath.batch_row SELECT 'large', n, 'default', 'run', 'run-' || n, '', '{}', NULL, 'blocked', 0, 'selected', '' FROM generate_series(1, 100000) n`)
	require.NoError(b, scheduler.Set(r.Ctx, r.Client, "nightly", invoice, 1, scheduler.Spec{Cron: "@daily"}))

	addresses := []string{
		"overview?period=5m", "overview?period=24h", "run?id=run-30001", "run?id=long", "run?id=long&more=1", "effect?id=effect-30001",
		"plan?id=plan-30008", "schedule?id=nightly", "find?id=absent", "payload?of=run&part=input&id=run-30001",
		"runs?run=run-30001", "effects?flagged=1", "fork?id=long&at=5000", "batch?id=large",
		"search?q=N-999871", "search?q=absent", "search?q=customer%3D42", "search?q=run",
	}
	for _, page := range slices.Sorted(maps.Keys(console.Actions())) {
		if !slices.Contains([]string{"run", "effect", "plan", "schedule", "find", "payload", "fork", "batch"}, page) {
			addresses = append(addresses, page)
		}
	}
	for _, tenant := range []string{seedtest.BigTenant, seedtest.SmallTenant, seedtest.OldTenant} {
		for _, list := range []string{
			"runs?status=waiting", "runs?name=legacy", "runs?prefix=run-2", "runs?until=29d", "runs?cursor=30000",
			"effects?prefix=effect-20011", "dead-letters?name=name-1", "plans?status=paused", "quarantine?", "blocked?",
		} {
			addresses = append(addresses, strings.Replace(list+"&tenant="+tenant, "?&", "?", 1))
		}
	}

	handler := newConsole(b, r.Client, console.Config{})
	for _, address := range addresses {
		b.Run(address, func(b *testing.B) {
			var took []time.Duration
			bound := bound
			if strings.HasPrefix(address, "search?") {
				bound = time.Second
			}
			for b.Loop() {
				req, w := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/"+address, nil), httptest.NewRecorder()
				req.Host, req.RemoteAddr = "localhost", "127.0.0.1:50000"
				began := time.Now()
				handler.ServeHTTP(w, req)
				took = append(took, time.Since(began))
				require.Less(b, w.Code, http.StatusBadRequest)
				if strings.HasPrefix(address, "quarantine") && w.Code == http.StatusSeeOther { // to its first item, which is the page
					address, took = w.Header().Get("Location"), nil
				}
				if address == "search?q=absent" {
					b.ReportMetric(float64(strings.Count(w.Body.String(), "Look further")), "tables-unfinished")
				}
			}
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)/2].Microseconds())/1000, "median-ms")
			require.Less(b, took[len(took)/2], bound)
		})
	}
}
