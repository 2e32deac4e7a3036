package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/engine"
)

// These parts measure what one tenant feels of the others' work. Each is run once.

var (
	slowWorkflow  = engine.NewWorkflow[time.Duration, struct{}]("slow")
	alarmWorkflow = engine.NewWorkflow[time.Time, struct{}]("alarm")
	heldEffect    = engine.NewEffect[int, int]("held")
)

func (b *bench) neighbours(ctx context.Context) error {
	return b.besideNeighbours(ctx, b.behindBacklog, b.besideTimers, b.besideTenants)
}

func (b *bench) heldEffects(ctx context.Context) error { return b.besideNeighbours(ctx, b.besideHeld) }

func (b *bench) besideNeighbours(ctx context.Context, measures ...func(context.Context, *towpath) error) error {
	for _, measure := range measures {
		if err := b.withWorkers(ctx, 0, func(t *towpath, _ []*process) error {
			slowWorkflow.Handle(t.engine, func(w *engine.Context, d time.Duration) (struct{}, error) {
				return struct{}{}, engine.Do(w, "work", func(context.Context) error { time.Sleep(d); return nil })
			})
			alarmWorkflow.Handle(t.engine, func(w *engine.Context, at time.Time) (struct{}, error) {
				return struct{}{}, engine.SleepUntil(w, "alarm", at)
			})
			heldEffect.Handle(t.engine, func(_ context.Context, n int) (int, error) { return n, nil })
			if err := t.serve(ctx, addOne); err != nil {
				return err
			}
			return measure(ctx, t)
		}); err != nil {
			return err
		}
	}
	return nil
}

func startCopies[In any](ctx context.Context, e *engine.Engine, wf *engine.Workflow[In, struct{}], in In, n int) error {
	const atOnce = 10_000
	for made := 0; made < n; made += atOnce {
		runs := make([]engine.RunInput[In], min(atOnce, n-made))
		for i := range runs {
			runs[i] = engine.RunInput[In]{ID: newID(), Input: in}
		}
		if _, err := wf.StartMany(ctx, e, runs); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) behindBacklog(ctx context.Context, t *towpath) error {
	id, in := newID(), task{Seed: 1, Steps: 1, Signal: true}
	wait, err := t.start(ctx, id, in)
	if err == nil {
		err = t.db.awaitNone(ctx, `SELECT FROM towpath.runs WHERE status IN ('pending', 'running')`)
	}
	if err = errors.Join(err, startCopies(ctx, t.engine, slowWorkflow, time.Second, 4000)); err != nil {
		return err
	}
	began := time.Now()
	other, err := slowWorkflow.Start(ctx, t.engine.Tenant("other"), newID(), time.Second)
	if err == nil {
		_, err = other.Wait(ctx)
	}
	if err != nil {
		return err
	}
	b.report.add("One tenant starts 4,000 one-second runs, and another starts one", "s", samples{time.Since(began).Seconds()}, atMost(3))
	began = time.Now()
	if err := t.signal(ctx, id); err != nil {
		return err
	}
	got, err := wait()
	b.report.add("Behind the same backlog, a begun run is signalled", "s", samples{time.Since(began).Seconds()}, atMost(2))
	return errors.Join(in.check(id, got, err), t.drain(ctx))
}

func (b *bench) besideTimers(ctx context.Context, t *towpath) error {
	const timers = 50_000
	due, noisy := time.Now().Add(time.Minute), t.engine.Tenant("noisy")
	err := errors.Join(startCopies(ctx, noisy, alarmWorkflow, due, timers),
		t.db.awaitNone(ctx, `SELECT FROM towpath.runs WHERE status IN ('pending', 'running')`))
	if err == nil {
		err = t.db.expect(ctx, timers, `SELECT count(*) FROM towpath.runs WHERE status = 'waiting'`)
	}
	if err != nil {
		return err
	}
	time.Sleep(time.Until(due))
	var took samples
	for asleep := true; asleep; time.Sleep(100 * time.Millisecond) {
		d, err := oneRun(ctx, t, newID(), threeEmptySteps)
		if err == nil {
			err = t.db.observer.QueryRow(ctx, `SELECT EXISTS (SELECT FROM towpath.run WHERE status = 'waiting')`).Scan(&asleep)
		}
		if err != nil {
			return err
		}
		took = append(took, millis(d))
	}
	b.report.add("Another tenant's slowest run, while 50,000 timers that fell due together are worked", "ms", samples{took.quantile(1)}, atMost(1000))
	return t.drain(ctx)
}

// compareToIdle times a healthy tenant's orders before and after something is piled up beside it.
func (b *bench) compareToIdle(ctx context.Context, t *towpath, title string, pileUp func() error) error {
	trial := &trial{bench: b, db: t.db, share: 1}
	latency := func() (float64, error) {
		return trial.warmed(func() (float64, error) { return latencyOf(order)(ctx, trial, t) })
	}
	idle, err := latency()
	if err = errors.Join(err, pileUp()); err != nil {
		return err
	}
	if _, err := t.db.observer.Exec(ctx, "VACUUM ANALYZE"); err != nil { // as autovacuum would, but not in the middle of the timing
		return err
	}
	beside, err := latency()
	b.report.add("An order's latency, beside "+title, "times its idle figure", samples{beside / idle}, atMost(2))
	return err
}

func (b *bench) besideTenants(ctx context.Context, t *towpath) error {
	const tenants = 10_000
	return b.compareToIdle(ctx, t, "10,000 tenants that each have a sleeping run, an open breaker and a held effect", func() error {
		err := fanOut(ctx, tenants, func(ctx context.Context, i int) error {
			e := t.engine.Tenant(fmt.Sprint("tenant-", i))
			_, err := alarmWorkflow.Start(ctx, e, newID(), time.Now().Add(time.Hour))
			return errors.Join(err, hold(ctx, e))
		})
		return errors.Join(err, t.awaitHeld(ctx, tenants))
	})
}

func (b *bench) besideHeld(ctx context.Context, t *towpath) error {
	return b.compareToIdle(ctx, t, figure(float64(b.held))+" effects that a breaker holds", func() error {
		const atOnce = 10_000
		if err := hold(ctx, t.engine.Tenant("noisy")); err != nil {
			return err
		}
		for made := 1; made < b.held; made += atOnce {
			if _, err := t.db.observer.Exec(ctx, `
				SELECT count(towpath.enqueue_effect('held', 'held-' || n, 1, tenant => 'noisy')) FROM generate_series($1::integer, $2) AS n`,
				made, min(made+atOnce, b.held)-1); err != nil {
				return err
			}
			if err := t.db.awaitNone(ctx, `SELECT FROM towpath.effect WHERE status = 'pending'`); err != nil {
				return err
			}
			if made%(10*atOnce) == 1 {
				progress("%s effects are held", figure(float64(made+atOnce)))
			}
		}
		return t.awaitHeld(ctx, b.held)
	})
}

// hold opens the tenant's breaker, and enqueues an effect behind it.
func hold(ctx context.Context, e *engine.Engine) error {
	err := e.OpenBreaker(ctx, "held", "")
	if err == nil {
		_, err = heldEffect.Enqueue(ctx, e, newID(), 1)
	}
	return err
}

func (t *towpath) awaitHeld(ctx context.Context, n int) error {
	return errors.Join(t.db.awaitNone(ctx, `SELECT FROM towpath.effect WHERE status = 'pending'`),
		t.db.expect(ctx, n, `SELECT count(*) FROM towpath.effect WHERE status = 'held'`))
}
