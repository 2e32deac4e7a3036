package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// signalChoice is a signal that a run waits for, or that runs of its workflow have waited for.
type signalChoice struct {
	inspect.Mailbox

	Awaited bool
	Example string // of its value, if its shape is known
}

// signalChoices leads with those that are awaited.
func (v *visit) signalChoices(d inspect.RunDetail) (all []signalChoice, _ error) {
	if !d.FinishedAt.IsZero() {
		return nil, nil
	}
	known, err := definitions.SignalsOf(v.ctx, store.Of(v.all).DB.Reader(), d.Workflow)
	examples := map[string]string{}
	for _, s := range known {
		if s.Shape != nil {
			examples[s.Name] = s.Shape.Example()
		}
	}
	for _, m := range d.Awaited() {
		all = append(all, signalChoice{m, true, examples[m.Name]})
	}
	for _, s := range known {
		if !slices.ContainsFunc(all, func(c signalChoice) bool { return c.Name == s.Name }) {
			all = append(all, signalChoice{inspect.Mailbox{Name: s.Name}, false, examples[s.Name]})
		}
	}
	return all, err
}

// FirstSignal is what the form starts with.
func (r runView) FirstSignal() signalChoice {
	if len(r.Signals) > 0 && r.Signals[0].Awaited {
		return r.Signals[0]
	}
	return signalChoice{}
}

// ListedSignals are those that the form lists.
func (r runView) ListedSignals() []signalChoice { return r.Signals[:min(len(r.Signals), 8)] }

func signal(v *visit, by operator) (string, error) {
	m := ops.Message{RunID: v.ID, Signal: v.field("signal"), Key: v.field("key"), Actor: by.actor, Reason: by.reason}
	var err error
	if m.Value, err = v.jsonField("value"); m.Value == nil && err == nil {
		err = fault.New(fault.Invalid, "give the signal's value as JSON, such as {}")
	}
	if err := errors.Join(payload.CheckName("the signal's name", m.Signal), payload.CheckName("the key", cmp.Or(m.Key, "none")), err); err != nil {
		return "", err
	}
	if err := v.doubtSignal(dataOf[runView](v), m); err != nil {
		return "", err
	}
	_, err = ops.Signal(v.ctx, v.engine, m)
	return "The signal was sent.", err
}

func (v *visit) doubtSignal(run runView, m ops.Message) error {
	var names, keys []string
	var example string
	for _, c := range run.Signals {
		if names = append(names, c.Name); c.Name == m.Signal {
			example = c.Example
		}
		if c.Name == m.Signal && c.Awaited {
			keys = append(keys, c.Key)
		}
	}
	switch {
	case names == nil:
		return v.doubt("no run of %q is known to wait for any signal, so %q may never be received", run.Workflow, m.Signal)
	case !slices.Contains(names, m.Signal):
		return v.doubt("no run of %q is known to wait for a signal named %q, so it may never be received. The known ones are %s",
			run.Workflow, m.Signal, brief(fmt.Sprintf("%q", slices.Compact(names))))
	case keys != nil && !slices.Contains(keys, m.Key):
		return v.doubt("the run waits for %q under the key %q, and not %q", m.Signal, keys[0], m.Key)
	case example != "{}" && isExample(m.Value, example):
		return v.doubt("the value is still the example: fill it in")
	}
	return nil
}
