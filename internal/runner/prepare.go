package runner

import (
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/store/plans"
	"github.com/towpath-dev/towpath/internal/store/runs"
)

// nouns name the parts of some work in errors.
type nouns struct{ name, id, input string }

var (
	runNouns    = nouns{"the workflow's name", "the run id", "the input of run %q"}
	effectNouns = nouns{"the effect's name", "the effect id", "the input of effect %q"}
	planNouns   = nouns{"the plan's name", "the plan id", "the list of items of plan %q"}
)

// prepare checks and encodes a new run, effect or plan.
func prepare[In any](what nouns, name, id string, in In, o Options, maxPayload int) (work replay.Work, err error) {
	work = replay.Work{Name: name, ID: id, Queue: o.Queue, Priority: o.Priority, StartAt: o.StartAt, Meaning: payload.MeaningTo[In], InputMayChange: o.InputMayChange}
	if err := errors.Join(payload.CheckName(what.name, name), payload.CheckName(what.id, id)); err != nil {
		return work, err
	}
	if work.Headers, err = o.route(maxPayload); err != nil {
		return work, err
	}
	if work.Labels, err = payload.EncodeLabels(o.Labels); err != nil {
		return work, err
	}
	if work.Input, err = payload.Encode(fmt.Sprintf(what.input, id), in, maxPayload); err != nil {
		return work, err
	}
	work.Digest = payload.Digest(work.Input)
	return work, nil
}

// PrepareRun checks and encodes a new run.
func PrepareRun[In any](workflow, id string, in In, o Options, maxPayload int) (replay.StartChild, error) {
	work, err := prepare(runNouns, workflow, id, in, o, maxPayload)
	return replay.StartChild{Work: work, Timeout: o.RunTimeout, Detached: o.Detached}, err
}

// PrepareEffect checks and encodes a new effect.
func PrepareEffect[In any](name, id string, in In, o Options, maxPayload int) (replay.Work, error) {
	return prepare(effectNouns, name, id, in, o, maxPayload)
}

// PreparePlan checks and encodes a new plan.
func PreparePlan[Item any](name, id string, items []Item, o Options, maxPayload int) (replay.StartPlan, error) {
	if len(items) > checkpoint.MaxSteps {
		return replay.StartPlan{}, fault.New(fault.TooLarge, "plan %.255q has %d steps, over the limit of %d: split it", id, len(items), checkpoint.MaxSteps)
	}
	// By pointer, or a list of bytes would be written as one string.
	each := make([]*Item, len(items))
	for i := range items {
		each[i] = &items[i]
	}
	work, err := prepare(planNouns, name, id, each, o, maxPayload)
	return replay.StartPlan{Work: work, Steps: len(items)}, err
}

// NewRun is PrepareRun for a run that no other run starts. The caller sets its tenant.
func NewRun[In any](workflow, id string, in In, o Options, maxPayload int) (runs.New, error) {
	start, err := PrepareRun(workflow, id, in, o, maxPayload)
	n := newRun(start)
	n.Reuse = o.Reuse
	return n, err
}

// NewEffect is the same for an effect.
func NewEffect[In any](name, id string, in In, o Options, maxPayload int) (effects.New, error) {
	work, err := PrepareEffect(name, id, in, o, maxPayload)
	return newEffect(work), err
}

// NewPlan is the same for a plan.
func NewPlan[Item any](name, id string, items []Item, o Options, maxPayload int) (plans.New, error) {
	start, err := PreparePlan(name, id, items, o, maxPayload)
	return newPlan(start), err
}

func newRun(c replay.StartChild) runs.New {
	return runs.New{
		Key: runs.Key{ID: c.ID}, Workflow: c.Name, Queue: c.Queue, Priority: c.Priority, Input: c.Input, Digest: c.Digest,
		Headers: c.Headers, Labels: c.Labels, StartAt: c.StartAt, Timeout: c.Timeout, Detached: c.Detached, Meaning: c.Meaning,
	}
}

func newEffect(w replay.Work) effects.New {
	return effects.New{
		Key: effects.Key{ID: w.ID}, Name: w.Name, Queue: w.Queue, Priority: w.Priority, Input: w.Input, Digest: w.Digest,
		Headers: w.Headers, Labels: w.Labels, StartAt: w.StartAt, Meaning: w.Meaning,
	}
}

func newPlan(c replay.StartPlan) plans.New {
	return plans.New{
		Key: plans.Key{ID: c.ID}, Name: c.Name, Queue: c.Queue, Priority: c.Priority, Items: c.Input, Steps: c.Steps, Digest: c.Digest,
		Headers: c.Headers, Labels: c.Labels, StartAt: c.StartAt, Meaning: c.Meaning,
	}
}
