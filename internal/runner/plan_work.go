package runner

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/breaks"
	"github.com/towpath-dev/towpath/internal/store/limits"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/streams"
	"github.com/towpath-dev/towpath/internal/telemetry"
	"github.com/towpath-dev/towpath/jobs"
)

// workPlan is the job of a plan: work through it until it has ended or must wait.
func (r *Runner) workPlan(ctx context.Context, job leasedJob) error {
	size, err := r.Plans.ItemsSize(ctx, job.Row)
	if err != nil {
		return err
	}
	if isLarge(size) {
		release, err := r.admitLarge(ctx, size, 0)
		if err != nil {
			return err
		}
		defer release()
	}
	p, err := r.Plans.Load(ctx, plans.Selector{PK: job.Row, Items: true})
	switch {
	case errors.Is(err, fault.NotFound):
		return nil
	case err != nil:
		return err
	case p.Turn == limits.Waiting:
		// It may have been locked when its turn came. A turn brings a job of its own.
		return r.Limits.Advance(ctx, p.Line)
	case p.Info.Status != checkpoint.Pending || p.Info.NotBefore.After(p.Saved.Now):
		return nil
	}
	h := r.registry.plans[p.Name]
	if h == nil {
		handled, snooze := job.PutBack(ctx, p.Name)
		if !handled {
			_ = r.Plans.NoteUnhandled(ctx, p.PK, unhandledNote("plan", p.Name)) // the next delivery tries again
		}
		return snooze
	}
	info, err := h.run(job.untilStop, ctx, &planWork{Checkpoints: r.Plans.Checkpoints(nil, p), runner: r, h: h, p: p, term: job.term, info: planCallInfo(p)})
	switch {
	case err != nil:
		return err
	case info.Status == checkpoint.Unknown:
		r.Log.Warn("plan quarantined: a step's outcome is unknown", zap.String("tenant", p.Tenant), zap.String("plan", p.ID),
			zap.Int("step", info.Done), zap.Error(info.Error))
	case info.Status == checkpoint.Failed:
		return job.Discard(info.Error)
	}
	return nil
}

// planWork is one job's work on a plan: its runner's store and supervisor.
type planWork struct {
	*plans.Checkpoints

	runner *Runner
	h      *planHandler
	p      plans.Plan
	term   *lease.Term
	info   attempt.Info
}

var _ attempt.Supervisor = (*planWork)(nil)

func planCallInfo(p plans.Plan) attempt.Info {
	return attempt.Info{Tenant: p.Tenant, RunID: p.RunID, PlanID: p.ID, Headers: DecodeHeaders(p.Headers), InputDigest: hex.EncodeToString(p.Digest)}
}

func planCall(p plans.Key, info attempt.Info, step, number int) *attempt.Call {
	info.Step, info.Attempt = step, number
	return &attempt.Call{Info: info, Key: func() string { return p.IdempotencyKey(step) }}
}

func (w *planWork) Alive() bool { return w.term.Alive() }

func (w *planWork) Begin(ctx context.Context, step, number int) (context.Context, func(error)) {
	saved := w.Last()
	call := circuitCall{
		Circuit: limits.Circuit{Kind: jobs.KindPlan, Tenant: w.p.Tenant, Name: w.p.Name},
		pk:      w.p.PK, priority: w.p.Priority, began: saved.Clock.Now(), behind: saved.BehindBreaker,
	}
	ctx, span := w.runner.beginCall(ctx, telemetry.Plan, w.p.Name, "", planCall(w.p.Key, w.info, step, number))
	return ctx, func(err error) {
		span.End(outcomeOf(err), err)
		w.runner.tellBreaker(ctx, call, err)
	}
}

func (w *planWork) AwaitTurn(ctx context.Context, patience time.Duration) (bool, error) {
	if w.Last().CallToken == 0 {
		if err := w.runner.awaitVerdict(ctx, func() (bool, error) { return breaks.CallsWait(ctx, w.runner.DB) }); err != nil {
			return false, nil //nolint:nilerr // the plan is let go, and its next job waits again
		}
	}
	if !w.h.limit.Any() && !w.Last().BehindBreaker {
		return true, nil
	}
	return w.runner.Plans.AwaitTurn(ctx, w.p, patience, w.runner.draining)
}

