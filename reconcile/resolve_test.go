package reconcile_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestSuccessGivesTheResultAndARecordThatCannotBeEdited(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	require.NoError(t, d.resolve("c", reconcile.Succeeded, `"ch_1"`))
	got, err := d.charge.Attach(d.Client, "c").Wait(d.Ctx)
	require.NoError(t, err)
	require.Equal(t, "ch_1", got)
	d.calls.NoMore()

	records := d.records("c")
	require.Len(t, records, 1)
	require.NotZero(t, records[0].At)
	require.Equal(t, reconcile.Record{
		Attempt: 1, Outcome: reconcile.Succeeded, Actor: "operator", Source: "test", Evidence: "ticket 7", Note: "looked it up",
		From: engine.EffectUnknown, To: engine.EffectSucceeded, At: records[0].At,
	}, records[0])
	for _, edit := range []string{`UPDATE towpath.resolution SET actor = 'x'`, `DELETE FROM towpath.resolution`, `TRUNCATE towpath.resolution`} {
		_, err := d.Pool.Exec(d.Ctx, d.SQL(edit))
		require.ErrorContains(t, err, "cannot be changed")
	}
}

func TestNotAppliedReleasesOnlyTheAttemptThatItNames(t *testing.T) {
	d := newDesk(t)
	first := d.quarantine("c")
	require.NoError(t, d.resolve("c", reconcile.NotApplied, ""))
	second := d.calls.Next()
	require.Equal(t, first.Key, second.Key)
	second.Fail(testenv.ErrNoAnswer)
	d.Effect("c", engine.EffectUnknown)

	res := testenv.Resolution("c", reconcile.NotApplied, "")
	_, err := d.Reconciler.Resolve(d.Ctx, res)
	require.ErrorContains(t, err, "must name the one")
	res.Attempt = 1
	_, err = d.Reconciler.Resolve(d.Ctx, res)
	require.ErrorIs(t, err, engine.ErrConflict)
	require.ErrorContains(t, err, "the last attempt is 2")
	d.calls.NoMore()
	require.Len(t, d.records("c"), 1)

	res.Attempt, res.Reference = 2, "ch_declined"
	info, err := d.Reconciler.Resolve(d.Ctx, res)
	require.NoError(t, err)
	require.Equal(t, "ch_declined", d.records("c")[1].Reference)
	require.Empty(t, info.Reference, "or the next attempt's success would look like a second one")
	require.Equal(t, 3, d.calls.Next().Attempt)
}

func TestRetryWaitsForTheDeadlineOfAnAttemptThatNeverReported(t *testing.T) {
	d := newDesk(t, engine.Timeout(time.Hour))
	d.Enqueue(d.charge, "c")
	call := d.calls.Next()
	require.NoError(t, testenv.Interrupt(d.worker))
	d.Effect("c", engine.EffectUnknown)
	d.Worker(d.register)

	pass := d.begin(d.Reconciler.Run)
	d.checks.Next().Fail(errNoSuchCharge)
	require.Equal(t, reconcile.Counts{Undecided: 1}, pass(), "a query cannot rule out a call that may still be sent")

	require.NoError(t, d.resolve("c", reconcile.NotApplied, ""))
	attempts, err := d.Client.EffectAttempts(d.Ctx, "c")
	require.NoError(t, err)
	require.Equal(t, attempts[0].Deadline, d.Effect("c", engine.EffectRetrying).NextAttemptAt)

	require.NoError(t, d.resolve("c", reconcile.Succeeded, `"ch_1"`), "a success wins from any status that is not final")
	call.Succeed("ch_1")
	d.Until("the late report is kept", func() bool { return len(d.evidence("c")) == 1 })
	require.False(t, d.Effect("c", engine.EffectSucceeded).Flagged)
}

func TestDeadLetterIsFinalAndALaterSuccessOnlyFlagsIt(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	require.NoError(t, d.resolve("c", reconcile.DeadLetter, ""))
	_, err := d.charge.Attach(d.Client, "c").Wait(d.Ctx)
	require.ErrorContains(t, err, "looked it up")
	require.ErrorContains(t, d.Client.RetryEffect(d.Ctx, "c"), "never established")

	require.ErrorIs(t, d.resolve("c", reconcile.Succeeded, `"ch_1"`), engine.ErrConflict)
	require.True(t, d.Effect("c", engine.EffectDeadLetter).Flagged)
	require.True(t, d.records("c")[1].Flagged)
}

