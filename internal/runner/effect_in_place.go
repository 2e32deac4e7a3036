package runner

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/jobs"
)

const (
	// A run waits this long for a call that is made in place, or only for linger if its queue is crowded. Then it is parked.
	callPatience = time.Second
	// A run that has had its slot for this long makes its next call by a job if other runs are waiting, and so gives way.
	slotTurn = time.Second
	// A success waits this long to share its run's commit. Until it is saved, a crash would make it unknown.
	sharePatience = 250 * time.Millisecond
)

// callInPlace is an effect's first attempt, made by the worker that owns its run. It has its own
// slot and goroutine, so it is seen through whatever becomes of the run. It implements replay.Attempt.
type callInPlace struct {
	host *runHost

	effect   *effects.Effect
	success  chan effects.Report // closed once the attempt's outcome is saved
	report   effects.Report
	saved    atomic.Bool // with the run's row
	released chan struct{}
	once     sync.Once
	leave    func() // frees its slot
}

// addEffect stores an effect with the row that starts it, and begins it in place if it can. It stores nothing if the id is taken.
func (h *runHost) addEffect(ctx context.Context, write *runs.Write, c replay.StartEffect, unlessCancelled bool) (effects.Added, replay.Attempt, error) {
	r, n := h.runner, newEffect(c.Work)
	n.Tenant, n.RunPK, n.Called = h.activation.Run.Tenant, h.pk, c.Called
	p, handler, fn := h.placeEffect(n)
	if p == nil {
		added, err := r.Effects.Add(ctx, write, n, unlessCancelled)
		return added, nil, err
	}

	p.leave = sync.OnceFunc(p.leave)
	call := &callInPlace{host: h, success: make(chan effects.Report, 1), released: make(chan struct{}), leave: p.leave}
	var begun effects.Added
	var err error
	own, committed := *write, make(chan struct{})
	go r.work(p, func() {
		defer close(call.success)
		// Once the commit is under way it is seen through, or a call that was never made would be quarantined.
		startCtx, stop := attempt.Outlast(p.ctx, attempt.Grace)
		begun, err = r.Effects.Begin(startCtx, &own, n, unlessCancelled, h.activation.Run.ID, effects.Starter{
			Owner: r.Jobs.River.ID(), Token: 1 + rand.Int64N(1<<62), Policy: handler.policy, Timeout: handler.timeout,
		})
		stop()
		call.effect = begun.Effect
		if !begun.Stored {
			call.Release()
		}
		close(committed)
		if call.effect != nil {
			r.noteHandedBack(n.ID, call.make(p, handler, fn))
		}
	})

	select {
	case <-committed:
	case <-ctx.Done():
		call.Release()
		return effects.Added{}, nil, ctx.Err()
	}
	if err != nil || !begun.Stored {
		return begun, nil, err
	}
	write.Entry = own.Entry
	if call.effect == nil {
		return begun, nil, nil
	}
	return begun, call, nil
}

// placeEffect takes a slot for a new effect, if this worker could make its first attempt at once and with nobody to ask.
func (h *runHost) placeEffect(n effects.New) (*place, *effectHandler, Call) {
	r := h.runner
	if h.heldFor() > slotTurn && r.Jobs.Backlogged(h.queue) {
		return nil, nil, nil
	}
	handler := r.registry.effects[n.Name]
	if handler == nil || handler.execute == nil || handler.limit.Any() || r.authorizer.Load() != nil || !n.Called || !n.StartAt.IsZero() ||
		isLarge(len(n.Input)) || isLarge(handler.results.recent()) {
		return nil, nil, nil
	}
	p := r.takePlace(n.Queue, n.Name, dispatch.Name{Kind: jobs.KindEffect, Tenant: n.Tenant, ID: n.ID})
	if p == nil {
		return nil, nil, nil
	}
	taken := false
	defer func() { // decoding runs users' code, which may panic
		if !taken {
			p.leave()
		}
	}()
	fn, err := handler.execute(effects.Effect{Key: n.Key, Name: n.Name, Input: n.Input})
	if taken = err == nil; !taken {
		return nil, nil, nil // its job refuses it
	}
	return p, handler, fn
}

func (c *callInPlace) make(p *place, h *effectHandler, fn Call) error {
	r := c.host.runner
	e, err := r.callEffect(p.ctx, p.leasedJob, h, c.effect, fn, c.offer)
	if err != nil || e.Status != effects.DeadLetter {
		return err
	}
	return r.Jobs.AddDiscarded(p.ctx, jobs.KindEffect, e.PK, e.Queue, e.Priority, fault.Text(fault.Decode([]byte(e.Error)).Error()))
}

// offer lets the run save a success in the commit of its own row, and reports whether it has.
func (c *callInPlace) offer(report effects.Report) bool {
	if report.Class != retry.Succeeded {
		return false
	}
	c.success <- report
	patience := time.NewTimer(sharePatience)
	defer patience.Stop()
	select {
	case <-c.released:
	case <-patience.C: // if both now save it, the effect's epoch lets only one
	}
	return c.saved.Load()
}

// Await implements replay.Attempt.
func (c *callInPlace) Await(ctx context.Context) replay.Found {
	r, tick := c.host.runner, time.NewTicker(linger)
	defer tick.Stop()
	for began := time.Now(); ; {
		select {
		case report, ok := <-c.success:
			if !ok {
				return replay.Found{}
			}
			c.report = report
			return replay.Found{
				Progress: replay.Succeeded, ID: c.effect.ID, At: c.effect.Now().Truncate(time.Microsecond), Attempt: report.Attempt, Value: []byte(report.Output),
			}
		case <-ctx.Done():
			return replay.Found{}
		case <-tick.C:
			if time.Since(began) >= callPatience || r.Jobs.Crowded(c.host.queue) {
				return replay.Found{}
			}
		}
	}
}

// Release implements replay.Attempt.
func (c *callInPlace) Release() { c.once.Do(func() { close(c.released) }) }

// save commits the success that Await returned, with the run's row.
func (c *callInPlace) save(ctx context.Context, write *runs.Write) (_ pg.Clock, stored bool, _ error) {
	clock, stored, err := c.host.runner.Effects.Succeed(ctx, write, c.effect, c.report.Reference)
	c.saved.Store(stored)
	if stored {
		c.leave() // at once, since the run's next call may need the slot
	}
	return clock, stored, err
}
