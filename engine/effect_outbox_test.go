package engine_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// cardEnv is a worker whose charges and refunds the test answers.
type cardEnv struct {
	*testenv.Env

	charge           *engine.Effect[string, string]
	charges, refunds *testenv.Provider
	worker           *engine.Engine
}

func newCardEnv(t *testing.T, opts ...engine.EffectOption) *cardEnv {
	t.Helper()
	t.Parallel()
	r := &cardEnv{Env: testenv.New(t)}
	r.charge = engine.NewEffect[string, string]("charge", append([]engine.EffectOption{testenv.QuickRetry}, opts...)...)
	r.charges, r.refunds = r.Provider(), r.Provider()
	return r
}

func (r *cardEnv) start(more ...func(*engine.Engine)) *cardEnv {
	r.T.Helper()
	r.worker = r.Worker(func(e *engine.Engine) {
		r.charge.Handle(e, r.charges.Execute).Compensate(r.refunds.Undo)
		for _, register := range more {
			register(e)
		}
	})
	return r
}

func (r *cardEnv) attempts(id string) []engine.Attempt {
	r.T.Helper()
	all, err := r.Client.EffectAttempts(r.Ctx, id)
	require.NoError(r.T, err)
	return all
}

var errCardDeclined = engine.NewError("declined", "the card was declined")

// eachEffectTx runs a test with each kind of application transaction.
func eachEffectTx(t *testing.T, test func(t *testing.T, r *cardEnv, begin func() (tx engine.Tx, commit, rollback func() error))) {
	t.Helper()
	t.Parallel()
	t.Run("pgx", func(t *testing.T) {
		r := newCardEnv(t).start()
		test(t, r, func() (engine.Tx, func() error, func() error) {
			tx, err := r.Pool.Begin(r.Ctx)
			require.NoError(t, err)
			t.Cleanup(func() { _ = tx.Rollback(context.WithoutCancel(r.Ctx)) })
			return tx, func() error { return tx.Commit(r.Ctx) }, func() error { return tx.Rollback(r.Ctx) }
		})
	})
	t.Run("sql", func(t *testing.T) {
		r := newCardEnv(t).start()
		db := stdlib.OpenDB(*r.Pool.Config().ConnConfig)
		t.Cleanup(func() { _ = db.Close() })
		test(t, r, func() (engine.Tx, func() error, func() error) {
			tx, err := db.BeginTx(r.Ctx, &sql.TxOptions{})
			require.NoError(t, err)
			return engine.SQLTx(tx), tx.Commit, tx.Rollback
		})
	})
}

func TestEffectIsSentOnceHoweverOftenItIsEnqueued(t *testing.T) {
	r := newCardEnv(t).start()
	ref := r.Enqueue(r.charge, "c", engine.Headers{"trace": "t1"})
	require.True(t, ref.Created())
	call := r.charges.Next()
	require.Equal(t, engine.Headers{"trace": "t1"}, call.Headers)
	_, err := ref.Result(r.Ctx)
	require.ErrorIs(t, err, engine.ErrPending)
	info, err := ref.Info(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, engine.EffectRunning, info.Status)
	require.False(t, r.Enqueue(r.charge, "c").Created())
	call.Succeed("paid")

	got, err := r.Enqueue(r.charge, "c").Wait(r.Ctx)
	require.NoError(t, err)
	require.Equal(t, "paid", got)
	r.charges.NoMore()

	_, err = r.charge.Enqueue(r.Ctx, r.Client, "c\n", "c")
	require.ErrorIs(t, err, engine.ErrInvalid)
	_, err = r.charge.Enqueue(r.Ctx, r.Client, "c", "another input")
	require.ErrorIs(t, err, engine.ErrConflict)
	_, err = engine.NewEffect[string, string]("other").Enqueue(r.Ctx, r.Client, "c", "c")
	require.ErrorIs(t, err, engine.ErrConflict)
	_, err = r.charge.Attach(r.Client, "missing").Wait(r.Ctx)
	require.ErrorIs(t, err, engine.ErrNotFound)
}

func TestEffectDigestIgnoresKeyOrderButNoDigit(t *testing.T) {
	r := newCardEnv(t)
	raw := engine.NewEffect[json.RawMessage, string]("raw")
	enqueue := func(input string) error {
		_, err := raw.Enqueue(r.Ctx, r.Client, "c", json.RawMessage(input))
		return err
	}
	require.NoError(t, enqueue(`{"a": 1, "n": 616581622363398142}`))
	require.NoError(t, enqueue(`{"n":616581622363398142,"a":1}`))
	require.ErrorIs(t, enqueue(`{"a": 1, "n": 616581622363398143}`), engine.ErrConflict)
}

