package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/engine"
)

// These parts measure Towpath alone.

func (b *bench) kill(ctx context.Context) error {
	var took samples
	for round := range b.rounds {
		if err := b.withWorkers(ctx, 0, func(client *towpath, _ []*process) error {
			d, err := killMidStep(ctx, client, time.Duration(round)*time.Second/time.Duration(b.rounds))
			took = append(took, d.Seconds())
			return err
		}); err != nil {
			return err
		}
	}
	b.report.add("SIGKILL to the result from another worker", "s", took, atMost(3))
	return nil
}

// killMidStep pauses before the kill, so that the rounds meet the reaper at different points of its cycle.
func killMidStep(ctx context.Context, client *towpath, pause time.Duration) (time.Duration, error) {
	victim, err := startWorker(ctx, client.db, workerStall+"=1")
	if err != nil {
		return 0, err
	}
	defer victim.kill()
	id, in := newID(), task{Seed: 1, Steps: 1}
	wait, err := client.start(ctx, id, in)
	if err == nil {
		err = victim.awaitLine()
	}
	if err != nil {
		return 0, err
	}
	heir, err := startWorker(ctx, client.db)
	if err != nil {
		return 0, err
	}
	defer heir.kill()
	time.Sleep(time.Second + pause)
	killed := time.Now()
	victim.kill()
	got, err := wait()
	return time.Since(killed), in.check(id, got, err)
}

// tripCounter counts what is sent to the server, on every connection that is made from a pool's settings.
type tripCounter struct{ trips, statements atomic.Int64 }

func (c *tripCounter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.trips.Add(1)
	c.statements.Add(1)
	return ctx
}

func (c *tripCounter) TraceBatchStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	c.trips.Add(1)
	c.statements.Add(int64(data.Batch.Len()))
	return ctx
}

func (*tripCounter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData)     {}
func (*tripCounter) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
func (*tripCounter) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData)     {}

func (b *bench) idle(ctx context.Context) error {
	const window = 5 * time.Second
	var sent tripCounter
	return b.withTracedWorker(ctx, &sent, func(*towpath) error {
		time.Sleep(window)
		var trips, statements samples
		for range b.rounds {
			sent.trips.Store(0)
			sent.statements.Store(0)
			time.Sleep(window)
			trips = append(trips, float64(sent.trips.Load())/window.Seconds())
			statements = append(statements, float64(sent.statements.Load())/window.Seconds())
		}
		b.report.add("An idle worker", "queries/s", trips, atMost(20))
		b.report.add("The same, counting the planner settings that are sent with most", "statements/s", statements, goal{})
		return ctx.Err()
	})
}

// threeStepRate is the comparison's burst of three steps, from a client whose workers are elsewhere.
func (b *bench) threeStepRate(ctx context.Context, client *towpath) (float64, error) {
	t := &trial{bench: b, db: client.db, share: 1}
	return t.warmed(func() (float64, error) { return t.burst(ctx, client, threeEmptySteps, client.start) })
}

func (b *bench) workers(ctx context.Context) error {
	counts, rates := []int{1, 2, 4}, map[int]samples{}
	for range b.rounds {
		for _, n := range counts {
			if err := b.withWorkers(ctx, n, func(client *towpath, _ []*process) error {
				rate, err := b.threeStepRate(ctx, client)
				rates[n] = append(rates[n], rate)
				return err
			}); err != nil {
				return err
			}
		}
	}
	for _, n := range counts {
		b.report.add(fmt.Sprintf("Runs of three steps, from a client to worker processes: %d", n), "runs/s", rates[n], goal{})
	}
	return nil
}

