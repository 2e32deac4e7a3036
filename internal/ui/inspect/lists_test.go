package inspect_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/seedtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// filter is what all four lists can select by.
type filter struct {
	name, prefix  string
	statuses      []string
	after, before time.Time
	limit         int
	cursor        string
}

type list struct {
	table    string
	view     string // the table with the same column names for all
	statuses []string
	fetch    func(context.Context, *engine.Engine, filter) (ids []string, next string, err error)
}

func as[To ~string](all []string) []To { return pg.Pluck(all, func(s string) To { return To(s) }) }

var lists = []list{{
	"run", "SELECT *, workflow AS name FROM towpath.run", []string{"pending", "running", "waiting", "blocked", "completed", "failed"},
	func(ctx context.Context, e *engine.Engine, f filter) ([]string, string, error) {
		page, next, err := e.ListRuns(ctx, engine.RunFilter{
			Workflow: f.name, IDPrefix: f.prefix, Statuses: as[engine.RunStatus](f.statuses),
			CreatedAfter: f.after, CreatedBefore: f.before, Limit: f.limit, Cursor: f.cursor,
		})
		return pg.Pluck(page, func(r engine.RunInfo) string { return r.ID }), next, err
	},
}, {
	"effect", "SELECT pk, tenant, id, name, coalesce(status, 'succeeded') AS status, created_at FROM towpath.effect", []string{"pending", "held", "unknown", "succeeded", "dead_letter"},
	func(ctx context.Context, e *engine.Engine, f filter) ([]string, string, error) {
		page, next, err := e.ListEffects(ctx, engine.EffectFilter{
			Effect: f.name, IDPrefix: f.prefix, Statuses: as[engine.EffectStatus](f.statuses),
			CreatedAfter: f.after, CreatedBefore: f.before, Limit: f.limit, Cursor: f.cursor,
		})
		return pg.Pluck(page, func(ef engine.EffectInfo) string { return ef.ID }), next, err
	},
}, {
	"plan", "SELECT * FROM towpath.plan", []string{"paused", "completed"},
	func(ctx context.Context, e *engine.Engine, f filter) ([]string, string, error) {
		page, next, err := e.ListPlans(ctx, engine.PlanFilter{
			Plan: f.name, IDPrefix: f.prefix, Statuses: as[checkpoint.Status](f.statuses),
			CreatedAfter: f.after, CreatedBefore: f.before, Limit: f.limit, Cursor: f.cursor,
		})
		return pg.Pluck(page, func(p engine.PlanInfo) string { return p.ID }), next, err
	},
}, {
	"key", "SELECT *, key AS id, '' AS status, emitted_at AS created_at FROM towpath.event", nil,
	func(ctx context.Context, e *engine.Engine, f filter) ([]string, string, error) {
		page, next, err := inspect.Events(ctx, e, inspect.EventFilter{
			Event: f.name, KeyPrefix: f.prefix, EmittedAfter: f.after, EmittedBefore: f.before, Limit: f.limit, Cursor: f.cursor,
		})
		return pg.Pluck(page, func(v inspect.EventInfo) string { return v.Key }), next, err
	},
}}

func daysAgo(n int) time.Time { return time.Now().AddDate(0, 0, -n) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestAnyFilterPagesThroughWhatAPlainQueryFinds(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	seedtest.Fill(r, 1500)
	r.Exec(`SELECT towpath.emit_event('name-1', 'key-1x', '1')`)
	// Some rows tie, and some are older than their keys suggest.
	r.Exec(`UPDATE towpath.run SET created_at = date_trunc('day', created_at), status = CASE WHEN pk % 2 = 0 THEN 'running' ELSE status END
		WHERE pk % 5 = 1`)
	r.Exec(`UPDATE towpath.effect SET created_at = date_trunc('day', created_at) WHERE pk % 5 = 1`)
	// Markers have indexes of their own.
	r.Exec(`UPDATE towpath.effect SET status = NULL, input = NULL WHERE status = 'succeeded' AND pk % 3 <> 0 AND NOT flagged`)
	var found int
	for seed := range uint64(240) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := lists[int(seed)%len(lists)]
		tenant := pick(random, seedtest.BigTenant, seedtest.BigTenant, seedtest.BigTenant, seedtest.SmallTenant, seedtest.OldTenant)
		f := filter{
			name: pick(random, "", "", seedtest.CommonName, seedtest.RareName), prefix: pick(random, "", "", l.table+"-1", l.table+"-14", "%"),
			after: pick(random, time.Time{}, daysAgo(20)), before: pick(random, time.Time{}, daysAgo(10)), limit: pick(random, 4, 40, 300),
		}
		for range random.IntN(4) * min(len(l.statuses), 1) {
			f.statuses = append(f.statuses, pick(random, l.statuses...))
		}
		want := testenv.Value[[]string](r, `SELECT array_agg(id ORDER BY created_at DESC, pk DESC) FROM (`+l.view+`) t
			WHERE tenant = $1 AND $2 IN ('', name) AND starts_with(id, $3) AND (status = ANY ($4)) IS NOT FALSE
			  AND (created_at >= $5) IS NOT FALSE AND (created_at < $6) IS NOT FALSE`,
			tenant, f.name, f.prefix, f.statuses, pg.NullTime(f.after), pg.NullTime(f.before))

		var got []string
		for pages := 0; pages == 0 || (f.cursor != "" && pages < 4); pages++ {
			page, next, err := l.fetch(r.Ctx, r.Client.Tenant(tenant), f)
			require.NoError(t, err)
			got, f.cursor = append(got, page...), next
		}
		require.Equal(t, len(want) > 4*f.limit, f.cursor != "", "seed %d", seed)
		require.Equal(t, want[:min(len(want), 4*f.limit)], got, "seed %d: %s of %s with %+v", seed, l.table, tenant, f)
		found += min(len(got), 1)
	}
	require.Greater(t, found, 80)
}

