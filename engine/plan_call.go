package engine

import (
	"cmp"

	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
)

// Call starts the plan once for this run and this entry, and waits for it as
// [PlanRef.Wait] does. The id is the plan's, by which it is resumed and resolved;
// if it is empty, one is made from the run's. The results together are one payload.
//
// If the run is cancelled, the plan starts no further step, and one under way is awaited.
func (p *Plan[Item, Result]) Call(w *Context, name, id string, items []Item, opts ...EnqueueOption) ([]Result, error) {
	o := gather(w.inherit(runner.OptionsOf(p)), opts, EnqueueOption.forEnqueue)
	return replay.CallPlan[Result](w.branch(), name, func(derived string) (replay.StartPlan, error) {
		return runner.PreparePlan(p.name, cmp.Or(id, derived), items, o, w.branch().MaxPayload())
	})
}
