package runner

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// workEffect is the job of an effect: make one attempt, if one is due.
func (r *Runner) workEffect(ctx context.Context, job leasedJob) error {
	e, err := r.Effects.Load(ctx, effects.Selector{PK: job.Row, Input: true, InputUnder: runs.LargeFrom})
	if errors.Is(err, fault.NotFound) {
		return nil
	}
	if err == nil && e.CallToken == 0 && e.Status.Queued() {
		if err := r.awaitVerdict(ctx, func() (bool, error) {
			e, err := r.Effects.Load(ctx, effects.Selector{PK: job.Row})
			return err == nil && e.CallToken == 0, unlessGone(err)
		}); err != nil {
			return err
		}
		return r.workEffect(ctx, job)
	}
	if err == nil && e.Line != 0 && e.Turn != limits.Taken {
		// It may have given its turn up inside a transaction, or been locked when its turn came.
		e, err = r.advanceLine(ctx, e)
	}
	if err != nil || (!e.Due(e.ReadAt) && !e.SettlementDue(e.ReadAt)) {
		return err
	}
	h := r.registry.effects[e.Name]
	if h == nil {
		return r.putBackEffect(ctx, job, e)
	}
	if !isLarge(e.InputSize) && !isLarge(h.results.recent()) {
		return r.workDueEffect(ctx, job, h, e)
	}

	release, err := r.admitLarge(ctx, e.InputSize, h.results.recent())
	if err != nil {
		return err
	}
	defer release()
	which := e.Again()
	which.Input = true
	if e, err = r.Effects.Load(ctx, which); err != nil || (!e.Due(e.ReadAt) && !e.SettlementDue(e.ReadAt)) {
		return unlessGone(err)
	}
	return r.workDueEffect(ctx, job, h, e)
}

// workDueEffect takes the next step of an effect that has been loaded with its input.
func (r *Runner) workDueEffect(ctx context.Context, job leasedJob, h *effectHandler, e effects.Effect) (err error) {
	hasAuthorizer := r.authorizer.Load() != nil
	if hasAuthorizer && !e.NeedsAuthorizer { // it was installed after Start
		if err := r.Effects.RequireAuthorizer(ctx, e.Name, h.queue); err != nil {
			return err
		}
	}
	switch {
	case e.Status == effects.Settling:
		e, err = r.settle(ctx, h, e)
	case e.NeedsAuthorizer && !hasAuthorizer:
		return r.leaveToAuthorizer(ctx, job, e)
	case hasAuthorizer && e.ApprovedDigest == "" && e.Compensates == 0:
		e, err = r.authorizeStored(ctx, e)
	default:
		e, err = r.attemptEffect(ctx, job, h, e, hasAuthorizer)
		if err == nil && e.NeedsAuthorizer && !hasAuthorizer && e.Due(e.ReadAt) { // it has come to need one since it was read
			return r.leaveToAuthorizer(ctx, job, e)
		}
	}
	if errors.Is(err, effects.ErrRewound) || (err == nil && e.CallToken == 0 && e.Due(e.ReadAt)) {
		return river.JobSnooze(0) // the database has changed servers under it
	}
	if err == nil && e.Status == effects.DeadLetter {
		return job.Discard(fault.Decode([]byte(e.Error)))
	}
	return err
}

func (r *Runner) attemptEffect(ctx context.Context, job leasedJob, h *effectHandler, e effects.Effect, hasAuthorizer bool) (effects.Effect, error) {
	e, err := r.askTurn(ctx, h, e)
	if err != nil || !e.Due(e.ReadAt) || e.LacksTurn(h.limit.Any()) {
		return e, err
	}
	call, policy, refusal := h.bind(ctx, e)
	if hold, ok := errors.AsType[*Hold](refusal); ok {
		return r.hold(ctx, e, hold)
	}
	if errors.Is(refusal, replay.ErrCorrectable) {
		original, err := r.Effects.Load(ctx, effects.Selector{PK: e.Compensates})
		if err == nil {
			err = r.Effects.MarkUnreadable(ctx, original, string(e.OriginalOutput))
		}
		if err != nil {
			return e, err
		}
	}
	starter := effects.Starter{
		Owner: r.Jobs.River.ID(), Token: rand.Int64(), Policy: policy, Timeout: h.timeout, Limited: h.limit.Any(),
		HasAuthorizer: hasAuthorizer, StartedAgain: refusal == nil && r.wasStartedAgain(ctx, h, e),
	}
	started, outdated, admitted := false, false, e.State
	// The attempt's row commits here, before the handler runs. Once the commit is
	// under way it is seen through, or a shutdown would quarantine a call that was never made.
	startCtx, stop := attempt.Outlast(ctx, attempt.Grace)
	e, err = r.Effects.Apply(startCtx, e, func(now time.Time, s *effects.State) error {
		// The boundary spoke of the effect as it was. One that has ended and been revived since may have lost its reservation.
		outdated = s.Status.Queued() && (s.CallToken != admitted.CallToken || (h.boundary != nil && *s != admitted))
		if !outdated && refusal != nil {
			s.Refuse(now, refusal)
		}
		// Only the last decision is saved, so each must replace what an earlier one found.
		started = !outdated && refusal == nil && s.Start(now, starter)
		return nil
	})
	stop()
	if err == nil && outdated && e.CallToken != 0 && e.Due(e.ReadAt) {
		return r.attemptEffect(ctx, job, h, e, hasAuthorizer)
	}
	if e.BreakSeen > admitted.BreakSeen && e.Status == effects.Unknown {
		r.noteDoubt()
	}
	if err != nil || !started {
		return e, err
	}
	saved, err := r.callEffect(ctx, job, h, &e, call, nil)
	return *saved, err
}

func (r *Runner) putBackEffect(ctx context.Context, job leasedJob, e effects.Effect) error {
	handled, snooze := job.PutBack(ctx, e.Name)
	if !handled {
		_, _ = r.Effects.Apply(ctx, e, func(_ time.Time, s *effects.State) error { // the next delivery tries again
			if s.Status.Queued() {
				s.Note = unhandledNote("effect", e.Name)
			}
			return nil
		})
	}
	return snooze
}
