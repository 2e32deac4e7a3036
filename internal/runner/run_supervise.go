package runner

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/telemetry"
)

const (
	// A run whose next timer is closer than this stays with its worker.
	linger = 50 * time.Millisecond
	// A busy run looks for marks this often, in case a hint was lost.
	markPoll = time.Second
)

// supervise brings the branches news until the run is parked or the activation is over.
// It reports whether the activation is kept in memory, and so may be another job's already.
func (a *activeRun) supervise(ctx context.Context, marked <-chan struct{}) (kept bool, err error) {
	var seen int64
	draining := a.runner.draining
	// Runs that stay busy come to poll at the same instants, and so in one batch.
	nextPoll := func() time.Duration { return 2*markPoll - time.Duration(time.Now().UnixNano())%markPoll - markPoll/2 }
	poll, timer := time.NewTimer(nextPoll()), time.NewTimer(time.Hour)
	defer poll.Stop()
	defer timer.Stop()

	for {
		state := a.State()
		wait := state.Due.Sub(a.Now())
		ask := runs.Running
		switch {
		case state.Exit != nil:
			return false, a.finish(ctx, *state.Exit, seen)
		case state.Idle && (state.Due.IsZero() || wait > linger || draining == nil):
			ask = runs.Waiting
		default:
			timer.Stop()
			if !state.Due.IsZero() {
				timer.Reset(wait)
			}
			select {
			case <-a.Changed():
				continue
			case <-ctx.Done():
				a.End(replay.Exit{Ending: replay.RunReleased})
				continue
			case <-draining:
				draining = nil
				a.Drain()
				continue
			case <-poll.C:
				poll.Reset(nextPoll())
				a.tellOfLongSteps(ctx)
			case <-marked:
			case <-timer.C:
			}
		}

		if len(state.Unseal) > 0 {
			if err := a.runner.Runs.Unseal(ctx, a.claim(), state.Unseal); err != nil {
				a.End(replay.Exit{Ending: replay.RunReleased})
				continue
			}
		}

		// Both parking and staying bring back the run's marks and the database's time.
		arrived := a.runner.warm.expect(a)
		left, err := a.runner.Runs.Leave(ctx, runs.Exit{Claim: a.claim(), Status: ask, Seen: seen, DueAt: state.Due, LargestResult: int(a.largest.Load())})
		if err == nil && ask == runs.Waiting && len(left.Marks) == 0 {
			kept := a.runner.warm.keep(a)
			arrived()
			return kept, nil
		}
		arrived()
		switch {
		case ctx.Err() != nil && err != nil:
			a.End(replay.Exit{Ending: replay.RunReleased})
		case err != nil:
			a.End(replay.Exit{Ending: replay.HostFailed, Err: err})
		default:
			seen += int64(len(left.Marks))
			a.setClock(left.Clock)
			a.Deliver(left.Marks)
		}
	}
}

var statusAfter = map[replay.Ending]runs.Status{
	replay.RunReleased:  runs.Pending,
	replay.RunContinued: runs.Pending,
	replay.HostFailed:   runs.Pending,
	replay.RunBlocked:   runs.Blocked,
	replay.RunCompleted: runs.Completed,
	replay.RunFailed:    runs.Failed,
	replay.RunCancelled: runs.Cancelled,
}

// finish stores how the activation has ended, and gives up the claim.
func (a *activeRun) finish(ctx context.Context, end replay.Exit, seen int64) error {
	r := a.runner
	exit := runs.Exit{
		Claim: a.claim(), Status: statusAfter[end.Ending], Seen: seen, Note: end.Note, DueAt: end.DueAt,
		Output: end.Output, Error: end.Error, Reopen: end.Reopen, NextInput: end.NextInput, LastSeq: end.LastSeq,
		LargestResult: int(a.largest.Load()),
	}
	if !exit.Status.Finished() {
		a.dismiss() // so that a step that is just returning gets to record its result
		if a.StepWasCut() {
			exit.Interruption = runs.Interruption{Action: runs.Interrupted, How: "its worker had to let go of it in the middle of a step"}
		}
	}
	lost, lostTx := errors.AsType[*lostTxError](end.Err)
	switch {
	case errors.Is(end.Err, runs.ErrFenced):
		return nil
	case lostTx:
		ctx, cancel := attempt.Outlast(ctx, attempt.SaveTime)
		defer cancel()
		return r.Runs.Crashed(ctx, exit.Claim, runs.Interruption{Action: runs.Interrupted, How: lost.Error()})
	case pg.Permanent(end.Err):
		exit.Status, exit.Error = runs.Blocked, fault.Encode(fault.New(fault.Blocked, "the database refused a write of this run: %v", end.Err))
	case errors.Is(end.Err, runs.ErrServerChanged):
		exit.DueAt = a.Now().Add(inquiryPoll) // by when this worker should know of the new server
	case end.Err != nil:
		r.Log.Warn("run handed back after a database error", zap.String("run", a.Run.ID), zap.Error(end.Err))
	}
	if exit.Status == runs.Blocked {
		r.Log.Error("run blocked", zap.String("tenant", a.Run.Tenant), zap.String("run", a.Run.ID),
			zap.String("workflow", a.Run.Workflow), zap.Error(fault.Decode(exit.Error)))
	}

	left, err := r.leaveRun(ctx, exit)
	switch {
	case !left:
	case end.Ending == replay.RunContinued:
		r.Bus.Publish(a.key().Hint()) // for the senders of updates that it has not answered
	case exit.Status != runs.Pending:
		a.reportEnd(exit)
	}
	return err
}

// leaveRun gives up a claim, and reports whether that still stood. If it fails, the reaper finds a row that nobody is working on.
func (r *Runner) leaveRun(ctx context.Context, exit runs.Exit) (left bool, err error) {
	ctx, cancel := attempt.Outlast(ctx, attempt.SaveTime)
	defer cancel()
	if _, err = r.Runs.Leave(ctx, exit); errors.Is(err, runs.ErrFenced) {
		return false, nil
	}
	return err == nil, err
}

// reportEnd tells of a run whose end has committed. Its span is made only now, so there is one however often it was resumed.
func (a *activeRun) reportEnd(exit runs.Exit) {
	now, run := a.Now(), &a.Run
	_, span := a.runner.telemetry.Begin(context.Background(), telemetry.Work{
		Kind: telemetry.Run, Definition: run.Workflow, Tenant: run.Tenant, RunID: run.ID, Headers: a.Headers(),
		Age: max(min(now.Sub(run.CreatedAt), now.Sub(run.ScheduledAt)), 0),
	})
	var err error
	if exit.Error != nil {
		err = fault.Decode(exit.Error)
	}
	span.End(string(exit.Status), err)
}
