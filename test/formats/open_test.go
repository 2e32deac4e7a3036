package formats

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/migrations"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
)

// The statuses that every fixture holds.
var (
	runStatuses    = convert[engine.RunStatus](strings.Fields("pending running waiting blocked completed failed cancelled terminated"))
	effectStatuses = convert[engine.EffectStatus](strings.Fields(
		"pending held running retrying unknown settling succeeded dead_letter cancelled compensating compensated compensation_failed"))
	planStatuses = convert[checkpoint.Status](strings.Fields("pending running paused unknown stopped completed failed"))
)

func convert[To, From ~string](all []From) (converted []To) {
	for _, v := range all {
		converted = append(converted, To(v))
	}
	return converted
}

func TestEveryReleasesDataOpensWholeAndItsWorkIsFinished(t *testing.T) {
	t.Parallel()
	fresh := newShop(t)
	require.NoError(t, migrations.Apply(fresh.Ctx, fresh.Pool, migrations.Config{}))
	_, latest, err := migrations.Status(fresh.Ctx, fresh.Pool, migrations.Config{})
	require.NoError(t, err)
	files, err := filepath.Glob("testdata/*.sql")
	require.NoError(t, err)
	require.Contains(t, files, fmt.Sprintf("testdata/%03d.sql", latest.Towpath), "the latest migration has no fixture")

	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			script, err := os.ReadFile(file)
			require.NoError(t, err)
			s := newShop(t)
			s.finish(string(script))
			require.Equal(t, testenv.Value[string](fresh.Env, shapeSQL), testenv.Value[string](s.Env, shapeSQL),
				"a migrated schema differs from a new one: a released migration may have been edited")
		})
	}
}

const shapeSQL = `
	SELECT string_agg(part, E'\n' ORDER BY part) FROM pg_namespace n, LATERAL (
		SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default) FROM information_schema.columns WHERE table_schema = nspname
		UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = nspname
		UNION ALL SELECT definition FROM pg_views WHERE schemaname = nspname
		UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = n.oid AND prokind = 'f'
		UNION ALL SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = n.oid
		UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal) AS parts(part)
	WHERE nspname = 'towpath'`

func (s *shop) load(script string) {
	conn, err := s.Pool.Acquire(s.Ctx)
	require.NoError(s.T, err)
	defer conn.Release()
	s.must(conn.Conn().PgConn().Exec(s.Ctx, script).ReadAll())
}

// finish upgrades a fixture, starts a worker on it, and does what an operator would.
func (s *shop) finish(script string) {
	s.load(script)
	stored := testenv.Value[string](s.Env, viewsSQL)
	format, _, err := migrations.Status(s.Ctx, s.Pool, migrations.Config{})
	require.NoError(s.T, err)
	require.NoError(s.T, migrations.Apply(s.Ctx, s.Pool, migrations.Config{}))
	require.Equal(s.T, stored, testenv.Value[string](s.Env, viewsSQL), "migrating changed what the views show")
	s.requireEveryStatus()

	s.open()
	s.finishEffects()
	s.finishPlans()
	s.finishRuns()
	s.finishSchedules()
	s.finishJournals()
	s.finishDoubts()
	if format.Towpath >= 2 {
		s.finishEntities()
		s.finishChats()
		s.finishOutages()
		s.finishBatches()
	}

	repeated := testenv.Value[[]string](s.Env, `
		SELECT ARRAY(SELECT concat(name, ': ', count(*), ' calls, ', count(DISTINCT key), ' key') FROM public.calls
		             WHERE name <> 'first of tick' GROUP BY name HAVING count(*) > 1)`)
	var want []string
	for _, name := range []string{
		"step running", "step item retrying", "step failed", "effect retrying", "effect running", "effect dead_letter",
		"undo effect compensating", "undo effect compensation_failed", "plan running", "for ever running",
	} {
		want = append(want, name+": 2 calls, 1 key")
	}
	require.ElementsMatch(s.T, want, repeated, "only what had not happened is done again, and under the same key")
	require.Zero(s.T, testenv.Value[int](s.Env, `SELECT count(*) FROM public.calls WHERE name IN ('effect cancelled', 'plan stopped', 'undo charge of terminated')`))
}

const viewsSQL = `
	SELECT concat(
		(SELECT string_agg((tenant, id, workflow, status, input, output, error, headers, parent_id, generation, created_at)::text, E'\n' ORDER BY tenant, id)
		 FROM towpath.runs),
		(SELECT string_agg((tenant, id, effect, status, input, output, error, run_id, compensates, attempts, reference)::text, E'\n' ORDER BY tenant, id)
		 FROM towpath.effects),
		(SELECT string_agg(event, E'\n' ORDER BY event)
		 FROM (SELECT (tenant, run_id, seq, name, kind, status, attempt, output, error, actor, recorded_at)::text FROM towpath.history) AS events(event)))`

func (s *shop) requireEveryStatus() {
	for _, status := range runStatuses {
		found, _, err := s.Client.ListRuns(s.Ctx, engine.RunFilter{Statuses: []engine.RunStatus{status}})
		require.NoError(s.T, err)
		require.NotEmpty(s.T, found, status)
	}
	for _, status := range effectStatuses {
		s.Effect(string(status), status)
	}
	for _, status := range planStatuses {
		s.plan(string(status), status)
	}
	require.True(s.T, s.schedule("paused").Paused)
	require.Zero(s.T, s.schedule("ended").NextAt)
	require.Equal(s.T, 1, s.schedule("behind").Waiting)
	require.Equal(s.T, "Europe/Paris", s.schedule("active").Spec.Zone)
}

