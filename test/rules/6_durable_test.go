package rules_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestStepAndAttemptAreCommittedBeforeWhatFollows(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	committed := func(table string) (n int, err error) {
		return n, r.Pool.QueryRow(r.Ctx, r.SQL(`SELECT count(*) FROM towpath.`+table)).Scan(&n)
	}
	r.Worker(func(e *engine.Engine) {
		flow.Handle(e, func(w *engine.Context, in int) (int, error) {
			if _, err := echo(w, in); err != nil {
				return 0, err
			}
			return committed("journal")
		})
		charge.Handle(e, func(context.Context, int) (int, error) { return committed("attempt") })
	})
	r.start("a", 0)
	require.Equal(t, 1, r.result("a"))
	_, err := charge.Enqueue(r.Ctx, r.Client, "b", 0)
	require.NoError(t, err)
	require.JSONEq(t, "1", string(r.Effect("b", engine.EffectSucceeded).Output))
}

func TestLockedOrBadRowHoldsUpNoOtherWrite(t *testing.T) {
	t.Parallel()
	const locked, bad, all = 3, 7, 30
	for name, write := range map[string]func(h byHand, claim lease.Claim, output string) error{
		"append": func(h byHand, claim lease.Claim, output string) error {
			_, err := h.Runs.Append(h.r.Ctx, firstStep(claim, output))
			return err
		},
		"transact": func(h byHand, claim lease.Claim, output string) error {
			_, err := h.Runs.Transact(h.r.Ctx, firstStep(claim, output), func(context.Context, *pg.Tx, *replay.Entry) error { return nil })
			return err
		},
		"leave": func(h byHand, claim lease.Claim, output string) error {
			_, err := h.Runs.Leave(h.r.Ctx, runs.Exit{Claim: claim, Status: runs.Completed, Output: []byte(output)})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newEnv(t)
			h := r.byHand()
			var claims [all]lease.Claim
			for i := range claims {
				claims[i] = h.own(strconv.Itoa(i))
			}
			lock := r.begin(`SELECT FROM towpath.run WHERE id = '` + strconv.Itoa(locked) + `' FOR UPDATE`)
			var done [all]<-chan error
			for i, claim := range claims {
				output := "1"
				if i == bad {
					output = "not JSON"
				}
				done[i] = background(func() error { return write(h, claim, output) })
			}
			for i := range done {
				switch i {
				case locked:
				case bad:
					require.ErrorContains(t, testenv.Receive(r.Env, done[i]), "22P02")
				default:
					require.NoError(t, testenv.Receive(r.Env, done[i]))
				}
			}
			require.Empty(t, done[locked])
			r.commit(lock)
			require.NoError(t, testenv.Receive(r.Env, done[locked]))
			require.Equal(t, all-1, r.count(`towpath.journal`)+r.count(`towpath.run WHERE status = 'completed'`))
		})
	}
}

// A batch leaves out the values that most rows have, so it must put each of the others in its place.
func TestRowsThatShareACommitKeepTheirOwnValuesAndOwners(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	owners := []byHand{r.byHand(), r.byHand()}
	claims := make([]lease.Claim, 24)
	for i := range claims {
		claims[i] = owners[i%2].own(strconv.Itoa(i))
	}
	require.NotEqual(t, claims[0].Owner, claims[1].Owner)

	store, random := owners[0].Runs, rand.New(rand.NewPCG(6, 6))
	then := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	want := make([][]replay.Entry, len(claims))
	for seq := range int64(30) {
		var wg sync.WaitGroup
		for i, claim := range claims {
			write := firstStep(claim, strconv.Itoa(i))
			e := &write.Entry
			e.Seq, e.StartedAt, e.ReadyAt = seq+1, then, then.Add(time.Duration(i)*time.Second)
			changes := []func(){
				func() { e.Branch = "b" }, func() { e.Occurrence = i + 1 }, func() { e.Kind = "sleep" },
				func() { e.Status = replay.Failed }, func() { e.Attempt = 0 }, func() { e.Choice = i + 1 },
				func() { e.Ref = seq + 1 }, func() { e.Digest = []byte{byte(i)} }, func() { e.Output = nil },
				func() { e.Error = []byte(`{}`) }, func() { e.DueAt = then.Add(time.Duration(i) * time.Hour) },
				func() { write.Claim.Owner = claims[i^1].Owner },
			}
			changes[random.IntN(len(changes))]()
			var wantErr error
			if write.Claim == claim {
				want[i] = append(want[i], *e)
			} else {
				wantErr = runs.ErrFenced
			}
			wg.Go(func() {
				_, err := store.Append(r.Ctx, write)
				assert.ErrorIs(t, err, wantErr)
			})
		}
		wg.Wait()
	}
	for i, claim := range claims {
		got, err := store.Journal(r.Ctx, claim.PK, 0)
		require.NoError(t, err)
		require.Equal(t, want[i], got)
	}
	require.Positive(t, r.count(`(SELECT FROM towpath.journal GROUP BY xmin::text HAVING count(DISTINCT worker) = 2) AS mixed`))
}

