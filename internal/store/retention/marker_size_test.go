package retention_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/seedtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func (r *env) finishOrder(id string) {
	r.T.Helper()
	r.work(bodies{id: func(w *engine.Context) (string, error) {
		if _, err := charge.Call(w, "charge", "first"); err != nil {
			return "", err
		}
		return charge.Call(w, "credit", "second")
	}})
	r.run(id, engine.RunCompleted)
}

// The rows of one real order are copied many times, into tables with the same indexes, so that whole pages do not count.
func TestAnOrderLeavesUnder800Bytes(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.finishOrder("run-000000000")
	r.clean(31*day, engine.Cleaned{Runs: 1, Effects: 2})
	require.Zero(t, r.count(`towpath.journal`)+r.count(`towpath.attempt`))
	const orders = 10_000
	r.Exec(`CREATE UNLOGGED TABLE towpath.markers (LIKE towpath.effect INCLUDING INDEXES);
		CREATE UNLOGGED TABLE towpath.used_ids (LIKE towpath.used_run_id INCLUDING INDEXES)`)
	size := func() int {
		return testenv.Value[int](r.Env, `SELECT pg_total_relation_size('towpath.markers') + pg_total_relation_size('towpath.used_ids')`)
	}
	empty := size()
	r.Exec(`
		INSERT INTO towpath.markers
		SELECT copy.* FROM generate_series(1, $1::integer) AS n, towpath.effect e, json_populate_record(e, json_build_object(
			'pk', 2 * n + e.pk, 'id', replace(e.id, '000000000', lpad(n::text, 9, '0')), 'created_at', e.created_at + n * interval '1 s')) AS copy`, orders)
	r.Exec(`INSERT INTO towpath.used_ids SELECT towpath.run_id_hash('default', n::text), uses FROM towpath.used_run_id, generate_series(1, $1::integer) AS n`, orders)
	r.Exec(`REINDEX TABLE towpath.markers; REINDEX TABLE towpath.used_ids`)
	each := (size() - empty) / orders
	t.Log(each)
	require.Less(t, each, 800)
}

func TestAMarkerIsShownWithItsRunUntilThatGoes(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.finishOrder("order")
	r.Exec(`INSERT INTO towpath.retention_rule VALUES ('towpath_effect', 'charge', '2 days')`)
	r.clean(3*day, engine.Cleaned{Effects: 2})
	listed, _, err := r.Client.ListEffects(r.Ctx, engine.EffectFilter{RunID: "order", Statuses: []engine.EffectStatus{engine.EffectSucceeded}})
	require.NoError(t, err)
	require.Len(t, listed, 2)
	require.Equal(t, "effects", listed[0].Queue)
	require.Equal(t, 2, r.count(`towpath.effects WHERE run_id = 'order' AND status = 'succeeded' AND note LIKE 'retention has deleted%'`))

	r.clean(28*day, engine.Cleaned{Runs: 1})
	require.Zero(t, r.count(`towpath.effect WHERE run_pk IS NOT NULL`))
	require.Equal(t, 2, r.count(`towpath.effects`))
}

func TestAMarkerIsFoundByAPrefixLongerThanItsIndexHolds(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(nil)
	stem := strings.Repeat("é", 40)
	for _, end := range []string{"a1", "b1", "b2", "b3", "b4", "b5", "b6", "b7"} {
		r.effect(stem+end, engine.EffectSucceeded)
	}
	r.clean(31*day, engine.Cleaned{Effects: 8})
	listed, next, err := r.Client.ListEffects(r.Ctx, engine.EffectFilter{IDPrefix: stem + "a", Limit: 1})
	require.NoError(t, err)
	require.Empty(t, next)
	require.Len(t, listed, 1)
	require.Equal(t, stem+"a1", listed[0].ID)
}

func TestLateEvidenceIsJudgedByWhatAMarkerKeeps(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(nil)
	r.effect("paid", engine.EffectSucceeded)
	r.clean(31*day, engine.Cleaned{Effects: 1})
	verdict, err := testenv.Trusting(r.Client).Ingest(r.Ctx, "paid", word("denial", reconcile.NotApplied))
	require.NoError(t, err)
	require.Equal(t, reconcile.Contradicts, verdict)
	flagged, _, err := r.Client.ListEffects(r.Ctx, engine.EffectFilter{Flagged: true})
	require.NoError(t, err)
	require.Len(t, flagged, 1)
	require.Equal(t, engine.EffectSucceeded, flagged[0].Status)
	require.Contains(t, flagged[0].Note, "retention")
}

func TestTheMarkerOfAnEffectThatEndedLatelyKeepsItsLastAttempt(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	r.work(nil)
	r.effect("paid", engine.EffectSucceeded)
	const facts = `SELECT concat(token, deadline, reported_at) FROM towpath.effect`
	before := testenv.Value[string](r.Env, facts)
	r.Exec(`INSERT INTO towpath.retention_rule VALUES ('towpath_effect', 'charge', '1 hour')`)
	r.clean(2*time.Hour, engine.Cleaned{Effects: 1})
	require.Equal(t, before, testenv.Value[string](r.Env, facts))
}

func TestTheViewOfEffectsStillFindsAStatusAndAnIDByIndex(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	seedtest.Fill(r.Env, 3000)
	for _, query := range []string{
		`SELECT id FROM towpath.effects WHERE status = 'unknown'`,
		`SELECT e.status FROM (SELECT 'effect-7' AS id OFFSET 0) o JOIN towpath.effects e ON e.tenant = 'default' AND e.id = o.id`,
	} {
		plan := testenv.Value[string](r.Env, `EXPLAIN (FORMAT JSON) `+query)
		require.NotContains(t, plan, "Seq Scan", query)
	}
}
