package sqlapi

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func handleOnOwnQueue(e *engine.Engine) {
	queue, priority, headers := engine.Queue("shop"), engine.Priority(3), engine.Headers{"a": "1", "b": "1"}
	engine.NewWorkflow[raw, raw]("order", queue, priority, headers, engine.RunTimeout(time.Hour)).Handle(e, echoRun)
	engine.NewEffect[raw, raw]("charge", queue, priority, headers).Handle(e, echoEffect)
}

func TestWorkTakesItsDefinitionsSettingsUnlessTheCallerChooses(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	require.NoError(t, r.Worker(handleOnOwnQueue).Stop(r.Ctx))
	r.Exec(`SELECT towpath.start_workflow('order', 'plain', '1'), towpath.enqueue_effect('charge', 'plain', '1'),
		towpath.start_workflow('order', 'chosen', '1', queue => 'rush', priority => 2, headers => '{"b": "2"}', start_at => '2999-01-01Z', run_timeout => '0'),
		towpath.enqueue_effect('charge', 'chosen', '1', queue => 'rush', priority => 2, headers => '{"b": "2"}', start_at => '2999-01-01Z')`)

	for id, want := range map[string][]any{
		"plain":  {"shop", 3, engine.Headers{"a": "1", "b": "1"}, false},
		"chosen": {"rush", 2, engine.Headers{"a": "1", "b": "2"}, true},
	} {
		run, effect := r.Run(id, engine.RunPending), r.Effect(id, engine.EffectPending)
		require.Equal(t, want, []any{run.Queue, run.Priority, run.Headers, run.ScheduledAt.Year() > 2900})
		require.Equal(t, want, []any{effect.Queue, effect.Priority, effect.Headers, effect.NextAttemptAt.Year() > 2900})
	}
	require.Equal(t, []time.Duration{0, time.Hour},
		testenv.Value[[]time.Duration](r, `SELECT array_agg(coalesce(deadline - due_at, '0') ORDER BY id) FROM towpath.run`))
}

func TestWorkFromBeforeTheFirstWorkerReachesItsQueue(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Exec(`SELECT towpath.start_workflow('order', 'early', '1', priority => 4), towpath.enqueue_effect('charge', 'early', '1'),
		towpath.send_signal('early', 's', '1'), towpath.enqueue_effect('charge', 'chosen', '1', queue => 'rush'),
		towpath.start_workflow('wait', 'waiter', '1')`)
	tx, err := r.Pool.Begin(r.Ctx)
	require.NoError(t, err)
	defer tx.Rollback(r.Ctx)
	_, err = tx.Exec(r.Ctx, r.SQL(`SELECT towpath.start_workflow('order', 'racing', '1'), towpath.enqueue_effect('charge', 'racing', '1'),
		towpath.send_signal('waiter', 's', '7')`))
	require.NoError(t, err)

	r.Worker(func(e *engine.Engine) {
		handleOnOwnQueue(e)
		engine.NewWorkflow[raw, raw]("wait", engine.Queue("shop")).Handle(e, func(w *engine.Context, _ raw) (raw, error) {
			return engine.NewSignal[raw]("s").Receive(w)
		})
	})
	r.Run("waiter", engine.RunWaiting)
	require.NoError(t, tx.Commit(r.Ctx))
	require.Equal(t, "7", string(r.Run("waiter", engine.RunCompleted).Output))
	for _, id := range []string{"early", "racing"} {
		require.Equal(t, "shop", r.Run(id, engine.RunCompleted).Queue)
		require.Equal(t, engine.Headers{"a": "1", "b": "1"}, r.Effect(id, engine.EffectSucceeded).Headers)
		require.Equal(t, time.Hour, testenv.Value[time.Duration](r, `SELECT deadline - created_at FROM towpath.run WHERE id = $1`, id))
	}
	require.Equal(t, 4, r.Run("early", engine.RunCompleted).Priority)
	require.Equal(t, "rush", r.Effect("chosen", engine.EffectPending).Queue)
	require.Zero(t, testenv.Value[int](r, `SELECT (SELECT count(*) FROM towpath.unrouted)
		+ (SELECT count(*) FROM towpath.river_job WHERE queue IN ('workflows', 'effects'))`))
}
