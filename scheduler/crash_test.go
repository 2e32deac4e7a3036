package scheduler_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/scheduler"
)

const workerSchema = "SCHEDULER_TEST_WORKER_SCHEMA"

func everySecond(overlap scheduler.Overlap) scheduler.Spec {
	return scheduler.Spec{Every: time.Second, Overlap: overlap, CatchUp: scheduler.CatchUpAll, CatchUpWindow: time.Hour}
}

// runWorkerProcess sets everything up at its start, as an application would, and works until its input is closed.
func runWorkerProcess(schema string) error {
	ctx := context.Background()
	pool, err := pg.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	e, err := engine.New(pool, engine.Config{Schema: schema})
	if err != nil {
		return err
	}
	handleJob(e)
	handleCharge(e).Check(func(context.Context, int) (int, error) {
		time.Sleep(1200 * time.Millisecond) // longer than the interval
		return 0, errors.New("ask later")
	})
	err = errors.Join(
		scheduler.Set(ctx, e, "together", job, false, everySecond(scheduler.OverlapAllow)),
		scheduler.Set(ctx, e, "in-turn", job, false, everySecond(scheduler.OverlapKeepAll)),
		scheduler.ConfigureReconciliation(ctx, e, time.Second), e.Start(ctx))
	if err == nil {
		_, err = io.Copy(io.Discard, os.Stdin)
	}
	return err
}

// startWorkerProcess returns once the worker is up, with the way to kill it.
func startWorkerProcess(r *testenv.Env) (kill func()) {
	r.T.Helper()
	cmd := exec.CommandContext(r.T.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), workerSchema+"="+r.Schema, "DATABASE_URL="+pgtest.URL()), os.Stderr
	_, err := cmd.StdinPipe()
	require.NoError(r.T, err)
	require.NoError(r.T, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	r.T.Cleanup(kill)
	r.Until("the worker has a lease", func() bool {
		return testenv.Value[bool](r, `SELECT EXISTS (SELECT FROM towpath.worker_lease WHERE id LIKE '%-' || $1::integer || '-%')`, cmd.Process.Pid)
	})
	return kill
}

func TestWhileThreeWorkersAreKilledEveryTickStartsOneRunAndNoPassesOverlap(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	// Each tick's and each pass's transaction lingers, so that kills land inside them.
	r.Exec(`
		CREATE TABLE towpath.seen (overlapped boolean);
		CREATE FUNCTION towpath.watch_pass() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO towpath.seen SELECT EXISTS (SELECT FROM towpath.pass WHERE due_at IS NOT NULL);
			RETURN NEW;
		END $$;
		CREATE TRIGGER watch BEFORE INSERT ON towpath.pass FOR EACH ROW EXECUTE FUNCTION towpath.watch_pass();
		CREATE FUNCTION towpath.linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.1); RETURN NEW; END $$;
		CREATE TRIGGER linger BEFORE INSERT ON towpath.pass FOR EACH ROW EXECUTE FUNCTION towpath.linger();
		CREATE TRIGGER linger BEFORE INSERT ON towpath.run FOR EACH ROW EXECUTE FUNCTION towpath.linger()`)
	kills := []func(){startWorkerProcess(r), startWorkerProcess(r), startWorkerProcess(r)}
	addUnknown(r, "c")

	random := rand.New(rand.NewPCG(6, 3))
	for round := range 9 {
		// Every other kill comes while a tick is being worked.
		r.Until("a tick is being worked", func() bool {
			return round%2 == 0 || testenv.Value[bool](r, `
				SELECT EXISTS (SELECT FROM towpath.river_job WHERE kind = 'towpath_schedule' AND state = 'running')`)
		})
		kills[round%3]()
		kills[round%3] = startWorkerProcess(r)
		time.Sleep(time.Duration(random.IntN(900)) * time.Millisecond)
	}

	end, passes := testenv.Value[time.Time](r, `SELECT date_trunc('second', now())`), testenv.Value[int](r, `SELECT count(*) FROM towpath.seen`)
	for _, id := range []string{"together", "in-turn"} {
		history, err := scheduler.GetHistory(r.Ctx, r.Client, id)
		require.NoError(t, err)
		require.Len(t, history.Actions, 1)
		first := testenv.Value[time.Time](r, `SELECT min(scheduled_at) FROM towpath.run WHERE starts_with(id, $1)`, id)
		require.False(t, first.After(history.Actions[0].At.Add(time.Second)))
		ticks := 0
		for tick := first; !tick.After(end); tick = tick.Add(time.Second) {
			r.Run(id+"@"+tick.UTC().Format(time.RFC3339), engine.RunCompleted)
			ticks++
		}
		require.Equal(t, ticks, testenv.Value[int](r, `SELECT count(*) FROM towpath.run WHERE starts_with(id, $1) AND scheduled_at <= $2`, id, end))
	}
	require.Zero(t, testenv.Value[int](r, `SELECT count(*) FROM towpath.schedule_skip`))
	require.Zero(t, testenv.Value[int](r, `
		SELECT count(*) FROM towpath.run a JOIN towpath.run b ON a.pk < b.pk
		WHERE a.id LIKE 'in-turn%' AND b.id LIKE 'in-turn%' AND b.created_at < coalesce(a.finished_at, 'infinity')`))

	r.Until("two more passes have begun", func() bool { return testenv.Value[int](r, `SELECT count(*) FROM towpath.seen`) >= passes+2 })
	require.False(t, testenv.Value[bool](r, `SELECT bool_or(overlapped) FROM towpath.seen`))
}