func TestBadResolutionsAreRefusedWithTheReasonAndChangeNothing(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	before := d.Effect("c", engine.EffectUnknown)
	type res = reconcile.Resolution
	for reason, spoil := range map[string]func(*res){
		"needs its evidence":          func(r *res) { r.Evidence = " " },
		"needs its actor":             func(r *res) { r.Actor = "" },
		"needs its source":            func(r *res) { r.Source = "" },
		"needs its note":              func(r *res) { r.Note = "" },
		"over the limit":              func(r *res) { r.Note = strings.Repeat("x", 5000) },
		"is not an outcome":           func(r *res) { r.Outcome = "maybe" },
		"must carry the effect's":     func(r *res) { r.Result = nil },
		"would get an empty one":      func(r *res) { r.Result = json.RawMessage(" null ") },
		"is not JSON":                 func(r *res) { r.Result = json.RawMessage("{") },
		"only a success has a result": func(r *res) { r.Outcome = reconcile.NotApplied },
		"attempts count from 1":       func(r *res) { r.Attempt = -1 },
		"but the last attempt is 1":   func(r *res) { r.Attempt = 2 },
		`effect "missing" not found`:  func(r *res) { r.EffectID = "missing" },
		"holds a control character":   func(r *res) { r.Reference = "\x00" },
	} {
		r := testenv.Resolution("c", reconcile.Succeeded, `"ch_1"`)
		spoil(&r)
		_, err := d.Reconciler.Resolve(d.Ctx, r)
		require.ErrorContains(t, err, reason)
	}
	_, err := testenv.Trusting(d.Client.Tenant("acme")).Resolve(d.Ctx, testenv.Resolution("c", reconcile.NotApplied, ""))
	require.ErrorIs(t, err, engine.ErrNotFound)
	require.Equal(t, before, d.Effect("c", engine.EffectUnknown))
	require.Empty(t, d.records("c"))
}

func TestHostDecidesOnTheActorAndThenOnTheEvidence(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	var asked []string
	answer := func(name string, err error) func(context.Context, reconcile.Resolution, engine.EffectInfo) error {
		return func(context.Context, reconcile.Resolution, engine.EffectInfo) error {
			asked = append(asked, name)
			return err
		}
	}
	no := errors.New("no")
	for _, c := range []struct {
		cfg  reconcile.Config
		want []string
	}{
		{reconcile.Config{Verify: answer("verify", nil)}, nil},
		{reconcile.Config{Authorize: answer("authorize", nil)}, []string{"authorize"}},
		{reconcile.Config{Authorize: answer("authorize", no), Verify: answer("verify", nil)}, []string{"authorize"}},
		{reconcile.Config{Authorize: answer("authorize", nil), Verify: answer("verify", no)}, []string{"authorize", "verify"}},
	} {
		asked = nil
		r := reconcile.New(d.Client, c.cfg)
		_, err := r.Resolve(d.Ctx, testenv.Resolution("c", reconcile.NotApplied, ""))
		require.ErrorIs(t, err, reconcile.ErrRefused)
		require.Equal(t, c.want, asked)
		_, err = r.Ingest(d.Ctx, "c", paid("evt_1", "ch_1"))
		require.ErrorIs(t, err, reconcile.ErrRefused)
	}
	d.Effect("c", engine.EffectUnknown)
	require.Empty(t, d.records("c"))
	require.Empty(t, d.evidence("c"))
}

func TestOfEightConcurrentResolutionsExactlyOneWins(t *testing.T) {
	d := newDesk(t)
	require.NoError(t, d.worker.Stop(d.Ctx)) // in favour of one that answers by itself
	d.Worker(func(e *engine.Engine) {
		d.charge.Handle(e, func(ctx context.Context, _ string) (string, error) {
			if engine.Info(ctx).Attempt == 1 {
				return "", testenv.ErrNoAnswer
			}
			return "ch_2", nil
		})
	})
	const yes, no, dead = reconcile.Succeeded, reconcile.NotApplied, reconcile.DeadLetter
	for round, outcomes := range [][]reconcile.Outcome{{yes}, {no}, {dead}, {yes, no}, {no, dead}, {yes, no, dead}} {
		id := fmt.Sprint("c", round)
		d.Enqueue(d.charge, id)
		d.Effect(id, engine.EffectUnknown)
		var allLooked sync.WaitGroup
		allLooked.Add(8)
		r := reconcile.New(d.Client, reconcile.Config{
			Authorize: func(context.Context, reconcile.Resolution, engine.EffectInfo) error { allLooked.Done(); return nil },
			Verify:    func(context.Context, reconcile.Resolution, engine.EffectInfo) error { allLooked.Wait(); return nil },
		})
		errs := make(chan error)
		for i := range 8 {
			res := testenv.Resolution(id, outcomes[i%len(outcomes)], "")
			if res.Outcome == yes {
				res.Result = fmt.Appendf(nil, `"ch_%d"`, i)
			}
			go func() {
				_, err := r.Resolve(d.Ctx, res)
				errs <- err
			}()
		}
		winners := 0
		for range 8 {
			if err := testenv.Receive(d.Env, errs); !errors.Is(err, engine.ErrConflict) {
				require.NoError(t, err)
				winners++
			}
		}
		require.Equal(t, 1, winners, outcomes)
		require.Len(t, d.records(id), 1)
	}
	d.Idle()
	require.Zero(t, testenv.Value[int](d.Env, `SELECT count(*) FROM towpath.effects WHERE flagged OR attempts > 2`))
}