func (s *shop) finishEffects() {
	operator := testenv.Trusting(s.Client)
	s.Effect("running", engine.EffectUnknown)
	s.must(operator.Resolve(s.Ctx, testenv.Resolution("running", reconcile.NotApplied, "")))
	s.must(operator.Resolve(s.Ctx, testenv.Resolution("unknown", reconcile.Succeeded, `"effect unknown done"`)))
	s.must(operator.Resolve(s.Ctx, testenv.Resolution(s.EffectOf("effect", engine.EffectUnknown).ID, reconcile.Succeeded, `"found"`)))
	require.NoError(s.T, s.Client.RetryEffect(s.Ctx, "dead_letter"))
	require.NoError(s.T, s.Client.RetryEffect(s.Ctx, "compensation_failed"))
	require.NoError(s.T, s.adapters.Enable(s.Ctx, "held", "support"))

	for id := range strings.FieldsSeq("pending running retrying unknown succeeded dead_letter") {
		ref, err := call.Enqueue(s.Ctx, s.Client, id, "effect "+id) // its digest must still match
		require.NoError(s.T, err)
		result, err := ref.Wait(s.Ctx)
		require.NoError(s.T, err)
		require.Equal(s.T, "effect "+id+" done", result)
	}
	for id := range strings.FieldsSeq("compensating compensated compensation_failed") {
		s.Effect(id, engine.EffectCompensated)
	}
	s.Effect("cancelled", engine.EffectCancelled)
	s.Effect("held", engine.EffectSucceeded)
	s.Effect("settling", engine.EffectSucceeded)
	mandates, err := s.adapters.ListMandates(s.Ctx)
	require.NoError(s.T, err)
	require.Equal(s.T, []int64{60, 0}, []int64{mandates[0].Spent, mandates[0].Reserved})
}

func (s *shop) finishPlans() {
	resolve := func(id string, outcome reconcile.Outcome, result string) {
		r := testenv.Resolution("", outcome, result)
		r.PlanID, r.Step = id, s.plan(id, checkpoint.Unknown).Done
		s.must(testenv.Trusting(s.Client).ResolvePlan(s.Ctx, r))
	}
	resolve("running", reconcile.NotApplied, "")
	resolve("unknown", reconcile.Succeeded, `"plan unknown done"`)
	require.NoError(s.T, batch.Attach(s.Client, "paused").Resume(s.Ctx, s.plan("paused", checkpoint.Paused).Revision, "funding"))

	for _, status := range planStatuses {
		id := string(status)
		results, err := batch.Attach(s.Client, id).Wait(s.Ctx)
		want, wantErr := []string{id + ", first done", "plan " + id + " done"}, map[string]error{
			"stopped": engine.ErrStopped, "failed": errDeclined,
		}[id]
		if require.ErrorIs(s.T, err, wantErr, id); wantErr != nil {
			want = want[:1]
		}
		require.Equal(s.T, want, results)
	}
}

func (s *shop) finishRuns() {
	for _, id := range []string{"signal", "child", "first in line"} {
		require.NoError(s.T, shipped.Send(s.Ctx, s.Client, id, "shipped"))
	}
	require.NoError(s.T, priced.Emit(s.Ctx, s.Client, "sku", "priced"))
	require.NoError(s.T, s.Client.RetryRun(s.Ctx, "blocked"))
	require.NoError(s.T, s.Client.RetryRun(s.Ctx, "failed"))

	for id, want := range map[string]string{
		"pending": "step pending done", "running": "step running done", "completed": "step completed done", "failed": "step failed done",
		"blocked": "not a number", "asleep": "awake", "signal": "shipped", "event": "priced", "parent": "shipped", "continued": "shipped",
		"effect": "found", "plan": "paused, first done, plan paused done", "map": "step item done, step item retrying done",
		"first in line": "shipped", "second in line": "sent early",
	} {
		var got string
		require.NoError(s.T, json.Unmarshal(s.Run(id, engine.RunCompleted).Output, &got))
		require.Equal(s.T, want, got, id)
	}
	s.Run("cancelled", engine.RunCancelled)
	s.EffectOf("cancelled", engine.EffectCompensated)
	s.Run("terminated", engine.RunTerminated)
	published, err := stage.Get(s.Ctx, s.Client, "completed")
	require.NoError(s.T, err)
	require.Equal(s.T, "begun", published)

	again, err := order.Start(s.Ctx, s.Client.Tenant("acme"), "pending", "of acme")
	require.NoError(s.T, err)
	require.False(s.T, again.Created())
	s.must(again.Wait(s.Ctx))
}

func (s *shop) finishSchedules() {
	finishLast := func(id, before string) (run string) {
		s.Until("schedule "+id+" starts a run", func() bool {
			run = s.schedule(id).LastRunID
			return run != before
		})
		require.NoError(s.T, shipped.Send(s.Ctx, s.Client, run, "shipped"))
		s.Run(run, engine.RunCompleted)
		return run
	}
	finishLast("active", "") // the latest tick that it missed
	finishLast("behind", finishLast("behind", ""))
	finishLast("ended", "")
	require.Zero(s.T, s.schedule("ended").NextAt)

	require.Empty(s.T, s.schedule("paused").LastRunID)
	require.NoError(s.T, scheduler.Resume(s.Ctx, s.Client, "paused"))
	require.False(s.T, s.schedule("paused").Paused)
	managed, err := scheduler.GetReconciliation(s.Ctx, s.Client)
	require.NoError(s.T, err)
	require.True(s.T, managed.Enabled)
}

func (s *shop) schedule(id string) *scheduler.Info {
	s.T.Helper()
	info, err := scheduler.Get(s.Ctx, s.Client, id)
	require.NoError(s.T, err)
	return info
}
