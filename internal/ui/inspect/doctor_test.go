package inspect_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
)

// troubles returns the findings that are not OK, by check.
func troubles(r *testenv.Env, e *engine.Engine, t inspect.Thresholds) map[string][]inspect.Finding {
	r.T.Helper()
	findings, err := inspect.Doctor(r.Ctx, e, t)
	require.NoError(r.T, err)
	byCheck := map[string][]inspect.Finding{}
	for _, f := range findings {
		if f.Level != inspect.OK {
			require.NotEmpty(r.T, f.Remedy, f.Check)
			byCheck[f.Check] = append(byCheck[f.Check], f)
		}
	}
	return byCheck
}

func TestTheDoctorFindsStuckWorkInItsTenant(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Worker(func(e *engine.Engine) {
		handleCharge(e)
		order.Handle(e, func(w *engine.Context, name string) (string, error) {
			if name == "panic" {
				panic("a bug")
			}
			return "", errors.Join(ignore(charge.Call(w, "pay", "fine", engine.CompensateOnFailure)), errors.New("out of stock"))
		})
	})
	require.Empty(t, troubles(r, r.Client, inspect.Thresholds{}))

	start(r, "panic")
	start(r, "unrefunded")
	r.Exec(`SELECT towpath.enqueue_effect('charge', 'u' || n, '"unknown"') FROM generate_series(1, 7) n`)
	r.Exec(`SELECT towpath.enqueue_effect('charge', 'declined', '"decline"')`)
	r.Effect("declined", engine.EffectDeadLetter)
	r.Run("panic", engine.RunBlocked)
	r.Run("unrefunded", engine.RunFailed)
	for n := range 7 {
		r.Effect(fmt.Sprint("u", n+1), engine.EffectUnknown)
	}
	r.Exec(`UPDATE towpath.effect SET flagged = true WHERE id = 'u1'`)

	found := troubles(r, r.Client, inspect.Thresholds{})
	for check, count := range map[string]int{
		"blocked_runs": 1, "unknown_effects": 7, "failed_compensations": 1, "uncompensated_runs": 1, "dead_letters": 1, "flagged_effects": 1,
	} {
		require.Len(t, found[check], 1, check)
		require.Equal(t, count, found[check][0].Count, check)
		require.Len(t, found[check][0].Examples, min(count, 5), check)
	}
	require.Equal(t, inspect.Ref{Kind: inspect.KindRun, Tenant: "default", ID: "panic", Name: "order", Status: "blocked"}, found["blocked_runs"][0].Examples[0])
	require.Empty(t, troubles(r, r.Client.Tenant("acme"), inspect.Thresholds{}))

	require.Contains(t, found["reconciliation"][0].Summary, "is off")
	require.NoError(t, scheduler.EnableReconciliation(r.Ctx, r.Client, time.Second))
	r.Until("a pass has found no Check", func() bool {
		found := troubles(r, r.Client, inspect.Thresholds{})["reconciliation"]
		return len(found) == 1 && strings.Contains(found[0].Summary, "no worker can check")
	})
}

func TestARefundThatWentThroughAfterAllCanBeAcknowledged(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Worker(func(e *engine.Engine) {
		handleCharge(e)
		order.Handle(e, func(w *engine.Context, _ string) (string, error) {
			return "", errors.Join(ignore(charge.Call(w, "pay", "fine", engine.CompensateOnFailure)), errors.New("out of stock"))
		})
	})
	start(r, "r")
	r.Run("r", engine.RunFailed)
	refund := testenv.Value[string](r, `SELECT id FROM towpath.effects WHERE compensates IS NOT NULL`)
	_, err := testenv.Trusting(r.Client).Resolve(r.Ctx, testenv.Resolution(refund, reconcile.Succeeded, ""))
	require.ErrorContains(t, err, "flagged")
	needs := func() (checks []string, inbox int, stuck float64) {
		in, err := inspect.CountInbox(r.Ctx, r.Client)
		require.NoError(t, err)
		readings, err := inspect.ReadGauges(r.Ctx, r.Client)
		require.NoError(t, err)
		for _, reading := range readings {
			if reading.Gauge == "towpath.effects.stuck" {
				stuck += reading.Value
			}
		}
		return slices.Sorted(maps.Keys(troubles(r, r.Client, inspect.Thresholds{}))), in.DeadLetters, stuck
	}
	require.Equal(t, "[failed_compensations flagged_effects uncompensated_runs] 1 3", fmt.Sprint(needs()))
	require.NoError(t, r.Client.AcknowledgeEffect(r.Ctx, refund))
	require.Equal(t, "[uncompensated_runs] 0 0", fmt.Sprint(needs()))

	require.ErrorIs(t, r.Client.Tenant("acme").AcknowledgeRun(r.Ctx, "r", engine.Actor("dana"), engine.Reason("checked")), engine.ErrNotFound)
	for range 2 {
		require.NoError(t, r.Client.AcknowledgeRun(r.Ctx, "r", engine.Actor("dana"), engine.Reason("checked")))
	}
	require.Equal(t, "[] 0 0", fmt.Sprint(needs()))
	require.Len(t, detail(r, "r", 0).Actions, 1)
}

