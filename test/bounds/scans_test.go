package bounds_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
)

var (
	order  = engine.NewWorkflow[int, int]("order")
	pack   = engine.NewWorkflow[int, int]("pack", engine.AtOnce(1))
	charge = engine.NewEffect[int, int]("charge", engine.AtOnce(1), engine.Rate{Attempts: 1000, Per: time.Second}, testenv.QuickRetry)
	notify = engine.NewEffect[int, int]("notify") // has no limit, and so is called in place
	payout = engine.NewPlan[int, int]("payout")

	paid    = engine.NewSignal[int]("paid")
	amend   = engine.NewUpdate[int, int]("amend")
	shipped = engine.NewEvent[int]("shipped")
	stage   = engine.NewState[int]("stage")
)

// A charge of this amount loses its reply.
const doubtful = -1

func handleShop(e *engine.Engine) {
	charge.Handle(e, func(ctx context.Context, n int) (int, error) {
		switch {
		case n == doubtful:
			return 0, engine.Unknown(errors.New("no reply"))
		case engine.Info(ctx).Attempt == 1:
			return 0, engine.NotApplied(errors.New("busy"))
		}
		return n, nil
	}).Check(func(_ context.Context, n int) (int, error) { return n, nil }).Compensate(func(context.Context, int, int) error { return nil })
	notify.Handle(e, func(_ context.Context, n int) (int, error) { return n, nil })
	payout.Handle(e, func(_ context.Context, n int) (int, error) { return n, nil })
	pack.Handle(e, func(w *engine.Context, n int) (int, error) {
		if n > 0 {
			return 0, pack.ContinueAsNew(w, 0)
		}
		return engine.Step(w, "box", func(context.Context) (int, error) { return n, nil })
	})
	order.Handle(e, func(w *engine.Context, n int) (int, error) {
		_, chargeErr := charge.Call(w, "charge", n, engine.CompensateOnFailure)
		_, notifyErr := notify.Call(w, "notify", n)
		_, childErr := pack.Child(w, "pack", 1).Get(w)
		_, planErr := payout.Call(w, "payout", "", []int{n})
		err := errors.Join(chargeErr, notifyErr, childErr, planErr, engine.TxDo(w, "book", func(context.Context, pgx.Tx) error { return nil }), stage.Set(w, 1))
		_, eventErr := shipped.Await(w, w.RunID(), engine.Timeout(time.Hour))
		_, signalErr := paid.Receive(w)
		request, updateErr := amend.Receive(w)
		if err := errors.Join(err, eventErr, signalErr, updateErr); err != nil {
			return 0, err
		}
		return n, errors.Join(request.Reply(w, n), engine.Sleep(w, "rest", 60*time.Millisecond))
	})
}

// trade takes four orders through all that a run can do. The last is cancelled and refunded.
func trade(r *testenv.Env, round string) {
	t, ctx, e := r.T, r.Ctx, r.Client
	ids := []string{round + "-go", round + "-sql", round + "-tx", round + "-cancelled"}
	_, err := order.StartMany(ctx, e, []engine.RunInput[int]{{ID: ids[0]}, {ID: ids[3]}})
	require.NoError(t, err)
	for range 2 { // the second time, each finds a duplicate
		r.Exec(`SELECT towpath.start_workflow('order', $1, '0'), towpath.enqueue_effect('charge', $1, '0')`, ids[1])
		require.NoError(t, pgx.BeginFunc(ctx, r.Pool, func(tx pgx.Tx) error {
			_, startErr := order.StartTx(ctx, e, tx, ids[2], 0)
			_, err := charge.EnqueueTx(ctx, e, tx, ids[2], 0)
			return errors.Join(startErr, err)
		}))
	}
	for _, id := range ids {
		r.Until(id+" awaits its event", func() bool {
			_, err := stage.Get(ctx, e, id)
			return err == nil
		})
		r.Run(id, engine.RunWaiting)
	}
	require.NoError(t, errors.Join(shipped.Emit(ctx, e, ids[0], 1), paid.Send(ctx, e, ids[0], 1, engine.DuplicateKey("once")), e.CancelRun(ctx, ids[3])))
	r.Exec(`SELECT towpath.emit_event('shipped', $1, '1'), towpath.send_signal($1, 'paid', '1', duplicate_key => 'once')`, ids[1])
	require.NoError(t, pgx.BeginFunc(ctx, r.Pool, func(tx pgx.Tx) error {
		return errors.Join(shipped.EmitTx(ctx, e, tx, ids[2], 1), paid.SendTx(ctx, e, tx, ids[2], 1))
	}))
	for _, id := range ids[:3] {
		_, err := amend.Call(ctx, e, id, 1)
		require.NoError(t, err)
		_, err = order.Attach(e, id).Wait(ctx)
		require.NoError(t, err)
	}
	r.Run(ids[3], engine.RunCancelled)
}

