package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// activeRun is a run's activation in this process, and its host.
type activeRun struct {
	*replay.Activation
	*runHost
}

// workRun is the job of a run: claim it, and take it as far as it goes.
func (c *core) workRun(ctx context.Context, job dispatch.Job) error {
	term, err := c.keeper.Term(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := term.Bind(ctx)
	defer cancel()

	// Before the claim, since a mark can follow it at once.
	marks := c.Bus.Subscribe(runs.OwnerHint(job.Row))
	defer marks.Close()
	claimed, cleared, err := c.claimRun(ctx, job)
	defer cleared()
	switch {
	case err != nil:
		return err
	case claimed.Verdict == runs.Unhandled:
		handled, snooze := job.PutBack(ctx, claimed.Run.Workflow)
		if !handled {
			_ = c.Runs.NoteUnhandled(ctx, job.Row, unhandledNote("workflow", claimed.Run.Workflow)) // the next delivery tries again
		}
		return snooze
	case claimed.Verdict != runs.Owned:
		return nil
	}

	a, err := c.activate(ctx, claimed, cleared)
	if err != nil {
		_, leaveErr := c.leaveRun(ctx, runs.Exit{Claim: claimed.Claim, Status: runs.Pending})
		return errors.Join(err, leaveErr)
	}
	kept, err := a.supervise(ctx, marks.C)
	if !kept {
		a.dismiss()
	}
	return err
}

func unhandledNote(what, name string) string {
	return fmt.Sprintf("no worker handles %s %q: start one that does", what, name)
}

// activate resumes the activation that was parked in this process, or begins a new one.
func (c *core) activate(ctx context.Context, claimed *runs.Claimed, progressed func()) (*activeRun, error) {
	if a := c.warm.take(ctx, claimed.Claim.PK); a != nil {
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
	if claimed.Claim.Epoch > 1 {
		var err error
		if rows, err = c.Runs.Journal(ctx, claimed.Claim.PK, claimed.Run.JournalFrom); err != nil {
			return nil, err
		}
	}
	host := &runHost{core: c, pk: claimed.Claim.PK}
	host.hold(claimed, progressed)
	cfg := c.replayConfig(claimed.Run)
	cfg.Host, cfg.Parked, cfg.Untouched = host, claimed.Parked, claimed.Claim.Epoch == 1 || claimed.OutOfTurn
	host.activation = replay.New(cfg, rows)
	host.activation.Begin()
	return &activeRun{host.activation, host}, nil
}

func (c *core) replayConfig(run replay.Run) replay.Config {
	return replay.Config{
		Run: run, Workflow: &c.registry.workflows[run.Workflow].code, Log: c.Log, MaxJournal: c.cfg.MaxJournal, MaxPayload: c.MaxPayload,
	}
}

// resume gives a new claim to an activation that is still in memory, with whatever other workers have recorded since.
func (a *activeRun) resume(ctx context.Context, claimed *runs.Claimed, progressed func()) (bool, error) {
	if claimed.OutOfTurn || claimed.Run.Generation != a.Run.Generation || !claimed.Run.Deadline.Equal(a.Run.Deadline) {
		return false, nil
	}
	wake := replay.Wake{
		Cancelled: claimed.Run.Cancelled, Topics: claimed.Topics, Parked: claimed.Parked,
		Disturbed: claimed.Claim.Epoch != a.claim().Epoch+1 || !claimed.Parked,
	}
	if wake.Disturbed {
		var err error
		if wake.Missed, err = a.core.Runs.Journal(ctx, a.pk, a.LastSeq()); err != nil {
			return false, err
		}
	}
	a.hold(claimed, progressed)
	return a.Resume(wake), nil
}

// dismiss unwinds the branches, and waits a little for them to go.
func (a *activeRun) dismiss() {
	defer a.Close()
	a.End(replay.Exit{Ending: replay.RunReleased})
	select {
	case <-a.Gone():
	case <-time.After(grace):
	}
}

// replay checks a journal against the registered code. It runs no step and touches no database.
func (c *core) replay(run replay.Run, rows []replay.Entry) error {
	if err := c.registry.problems(); err != nil {
		return err
	}
	if c.registry.workflows[run.Workflow] == nil {
		return fault.New(fault.NotFound, "no handler is registered for workflow %q", run.Workflow)
	}
	return replay.Check(c.replayConfig(run), rows)
}

// checkCompensation says why an effect offers no compensation, if this process has its handler and so can tell.
func (c *core) checkCompensation(effect string) error {
	if h := c.registry.effects[effect]; h != nil && !h.compensates() {
		return noCompensation(effect)
	}
	return nil
}
