package runner

import (
	"context"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/riverqueue/river"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/telemetry"
)

// workEffect is the job of an effect: make one attempt, if one is due.
func (r *Runner) workEffect(ctx context.Context, job leasedJob) error {
	e, err := r.Effects.Load(ctx, effects.Selector{PK: job.Row, Input: true})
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
		switch {
		case outdated:
		case refusal != nil:
			s.Refuse(now, refusal)
		default:
			started = s.Start(now, starter)
		}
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
	return r.callEffect(job.untilStop, ctx, e, attempt.Rules{Lenient: h.lenient, Alive: job.term.Alive}, call)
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

func effectCall(e effects.Effect) *attempt.Call {
	return &attempt.Call{Key: e.IdempotencyKey, Info: attempt.Info{
		Tenant: e.Tenant, RunID: e.RunID, EffectID: e.ID, Attempt: e.Attempt, Headers: DecodeHeaders(e.Headers),
		ActionID: e.ActionID, InputDigest: hex.EncodeToString(e.Digest),
	}}
}

// callEffect makes an attempt whose row has committed. It calls the handler under ctx, which
// ends with the lease, and records what that said under untilStop, which ends only with a shutdown.
func (r *Runner) callEffect(untilStop, ctx context.Context, e effects.Effect, rules attempt.Rules, fn Call) (effects.Effect, error) {
	// Counted from before the clock was read, so it comes no later than the stored deadline.
	rules.Deadline = e.Asked.Add(e.Deadline.Sub(e.ReadAt))
	call := effectCall(e)
	m := r.witness.begin(rememberedEffect(e), e.CallToken)
	if m == nil {
		m, fn = &memory{Attempt: rememberedEffect(e)}, func(context.Context) ([]byte, error) { return nil, errServerChanged }
	}
	callCtx, span := r.beginCall(ctx, telemetry.Effect, e.Name, "", call)
	outcome, late := attempt.Make(callCtx, rules, fn)
	report := newReport(call, outcome)
	span.End(report.Outcome(), outcome.Err)

	saveCtx, cancel := attempt.Outlast(untilStop, attempt.SaveTime)
	defer cancel()
	if late == nil {
		return r.saveReport(saveCtx, e, m, report)
	}
	lost, err := r.Effects.Apply(saveCtx, e, func(now time.Time, s *effects.State) error {
		if s.Token == e.Token {
			s.Lose(now, e.Attempt, errors.New("the handler did not return after its context had ended"), rand.Float64())
		}
		return nil
	})
	go func() {
		_, _ = r.saveReport(context.WithoutCancel(untilStop), e, m, newReport(call, late())) // it logs its own failure
	}()
	return lost, err
}

func newReport(call *attempt.Call, o attempt.Outcome[[]byte]) effects.Report {
	report := effects.Report{
		Attempt: call.Attempt, Class: o.Class, Error: string(fault.Encode(o.Err)), Note: o.Note,
		Reference: call.Reference(), After: o.After, Jitter: rand.Float64(), HeldBack: errors.Is(o.Err, attempt.ErrHeldBack),
	}
	if o.Err == nil {
		report.Output = string(o.Value)
	}
	return report
}

func (r *Runner) saveReport(ctx context.Context, started effects.Effect, m *memory, report effects.Report) (effects.Effect, error) {
	ctx, cancel := context.WithTimeout(ctx, attempt.ReportTime)
	defer cancel()
	remembered := r.witness.end(m, report.Outcome(), report.Output, report.Error, report.Reference)
	superseded := false
	e, err := r.Effects.Apply(ctx, started, func(now time.Time, s *effects.State) error {
		if !s.Made(report.Attempt, started.Token) {
			return effects.ErrRewound
		}
		// If this very report is in already, the status is its own doing.
		superseded = s.Superseded(report.Attempt) && (s.Attempt != report.Attempt || s.ReportedAt.IsZero())
		if report.HeldBack && s.Status == effects.Running && s.Attempt == report.Attempt {
			s.RevivedAfter++ // it is not one of the attempts that the effect is allowed
		}
		s.Report(now, report)
		return nil
	})
	if err == nil && superseded && report.Class == retry.Succeeded {
		err = r.Effects.KeepLateSuccess(ctx, e, r.Jobs.River.ID(), report)
	}

	if errors.Is(err, effects.ErrRewound) {
		err = r.writeBackOne(ctx, remembered)
	}
	if err == nil {
		r.witness.saved(m, started.Now())
	}
	log := func(level func(string, ...zap.Field), message string, err error) {
		level(message, zap.String("tenant", started.Tenant), zap.String("effect", started.ID), zap.Int("attempt", report.Attempt),
			zap.Bool("succeeded", report.Class == retry.Succeeded), zap.String("reference", report.Reference), zap.Error(err))
	}
	switch {
	case err != nil:
		log(r.Log.Error, "could not record an attempt's outcome", err)
	case e.Status == effects.Unknown:
		log(r.Log.Warn, "effect quarantined: its outcome is unknown", fault.Decode([]byte(e.Error)))
	case e.Status == effects.DeadLetter:
		log(r.Log.Warn, "effect is a dead letter", fault.Decode([]byte(e.Error)))
	}
	return e, err
}
