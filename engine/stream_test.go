package engine_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
)

var tokens = engine.NewStream[string]("tokens")

// chunks reads a run's stream to its end, as "step attempt value".
func (f *flow) chunks(id string) (all []string) {
	f.t.Helper()
	for c, err := range tokens.Read(f.Ctx, f.Client, id, 0) {
		require.NoError(f.t, err)
		require.EqualValues(f.t, len(all)+1, c.Offset)
		if c.Void {
			c.Value = "VOID"
		}
		all = append(all, fmt.Sprint(c.Step, " ", c.Attempt, " ", c.Value))
	}
	return all
}

func (f *flow) untilWritten(id string, n int64) {
	f.t.Helper()
	for c, err := range tokens.Read(f.Ctx, f.Client, id, 0) {
		require.NoError(f.t, err)
		if c.Offset == n {
			return
		}
	}
	f.t.Fatalf("run %s ended before it had written %d chunks", id, n)
}

// stumble writes a word, and fails if that was its first attempt.
func stumble(ctx context.Context, word string) (string, error) {
	if err := tokens.Write(ctx, word); err != nil || engine.Info(ctx).Attempt > 1 {
		return word, err
	}
	return "", engine.NotApplied(errors.New("not this time"))
}

func TestAStreamHasWhatStepsEffectsAndPlansWroteAndVoidsTheirFailedAttempts(t *testing.T) {
	f := newFlow(t)
	effect := engine.NewEffect[string, string]("speak", testenv.QuickRetry)
	plan := engine.NewPlan[string, string]("recite", testenv.QuickRetry)
	register := func(e *engine.Engine) {
		effect.Handle(e, stumble)
		plan.Handle(e, stumble)
		f.handlers(func(w *engine.Context, _ string) (string, error) {
			err := tokens.WriteFrom(w, "begin")
			for range 2 {
				_, stepErr := engine.Step(w, "think", func(ctx context.Context) (string, error) { return stumble(ctx, "hm") }, testenv.QuickRetry)
				err = errors.Join(err, stepErr)
			}
			_, txErr := engine.TxStep(w, "save", func(ctx context.Context, _ pgx.Tx) (string, error) { return stumble(ctx, "saved") }, testenv.QuickRetry)
			_, effectErr := engine.Go(w, "aside", func(w *engine.Context) (string, error) { return effect.Call(w, "say", "hello") }).Get(w)
			_, planErr := plan.Call(w, "verses", "", []string{"a", "b"})
			_, waitErr := flowSignal.Receive(w)
			return "", errors.Join(err, txErr, effectErr, planErr, waitErr, tokens.WriteFrom(w, "end"))
		})(e)
	}
	f.worker = f.Worker(register)
	f.start("r")
	f.untilWritten("r", 19)
	f.stop()
	f.Worker(register)
	f.send("r", "")

	want := []string{" 0 begin"}
	for _, each := range [][2]string{{"think", "hm"}, {"think#1", "hm"}, {"save", "saved"}, {"aside#0/say", "hello"}, {"verses[0]", "a"}, {"verses[1]", "b"}} {
		want = append(want, each[0]+" 1 "+each[1], each[0]+" 1 VOID", each[0]+" 2 "+each[1])
	}
	require.Equal(t, append(want, " 0 end"), f.chunks("r"))
	f.requireResult("r", "")
	require.Zero(t, testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.stream_writer`))
	require.Equal(t, `19 "b" verses[1] 2 f;20 "end"  0 f`, testenv.Value[string](f.Env, `
		SELECT string_agg(concat_ws(' ', "offset", value, step, attempt, void), ';') FROM towpath.read_stream('r', 'tokens', 18)`))
}

func TestParallelWritersLeaveNoGapAndAllIsStoredBeforeTheResult(t *testing.T) {
	f := newFlow(t)
	const writers, each = 8, 700
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		_, err := engine.Map(w, "all", make([]int, writers), writers, func(w *engine.Context, _ int) (int, error) {
			return 0, engine.Do(w, "count", func(ctx context.Context) (err error) {
				for i := range each {
					if err = errors.Join(err, tokens.Write(ctx, fmt.Sprint(i))); i%100 == 0 {
						time.Sleep(5 * time.Millisecond) // so that its chunks fall in several commits
					}
				}
				return err
			})
		})
		if err != nil {
			return "", err
		}
		return engine.Step(w, "stored", func(context.Context) (string, error) {
			return testenv.Value[string](f.Env, `SELECT count(*)::text FROM towpath.chunk`), nil
		})
	})
	f.start("r")
	next := map[string]int{}
	for _, chunk := range f.chunks("r") {
		step := strings.Fields(chunk)[0]
		require.Equal(t, fmt.Sprint(step, " 1 ", next[step]), chunk)
		next[step]++
	}
	require.Len(t, next, writers)
	f.requireResult("r", fmt.Sprint(writers*each))
}

func TestStepsOfOneRunThatBeginWritingInOneCommitAreAllLetIn(t *testing.T) {
	f := newFlow(t)
	write := make(chan struct{})
	f.deploy(func(w *engine.Context, id string) (string, error) {
		_, err := engine.Map(w, "all", make([]int, len(id)), 3, func(w *engine.Context, _ int) (int, error) {
			return 0, engine.Do(w, "write", func(ctx context.Context) error {
				f.note(id)
				<-write
				return tokens.Write(ctx, "a")
			})
		})
		return "", err
	})
	// The one step of this run holds the batch up, so that those of the next gather behind it.
	f.start("x")
	f.untilNoted("x")
	tx, err := f.Pool.Begin(f.Ctx)
	require.NoError(t, err)
	defer tx.Rollback(f.Ctx)
	_, err = tx.Exec(f.Ctx, f.SQL(`SELECT FROM towpath.run FOR NO KEY UPDATE`))
	require.NoError(t, err)
	close(write)
	f.Until("the first writer waits", func() bool {
		return testenv.Value[bool](f.Env, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid)))`, tx.Conn().PgConn().PID())
	})
	f.start("all")
	f.Until("three more are writing", func() bool { return len(f.notes()) == 4 })
	f.Exec(`SELECT pg_sleep(0.05)`) // they queue out of sight
	require.NoError(t, tx.Rollback(f.Ctx))
	require.ElementsMatch(t, []string{"all#0[0]/write 1 a", "all#0[1]/write 1 a", "all#0[2]/write 1 a"}, f.chunks("all"))
}

