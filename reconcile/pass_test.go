package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

var (
	errNoSuchCharge = engine.NotApplied(errors.New("no such charge"))
	errAskLater     = errors.New("ask later")
)

// begin asks for a pass, and returns the function that waits for its counts.
func (d *desk) begin(run func(context.Context) (reconcile.Counts, error)) func() reconcile.Counts {
	var counts reconcile.Counts
	done := make(chan error, 1)
	go func() {
		var err error
		counts, err = run(d.Ctx)
		done <- err
	}()
	return func() reconcile.Counts {
		d.T.Helper()
		require.NoError(d.T, testenv.Receive(d.Env, done))
		return counts
	}
}

func TestPassActsOnEachKindOfAnswer(t *testing.T) {
	d := newDesk(t)
	refused := &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	answers := map[string]error{
		"paid": nil, "absent": fmt.Errorf("search: %w", errNoSuchCharge),
		"later": errAskLater, "unreachable": refused, "half asked": errors.Join(errNoSuchCharge, refused),
		"throttled": engine.RetryAfter(errAskLater, time.Second), "forbidden": engine.Permanent(errAskLater),
	}
	keys := map[string]string{}
	for id := range answers {
		keys[id] = d.quarantine(id).Key
	}
	pass := d.begin(d.Reconciler.Run)
	for range answers {
		query := d.checks.Next()
		require.Equal(t, keys[query.Input], query.Key)
		if err := answers[query.Input]; err != nil {
			query.Fail(err)
			continue
		}
		engine.SetReference(query.Ctx, "ch_1")
		query.Succeed("found")
	}
	require.Equal(t, reconcile.Counts{Succeeded: 1, NotApplied: 1, Undecided: 5}, pass())

	again := d.calls.Next()
	require.Equal(t, "absent", again.EffectID)
	again.Succeed("ch_2")
	d.calls.NoMore()
	d.checks.NoMore()
	info := d.Effect("paid", engine.EffectSucceeded)
	require.JSONEq(t, `"found"`, string(info.Output))
	require.Equal(t, "ch_1", info.Reference)
	require.Equal(t, "check", d.records("paid")[0].Source)
	require.Equal(t, 1, d.evidence("absent")[0].Attempt)
	require.Empty(t, d.evidence("later"))
}

func TestCheckAfterDelaysOnlyNotApplied(t *testing.T) {
	d := newDesk(t, engine.CheckAfter(time.Hour))
	d.quarantine("c")
	pass := d.begin(d.Reconciler.Run)
	d.checks.Next().Fail(errNoSuchCharge)
	require.Equal(t, reconcile.Counts{Undecided: 1}, pass())
	require.Empty(t, d.evidence("c"))

	// What counts is when the provider was asked, not when it answered.
	pass = d.begin(d.Reconciler.Run)
	query := d.checks.Next()
	d.SetClock(2 * time.Hour)
	query.Fail(errNoSuchCharge)
	require.Equal(t, reconcile.Counts{Undecided: 1}, pass())

	pass = d.begin(d.Reconciler.Run)
	d.checks.Next().Fail(errNoSuchCharge)
	require.Equal(t, reconcile.Counts{NotApplied: 1}, pass())
	d.calls.Next().Fail(testenv.ErrNoAnswer)
	d.Effect("c", engine.EffectUnknown)

	pass = d.begin(d.Reconciler.Run)
	d.checks.Next().Succeed("ch_1")
	require.Equal(t, reconcile.Counts{Succeeded: 1}, pass())
}

func TestSlowQueryCannotReleaseALaterAttempt(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	pass := d.begin(d.Reconciler.Run)
	query := d.checks.Next()
	require.NoError(t, d.resolve("c", reconcile.NotApplied, ""))
	d.calls.Next().Fail(testenv.ErrNoAnswer)
	d.Effect("c", engine.EffectUnknown)
	query.Fail(errNoSuchCharge)
	require.Equal(t, reconcile.Counts{Undecided: 1}, pass())
	d.calls.NoMore()
}

func TestPassTakesTheLongestUncheckedFirst(t *testing.T) {
	d := newDesk(t)
	var ids []string
	for i := range effects.ChecksAtOnce + 2 {
		ids = append(ids, fmt.Sprint("c", i))
		d.quarantine(ids[i])
	}
	// The oldest is checked by itself, and so goes to the back.
	d.ingest(ids[0], failed("evt_1", 0), reconcile.Unplaced)
	d.checks.Next().Fail(errAskLater)
	d.Idle()

	pass := d.begin(d.Reconciler.Run)
	var open []testenv.ProviderCall
	var order []string
	for i := range ids {
		if i >= effects.ChecksAtOnce { // make room for one more
			open[0].Fail(errAskLater)
			open = open[1:]
		}
		query := d.checks.Next()
		open, order = append(open, query), append(order, query.EffectID)
	}
	for _, query := range open {
		query.Fail(errAskLater)
	}
	slices.Sort(order[:effects.ChecksAtOnce]) // these were asked about together
	require.Equal(t, append(ids[1:], ids[0]), order)
	require.Equal(t, reconcile.Counts{Undecided: len(ids)}, pass())
}

