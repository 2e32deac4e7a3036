package runner

import (
	"context"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/streams"
	"github.com/towpath-dev/towpath/internal/telemetry"
)

func effectCall(e *effects.Effect) *attempt.Call {
	return &attempt.Call{Key: e.IdempotencyKey, Info: attempt.Info{
		Tenant: e.Tenant, RunID: e.RunID, EffectID: e.ID, Attempt: e.Attempt, Headers: DecodeHeaders(e.Headers),
		ActionID: e.ActionID, InputDigest: hex.EncodeToString(e.Digest),
	}}
}

// saveElsewhere is offered an attempt's report first, and reports whether it has saved that.
type saveElsewhere func(effects.Report) bool

// callEffect makes an attempt whose row has committed. It calls the handler under ctx, which ends with the
// lease, and records what that said under the job's untilStop, which ends only with a shutdown. Offer may be nil.
func (r *Runner) callEffect(ctx context.Context, job leasedJob, h *effectHandler, e *effects.Effect, fn Call, offer saveElsewhere) (*effects.Effect, error) {
	// Counted from before the clock was read, so it comes no later than the stored deadline.
	rules := attempt.Rules{Lenient: h.lenient, Alive: job.term.Alive, Deadline: e.Asked.Add(e.Deadline.Sub(e.ReadAt))}
	call, circuit := effectCall(e), h.circuitCall(e)
	m := r.witness.begin(rememberedEffect(e), e.CallToken)
	if m == nil {
		m, fn = &memory{Attempt: rememberedEffect(e)}, func(context.Context) ([]byte, error) { return nil, errServerChanged }
	}
	if h.interruptible && e.Compensates == 0 {
		fn = r.interruptible(e, fn)
	}
	by := streams.Attempt{Kind: replay.KindEffect, Ref: e.PK, Number: e.Attempt}
	if e.Called {
		by.Run = e.RunPK
	}
	flush := r.callWriter(job.untilStop, call, by)
	callCtx, span := r.beginCall(ctx, telemetry.Effect, e.Name, "", call)
	outcome, late := attempt.Make(callCtx, rules, fn)
	report := newReport(call, outcome)
	span.End(report.Outcome(), outcome.Err)
	h.results.settle(len(report.Output))
	circuit.named = report.Reference != ""
	if outcome.Err == nil && circuit.behind {
		defer r.tellBreaker(ctx, circuit, nil) // a success is saved first
	} else {
		r.tellBreaker(ctx, circuit, outcome.Err)
	}

	if late == nil {
		r.witness.end(m, report.Outcome(), report.Output, report.Error, report.Reference)
		flush()
		if offer != nil && offer(report) {
			r.witness.saved(m, e.Now())
			return e, nil
		}
		return r.saveOutcome(job, e, m, report, nil)
	}
	return r.saveOutcome(job, e, m, report, func() effects.Report { return newReport(call, late()) })
}

// saveOutcome saves a report. If the handler has not returned, the attempt is lost instead, and late waits for its real report.
func (r *Runner) saveOutcome(job leasedJob, started *effects.Effect, m *memory, report effects.Report, late func() effects.Report) (*effects.Effect, error) {
	ctx, cancel := attempt.Outlast(job.untilStop, attempt.SaveTime)
	defer cancel()
	if late == nil {
		e, err := r.saveReport(ctx, *started, m, report)
		return &e, err
	}
	lost, err := r.Effects.Apply(ctx, *started, func(now time.Time, s *effects.State) error {
		if s.Token == started.Token {
			s.Lose(now, started.Attempt, errors.New("the handler did not return after its context had ended"), rand.Float64())
		}
		return nil
	})
	go func() {
		_, _ = r.saveReport(context.WithoutCancel(job.untilStop), *started, m, late()) // it logs its own failure
	}()
	return &lost, err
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