func TestAReferenceAndAStepsLabelMayBeTooLongForAnIndex(t *testing.T) {
	f := newFlow(t)
	var noise string // which does not compress
	for len(noise) < 4000 {
		noise += rand.Text()
	}
	referred := engine.NewEffect[string, string]("referred")
	var nest func(w *engine.Context, names string) (string, error)
	nest = func(w *engine.Context, names string) (string, error) {
		if len(names) < 250 {
			return referred.Call(w, "call", "")
		}
		return engine.Go(w, names[:250], func(w *engine.Context) (string, error) { return nest(w, names[250:]) }).Get(w)
	}
	f.Worker(func(e *engine.Engine) {
		flowWorkflow.Handle(e, func(w *engine.Context, _ string) (string, error) { return nest(w, noise) })
		referred.Handle(e, func(ctx context.Context, _ string) (string, error) {
			engine.SetReference(ctx, noise)
			return "done", tokens.Write(ctx, "a")
		})
	})
	f.start("r")
	f.requireResult("r", "done")
	require.Equal(t, noise, f.EffectOf("r", engine.EffectSucceeded).Reference)
	require.NoError(t, f.Client.ForkRun(f.Ctx, "r", "fork", 2))
	require.Len(t, f.chunks("fork"), 1)
}

func TestAStepWhoseWorkerIsGoneIsVoidedAndCannotWriteAgain(t *testing.T) {
	f := newFlow(t)
	stale := make(chan context.Context, 1)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		return "", engine.Do(w, "talk", func(ctx context.Context) error {
			if err := tokens.Write(ctx, "word"); err != nil || engine.Info(ctx).Attempt > 1 {
				return err
			}
			stale <- ctx
			<-f.Ctx.Done()
			return nil
		})
	})
	f.start("r")
	ctx := testenv.Receive(f.Env, stale)
	f.untilWritten("r", 1)
	// As the reaper would, behind the back of a worker that is frozen.
	f.Exec(`UPDATE towpath.run SET status = 'pending', owner = NULL, epoch = epoch + 1, due_at = now() + interval '1 hour'`)
	f.Until("the stale writer is refused", func() bool { return errors.Is(tokens.Write(context.WithoutCancel(ctx), "late"), engine.ErrConflict) })
	require.NoError(t, f.Client.TerminateRun(f.Ctx, "r"))
	require.Equal(t, []string{"talk 1 word", "talk 1 VOID"}, f.chunks("r"))
	require.NoError(t, testenv.Interrupt(f.worker))
}

