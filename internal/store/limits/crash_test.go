package limits_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

const (
	workerEnv = "TOWPATH_TEST_LIMITED_WORKER"

	crashKeys, runsPerKey = 3, 24
	runsAtOnce            = 2
	callsAtOnce           = 2
	mailsPerSecond        = 12
)

// workUntilKilled is the whole life of a worker process.
func workUntilKilled(t *testing.T, schema string) {
	e, err := engine.New(pgtest.Pool(t), engine.Config{Schema: schema})
	require.NoError(t, err)
	dawdle := func(context.Context, string) (string, error) {
		time.Sleep(40 * time.Millisecond)
		return "", nil
	}
	safe := []engine.EffectOption{engine.RepeatSafe(0), engine.Retry{Attempts: 100, Initial: time.Millisecond, Max: time.Millisecond}}
	engine.NewEffect[string, string]("call", append(safe, engine.AtOnce(callsAtOnce))...).
		Handle(e, func(ctx context.Context, id string) (string, error) {
			if strings.HasSuffix(id, "!") && engine.Info(ctx).Attempt == 1 {
				<-ctx.Done()
			}
			return dawdle(ctx, id)
		})
	mail := engine.NewEffect[string, string]("mail", append(safe, engine.Rate{Attempts: mailsPerSecond, Per: time.Second})...)
	mail.Handle(e, dawdle)
	perKey(runsAtOnce).Handle(e, func(w *engine.Context, id string) (string, error) {
		if _, err := engine.Step(w, "step", func(ctx context.Context) (string, error) { return dawdle(ctx, id) }); err != nil {
			return "", err
		}
		if err := mail.Send(w, "mail", id); err != nil {
			return "", err
		}
		return plainEffect.Call(w, "call", id)
	})
	require.NoError(t, e.Start(t.Context()))
	_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed, or its parent is gone
	os.Exit(1)
}

// spawn runs the calling test again, as a worker process.
func (r env) spawn() *exec.Cmd {
	r.T.Helper()
	cmd := exec.CommandContext(r.T.Context(), os.Args[0], "-test.run=^"+r.T.Name()+"$")
	cmd.Env = append(os.Environ(), "DATABASE_URL="+pgtest.URL(), workerEnv+"="+r.Schema)
	stdin, err := cmd.StdinPipe()
	require.NoError(r.T, err)
	require.NoError(r.T, cmd.Start())
	r.T.Cleanup(func() { _, _ = stdin.Close(), cmd.Wait() })
	return cmd
}

func TestFrozenWorkersTurnIsPassedOnOnceAndItsLateReportFreesNoOther(t *testing.T) {
	t.Parallel()
	one := limitedEffect(engine.AtOnce(1))
	if schema := os.Getenv(workerEnv); schema != "" {
		e, err := engine.New(pgtest.Pool(t), engine.Config{Schema: schema})
		require.NoError(t, err)
		thawed := make(chan os.Signal, 1)
		signal.Notify(thawed, syscall.SIGCONT)
		one.Handle(e, func(ctx context.Context, id string) (string, error) {
			_ = engine.NewEvent[string]("called").Emit(ctx, e, id, "") // the test waits for it
			<-thawed
			return "late", nil
		})
		require.NoError(t, e.Start(t.Context()))
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}
	r := newEnv(t)
	frozen := r.spawn()
	r.Enqueue(plainEffect, "a/1")
	r.untilCount(1, `towpath.event WHERE due_at IS NULL`)
	r.held("a/2", "a/3")
	require.NoError(t, frozen.Process.Signal(syscall.SIGSTOP))
	r.Exec(`UPDATE towpath.worker_lease SET expires_at = now()`) // rather than wait for that

	p := r.provide(one)
	second := r.next(p, "a/2")
	r.Effect("a/1", engine.EffectUnknown)
	require.NoError(t, frozen.Process.Signal(syscall.SIGCONT))
	r.Until("it has reported", func() bool { return r.count(`towpath.attempt WHERE ended_at IS NOT NULL`) == 1 })
	require.Equal(t, 1, r.count(`towpath.effect WHERE turn = 'taken'`))
	require.Equal(t, 1, r.count(`towpath.effect WHERE turn = 'waiting' AND id = 'a/3'`))
	require.NoError(t, frozen.Process.Kill())
	r.untilCount(2, `towpath.worker_lease`)
	second.Succeed("")
	r.next(p, "a/3").Succeed("")
}

