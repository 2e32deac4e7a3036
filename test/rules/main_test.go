// Package rules_test holds Towpath to the seven rules of docs/architecture.md, a
// file for each. The tests force each interleaving, with held locks, open
// transactions and a proxy that loses messages.
package rules_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var (
	flow   = engine.NewWorkflow[int, int]("flow")
	charge = engine.NewEffect[int, int]("charge")
	mail   = engine.NewSignal[int]("mail")
	news   = engine.NewEvent[int]("news")

	// With one attempt, any error that a step is charged with reaches the workflow.
	once = engine.Retry{Attempts: 1}
)

type body = func(*engine.Context, int) (int, error)

// env adds what these tests share to a schema.
type env struct{ *testenv.Env }

func newEnv(t *testing.T) env {
	t.Helper()
	return env{testenv.New(t)}
}

func (r env) work(fn body) *engine.Engine { return r.workWith(engine.Config{}, fn) }

func (r env) workWith(cfg engine.Config, fn body) *engine.Engine {
	return r.WorkerWith(cfg, func(e *engine.Engine) { flow.Handle(e, fn) })
}

// workBehindProxy starts a worker whose every connection goes through the proxy that it returns.
func (r env) workBehindProxy(cfg engine.Config, fn body) *pgtest.Proxy {
	proxy := pgtest.NewProxy(r.T, r.Pool.Config().ConnString())
	e := r.EngineOn(proxy.Pool(r.T), cfg)
	flow.Handle(e, fn)
	require.NoError(r.T, e.Start(r.Ctx))
	return proxy
}

func (r env) start(id string, in int) {
	r.T.Helper()
	_, err := flow.Start(r.Ctx, r.Client, id, in)
	require.NoError(r.T, err)
}

func (r env) result(id string) int {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.Ctx, testenv.Patience)
	defer cancel()
	out, err := flow.Attach(r.Client, id).Wait(ctx)
	require.NoError(r.T, err)
	return out
}

func (r env) count(from string, args ...any) int {
	r.T.Helper()
	return testenv.Value[int](r.Env, `SELECT count(*) FROM `+from, args...)
}

func (r env) untilCount(want int, from string, args ...any) {
	r.T.Helper()
	r.Until(fmt.Sprintf("there are %d rows in %s", want, from), func() bool { return r.count(from, args...) == want })
}

// connect opens a session outside the pool, so that what it holds starves nobody.
func (r env) connect() *pgx.Conn {
	r.T.Helper()
	conn, err := pgx.ConnectConfig(r.Ctx, r.Pool.Config().ConnConfig)
	require.NoError(r.T, err)
	r.T.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// begin opens a transaction, and runs statements in it.
func (r env) begin(statements ...string) pgx.Tx {
	r.T.Helper()
	tx, err := r.connect().Begin(r.Ctx)
	require.NoError(r.T, err)
	for _, statement := range statements {
		_, err := tx.Exec(r.Ctx, r.SQL(statement))
		require.NoError(r.T, err)
	}
	return tx
}

func (r env) commit(tx pgx.Tx) {
	r.T.Helper()
	require.NoError(r.T, tx.Commit(r.Ctx))
}

// byHand is a worker that does only what the test tells it to. It has no lease, so others take it for dead.
type byHand struct {
	*store.Stores

	r env
}

func (r env) byHand() byHand {
	stores := store.Of(r.Engine(engine.Config{}))
	stores.Runs.Handle([]string{flow.Name()})
	return byHand{stores, r}
}

// deliver hands it a job for a run.
func (h byHand) deliver(id string) runs.Claimed {
	h.r.T.Helper()
	claimed, err := h.Runs.Claim(h.r.Ctx, runs.ClaimRequest{PK: testenv.Value[int64](h.r.Env, `SELECT pk FROM towpath.run WHERE id = $1`, id), Alone: true})
	require.NoError(h.r.T, err)
	return *claimed
}

// epochs returns each run's, oldest run first. Every claim changes its run's.
func (r env) epochs() []int64 {
	r.T.Helper()
	return testenv.Value[[]int64](r.Env, `SELECT ARRAY(SELECT epoch FROM towpath.run ORDER BY pk)`)
}

// own starts a run and claims it.
func (h byHand) own(id string) lease.Claim {
	h.r.T.Helper()
	h.r.start(id, 0)
	claimed := h.deliver(id)
	require.Equal(h.r.T, runs.Owned, claimed.Verdict)
	return claimed.Claim
}

// firstStep is the row that records the result of a workflow's first step, named "step".
func firstStep(claim lease.Claim, output string) *runs.Write {
	return &runs.Write{Claim: claim, Entry: replay.Entry{
		Key: replay.Key{Name: "step", Kind: "step"},
		Seq: 1, Position: 1, Status: replay.Completed, Attempt: 1, Output: []byte(output),
	}}
}

// counted is a workflow of one step, which returns the input.
func counted(calls *atomic.Int32) body {
	return func(w *engine.Context, in int) (int, error) {
		return engine.Step(w, "step", func(context.Context) (int, error) {
			calls.Add(1)
			return in, nil
		}, once)
	}
}

func echo(w *engine.Context, in int) (int, error) { return counted(new(atomic.Int32))(w, in) }

func receive(w *engine.Context, _ int) (int, error) { return mail.Receive(w) }

// gate holds steps until it is opened.
type gate struct {
	entered, cancelled, open chan struct{}
	calls                    atomic.Int32
}

func newGate() *gate {
	return &gate{entered: make(chan struct{}, 100), cancelled: make(chan struct{}, 100), open: make(chan struct{})}
}

func (g *gate) wait(ctx context.Context) error {
	g.calls.Add(1)
	g.entered <- struct{}{}
	select {
	case <-g.open:
		return nil
	case <-ctx.Done():
		g.cancelled <- struct{}{}
		return ctx.Err()
	}
}

// flow is a workflow of one step, which waits at the gate and returns the input.
func (g *gate) flow(w *engine.Context, in int) (int, error) {
	return engine.Step(w, "step", func(ctx context.Context) (int, error) { return in, g.wait(ctx) }, once)
}

// ledger makes a table, and returns a workflow whose TxStep adds the input to it and then calls then.
func (r env) ledger(then func(context.Context, pgx.Tx) error) body {
	r.Exec(`CREATE TABLE IF NOT EXISTS towpath.ledger (n integer)`)
	return func(w *engine.Context, in int) (int, error) {
		return engine.TxStep(w, "step", func(ctx context.Context, tx pgx.Tx) (int, error) {
			if _, err := tx.Exec(ctx, r.SQL(`INSERT INTO towpath.ledger VALUES ($1)`), in); err != nil {
				return 0, err
			}
			return in, then(ctx, tx)
		}, once)
	}
}

func background(fn func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- fn() }()
	return done
}