// run works the plan under ctx, which ends with the lease. UntilStop ends only with a shutdown.
func (s *PlanFuncs[Item, Result]) run(untilStop, ctx context.Context, w *planWork) (checkpoint.Info, error) {
	plan, err := plans.Stored[Result](w.p)
	if err != nil {
		return checkpoint.Info{}, err
	}
	plan.Retry, plan.Timeout, plan.Lenient = checkpoint.Retry(w.h.policy), w.h.timeout, w.h.lenient
	plan.MaxResult, plan.Drain = w.runner.MaxPayload, w.runner.draining

	var unsaved unsavedSuccess
	// The gate also keeps an item that this build cannot read from failing the plan.
	plan.Gate = func(ctx context.Context, next checkpoint.Step[json.RawMessage], results []Result) (checkpoint.Decision, error) {
		unsaved.forget() // the step before has been saved
		item, err := payload.Decode[Item](next.Item)
		if err != nil {
			return checkpoint.Go(), fmt.Errorf("item %d: %w", next.Index, err)
		}
		if s.Gate == nil {
			return checkpoint.Go(), nil
		}
		ctx = planCall(w.p.Key, w.info, next.Index, next.Attempt).Context(ctx)
		r := attempt.Ask(ctx, w.h.timeout, func(ctx context.Context) (checkpoint.Decision, error) { return s.Gate(ctx, item, results) })
		return r.Value, r.Err
	}
	plan.Execute = func(ctx context.Context, step checkpoint.Step[json.RawMessage]) (Result, error) {
		item, _ := payload.Decode[Item](step.Item) // the gate has read it
		m, recalled, err := w.beginStep(ctx, step.Item)
		if m == nil {
			return recalledResult[Result](recalled, err)
		}
		call := attempt.From(ctx)
		flush := w.runner.callWriter(untilStop, call, streams.Attempt{Run: w.p.RunPK, Kind: replay.KindPlan, Ref: w.p.PK, Item: step.Index, Number: step.Attempt})
		result, err := s.Execute(ctx, item)
		remembered := endStep(ctx, w, m, result, err)
		flush()
		if err == nil {
			unsaved.add(context.WithoutCancel(untilStop), func(ctx context.Context) {
				ctx, cancel := context.WithTimeout(ctx, attempt.ReportTime)
				defer cancel()
				w.flagSuccess(ctx, call, w.saveLate(ctx, remembered, func() error { return plan.Report(ctx, w.runner.Plans.Current(w.p), step, result) }))
			})
		}
		return result, err
	}

	saveCtx, stop := attempt.Outlast(untilStop, attempt.Grace+attempt.SaveTime)
	defer stop()
	after, _, err := plan.Run(ctx, w)
	unsaved.close(saveCtx)
	return after, err
}

// flagSuccess puts a step's success on record if it contradicts a resolution. SaveErr is from the try to save its result.
func (w *planWork) flagSuccess(ctx context.Context, call *attempt.Call, saveErr error) {
	flagged, err := w.runner.Plans.FlagSuccess(ctx, w.p, call.Step, call.Attempt, call.Reference())
	log := w.runner.Log.WithLazy(zap.String("tenant", call.Tenant), zap.String("plan", call.PlanID), zap.Int("step", call.Step),
		zap.Int("attempt", call.Attempt), zap.String("reference", call.Reference()))
	if err := cmp.Or(saveErr, err); err != nil {
		log.Error("a step succeeded, but that may not be on record", zap.Error(err))
	} else if flagged {
		log.Warn("a step succeeded after it had been resolved otherwise")
	}
}

// unsavedSuccess holds the last step's success, which the runner may not save:
// it can lose the plan or the database, or stop waiting for the step.
type unsavedSuccess struct {
	mu     sync.Mutex
	save   func(context.Context)
	closed bool
}

// add keeps save until the runner has returned. If it has already, save runs at once.
func (u *unsavedSuccess) add(ctx context.Context, save func(context.Context)) {
	u.mu.Lock()
	u.save = save
	closed := u.closed
	u.mu.Unlock()
	if closed {
		save(ctx)
	}
}

func (u *unsavedSuccess) forget() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.save = nil
}

// close is called once the runner has returned.
func (u *unsavedSuccess) close(ctx context.Context) {
	u.mu.Lock()
	u.closed = true
	save := u.save
	u.mu.Unlock()
	if save != nil {
		save(ctx)
	}
}