func TestWorkThatWaitsUnderALimitNeedsNobody(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	limited := engine.NewEffect[string, string]("limited", engine.Rate{Attempts: 1, Per: time.Hour})
	r.Worker(func(e *engine.Engine) {
		limited.Handle(e, func(_ context.Context, in string) (string, error) { return in, nil })
		engine.NewWorkflow[string, string]("order", engine.AtOnce(1)).Handle(e, func(w *engine.Context, _ string) (string, error) {
			return "", errors.Join(ignore(limited.Call(w, "first", "")), ignore(limited.Call(w, "second", "")))
		})
	})
	start(r, "a")
	r.EffectOf("a", engine.EffectHeld)
	r.Run("a", engine.RunWaiting)
	start(r, "b")
	for id, kind := range map[string]string{"a": "effect", "b": "turn"} {
		r.Until(id+" waits for its "+kind, func() bool {
			waits := detail(r, id, 0).WaitingFor
			return len(waits) == 1 && waits[0].Kind == kind && !waits[0].NeedsPerson
		})
	}
	require.Empty(t, troubles(r, r.Client, inspect.Thresholds{}))
}

func TestTheDoctorWarnsOfACertificateBeforeItExpires(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	r.Exec(`INSERT INTO towpath.adapter (id, digest, descriptor) VALUES ('mail', 'd', '{"id": "mail"}');
		INSERT INTO towpath.certificate VALUES ('mail', 'd', '{"checks": [{"name": "sends once"}]}', now(), now())`)
	for left, want := range map[string][]inspect.Level{"3 days": {}, "1 day": {inspect.Warning}, "-1 s": {inspect.Problem}} {
		r.Exec(`UPDATE towpath.certificate SET expires_at = now() + $1::text::interval`, left)
		found := troubles(r, r.Client, inspect.Thresholds{})["certificates"]
		require.Equal(t, want, pg.Pluck(found, func(f inspect.Finding) inspect.Level { return f.Level }), left)
	}
}

func TestTheDoctorFindsWorkThatNobodyWillDo(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	worker := r.Worker(func(e *engine.Engine) {
		order.Handle(e, func(w *engine.Context, _ string) (string, error) { return "", engine.Sleep(w, "nap", time.Hour) })
	})
	start(r, "asleep")
	r.Run("asleep", engine.RunWaiting)
	r.Exec(`SELECT towpath.enqueue_effect('chrage', '', '1') FROM generate_series(1, 2)`)
	found := troubles(r, r.Client, inspect.Thresholds{BacklogAge: 1})
	require.Len(t, found["handlers"], 1)
	require.Contains(t, found["handlers"][0].Summary, `effect "chrage", which has 2 effects`)
	require.True(t, slices.ContainsFunc(found["backlog"], func(f inspect.Finding) bool { return strings.Contains(f.Summary, `"effects" has 2 jobs due`) }))
	require.Empty(t, found["workers"])

	require.NoError(t, worker.Stop(r.Ctx))
	found = troubles(r, r.Client, inspect.Thresholds{})
	require.Len(t, found["workers"], 1)
	require.Contains(t, found["handlers"][0].Summary, `workflow "order", which has 1 run`)
	require.Empty(t, found["backlog"])
}

func TestTheDoctorNamesALongOpenTransaction(t *testing.T) {
	t.Parallel()
	r := &testenv.Env{T: t, Ctx: t.Context(), Pool: pgtest.PoolAt(t, pgtest.Database(t))} // other tests have transactions too
	r.Schema = pgtest.Schema(t, r.Pool)
	tx, err := r.Pool.Begin(r.Ctx)
	require.NoError(t, err)
	defer tx.Rollback(r.Ctx)
	_, err = tx.Exec(r.Ctx, `SELECT pg_current_xact_id(), 'a secret'`)
	require.NoError(t, err)

	e := r.Engine(engine.Config{})
	require.Empty(t, troubles(r, e, inspect.Thresholds{})["transactions"])
	found := troubles(r, e, inspect.Thresholds{TransactionAge: time.Microsecond})["transactions"]
	require.Len(t, found, 1)
	require.Contains(t, found[0].Remedy, fmt.Sprintf("pg_terminate_backend(%d)", tx.Conn().PgConn().PID()))
	require.NotContains(t, found[0].Summary, "secret")
}
