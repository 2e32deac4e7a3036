package engine

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/wiring"
)

// binder decodes an effect's stored values, and returns the call that takes them.
type binder func(e effects.Effect) (wiring.Call, error)

type effectHandler struct {
	terms

	route

	policy  effects.Policy
	timeout time.Duration
	lenient bool
	lag     time.Duration

	execute, compensate      binder
	check, checkCompensation binder

	boundary *wiring.Boundary // takes the place of all four, for an adapter's effect
}

// bind returns the call that an attempt of e makes, and the policy that it goes by.
func (h *effectHandler) bind(ctx context.Context, e effects.Effect) (wiring.Call, effects.Policy, error) {
	policy := h.policy
	if err := checkApproved(e); err != nil {
		return nil, policy, err
	}
	bind := h.execute
	if e.Compensates != 0 {
		bind, policy.NoResult = h.compensate, true
	}
	if h.boundary != nil {
		admission, err := admit(ctx, h.boundary, e)
		policy.Account = admission.Account
		return admission.Call, policy, err
	}
	if bind == nil {
		return nil, policy, noCompensation(e.Name)
	}
	call, err := bind(e)
	return call, policy, err
}

func (h *effectHandler) compensates() bool {
	return h.compensate != nil || (h.boundary != nil && h.boundary.Compensates)
}

func noCompensation(name string) error {
	return fault.New(fault.Conflict, "the handler of effect %q offers no compensation: register one with Compensate", name)
}
