package wiring

import (
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/store/schedules"
)

// Schedules returns the store of schedules.
func (p *Parts) Schedules() schedules.Store {
	return schedules.Store{DB: p.DB, Jobs: p.Jobs, Runs: p.Runs, Effects: p.Effects}
}

// These read values whose insides only package engine can see. It sets them as it is loaded.
var (
	// RunTemplate returns the run, all but its key, that an *engine.Workflow would start with an input.
	RunTemplate func(e Engine, workflow, input any, name string) (runs.New, error)
	// OperatorOf reads a []engine.OperatorOption.
	OperatorOf func(opts any) runs.Operator
)