func TestAnEffectsChunksAreVoidedWhenItsOutcomeIsUnknownOrItsRunEnds(t *testing.T) {
	f := newFlow(t)
	effect, provider := engine.NewEffect[string, string]("speak"), f.Provider()
	f.Worker(func(e *engine.Engine) {
		effect.Handle(e, provider.Execute)
		f.handlers(func(w *engine.Context, in string) (string, error) { return effect.Call(w, "say", in) })(e)
	})
	f.start("r")
	call := provider.Next()
	require.NoError(t, tokens.Write(call.Ctx, "first"))
	call.Fail(testenv.ErrNoAnswer)
	f.Resolve(call.EffectID, reconcile.NotApplied, "")
	require.ErrorIs(t, tokens.Write(call.Ctx, "late"), engine.ErrConflict)

	call = provider.Next()
	require.NoError(t, tokens.Write(call.Ctx, "second"))
	f.untilWritten("r", 3)
	require.NoError(t, f.Client.TerminateRun(f.Ctx, "r"))
	f.Until("the handler is refused", func() bool { return errors.Is(tokens.Write(call.Ctx, "late"), engine.ErrConflict) })
	call.Succeed("done")
	f.Effect(call.EffectID, engine.EffectSucceeded)
	require.Equal(t, []string{"say 1 first", "say 1 VOID", "say 2 second", "say 2 VOID"}, f.chunks("r"))

	f.Enqueue(effect, "alone")
	call = provider.Next()
	require.ErrorIs(t, tokens.Write(call.Ctx, "to whom?"), engine.ErrInvalid)
	call.Succeed("")
}

func TestAChunkOrAStreamPastItsLimitIsRefused(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		err := tokens.WriteFrom(w, strings.Repeat("x", 256<<10))
		assert.ErrorIs(t, err, engine.ErrTooLarge)
		assert.ErrorContains(t, err, `a chunk of stream "tokens"`)
		_, err = flowSignal.Receive(w)
		assert.NoError(t, errors.Join(err, tokens.WriteFrom(w, "the last that fits")))
		assert.ErrorIs(t, tokens.WriteFrom(w, "one more"), engine.ErrTooLarge)
		return "", engine.Do(w, "talk", func(ctx context.Context) error { return tokens.Write(ctx, "one more") })
	})
	f.park("r")
	f.Exec(`INSERT INTO towpath.stream SELECT pk, 'tokens', 999999, 0 FROM towpath.run`)
	f.send("r", "")
	_, err := f.wait("r")
	require.ErrorIs(t, err, engine.ErrTooLarge)
	require.ErrorContains(t, err, "limit of 1000000 chunks")
	require.Equal(t, []string{"talk failed"}, f.events("r", "step"))
}

