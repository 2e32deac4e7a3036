package runner

import (
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/store/definitions"
)

// PlanFuncs are the functions of a plan's handler. Once it is registered, set them through [Runner.Amend].
type PlanFuncs[Item, Result any] struct {
	PlanCheck

	Execute func(context.Context, Item) (Result, error)
	Gate    func(context.Context, Item, []Result) (checkpoint.Decision, error)
}

// PlanCheck holds a plan's check, if it has one.
type PlanCheck struct {
	Check func(ctx context.Context, item []byte) (result []byte, err error)
}

type planHandler struct {
	terms
	*PlanCheck

	queue   string
	shapes  definitions.Shapes
	policy  retry.Policy
	timeout time.Duration
	lenient bool
	lag     time.Duration

	run func(untilStop, ctx context.Context, w *planWork) (checkpoint.Info, error)
}

// HandlePlan registers a plan's handler.
func HandlePlan[Item, Result any](r *Runner, name string, o Options, funcs *PlanFuncs[Item, Result]) {
	policy, timeout, err := o.Attempts(defaultEffectTimeout)
	if o.CheckAfter < 0 {
		err = errors.Join(err, errors.New("CheckAfter cannot be negative"))
	}
	_, routeErr := o.route(r.MaxPayload)
	terms, termsErr := o.terms()
	h := &planHandler{
		terms: terms, PlanCheck: &funcs.PlanCheck, queue: o.Queue, policy: policy, timeout: timeout, lenient: o.Lenient, lag: o.CheckAfter, run: funcs.run,
		shapes: definitions.Shapes{Input: payload.ShapeOf[Item](), Result: payload.ShapeOf[Result]()},
	}
	r.registry.change("plan", name, func() error {
		return register(r.registry.plans, name, h, errors.Join(payload.CheckName("its name", name), err, routeErr, termsErr), funcs.Execute == nil)
	})
}