func TestKilledWorkersNeitherExceedALimitNorLeakATurn(t *testing.T) {
	t.Parallel()
	if schema := os.Getenv(workerEnv); schema != "" {
		workUntilKilled(t, schema)
	}
	r := newEnv(t)
	// A lost attempt's row has no end, so the test notes when each stopped holding its turn.
	r.Exec(`
		CREATE TABLE towpath.ended (effect_pk bigint, number integer, at timestamptz);
		CREATE FUNCTION towpath.note_end() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN INSERT INTO towpath.ended VALUES (OLD.pk, OLD.attempt, clock_timestamp()); RETURN NEW; END $$;
		CREATE TRIGGER note_end BEFORE UPDATE ON towpath.effect FOR EACH ROW
		WHEN (OLD.status = 'running' AND NEW.status <> 'running') EXECUTE FUNCTION towpath.note_end()`)

	workers := []*exec.Cmd{r.spawn(), r.spawn(), r.spawn()}
	r.untilCount(3, `towpath.worker_lease`)
	var all []engine.RunInput[string]
	for i := range crashKeys * runsPerKey {
		id := fmt.Sprintf("%d/%d", i%crashKeys, i)
		if i%10 == 9 {
			id += "!"
		}
		all = append(all, engine.RunInput[string]{ID: id, Input: id})
	}
	_, err := plainFlow.StartMany(r.Ctx, r.Client, all)
	require.NoError(t, err)

	// Whichever worker is stuck in a call is killed, with all else that it holds, and replaced.
	kills := 0
	r.Until("every run has completed", func() bool {
		for i, worker := range workers {
			if r.count(fmt.Sprintf(`towpath.effect WHERE name = 'call' AND attempt = 1 AND input::text LIKE '%%!"' AND owner LIKE '%%-%d-%%'`, worker.Process.Pid)) > 0 {
				require.NoError(t, worker.Process.Kill())
				workers[i] = r.spawn()
				kills++
			}
		}
		return r.count(`towpath.runs WHERE status = 'completed'`) == len(all)
	})
	r.untilCount(2*len(all), `towpath.effects WHERE status = 'succeeded'`)

	require.GreaterOrEqual(t, kills, 4) // seven calls get stuck, and a worker can hold two
	most := func(query string) int { return testenv.Value[int](r.Env, `SELECT max(n) FROM (`+query+`) counted(n)`) }
	require.Equal(t, runsAtOnce, most(`
		SELECT count(*) FROM towpath.run a JOIN towpath.run b
		ON split_part(a.id, '/', 1) = split_part(b.id, '/', 1) AND b.started_at <= a.started_at AND a.started_at < b.finished_at GROUP BY a.pk`))
	attempts := func(name string) string {
		return `WITH t AS (SELECT effect_pk, number, started_at, at FROM towpath.attempt JOIN towpath.ended USING (effect_pk, number)
			WHERE effect_pk IN (SELECT pk FROM towpath.effect WHERE name = '` + name + `')) SELECT count(*) FROM t a JOIN t b `
	}
	require.Equal(t, callsAtOnce, most(attempts("call")+`ON b.started_at <= a.started_at AND a.started_at < b.at GROUP BY a.effect_pk, a.number`))
	require.LessOrEqual(t, most(attempts("mail")+`
		ON b.started_at <= a.started_at AND b.started_at > a.started_at - interval '1 s' GROUP BY a.effect_pk, a.number`), mailsPerSecond)
	require.Zero(t, r.count(`towpath.effect WHERE turn IS NOT NULL`)+r.count(`towpath.line WHERE name <> 'mail'`))
}