func TestEffectIsCheckedByOneWorkerAtATime(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	d.Worker(d.register)
	first := d.begin(d.Reconciler.Run)
	query := d.checks.Next()
	require.Equal(t, reconcile.Counts{Skipped: 1}, d.begin(d.Reconciler.Run)())
	query.Fail(errAskLater)
	require.Equal(t, reconcile.Counts{Undecided: 1}, first())

	// The lease of a checker that is gone holds nothing up.
	d.Exec(`UPDATE towpath.effect SET check_owner = 'gone', check_until = now() + interval '1 h'`)
	next := d.begin(d.Reconciler.Run)
	d.checks.Next().Succeed("ch_1")
	require.Equal(t, reconcile.Counts{Succeeded: 1}, next())
}

func TestPassFindsTheWorkerThatHasEachCheck(t *testing.T) {
	d := newDesk(t)
	doubt := func(context.Context, string) (string, error) { return "", testenv.ErrNoAnswer }
	email, sms := engine.NewEffect[string, string]("email"), engine.NewEffect[string, string]("sms")
	d.Worker(func(e *engine.Engine) {
		email.Handle(e, doubt)
		sms.Handle(e, doubt)
	})
	d.Worker(func(e *engine.Engine) {
		email.Handle(e, doubt).Check(func(context.Context, string) (string, error) { return "sent", nil })
	})
	d.quarantine("c")
	for id, ef := range map[string]*engine.Effect[string, string]{"e": email, "s": sms} {
		d.Enqueue(ef, id)
		d.Effect(id, engine.EffectUnknown)
	}
	pass := d.begin(d.Reconciler.Run)
	d.checks.Next().Succeed("ch_1")
	require.Equal(t, reconcile.Counts{Succeeded: 2, Unserved: 1}, pass())
	d.Effect("s", engine.EffectUnknown)
}

func TestPassEndsWhenNoWorkerIsLeftToDoIt(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	pass := d.begin(d.Reconciler.Run)
	d.checks.Next()
	require.NoError(t, testenv.Interrupt(d.worker))
	require.Equal(t, reconcile.Counts{Unserved: 1}, pass())
	require.Equal(t, reconcile.Counts{Unserved: 1}, d.begin(d.Reconciler.Run)())
}

func TestTenantsPassTouchesNoOtherTenant(t *testing.T) {
	d := newDesk(t)
	acme := d.Client.Tenant("acme")
	d.quarantine("c")
	_, err := d.charge.Enqueue(d.Ctx, acme, "c", "theirs")
	require.NoError(t, err)
	d.calls.Next().Fail(testenv.ErrNoAnswer)
	d.Idle()

	pass := d.begin(testenv.Trusting(acme).Run)
	query := d.checks.Next()
	require.Equal(t, "acme", query.Tenant)
	query.Fail(errAskLater)
	require.Equal(t, reconcile.Counts{Undecided: 1}, pass())
	require.True(t, testenv.Value[bool](d.Env, `SELECT checked_at IS NULL FROM towpath.effect WHERE tenant = 'default'`))

	_, err = testenv.Trusting(acme).RunAllTenants(d.Ctx)
	require.ErrorIs(t, err, reconcile.ErrRefused)
	_, err = testenv.Trusting(d.Client.Tenant("")).Run(d.Ctx)
	require.ErrorContains(t, err, "the tenant is empty")

	pass = d.begin(d.RunAllTenants)
	d.checks.Next().Succeed("ch_1")
	d.checks.Next().Succeed("ch_2")
	require.Equal(t, reconcile.Counts{Succeeded: 2}, pass())
}

func TestCompensationIsCheckedByItsOwnCheck(t *testing.T) {
	d := newDesk(t)
	d.Enqueue(d.charge, "c")
	d.calls.Next().Succeed("ch_1")
	d.Effect("c", engine.EffectSucceeded)
	require.NoError(t, d.Client.CompensateEffect(d.Ctx, "c"))
	refund := d.calls.Next()
	refund.Fail(testenv.ErrNoAnswer)
	d.Effect(refund.EffectID, engine.EffectUnknown)

	pass := d.begin(d.Reconciler.Run)
	query := d.checks.Next()
	require.Equal(t, []string{"c ch_1", refund.Key}, []string{query.Input, query.Key})
	query.Succeed("")
	require.Equal(t, reconcile.Counts{Succeeded: 1}, pass())
	d.Effect("c", engine.EffectCompensated)
}

func TestPassThatLostItsJobGetsAnother(t *testing.T) {
	d := newDesk(t)
	d.quarantine("c")
	d.Exec(`INSERT INTO towpath.pass (name, compensations, found, queue, priority, job_id, due_at, created_at)
		VALUES ('charge', false, 1, 'maintenance', 1, towpath.next_job_id(), towpath.clock(), towpath.clock())`)
	d.checks.Next().Succeed("ch_1")
	d.Effect("c", engine.EffectSucceeded)
}
