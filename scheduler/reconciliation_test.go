package scheduler_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
)

var charge = engine.NewEffect[int, int]("charge")

// handleCharge has every attempt end as unknown.
func handleCharge(e *engine.Engine) *engine.EffectHandler[int, int] {
	return charge.Handle(e, func(context.Context, int) (int, error) { return 0, engine.Unknown(errors.New("no answer")) })
}

func addUnknown(r *testenv.Env, id string) {
	r.T.Helper()
	_, err := charge.Enqueue(r.Ctx, r.Client, id, 1)
	require.NoError(r.T, err)
	r.Effect(id, engine.EffectUnknown)
}

func (r env) reconciliation() *scheduler.Reconciliation {
	r.T.Helper()
	status, err := scheduler.GetReconciliation(r.Ctx, r.Client)
	require.NoError(r.T, err)
	return status
}

func (r env) awaitPass(code string) (pass *scheduler.Pass) {
	r.T.Helper()
	r.Until("the last pass is "+code, func() bool {
		pass = r.reconciliation().LastPass
		return pass != nil && pass.Code == code
	})
	return pass
}

func TestReconciliationIsOffUntilEnabledAndThenNeedsNoLeaderAndNeverOverlaps(t *testing.T) {
	r := newEnv(t)
	withoutLeader(r.Env)
	asked, answers := make(chan struct{}, 100), make(chan error)
	for range 2 {
		r.Worker(func(e *engine.Engine) {
			handleCharge(e).Check(func(ctx context.Context, _ int) (int, error) {
				asked <- struct{}{}
				select {
				case err := <-answers:
					return 1, err
				case <-ctx.Done():
					return 0, ctx.Err()
				}
			})
		})
	}
	addUnknown(r.Env, "c")
	r.Exec(`SELECT towpath.add_job('towpath_reconcile_tick', 0, 'maintenance', 1::smallint, towpath.clock())`)
	r.Idle()
	require.Equal(t, &scheduler.Reconciliation{Unknown: 1}, r.reconciliation())
	require.Empty(t, asked)

	require.NoError(t, scheduler.EnableReconciliation(r.Ctx, r.Client, time.Second))
	testenv.Receive(r.Env, asked)
	r.Until("the next pass is overdue", func() bool {
		return testenv.Value[bool](r.Env, `SELECT due_at > next_at + interval '500 ms' FROM towpath.reconcile_schedule`)
	})
	require.NotEmpty(t, r.reconciliation().Holder)
	require.Equal(t, 1, testenv.Value[int](r.Env, `SELECT count(*) FROM towpath.pass`))

	answers <- errors.New("ask later")
	testenv.Receive(r.Env, asked)
	require.Equal(t, reconcile.Counts{Undecided: 1}, r.awaitPass("ok").Counts)

	require.NoError(t, scheduler.DisableReconciliation(r.Ctx, r.Client))
	answers <- nil
	r.Until("the pass under way has ended", func() bool { return r.reconciliation().Holder == "" })
	require.Equal(t, reconcile.Counts{Succeeded: 1}, r.reconciliation().LastPass.Counts)
	r.Effect("c", engine.EffectSucceeded)
	require.True(t, testenv.Value[bool](r.Env, `SELECT due_at IS NULL FROM towpath.reconcile_schedule`))
}

func TestAPassThatCannotCheckOrBeginSaysSoAndTheScheduleGoesOn(t *testing.T) {
	r := newEnv(t)
	r.WorkerWith(engine.Config{Logger: zap.NewNop()}, func(e *engine.Engine) { handleCharge(e) })
	addUnknown(r.Env, "c")
	r.Exec(`CREATE TRIGGER broken BEFORE INSERT ON towpath.pass FOR EACH STATEMENT EXECUTE FUNCTION towpath.refuse_edit()`)
	require.NoError(t, scheduler.EnableReconciliation(r.Ctx, r.Client, time.Second))
	r.awaitPass("failed")
	r.Exec(`DROP TRIGGER broken ON towpath.pass`)
	require.Equal(t, reconcile.Counts{Unserved: 1}, r.awaitPass("unserved").Counts)
}

func TestAStartingWorkersSettingYieldsToAnOperators(t *testing.T) {
	r := newEnv(t)
	core, logs := observer.New(zap.WarnLevel)
	worker := r.Engine(engine.Config{Logger: zap.New(core)})
	starts := func(every time.Duration) *scheduler.Reconciliation {
		require.NoError(t, scheduler.ConfigureReconciliation(r.Ctx, worker, every))
		return r.reconciliation()
	}
	first := starts(time.Minute)
	require.True(t, first.Enabled)
	require.Equal(t, first, starts(time.Minute), "a restart does not put the next pass off")
	require.False(t, starts(0).Enabled)

	require.NoError(t, scheduler.EnableReconciliation(r.Ctx, r.Client, time.Hour, engine.Actor("ops"), engine.Reason("rate limits")))
	require.Equal(t, time.Hour, starts(time.Hour).Every)
	require.Zero(t, logs.Len())
	require.Equal(t, time.Hour, starts(0).Every)
	require.Subset(t, logs.TakeAll()[0].ContextMap(), map[string]any{"chosen": "every 1h0m0s", "configured": "off", "actor": "ops"})

	require.NoError(t, scheduler.DisableReconciliation(r.Ctx, r.Client))
	require.False(t, starts(time.Minute).Enabled)
	require.NoError(t, scheduler.ResetReconciliation(r.Ctx, r.Client))
	require.Equal(t, time.Minute, starts(time.Minute).Every)

	for _, every := range []time.Duration{0, -time.Second, time.Millisecond} {
		require.ErrorContains(t, scheduler.EnableReconciliation(r.Ctx, r.Client, every), "1s or more")
	}
	require.ErrorIs(t, scheduler.DisableReconciliation(r.Ctx, r.Client.Tenant("acme")), reconcile.ErrRefused)
	require.Equal(t, time.Minute, r.reconciliation().Every)
}
