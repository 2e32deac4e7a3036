package engine

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/telemetry"
	"github.com/towpath-dev/towpath/internal/wiring"
)

// A worker that lost its lease keeps trying this long to tell what its handler
// said, since that may be the only evidence that the call went through.
const reportFor = 10 * time.Minute

// workEffect is the job of an effect: make one attempt, if one is due.
func (c *core) workEffect(jobCtx context.Context, job dispatch.Job) error {
	term, err := c.keeper.Term(jobCtx)
	if err != nil {
		return err
	}
	ctx, cancel := term.Bind(jobCtx)
	defer cancel()

	e, err := c.Effects.Load(ctx, effects.Selector{PK: job.Row, Input: true})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err == nil && e.Line != 0 && e.Turn != limits.Taken {
		// It may have given its turn up inside a transaction, or been locked when its turn came.
		e, err = c.advanceLine(ctx, e)
	}
	if err != nil || (!e.Due(e.ReadAt) && !e.SettlementDue(e.ReadAt)) {
		return err
	}
	h := c.registry.effects[e.Name]
	if h == nil {
		return c.putBackEffect(ctx, job, e)
	}

	hasAuthorizer := c.authorizer.Load() != nil
	if hasAuthorizer && !e.NeedsAuthorizer { // it was installed after Start
		if err := c.Effects.RequireAuthorizer(ctx, e.Name, h.queue); err != nil {
			return err
		}
	}
	switch {
	case e.Status == effects.Settling:
		e, err = c.settle(ctx, h, e)
	case e.NeedsAuthorizer && !hasAuthorizer:
		return c.leaveToAuthorizer(ctx, job, e)
	case hasAuthorizer && e.ApprovedDigest == "" && e.Compensates == 0:
		e, err = c.authorizeStored(ctx, e)
	default:
		e, err = c.attemptEffect(jobCtx, ctx, term, h, e, hasAuthorizer)
		if err == nil && e.NeedsAuthorizer && !hasAuthorizer && e.Due(e.ReadAt) { // it has come to need one since it was read
			return c.leaveToAuthorizer(ctx, job, e)
		}
	}
	if err == nil && e.Status == effects.DeadLetter {
		return job.Discard(fault.Decode([]byte(e.Error)))
	}
	return err
}

func (c *core) attemptEffect(jobCtx, ctx context.Context, term *lease.Term, h *effectHandler, e effects.Effect, hasAuthorizer bool) (effects.Effect, error) {
	e, err := c.askTurn(ctx, h, e)
	if err != nil || !e.Due(e.ReadAt) || e.LacksTurn(h.limit.Any()) {
		return e, err
	}
	call, policy, refusal := h.bind(ctx, e)
	if hold, ok := errors.AsType[*wiring.Hold](refusal); ok {
		return c.hold(ctx, e, hold)
	}
	if errors.Is(refusal, errCorrectable) {
		original, err := c.Effects.Load(ctx, effects.Selector{PK: e.Compensates})
		if err == nil {
			err = c.markUnreadable(ctx, original, string(e.OriginalOutput))
		}
		if err != nil {
			return e, err
		}
	}
	starter := effects.Starter{Owner: c.Jobs.River.ID(), Token: rand.Int64(), Policy: policy, Timeout: h.timeout, Limited: h.limit.Any(), HasAuthorizer: hasAuthorizer}
	started, outdated, admitted := false, false, e.State
	// The attempt's row commits here, before the handler runs. Once the commit is
	// under way it is seen through, or a shutdown would quarantine a call that was never made.
	startCtx, stop := outlast(ctx, grace)
	e, err = c.Effects.Apply(startCtx, e, func(now time.Time, s *effects.State) error {
		// The boundary spoke of the effect as it was. One that has ended and been revived since may have lost its reservation.
		switch outdated = h.boundary != nil && s.Status.Queued() && *s != admitted; {
		case outdated:
		case refusal != nil:
			s.Refuse(now, refusal)
		default:
			started = s.Start(now, starter)
		}
		return nil
	})
	stop()
	if err == nil && outdated && e.Due(e.ReadAt) {
		return c.attemptEffect(jobCtx, ctx, term, h, e, hasAuthorizer)
	}
	if err != nil || !started {
		return e, err
	}
	if kit := c.Kit; kit != nil && e.Compensates == 0 {
		call = kit.Effect(e.Name, e.Input, call)
	}
	return (&attempt{core: c, e: e, number: e.Attempt, lenient: h.lenient, term: term}).run(jobCtx, ctx, call)
}

func (c *core) putBackEffect(ctx context.Context, job dispatch.Job, e effects.Effect) error {
	handled, snooze := job.PutBack(ctx, e.Name)
	if !handled {
		_, _ = c.Effects.Apply(ctx, e, func(_ time.Time, s *effects.State) error { // the next delivery tries again
			if s.Status.Queued() {
				s.Note = unhandledNote("effect", e.Name)
			}
			return nil
		})
	}
	return snooze
}

