//go:build unix

package breaks

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
)

func TestACallThatFindsItsRowsStillWaitsForTheSynchronousStandby(t *testing.T) {
	t.Parallel()
	w, opened := newWorld(t), engine.NewEvent[string]("opened")
	inSQL := func(call string) func() error {
		return func() error { return second(w.pool.Exec(w.ctx, `SELECT towpath.`+call)) }
	}
	calls := map[string]func() error{
		"Enqueue":        func() error { return second(slowCharge.Enqueue(w.ctx, w.client, "effect", "x")) },
		"Start":          func() error { return second(slowStep.Start(w.ctx, w.client, "run", "x")) },
		"a plan's Start": func() error { return second(slowLabels.Start(w.ctx, w.client, "plan", []string{"x"})) },
		"Send":           func() error { return confirm.Send(w.ctx, w.client, "run", "x", engine.DuplicateKey("once")) },
		"Emit":           func() error { return opened.Emit(w.ctx, w.client, "door", "x") },
		"enqueue_effect": inSQL(`enqueue_effect('slow-charge', 'effect', '"x"')`),
		"start_workflow": inSQL(`start_workflow('slow-step', 'run', '"x"')`),
		"send_signal":    inSQL(`send_signal('run', 'confirm', '"x"', duplicate_key => 'once')`),
		"emit_event":     inSQL(`emit_event('opened', 'door', '"x"')`),
	}
	for _, first := range []string{"Enqueue", "Start", "a plan's Start", "Send", "Emit"} {
		require.NoError(t, calls[first]())
	}

	// A caller cannot tell rows that a standby has from those whose wait for it was cut short.
	for name, call := range calls {
		stopWaiting, returned := w.cluster.LoseSyncStandby(), make(chan error, 1)
		go func() { returned <- call() }()
		w.until(name+" waits for the standby", func() bool {
			require.Empty(t, returned, "%s returned at once", name)
			return len(column[int](w, `SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)) > 0
		})
		stopWaiting()
		require.NoError(t, <-returned, name)
	}
}

func TestConnectionsToADemotedPrimaryAreReplaced(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hire(survives)
	pay := func(id string) {
		ref, err := plain.charge.Enqueue(w.ctx, w.client, id, id)
		require.NoError(t, err)
		w.until(id+" is paid", func() bool {
			info, err := ref.Info(w.ctx)
			return err == nil && info.Status == engine.EffectSucceeded
		})
	}
	pay("before")
	w.cluster.Demote()
	pay("after")

	// The application's own transactions use the same pool.
	require.NoError(t, pgx.BeginFunc(w.ctx, w.pool, func(tx pgx.Tx) error {
		return second(plain.charge.EnqueueTx(w.ctx, w.client, tx, "later", "later"))
	}))
	pay("later")
	w.assertNoRepeat(nothing)
}
