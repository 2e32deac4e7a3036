package engine

import (
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/runner"
)

// AtOnce allows at most this many unfinished runs of a workflow, or attempts under way of an
// effect or of a plan's steps, in each tenant and across all workers. With PerKey it holds for each key.
// The rest wait, and occupy no worker.
type AtOnce int

func (n AtOnce) forWorkflow(o *options) { o.AtOnce = append(slices.Clip(o.AtOnce), int(n)) }
func (n AtOnce) forEffect(o *options)   { n.forWorkflow(o) }
func (n AtOnce) forPlan(o *options)     { n.forWorkflow(o) }

// Rate allows at most Attempts of an effect, or of a plan's steps, to begin in any stretch of time
// as long as Per, in each tenant and across all workers. With [Effect.PerKey] it holds for each key.
type Rate struct {
	Attempts int
	Per      time.Duration
}

func (r Rate) forEffect(o *options) { o.Rate = append(slices.Clip(o.Rate), runner.Rate(r)) }
func (r Rate) forPlan(o *options)   { r.forEffect(o) }

// PerKey returns the workflow with its [AtOnce] holding for each key apart. Runs with
// the same key begin in the order in which they were due, however they were started.
//
// A worker calls key, perhaps more than once, so it must be quick and depend on the input alone.
func (wf *Workflow[In, Out]) PerKey(key func(In) string) *Workflow[In, Out] {
	return &Workflow[In, Out]{runner.Declare(withKey(runner.OptionsOf(wf), key)), wf.name}
}

// PerKey returns the effect with its [AtOnce] and [Rate] holding for each key apart,
// so that nothing limits it overall.
//
// A worker calls key, perhaps more than once, so it must be quick and depend on the input alone.
func (ef *Effect[In, Out]) PerKey(key func(In) string) *Effect[In, Out] {
	return &Effect[In, Out]{runner.Declare(withKey(runner.OptionsOf(ef), key)), ef.name}
}

func withKey[In any](o options, key func(In) string) options {
	o.BadKey = key == nil || o.Key != nil
	o.Key = func(input []byte) (string, error) {
		in, err := payload.Decode[In](input)
		if err != nil {
			return "", err
		}
		return key(in), nil
	}
	return o
}