// attempt is one call of a handler, whose row has committed.
type attempt struct {
	core    *core
	e       effects.Effect
	number  int
	lenient bool
	term    *lease.Term
	call    *call
}

func newCall(e effects.Effect) *call {
	return &call{key: e.IdempotencyKey, info: CallInfo{
		Tenant: e.Tenant, RunID: e.RunID, EffectID: e.ID, Attempt: e.Attempt, Headers: decodeHeaders(e.Headers),
		ActionID: e.ActionID, InputDigest: hex.EncodeToString(e.Digest),
	}}
}

// run calls the handler under ctx, which ends with the lease, and records what
// it said under jobCtx, which ends only with a shutdown.
func (t *attempt) run(jobCtx, ctx context.Context, fn wiring.Call) (effects.Effect, error) {
	// Counted from before the clock was read, so it comes no later than the stored deadline.
	deadline := t.e.Asked.Add(t.e.Deadline.Sub(t.e.ReadAt))
	t.call = newCall(t.e)
	abandon, stop := outlast(ctx, grace)
	defer stop()
	unsent := false
	callCtx, span := t.core.begin(ctx, telemetry.Effect, t.e.Name, "", t.call)
	r, late := invoke(callCtx, deadline, abandon.Done(), func(ctx context.Context) ([]byte, error) {
		// The process may have been frozen since the commit, and the attempt written off.
		if unsent = ctx.Err() != nil || !t.term.Alive() || !time.Now().Before(deadline); unsent {
			return nil, errors.New("the attempt ran out of time, or its worker stopped, before the handler was called")
		}
		return fn(ctx)
	})

	saveCtx, cancel := outlast(jobCtx, lastWordTime)
	defer cancel()
	if late == nil {
		report := t.classify(r, unsent)
		span.End(report.Outcome(), r.err)
		return t.report(saveCtx, report)
	}
	span.End(effects.Report{Class: retry.Unknown}.Outcome(), retry.ErrStillRunning)
	e, err := t.core.Effects.Apply(saveCtx, t.e, func(now time.Time, s *effects.State) error {
		s.Lose(now, t.number, errors.New("the handler did not return after its context had ended"), rand.Float64())
		return nil
	})
	go func() {
		r := <-late
		_, _ = t.report(context.WithoutCancel(jobCtx), t.classify(r, unsent)) // it logs its own failure
	}()
	return e, err
}

func (t *attempt) report(ctx context.Context, report effects.Report) (effects.Effect, error) {
	ctx, cancel := context.WithTimeout(ctx, reportFor)
	defer cancel()
	c := t.core
	superseded := false
	e, err := c.Effects.Apply(ctx, t.e, func(now time.Time, s *effects.State) error {
		// If this very report is in already, the status is its own doing.
		superseded = s.Superseded(t.number) && (s.Attempt != t.number || s.ReportedAt.IsZero())
		s.Report(now, report)
		return nil
	})
	if err == nil && superseded && report.Class == retry.Succeeded {
		err = c.Effects.KeepLateSuccess(ctx, e, c.Jobs.River.ID(), report)
	}

	log := func(level func(string, ...zap.Field), message string, err error) {
		level(message, zap.String("tenant", e.Tenant), zap.String("effect", t.e.ID), zap.Int("attempt", t.number),
			zap.Bool("succeeded", report.Class == retry.Succeeded), zap.String("reference", report.Reference), zap.Error(err))
	}
	switch {
	case err != nil:
		log(c.Log.Error, "could not record an attempt's outcome", err)
	case e.Status == effects.Unknown:
		log(c.Log.Warn, "effect quarantined: its outcome is unknown", fault.Decode([]byte(e.Error)))
	case e.Status == effects.DeadLetter:
		log(c.Log.Warn, "effect is a dead letter", fault.Decode([]byte(e.Error)))
	}
	return e, err
}

// classify is the outcome table.
func (t *attempt) classify(r returned, unsent bool) effects.Report {
	report := effects.Report{Attempt: t.number, Jitter: rand.Float64()}
	if reference := t.call.reference.Load(); reference != nil {
		report.Reference = *reference
	}
	report.Class, report.After = retry.Classify(r.err)
	switch {
	case r.err == nil:
		report.Output = string(r.output)
		return report
	case unsent:
		report.Class = retry.NotApplied
	case report.Class == retry.Unknown:
	case r.panicked, r.cut:
		report.Class = retry.Doubtful
	case report.Class == retry.Other && !t.lenient:
		report.Class, report.Note = retry.Doubtful, retry.UnmarkedNote
	}
	if r.timedOut && !unsent {
		r.err = fmt.Errorf("the attempt timed out: %w", r.err)
	}
	report.Error = string(fault.Encode(r.err))
	return report
}
