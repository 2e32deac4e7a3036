package main

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// The kinds of work at which engines are compared. The first entrant is Towpath, and the second its rival.
var (
	orders = event{
		title: "Orders: a step, two effects and a step", unit: "orders/s", goal: timesRival(4), costs: "One order",
		entrants: []string{"towpath", "dbos", "dbos-direct", "temporal", "insert"},
		trial:    burstOf(order),
	}
	farOrders = event{
		title: "The same, with the database 1 ms away each way", unit: "orders/s", goal: timesRival(10),
		delay: time.Millisecond, shares: map[string]int{"dbos": 4},
		entrants: []string{"towpath", "dbos"},
		trial:    burstOf(order),
	}
	oneOrder = event{
		title: "One order on an idle engine", unit: "ms", goal: shareOfRival(1.25),
		entrants: []string{"towpath", "dbos-direct", "temporal", "insert"},
		trial:    latencyOf(order),
	}
	manyChildren = event{
		title: "Children of one run, started in a loop and awaited", unit: "µs each", goal: shareOfRival(5),
		entrants: []string{"towpath", "insert"},
		trial:    as(awaitChildren),
	}
	threeSteps = event{
		title: "Runs of three steps", unit: "runs/s", goal: timesRival(8), costs: threeStepCosts,
		entrants: []string{"towpath", "dbos", "dbos-direct", "temporal", "insert"},
		trial:    burstOf(threeEmptySteps),
	}
	threeStepsInTx = event{
		title: "The same, each started in a transaction", unit: "runs/s", goal: timesRival(2),
		entrants: []string{"towpath", "dbos"},
		trial: as(func(ctx context.Context, t *trial, r transactional) (float64, error) {
			return t.burst(ctx, r, threeEmptySteps, func(ctx context.Context, id string, in task) (wait func() (answer, error), err error) {
				err = pgx.BeginFunc(ctx, t.db.pool, func(tx pgx.Tx) error {
					if _, err = tx.Exec(ctx, `INSERT INTO orders VALUES ($1, $2)`, id, in.Seed); err == nil {
						wait, err = r.startTx(ctx, tx, id, in)
					}
					return err
				})
				return wait, err
			})
		}),
	}
	manySteps = event{
		title: "One run of 1,000 steps", unit: "steps/s", goal: timesRival(1.5),
		entrants: []string{"towpath", "dbos", "dbos-direct", "temporal", "insert"},
		trial: as(func(ctx context.Context, t *trial, r runner) (float64, error) {
			steps := t.amount(1000)
			took, err := oneRun(ctx, r, newID(), task{Seed: 1, Steps: steps})
			return float64(steps) / took.Seconds(), err
		}),
	}
	startToResult = event{
		title: "Start to result, one step", unit: "ms", goal: shareOfRival(0.5),
		entrants: []string{"towpath", "dbos", "dbos-direct", "temporal", "insert"},
		trial:    latencyOf(task{Steps: 1}),
	}
	signalToEnd = event{
		title: "Signal to result", unit: "ms", goal: shareOfRival(1),
		entrants: []string{"towpath", "dbos", "dbos-direct", "temporal"},
		trial:    as(signalWaiting),
	}
	emptyEffects = event{
		title: "Empty effects or jobs, each from a transaction", unit: "a second", goal: timesRival(0.5),
		entrants: []string{"towpath", "river"},
		trial:    as(fillOutbox),
	}
	sleepLateness = event{
		title: "Lateness of a 1 s sleep, p99", unit: "ms", goal: atMost(25),
		entrants: []string{"towpath", "dbos", "dbos-direct", "temporal"},
		trial:    as(sleepBriefly),
	}
)

const threeStepCosts = "One run of three steps"

func burstOf(in task) trialFunc {
	return as(func(ctx context.Context, t *trial, r runner) (float64, error) { return t.burst(ctx, r, in, r.start) })
}

// latencyOf times runs one by one, from the start to the result, on an idle engine.
func latencyOf(in task) trialFunc {
	return as(func(ctx context.Context, t *trial, r runner) (float64, error) {
		ids := make([]string, t.amount(100))
		ms, err := medianOf(len(ids), func(i int) (time.Duration, error) {
			rest(i)
			ids[i] = newID()
			return oneRun(ctx, r, ids[i], in.seeded(i))
		})
		if err != nil {
			return 0, err
		}
		return ms, checkStored(ctx, r, ids, in)
	})
}

func awaitChildren(ctx context.Context, t *trial, r runner) (microsEach float64, err error) {
	id, in := newID(), task{Seed: 1, Children: t.amount(t.bench.children)}
	took, err := oneRun(ctx, r, id, in)
	if err != nil {
		return 0, err
	}
	return 1000 * millis(took) / float64(in.Children), checkStored(ctx, r, []string{id}, in)
}

