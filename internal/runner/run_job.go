package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

type workflowHandler struct {
	terms
	route

	code    replay.Workflow
	results resultSizes
	signals signalShapes
}

// HandleWorkflow registers a workflow's function, which is [replay.Workflow].Body.
func (r *Runner) HandleWorkflow(name string, o Options, body func(*replay.Branch, []byte) ([]byte, error, error)) {
	h := &workflowHandler{code: replay.Workflow{Body: body, CheckCompensation: r.checkCompensation}}
	var routeErr, termsErr error
	h.route, routeErr = o.recorded(r.MaxPayload)
	h.terms, termsErr = o.terms()
	r.registry.change("workflow", name, func() error {
		return register(r.registry.workflows, name, h, errors.Join(payload.CheckName("its name", name), routeErr, termsErr), body == nil)
	})
}

// activeRun is a run's activation in this process, and its host.
type activeRun struct {
	*replay.Activation
	*runHost
}

// workRun is the job of a run: claim it, and take it as far as it goes.
func (r *Runner) workRun(ctx context.Context, job leasedJob) error {
	// Before the claim, since a mark can follow it at once.
	marks := r.Bus.Subscribe(runs.OwnerHint(job.Row))
	defer marks.Close()
	request := runs.ClaimRequest{PK: job.Row, Job: job.ID, LargeWorkflows: r.registry.largeWorkflows()}
	claimed, cleared, err := r.claimRun(ctx, request)
	if err == nil && claimed.Verdict == runs.Large {
		cleared()
		release, refusal := r.admitLarge(ctx, claimed.InputSize, max(claimed.ResultSize, r.registry.workflows[claimed.Run.Workflow].results.recent()))
		if refusal != nil {
			return refusal
		}
		defer release()
		request.HasRoom = true
		claimed, cleared, err = r.claimRun(ctx, request)
	}
	defer cleared()
	switch {
	case err != nil:
		return err
	case claimed.Verdict == runs.Unhandled:
		handled, snooze := job.PutBack(ctx, claimed.Run.Workflow)
		if !handled {
			_ = r.Runs.NoteUnhandled(ctx, job.Row, unhandledNote("workflow", claimed.Run.Workflow)) // the next delivery tries again
		}
		return snooze
	case claimed.Verdict == runs.Ended:
		if err := r.Runs.HandOver(ctx, job.Row); !pg.Contended(err) {
			return err
		}
		return river.JobSnooze(linger) // a sender's transaction is open
	case claimed.Verdict != runs.Owned:
		return nil
	}
	return r.hostRun(ctx, job.Queue, claimed, cleared, marks.C)
}

// hostRun takes a run that has been claimed as far as it goes. It calls progressed whenever the run has stored a row.
func (r *Runner) hostRun(ctx context.Context, queue string, claimed *runs.Claimed, progressed func(), marked <-chan struct{}) error {
	a, err := r.activate(ctx, queue, claimed, progressed)
	if err != nil {
		_, leaveErr := r.leaveRun(ctx, runs.Exit{Claim: claimed.Claim, Status: runs.Pending})
		return errors.Join(err, leaveErr)
	}
	kept, err := a.supervise(ctx, marked)
	a.results.settle(int(a.largest.Load()))
	if !kept {
		a.dismiss()
	}
	return err
}

func unhandledNote(what, name string) string {
	return fmt.Sprintf("no worker handles %s %q: start one that does", what, name)
}

// activate resumes the activation that was parked in this process, or begins a new one.
func (r *Runner) activate(ctx context.Context, queue string, claimed *runs.Claimed, progressed func()) (_ *activeRun, err error) {
	interruptions := 0
	if claimed.LastEpoch > 0 && !claimed.Parked {
		if interruptions, err = r.Runs.Interruptions(ctx, claimed.Claim.PK); err != nil {
			return nil, err
		}
	}
	if a := r.warm.take(ctx, claimed.Claim.PK); a != nil && interruptions > 0 {
		a.dismiss()
	} else if a != nil {
		resumed, err := a.resume(ctx, claimed, progressed)
		if resumed {
			return a, nil
		}
		a.dismiss()
		if err != nil {
			return nil, err
		}
	}

	var rows []replay.Entry
	if claimed.LastEpoch > 0 {
		if rows, err = r.Runs.Journal(ctx, claimed.Claim.PK, claimed.Run.JournalFrom); err != nil {
			return nil, err
		}
	}
	host := &runHost{runner: r, pk: claimed.Claim.PK, queue: queue, results: &r.registry.workflows[claimed.Run.Workflow].results}
	host.hold(claimed, rows, progressed)
	cfg := r.replayConfig(claimed.Run)
	cfg.Host = r.wrapHost(host, func() { host.activation.Drain() })
	cfg.Parked, cfg.Untouched = claimed.Parked, claimed.LastEpoch == 0 || claimed.OutOfTurn
	cfg.Interruptions = interruptions
	host.activation = replay.New(cfg, rows)
	host.activation.Begin()
	return &activeRun{host.activation, host}, nil
}

func (r *Runner) replayConfig(run replay.Run) replay.Config {
	return replay.Config{
		Run: run, Workflow: &r.registry.workflows[run.Workflow].code, Log: r.Log, MaxJournal: r.cfg.MaxJournal, MaxPayload: r.MaxPayload,
	}
}

// resume gives a new claim to an activation that is still in memory, with whatever other workers have recorded since.
func (a *activeRun) resume(ctx context.Context, claimed *runs.Claimed, progressed func()) (bool, error) {
	if run := claimed.Run; claimed.OutOfTurn || !run.CreatedAt.Equal(a.Run.CreatedAt) || run.Generation != a.Run.Generation || !run.Deadline.Equal(a.Run.Deadline) {
		return false, nil
	}
	wake := replay.Wake{
		Cancelled: claimed.Run.Cancelled, Topics: claimed.Topics, Parked: claimed.Parked,
		Disturbed: claimed.LastEpoch != a.claim().Epoch || !claimed.Parked,
	}
	if wake.Disturbed {
		missed, intact, err := a.runner.Runs.JournalSince(ctx, a.pk, a.LastSeq(), &a.progress)
		if err != nil || !intact {
			return false, err
		}
		wake.Missed = missed
		a.pieces.Forget()
	}
	a.hold(claimed, wake.Missed, progressed)
	return a.Resume(wake), nil
}

// dismiss unwinds the branches, and waits a little for them to go.
func (a *activeRun) dismiss() {
	defer a.Close()
	a.End(replay.Exit{Ending: replay.RunReleased})
	select {
	case <-a.Gone():
	case <-time.After(attempt.Grace):
	}
}

// checkCompensation says why an effect offers no compensation, if this process has its handler and so can tell.
func (r *Runner) checkCompensation(effect string) error {
	if h := r.registry.effects[effect]; h != nil && !h.compensates() {
		return effects.NoCompensation(effect)
	}
	return nil
}
