package runner

import (
	"context"

	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/effects"
)

// HostWrapper stands between a run and its host. Drain has that run released before its next new work.
type HostWrapper func(host replay.Host, drain func()) replay.Host

// WrapHosts has the host of every run go through wrap. Call it before Start.
func (r *Runner) WrapHosts(wrap HostWrapper) { r.wrapHost = wrap }

// WrapEffects has the calls of the effects that are registered so far go through wrap. Their compensations do not.
func (r *Runner) WrapEffects(wrap func(name string, input []byte, call Call) Call) {
	for name, h := range r.registry.effects {
		if execute := h.execute; execute != nil {
			h.execute = func(e effects.Effect) (Call, error) {
				call, err := execute(e)
				if err == nil {
					call = wrap(name, e.Input, call)
				}
				return call, err
			}
			continue
		}
		inner, outer := h.boundary, *h.boundary
		outer.Admit = func(ctx context.Context, e effects.Effect) (Admission, error) {
			admission, err := inner.Admit(ctx, e)
			if err == nil && e.Compensates == 0 {
				admission.Call = wrap(name, e.Input, admission.Call)
			}
			return admission, err
		}
		h.boundary = &outer
	}
}