func TestEffectInATransactionIsSentOnlyIfThatCommits(t *testing.T) {
	eachEffectTx(t, func(t *testing.T, r *cardEnv, begin func() (engine.Tx, func() error, func() error)) {
		tx, _, rollback := begin()
		_, err := r.charge.EnqueueTx(r.Ctx, r.Client, tx, "dropped", "dropped")
		require.NoError(t, err)
		require.NoError(t, rollback())

		tx, commit, _ := begin()
		_, err = r.charge.EnqueueTx(r.Ctx, r.Client, tx, "kept", "kept")
		require.NoError(t, err)
		_, err = r.charge.EnqueueTx(r.Ctx, r.Client, tx, "kept", "another input")
		require.ErrorIs(t, err, engine.ErrConflict)
		_, err = r.charge.EnqueueTx(r.Ctx, r.Client, tx, "big", strings.Repeat("x", 4<<20))
		require.ErrorIs(t, err, engine.ErrTooLarge)
		_, err = r.charge.EnqueueTx(r.Ctx, r.Client, tx, "nul\x00", "")
		require.ErrorContains(t, err, "control character")
		r.charges.NoMore()
		require.NoError(t, commit(), "a refusal spoiled the transaction")

		r.charges.Next().Succeed("paid")
		r.Effect("kept", engine.EffectSucceeded)
		r.charges.NoMore()
		require.Equal(t, 1, testenv.Value[int](r.Env, `SELECT count(*) FROM towpath.effects`))
	})
}

func TestEffectAttemptIsCommittedBeforeItsHandlerRuns(t *testing.T) {
	r := newCardEnv(t, engine.Timeout(time.Hour)).start()
	r.Enqueue(r.charge, "c")
	call := r.charges.Next()
	attempts := r.attempts("c")
	require.Len(t, attempts, 1)
	a := attempts[0]
	require.Equal(t, "running", a.Outcome)
	require.Equal(t, r.worker.River().ID(), a.Worker)
	require.Equal(t, time.Hour, a.Deadline.Sub(a.StartedAt))
	require.Zero(t, a.EndedAt)

	call.Succeed("paid")
	r.Effect("c", engine.EffectSucceeded)
	a = r.attempts("c")[0]
	require.Equal(t, "succeeded", a.Outcome)
	require.NotZero(t, a.EndedAt)
}

func TestEffectWhoseDeadlinePassesDuringTheCommitIsNotSent(t *testing.T) {
	r := newCardEnv(t, engine.Strict, engine.Timeout(20*time.Millisecond), engine.Retry{Attempts: 1})
	r.Exec(`CREATE FUNCTION towpath.stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.03); RETURN NEW; END $$;
		CREATE TRIGGER stall BEFORE INSERT ON towpath.attempt FOR EACH ROW EXECUTE FUNCTION towpath.stall()`)
	r.start().Enqueue(r.charge, "c")
	require.ErrorContains(t, r.Effect("c", engine.EffectDeadLetter).Error, "before the handler was called")
	require.Equal(t, "not_applied", r.attempts("c")[0].Outcome)
	r.charges.NoMore()
}

func TestEffectKeyIsTheSameOnEveryAttemptAndFencedByTenant(t *testing.T) {
	r := newCardEnv(t).start()
	id := strings.Repeat("c", 255)
	r.Enqueue(r.charge, id)
	first := r.charges.Next()
	first.Fail(engine.NotApplied(errors.New("busy")))
	second := r.charges.Next()
	second.Succeed("ours")
	require.Equal(t, []int{1, 2}, []int{first.Attempt, second.Attempt})
	require.Equal(t, first.Key, second.Key)
	require.LessOrEqual(t, len(first.Key), 255)
	require.Equal(t, first.Key, r.Effect(id, engine.EffectSucceeded).IdempotencyKey)

	acme := r.Client.Tenant("acme")
	_, err := acme.GetEffect(r.Ctx, id)
	require.ErrorIs(t, err, engine.ErrNotFound)
	for _, operate := range []func(context.Context, string, ...engine.OperatorOption) error{acme.RetryEffect, acme.CancelEffect, acme.CompensateEffect} {
		require.ErrorIs(t, operate(r.Ctx, id), engine.ErrNotFound)
	}
	_, err = r.charge.Enqueue(r.Ctx, acme, id, "theirs")
	require.NoError(t, err)
	theirs := r.charges.Next()
	require.Equal(t, "acme", theirs.Tenant)
	require.NotEqual(t, first.Key, theirs.Key)
	listed, _, err := r.Client.ListEffects(theirs.Ctx, engine.EffectFilter{})
	require.NoError(t, err)
	require.Len(t, listed, 1)
	require.Equal(t, "acme", listed[0].Tenant, "inside a handler, the engine acts for its tenant")
	require.Empty(t, listed[0].Input)
}

