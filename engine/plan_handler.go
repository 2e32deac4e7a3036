package engine

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/lease"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/queue/dispatch"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/telemetry"
)

type planHandler struct {
	terms

	queue string
	run   func(jobCtx, ctx context.Context, term *lease.Term, p plans.Plan) (checkpoint.Info, error)
}

// PlanHandler is a plan's registration, to which a gate can be added before [Engine.Start].
type PlanHandler[Item, Result any] struct {
	core    *core
	plan    *Plan[Item, Result]
	execute func(context.Context, Item) (Result, error)
	gate    func(context.Context, Item, []Result) (checkpoint.Decision, error)
}

// Handle makes e work the plan's steps with execute. Call it before [Engine.Start].
//
// Execute is written as an effect's handler is. It must have finished writing
// its usage by the time it returns, since the gate is asked next.
func (p *Plan[Item, Result]) Handle(e *Engine, execute func(context.Context, Item) (Result, error)) *PlanHandler[Item, Result] {
	c, h := e.core, &PlanHandler[Item, Result]{core: e.core, plan: p, execute: execute}
	_, _, err := p.opts.attempts(defaultEffectTimeout)
	_, routeErr := p.opts.route(c.MaxPayload)
	terms, termsErr := p.opts.terms()
	c.registry.change("plan", p.name, func() error {
		return register(c.registry.plans, p.name, &planHandler{terms: terms, queue: p.opts.queue, run: h.run},
			errors.Join(payload.CheckName("its name", p.name), err, routeErr, termsErr), execute == nil)
	})
	return h
}

// Gate registers what is asked ahead of each step. It sees the next item and the
// results so far, and answers [checkpoint.Go], [checkpoint.Stop] or [checkpoint.Pause].
// After an error it is asked again later.
func (h *PlanHandler[Item, Result]) Gate(
	gate func(ctx context.Context, next Item, results []Result) (checkpoint.Decision, error),
) *PlanHandler[Item, Result] {
	h.core.registry.change("plan", h.plan.name, func() error {
		if gate == nil || h.gate != nil {
			return errors.New("its Gate takes a function that is not nil, and only once")
		}
		h.gate = gate
		return nil
	})
	return h
}

// workPlan is the job of a plan: work through it until it has ended or must wait.
func (c *core) workPlan(jobCtx context.Context, job dispatch.Job) error {
	term, err := c.keeper.Term(jobCtx)
	if err != nil {
		return err
	}
	ctx, cancel := term.Bind(jobCtx)
	defer cancel()

	p, err := c.Plans.Load(ctx, plans.Selector{PK: job.Row, Items: true})
	if errors.Is(err, ErrNotFound) || (err == nil && (p.Info.Status != checkpoint.Pending || p.Info.NotBefore.After(p.Saved.Now))) {
		return nil
	}
	if err != nil {
		return err
	}
	h := c.registry.plans[p.Name]
	if h == nil {
		handled, snooze := job.PutBack(ctx, p.Name)
		if !handled {
			_ = c.Plans.NoteUnhandled(ctx, p.PK, unhandledNote("plan", p.Name)) // the next delivery tries again
		}
		return snooze
	}
	info, err := h.run(jobCtx, ctx, term, p)
	switch {
	case err != nil:
		return err
	case info.Status == checkpoint.Unknown:
		c.Log.Warn("plan quarantined: a step's outcome is unknown", zap.String("tenant", p.Tenant), zap.String("plan", p.ID),
			zap.Int("step", info.Done), zap.Error(info.Error))
	case info.Status == checkpoint.Failed:
		return job.Discard(info.Error)
	}
	return nil
}