// settle ends a doubt in each way: by a person, by a provider's word and by a pass.
func settle(r *testenv.Env, round string) {
	t, ctx, judge := r.T, r.Ctx, testenv.Trusting(r.Client)
	for _, how := range []string{"-person", "-word", "-pass"} {
		_, err := charge.Enqueue(ctx, r.Client, round+how, doubtful)
		require.NoError(t, err)
		r.Effect(round+how, engine.EffectUnknown)
	}
	_, resolveErr := judge.Resolve(ctx, testenv.Resolution(round+"-person", reconcile.Succeeded, "1"))
	_, ingestErr := judge.Ingest(ctx, round+"-word", reconcile.Evidence{
		Provider: "bank", DeliveryID: round, EventType: "paid", Outcome: reconcile.Succeeded, Proof: "ref", Verifier: "test", Result: []byte("1"),
	})
	_, passErr := judge.RunAllTenants(ctx)
	require.NoError(t, errors.Join(resolveErr, ingestErr, passErr))
	r.Effect(round+"-pass", engine.EffectSucceeded)
}

// keepUp gives work to a schedule, the reaper, the sweep, the promotion of timers and the clean-up.
func keepUp(r *testenv.Env, round string) {
	t, ctx, e := r.T, r.Ctx, r.Client
	require.NoError(t, scheduler.Set(ctx, e, round, pack, 0, scheduler.Spec{Every: time.Second, Overlap: scheduler.OverlapKeepAll}))
	ids := []string{round + "-orphaned", round + "-lost", round + "-timed"}
	for _, id := range ids {
		_, err := pack.Start(ctx, e, id, 0, engine.StartAt(time.Now().Add(time.Hour)))
		require.NoError(t, err)
	}
	const job = `(SELECT job_id FROM towpath.run WHERE tenant = 'default' AND id = $1)`
	r.Exec(`UPDATE towpath.run SET scheduled_at = now(), due_at = now() WHERE tenant = 'default' AND id = ANY ($1)`, ids)
	r.Exec(`UPDATE towpath.river_job SET state = 'running', attempted_by = '{dead}', attempted_at = now() WHERE id = `+job, ids[0])
	r.Exec(`UPDATE towpath.run SET status = 'running', owner = 'dead', turn = NULL, due_at = NULL WHERE tenant = 'default' AND id = $1`, ids[0])
	r.Exec(`DELETE FROM towpath.river_job WHERE id = `+job, ids[1])
	r.Exec(`UPDATE towpath.river_job SET scheduled_at = now() WHERE id = `+job, ids[2])
	r.Exec(`SELECT towpath.add_job(kind, 0, 'maintenance', 1::smallint, now()) FROM unnest('{towpath_schedule,towpath_reconcile_tick}'::text[]) kind`)
	for _, table := range store.Of(e).Tables { // sooner than the worker would
		_, err := store.Of(e).Jobs.Sweep(ctx, table.Kind, table.Name, table.Key)
		require.NoError(t, err)
	}
	for _, id := range ids {
		r.Run(id, engine.RunCompleted)
	}
	r.Until("the schedule has started a run", func() bool {
		info, err := scheduler.Get(ctx, e, round)
		return err == nil && info.LastRunID != ""
	})
	require.NoError(t, scheduler.Delete(ctx, e, round))
	_, err := e.CleanUp(ctx)
	require.NoError(t, err)
}