func TestEffectJobDeliveredAgainDoesNothing(t *testing.T) {
	r := newCardEnv(t).start()
	r.Enqueue(r.charge, "later", engine.StartAt(time.Now().Add(time.Hour)))
	r.Enqueue(r.charge, "doubted")
	r.charges.Next().Fail(testenv.ErrNoAnswer)
	r.Effect("doubted", engine.EffectUnknown)
	r.Enqueue(r.charge, "c")
	call := r.charges.Next()
	r.RedeliverEffect("c")
	r.Until("the second job is done", func() bool {
		return testenv.Value[bool](r.Env, `SELECT EXISTS (SELECT FROM towpath.river_job j JOIN towpath.effect e ON e.pk = (j.args ->> 'id')::bigint
			WHERE e.id = 'c' AND j.state = 'completed')`)
	})
	call.Succeed("paid")
	r.Effect("c", engine.EffectSucceeded)
	for _, id := range []string{"c", "doubted", "later"} {
		r.RedeliverEffect(id)
	}
	r.charges.NoMore()
	require.Len(t, r.attempts("c"), 1)
}

func TestEffectDeadLetterIsADiscardedJobAndOutlivesIt(t *testing.T) {
	r := newCardEnv(t).start()
	ref := r.Enqueue(r.charge, "c")
	r.charges.Next().Fail(engine.Permanent(errCardDeclined))
	r.Until("the job is discarded", func() bool {
		return testenv.Value[bool](r.Env, `SELECT state = 'discarded' AND errors::text LIKE '%declined%' FROM towpath.river_job`)
	})
	r.Exec(`DELETE FROM towpath.river_job`)
	_, err := ref.Wait(r.Ctx)
	require.ErrorIs(t, err, errCardDeclined)

	require.NoError(t, r.Client.RetryEffect(r.Ctx, "c", engine.Actor("support"), engine.Reason("new card")))
	require.ErrorIs(t, r.Client.RetryEffect(r.Ctx, "c"), engine.ErrConflict)
	for range testenv.QuickRetry.Attempts - 1 { // a whole new set
		r.charges.Next().Fail(engine.NotApplied(errors.New("busy")))
	}
	r.charges.Next().Succeed("paid")
	require.Equal(t, 4, r.Effect("c", engine.EffectSucceeded).Attempts)
	actions, err := r.Client.EffectActions(r.Ctx, "c")
	require.NoError(t, err)
	require.Len(t, actions, 1)
	require.Equal(t, engine.EffectAction{Action: "retry", Actor: "support", Reason: "new card", At: actions[0].At}, actions[0])
}

func TestEffectDeclaredWithRawJSONIsTheSameEffect(t *testing.T) {
	r := newCardEnv(t).start()
	byName := engine.NewEffect[json.RawMessage, json.RawMessage]("charge")
	_, err := byName.Enqueue(r.Ctx, r.Client, "bad", json.RawMessage(`{`))
	require.ErrorContains(t, err, "JSON")
	ref, err := byName.Enqueue(r.Ctx, r.Client, "c", json.RawMessage(` "c" `))
	require.NoError(t, err)
	r.charges.Next().Succeed("paid")
	got, err := ref.Wait(r.Ctx)
	require.NoError(t, err)
	require.JSONEq(t, `"paid"`, string(got))
	require.False(t, r.Enqueue(r.charge, "c").Created())
}

func TestEffectCancelledAndCompensatedInATransaction(t *testing.T) {
	eachEffectTx(t, func(t *testing.T, r *cardEnv, begin func() (engine.Tx, func() error, func() error)) {
		r.Enqueue(r.charge, "later", engine.StartAt(time.Now().Add(time.Hour)))
		r.Enqueue(r.charge, "paid")
		r.charges.Next().Succeed("ch_1")
		r.Effect("paid", engine.EffectSucceeded)
		operate := func(tx engine.Tx) {
			require.ErrorIs(t, r.Client.CancelEffectTx(r.Ctx, tx, "missing"), engine.ErrNotFound)
			require.ErrorIs(t, r.Client.CancelEffectTx(r.Ctx, tx, "paid"), engine.ErrConflict)
			require.ErrorIs(t, r.Client.CompensateEffectTx(r.Ctx, tx, "later"), engine.ErrConflict)
			require.NoError(t, r.Client.CancelEffectTx(r.Ctx, tx, "later"))
			require.NoError(t, r.Client.CompensateEffectTx(r.Ctx, tx, "paid"))
		}

		tx, _, rollback := begin()
		operate(tx)
		require.NoError(t, rollback())
		r.Effect("later", engine.EffectPending)
		r.refunds.NoMore()

		tx, commit, _ := begin()
		operate(tx)
		require.NoError(t, commit())
		_, err := r.charge.Attach(r.Client, "later").Wait(r.Ctx)
		require.ErrorIs(t, err, engine.ErrCancelled)
		r.refunds.Next().Succeed("")
		r.Effect("paid", engine.EffectCompensated)
		r.Idle()
		require.Zero(t, testenv.Value[int](r.Env, `SELECT count(*) FROM towpath.river_job WHERE finalized_at IS NULL`))
	})
}
