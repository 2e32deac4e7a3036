package engine

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

const (
	// A run whose next timer is closer than this stays with its worker.
	linger = 50 * time.Millisecond
	// A busy run looks for marks this often, in case a hint was lost.
	markPoll = time.Second
)

// supervise looks after the branches until the run is parked or the pass is over.
// It reports whether the pass is kept warm, and so may be another job's already.
func (a *activation) supervise(ctx context.Context, marked <-chan struct{}) (kept bool, err error) {
	var seen int64
	draining := a.core.draining
	// Runs that stay busy come to poll at the same instants, and so in one batch.
	nextPoll := func() time.Duration { return 2*markPoll - time.Duration(time.Now().UnixNano())%markPoll - markPoll/2 }
	poll, timer := time.NewTimer(nextPoll()), time.NewTimer(time.Hour)
	defer poll.Stop()
	defer timer.Stop()

	for {
		a.mu.Lock()
		exit, idle, halted, due := a.exit, a.busy == 0, a.halted != "", a.nextDue()
		wait := time.Until(a.clock.Local(due))
		a.mu.Unlock()

		ask := runs.Running
		switch {
		case exit != nil:
			return false, a.finish(ctx, *exit)
		case idle && halted:
			a.handBack()
			continue
		case idle && a.blockIfDoubled():
			continue
		case idle && (due.IsZero() || wait > linger || draining == nil):
			ask = runs.Waiting
		default:
			if timer.Stop(); !due.IsZero() {
				timer.Reset(wait)
			}
			select {
			case <-a.changed:
				continue
			case <-ctx.Done():
				a.handBack()
				continue
			case <-draining:
				draining = nil
				a.drain()
				continue
			case <-poll.C:
				poll.Reset(nextPoll())
			case <-marked:
			case <-timer.C:
			}
		}

		// Both parking and staying bring back the run's marks and the database's time.
		arrived := a.core.warm.expect(a)
		left, err := a.core.Runs.Leave(ctx, runs.Exit{Claim: a.claim, Status: ask, Seen: seen, DueAt: due})
		if err == nil && ask == runs.Waiting && len(left.Marks) == 0 {
			kept := a.core.warm.keep(a)
			arrived()
			return kept, nil
		}
		arrived()
		switch {
		case ctx.Err() != nil && err != nil:
			a.handBack()
		case err != nil:
			a.trouble(err)
		default:
			seen += int64(len(left.Marks))
			a.mu.Lock()
			a.clock = left.Clock
			a.deliver(left.Marks)
			a.mu.Unlock()
		}
	}
}

func (a *activation) drain() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.draining = true
}

func (a *activation) finish(ctx context.Context, d departure) error {
	if !d.Status.Finished() {
		// A step that is just returning gets to record its result.
		a.dismiss()
	}
	if d.Status == runs.Blocked {
		a.core.Log.Error("run blocked", zap.String("tenant", a.run.Tenant), zap.String("run", a.run.ID),
			zap.String("workflow", a.run.Workflow), zap.Error(fault.Decode(d.Error)))
	}
	left, err := a.core.depart(ctx, a.claim, d)
	if left && (d.Status.Finished() || d.Status == runs.Blocked) {
		a.reportEnd(d.Exit)
	}
	return err
}

// nextDue is when time alone gives the run something to do, or zero. The caller holds mu.
func (a *activation) nextDue() (due time.Time) {
	if len(a.timers) > 0 {
		due = a.timers[0].due
	}
	if deadline := a.run.Deadline; a.cancelled == nil && !deadline.IsZero() && (due.IsZero() || deadline.Before(due)) {
		due = deadline
	}
	return due
}

// deliver passes news, and the time, on to the branches. The caller holds mu.
func (a *activation) deliver(topics []string) {
	for _, topic := range topics {
		if topic == runs.TopicCancel {
			a.cancelRun(errRunCancelled)
		}
		a.publish(topic)
	}
	a.passTime()
}

// passTime acts on every timer that is due. The caller holds mu.
func (a *activation) passTime() {
	now := a.clock.Now()
	if deadline := a.run.Deadline; !deadline.IsZero() && !now.Before(deadline) {
		a.cancelRun(errRunTimedOut)
	}
	for len(a.timers) > 0 && !now.Before(a.timers[0].due) {
		a.poke(a.timers[0])
	}
}
