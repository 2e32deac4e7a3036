package runner

import (
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

const defaultEffectTimeout = 5 * time.Minute

// Call is a step's or a handler's work, with its result as JSON.
type Call = func(ctx context.Context) ([]byte, error)

// Binder decodes an effect's stored values, and returns the call that takes them.
type Binder func(e effects.Effect) (Call, error)

// EffectFuncs are the functions that an effect's handler may have besides its own. Set them through [Runner.Amend].
type EffectFuncs struct{ Compensate, Check, CheckCompensation Binder }

type effectHandler struct {
	terms

	route
	EffectFuncs

	policy        effects.Policy
	timeout       time.Duration
	lenient       bool
	interruptible bool
	lag           time.Duration
	results       resultSizes

	execute  Binder
	boundary *Boundary // takes the place of the functions, for an adapter's effect
}

// HandleEffect registers an effect's handler.
func (r *Runner) HandleEffect(name string, o Options, execute Binder, noResult bool) *EffectFuncs {
	h := &effectHandler{execute: execute, policy: effects.Policy{NoResult: noResult}}
	r.registerEffect(name, o, h, nil)
	return &h.EffectFuncs
}

// HandleBoundary registers an adapter's effect, which is always strict.
func (r *Runner) HandleBoundary(name string, o Options, b *Boundary) {
	var err error
	if o.RepeatSafe != nil || o.Lenient {
		err = errors.New("an adapter's effect cannot be RepeatSafe or Lenient: only evidence lets it be sent again")
	}
	r.registerEffect(name, o, &effectHandler{boundary: b, policy: effects.Policy{Settles: b.Settle != nil}}, err)
}

func (r *Runner) registerEffect(name string, o Options, h *effectHandler, err error) {
	h.lenient, h.interruptible, h.lag = o.Lenient, o.Interruptible, o.CheckAfter
	if o.RepeatSafe != nil {
		h.policy.RepeatSafe, h.policy.Window = true, *o.RepeatSafe
	}
	if h.policy.Window < 0 || o.CheckAfter < 0 {
		err = errors.Join(err, errors.New("RepeatSafe and CheckAfter cannot be negative"))
	}
	var attemptsErr, routeErr, termsErr error
	h.policy.Policy, h.timeout, attemptsErr = o.Attempts(defaultEffectTimeout)
	h.route, routeErr = o.recorded(r.MaxPayload)
	h.terms, termsErr = o.terms()
	err = errors.Join(payload.CheckName("its name", name), err, attemptsErr, routeErr, termsErr)
	r.registry.change("effect", name, func() error {
		return register(r.registry.effects, name, h, err, h.execute == nil && h.boundary == nil)
	})
}

// bind returns the call that an attempt of e makes, and the policy that it goes by.
func (h *effectHandler) bind(ctx context.Context, e effects.Effect) (Call, effects.Policy, error) {
	policy := h.policy
	if err := checkApproved(e); err != nil {
		return nil, policy, err
	}
	bind := h.execute
	if e.Compensates != 0 {
		bind, policy.NoResult = h.Compensate, true
	}
	if h.boundary != nil {
		admission, err := admit(ctx, h.boundary, e)
		policy.Account = admission.Account
		return admission.Call, policy, err
	}
	if bind == nil {
		return nil, policy, effects.NoCompensation(e.Name)
	}
	call, err := bind(e)
	return call, policy, err
}

func (h *effectHandler) compensates() bool {
	return h.Compensate != nil || (h.boundary != nil && h.boundary.Compensates)
}
