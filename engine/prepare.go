package engine

import (
	"errors"
	"fmt"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/replay"
)

// nouns name the parts of some work in errors.
type nouns struct{ name, id, input string }

var (
	runNouns    = nouns{"the workflow's name", "the run id", "the input of run %q"}
	effectNouns = nouns{"the effect's name", "the effect id", "the input of effect %q"}
	planNouns   = nouns{"the plan's name", "the plan id", "the list of items of plan %q"}
)

// prepare checks and encodes a new run, effect or plan.
func prepare[In any](what nouns, name, id string, in In, o options, maxPayload int) (work replay.Work, err error) {
	work = replay.Work{Name: name, ID: id, Queue: o.queue, Priority: o.priority, StartAt: o.startAt}
	if err := errors.Join(payload.CheckName(what.name, name), payload.CheckName(what.id, id)); err != nil {
		return work, err
	}
	if work.Headers, err = o.route(maxPayload); err != nil {
		return work, err
	}
	if work.Input, err = payload.Encode(fmt.Sprintf(what.input, id), in, maxPayload); err != nil {
		return work, err
	}
	work.Digest = payload.Digest(work.Input)
	return work, nil
}

func preparePlan[Item any](name, id string, items []Item, o options, maxPayload int) (replay.Work, error) {
	if len(items) > checkpoint.MaxSteps {
		return replay.Work{}, fault.New(fault.TooLarge, "plan %.255q has %d steps, over the limit of %d: split it", id, len(items), checkpoint.MaxSteps)
	}
	// By pointer, or a list of bytes would be written as one string.
	each := make([]*Item, len(items))
	for i := range items {
		each[i] = &items[i]
	}
	return prepare(planNouns, name, id, each, o, maxPayload)
}