// What a round must be seen to do, lest the test pass by watching nothing. The work is known by the steps of its
// plans, however its statements are worded. The upkeep, which runs in its own time, is known by pieces of text.
var (
	work = []string{
		"Insert on run", "Update on run", "Insert on journal", "Scan on journal", "Insert on wake", "Insert on signal", "Scan on signal",
		"Insert on event", "Scan on event_waiter", "Insert on effect", "Update on effect", "Insert on attempt", "Update on plan",
		"Insert on plan_result", "Update on line", "Update on schedule", "Update on pass", "Insert on river_job", "Delete on run",
	}
	upkeep = map[string]string{
		"the sweep": "WITH overdue AS", "the reaper": "SELECT pk, epoch, owner, tenant, id FROM", "promotion": "SET state = 'available'",
		"River's fetch": "locked_jobs", "the schedules' backstop": "WITH RECURSIVE waiting",
		"River's completion": "job_input", "River's scheduling": "jobs_to_schedule",
	}
)

// judged leaves out what is River's to plan: all but its fetch, its completions and its scheduling.
func judged(finding string) bool {
	_, rivers, ok := strings.Cut(finding, "-- name: ")
	return !ok || strings.HasPrefix(rivers, "JobGetAvailable") || strings.HasPrefix(rivers, "JobSetState") || strings.HasPrefix(rivers, "JobSchedule")
}

func TestNoWorkingStatementScansALargeTable(t *testing.T) {
	t.Parallel()
	var x explainer
	r := testenv.New(t, x.attach)
	for table := range growing {
		r.Exec(`ALTER TABLE towpath.` + table + ` SET (autovacuum_enabled = false)`)
	}
	worker := r.Worker(handleShop)
	trade(r, "empty") // so that plans are cached while a scan is cheapest
	large := fill(r)

	for _, round := range []string{"stale", "analyzed"} {
		if round == "analyzed" {
			r.Exec(`ANALYZE towpath.` + strings.Join(slices.Collect(maps.Keys(large)), ", towpath."))
		}
		x.watch(r, large)
		trade(r, round)
		_, err := order.Start(r.Ctx, worker, round+"-in-place", 0)
		require.NoError(t, err)
		settle(r, round)
		keepUp(r, round)
		for _, step := range work {
			r.Until(step+" is seen", func() bool { return x.sawStep(step) })
		}
		for what, fragment := range upkeep {
			r.Until(what+" is seen", func() bool { return x.saw(r.SQL(fragment)) })
		}
		statements, scans := x.findings()
		t.Logf("with %s statistics, %d distinct statements ran", round, statements)
		for finding, plan := range scans {
			if judged(finding) {
				t.Errorf("with %s statistics: %s\n%s", round, finding, plan)
			}
		}
	}
	requireScansAreCaught(r, &x, large)
}

// requireScansAreCaught shows that the test can fail, for each kind of scan.
func requireScansAreCaught(r *testenv.Env, x *explainer, large map[string]bool) {
	x.watch(r, large)
	db := store.Of(r.Client).DB
	r.Exec(`DROP INDEX towpath.run_line`)
	for _, statement := range []string{
		`SELECT towpath.line_has(-1, 'towpath_run', 'taken')`, // has lost its index
		`SELECT FROM towpath.signal WHERE sent_at > now()`,
		`SELECT FROM towpath.attempt WHERE worker = 'none' ORDER BY effect_pk`,
		`SELECT FROM towpath.journal WHERE seq = -1`,
	} {
		require.NoError(r.T, pg.Exec(r.Ctx, db, statement))
	}
	_, scans := x.findings()
	found := fmt.Sprint(slices.Sorted(maps.Keys(scans)))
	for _, want := range []string{"WHERE line_pk = target", "a sequential scan of signal", "too many rows of attempt", "a walk of journal_pkey"} {
		require.Contains(r.T, found, want)
	}
}