func TestAReaderIsRefusedWhatItMayNotOrCannotRead(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) { return "", tokens.WriteFrom(w, secret) })
	f.start("r")
	f.requireResult("r", "")
	first := func(e *engine.Engine, id string, after int64) error {
		for _, err := range tokens.Read(f.Ctx, e, id, after) {
			return err
		}
		return nil
	}
	require.ErrorIs(t, first(f.Client.Tenant("other"), "r", 0), engine.ErrNotFound)
	require.ErrorIs(t, first(f.Client, "r", -1), engine.ErrInvalid)
	require.ErrorContains(t, first(f.Client, "r", 2), "has no offset 2")
	require.NoError(t, first(f.Client, "r", 1))
	for _, err := range engine.NewStream[int]("tokens").Read(f.Ctx, f.Client, "r", 0) {
		require.ErrorContains(t, err, `chunk 1 of stream "tokens"`)
	}
	_, err := f.Pool.Exec(f.Ctx, f.SQL(`SELECT towpath.read_stream('r', 'tokens', tenant => 'other')`))
	require.ErrorContains(t, err, "TP404")

	require.NoError(t, f.Client.EraseRun(f.Ctx, "r"))
	require.ErrorContains(t, first(f.Client, "r", 0), "was erased")
	require.Empty(t, f.dumpedWith(secret))
}

func TestServerSentEventsGoOnAfterTheLastEventAndSayWhenTheyEnd(t *testing.T) {
	f := newFlow(t)
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		err := errors.Join(tokens.WriteFrom(w, "one"), tokens.WriteFrom(w, "two\n\nevent: end"))
		_, waitErr := flowSignal.Receive(w)
		return "", errors.Join(err, waitErr, tokens.WriteFrom(w, "three"))
	})
	f.park("r")
	server := httptest.NewServer(tokens.Handler(f.Client.Tenant("default"), func(r *http.Request) (string, string, error) {
		if r.FormValue("run") == "" {
			return "", "", errors.New(secret)
		}
		return r.FormValue("tenant"), r.FormValue("run"), nil
	}))
	defer server.Close()
	get := func(query, last string) *http.Response {
		req, err := http.NewRequestWithContext(f.Ctx, http.MethodGet, server.URL+"?"+query, nil)
		require.NoError(t, err)
		req.Header.Set("Last-Event-ID", last)
		resp, err := server.Client().Do(req)
		require.NoError(t, err)
		return resp
	}
	for _, c := range []struct {
		query, last string
		status      int
	}{{"", "", 403}, {"run=r&tenant=other", "", 404}, {"run=none", "", 404}, {"run=r", "x", 400}, {"run=r", "9", 409}} {
		resp := get(c.query, c.last)
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, errors.Join(err, resp.Body.Close()))
		require.Equal(t, c.status, resp.StatusCode, c)
		require.NotContains(t, string(body), secret)
	}

	resp := get("run=r&after=0", "1")
	defer resp.Body.Close()
	require.Equal(t, "text/event-stream", resp.Header.Get("Content-Type"))
	var lines []string
	for scanner := bufio.NewScanner(resp.Body); scanner.Scan(); {
		if lines = append(lines, scanner.Text()); scanner.Text() == "id: 2" {
			f.send("r", "")
		}
	}
	require.Equal(t, []string{
		"retry: 500", "", "id: 2", `data: {"offset":2,"value":"two\n\nevent: end"}`, "", "id: 3", `data: {"offset":3,"value":"three"}`, "", "event: end", "data: {}", "",
	}, lines)

	// Another run under the id does not take up where a reader of the first has left off.
	_, err := flowWorkflow.Start(f.Ctx, f.Client, "r", "again", engine.Reuse)
	require.NoError(t, err)
	f.untilWritten("r", 2)
	moved := get("run=r", "1")
	require.NoError(t, moved.Body.Close())
	require.Equal(t, http.StatusConflict, moved.StatusCode)

	// A server that shuts down does not wait for a run's end, and its readers do not take that for one.
	f.park("endless")
	cut := get("run=endless", "")
	defer cut.Body.Close()
	require.NoError(t, server.Config.Shutdown(f.Ctx))
	body, err := io.ReadAll(cut.Body)
	require.NoError(t, err)
	require.NotContains(t, string(body), "\nevent: end")
}