// checkStored passes an engine whose storage cannot be read.
func checkStored(ctx context.Context, r runner, ids []string, in task) error {
	if store, ok := r.(inspectable); ok {
		return store.checkStored(ctx, ids, in)
	}
	return nil
}

type starter func(ctx context.Context, id string, in task) (wait func() (answer, error), err error)

// burst starts runs as fast as the starters can, and returns the rate at which they were completed.
func (t *trial) burst(ctx context.Context, r runner, in task, start starter) (rate float64, err error) {
	var check func() error
	n := t.amount(t.bench.runs)
	if err = t.measure(ctx, n, func() (err error) {
		rate, check, err = burst(ctx, n, r, in, start)
		return err
	}); err != nil {
		return 0, err
	}
	return rate, check()
}

func burst(ctx context.Context, n int, r runner, in task, start starter) (rate float64, check func() error, err error) {
	ids, waits := make([]string, n), make([]func() (answer, error), n)
	began := time.Now()
	if err = fanOut(ctx, n, func(ctx context.Context, i int) (err error) {
		ids[i] = newID()
		waits[i], err = start(ctx, ids[i], in.seeded(i))
		return err
	}); err == nil {
		err = r.drain(ctx)
	}
	return float64(n) / time.Since(began).Seconds(), func() error {
		if err := checkStored(ctx, r, ids, in); err != nil { // before waiting, which would let a late run finish
			return err
		}
		return fanOut(ctx, n, func(_ context.Context, i int) error {
			got, err := waits[i]()
			return in.seeded(i).check(ids[i], got, err)
		})
	}, err
}

func oneRun(ctx context.Context, r runner, id string, in task) (time.Duration, error) {
	began := time.Now()
	wait, err := r.start(ctx, id, in)
	if err != nil {
		return 0, err
	}
	got, err := wait()
	return time.Since(began), in.check(id, got, err)
}

// rest lets the engine go idle, for a time that keeps no step with anybody's polling.
func rest(i int) { time.Sleep(15*time.Millisecond + time.Duration(i*3137%10_000)*time.Microsecond) }

func medianOf(n int, sample func(i int) (time.Duration, error)) (ms float64, err error) {
	all := make(samples, n)
	for i := range all {
		took, err := sample(i)
		if err != nil {
			return 0, err
		}
		all[i] = millis(took)
	}
	return all.median(), nil
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// signalWaiting signals runs that have all been waiting for a second or more.
func signalWaiting(ctx context.Context, t *trial, r signalled) (float64, error) {
	n, in := t.amount(60), task{Seed: 1, Steps: 1, Signal: true}
	ids, waits := make([]string, n), make([]func() (answer, error), n)
	for i := range n {
		var err error
		ids[i] = newID()
		if waits[i], err = r.start(ctx, ids[i], in); err != nil {
			return 0, err
		}
	}
	time.Sleep(time.Second)
	return medianOf(n, func(i int) (time.Duration, error) {
		rest(i)
		began := time.Now()
		if err := r.signal(ctx, ids[i]); err != nil {
			return 0, err
		}
		got, err := waits[i]()
		return time.Since(began), in.check(ids[i], got, err)
	})
}

// fillOutbox is a long burst, since River stores its last completions up to 250 ms late.
func fillOutbox(ctx context.Context, t *trial, o outbox) (rate float64, err error) {
	n := t.amount(5 * t.bench.runs)
	if err = t.measure(ctx, n, func() error {
		began := time.Now()
		err := fanOut(ctx, n, func(ctx context.Context, _ int) error {
			return pgx.BeginFunc(ctx, t.db.pool, func(tx pgx.Tx) error { return o.enqueue(ctx, tx, newID()) })
		})
		if err == nil {
			err = o.drainOutbox(ctx)
		}
		rate = float64(n) / time.Since(began).Seconds()
		return err
	}); err != nil {
		return 0, err
	}
	t.enqueued += n
	return rate, o.checkOutbox(ctx, t.enqueued)
}

// sleepBriefly starts fifty runs a second, which keeps those asleep within DBOS's 64.
func sleepBriefly(ctx context.Context, t *trial, r runner) (float64, error) {
	n, in := t.amount(200), task{Seed: 1, Sleep: time.Second}
	ids, waits := make([]string, n), make([]func() (answer, error), n)
	for i := range n {
		var err error
		rest(i)
		ids[i] = newID()
		if waits[i], err = r.start(ctx, ids[i], in); err != nil {
			return 0, err
		}
	}
	time.Sleep(in.Sleep) // polling for results would disturb the last sleepers
	var mu sync.Mutex
	var late samples
	err := fanOut(ctx, n, func(_ context.Context, i int) error {
		got, err := waits[i]()
		mu.Lock()
		defer mu.Unlock()
		late = append(late, millis(got.Late))
		return in.check(ids[i], got, err)
	})
	return late.quantile(0.99), err
}
