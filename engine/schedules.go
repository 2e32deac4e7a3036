package engine

import (
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/wiring"
)

// wireSchedules has this engine work the jobs of schedules.
func (c *core) wireSchedules() { c.Tables = append(c.Tables, c.Schedules().Register()...) }

type templater interface {
	template(c *core, name string, input any) (runs.New, error)
}

func (wf *Workflow[In, Out]) template(c *core, name string, input any) (runs.New, error) {
	in, _ := input.(In) // it fails only for a nil interface, which is In's zero value
	return wf.prepare(c, name, in, wf.opts)
}

//nolint:forcetypeassert // package scheduler's signatures admit no other types
func init() {
	wiring.RunTemplate = func(e wiring.Engine, workflow, input any, name string) (runs.New, error) {
		return workflow.(templater).template(e.(*Engine).core, name, input)
	}
	wiring.OperatorOf = func(opts any) runs.Operator { return operator(opts.([]OperatorOption)) }
}