// sleepers has one worker put all the runs to sleep, and then compares it with one that has an empty database.
func (b *bench) sleepers(ctx context.Context) error {
	return b.withWorkers(ctx, 1, func(full *towpath, workers []*process) error {
		if err := putToSleep(ctx, full, b.asleep); err != nil {
			return err
		}
		var shares samples
		for range b.rounds {
			beside, err := b.threeStepRate(ctx, full)
			if err == nil {
				err = b.withWorkers(ctx, 1, func(empty *towpath, _ []*process) error {
					without, err := b.threeStepRate(ctx, empty)
					shares = append(shares, 100*beside/without)
					return err
				})
			}
			if err != nil {
				return err
			}
		}
		peak, err := workers[0].peakMB()
		if err != nil {
			return err
		}
		many := figure(float64(b.asleep)) + " sleeping runs"
		b.report.add("Peak memory of the worker that made "+many, "MB", samples{peak}, atMost(100))
		b.report.add("Runs of three steps beside "+many, "% of the rate without", shares, atLeast(80))
		return full.db.expect(ctx, b.asleep, `SELECT count(*) FROM towpath.runs WHERE status = 'waiting'`)
	})
}

func putToSleep(ctx context.Context, client *towpath, n int) error {
	const atOnce = 10_000
	for made := 0; made < n; made += atOnce {
		runs := make([]engine.RunInput[task], min(atOnce, n-made))
		for i := range runs {
			runs[i] = engine.RunInput[task]{ID: newID(), Input: task{Sleep: 30 * 24 * time.Hour}}
		}
		if _, err := workflow.StartMany(ctx, client.engine, runs); err != nil {
			return err
		}
		if err := client.db.awaitNone(ctx, `SELECT FROM towpath.runs WHERE status IN ('pending', 'running')`); err != nil {
			return err
		}
		if made%(10*atOnce) == 0 {
			progress("%s runs are asleep", figure(float64(made+len(runs))))
		}
	}
	if err := client.db.observer.QueryRow(ctx, `SELECT max(pk) FROM towpath.run`).Scan(&client.lastSleeper); err != nil {
		return err
	}
	// Autovacuum would have done this long before a month was out, and not in the middle of a trial.
	_, err := client.db.observer.Exec(ctx, "VACUUM ANALYZE")
	return err
}

// steadyLoad repeats the burst of three steps with no pause, through checkpoints and autovacuum, while the history grows.
func (b *bench) steadyLoad(ctx context.Context) error {
	return b.withWorkers(ctx, 0, func(t *towpath, _ []*process) error {
		if err := t.serve(ctx, addOne); err != nil {
			return err
		}
		var tenths [10]samples
		made := 0
		used, err := t.db.costOf(ctx, func() (int, error) {
			for began, tenth := time.Now(), 0; tenth < len(tenths); tenth = int(time.Since(began) * 10 / b.steady) {
				rate, _, err := burst(ctx, b.runs, t, threeEmptySteps, t.start)
				if err != nil {
					return 0, err
				}
				tenths[tenth], made = append(tenths[tenth], rate), made+b.runs
			}
			return made, nil
		})
		if err != nil {
			return err
		}
		progress("Steady load, by tenths: %v runs/s", pluck(tenths[:], func(s samples) string { return figure(s.median()) }))
		var stored float64
		if err := t.db.observer.QueryRow(ctx, `SELECT pg_database_size(current_database())`).Scan(&stored); err != nil {
			return err
		}
		b.report.add(fmt.Sprintf("Runs of three steps, in the first tenth of %s without pause", b.steady), "runs/s", tenths[0], goal{})
		b.report.add(fmt.Sprintf("In the last tenth, with %s made in all", figure(float64(made))), "runs/s", tenths[9], goal{})
		b.report.add("Disk, with indexes and River's jobs", "bytes a run", samples{stored / float64(made)}, goal{})
		b.report.addCost(threeStepCosts, "Towpath, under steady load", used)
		return t.db.expect(ctx, made, `SELECT count(*) FROM towpath.runs
			WHERE status = 'completed' AND (output ->> 'sum')::integer = (input ->> 'seed')::integer + 3`)
	})
}
