package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/reconcile"
)

// These parts measure what a provider's outage costs. Each is run once.

const (
	outageLength = 25 * time.Second
	outageCalls  = 1000
	outagePace   = 10 * time.Millisecond
)

type callHandler = func(context.Context, int) (int, error)

func (b *bench) outages(ctx context.Context) error {
	for _, measure := range []func(context.Context, *towpath) error{b.badGateway, b.hang, b.throttle, b.checksInOutage} {
		if err := b.withWorkers(ctx, 0, func(t *towpath, _ []*process) error { return measure(ctx, t) }); err != nil {
			return err
		}
	}
	return nil
}

// downFor returns a handler that goes wrong for a while from now, and is healthy afterwards.
func downFor(d time.Duration, wrong callHandler) callHandler {
	until := time.Now().Add(d)
	return func(ctx context.Context, n int) (int, error) {
		if time.Now().Before(until) {
			return wrong(ctx, n)
		}
		return n, nil
	}
}

func enqueueAtPace(ctx context.Context, t *towpath, ef *engine.Effect[int, int], n int, interval time.Duration) error {
	for i, began := 0, time.Now(); i < n; i++ {
		time.Sleep(time.Until(began.Add(time.Duration(i) * interval)))
		if _, err := ef.Enqueue(ctx, t.engine, newID(), i); err != nil {
			return err
		}
	}
	return nil
}

// endedAs waits until no effect is left to be sent, and counts those that have a status.
func (t *towpath) endedAs(ctx context.Context, status string) (n float64, err error) {
	if err := t.db.awaitNone(ctx, `SELECT FROM towpath.effects WHERE status IN ('pending', 'running', 'held', 'retrying')`); err != nil {
		return 0, err
	}
	err = t.db.observer.QueryRow(ctx, `SELECT count(*) FROM towpath.effects WHERE status = $1`, status).Scan(&n)
	return n, err
}

func (b *bench) badGateway(ctx context.Context, t *towpath) error {
	ef := engine.NewEffect[int, int]("provider")
	ef.Handle(t.engine, downFor(outageLength, func(context.Context, int) (int, error) { return 0, errors.New("502") }))
	if err := errors.Join(t.serve(ctx, addOne), enqueueAtPace(ctx, t, ef, outageCalls, outagePace)); err != nil {
		return err
	}
	unknown, err := t.endedAs(ctx, "unknown")
	b.report.add("A provider answers 502 for 25 s, while 1,000 effects arrive at 100 a second", "unknown", samples{unknown}, atMost(50))
	return errors.Join(err, t.db.expect(ctx, outageCalls-int(unknown), `SELECT count(*) FROM towpath.effects WHERE status = 'succeeded'`))
}

func (b *bench) hang(ctx context.Context, t *towpath) error {
	var began, atFirstTimeout atomic.Int64
	ef := engine.NewEffect[int, int]("provider", engine.Timeout(10*time.Second))
	ef.Handle(t.engine, downFor(outageLength, func(ctx context.Context, _ int) (int, error) {
		began.Add(1)
		<-ctx.Done()
		atFirstTimeout.CompareAndSwap(0, began.Load())
		return 0, ctx.Err()
	}))
	if err := t.serve(ctx, addOne); err != nil {
		return err
	}
	var arrivals errgroup.Group
	arrivals.Go(func() error { return enqueueAtPace(ctx, t, ef, outageCalls, outagePace) })
	var waits samples
	for until := time.Now().Add(outageLength); time.Now().Before(until); time.Sleep(100 * time.Millisecond) {
		took, err := oneCall(ctx, t.engine)
		if err != nil {
			return errors.Join(err, arrivals.Wait())
		}
		waits = append(waits, millis(took))
	}
	if err := arrivals.Wait(); err != nil {
		return err
	}
	unknown, err := t.endedAs(ctx, "unknown")
	b.report.add(fmt.Sprintf("It hangs instead, with a Timeout of 10 s. Beyond the %d under way at the first timeout", atFirstTimeout.Load()),
		"unknown", samples{unknown - float64(atFirstTimeout.Load())}, atMost(20))
	b.report.add("The slowest call to another provider meanwhile", "ms", samples{waits.quantile(1)}, atMost(1000))
	return err
}

// oneCall times an effect of the healthy provider, from its enqueueing to its result.
func oneCall(ctx context.Context, e *engine.Engine) (time.Duration, error) {
	began := time.Now()
	ref, err := addEffect.Enqueue(ctx, e, newID(), 1)
	if err != nil {
		return 0, err
	}
	got, err := ref.Wait(ctx)
	if err == nil && got != 2 {
		err = fmt.Errorf("an effect gave %d, not 2", got)
	}
	return time.Since(began), err
}

func (b *bench) throttle(ctx context.Context, t *towpath) error {
	ef := engine.NewEffect[int, int]("provider", engine.Retry{Attempts: 3})
	ef.Handle(t.engine, downFor(8*time.Second, func(context.Context, int) (int, error) {
		return 0, engine.RetryAfter(errors.New("429"), time.Second/2)
	}))
	if err := errors.Join(t.serve(ctx, addOne), enqueueAtPace(ctx, t, ef, 200, 0)); err != nil {
		return err
	}
	dead, err := t.endedAs(ctx, "dead_letter")
	b.report.add(`It answers "retry after 0.5 s" for 8 s, to 200 effects of 3 attempts each`, "dead letters", samples{dead}, atMost(0))
	return err
}

// checksInOutage has its effects become unknown one by one, between successes, so that no breaker holds them.
func (b *bench) checksInOutage(ctx context.Context, t *towpath) error {
	const unknown, passEvery = 2000, 20 * time.Second
	var checks atomic.Int64
	ef := engine.NewEffect[int, int]("provider")
	ef.Handle(t.engine, func(_ context.Context, n int) (int, error) {
		if n%2 == 0 {
			return 0, errors.New("502")
		}
		return n, nil
	}).Check(func(context.Context, int) (int, error) {
		checks.Add(1)
		return 0, errors.New("502")
	})
	if err := errors.Join(t.serve(ctx, addOne), enqueueAtPace(ctx, t, ef, 2*unknown, 0)); err != nil {
		return err
	}
	if _, err := t.endedAs(ctx, "unknown"); err != nil {
		return err
	}
	for range time.Minute / passEvery {
		next := time.After(passEvery)
		if _, err := reconcile.New(t.engine, reconcile.Config{}).Run(ctx); err != nil {
			return err
		}
		<-next
	}
	b.report.add("2,000 effects are unknown, and their provider is still down", "Checks in a minute", samples{float64(checks.Load())}, atMost(600))
	return t.db.expect(ctx, unknown, `SELECT count(*) FROM towpath.effects WHERE status = 'unknown'`)
}
