package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// Look implements replay.Host.
func (h *runHost) Look(ctx context.Context, at replay.Subject) (replay.Found, error) {
	r, run := h.runner, &h.activation.Run
	if at.Shape != nil {
		if err := r.registry.workflows[run.Workflow].signals.publish(ctx, r.DB, run.Workflow, at.Mailbox.Name, at.Shape); err != nil {
			return replay.Found{}, err
		}
	}
	h.readUnder.CompareAndSwap(0, r.witness.currentToken())
	return lookout{r, h.pk, run}.Look(ctx, at)
}

// lookout reads what a run waits for. It needs no claim.
type lookout struct {
	runner *Runner
	pk     int64
	run    *replay.Run
}

func (h lookout) Look(ctx context.Context, at replay.Subject) (found replay.Found, err error) {
	if at.Input {
		found.ID, found.Value, err = h.runner.Runs.InputOf(ctx, at.Kind, at.Ref)
		return found, err
	}
	switch at.Kind {
	case replay.KindPatch:
		var up bool
		if up, err = h.runner.Runs.RecorderIsUp(ctx, h.pk, at.Ref); up {
			found.Progress = replay.Succeeded
		}
	case replay.KindEffect:
		found, err = h.lookAtEffect(ctx, at.Ref)
	case replay.KindPlan:
		found, err = h.lookAtPlan(ctx, at.Ref)
	case replay.KindChild:
		found, err = h.lookAtChild(ctx, at.Ref)
	case replay.KindCallback:
		found, err = h.runner.Runs.AnswerTo(ctx, h.pk, at.Ref)
	case replay.KindEvent:
		found, err = h.runner.Runs.Event(ctx, runs.EventKey{Event: at.Event, Tenant: h.run.Tenant})
	default:
		found, err = h.runner.Runs.Head(ctx, h.pk, at.Mailbox)
	}
	if errors.Is(err, fault.NotFound) {
		return replay.Found{Progress: replay.Missing}, nil
	}
	return found, err
}

func (h lookout) lookAtEffect(ctx context.Context, pk int64) (replay.Found, error) {
	e, err := h.runner.Effects.Load(ctx, effects.Selector{PK: pk})
	found := replay.Found{ID: e.ID, At: e.FinishedAt, Attempt: e.Attempt, Version: e.Epoch, GivenUp: e.GivenUp, Shared: e.Watched, Undone: e.Status.Undone()}
	switch {
	case e.Status == effects.Unknown:
		found.Progress, found.At = replay.Quarantined, e.UnknownSince
	case e.Status.Applied():
		found.Progress, found.Value = replay.Succeeded, []byte(e.Output)
	case e.Status.Final():
		found.Progress, found.Failure, found.InDoubt = replay.Unsuccessful, fault.Decode([]byte(e.Error)), e.Flagged || e.DoubtFrom != 0
		if e.Status == effects.Cancelled {
			found.Progress = replay.Withdrawn
		}
	}
	return found, err
}

func (h lookout) lookAtPlan(ctx context.Context, pk int64) (found replay.Found, err error) {
	p, err := h.runner.Plans.Load(ctx, plans.Selector{PK: pk})
	if err != nil || !p.Info.Status.Final() {
		return found, err
	}
	results, err := h.runner.Plans.Checkpoints(nil, p).Results(ctx, p.ID)
	if err != nil {
		return found, err
	}
	found = replay.Found{Progress: replay.Succeeded, ID: p.ID, At: p.FinishedAt}
	var tooLarge error
	found.Value, tooLarge = payload.Encode(fmt.Sprintf("the list of results of plan %q", p.ID), append([]json.RawMessage{}, results...), h.runner.MaxPayload)
	if p.Info.Status != checkpoint.Completed {
		found.Progress = replay.Unsuccessful
		found.Failure, err = h.runner.Plans.Failure(ctx, p)
		found.InDoubt = found.Failure.Is(fault.Unknown)
	}
	switch {
	case tooLarge != nil:
		found.Progress, found.Failure = replay.Unsuccessful, fault.From(fmt.Errorf("%w, or read them from outside the workflow with Attach", tooLarge))
	case p.Info.Status == checkpoint.Stopped:
		found.Progress = replay.Withdrawn
	}
	return found, err
}

func (h lookout) lookAtChild(ctx context.Context, pk int64) (replay.Found, error) {
	child, err := h.runner.Runs.OutcomeOf(ctx, pk)
	found := replay.Found{ID: child.RunID, At: child.FinishedAt, Value: child.Output, Failure: fault.Decode(child.Error)}
	switch {
	case child.Status == "":
		found.Progress = replay.Missing
	case child.Status == runs.Completed:
		found.Progress = replay.Succeeded
	case child.Status == runs.Cancelled:
		found.Progress = replay.Withdrawn
	case child.Status.Finished():
		found.Progress = replay.Unsuccessful
	case child.Starved:
		found.Starved = fmt.Sprintf("it needs a slot under the AtOnce of workflow %q, and each is held by a run that waits for such a child. "+
			"Raise that limit, or give the child another key or workflow, then retry the run; or cancel it", child.Workflow)
	}
	return found, err
}