func TestAListGoesOnAfterItsCursorsRowIsDeleted(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Exec(`SELECT towpath.start_workflow('w', n::text, '1') FROM generate_series(1, 3) n`)
	_, next, err := r.Client.ListRuns(r.Ctx, engine.RunFilter{Limit: 2})
	require.NoError(t, err)
	r.Exec(`DELETE FROM towpath.run WHERE id = '2'`)
	rest, _, err := lists[0].fetch(r.Ctx, r.Client, filter{cursor: next})
	require.NoError(t, err)
	require.Equal(t, []string{"1"}, rest)
}

// BenchmarkMillion fails if the median time of any list, or of the doctor, is over 200 ms with a million runs and a million effects stored.
func BenchmarkMillion(b *testing.B) {
	const bound = 200 * time.Millisecond
	r := testenv.New(b)
	seedtest.Fill(r, 1_000_000)
	ctx := b.Context()
	measure := func(name string, read func() error) {
		b.Run(name, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				require.NoError(b, read())
				took = append(took, time.Since(began))
			}
			slices.Sort(took)
			require.Less(b, took[len(took)/2], bound)
		})
	}
	doctor := func(e *engine.Engine) func() error {
		return func() error { _, err := inspect.Doctor(ctx, e, inspect.Thresholds{}); return err }
	}
	for _, tenant := range []string{seedtest.BigTenant, seedtest.SmallTenant, seedtest.OldTenant} {
		e := r.Client.Tenant(tenant)
		for _, l := range lists {
			filters := map[string]filter{
				"newest": {}, "1000": {limit: 1000}, "deep": {cursor: "30000"},
				"common-name": {name: seedtest.CommonName}, "rare-name": {name: seedtest.RareName},
				"every-prefix": {prefix: l.table}, "wide-prefix": {prefix: l.table + "-2"}, "narrow-prefix": {prefix: l.table + "-20011"},
				"long-ago": {before: daysAgo(29)}, "future": {after: daysAgo(-1)},
				"all-filters": {name: seedtest.CommonName, prefix: l.table + "-3", statuses: l.statuses, after: daysAgo(29), before: daysAgo(28)},
			}
			for _, status := range l.statuses {
				filters[status] = filter{statuses: []string{status}}
			}
			for _, name := range slices.Sorted(maps.Keys(filters)) {
				measure(fmt.Sprintf("%s/%s/%s", tenant, l.table, name), func() error { _, _, err := l.fetch(ctx, e, filters[name]); return err })
			}
		}
		measure(tenant+"/children", func() error { _, _, err := e.ListRuns(ctx, engine.RunFilter{ParentID: "run-30001"}); return err })
		measure(tenant+"/of-run", func() error { _, _, err := e.ListEffects(ctx, engine.EffectFilter{RunID: "run-30001"}); return err })
		measure(tenant+"/flagged", func() error { _, _, err := e.ListEffects(ctx, engine.EffectFilter{Flagged: true}); return err })
		measure(tenant+"/inventory", func() error { _, _, err := reconcile.New(e, reconcile.Config{}).Inventory(ctx, ""); return err })
		measure(tenant+"/doctor", doctor(e))
	}
	measure("doctor", doctor(r.Client))
	measure("show-run", func() error { _, err := inspect.Run(ctx, r.Client, "run-30001", 0); return err })
	measure("show-effect", func() error { _, err := inspect.Effect(ctx, r.Client, "effect-30001"); return err })
}

// BenchmarkLabels fails if a look-up by label takes over 50 ms on average, among a million runs that each have two labels.
func BenchmarkLabels(b *testing.B) {
	r := testenv.New(b)
	r.Exec(`
		INSERT INTO towpath.run (tenant, id, workflow, status, queue, priority, input, digest, labels, created_at, scheduled_at, finished_at)
		SELECT 'default', 'run-' || n, 'order', 'completed', 'workflows', 1, '1', '',
		       jsonb_build_object('customer', (n % 10000)::text, 'plan', CASE WHEN n % 3 = 0 THEN 'pro' ELSE 'free' END), at, at, at
		FROM generate_series(1, 1000000) n, LATERAL (SELECT now() - interval '1 s' * (1000000 - n)) made(at)`)
	r.Exec(`ANALYZE towpath.run, towpath.label`)
	for name, labels := range map[string]engine.Labels{
		"one customer": {"customer": "42"}, "a third of all": {"plan": "pro"}, "both": {"customer": "42", "plan": "pro"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				page, _, err := r.Client.ListRuns(b.Context(), engine.RunFilter{Labels: labels})
				require.NoError(b, err)
				require.NotEmpty(b, page)
			}
			require.Less(b, b.Elapsed()/time.Duration(b.N), 50*time.Millisecond)
		})
	}
}