// run works the plan under ctx, which ends with the lease. JobCtx ends only with a shutdown.
func (h *PlanHandler[Item, Result]) run(jobCtx, ctx context.Context, term *lease.Term, p plans.Plan) (checkpoint.Info, error) {
	c, o := h.core, h.plan.opts
	plan, err := storedPlan[Result](p)
	if err != nil {
		return checkpoint.Info{}, err
	}
	policy, timeout, _ := o.attempts(defaultEffectTimeout) // checked when it was registered
	plan.Retry, plan.Timeout, plan.Lenient = checkpoint.Retry(policy), timeout, o.lenient
	plan.MaxResult, plan.Drain = c.MaxPayload, c.draining

	info := CallInfo{Tenant: p.Tenant, RunID: p.RunID, PlanID: p.ID, Headers: decodeHeaders(p.Headers), InputDigest: hex.EncodeToString(p.Digest)}
	bind := func(step checkpoint.Step[json.RawMessage]) (*call, Item, error) {
		call := &call{info: info, key: func() string { return p.IdempotencyKey(step.Index) }}
		call.info.Step, call.info.Attempt = step.Index, step.Attempt
		item, err := payload.Decode[Item](step.Item)
		if err != nil {
			err = fmt.Errorf("item %d: %w", step.Index, err)
		}
		return call, item, err
	}
	var unsure *stepSuccess[Result]
	// The gate also keeps an item that this build cannot read from failing the plan.
	plan.Gate = func(ctx context.Context, next checkpoint.Step[json.RawMessage], results []Result) (checkpoint.Decision, error) {
		unsure = nil // the step before has been saved
		call, item, err := bind(next)
		if err != nil || h.gate == nil {
			return checkpoint.Go(), err
		}
		return await(call.context(ctx), func(ctx context.Context) (checkpoint.Decision, error) { return h.gate(ctx, item, results) }, nil)
	}
	plan.Execute = func(ctx context.Context, step checkpoint.Step[json.RawMessage]) (Result, error) {
		if !term.Alive() { // a process that was frozen can get here before its context has ended
			var none Result
			return none, NotApplied(lease.ErrLost)
		}
		call, item, _ := bind(step) // the gate has read it
		ctx, span := c.begin(ctx, telemetry.Plan, p.Name, "", call)
		result, err := await(ctx, func(ctx context.Context) (Result, error) { return h.execute(ctx, item) }, func(late Result) {
			stepSuccess[Result]{call, step, late}.keep(context.WithoutCancel(jobCtx), c, p, plan)
		})
		if span.End(outcomeOf(err), err); err == nil {
			unsure = &stepSuccess[Result]{call, step, result}
		}
		return result, err
	}

	saveCtx, stop := outlast(jobCtx, grace+lastWordTime)
	defer stop()
	after, _, err := plan.Run(ctx, c.Plans.Checkpoints(nil, p))
	if unsure != nil {
		unsure.keep(saveCtx, c, p, plan)
	}
	return after, err
}

// stepSuccess is a step's success that the runner may not have saved: it had lost
// the plan or the database, or had stopped waiting.
type stepSuccess[Result any] struct {
	call   *call
	step   checkpoint.Step[json.RawMessage]
	result Result
}

// keep saves the success if it still counts, and puts it on record if it contradicts a resolution.
func (s stepSuccess[Result]) keep(ctx context.Context, c *core, p plans.Plan, plan checkpoint.Plan[json.RawMessage, Result]) {
	ctx, cancel := context.WithTimeout(ctx, reportFor)
	defer cancel()
	reference := *cmp.Or(s.call.reference.Load(), new(string))
	err := plan.Report(ctx, c.Plans.Current(p), s.step, s.result)
	flagged, flagErr := c.Plans.FlagSuccess(ctx, p.PK, s.step.Index, s.step.Attempt, reference)

	log := c.Log.WithLazy(zap.String("tenant", p.Tenant), zap.String("plan", p.ID), zap.Int("step", s.step.Index),
		zap.Int("attempt", s.step.Attempt), zap.String("reference", reference))
	if err := cmp.Or(err, flagErr); err != nil {
		log.Error("a step succeeded, but that may not be on record", zap.Error(err))
	} else if flagged {
		log.Warn("a step succeeded after it had been resolved otherwise")
	}
}

// await is invoke for a typed call whose context has its deadline already. If the call
// succeeds after it was given up on, onLate gets its result, unless that is nil.
func await[T any](ctx context.Context, fn func(context.Context) (T, error), onLate func(T)) (zero T, err error) {
	deadline, _ := ctx.Deadline()
	abandon, stop := outlast(ctx, grace)
	defer stop()
	var v T
	r, late := invoke(ctx, deadline, abandon.Done(), func(ctx context.Context) (_ []byte, err error) {
		v, err = fn(ctx)
		return nil, err
	})
	switch {
	case late != nil:
		go func() {
			if r := <-late; r.err == nil && onLate != nil {
				onLate(v)
			}
		}()
		return zero, retry.ErrStillRunning
	case r.panicked:
		return zero, retry.Mark(r.err, retry.Doubtful, 0)
	}
	return v, r.err
}