func TestRunsThatStartOrEndTogetherKeepTheirOwnValues(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	worker, random := r.byHand(), rand.New(rand.NewPCG(6, 6))
	parent := worker.own("parent").PK
	want := map[string]string{} // the columns that each run should have filled

	for round := range 40 {
		news := make([]runs.New, 1+round%4)
		for i := range news {
			n := &news[i]
			*n = runs.New{
				Key:      runs.Key{Tenant: "default", ID: fmt.Sprint(round, "-", i)},
				Workflow: "other", Queue: "other", Priority: 1, Input: []byte(`1`), Digest: []byte{1},
			}
			want[n.ID] = pick(random, map[string]func(){
				"": func() {}, "headers": func() { n.Headers = []byte(`{}`) }, "parent": func() { n.Parent = parent },
				"detached": func() { n.Detached = true }, "deadline": func() { n.Timeout = time.Hour },
				"later": func() { n.StartAt = time.Now().Add(time.Hour) },
			})
		}
		_, err := worker.Runs.StartMany(r.Ctx, worker.DB, news)
		require.NoError(t, err)
	}

	exits := make([]runs.Exit, 40)
	for i := range exits {
		e, id := &exits[i], strconv.Itoa(i)
		e.Claim, e.Status = worker.own(id), runs.Failed
		want[id] = pick(random, map[string]func(){
			"": func() {}, "note": func() { e.Note = "n" }, "output": func() { e.Output = []byte(`1`) },
			"error": func() { e.Error = []byte(`{}`) }, "reopen": func() { e.Reopen = []int64{} },
		})
	}
	var wg sync.WaitGroup
	for _, e := range exits {
		wg.Go(func() {
			_, err := worker.Runs.Leave(r.Ctx, e)
			assert.NoError(t, err)
		})
	}
	wg.Wait()

	for id, filled := range want {
		require.Equal(t, filled, testenv.Value[string](r.Env, `
			SELECT coalesce(string_agg(key, ','), '') FROM towpath.run, json_each_text(json_build_object(
				'headers', headers, 'parent', parent_pk, 'detached', detached, 'deadline', deadline, 'later', scheduled_at > now(),
				'note', note, 'output', output, 'error', error, 'reopen', reopen))
			WHERE id = $1 AND value <> 'false'`, id), id)
	}
}

// pick makes one of the changes, and returns its name.
func pick(random *rand.Rand, changes map[string]func()) string {
	name := slices.Sorted(maps.Keys(changes))[random.IntN(len(changes))]
	changes[name]()
	return name
}

func TestConcurrentStartsShareCommitsAndMakeEachRunOnce(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	var created atomic.Int32
	var done []<-chan error
	for i := range 400 {
		done = append(done, background(func() error {
			run, err := flow.Start(r.Ctx, r.Client, strconv.Itoa(i/2), 0)
			if err == nil && run.Created() {
				created.Add(1)
			}
			return err
		}))
	}
	for _, start := range done {
		require.NoError(t, testenv.Receive(r.Env, start))
	}
	require.EqualValues(t, 200, created.Load())
	require.Equal(t, 200, r.count(`towpath.river_job`))
	require.Less(t, testenv.Value[int](r.Env, `SELECT count(DISTINCT xmin::text) FROM towpath.run`), 200)
}

func TestLostMessageRepeatsNoStep(t *testing.T) {
	t.Parallel()
	for write, marker := range map[string]string{
		"claim": "AS left_as", "append": "ON CONFLICT (run_pk, seq)", "park": "woken = d.marks", "finish": "WITH finished AS",
	} {
		for loss, lose := range map[string]func(env, *pgtest.Trap){
			"request": func(_ env, trap *pgtest.Trap) { trap.LoseRequest() },
			"answer":  func(_ env, trap *pgtest.Trap) { trap.LoseAnswer() },
			"request that lands after its repeat": func(r env, trap *pgtest.Trap) {
				trap.HangUp()
				r.result("a")
				trap.LoseAnswer()
			},
		} {
			t.Run(write+" "+loss, func(t *testing.T) {
				t.Parallel()
				r := newEnv(t)
				var calls atomic.Int32
				fn, rows := counted(&calls), 1
				if write == "park" {
					fn, rows = func(w *engine.Context, in int) (int, error) {
						out, err := counted(&calls)(w, in)
						return out, errors.Join(err, engine.Sleep(w, "nap", 200*time.Millisecond))
					}, 3
				}
				trap := r.workBehindProxy(engine.Config{}, fn).Catch(marker)
				r.start("a", 7)
				testenv.Receive(r.Env, trap.Caught())
				lose(r, trap)
				require.Equal(t, 7, r.result("a"))
				require.EqualValues(t, 1, calls.Load())
				require.Equal(t, rows, r.count(`towpath.journal`))
			})
		}
	}
}

