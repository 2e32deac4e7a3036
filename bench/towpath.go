package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/migrations"
)

var (
	workflow    = engine.NewWorkflow[task, answer]("work")
	goAhead     = engine.NewSignal[int]("go")
	addEffect   = engine.NewEffect[int, int]("charge")
	emptyEffect = engine.NewEffect[struct{}, struct{}]("empty")
)

// An order's two calls have different names, as real ones do. Equal names would share index entries, and flatter the disk's figure.
var effectNames = [2]string{"notify", "charge"}

type towpath struct {
	db     *database
	engine *engine.Engine
	calls  atomic.Int64 // of the empty effect

	lastSleeper int64 // runs up to this key are not meant to finish
}

func openTowpath(ctx context.Context, db *database) (contender, error) {
	t, err := newTowpathClient(ctx, db)
	if err != nil {
		return nil, err
	}
	return t, t.serve(ctx, addOne)
}

func newTowpathClient(ctx context.Context, db *database) (*towpath, error) {
	if err := migrations.Apply(ctx, db.pool, migrations.Config{}); err != nil {
		return nil, err
	}
	e, err := engine.New(db.pool, engine.Config{})
	return &towpath{db: db, engine: e}, err
}

func newTowpathWorker(ctx context.Context, pool *pgxpool.Pool, step func(int) (int, error)) (*towpath, error) {
	e, err := engine.New(pool, engine.Config{})
	if err != nil {
		return nil, err
	}
	t := &towpath{engine: e}
	return t, t.serve(ctx, step)
}

func (t *towpath) serve(ctx context.Context, step func(int) (int, error)) error {
	t.handle(step)
	return t.engine.Start(ctx)
}

func (t *towpath) handle(step func(int) (int, error)) {
	workflow.Handle(t.engine, func(w *engine.Context, in task) (answer, error) {
		return in.run(durable{
			add: func(n int) (int, error) {
				return engine.Step(w, "add", func(context.Context) (int, error) { return step(n) })
			},
			call: func(n int) (int, error) { return addEffect.Call(w, effectNames[(n-in.Seed)%2], n) },
			child: func(in task) func() (answer, error) {
				child := workflow.Child(w, "child", in)
				return func() (answer, error) { return child.Get(w) }
			},
			now:     func() (time.Time, error) { return engine.Step(w, "now", readClock) },
			sleep:   func(d time.Duration) error { return engine.Sleep(w, "sleep", d) },
			receive: func() (int, error) { return goAhead.Receive(w) },
		})
	})
	emptyEffect.Handle(t.engine, func(context.Context, struct{}) (struct{}, error) {
		t.calls.Add(1)
		return struct{}{}, nil
	})
	addEffect.Handle(t.engine, func(_ context.Context, n int) (int, error) { return addOne(n) })
	largeWorkflow.Handle(t.engine, runLarge)
	handleAgents(t.engine)
}

func (t *towpath) start(ctx context.Context, id string, in task) (func() (answer, error), error) {
	run, err := workflow.Start(ctx, t.engine, id, in)
	return func() (answer, error) { return run.Wait(ctx) }, err
}

func (t *towpath) startTx(ctx context.Context, tx pgx.Tx, id string, in task) (func() (answer, error), error) {
	run, err := workflow.StartTx(ctx, t.engine, tx, id, in)
	return func() (answer, error) { return run.Wait(ctx) }, err
}

func (t *towpath) signal(ctx context.Context, id string) error {
	return goAhead.Send(ctx, t.engine, id, signalValue)
}

func (t *towpath) drain(ctx context.Context) error {
	return t.db.awaitNone(ctx, `SELECT FROM towpath.run WHERE status IN ('pending', 'running', 'waiting') AND pk > $1`, t.lastSleeper)
}

func (t *towpath) checkStored(ctx context.Context, ids []string, in task) error {
	return t.db.expect(ctx, len(ids), `SELECT count(*) FROM towpath.run WHERE tenant = 'default' AND id = ANY ($1) AND status = 'completed'
		AND (SELECT count(*) FROM towpath.journal WHERE run_pk = run.pk AND kind = 'step') = $2
		AND (SELECT count(*) FROM towpath.effect JOIN towpath.attempt ON effect_pk = effect.pk WHERE run_pk = run.pk AND status = 'succeeded') = $3
		AND (SELECT count(*) FROM towpath.run child WHERE parent_pk = run.pk AND status = 'completed') = $4`,
		ids, in.Steps, in.Effects, in.Children)
}

func (t *towpath) enqueue(ctx context.Context, tx pgx.Tx, id string) error {
	_, err := emptyEffect.EnqueueTx(ctx, t.engine, tx, id, struct{}{})
	return err
}

func (t *towpath) drainOutbox(ctx context.Context) error {
	return t.db.awaitNone(ctx, `SELECT FROM towpath.effects WHERE status IN ('pending', 'running')`)
}

func (t *towpath) checkOutbox(ctx context.Context, n int) error {
	if calls := t.calls.Load(); calls != int64(n) {
		return fmt.Errorf("%d effects made %d calls", n, calls)
	}
	return t.db.expect(ctx, n, `SELECT count(*) FROM towpath.effects WHERE status = 'succeeded'`)
}

func (t *towpath) close() { _ = t.engine.Stop(context.Background()) } // its database is about to be dropped