func TestTxStepCommitsOnceWhateverBecomesOfItsCommit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lose  func(env, *pgtest.Proxy, *pgtest.Trap)
		calls int32
	}{
		"request lost": {func(_ env, _ *pgtest.Proxy, commit *pgtest.Trap) { commit.LoseRequest() }, 2},
		"answer lost":  {func(_ env, _ *pgtest.Proxy, commit *pgtest.Trap) { commit.LoseAnswer() }, 1},
		"lands after the worker has looked": {func(r env, proxy *pgtest.Proxy, commit *pgtest.Trap) {
			look := proxy.Catch("max(seq)")
			commit.HangUp()
			testenv.Receive(r.Env, look.Caught())
			// Two tries at giving the run up show that the first was turned away.
			for range 2 {
				next := proxy.Catch("woken = d.marks")
				look.Pass()
				testenv.Receive(r.Env, next.Caught())
				look = next
			}
			commit.LoseAnswer()
			look.Pass()
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newEnv(t)
			var calls atomic.Int32
			proxy := r.workBehindProxy(engine.Config{}, r.ledger(func(context.Context, pgx.Tx) error {
				calls.Add(1)
				return nil
			}))
			commit := proxy.Catch("ledger", "commit\x00")
			r.start("a", 7)
			testenv.Receive(r.Env, commit.Caught())
			c.lose(r, proxy, commit)
			require.Equal(t, 7, r.result("a"))
			require.Equal(t, 1, r.count(`towpath.ledger`))
			require.Equal(t, c.calls, calls.Load())
		})
	}
}

func TestStartWhoseAnswerWasLostCanBeRepeated(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	proxy := pgtest.NewProxy(t, pgtest.URL())
	client, trap := r.EngineOn(proxy.Pool(t), engine.Config{}), proxy.Catch("ON CONFLICT (tenant, id)")
	first := background(func() error {
		_, err := flow.Start(r.Ctx, client, "a", 0)
		return err
	})
	testenv.Receive(r.Env, trap.Caught())
	trap.LoseAnswer()
	require.Error(t, testenv.Receive(r.Env, first))
	run, err := flow.Start(r.Ctx, client, "a", 0)
	require.NoError(t, err)
	require.False(t, run.Created())
	require.Equal(t, 1, r.count(`towpath.river_job`))
}

// tripwire runs a function when a worker decodes it, which is after the reading of its effect and before the start of an attempt.
type tripwire struct{ Name string }

var tripwires sync.Map

func (w *tripwire) UnmarshalText(text []byte) error {
	if fn, armed := tripwires.LoadAndDelete(string(text)); armed {
		fn.(func())() //nolint:forcetypeassert // nothing else is stored
	}
	w.Name = string(text)
	return nil
}

func (w tripwire) MarshalText() ([]byte, error) { return []byte(w.Name), nil }

func TestAStartThatWasNotSavedMakesNoCall(t *testing.T) {
	t.Parallel()
	r := newEnv(t)
	pay := engine.NewEffect[tripwire, int]("pay", testenv.QuickRetry)
	var calls atomic.Int32
	r.Worker(func(e *engine.Engine) {
		pay.Handle(e, func(ctx context.Context, _ tripwire) (int, error) {
			assert.EqualValues(t, calls.Add(1), engine.Info(ctx).Attempt, "it was called with no attempt on record")
			if calls.Load() > 1 {
				return 0, nil
			}
			tripwires.Store(r.Schema, func() { // the server looks as if it had just been restarted
				r.Exec(`UPDATE towpath.server_start SET started_at = started_at - interval '1 s'`)
			})
			return 0, engine.NotApplied(errors.New("turned away"))
		})
	})
	_, err := pay.Enqueue(r.Ctx, r.Client, "a", tripwire{r.Schema})
	require.NoError(t, err)
	require.Equal(t, 2, r.Effect("a", engine.EffectSucceeded).Attempts)
	_, armed := tripwires.Load(r.Schema)
	require.False(t, armed)
}
